//! Checks that a rename changes no value, in any directory, environment or profile.

use std::collections::BTreeSet;

use super::area::Area;
use super::secrecy::check_not_published;
use crate::check::config_directories;
use crate::config::Service;
use crate::diagnostic::EditHint;
use crate::error::{Error, Kind, Result};
use crate::fs::TreePath;
use crate::project::{Project, Selection};
use crate::resolve::{Definition, LayerStack, Resolved, TEST_ENVIRONMENT};
use crate::store::{Rename, State};
use crate::value::Value;

/// One way in which an app can get its variables.
struct Situation<'a> {
    directory: &'a TreePath,
    service: Option<&'a Service>,
    environment: Option<&'a str>,
    profile: Option<&'a str>,
}

/// Fails if a variable resolves to another value in `after` than in `before`. In the area, the new
/// name must have the value of the old name.
pub fn check_values_stay(
    project: &Project,
    selection: &Selection,
    rename: &Rename,
    area: &Area,
    before: &State,
    after: &State,
) -> Result<()> {
    let renamed = project.with_config(project.settings_in(after)?);
    let mut directories = config_directories(project, selection, before);
    directories.retain(|directory| !area.side_directories.contains(directory));
    directories.insert(area.directory.clone());
    let mut places: Vec<_> = directories.iter().map(|directory| (directory, None)).collect();
    let services = project.config.services.values().filter(|service| service.loader.is_some());
    places.extend(services.map(|service| (&service.dir, Some(service))));

    let mut environments = project.defined_environments(selection, before);
    environments.insert(TEST_ENVIRONMENT.to_owned());
    let mut choices = vec![(None, None)];
    choices.extend(environments.iter().map(|name| (Some(name.as_str()), None)));
    for profile in project.config.overrides.keys() {
        choices.push((environments.get(profile).map(String::as_str), Some(profile.as_str())));
    }

    let redactor = project.redactor_for_state(selection, before)?;
    for (directory, service) in places {
        for &(environment, profile) in &choices {
            let situation = Situation { directory, service, environment, profile };
            // Files that could not be resolved before give no values to compare.
            let Ok(old) = situation.resolve(project, before) else { continue };
            let new = situation.resolve(&renamed, after)?;
            situation.compare(rename, area, &old, &new)?;
            if let Some(definition) = old.get(&rename.old)
                && old.get(&rename.new).is_none()
                && new.get(&rename.new).is_some()
            {
                check_not_published(project, rename, definition, &redactor)?;
            }
        }
    }
    Ok(())
}

impl Situation<'_> {
    fn resolve(&self, project: &Project, state: &State) -> Result<Resolved> {
        let scope =
            project.scope_in_environment(self.directory, self.service, self.environment, state);
        let layers = scope.layers(&project.config, state);
        let lines_of = |name| Some((name, project.config.overrides.get(name)?.as_slice()));
        project.resolve_stack(LayerStack {
            profile: self.profile.and_then(lines_of),
            // The clock must not move between the two sides, and the shell must not hide a layer.
            time: Some(&Value::new("now")),
            inherited_wins: false,
            ..project.layer_stack(&layers, scope.loader(), state)
        })
    }

    fn compare(&self, rename: &Rename, area: &Area, old: &Resolved, new: &Resolved) -> Result<()> {
        let is_inside = area.contains(self.directory);
        if rename.file.is_none() && is_inside {
            self.check_value_moved(rename, area, old, new)?;
        }
        let names: BTreeSet<_> = old.by_name.keys().chain(new.by_name.keys()).collect();
        for name in names {
            // Other packages keep the old name. A profile is for all of them, so they may gain the
            // new name.
            let may_differ = rename.has_name(name)
                && (is_inside || rename.file.is_some() || old.get(name).is_none());
            if may_differ || have_same_value(old.get(name), new.get(name)) {
                continue;
            }
            let error = self.changed_value_error(rename, name, old.get(name));
            let is_partial = rename.file.is_some() || !area.is_whole_tree();
            return Err(if is_partial { error.hint(EditHint::RenameFromRoot) } else { error });
        }
        Ok(())
    }

    fn check_value_moved(
        &self,
        rename: &Rename,
        area: &Area,
        old: &Resolved,
        new: &Resolved,
    ) -> Result<()> {
        if let Some(existing) = old.get(&rename.new) {
            // A profile may have the new name already, because the settings are shared through git.
            let Some(file) = existing.source.file() else { return Ok(()) };
            let message = format!("{} already exists in {file}; nothing was changed", rename.new);
            return Err(Error::new(Kind::Conflict, message));
        }
        let definition = old.get(&rename.old);
        if have_same_value(definition, new.get(&rename.new)) {
            return Ok(());
        }
        match definition.and_then(|found| found.source.file()).filter(|file| !area.contains(file)) {
            Some(file) => {
                let message = format!(
                    "{}{} comes from {file}, which is not in this package; nothing was changed",
                    rename.old,
                    self.description()
                );
                Err(Error::new(Kind::Refused, message).hint(EditHint::RenameFromRoot))
            }
            None => Err(self.changed_value_error(rename, &rename.old, definition)),
        }
    }

    fn changed_value_error(&self, rename: &Rename, name: &str, at: Option<&Definition>) -> Error {
        let cause = format!(
            "renaming {} would change the value of {name}{}; nothing was changed",
            rename.old,
            self.description()
        );
        match at.and_then(|found| found.source.defining_file().zip(found.source.line())) {
            Some((file, line)) => Error::at(Kind::Refused, file, line, cause),
            None => Error::new(Kind::Refused, cause),
        }
    }

    /// Such as ` in apps/api with -e staging`. It is empty for the root with the defaults.
    fn description(&self) -> String {
        let mut text = String::new();
        if *self.directory != TreePath::default() {
            text += &format!(" in {}", self.directory);
        }
        match (self.profile, self.environment) {
            (Some(profile), _) => text + &format!(" with --profile {profile}"),
            (None, Some(environment)) => text + &format!(" with -e {environment}"),
            (None, None) => text,
        }
    }
}

fn have_same_value(old: Option<&Definition>, new: Option<&Definition>) -> bool {
    match (old, new) {
        (Some(old), Some(new)) if old.failure.is_some() => new.failure.is_some(),
        (Some(old), Some(new)) => new.failure.is_none() && old.value == new.value,
        _ => old.is_none() && new.is_none(),
    }
}
