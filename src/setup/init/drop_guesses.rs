//! `init --drop-guesses`: removes what an earlier `init` guessed from the settings.

use std::collections::BTreeSet;

use serde::Serialize;

use super::guesses::{Guess, GuessFinder, GuessKind, Guesses, source_after_rule};
use crate::check::Problem;
use crate::config::{Config, SETTINGS_FILE};
use crate::detect::{self, ComposeSource, DetectedProject};
use crate::error::{Error, Kind, Result};
use crate::format::decode;
use crate::project::{Progress, Project, Selection};
use crate::resolve::is_template;
use crate::secret::Classifier;
use crate::setup::contract::{self, members};
use crate::value::Content;

#[derive(Debug, Serialize)]
pub struct DropGuessesOutcome {
    pub dry_run: bool,
    pub dropped: Vec<Guess>,
}

/// Removes the guesses, and changes no other byte. The old file is backed up.
pub fn drop_guesses(
    project: &Project,
    dry_run: bool,
    progress: &mut dyn Progress,
) -> Result<DropGuessesOutcome> {
    project.store.check_settings_are_own()?;
    let old = project.store.read_file(&Config::path())?;
    let Some((text, encoding)) = old.as_ref().and_then(|old| decode(old.expose())) else {
        return Ok(DropGuessesOutcome { dry_run, dropped: Vec::new() });
    };
    let detected = detect::project(project, ComposeSource::Files, progress)?;
    let guesses = find_guesses(project, &detected, &text)?;
    if !guesses.list.is_empty() {
        let new_text = guesses.remove_from(&text);
        let is_valid = Config::parse(&project.repo().root, &new_text).is_ok();
        let Some(bytes) = encoding.encode(&new_text).filter(|_| is_valid) else {
            let message = format!(
                "{SETTINGS_FILE} would not be valid without its guesses; it was not changed"
            );
            return Err(Error::new(Kind::Refused, message));
        };
        if !dry_run {
            let session = project.begin_write(progress)?;
            project.check_unchanged(&Config::path(), old.as_ref())?;
            session.write_project_file(&Config::path(), &bytes, 0o644)?;
        }
    }
    Ok(DropGuessesOutcome { dry_run, dropped: guesses.list })
}

/// The number of guesses in the `settings` of the project.
pub(super) fn count_guesses(
    project: &Project,
    detected: &DetectedProject,
    settings: Option<&Content>,
) -> Result<usize> {
    Ok(find_guesses(project, detected, &text_of(settings))?.list.len())
}

/// Whether one of `problems` comes from a `required` that an earlier `init` guessed. The project's
/// code is read only if the rule has the comment that `init` writes.
pub fn is_caused_by_guess(
    project: &Project,
    problems: &[Problem],
    progress: &mut dyn Progress,
) -> Result<bool> {
    let text = text_of(project.store.read_file(&Config::path())?.as_ref());
    let lines: Vec<_> = text.lines().collect();
    let has_source = |name: &&String| {
        let line =
            project.config.rules.get(*name).and_then(|it| lines.get(it.line.checked_sub(1)?));
        line.and_then(|line| source_after_rule(&project.repo().root, line.rsplit_once('}')?.1))
            .is_some()
    };
    let missing = problems.iter().filter(|problem| problem.rule == "required");
    let names: Vec<_> = missing.filter_map(|it| it.variable.as_ref()).filter(has_source).collect();
    if names.is_empty() {
        return Ok(false);
    }
    project.notes.muted(|| {
        let detected = detect::project(project, ComposeSource::Files, progress)?;
        Ok(find_guesses(project, &detected, &text)?.list.iter().any(|guess| {
            matches!(guess.kind, GuessKind::Rule | GuessKind::Required)
                && names.contains(&&guess.name)
        }))
    })
}

fn text_of(settings: Option<&Content>) -> String {
    settings.and_then(|it| decode(it.expose())).map(|(text, _)| text).unwrap_or_default()
}

fn find_guesses(project: &Project, detected: &DetectedProject, text: &str) -> Result<Guesses> {
    let contract = contract::load(project).ok().flatten().unwrap_or_default();
    let required = members(&contract["env_vars"]["required"]);
    let classifier = Classifier::default();
    let names = project.config.secrets.keys();
    let mut secret_by_rule: BTreeSet<_> =
        names.filter(|name| !classifier.is_secret_name(name)).cloned().collect();
    for document in project.load_all_files(&Selection::root(), &[])?.documents() {
        let declared =
            document.entries.iter().filter(|it| project.config.secrets.contains_key(&it.key));
        for entry in declared.filter(|_| !is_template(&document.path)) {
            let value = document.unexpanded_value(entry);
            if !value.expose().is_empty()
                && !classifier.secrets_in(&entry.key, &value).contains(&value)
            {
                secret_by_rule.insert(entry.key.clone());
            }
        }
    }
    let finder = GuessFinder {
        root: &project.repo().root,
        text,
        config: &project.config,
        detected,
        required_by_contract: required.map(|(name, _)| name.clone()).collect(),
        secret_by_rule,
    };
    Ok(finder.find())
}
