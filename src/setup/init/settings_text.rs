//! Formats a `Draft` as TOML, and adds it to the text of `.git-env.toml`. Existing settings are
//! edited with toml_edit, and keep their comments, order and line endings.

use serde_json::Value as Json;
use toml_edit::{Array, DocumentMut, Item, Table};

use super::draft::{Draft, DraftEntry, Suggestion};
use crate::format::line_ending_of;
use crate::service::{append_table, edit_settings};
use crate::setup::contract::members;

/// The label of a comment that records an assumption: `# Assumed: text.`
pub const ASSUMED_LABEL: &str = "Assumed";
/// The label of a comment that records a to-do: `# TODO: text.`
pub const TODO_LABEL: &str = "TODO";
const FILE_COMMENT: &str = "# Settings for git env. Commit this file: it holds no secrets.\n";
const VARS_COMMENT: &str = "# `git env check` checks the values against these rules.\n";

/// The order in which the keys of a table are written. All other keys come after these.
#[rustfmt::skip]
const KEY_ORDER: &[&str] = &[
    "type", "dir", "command", "start", "restart", "stop", "status", "before_start", "local",
    "required", "unless", "secret", "dirs", "enum", "min", "max", "url", "host", "port", "pattern", "uses",
    "files", "depends_on", "migrate",
    "seed", "ready",
];

/// Returns the settings `old` with the draft added, or `None` if that is not possible.
pub fn add_draft(old: &str, draft: &Draft) -> Option<String> {
    if old.trim().is_empty() {
        let newline = line_ending_of(old);
        let header = format_header(draft).replace('\n', newline);
        let tables = (format_tables(draft) + &format_suggestions(draft)).replace('\n', newline);
        return Some(format!("{header}{old}{tables}"));
    }
    if draft.services.is_empty() && draft.rules.is_empty() && draft.lists.is_null() {
        return Some(old.to_owned());
    }
    let edit = |document: &mut DocumentMut| {
        for (name, items) in members(&draft.lists) {
            let list = document.entry(name).or_insert(toml_edit::value(Array::new()));
            list.as_array_mut()?.extend(items.as_array()?.iter().filter_map(Json::as_str));
        }
        for service in &draft.services {
            add_service(document, service)?;
        }
        add_rules(document, &draft.rules)
    };
    edit_settings(old, edit).ok()
}

/// The lines that the draft adds to the settings `old`, as one piece of TOML.
pub fn added_lines(old: &str, draft: &Draft) -> String {
    if old.trim().is_empty() {
        format_header(draft) + &format_tables(draft) + &format_suggestions(draft)
    } else {
        format_fields(&draft.lists) + &format_tables(draft)
    }
}

/// The text of each comment in `settings` that has the form `# label: text.`
pub fn labelled_comments(settings: &str, label: &str) -> Vec<String> {
    let prefix = format!("# {label}: ");
    let comments = settings.lines().filter_map(|line| line.strip_prefix(&prefix));
    comments.map(|text| text.strip_suffix('.').unwrap_or(text).to_owned()).collect()
}

/// The names of the services whose table header is in a comment in `settings`.
pub fn commented_services(settings: &str) -> Vec<&str> {
    let comments = settings.lines().filter_map(|line| line.trim().strip_prefix('#'));
    let names = comments.filter_map(|it| it.trim().strip_prefix("[services.")?.split(']').next());
    names.map(|name| name.trim_matches('"')).collect()
}

fn add_service(document: &mut DocumentMut, service: &DraftEntry) -> Option<()> {
    let table = parse_table(&format_fields(&service.fields))?;
    append_table(document, &["services", &service.name], table)?;
    // In `services = { ... }`, the service is an inline table, which has no place for a comment.
    if let Some(table) = document["services"][&service.name].as_table_mut() {
        add_comment_above(table, &format_source(service));
    }
    Some(())
}

fn add_rules(document: &mut DocumentMut, rules: &[DraftEntry]) -> Option<()> {
    if rules.is_empty() {
        return Some(());
    }
    let new_rules = parse_table(&format_rules(rules))?;
    match document.get_mut("vars") {
        None => append_vars_table(document, new_rules)?,
        // The file has tables such as `[vars.PORT]`, but no `[vars]` header.
        Some(Item::Table(vars)) if vars.is_implicit() && !vars.is_dotted() => {
            let mut vars = vars.clone();
            vars.set_implicit(false);
            insert_at_top(&mut vars, &new_rules);
            append_vars_table(document, vars)?;
        }
        Some(Item::Table(vars)) => insert_at_top(vars, &new_rules),
        Some(inline) => {
            // The conversion drops the comments, for which an inline table has no place.
            inline.as_inline_table_mut()?.extend(new_rules.into_inline_table());
        }
    }
    Some(())
}

fn append_vars_table(document: &mut DocumentMut, vars: Table) -> Option<()> {
    let old_key = document.key("vars").cloned();
    append_table(document, &["vars"], vars)?;
    add_comment_above(document["vars"].as_table_mut()?, VARS_COMMENT);
    // `append_table` resets the quoting of the key, which headers such as `["vars".PORT]` share.
    if let Some(key) = old_key {
        let vars = document.remove("vars")?;
        document.insert_formatted(&key, vars);
    }
    Some(())
}

fn insert_at_top(vars: &mut Table, new_rules: &Table) {
    let old_rules = vars.clone();
    vars.clear();
    for table in [new_rules, &old_rules] {
        for (key, rule) in table.iter().filter_map(|(name, _)| table.get_key_value(name)) {
            vars.insert_formatted(key, rule.clone());
        }
    }
}

/// Puts `comment` directly above the header of `table`, below any comments that are already there.
fn add_comment_above(table: &mut Table, comment: &str) {
    let existing = table.decor().prefix().and_then(|prefix| prefix.as_str()).unwrap_or("");
    let prefix = format!("{existing}{comment}");
    table.decor_mut().set_prefix(prefix);
}

/// Parses lines of `key = value`. The table keeps their exact formatting and comments.
fn parse_table(lines: &str) -> Option<Table> {
    let mut table = lines.parse::<DocumentMut>().ok()?.into_table();
    table.set_implicit(false);
    Some(table)
}

/// The start of a new file: comments, and then the settings that belong to no table.
fn format_header(draft: &Draft) -> String {
    let mut text = FILE_COMMENT.to_owned();
    for assumption in &draft.assumptions {
        text += &format_comment(&format!("{ASSUMED_LABEL}: {assumption}."));
    }
    for todo in draft.todos.iter().filter(|todo| todo.is_for_settings()) {
        text += &format_comment(&format!("{TODO_LABEL}: {todo}."));
    }
    let top_level = members(&draft.other_settings).filter(|(_, value)| !value.is_object());
    text += &format_fields(&draft.lists);
    text + &format_fields(&top_level.map(|(name, value)| (name, value.clone())).collect())
}

/// All tables of the draft, each after a blank line.
fn format_tables(draft: &Draft) -> String {
    let mut text = String::new();
    for service in &draft.services {
        text += &format!("\n{}[services.{}]\n", format_source(service), format_key(&service.name));
        text += &format_fields(&service.fields);
    }
    for (name, fields) in members(&draft.other_settings).filter(|(_, value)| value.is_object()) {
        text += &format!("\n[{}]\n{}", format_key(name), format_fields(fields));
    }
    if !draft.rules.is_empty() {
        text += &format!("\n{VARS_COMMENT}[vars]\n{}", format_rules(&draft.rules));
    }
    text
}

/// The services that may be wrong, as comments. They are written only into a new file, so that one
/// that the user deletes does not come back.
fn format_suggestions(draft: &Draft) -> String {
    let mut text = String::new();
    for Suggestion { service, doubt } in &draft.suggestions {
        text += "\n";
        text +=
            &format_comment(&format!("From {}. Not in use: {}.", service.source, doubt.reason()));
        text += &format_comment(&format!("[services.{}]", format_key(&service.name)));
        text.extend(assignments(&service.fields).iter().map(|line| format_comment(line)));
    }
    text
}

fn format_source(service: &DraftEntry) -> String {
    format_comment(&format!("From {}", service.source))
}

fn format_rules(rules: &[DraftEntry]) -> String {
    let line = |DraftEntry { name, fields, source }: &DraftEntry| {
        format!("{} = {}  {}", format_key(name), format_value(fields), format_comment(source))
    };
    rules.iter().map(line).collect()
}

/// A comment with its line ending. `text` can hold a file name, which can contain a line break.
fn format_comment(text: &str) -> String {
    format!("# {}\n", text.replace(char::is_control, " "))
}

fn format_fields(fields: &Json) -> String {
    assignments(fields).into_iter().map(|assignment| assignment + "\n").collect()
}

/// `key = value` for each field that is not null, in `KEY_ORDER`.
fn assignments(fields: &Json) -> Vec<String> {
    let mut fields: Vec<_> = members(fields).filter(|(_, value)| !value.is_null()).collect();
    fields.sort_by_key(|(name, _)| {
        KEY_ORDER.iter().position(|known| known == name).unwrap_or(KEY_ORDER.len())
    });
    let assignment =
        |(name, value): (&String, &Json)| format!("{} = {}", format_key(name), format_value(value));
    fields.into_iter().map(assignment).collect()
}

fn format_key(name: &str) -> String {
    let is_bare =
        !name.is_empty() && name.chars().all(|c| c.is_ascii_alphanumeric() || "_-".contains(c));
    if is_bare { name.to_owned() } else { format_value(&name.into()) }
}

/// Formats a value as TOML on one line.
fn format_value(value: &Json) -> String {
    match value {
        Json::Object(_) => format!("{{ {} }}", assignments(value).join(", ")),
        Json::Array(items) => {
            format!("[{}]", items.iter().map(format_value).collect::<Vec<_>>().join(", "))
        }
        // JSON writes a number or a string as TOML does, except that it does not escape DEL.
        scalar => scalar.to_string().replace('\x7f', r"\u007f"),
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    const WEB: &str = "\n# From package.json:1\n[services.web]\ncommand = \"run \\\"a\\\"\"\n\
                       ready = { type = \"tcp\", port = 80 }\n";
    const RULE: &str = "PORT = { type = \"port\" }  # app.js:2\n";

    fn add_to(old: &str) -> String {
        let entry = |name: &str, fields, source: &str| DraftEntry {
            name: name.into(),
            fields,
            source: source.into(),
        };
        let web = json!({ "command": "run \"a\"", "ready": { "port": 80, "type": "tcp" } });
        let draft = Draft {
            services: vec![entry("web", web, "package.json:1")],
            rules: vec![entry("PORT", json!({ "type": "port" }), "app.js:2")],
            ..Draft::default()
        };
        add_draft(old, &draft).unwrap()
    }

    fn new_tables() -> String {
        format!("{WEB}\n{VARS_COMMENT}[vars]\n{RULE}")
    }

    #[test]
    fn new_file_starts_with_a_comment() {
        assert_eq!(add_to(""), format!("{FILE_COMMENT}{}", new_tables()));
    }

    #[test]
    fn existing_lines_are_kept_byte_for_byte() {
        for old in [
            "# Only a comment.\n",
            "# Ours.\nenvironment   = 'dev' # why\n\n# The end.\n",
            "[services.db]\ncommand = '''\n[vars]\n'''\n",
            "# Ours.\n[vars.A]\nrequired = true\n\n[scan]\n# The end.\n",
        ] {
            let expected = format!("{old}{}", new_tables());
            assert_eq!(add_to(old), expected);
            assert_eq!(add_to(&old.replace('\n', "\r\n")), expected.replace('\n', "\r\n"));
        }
        assert_eq!(add_to("a = 1"), format!("a = 1\n{}", new_tables()));
    }

    #[test]
    fn quoted_table_name_is_kept_and_reused_for_the_new_header() {
        let old = "[\"vars\".A]\nrequired = true\n";
        assert_eq!(add_to(old), format!("{old}{WEB}\n{VARS_COMMENT}[\"vars\"]\n{RULE}"));
    }

    #[test]
    fn rules_go_to_the_top_of_an_existing_vars_table() {
        let header = "[ vars ] # Ours.\n";
        let rest = "# Why.\nA.required = true\n'B' = {}\nA.secret = true\n\n[scan]\n";
        assert_eq!(add_to(&format!("{header}{rest}")), format!("{header}{RULE}{rest}{WEB}"));
    }

    #[test]
    fn inline_tables_and_dotted_keys_are_extended() {
        for old in [
            "services = { db = { command = 'a' } }\nvars = { A = { required = true } }\n",
            "services.db.command = 'a'\nvars.A.required = true\n",
        ] {
            let new: toml::Table = add_to(old).parse().unwrap();
            assert_eq!(new["services"]["db"]["command"].as_str(), Some("a"));
            assert_eq!(new["services"]["web"]["ready"]["port"].as_integer(), Some(80));
            assert_eq!(new["vars"]["A"]["required"].as_bool(), Some(true));
            assert_eq!(new["vars"]["PORT"]["type"].as_str(), Some("port"));
        }
    }
}
