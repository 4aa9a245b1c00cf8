//! `run` beside other programs that inject variables, and `init` in a large repository.

use crate::project::{Dice, Project, is_on_path};
use crate::verdict;

const FILES: usize = 50_000;

/// Writes `sops.env`, if sops is there.
pub fn encrypt_with_sops(project: &Project) -> bool {
    if !is_on_path("sops") || !is_on_path("age-keygen") {
        return false;
    }
    // Where sops looks by itself, in the project's own HOME.
    project.write("../.config/sops/age/keys.txt", project.run("age-keygen"));
    let recipient = project.run("age-keygen -y ../.config/sops/age/keys.txt");
    project
        .write("sops.env", project.run(&format!("sops encrypt --age {} .env", recipient.trim())));
    true
}

pub fn run() -> bool {
    let project = crate::commands::small_project();
    project.write(".git-env.toml", "[vars]\nSERVICE_1_URL = { type = \"url\", required = true }\nSETTING_2 = { pattern = \"^value\" }\n");
    let mut peers = Vec::from_iter(is_on_path("dotenv").then_some("dotenv run -- true"));
    if encrypt_with_sops(&project) {
        peers.push("sops exec-env sops.env true");
    }
    let dotenvx = "dotenvx run --no-armor --no-native --no-1password --no-bitwarden -- true";
    peers.extend(is_on_path(dotenvx).then_some(dotenvx));
    let lines = [&["git env run -- true"], &peers[..]].concat();
    lines.iter().for_each(|line| _ = project.run(line));
    let times = project.race(100, &lines);
    println!("\nrun, with 50 variables and two rules{:>14}{:>12}", "median ms", "x git env");
    for (index, (line, (median, _))) in lines.iter().zip(&times).enumerate() {
        let target =
            if index == 0 { String::new() } else { verdict("5x", median / times[0].0 >= 5.0) };
        println!("{line:<36.36}{median:>14.2}{:>12.2}  {target}", median / times[0].0);
    }
    if peers.len() < 3 {
        println!(
            "not on PATH, and so not measured: one of sops with age-keygen, dotenvx, and python-dotenv's dotenv"
        );
    }
    times[1..].iter().all(|(median, _)| median / times[0].0 >= 5.0)
}

/// A hundred packages of source files of about 2 KB, one in ten of which reads a variable.
pub fn init() -> bool {
    let (project, mut dice) = (Project::new(), Dice(6));
    project.write("package.json", r#"{"workspaces": ["packages/*"]}"#);
    for n in 0..FILES {
        let (package, mut name) = (n % 100, || dice.text("abcdefghijklmnopqrstuvwxyz", 9));
        let function = |[a, b]: [String; 2]| {
            format!(
                "export function {a}(request, options) {{\n  return {b}.get(request.id, \"{a}\", options);\n}}\n"
            )
        };
        let mut text: String = [format!("import {{ {} }} from \"./{}\";\n", name(), name())]
            .into_iter()
            .chain((0..20).map(|_| function([name(), name()])))
            .collect();
        if n / 100 % 10 == 0 {
            text += &format!("const limit = process.env.LIMIT_{} || 10;\n", n % 200);
        }
        project.write(&format!("packages/p{package}/src/m{}/f{n}.ts", n / 5000), text);
        if n < 100 {
            project.write(
                &format!("packages/p{package}/package.json"),
                r#"{"scripts": {"dev": "node s.js"}, "dependencies": {"express": "5"}}"#,
            );
        }
    }
    project.run("git add .");
    assert!(project.run("git env init --dry-run --json").contains("LIMIT_7"));
    let (median, _) = project.race(7, &["git env init --dry-run"])[0];
    println!(
        "\ninit --dry-run, {FILES} files: {median:.0} ms  {}",
        verdict("2 s", median < 2000.0)
    );
    median < 2000.0
}
