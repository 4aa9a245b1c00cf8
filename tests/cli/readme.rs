//! Runs the README's walk-through on the example, and compares what it prints with the page.

use crate::sandbox::{Sandbox, free_port};

/// Whether `printed` fits `shown`, where `...` stands for any text and numbers may differ.
fn fits(shown: &str, printed: &str) -> bool {
    let digits =
        regex::bytes::RegexBuilder::new("[0-9]{4,}|[0-9]+\\.[0-9]").unicode(false).build().unwrap();
    let plain = |text: &str| {
        String::from_utf8(digits.replace_all(text.as_bytes(), b"N").into_owned()).unwrap()
    };
    let pieces: Vec<_> =
        plain(shown).replace("...\n", "...").split("...").map(regex::escape).collect();
    let pattern = regex::bytes::RegexBuilder::new(&format!("^{}$", pieces.join("(?s:.*)")))
        .unicode(false)
        .build();
    pattern.unwrap().is_match(plain(printed).as_bytes())
}

#[test]
fn the_walk_through_runs_as_shown() {
    let blocks = include_str!("../../README.md").split("```console\n").skip(1);
    let session: String = blocks.map(|block| block.split("```").next().unwrap()).collect();
    let session = format!("\n{session}");
    let steps: Vec<_> = session
        .trim_end()
        .split("\n$ ")
        .skip(1)
        .map(|step| step.split_once('\n').unwrap_or((step, "")))
        .collect();
    assert!(steps.len() > 10);

    let checkout = Sandbox::bare();
    checkout.ok(&format!("cp -R '{}/examples' .", env!("CARGO_MANIFEST_DIR")));
    checkout.ok(
        "git config --global user.name test && git config --global user.email test@example.com",
    );
    // Dropping this stops the server, wherever the walk-through ends.
    let _demo = checkout.at("../git-env-demo");
    let script: String =
        steps.iter().map(|(command, _)| format!("{command}\necho @@@\n")).collect();
    let printed = checkout.sh(&format!("export PORT={}; exec 2>&1\n{script}", free_port())).stdout;
    let printed: Vec<_> = printed.split_terminator("@@@\n").collect();
    assert_eq!(printed.len(), steps.len());
    for ((command, shown), printed) in steps.iter().zip(printed) {
        assert!(fits(shown, printed.trim_end()), "$ {command}\n{printed}\nis not\n{shown}");
    }
}

/// A command's arguments are built late, when a comment on a shared group of flags would replace its summary.
#[test]
fn each_command_opens_its_help_with_the_summary_that_its_parent_lists_and_has_an_example() {
    let project = Sandbox::bare();
    let mut parents = vec![String::new()];
    while let Some(parent) = parents.pop() {
        let help = project.ok(&format!("COLUMNS=500 git env {parent} -h")).stdout;
        let rows = help.lines().skip_while(|line| *line != "Commands:").skip(1);
        let rows = rows.take_while(|line| !line.is_empty()).filter(|line| !line.starts_with("   "));
        for row in rows.filter(|row| !row.starts_with("  help ")) {
            let (name, summary) = row.trim().split_once("  ").unwrap_or_else(|| panic!("{row}"));
            let command = format!("{parent} {name}");
            let own = project.ok(&format!("git env {command} -h")).stdout;
            assert!(own.starts_with(summary.trim()), "{command}: {own}");
            assert!(
                own.contains("Example") && own.contains(&format!("git env{command}")),
                "{command}"
            );
            parents.push(command);
        }
    }
}
