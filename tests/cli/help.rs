//! Help pages, usage errors, and commands that users know from git.

use crate::sandbox::{Sandbox, all_help_pages, listed_subcommands};

/// Clap builds a command's arguments lazily. At that point, a doc comment on a shared group of
/// flags could replace the command's own summary.
#[test]
fn each_help_page_starts_with_the_summary_that_its_parent_lists_and_has_an_example() {
    let pages = all_help_pages(&Sandbox::empty());
    assert!(pages.iter().any(|page| page.command == "snapshot restore"));
    for parent in &pages {
        for subcommand in listed_subcommands(&parent.text) {
            let command = format!("{} {}", parent.command, subcommand.name);
            let command = command.trim_start();
            let help = &pages.iter().find(|page| page.command == command).unwrap().text;
            assert!(help.starts_with(subcommand.summary), "{command}: {help}");
            assert!(help.contains("Example"), "{command}");
            assert!(help.contains(&format!("git env {command}")), "{command}");
        }
    }
}

#[test]
fn the_top_level_help_groups_the_commands_by_task() {
    insta::assert_snapshot!(Sandbox::empty().git_env(["-h"]).stdout);
}

#[test]
fn restore_brings_back_a_snapshot_and_keeps_the_stage() {
    let project = Sandbox::new("A=1\nB=1\n");
    project.git_env(["snapshot", "create", "first"]);
    project.git_env(["set", "A=2", "--apply"]);
    project.git_env(["set", "B=2"]);
    project.git_env(["restore", "first"]);
    assert_eq!(project.read(".env"), "A=1\nB=1\n");
    project.git_env(["apply"]);
    assert_eq!(project.read(".env"), "A=1\nB=2\n");
}

#[test]
fn a_git_command_or_a_typo_gets_a_suggestion_that_drops_no_work() {
    insta::assert_snapshot!(Sandbox::new("A=1\n").transcript(&[
        "git env commit -am message",
        "git env add .env",
        "git env checkout production",
        "git env push",
        "git env log -3",
        "git env restore --staged",
        "git env restore .env",
        "git env snapshot",
        "git env aply",
        "git env reste",
        "git env set A=2 --restrat",
        "git env hub sync --prun",
    ]));
}

#[test]
fn a_usage_error_names_the_argument_and_prints_no_value() {
    let transcript = Sandbox::new("A=1\n").transcript(&[
        "git env plum",
        "git env TOKEN=plum",
        "git env get TOKEN plum",
        "git env get TOKEN -plum",
        "git env set TOKEN plum",
        "git env export --format plum",
        "git env log --verify=plum",
    ]);
    let mut output = transcript.lines().filter(|line| !line.starts_with("$ "));
    assert_eq!(output.find(|line| line.contains("plum")), None);
    insta::assert_snapshot!(transcript);
}
