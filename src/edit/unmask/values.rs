//! Restores the masks inside values. The key of a value says which secret its masks stand for.

use std::collections::{BTreeMap, HashMap};

use super::list_items::ListMatcher;
use super::redacted_file::{RedactedFile, ambiguous_mask_error, find_masks};
use super::splices::Splices;
use crate::error::Result;
use crate::format::{Document, Entry, Label};
use crate::value::{MASK, Value};

/// An entry of the edited file whose value has a mask, and the entry that it comes from.
pub struct EntryMatch<'a> {
    /// The entry in the redacted file.
    pub old: &'a Entry,
    /// The entry in the edited file.
    pub new: &'a Entry,
}

impl EntryMatch<'_> {
    /// Whether the user left the value as it was shown. Its quotes may have changed.
    fn is_unchanged(&self, redacted: &Document, edited: &Document) -> bool {
        edited.unexpanded_value(self.new) == redacted.unexpanded_value(self.old)
    }

    /// Whether this is an unchanged value in a JSON, YAML or TOML file, which must read exactly as
    /// it did in the original file. Entries that a later duplicate overrides do not count.
    pub fn must_keep_value(&self, redacted: &Document, edited: &Document) -> bool {
        let is_in_effect = |document: &Document, entry: &Entry| {
            // An overridden duplicate is stored in `shadowed`, and not in `entries`.
            document.entries.as_ptr_range().contains(&std::ptr::from_ref(entry))
        };
        self.is_unchanged(redacted, edited)
            && edited.format().has_typed_values()
            && is_in_effect(edited, self.new)
            && is_in_effect(redacted, self.old)
    }
}

/// Finds the old entry for each entry of `edited` whose value has a mask.
pub fn match_entries<'a>(
    redacted: &'a RedactedFile,
    edited: &'a Document,
) -> Result<Vec<EntryMatch<'a>>> {
    let text = edited.text.expose();
    let old_by_key = entries_by_key(&redacted.document);
    let mut lists = ListMatcher::new(&redacted.document, edited);
    let mut matches = Vec::new();
    for (key, new_entries) in entries_by_key(edited) {
        for (index, &new) in new_entries.iter().enumerate() {
            if !text[new.value.clone()].contains(MASK) {
                continue;
            }
            let old_entries = lists
                .old_key(key)
                .and_then(|old_key| old_by_key.get(old_key.as_str()))
                .map_or(&[][..], Vec::as_slice);
            // Duplicate keys are matched by their order, if none was added or removed.
            let old = if old_entries.len() == new_entries.len() {
                Some(old_entries[index])
            } else {
                first_if_secrets_agree(redacted, old_entries)
            };
            match old {
                Some(old) if label(edited, new) == label(&redacted.document, old) => {
                    matches.push(EntryMatch { old, new });
                }
                _ => return Err(ambiguous_mask_error(&edited.path, text, new.value.start)),
            }
        }
    }
    Ok(matches)
}

/// The entries of each key, including duplicates, in file order. Entries that come through a YAML
/// alias have no text of their own, and are left out.
fn entries_by_key(document: &Document) -> BTreeMap<&str, Vec<&Entry>> {
    let mut by_key = BTreeMap::<&str, Vec<&Entry>>::new();
    for entry in document.shadowed.iter().chain(&document.entries) {
        if !entry.via_alias {
            by_key.entry(&entry.key).or_default().push(entry);
        }
    }
    by_key
}

/// The first of `entries` that has a mask, if all entries with a mask have the same original text.
fn first_if_secrets_agree<'a>(redacted: &RedactedFile, entries: &[&'a Entry]) -> Option<&'a Entry> {
    let mut masked = entries.iter().filter(|entry| !redacted.secrets_in(&entry.value).is_empty());
    let first = *masked.next()?;
    let first_text = redacted.original_text(&first.value);
    masked.all(|entry| redacted.original_text(&entry.value) == first_text).then_some(first)
}

/// The name that the surrounding text gives to a value, such as the `name` beside a `value` field.
fn label(document: &Document, entry: &Entry) -> Option<Value> {
    match entry.label.as_ref()? {
        Label::Name(name) => Some(name.clone()),
        Label::Assignment(length) => {
            Some(Value::new(&document.unexpanded_value(entry).expose()[..*length]))
        }
        Label::Encrypted | Label::IsName | Label::Aliased(_) => None,
    }
}

/// Returns the splices that restore the secrets in the values of `matches`.
pub fn restore(
    redacted: &RedactedFile,
    edited: &Document,
    matches: &[EntryMatch],
) -> Result<Splices> {
    let mut splices = Splices::default();
    for pair in matches {
        restore_value(redacted, edited, pair, &mut splices)?;
    }
    Ok(splices)
}

fn restore_value(
    redacted: &RedactedFile,
    edited: &Document,
    pair: &EntryMatch,
    splices: &mut Splices,
) -> Result<()> {
    let EntryMatch { old, new } = pair;
    let text = edited.text.expose();
    let new_raw = &text[new.value.clone()];
    let old_raw = &redacted.text()[old.value.clone()];
    let ambiguous = || ambiguous_mask_error(&edited.path, text, new.value.start);

    // An unchanged value gets its original text and quotes back, even if a formatter requoted it.
    let is_unchanged = pair.is_unchanged(&redacted.document, edited);
    let is_yaml_block = matches!(quote_style(new_raw), Some('|' | '>'));
    if new_raw == old_raw || (is_unchanged && !is_yaml_block && !old_raw.contains('\n')) {
        splices.replace(new.value.clone(), redacted.original_text(&old.value));
        return Ok(());
    }

    // The text around the masks changed. Each secret can be put back if the quoting is the same.
    let secrets = redacted.secrets_in(&old.value);
    let was_only_a_mask = old_raw.trim_matches(['"', '\'']) == MASK;
    let redactor_added_quotes = secrets.iter().any(|secret| secret.span.len() != MASK.len());
    if quote_style(new_raw) == quote_style(old_raw) && !was_only_a_mask && !redactor_added_quotes {
        let matched = match_masks(old_raw, new_raw, secrets).ok_or_else(ambiguous)?;
        for (offset, secret) in find_masks(text, new.value.clone()).into_iter().zip(matched) {
            secret.restore_at(text, offset, splices);
        }
        return Ok(());
    }

    // The mask is left in place. `unmask` sets the original value of such a key at the end.
    if is_unchanged && edited.format().has_typed_values() { Ok(()) } else { Err(ambiguous()) }
}

/// The quote or YAML block indicator that a raw value starts with.
fn quote_style(raw_value: &str) -> Option<char> {
    raw_value.chars().next().filter(|first| "\"'`|>".contains(*first))
}

/// The secret for each mask in `new_raw`, or `None` if a mask is ambiguous. `secrets` belong to the
/// masks in `old_raw`.
pub fn match_masks<'a, Secret>(
    old_raw: &str,
    new_raw: &str,
    secrets: &'a [Secret],
) -> Option<Vec<&'a Secret>> {
    let old_names = mask_names(old_raw);
    let new_names = mask_names(new_raw);
    if old_names == new_names && (secrets.len() == 1 || masks_keep_their_order(old_raw, new_raw)) {
        return (0..new_names.len()).map(|index| secrets.get(index)).collect();
    }
    // Otherwise, each mask needs a name that is unique in both versions.
    let old_indexes = indexes_by_name(&old_names);
    let new_indexes = indexes_by_name(&new_names);
    let secret_named = |name: &&str| match (&old_indexes.get(name)?[..], &new_indexes[name][..]) {
        ([old_index], [_]) if !name.is_empty() => secrets.get(*old_index),
        _ => None,
    };
    new_names.iter().map(secret_named).collect()
}

/// The word before each mask in `raw_value`, such as `token` in `token=***redacted***`.
fn mask_names(raw_value: &str) -> Vec<&str> {
    let mut pieces: Vec<_> = raw_value.split(MASK).collect();
    pieces.pop();
    pieces.into_iter().map(last_word).collect()
}

/// The last word on the last line of `text`. For the password in a URL, it is `://` and not the
/// user name, so that the user name can change while the password stays.
fn last_word(text: &str) -> &str {
    let is_word_char = |c: char| c.is_alphanumeric() || "_-.".contains(c);
    let line = text.rsplit(['\n', '\r']).next().unwrap_or(text);
    let before_user = line.trim_end_matches(':').trim_end_matches(is_word_char);
    if line.ends_with(':') && before_user.ends_with("://") {
        return "://";
    }
    let line = line.trim_end_matches(|c| !is_word_char(c));
    &line[line.trim_end_matches(is_word_char).len()..]
}

fn indexes_by_name<'a>(names: &[&'a str]) -> HashMap<&'a str, Vec<usize>> {
    let mut indexes = HashMap::<_, Vec<_>>::new();
    for (index, name) in names.iter().enumerate() {
        indexes.entry(*name).or_default().push(index);
    }
    indexes
}

/// Whether the edit is too small to have reordered the masks: up to the last mask, lines were only
/// added, or at most one of several lines changed.
fn masks_keep_their_order(old_raw: &str, new_raw: &str) -> bool {
    let old_lines = lines_up_to_last_mask(old_raw);
    let new_lines = lines_up_to_last_mask(new_raw);
    let changed_lines = old_lines.iter().zip(&new_lines).filter(|(old, new)| old != new).count();
    let allowed_changes = if old_lines.len() > 1 { 1 } else { 0 };
    (old_lines.len() == new_lines.len() && changed_lines <= allowed_changes)
        || is_subsequence(&old_lines, &new_lines)
}

fn lines_up_to_last_mask(raw_value: &str) -> Vec<&str> {
    let mut lines: Vec<_> = raw_value.lines().map(str::trim).collect();
    lines.truncate(lines.iter().rposition(|line| line.contains(MASK)).map_or(0, |last| last + 1));
    lines
}

/// Whether all `lines` occur in `other_lines`, in the same order.
fn is_subsequence(lines: &[&str], other_lines: &[&str]) -> bool {
    let mut rest = other_lines.iter();
    lines.iter().all(|line| rest.any(|other| other == line))
}
