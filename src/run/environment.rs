//! Resolves the variables for `run` and `export`: the layers, then a profile, then the values from
//! the command line.

use std::ffi::OsString;

use super::profile;
use super::references::ListedReference;
use crate::config::matches_pattern;
use crate::diagnostic::RunNote;
use crate::error::Result;
use crate::format::EditOp;
use crate::project::{ConsentReason, Project, Selection};
use crate::resolve::{Definition, LayerStack, Resolved};
use crate::secret::Secrets;
use crate::service;
use crate::source::WrittenReference;
use crate::store::State;
use crate::value::Value;

/// Overrides the values of the files for one command.
#[derive(Default)]
pub struct CommandOverrides {
    /// The name of an `[overrides.NAME]` table in the settings.
    pub profile: Option<String>,
    /// The values given with `--set`.
    pub values: Vec<(String, Value)>,
    /// Whether the shell's values override the files. `None` uses the `inherited` setting.
    pub inherited_wins: Option<bool>,
    /// Pass the references to secret managers as they are written.
    pub keeps_references: bool,
    /// The patterns of `--only`. Without any, every variable is wanted.
    pub only: Vec<String>,
    /// The names given with `--as-file`.
    pub as_files: Vec<String>,
}

/// The variables that a command gets.
pub(super) struct WantedNames {
    patterns: Vec<String>,
    /// The names that other flags give. They need no pattern.
    named: Vec<String>,
}

impl WantedNames {
    fn of(overrides: &CommandOverrides) -> Self {
        let named = overrides.values.iter().map(|(name, _)| name).chain(&overrides.as_files);
        Self { patterns: overrides.only.clone(), named: named.cloned().collect() }
    }

    pub fn is_everything(&self) -> bool {
        self.patterns.is_empty()
    }

    pub fn has(&self, name: &str) -> bool {
        self.is_everything()
            || self.patterns.iter().any(|pattern| matches_pattern(pattern, name))
            || self.named.iter().any(|named| named == name)
    }
}

/// Asks the user whether references may be fetched.
pub trait ReferenceConsent {
    /// Whether a user is there to answer. `--yes` is not an answer.
    fn can_ask(&self) -> bool;

    fn allows(&mut self, references: &[ListedReference]) -> bool;
}

/// Which of the values that other programs supply are fetched.
pub(super) enum Fetch<'a> {
    Nothing,
    /// With a user, who may be asked, nothing is fetched unless every reference has consent.
    Everything(Option<&'a mut dyn ReferenceConsent>),
}

/// The variables for one `run` or `export`, and the files that they come from.
pub(super) struct ResolvedEnvironment {
    /// A profile can select a different environment than the command line did.
    pub selection: Selection,
    pub state: State,
    /// Also has the variables that are not wanted. Their values may not have been fetched.
    pub resolved: Resolved,
    pub wanted: WantedNames,
}

impl ResolvedEnvironment {
    /// Resolves the variables. `command` can select a profile, and is empty for `export`.
    pub fn load(
        project: &Project,
        selection: &Selection,
        overrides: &CommandOverrides,
        command: &[OsString],
        fetch: Fetch,
    ) -> Result<Self> {
        for (key, value) in &overrides.values {
            EditOp::Literal(value.clone()).check(key)?;
        }
        let profile = profile::choose(project, selection, overrides.profile.as_deref(), command)?;
        let named_environment = &selection.environment;
        let selection = profile::select_environment(project, selection, profile.as_deref());
        let state = project.load_layers(&selection, &[])?;
        project.search_and_note_layers_below(&selection, &state);
        let scope = project.scope(&selection, &state);
        let layers = scope.layers(&project.config, &state);
        // An environment that a profile has selected needs no file.
        if selection.environment == *named_environment {
            project.check_selected_files(&selection, &state)?;
        }
        let plain_stack = project.layer_stack(&layers, scope.loader(), &state);
        let stack = LayerStack {
            profile: profile.as_ref().and_then(|name| {
                Some((name.as_str(), project.config.overrides.get(name)?.as_slice()))
            }),
            command_line: &overrides.values,
            inherited_wins: overrides.inherited_wins.unwrap_or(project.config.inherited_wins),
            fetches_references: plain_stack.fetches_references && !overrides.keeps_references,
            ..plain_stack
        };
        let wanted = WantedNames::of(overrides);
        let is_wanted = &|definition: &Definition| wanted.has(&definition.name);
        let resolved = match fetch {
            Fetch::Nothing => project.resolve_stack(stack)?,
            Fetch::Everything(None) => project.resolve_and_fetch(stack, is_wanted)?,
            Fetch::Everything(Some(user)) => {
                project.fetch_all_or_refuse(stack, is_wanted, |waiting| {
                    ask_for_consent(project, &selection, &state, waiting, user)
                })?
            }
        };
        for file in &resolved.unread_layers {
            project.retract_unread_layer_note(file);
            project.notes.note(RunNote::LayerLeftOut { file: file.to_string() });
        }
        project.note_parse_warnings(&resolved, None);
        project.note_staged_changes(|_| true)?;
        let environment = Self { selection, state, resolved, wanted };
        environment.check_patterns(project, &overrides.only)?;
        Ok(environment)
    }

    /// The effective definition of each wanted variable, sorted by name.
    pub fn wanted_definitions(&self) -> impl Iterator<Item = &Definition> {
        self.resolved.effective_definitions().filter(|it| self.wanted.has(&it.name))
    }

    /// The secrets in the files, in the inherited variables, and in the resolved values.
    pub fn secrets(&self, project: &Project) -> Secrets {
        let mut secrets = service::collect_secrets(project, &self.selection, &[&self.state]);
        for definitions in self.resolved.by_name.values() {
            for same_file in definitions.chunk_by(|a, b| a.source.file() == b.source.file()) {
                for (index, definition) in same_file.iter().enumerate() {
                    // A file can build a value in steps, such as `A=${A}x`. No program receives an
                    // intermediate value, and its parts are already collected, so it is skipped.
                    let is_last = index + 1 == same_file.len();
                    if is_last || definition.references.is_empty() {
                        definition.collect_secrets(&mut secrets, &project.classifier);
                    }
                }
            }
        }
        secrets
    }
}

/// Shows the references that are `waiting` for consent, and returns whether the user allows them.
fn ask_for_consent(
    project: &Project,
    selection: &Selection,
    state: &State,
    waiting: &[(WrittenReference, ConsentReason)],
    user: &mut dyn ReferenceConsent,
) -> Result<bool> {
    if !user.can_ask() {
        return Ok(false);
    }
    let redactor = project.redactor_for_state(selection, state)?;
    let listed =
        waiting.iter().map(|(it, reason)| ListedReference::new(it, Some(*reason), &redactor));
    Ok(user.allows(&Vec::from_iter(listed)))
}
