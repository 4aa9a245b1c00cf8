//! Turns clap's parse errors into messages that never repeat a secret.
//!
//! clap quotes the wrong argument, which may be a secret value in the wrong place. The messages
//! here name only a flag, the key of `KEY=value`, a misspelled command, or a position.

use std::ffi::OsString;

use clap::error::{ContextKind, ContextValue, ErrorKind};

use super::args::definition;
use super::flags::{is_conventional_name, is_printable_name};
use super::suggest::{hint_for_git_flag, hint_for_habit, is_safe_to_suggest, similar_subcommand};
use super::ui::{Exit, Ui};
use crate::diagnostic::Notes;
use crate::error::{Error, Kind};

/// An unknown flag that is longer than this may be a secret, and is not printed.
const MAX_FLAG_LENGTH: usize = 20;

/// Prints a parse error, or the help or version text, which clap also returns as an error.
pub fn report(error: &clap::Error, arguments: &[OsString]) -> Exit {
    if !error.use_stderr() {
        // A closed pipe, as in `git env -h | head -1`, is not a failure.
        _ = error.print();
        return Exit::Done;
    }
    let json = arguments.iter().any(|argument| argument == "--json");
    let mut ui = Ui::new(Notes::default(), json, false, clap::ColorChoice::Auto);
    let exit = ui.fail(&describe(error, arguments));
    ui.finish(exit)
}

fn describe(error: &clap::Error, arguments: &[OsString]) -> Error {
    if error.kind() == ErrorKind::MissingSubcommand {
        return missing_subcommand(&Location::after(arguments));
    }
    let wrong = WrongArgument::find(error, arguments);
    // When clap reports a conflict with a subcommand, it quotes whatever stands in that place.
    let quotes_subcommand = error.get(ContextKind::InvalidSubcommand).is_some();
    let (message, hint) = match error.kind() {
        ErrorKind::InvalidSubcommand => return unknown_command(&wrong),
        ErrorKind::UnknownArgument => {
            let git_hint = hint_for_git_flag(wrong.location.command.get_name(), &wrong.text);
            (unexpected_argument(&wrong), git_hint.or_else(|| similar_flag_hint(error)))
        }
        ErrorKind::InvalidValue | ErrorKind::ValueValidation | ErrorKind::TooManyValues => {
            (invalid_value(error), possible_values_hint(error))
        }
        _ if quotes_subcommand && error.kind() == ErrorKind::ArgumentConflict => {
            (unexpected_argument(&wrong), None)
        }
        _ => (clap_message(error), None),
    };
    let hint = hint
        .or_else(|| usage_hint(error))
        .unwrap_or_else(|| format!("run `{} -h` for help", wrong.location.command_name()));
    Error::new(Kind::Usage, message).hint_text(hint)
}

/// A place on the command line.
struct Location {
    /// The command that an argument in this place is given to.
    command: clap::Command,
    /// The first argument after the command's name has position 1. Flags and their values are not
    /// counted.
    position: usize,
}

impl Location {
    /// The place that follows `arguments`, which start with the name of the program.
    fn after(arguments: &[OsString]) -> Self {
        let mut root = definition();
        root.build();
        let mut command = &root;
        let mut position = 1;
        let mut words = arguments.iter().skip(1).map(|word| word.to_string_lossy()).peekable();
        while let Some(word) = words.next() {
            if word == "--" {
                position += words.count();
                break;
            }
            if word.starts_with('-') && word != "-" {
                if takes_next_word(command, &word) {
                    words.next_if(|next| !next.starts_with('-'));
                }
                continue;
            }
            match command.find_subcommand(&*word) {
                // `help snapshot` is about the command `snapshot`.
                Some(_) if word == "help" => {}
                Some(subcommand) if position == 1 => command = subcommand,
                _ => position += 1,
            }
        }
        Self { command: command.clone(), position }
    }

    /// For example, `git env snapshot`.
    fn command_name(&self) -> &str {
        self.command.get_bin_name().unwrap_or("git env")
    }
}

/// Whether `flag` is a flag of `command` whose value is the next word on the command line.
fn takes_next_word(command: &clap::Command, flag: &str) -> bool {
    let value_flags = || command.get_arguments().filter(|arg| arg.get_action().takes_values());
    if let Some(name) = flag.strip_prefix("--") {
        return value_flags().any(|arg| arg.get_long() == Some(name));
    }
    // In a group such as `-yf`, any text after the first flag that takes a value is that value.
    let takes_value = |letter| value_flags().any(|arg| arg.get_short() == Some(letter));
    flag.find(takes_value) == Some(flag.len() - 1)
}

/// The argument at which parsing failed.
struct WrongArgument {
    location: Location,
    /// What the user typed. It may be a secret.
    text: String,
}

impl WrongArgument {
    /// clap does not report a position, so this searches for the shortest start of `arguments`
    /// that fails with the same kind of error.
    fn find(error: &clap::Error, arguments: &[OsString]) -> Self {
        let fails_at = |index: usize| {
            let result = definition().try_get_matches_from(&arguments[..=index]);
            result.is_err_and(|other| other.kind() == error.kind())
        };
        let indexes: Vec<_> = (0..arguments.len()).collect();
        let index = indexes.partition_point(|index| !fails_at(*index));
        let text = arguments.get(index).map(|text| text.to_string_lossy()).unwrap_or_default();
        Self { location: Location::after(&arguments[..index]), text: text.into_owned() }
    }

    /// The name of the flag without its value, if the argument looks like a flag.
    fn flag(&self) -> Option<&str> {
        let name = self.text.split('=').next()?;
        let is_flag = match name.as_bytes() {
            [b'-', letter] => letter.is_ascii_alphabetic(),
            [b'-', b'-', word @ ..] => {
                word.iter().all(|byte| byte.is_ascii_lowercase() || *byte == b'-')
            }
            _ => false,
        };
        (is_flag && name.len() <= MAX_FLAG_LENGTH).then_some(name)
    }

    /// The key, if the argument looks like `KEY=value`.
    fn key(&self) -> Option<&str> {
        let (key, value) = self.text.split_once('=')?;
        // A base64 or base32 secret ends in `=`. The text before that padding is not a key.
        let is_padding = value.bytes().all(|byte| byte == b'=');
        (!is_padding && is_conventional_name(key) && is_printable_name(key)).then_some(key)
    }
}

fn missing_subcommand(location: &Location) -> Error {
    let visible = location.command.get_subcommands().filter(|command| !command.is_hide_set());
    let names: Vec<_> =
        visible.map(clap::Command::get_name).filter(|name| *name != "help").collect();
    Error::new(Kind::Usage, format!("`{}` needs a subcommand", location.command_name()))
        .hint_text(format!("available subcommands: {}", names.join(", ")))
}

fn unknown_command(wrong: &WrongArgument) -> Error {
    let parent = wrong.location.command_name();
    let typed = &wrong.text;
    let habit_hint = if parent == "git env" { hint_for_habit(typed) } else { None };
    let similar = similar_subcommand(&wrong.location.command, typed);
    // A word that resembles a command is safe to print. Any other word may be a secret.
    let is_lowercase = typed.chars().all(|c| c.is_ascii_lowercase() || c == '-');
    let resembles_command = habit_hint.is_some() || similar.is_some() && is_lowercase;
    let message = if resembles_command {
        format!("`{typed}` is not a `{parent}` command")
    } else if let Some(key) = wrong.key() {
        format!("the argument `{key}=...` is not a `{parent}` command")
    } else {
        String::from("unknown command (it is not shown, because it could be a secret)")
    };
    let hint = match (habit_hint, similar) {
        (Some(hint), _) => hint.to_owned(),
        (None, Some(name)) if is_safe_to_suggest(name) => {
            format!("did you mean `{parent} {name}`?")
        }
        _ => format!("run `{parent} -h` to list the commands"),
    };
    Error::new(Kind::Usage, message).hint_text(hint)
}

fn unexpected_argument(wrong: &WrongArgument) -> String {
    let command = wrong.location.command_name();
    if let Some(flag) = wrong.flag() {
        return format!("`{command}` has no option `{flag}`");
    }
    if let Some(key) = wrong.key() {
        return format!("`{command}` does not expect the argument `{key}=...`");
    }
    let short_name = command.trim_start_matches("git env ");
    format!("argument {} of `{short_name}` is not expected", wrong.location.position)
}

fn invalid_value(error: &clap::Error) -> String {
    // For these errors, `InvalidArg` is the name from the definition, such as `--since <WHEN>`.
    let name = context(error, ContextKind::InvalidArg).unwrap_or_default();
    if error.kind() == ErrorKind::TooManyValues {
        return format!("too many values for `{name}`");
    }
    if context(error, ContextKind::InvalidValue).is_none() {
        return format!("`{name}` requires a value");
    }
    match std::error::Error::source(error) {
        Some(reason) => format!("invalid value for `{name}`: {reason}"),
        None => format!("invalid value for `{name}`"),
    }
}

/// clap's own message on one line. Only for kinds of error that quote nothing the user typed.
fn clap_message(error: &clap::Error) -> String {
    let text = error.render().to_string();
    let first_paragraph = text.trim_start_matches("error: ").split("\n\n").next();
    first_paragraph.unwrap_or_default().split_whitespace().collect::<Vec<_>>().join(" ")
}

fn similar_flag_hint(error: &clap::Error) -> Option<String> {
    let flag = context(error, ContextKind::SuggestedArg)?;
    is_safe_to_suggest(&flag).then(|| format!("did you mean `{flag}`?"))
}

fn possible_values_hint(error: &clap::Error) -> Option<String> {
    context(error, ContextKind::ValidValue).map(|values| format!("possible values: {values}"))
}

fn usage_hint(error: &clap::Error) -> Option<String> {
    // clap puts the flag that it suggests into the usage line, even a destructive flag.
    if error.get(ContextKind::SuggestedArg).is_some() {
        return None;
    }
    let usage = context(error, ContextKind::Usage)?;
    Some(format!("usage: {}", usage.lines().next()?.trim_start_matches("Usage: ")))
}

/// One detail of `error` as text, or `None` if the detail is missing or empty.
fn context(error: &clap::Error, kind: ContextKind) -> Option<String> {
    error.get(kind).map(ContextValue::to_string).filter(|text| !text.is_empty())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::wording::Wording;

    /// The message and the hint for a command line, joined by ` / `.
    fn usage_error(line: &str) -> String {
        let words = ["git-env"].into_iter().chain(line.split(' '));
        let arguments: Vec<_> = words.map(OsString::from).collect();
        let error = definition().try_get_matches_from(&arguments).unwrap_err();
        let error = describe(&error, &arguments);
        format!("{} / {}", error.message, error.hint.unwrap().text())
    }

    #[test]
    fn the_wrong_argument_is_named_without_its_value() {
        for (line, expected) in [
            ("get TOKEN plum", "argument 2 of `get` is not expected"),
            ("-e plum get TOKEN plum --json", "argument 2 of `get` is not expected"),
            ("get -yf plum --env plum -splum A plum", "argument 2 of `get` is not expected"),
            ("snapshot show a plum", "argument 2 of `snapshot show` is not expected"),
            ("get A TOKEN=plum", "does not expect the argument `TOKEN=...`"),
            ("get A PLUM====", "argument 2 of `get` is not expected"),
            ("get A --token=plum", "has no option `--token`"),
            ("get A -plum", "argument 2 of `get` is not expected"),
            ("plum", "unknown command (it is not shown"),
            ("snapshot plum", "run `git env snapshot -h` to list the commands"),
            ("export --format plum", "possible values: dotenv, json, shell"),
            ("log --since plum", "invalid value for `--since <WHEN>`: expected a date"),
            ("log --verify=plum", "too many values for `--verify`"),
            ("log --since", "`--since <WHEN>` requires a value"),
        ] {
            let text = usage_error(line);
            assert!(text.contains(expected), "{line}: {text}");
            assert!(!text.to_lowercase().contains("plum"), "{line}: {text}");
        }
    }

    #[test]
    fn commit_points_to_apply() {
        assert!(usage_error("commit -am message").contains("`git env apply`"));
    }

    #[test]
    fn flags_from_git_get_a_specific_hint() {
        assert!(usage_error("log -p").contains("`git env diff SNAPSHOT`"));
        assert!(usage_error("log -3").contains("`-n 3`"));
        assert!(!usage_error("log -123456").contains("123456"));
        assert!(usage_error("restore --staged").contains("`git env reset`"));
    }

    #[test]
    fn a_missing_subcommand_lists_the_subcommands() {
        assert_eq!(
            usage_error("hook --json"),
            "`git env hook` needs a subcommand / available subcommands: install, uninstall, status"
        );
    }

    #[test]
    fn a_command_that_discards_work_is_never_suggested() {
        assert!(usage_error("aply").ends_with("did you mean `git env apply`?"));
        assert!(!usage_error("reste").contains("reset"));
        assert!(!usage_error("snapshot delte").contains("delete"));
        assert!(!usage_error("hub sync --prun").contains("prune"));
    }
}
