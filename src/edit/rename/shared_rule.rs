//! The rules and the profiles are for all packages. If only one package renames a key, the settings
//! need both names.

use std::collections::BTreeSet;

use toml_edit::{Array, DocumentMut, Item, value};

use super::area::Area;
use crate::config::{Config, Rule};
use crate::error::{Error, Kind, Result};
use crate::format::{is_dotenv, word_offsets};
use crate::fs::TreePath;
use crate::store::{Rename, State};

/// The packages outside the area that go on using the old name.
pub struct OtherUsers {
    /// The directories in which a file has the key.
    setting_it: BTreeSet<TreePath>,
}

impl OtherUsers {
    /// Returns `None` if no file, service or rule outside the area has `name`.
    pub fn find(config: &Config, state: &State, area: &Area, name: &str) -> Option<Self> {
        let mut is_used = false;
        let mut setting_it = BTreeSet::new();
        let is_outside = |path: &&TreePath| !area.contains(path) && !area.side_files.contains(path);
        for path in state.files.keys().filter(|path| is_dotenv(path)).filter(is_outside) {
            is_used |= has_name(state, path, name);
            if state.document(path).is_ok_and(|document| document.has(name)) {
                setting_it.insert(path.parent());
            }
        }
        let mut services = config.services.values().filter(|other| !area.contains(&other.dir));
        is_used |= services.any(|service| {
            word_offsets(&serde_json::json!(service).to_string(), name).next().is_some()
        });
        let mut directories = config.rules.get(name).into_iter().flat_map(|rule| &rule.dirs);
        is_used |= directories.any(|directory| !area.contains(directory));
        is_used.then_some(Self { setting_it })
    }
}

/// Whether the text of `file` has `name`. The file need not parse.
pub fn has_name(state: &State, file: &TreePath, name: &str) -> bool {
    state.text(file).is_some_and(|text| word_offsets(text.expose(), name).next().is_some())
}

/// Refuses to give the rule of the old name to a variable outside the area. A rule such as
/// `secret = false` would then hold for a value that it was never meant for.
pub fn check_rule_reaches_no_other(
    config: &Config,
    state: &State,
    area: &Area,
    Rename { old, new, .. }: &Rename,
) -> Result<()> {
    if !config.rules.contains_key(old) || config.rules.contains_key(new) {
        return Ok(());
    }
    let has_new_name = |file: &&TreePath| {
        if is_dotenv(file) {
            !area.contains(file) && has_name(state, file, new)
        } else {
            **file != Config::path() && state.document(file).is_ok_and(|it| it.has(new))
        }
    };
    let user = match state.files.keys().find(has_new_name) {
        Some(file) => file.to_string(),
        None if OtherUsers::find(config, state, area, new).is_some() => "another service".into(),
        None => return Ok(()),
    };
    let message = format!(
        "{user} has {new} already, and the rule for {old} would apply to it too; choose another \
         name, or remove the rule first; nothing was changed"
    );
    Err(Error::new(Kind::Conflict, message))
}

/// Copies the rule and the lines of the profiles to the new name. Each name is then required only
/// where it is used.
pub fn copy_for_area(
    settings: &mut DocumentMut,
    config: &Config,
    Rename { old, new, .. }: &Rename,
    area: &Area,
    users: &OtherUsers,
) -> Option<()> {
    for profile in config.overrides.keys() {
        let lines = settings.get_mut("overrides")?.get_mut(profile)?.as_table_like_mut()?;
        if let Some(line) = lines.get(old).cloned() {
            lines.entry(new).or_insert(line);
        }
    }
    let Some(rule) = config.rules.get(old) else { return Some(()) };
    let mut inside: BTreeSet<_> = rule.dirs.iter().filter(|dir| area.contains(dir)).collect();
    if rule.is_required_in(&area.directory) {
        inside = BTreeSet::from([&area.directory]);
    }

    let rules = settings.get_mut("vars")?.as_table_like_mut()?;
    if !rules.contains_key(new) {
        let mut copy = rules.get(old)?.clone();
        if rule.required {
            require_only_in(&mut copy, &inside)?;
        }
        rules.insert(new, copy);
    }
    let outside = directories_that_still_require(rule, area, users);
    if rule.required && !inside.is_empty() && !outside.contains(&TreePath::default()) {
        require_only_in(rules.get_mut(old)?, &outside)?;
    }
    Some(())
}

/// A directory above the area, such as `apps`, is replaced by its packages that have the key.
fn directories_that_still_require<'a>(
    rule: &'a Rule,
    area: &Area,
    users: &'a OtherUsers,
) -> BTreeSet<&'a TreePath> {
    let is_beside = |dir: &&TreePath| !area.contains(dir) && !dir.contains(&area.directory);
    let beside: Vec<_> = rule.dirs.iter().filter(is_beside).collect();
    let is_missing = |user: &&TreePath| {
        rule.is_required_in(user) && !beside.iter().any(|directory| directory.contains(user))
    };
    users.setting_it.iter().filter(is_missing).chain(beside.iter().copied()).collect()
}

fn require_only_in(rule: &mut Item, directories: &BTreeSet<&TreePath>) -> Option<()> {
    let table = rule.as_table_like_mut()?;
    if directories.is_empty() {
        table.remove("required");
        table.remove("dirs");
    } else {
        let names = directories.iter().map(|dir| dir.as_str());
        let names = names.map(|name| if name.is_empty() { "." } else { name });
        *table.entry("dirs").or_insert(value(Array::new())) = value(Array::from_iter(names));
    }
    if let Some(inline) = rule.as_inline_table_mut() {
        inline.fmt();
    }
    Some(())
}
