//! Runs the README's walk-through on the example project, and compares the output with the README.

use crate::sandbox::{Sandbox, free_port};

/// Whether `printed` matches `shown`, where `...` stands for any text and numbers may differ.
fn matches_readme(shown: &str, printed: &str) -> bool {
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

    let checkout = Sandbox::empty();
    checkout.run("cp", ["-R", concat!(env!("CARGO_MANIFEST_DIR"), "/examples"), "."]);
    checkout.git(["config", "--global", "user.name", "test"]);
    checkout.git(["config", "--global", "user.email", "test@example.com"]);
    // Dropping this sandbox stops the server, even if the walk-through fails midway.
    let _demo = checkout.at("../git-env-demo");
    let script: String =
        steps.iter().map(|(command, _)| format!("{command}\necho @@@\n")).collect();
    let printed =
        checkout.try_sh(&format!("export PORT={}; exec 2>&1\n{script}", free_port())).stdout;
    let printed: Vec<_> = printed.split_terminator("@@@\n").collect();
    assert_eq!(printed.len(), steps.len());
    for ((command, shown), printed) in steps.iter().zip(printed) {
        assert!(
            matches_readme(shown, printed.trim_end()),
            "$ {command}\n{printed}\nis not\n{shown}"
        );
    }
}
