//! The extra time that reading takes when the values are encrypted.

use crate::project::Project;
use crate::random::{BASE62, Random};
use crate::report::verdict;

const VALUES: usize = 500;

/// Reads equal secrets from a plain file in one directory and an encrypted file in another.
pub fn run() -> bool {
    let project = Project::new();
    let mut random = Random(7);
    let text: String =
        (0..VALUES).map(|n| format!("SERVICE_{n}_TOKEN={}\n", random.text(BASE62, 40))).collect();
    project.write(".gitignore", ".env\n");
    project.write("plain/.env", &text);
    project.write("shared/.env", &text);
    project.run("git -C shared env encrypt --apply");
    assert_eq!(project.run("git -C shared env list").matches(".env.encrypted").count(), VALUES);
    println!("\n{VALUES} secrets{:>26}{:>14}", "plain ms", "encrypted ms");
    let measure = |command: &str| {
        let lines =
            ["plain", "shared"].map(|directory| format!("git -C {directory} env {command}"));
        let times = project.time_commands(100, &lines.each_ref().map(String::as_str));
        let is_met = times[1].median - times[0].median < 20.0;
        println!(
            "{command:<27}{:>10.2}{:>14.2}  {}",
            times[0].median,
            times[1].median,
            verdict("20 ms more", is_met)
        );
        is_met
    };
    ["list", "run -- true"].map(measure) == [true; 2]
}
