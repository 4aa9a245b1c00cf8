//! The changes that an agent (an MCP client) may not make, although the user may. The rules are
//! checked on the plan, so they apply to every MCP tool.

use std::collections::BTreeSet;
use std::rc::Rc;

use super::plan::Plan;
use crate::config::{SETTINGS_FILE, is_code_loading_variable};
use crate::diagnostic::TransactionHint;
use crate::error::{Error, Kind, Result};
use crate::format::{Document, Entry, has_secret_reference, is_dotenv, references_in};
use crate::fs::TreePath;
use crate::project::Project;
use crate::resolve::is_template;
use crate::secret::Redactor;
use crate::store::StagedEdit;

fn user_only_error(message: String) -> Error {
    Error::new(Kind::Refused, message).hint(TransactionHint::AskTheUser)
}

/// Refuses `file` unless it is one of the project's config files. For a symlink, the target must be
/// one of those files too.
pub fn check_agent_may_access(project: &Project, file: &TreePath) -> Result<()> {
    let changed_earlier = project.store.managed_files()?;
    let is_managed = |file: &TreePath| {
        !file.file_name().eq_ignore_ascii_case(SETTINGS_FILE)
            && (project.is_config_file(file)
                || (is_template(file) && file.file_name().starts_with(".env"))
                || changed_earlier.contains(file))
    };
    let Some(target) = file.resolve_symlinks(&project.repo().root) else {
        return Err(user_only_error(format!("{file} leads outside the work tree")));
    };
    if is_managed(file) && is_managed(&target) {
        return Ok(());
    }
    Err(Error::new(Kind::Refused, format!("{file} is not a config file that git env manages"))
        .hint(TransactionHint::ManagedFiles))
}

/// Refuses to discard an edit that another author has staged. `kept` holds the remaining edits.
pub fn check_other_authors_edits_kept(project: &Project, kept: &[StagedEdit]) -> Result<()> {
    for edit in &project.store.staged_edits()? {
        let is_kept = kept.iter().any(|other| other.file == edit.file && other.key == edit.key);
        if !is_kept && edit.author != project.caller.author {
            let message = format!(
                "a change to {} by {} is staged; nothing was changed",
                edit.display_key(),
                edit.author
            );
            return Err(Error::new(Kind::Conflict, message)
                .hint(TransactionHint::UserMustResolveStagedEdit));
        }
    }
    Ok(())
}

/// Refuses a plan that changes an unmanaged file, changes which code is loaded, or could be used to
/// read a secret or another file.
pub fn check(project: &Project, plan: &Plan, redactor: &Redactor) -> Result<()> {
    let Plan { before, after, .. } = plan;
    let paths = before.differing_files(after);
    for file in &paths {
        check_agent_may_access(project, file)?;
    }
    if plan.operation.restores_earlier_state() {
        return Ok(());
    }

    // A file that cannot be decrypted here still gives the app its values.
    let documents: Vec<_> = [before, after]
        .into_iter()
        .flat_map(|state| state.files.keys().filter_map(|path| state.document(path).ok()))
        .filter(|document| document.format().defines_variables())
        .collect();
    let rules = VariableRules::new(project, plan, &documents, redactor);
    for key in before.overrides.keys().chain(after.overrides.keys()) {
        if before.overrides.get(key) != after.overrides.get(key) {
            rules.check_loads_no_code(key)?;
        }
    }
    for file in paths.iter().filter(|file| is_dotenv(file)) {
        rules.check_dotenv_file(file)?;
    }
    Ok(())
}

/// The rules about single variables. They follow references such as `${NAME}` through all files.
struct VariableRules<'a> {
    project: &'a Project,
    plan: &'a Plan,
    /// The variables that load code, and all variables that their values are built from.
    code_loading: BTreeSet<&'a str>,
    /// The secrets, and all variables whose values are built from a secret.
    secrets: BTreeSet<&'a str>,
    /// Whether a layer does not show its names, so that any name may have a secret there.
    has_hidden_names: bool,
}

impl<'a> VariableRules<'a> {
    /// `documents` holds the files that define variables, from both states of `plan`.
    fn new(
        project: &'a Project,
        plan: &'a Plan,
        documents: &'a [Rc<Document>],
        redactor: &Redactor,
    ) -> Self {
        let mut refers_to = BTreeSet::new();
        let mut referred_to_by = BTreeSet::new();
        let mut code_loading = BTreeSet::new();
        let mut secrets = BTreeSet::new();
        for document in documents {
            for entry in &document.entries {
                let key = entry.key.as_str();
                for name in referenced_names(document, entry) {
                    refers_to.insert((key, name));
                    referred_to_by.insert((name, key));
                }
                if is_code_loading_variable(key) {
                    code_loading.insert(key);
                }
                let is_hidden = document.read_error_for(entry).is_some()
                    && !project.classifier.is_declared_non_secret(key);
                if is_hidden
                    || redactor.masks_entry(document, entry)
                    || entry.template.as_file().is_some()
                    || !document.secret_references(entry).is_empty()
                {
                    secrets.insert(key);
                }
            }
        }
        let overrides =
            plan.before.overrides.iter().filter_map(|(key, value)| Some((key, value.as_ref()?)));
        for (name, value) in project.inherited.iter().chain(overrides) {
            if redactor.is_secret(name, value) || has_secret_reference(value.expose()) {
                secrets.insert(name.as_str());
            }
        }
        let mut files = plan.before.files.keys().chain(&plan.before.pipes);
        Self {
            project,
            plan,
            has_hidden_names: files.any(|file| is_dotenv(file) && plan.before.hides_names(file)),
            code_loading: reachable_from(code_loading, &refers_to),
            secrets: reachable_from(secrets, &referred_to_by),
        }
    }

    fn check_loads_no_code(&self, key: &str) -> Result<()> {
        if is_code_loading_variable(key) || self.code_loading.contains(key) {
            let message = format!("{key} decides which code is loaded; nothing was changed");
            return Err(user_only_error(message));
        }
        Ok(())
    }

    fn check_dotenv_file(&self, file: &TreePath) -> Result<()> {
        let new = self.plan.after.document(file)?;
        let old = match self.plan.before.document(file) {
            Ok(old) => old,
            Err(_) => new.with_text("")?.into(),
        };
        // Removing an entry is a change too: the value of another layer or line then takes effect.
        for entry in entries_only_in(&old, &new) {
            self.check_loads_no_code(&entry.key)?;
        }
        for entry in entries_only_in(&new, &old) {
            let key = &entry.key;
            self.check_loads_no_code(key)?;
            if old.get(key).is_none() {
                self.check_not_key_of_nested_file(key, file)?;
            }
            if entry.template.as_file().is_some() {
                let message = format!("{key} would read another file; nothing was changed");
                return Err(user_only_error(message));
            }
            self.check_no_new_secret_reference(entry, &old, &new)?;
        }
        Ok(())
    }

    /// Refuses to add a key such as `db.port` to the dotenv `file` if a nested file has that key.
    /// The agent most likely meant to change the nested file.
    fn check_not_key_of_nested_file(&self, key: &str, file: &TreePath) -> Result<()> {
        if !key.contains('.') {
            return Ok(());
        }
        let mut documents = self.plan.before.documents();
        let Some(nested) = documents.find(|document| {
            document.format().is_standalone_config() && document.get(key).is_some()
        }) else {
            return Ok(());
        };
        let message =
            format!("{key} is a key in {}, but would be a new variable in {file}", nested.path);
        Err(Error::new(Kind::Refused, message)
            .hint(TransactionHint::NameNestedFile { file: nested.path.to_string() }))
    }

    /// Refuses an `entry` of `new` that refers to a secret, unless it already did so in `old`.
    fn check_no_new_secret_reference(
        &self,
        entry: &Entry,
        old: &Document,
        new: &Document,
    ) -> Result<()> {
        let key = &entry.key;
        let old_entry = old.get(key);
        let was_referenced = |name: &str| {
            old_entry.is_some_and(|entry| referenced_names(old, entry).any(|other| other == name))
        };
        let is_secret = |name: &str| {
            self.secrets.contains(name)
                || (self.has_hidden_names && !self.project.classifier.is_declared_non_secret(name))
                || (self.project.classifier.is_secret_name(name)
                    && new.text.expose().contains(&format!("${{{name}")))
        };
        if referenced_names(new, entry).any(|name| !was_referenced(name) && is_secret(name)) {
            let message = format!("{key} would be built from a secret; nothing was changed");
            return Err(user_only_error(message));
        }
        Ok(())
    }
}

/// Returns the value of `entry` exactly as it is written in the file.
fn raw_text<'a>(document: &'a Document, entry: &Entry) -> &'a str {
    &document.text.expose()[entry.value.clone()]
}

/// Returns the names of the variables that the value of `entry` refers to.
fn referenced_names<'a>(
    document: &'a Document,
    entry: &Entry,
) -> impl Iterator<Item = &'a str> + use<'a> {
    references_in(raw_text(document, entry))
}

/// Returns the entries of `document` that `other` does not have with the same key and raw text.
/// This includes an overridden duplicate, because it is still shown and may take effect later.
fn entries_only_in<'a>(
    document: &'a Document,
    other: &'a Document,
) -> impl Iterator<Item = &'a Entry> {
    let in_other: BTreeSet<_> =
        other.entries.iter().map(|entry| (&entry.key, raw_text(other, entry))).collect();
    let entries = document.entries.iter();
    entries.filter(move |entry| !in_other.contains(&(&entry.key, raw_text(document, entry))))
}

/// Returns `names`, plus every name that a chain of `(from, to)` edges leads to from there.
fn reachable_from<'a>(
    mut names: BTreeSet<&'a str>,
    edges: &BTreeSet<(&'a str, &'a str)>,
) -> BTreeSet<&'a str> {
    let mut to_visit: Vec<_> = names.iter().copied().collect();
    while let Some(name) = to_visit.pop() {
        for &(_, to) in edges.range((name, "")..).take_while(|(from, _)| *from == name) {
            if names.insert(to) {
                to_visit.push(to);
            }
        }
    }
    names
}
