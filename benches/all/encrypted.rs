//! What encryption adds to reading.

use crate::project::{BASE62, Dice, Project};
use crate::verdict;

const VALUES: usize = 500;

/// The same secrets, plain in one folder and encrypted in another.
pub fn run() -> bool {
    let (project, mut dice) = (Project::new(), Dice(7));
    let text: String =
        (0..VALUES).map(|n| format!("SERVICE_{n}_TOKEN={}\n", dice.text(BASE62, 40))).collect();
    project.write(".gitignore", ".env\n");
    project.write("plain/.env", &text);
    project.write("shared/.env", &text);
    project.run("git -C shared env encrypt --apply");
    assert_eq!(project.run("git -C shared env list").matches(".env.encrypted").count(), VALUES);
    println!("\n{VALUES} secrets{:>26}{:>14}", "plain ms", "encrypted ms");
    let measure = |command: &str| {
        let lines = ["plain", "shared"].map(|folder| format!("git -C {folder} env {command}"));
        let times = project.race(100, &lines.each_ref().map(String::as_str));
        let is_met = times[1].0 - times[0].0 < 20.0;
        println!(
            "{command:<27}{:>10.2}{:>14.2}  {}",
            times[0].0,
            times[1].0,
            verdict("20 ms more", is_met)
        );
        is_met
    };
    ["list", "run -- true"].map(measure) == [true; 2]
}
