//! A draft as lines of TOML, added to the settings' own text.

use serde_json::Value as Json;

use super::draft::{Draft, Item};
use crate::contract::members;

pub const ASSUMED: &str = "Assumed";
pub const TODO: &str = "TODO";
const HEADING: &str = "# Settings for git env. Commit this file: it holds no secrets.\n";

#[rustfmt::skip]
const ORDER: &[&str] = &[
    "type", "dir", "command", "start", "restart", "stop", "status", "before_start", "required", "secret", "dirs", "url", "host", "port",
    "pattern", "uses", "files", "depends_on", "migrate", "seed", "ready",
];

fn key(name: &str) -> String {
    let is_bare =
        !name.is_empty() && name.chars().all(|c| c.is_ascii_alphanumeric() || "_-".contains(c));
    if is_bare { name.to_owned() } else { inline(&name.into()) }
}

fn assignments(fields: &Json) -> Vec<String> {
    let mut fields: Vec<_> = members(fields).filter(|(_, value)| !value.is_null()).collect();
    fields.sort_by_key(|(name, _)| {
        ORDER.iter().position(|known| known == name).unwrap_or(ORDER.len())
    });
    fields.into_iter().map(|(name, value)| format!("{} = {}", key(name), inline(value))).collect()
}

/// JSON's strings and numbers are TOML's too, but for DEL.
fn inline(value: &Json) -> String {
    match value {
        Json::Object(_) => format!("{{ {} }}", assignments(value).join(", ")),
        Json::Array(items) => {
            format!("[{}]", items.iter().map(inline).collect::<Vec<_>>().join(", "))
        }
        scalar => scalar.to_string().replace('\x7f', r"\u007f"),
    }
}

fn lines(lines: impl IntoIterator<Item = String>) -> String {
    lines.into_iter().map(|line| line + "\n").collect()
}

/// A file's name can hold a line end.
fn comment(text: &str) -> String {
    format!("# {}", text.replace(char::is_control, " "))
}

/// What earlier runs recorded under `label`, unless the user has taken it out.
pub fn remarks(text: &str, label: &str) -> Vec<String> {
    let lines = text
        .lines()
        .filter_map(|line| line.strip_prefix("# ")?.strip_prefix(label)?.strip_prefix(": "));
    lines.map(|line| line.strip_suffix('.').unwrap_or(line).to_owned()).collect()
}

/// The whole new text, and the lines that are new in it.
pub fn extend(old: &str, draft: &Draft) -> (String, String) {
    let (tables, plain): (Vec<_>, Vec<_>) =
        members(&draft.others).partition(|(_, value)| value.is_object());
    let mut top =
        lines(assignments(&plain.into_iter().map(|(name, value)| (name, value.clone())).collect()));
    if old.trim().is_empty() {
        let remarks = |label: &str, all: &[String]| {
            lines(all.iter().map(|text| comment(&format!("{label}: {text}."))))
        };
        top = [HEADING, &remarks(ASSUMED, &draft.assumptions), &remarks(TODO, &draft.todos), &top]
            .concat();
    }
    let service = |Item { name, fields, source }: &Item| {
        format!(
            "\n{}\n[services.{}]\n{}",
            comment(&format!("From {source}")),
            key(name),
            lines(assignments(fields))
        )
    };
    let table = |(name, fields): (&String, &Json)| {
        format!("\n[{}]\n{}", key(name), lines(assignments(fields)))
    };
    let mut end: String =
        draft.services.iter().map(service).chain(tables.into_iter().map(table)).collect();
    let rule = |Item { name, fields, source }: &Item| {
        format!("{} = {}  {}", key(name), inline(fields), comment(source))
    };
    let rules = lines(draft.rules.iter().map(rule));
    let heading = if rules.is_empty() {
        ""
    } else {
        "\n# `git env check` holds the values to these.\n[vars]\n"
    };
    let added = [top.as_str(), &end, heading, &rules].concat();

    // The rules go at the top of a [vars] that is there, since its end is not so easily told.
    let is_heading = |line: &str| {
        line.split('#').next().is_some_and(|line| line.replace([' ', '\t'], "").trim() == "[vars]")
    };
    let mut offsets = old.split_inclusive('\n').scan(0, |at, line| {
        *at += line.len();
        Some((*at, line))
    });
    let (middle, at) = match offsets.find(|(_, line)| is_heading(line) && line.ends_with('\n')) {
        Some((at, _)) => (rules, at),
        None => {
            end += &[heading, &rules].concat();
            (String::new(), 0)
        }
    };
    let newline = crate::format::newline_of(old);
    let gap = if old.is_empty() || old.ends_with('\n') || end.is_empty() { "" } else { newline };
    let [top, middle, end] = [top, middle, end].map(|text| text.replace('\n', newline));
    ([&top, &old[..at], &middle, &old[at..], gap, &end].concat(), added)
}
