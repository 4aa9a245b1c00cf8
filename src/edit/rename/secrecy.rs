//! Keeps a secret masked under its new name, and out of the code that is sent to browsers.

use std::rc::Rc;

use toml_edit::{InlineTable, Item, Table, value};

use super::area::Area;
use super::shared_rule::has_name;
use crate::check::browser_prefix;
use crate::config::Config;
use crate::diagnostic::{EditHint, EditNote};
use crate::error::{Error, Kind, Result};
use crate::format::{FileFormat, is_dotenv};
use crate::fs::TreePath;
use crate::project::Project;
use crate::resolve::Definition;
use crate::secret::{Classifier, PastSecrets, Redactor, Secrets};
use crate::service::{append_table, edit_settings};
use crate::store::{Rename, State};

/// Declares the new name `secret = true` in `after`, if the value would otherwise be shown. Fails
/// if that is not enough to protect it. `files` are the files in which the key was renamed.
pub fn keep_secret(
    project: &Project,
    rename: &Rename,
    area: &Area,
    files: &[TreePath],
    before: &State,
    after: &mut State,
) -> Result<()> {
    let Rename { old, new, file, .. } = rename;
    let old_classifier = &project.classifier;
    let new_classifier = project.with_config(project.settings_in(after)?).classifier;
    // The rule has moved to the new name, but the files of deployment still have the old name.
    if old_classifier.declaration(old) == Some(true)
        && new_classifier.declaration(old).is_none()
        && area.side_files.iter().any(|file| has_name(before, file, old))
    {
        declare_secret(old, after)?;
    }
    let is_variable = file.as_ref().is_none_or(is_dotenv);
    // The name counts too, because a value may be set later, or only by a teammate.
    let mut is_secret = is_variable && old_classifier.expects_secret(old);
    let mut is_unmasked = is_secret && !new_classifier.expects_secret(new);

    let [old_redactor, new_redactor] = [old_classifier, &new_classifier].map(without_known_values);
    for path in files {
        let (Ok(old_file), Ok(new_file)) = (before.document(path), after.document(path)) else {
            continue;
        };
        // An encrypted file is sorted by key, so there the entries do not keep their positions.
        let pairs: Vec<_> = if FileFormat::of(path).is_standalone_config() {
            old_file.entries.iter().zip(&new_file.entries).collect()
        } else {
            old_file.entries_of(old).zip(new_file.entries_of(new)).collect()
        };
        for (old_entry, new_entry) in pairs.into_iter().filter(|(old, new)| old.key != new.key) {
            let secrets = old_redactor.secrets_in_raw_value(&old_file, old_entry);
            let still_masked = new_redactor.secrets_in_raw_value(&new_file, new_entry);
            is_unmasked |= secrets.iter().any(|secret| {
                !still_masked.iter().any(|masked| masked.expose().contains(secret.expose()))
            });
            is_secret |= secrets.iter().any(|secret| !old_classifier.is_identifier(old, secret));
        }
    }

    if let Some(prefix) = gained_browser_prefix(rename).filter(|_| is_secret) {
        return Err(browser_refusal(old, prefix));
    }
    if let Some(prefix) = browser_prefix(old).filter(|_| browser_prefix(new).is_none()) {
        project.notes.note(EditNote::BrowserPrefixRemoved { key: new.clone(), prefix });
    }
    if !is_unmasked {
        return Ok(());
    }
    if !is_variable || new_classifier.is_declared_non_secret(new) {
        return Err(refusal(old, format!("{new} would not be masked"))
            .hint(EditHint::DeclareSecret { key: new.clone() }));
    }
    project.notes.note(EditNote::DeclaredSecret { key: new.clone() });
    declare_secret(new, after)
}

/// Fails if the new name would publish the resolved value of `definition`, and that has a secret.
/// The secret may come from a reference.
pub fn check_not_published(
    project: &Project,
    rename: &Rename,
    definition: &Definition,
    redactor: &Redactor,
) -> Result<()> {
    let Some(prefix) = gained_browser_prefix(rename) else { return Ok(()) };
    let classifier = &project.classifier;
    let value = definition.value.clone().unwrap_or_default();
    if definition.is_secret(redactor)
        && !classifier.is_declared_non_secret(&rename.old)
        && !classifier.is_identifier(&rename.old, &value)
    {
        return Err(browser_refusal(&rename.old, prefix));
    }
    Ok(())
}

fn gained_browser_prefix(rename: &Rename) -> Option<&'static str> {
    browser_prefix(&rename.new).filter(|_| browser_prefix(&rename.old).is_none())
}

fn browser_refusal(old: &str, prefix: &str) -> Error {
    refusal(old, format!("the prefix {prefix} would send it to every browser"))
        .hint(EditHint::DeclareNotSecret { key: old.to_owned() })
}

fn refusal(old: &str, reason: String) -> Error {
    Error::new(Kind::Refused, format!("{old} is a secret, and {reason}; nothing was changed"))
}

/// A redactor that judges only by name and shape, as a teammate's git env would.
fn without_known_values(classifier: &Classifier) -> Redactor {
    Redactor::new(classifier.clone(), &Secrets::default(), &PastSecrets::default())
}

fn declare_secret(name: &str, state: &mut State) -> Result<()> {
    let document = state.document(&Config::path())?;
    let text = edit_settings(document.text.expose(), |settings| {
        if !settings.contains_key("vars") {
            append_table(settings, &["vars"], Table::new())?;
        }
        let rules = settings.get_mut("vars")?.as_table_like_mut()?;
        let rule: &mut Item = rules.entry(name).or_insert(value(InlineTable::new()));
        rule.as_table_like_mut()?.insert("secret", value(true));
        if let Some(inline) = rule.as_inline_table_mut() {
            inline.fmt();
        }
        Some(())
    })?;
    state.set_document(Rc::new(document.with_text(&text)?))
}
