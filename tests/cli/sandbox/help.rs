//! Reads the list of commands from the program's help, under whichever headings they are listed.

use super::project::Sandbox;

/// One row of a help page's list of commands.
pub struct Subcommand<'a> {
    pub name: &'a str,
    pub summary: &'a str,
}

/// The output of `git env COMMAND -h`.
pub struct HelpPage {
    /// The words after `git env`, such as `snapshot restore`. Empty for the top-level page.
    pub command: String,
    pub text: String,
}

/// The subcommands that a help page lists, except `help`. A row has a short indent, a lower-case
/// name, at least two spaces, and a summary.
pub fn listed_subcommands(help: &str) -> Vec<Subcommand<'_>> {
    let mut subcommands = Vec::new();
    for line in help.lines() {
        let row = line.trim_start();
        let indent = line.len() - row.len();
        let Some((name, summary)) = row.split_once("  ") else { continue };
        let is_name = name.starts_with(|first: char| first.is_ascii_lowercase())
            && name.bytes().all(|byte| byte.is_ascii_lowercase() || byte == b'-');
        if (1..=4).contains(&indent) && is_name && name != "help" {
            subcommands.push(Subcommand { name, summary: summary.trim() });
        }
    }
    subcommands
}

/// The help of `git env` and of every command below it.
pub fn all_help_pages(project: &Sandbox) -> Vec<HelpPage> {
    let mut pages = Vec::new();
    let mut pending = vec![String::new()];
    while let Some(command) = pending.pop() {
        // A wide terminal keeps each summary on one line.
        let text = project.sh(&format!("COLUMNS=500 git env {command} -h")).stdout;
        for subcommand in listed_subcommands(&text) {
            pending.push(format!("{command} {}", subcommand.name).trim_start().to_owned());
        }
        pages.push(HelpPage { command, text });
    }
    pages
}
