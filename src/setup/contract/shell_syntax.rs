//! Builds shell command lines from the fields of a contract.

use serde_json::Value as Json;

use super::json::items;
use crate::detect::{Port, scalar_text};
use crate::fs::TreePath;
use crate::shell::shell_word;

/// Joins the `command` and `args` of a `startup` section into one shell command.
pub fn command_line(startup: &Json) -> Option<String> {
    let command = startup["command"].as_str().filter(|command| !command.trim().is_empty())?;
    let arguments: Vec<_> = items(&startup["args"]).iter().filter_map(scalar_text).collect();
    if let [flag, script] = &arguments[..]
        && command == "sh"
        && flag == "-c"
    {
        return Some(script.clone());
    }
    let mut words = vec![command.to_owned()];
    words.extend(arguments.iter().map(|argument| quote_with_references(argument)));
    Some(words.join(" "))
}

/// A command that can be run from the root of the work tree, and runs `command` in `dir`.
pub fn command_in_dir(dir: &TreePath, command: &str) -> String {
    if dir.as_str().is_empty() {
        command.to_owned()
    } else {
        format!("cd {} && {command}", shell_word(dir))
    }
}

/// Quotes `text` as one shell word. The shell expands only `${NAME}` and `${NAME:-default}` in it.
pub fn quote_with_references(text: &str) -> String {
    if text.is_empty() {
        return shell_word(text);
    }
    if let Some((before, rest)) = text.split_once("${")
        && let Some((inside, after)) = rest.split_once('}')
        && is_safe_reference(inside)
    {
        let before = quote_literal(before);
        let reference = format!("${{{inside}}}");
        let after = if after.is_empty() { String::new() } else { quote_with_references(after) };
        // A port needs no quotes, and is easier to read without them.
        let is_port = Port::parse(&reference).is_some_and(|port| port.number.is_some());
        let quote = if is_port { "" } else { "\"" };
        return format!("{before}{quote}{reference}{quote}{after}");
    }
    quote_literal(text)
}

/// Whether the shell can expand `${inside}` without running a command or ending the quotes.
fn is_safe_reference(inside: &str) -> bool {
    let (name, default) = inside.split_once('-').unwrap_or((inside, ""));
    inside.starts_with(|c: char| c.is_ascii_alphabetic() || c == '_')
        && needs_no_quotes(name)
        && !default.contains(['"', '\'', '$', '`', '\\', '{', '\n'])
}

fn quote_literal(text: &str) -> String {
    if needs_no_quotes(text) { text.to_owned() } else { shell_word(text) }
}

fn needs_no_quotes(text: &str) -> bool {
    text.chars().all(|c| c.is_ascii_alphanumeric() || "_-./:@+,=".contains(c))
}
