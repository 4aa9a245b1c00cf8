//! Renames a variable in `.git-env.toml`: in its rule, in the profiles and in the services.

use std::rc::Rc;

use super::area::Area;
use super::shared_rule::{OtherUsers, check_rule_reaches_no_other, copy_for_area};
use crate::config::{Config, SETTINGS_FILE, Service};
use crate::error::{Error, Kind, Result};
use crate::format::{Occurrence, Step, Template, line_number, reference_offsets};
use crate::project::Project;
use crate::service::edit_settings;
use crate::store::{Rename, State};

/// The settings of a service that a shell runs.
const COMMANDS: [&str; 8] =
    ["command", "start", "restart", "stop", "status", "before_start", "migrate", "seed"];

/// Renames the variable in the settings file of `state`. Returns whether the settings declare the
/// variable for the area.
pub fn rename_in_settings(
    project: &Project,
    rename: &Rename,
    area: &Area,
    state: &mut State,
) -> Result<bool> {
    let Rename { old, new, .. } = rename;
    let config = &project.config;
    let document = state.document(&Config::path())?;
    check_rule_reaches_no_other(config, state, area, rename)?;
    let other_users = OtherUsers::find(config, state, area, old);
    let own_services: Vec<_> =
        config.services.values().filter(|service| area.contains(&service.dir)).collect();

    let mut offsets = Vec::new();
    let mut is_used_by_service = false;
    for occurrence in document.occurrences_of(old)? {
        let is_renamed = match meaning_of(&occurrence, old) {
            Some(Meaning::Project) => other_users.is_none(),
            Some(Meaning::LocalValue(key)) => {
                other_users.is_none()
                    || (area.has_key(state, key)
                        && OtherUsers::find(config, state, area, key).is_none())
            }
            Some(Meaning::Service(name)) => {
                let is_own = own_services.iter().any(|service| service.name == name);
                is_used_by_service |= is_own;
                is_own
            }
            None => false,
        };
        if is_renamed {
            offsets.push(occurrence.offset);
        }
    }
    if other_users.is_none() {
        check_no_duplicate(config, rename)?;
    }

    let mut renamed = document.with_name_replaced(&offsets, old, new)?;
    let lose_key: Vec<_> =
        own_services.into_iter().filter(|service| uses_only_old_name(service, rename)).collect();
    if other_users.is_some() || !lose_key.is_empty() {
        let text = edit_settings(renamed.text.expose(), |settings| {
            for service in lose_key {
                let table = settings.get_mut("services")?.get_mut(&service.name)?;
                table.get_mut("uses")?.as_array_mut()?.push(new.as_str());
            }
            match &other_users {
                Some(users) => copy_for_area(settings, config, rename, area, users),
                None => Some(()),
            }
        })?;
        renamed = renamed.with_text(&text)?;
    }
    if renamed.text != document.text {
        state.set_document(Rc::new(renamed))?;
    }

    let mut profile_lines = config.overrides.values().flatten();
    let is_declared = config.rules.contains_key(old) || profile_lines.any(|line| line.name == *old);
    Ok(is_used_by_service || (is_declared && area.is_whole_tree()))
}

/// The lines of the settings on which the `local` value of one of the area's keys refers to `name`.
pub fn local_reference_lines(state: &State, area: &Area, name: &str) -> Result<Vec<usize>> {
    let document = state.document(&Config::path())?;
    let mut found = document.occurrences_of(name)?;
    found.retain(|occurrence| {
        let meaning = meaning_of(occurrence, name);
        matches!(meaning, Some(Meaning::LocalValue(key)) if area.has_key(state, key))
    });
    Ok(found.iter().map(|it| line_number(document.text.expose(), it.offset)).collect())
}

/// What the name of the variable is for, at one place in the settings.
enum Meaning<'a> {
    /// A rule or a profile, which all packages share.
    Project,
    /// The `local` setting of this key, which matters only to the packages that have the key.
    LocalValue(&'a str),
    Service(&'a str),
}

/// `None` if the word is not the variable there, as in a description or the name of a service.
fn meaning_of<'a>(occurrence: &'a Occurrence, name: &str) -> Option<Meaning<'a>> {
    let step_name = |step: &'a Step| if let Step::Name(name) = step { name.as_str() } else { "" };
    let path: Vec<_> = occurrence.path.iter().map(step_name).collect();
    let Some((string, at)) = &occurrence.in_string else {
        let is_key = matches!(path[..], ["vars", key] | ["overrides", _, key] if key == name);
        return is_key.then_some(Meaning::Project);
    };
    let text = string.expose();
    let is_reference = || reference_offsets(text, name, Template::parse).contains(at);
    let (is_variable, meaning) = match path[..] {
        ["vars", key, "local"] => (is_reference(), Meaning::LocalValue(key)),
        ["overrides", _, _] => (is_reference(), Meaning::Project),
        ["vars", _, "unless", ..] => {
            (*at == 0 && text.split('=').next() == Some(name), Meaning::Project)
        }
        ["services", service, "uses", _] => (text == name, Meaning::Service(service)),
        ["services", service, "ready", "url" | "host" | "port"] => {
            (is_reference(), Meaning::Service(service))
        }
        ["services", service, setting] | ["services", service, "ready", setting]
            if COMMANDS.contains(&setting) =>
        {
            (starts_shell_reference(&text[..*at]), Meaning::Service(service))
        }
        _ => return None,
    };
    is_variable.then_some(meaning)
}

/// Whether a shell expands the name that follows `prefix`, the start of a command.
fn starts_shell_reference(prefix: &str) -> bool {
    let Some(before) = prefix.strip_suffix("${").or(prefix.strip_suffix('$')) else { return false };
    let mut quote = None;
    let mut is_escaped = false;
    for c in before.chars() {
        match (quote, c) {
            _ if is_escaped => is_escaped = false,
            (None, '\'' | '"') => quote = Some(c),
            (Some(open), _) if c == open => quote = None,
            (None | Some('"'), '\\') => is_escaped = true,
            _ => {}
        }
    }
    !is_escaped && quote != Some('\'')
}

/// Whether only a pattern such as `API_*` made the service restart for the key, and no longer does.
fn uses_only_old_name(service: &Service, Rename { old, new, .. }: &Rename) -> bool {
    let is_listed = service.uses.iter().flatten().any(|pattern| pattern == old);
    service.uses_key(old) && !service.uses_key(new) && !is_listed
}

/// Refuses a rename that would give one table the same key twice.
fn check_no_duplicate(config: &Config, Rename { old, new, .. }: &Rename) -> Result<()> {
    let rule = config.rules.get(new).filter(|_| config.rules.contains_key(old));
    let profiles = config.overrides.values().filter(|all| all.iter().any(|line| line.name == *old));
    let in_profile = profiles.flatten().find(|line| line.name == *new);
    let Some(line) = rule.map(|rule| rule.line).or(in_profile.map(|found| found.line)) else {
        return Ok(());
    };
    let cause = format!("{new} already exists, beside {old}; nothing was changed");
    Err(Error::at(Kind::Conflict, SETTINGS_FILE, line, cause))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::format::Document;

    #[test]
    fn a_reference_in_a_local_value_is_the_variable() {
        let text = "[vars]\nA = { local = \"${OLD}_${OLDER}\", description = \"${OLD}\" }\n";
        let document = Document::parse_replacement(&Config::path(), None, text).unwrap();
        let mut found = document.occurrences_of("OLD").unwrap();
        found.retain(|occurrence| meaning_of(occurrence, "OLD").is_some());
        let offsets: Vec<_> = found.iter().map(|occurrence| occurrence.offset).collect();
        assert_eq!(offsets, [text.find("OLD").unwrap()]);
    }
}
