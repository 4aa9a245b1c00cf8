//! Groups the commands by task for the top-level help. clap alone prints one flat list.

pub const GLOBAL_OPTIONS_HEADING: &str = "Options for all commands";

/// The commands for one kind of task.
pub struct CommandGroup {
    pub title: &'static str,
    pub commands: &'static [&'static str],
}

/// The everyday commands come first. A unit test in `args.rs` checks that no command is missing.
pub const COMMAND_GROUPS: &[CommandGroup] = &[
    CommandGroup {
        title: "Set up and inspect",
        commands: &["init", "status", "list", "get", "explain", "show", "diff", "check", "ui"],
    },
    CommandGroup {
        title: "Change the config",
        commands: &["set", "unset", "mv", "edit", "write", "import", "apply", "reset", "use"],
    },
    CommandGroup {
        title: "See the history, and go back",
        commands: &["log", "blame", "bisect", "undo", "restore", "replay", "snapshot", "backup"],
    },
    CommandGroup {
        title: "Run programs with the config",
        commands: &["run", "service", "watch", "export", "direnv"],
    },
    CommandGroup { title: "Keep secrets out of git", commands: &["scan", "hook"] },
    CommandGroup {
        title: "Share with a team and between work trees",
        commands: &["encrypt", "decrypt", "resolve", "key", "template", "hub"],
    },
    CommandGroup {
        title: "Connect other tools",
        commands: &["mcp", "contract", "reference", "setup", "completions"],
    },
];

/// Gives `root` a help text that lists its commands under the titles of `COMMAND_GROUPS`.
pub fn with_grouped_commands(root: clap::Command) -> clap::Command {
    let header = root.get_styles().get_header();
    let literal = root.get_styles().get_literal();
    let name_lengths = root.get_subcommands().map(|command| command.get_name().len());
    let width = name_lengths.max().unwrap_or(0);

    let mut template = String::from("{about-with-newline}\n{usage-heading} {usage}\n");
    for CommandGroup { title, commands } in COMMAND_GROUPS {
        template += &format!("\n{header}{title}:{header:#}\n");
        for command in commands.iter().filter_map(|name| root.find_subcommand(name)) {
            let name = command.get_name();
            let summary = command.get_about().map(ToString::to_string).unwrap_or_default();
            template += &format!("  {literal}{name:width$}{literal:#}  {summary}\n");
        }
    }
    template += &format!("\n{header}{GLOBAL_OPTIONS_HEADING}:{header:#}\n");
    root.help_template(template + "{options}{after-help}")
}
