//! Computes the new content of `.git-env.toml` from a `Draft`, without writing it.

use serde_json::{Value as Json, json};

use super::draft::Draft;
use super::settings_text;
use super::todo::Todo;
use crate::config::{Config, SETTINGS_FILE};
use crate::display::pluralize;
use crate::error::Result;
use crate::format::decode;
use crate::project::Project;
use crate::value::{Content, Value};

/// The settings after a draft has been added to them.
pub struct SettingsUpdate {
    pub config: Config,
    pub text: String,
    /// The new bytes of the file, or `None` if it does not change.
    pub new_content: Option<Content>,
    /// The draft as lines of TOML, to show to the user.
    pub added_lines: Value,
    /// A description of the change, for the step in the outcome of `init`.
    pub summary: String,
}

impl SettingsUpdate {
    /// Computes the settings with `draft` added. If the draft cannot be added, the settings stay as
    /// they are and `draft` gets a to-do.
    pub fn plan(project: &Project, draft: &mut Draft) -> Result<Self> {
        remove_unknown_dependencies(draft, &project.config);
        let old_file = project.store.read_config(&Config::path())?.into_file();
        let old_bytes = old_file.as_ref().map_or(&[][..], |file| file.content.expose());
        let old_text = decode(old_bytes).map(|(text, _)| text).unwrap_or_default();
        let added_lines = Value::new(settings_text::added_lines(&old_text, draft));
        let services = pluralize(draft.services.len(), "service");
        let mut counts = format!("{services} and {}", pluralize(draft.rules.len(), "rule"));
        if !draft.lists.is_null() {
            counts = format!("the files of sops, {counts}");
        }

        if let Some((text, bytes)) = add_to_file(old_bytes, draft)
            && let Ok(config) = Config::parse(&project.repo().root, &text)
        {
            let summary = match old_file {
                Some(_) => format!("{SETTINGS_FILE}, with {counts} added"),
                None => format!("{SETTINGS_FILE}, with {counts}"),
            };
            let new_content = (text != old_text).then(|| Content::new(bytes));
            return Ok(Self { config, text, new_content, added_lines, summary });
        }
        draft.todos.push(Todo::SettingsNotUpdated {
            service_count: draft.services.len(),
            rule_count: draft.rules.len(),
        });
        Ok(Self {
            config: project.config.clone(),
            text: old_text,
            new_content: None,
            added_lines,
            summary: String::new(),
        })
    }
}

/// The new text of the file, and its bytes in the old encoding and with the old byte order mark.
fn add_to_file(old_bytes: &[u8], draft: &Draft) -> Option<(String, Vec<u8>)> {
    let (old_text, encoding) = decode(old_bytes)?;
    let text = settings_text::add_draft(&old_text, draft)?;
    let bytes = encoding.encode(&text)?;
    Some((text, bytes))
}

/// Removes from each `depends_on` the services that are neither in the draft nor in `config`.
fn remove_unknown_dependencies(draft: &mut Draft, config: &Config) {
    let drafted = draft.services.iter().map(|service| &service.name);
    let known: Vec<_> = drafted.chain(config.services.keys()).map(|name| json!(name)).collect();
    for service in &mut draft.services {
        if let Some(names) = service.fields.get_mut("depends_on").and_then(Json::as_array_mut) {
            names.retain(|name| known.contains(name));
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::setup::init::draft::DraftEntry;

    #[test]
    fn crlf_and_byte_order_mark_are_kept() {
        let fields = json!({ "required": true });
        let rule = DraftEntry { name: "B".into(), fields, source: "app.js:1".into() };
        let draft = Draft { rules: vec![rule], ..Draft::default() };
        let old = "\u{feff}# Ours.\r\n[vars]\r\nA = {required=true} # why\r\n";
        let (_, bytes) = add_to_file(old.as_bytes(), &draft).unwrap();
        assert_eq!(
            String::from_utf8(bytes).unwrap(),
            "\u{feff}# Ours.\r\n[vars]\r\nB = { required = true }  # app.js:1\r\n\
             A = {required=true} # why\r\n"
        );
    }
}
