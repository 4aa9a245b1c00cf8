//! `template fill`: adds the keys that a template lists and that the layers do not define.

use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;

use serde::Serialize;

use super::answers::{Question, ask_for_value};
use super::missing::{missing_entries, scope_of_template};
use super::render::{copy_with_values, render_entry};
use super::selected::selected_templates;
use crate::check::{is_for_one_machine, is_generated_by_artisan};
use crate::detect::{EnvTemplate, is_placeholder};
use crate::diagnostic::{TemplateHint, TemplateNote};
use crate::edit::{
    Proposal, Timing, ValueFormatter, files_changed_by, keep_last_by_key, key_edit, propose,
    staged_state, whole_file_edit,
};
use crate::error::{Error, Kind, Result};
use crate::format::{Document, EditOp, Entry, FileFormat};
use crate::fs::TreePath;
use crate::git::GitExposure;
use crate::project::{Project, Questions, Selection};
use crate::resolve::Resolved;
use crate::secret::Redactor;
use crate::store::{Operation, StagedEdit, State};
use crate::transaction::{Observer, Options, Outcome, reason_to_redirect_secret};
use crate::value::Value;

/// The keys to add to the layers. The plan is made, and the user is asked for secrets, before the
/// write lock is taken.
pub struct FillPlan<'a> {
    project: &'a Project,
    selection: &'a Selection,
    /// The files as they were when the plan was made, with the staged changes applied.
    state: State,
    /// The files to create as a copy of a template, each with its template.
    template_copies: BTreeMap<TreePath, Rc<Document>>,
    /// The copies that are created even if they get no key, because a container needs them.
    needed_files: BTreeSet<TreePath>,
    additions: Vec<Addition>,
    has_template: bool,
    /// Cache for `file_for_secrets`.
    secret_files: BTreeMap<TreePath, TreePath>,
    /// Cache for `require`: the resolved variables of each directory.
    resolved: BTreeMap<TreePath, Resolved>,
}

/// A variable that still needs a real value: it is missing, empty or a placeholder.
#[derive(Debug, PartialEq, Serialize)]
pub struct BlankVariable {
    pub file: TreePath,
    pub variable: String,
    /// Whether a rule requires the variable in a directory that reads the file.
    pub required: bool,
}

/// One key to add to one file.
struct Addition {
    file: TreePath,
    key: String,
    /// `Unset` means that the key is written only if the user enters a value.
    value: EditOp,
    /// Whether the value is missing, empty or a placeholder.
    is_blank: bool,
    /// How to ask for the value, if the key is a missing secret.
    question: Option<Question>,
}

impl<'a> FillPlan<'a> {
    /// Plans the keys of all selected templates. With `only_new_files`, a template is skipped if
    /// its layer exists, or if its directory has another layer that is not committed.
    pub fn plan(
        project: &'a Project,
        selection: &'a Selection,
        only_new_files: bool,
    ) -> Result<Self> {
        let staged = project.store.staged_edits()?;
        let search = project.repo().search_env_files()?;
        let env_files = &search.files;
        let mut on_disk = project.load_layers(selection, &files_changed_by(&staged))?;
        project.load_found_files(selection, &mut on_disk, &search)?;
        let state = staged_state(project, &on_disk, &staged)?;
        let templates = selected_templates(project, selection, env_files);
        let mut plan = Self {
            project,
            selection,
            state,
            template_copies: BTreeMap::new(),
            needed_files: BTreeSet::new(),
            additions: Vec::new(),
            has_template: !templates.is_empty(),
            secret_files: BTreeMap::new(),
            resolved: BTreeMap::new(),
        };
        for template in &templates {
            plan.add_template(template, &on_disk, only_new_files)?;
        }
        // Two templates can have the same key for the same file.
        plan.additions = keep_last_by_key(plan.additions, |addition| {
            (addition.file.clone(), addition.key.clone())
        });
        Ok(plan)
    }

    /// Plans the variables of `template` that no layer defines. `on_disk` holds the files without
    /// the staged changes.
    fn add_template(
        &mut self,
        template: &EnvTemplate,
        on_disk: &State,
        only_new_files: bool,
    ) -> Result<()> {
        let project = self.project;
        let target = &template.target;
        let Some(scope) = scope_of_template(project, self.selection, template, &self.state) else {
            return Ok(());
        };
        let target_exists =
            self.state.content(target).is_some() || target.to_path(&project.repo().root).exists();
        if only_new_files && target_exists {
            return Ok(());
        }
        let resolved = project.resolve(&scope, &self.state)?;
        let mut additions = Vec::new();
        for entry in missing_entries(project, template, &scope, &resolved, on_disk) {
            let mut addition = self.addition_for(template, entry)?;
            if is_generated_by_artisan(project, &scope, &entry.key) {
                addition.question = None;
            }
            additions.push(addition);
        }

        let layers_in_same_dir: BTreeSet<_> = resolved
            .effective_definitions()
            .filter_map(|definition| definition.source.file())
            .filter(|file| file.parent() == scope.directory)
            .collect();
        // A new clone has the tracked and the encrypted layers too, so they do not show that the
        // directory is set up without `target`.
        let mut has_only_defaults = !is_for_one_machine(target);
        for file in &layers_in_same_dir {
            if FileFormat::of(file).is_meant_to_be_committed() {
                has_only_defaults = false;
            } else if project.repo().exposure(file)? != GitExposure::Tracked {
                if only_new_files {
                    return Ok(());
                }
                has_only_defaults = false;
            }
        }
        // If the user's other layers define some of the keys, add single keys instead of copying
        // the template.
        let is_copied = layers_in_same_dir.is_empty() || has_only_defaults;
        if !target_exists && is_copied && !additions.is_empty() {
            self.template_copies.insert(target.clone(), Rc::clone(&template.document));
        }
        self.additions.extend(additions);
        Ok(())
    }

    /// Plans a whole copy of `template`, whose target does not exist. Returns false if the target is
    /// an active layer, where the copy could hide the values of other layers.
    pub fn add_needed_file(&mut self, template: &EnvTemplate) -> Result<bool> {
        let target = &template.target;
        if self.state.content(target).is_some() || self.files_to_write().contains_key(target) {
            return Ok(true);
        }
        if scope_of_template(self.project, self.selection, template, &self.state).is_some() {
            return Ok(false);
        }
        let mut additions = Vec::new();
        for entry in template.entries() {
            additions.push(self.addition_for(template, entry)?);
        }
        self.additions.extend(additions);
        self.template_copies.insert(target.clone(), Rc::clone(&template.document));
        self.needed_files.insert(target.clone());
        Ok(true)
    }

    /// Decides the value and the file for one entry of `template`, and whether to ask the user.
    fn addition_for(&mut self, template: &EnvTemplate, entry: &Entry) -> Result<Addition> {
        let project = self.project;
        let key = &entry.key;
        let template_value = template.document.unexpanded_value(entry);
        let value = render_entry(project, &template.document, entry).unwrap_or_else(|error| {
            project.notes.note(TemplateNote::VariableLeftBlank {
                template: template.path().to_string(),
                line: entry.line,
                variable: key.clone(),
                cause: error.message,
            });
            if let Some(hint) = error.hint {
                project.notes.hint(hint);
            }
            EditOp::Literal(Value::default())
        });
        let is_empty =
            value.template().is_some_and(|parsed| parsed.as_literal() == Some(&Value::default()));
        let is_blank = is_empty || (!entry.is_only_reference() && is_placeholder(&template_value));
        let is_secret = if is_empty {
            project.classifier.expects_secret(key)
        } else {
            !project.classifier.secrets_in(key, &template_value).is_empty()
        };
        let mut file = template.target.clone();
        if is_secret && !entry.is_only_reference() {
            file = self.file_for_secrets(file)?;
        }
        let question =
            (is_blank && is_secret).then(|| secret_question(project, template, entry, &file));
        Ok(Addition { file, key: key.clone(), value, is_blank, question })
    }

    /// The file for the secrets that belong in `file`. If git could commit `file`, this is the
    /// `.local` layer that overrides it.
    fn file_for_secrets(&mut self, file: TreePath) -> Result<TreePath> {
        if let Some(cached) = self.secret_files.get(&file) {
            return Ok(cached.clone());
        }
        let scope =
            self.project.scope_for_directory(self.selection, &file.parent(), None, &self.state);
        let layers = scope.layers(&self.project.config, &self.state);
        let local = file.parent().join(format!("{}.local", file.file_name()));
        let secret_file = match local.filter(|local| layers.contains(local)) {
            Some(local)
                if reason_to_redirect_secret(self.project, &self.state, &file)?.is_some() =>
            {
                local
            }
            _ => file.clone(),
        };
        self.secret_files.insert(file, secret_file.clone());
        Ok(secret_file)
    }

    /// Adds `key` as a blank key, unless it has a value in `dir`. The user's answer is written to
    /// the file that already defines the key, or else to `.env` in `default_dir`.
    pub fn require(
        &mut self,
        dir: &TreePath,
        default_dir: &TreePath,
        key: &str,
        question: Option<Question>,
    ) -> Result<()> {
        if !self.resolved.contains_key(dir) {
            let scope = self.project.scope_for_directory(self.selection, dir, None, &self.state);
            self.resolved.insert(dir.clone(), self.project.resolve(&scope, &self.state)?);
        }
        if !self.resolved[dir].unread_layers.is_empty() {
            return Ok(());
        }
        let is_root = dir.as_str().is_empty();
        let planned = self.additions.iter_mut().rfind(|addition| {
            addition.key == key && (is_root || addition.file.parent().contains(dir))
        });
        if let Some(planned) = planned {
            // A question for a URL is more specific than the template's question for a secret.
            let is_better =
                planned.question.is_none() || matches!(question, Some(Question::Url(_)));
            if planned.is_blank && is_better {
                planned.question = question;
            }
            return Ok(());
        }

        // If the root requires a key, it is enough that any package defines it.
        let defines_key_below =
            |document: &Document| document.path.parent() != *dir && document.get(key).is_some();
        if is_root && self.state.documents().any(|document| defines_key_below(&document)) {
            return Ok(());
        }
        let definition = self.resolved[dir].get(key);
        if let Some(definition) = definition {
            let has_real_value = definition.value.as_ref().is_some_and(|value| {
                let is_blank =
                    value.expose().is_empty() || (question.is_some() && is_placeholder(value));
                !is_blank
            });
            // A value that cannot be decrypted here still counts as set.
            if has_real_value || definition.access_error().is_some() || definition.awaits_file() {
                return Ok(());
            }
        }
        let defining_file = definition.and_then(|definition| definition.source.file().cloned());
        let mut file = defining_file.or(default_dir.join(".env")).unwrap_or_default();
        if question.is_some() {
            file = self.file_for_secrets(file)?;
        }
        let key = key.to_owned();
        self.additions.push(Addition { file, key, value: EditOp::Unset, is_blank: true, question });
        Ok(())
    }

    /// Asks for each missing secret. If there is nobody to ask, the template's values are kept.
    pub fn ask_for_secrets(&mut self, questions: &mut dyn Questions) -> Result<()> {
        if !questions.can_ask() {
            return Ok(());
        }
        for Addition { file, key, value, is_blank, question } in &mut self.additions {
            let Some(question) = question else { continue };
            if let Some(answer) = ask_for_value(self.project, file, key, question, questions)? {
                *value = answer;
                *is_blank = false;
            }
        }
        Ok(())
    }

    /// The planned variables that still need a real value.
    pub fn blank_variables(&self) -> Vec<BlankVariable> {
        let blank = self.additions.iter().filter(|addition| addition.is_blank);
        blank
            .map(|Addition { file, key, .. }| BlankVariable {
                file: file.clone(),
                variable: key.clone(),
                required: self.project.config.rules.get(key).is_some_and(|rule| {
                    let dir = file.parent();
                    rule.is_required_in(&dir)
                        || (rule.required && rule.dirs.iter().any(|it| dir.contains(it)))
                }),
            })
            .collect()
    }

    /// The files that the plan writes. A file that is a new copy of a template maps to that
    /// template.
    pub fn files_to_write(&self) -> BTreeMap<TreePath, Option<TreePath>> {
        let template_of =
            |file: &TreePath| self.template_copies.get(file).map(|template| template.path.clone());
        let files = self.additions_to_write().map(|addition| &addition.file);
        files.chain(&self.needed_files).map(|file| (file.clone(), template_of(file))).collect()
    }

    fn additions_to_write(&self) -> impl Iterator<Item = &Addition> {
        self.additions.iter().filter(|addition| addition.value != EditOp::Unset)
    }

    /// Runs `template fill`: asks for the secrets, reports the blank keys, and stages or applies
    /// the plan. Fails if there is no template.
    pub fn fill(
        mut self,
        timing: Timing,
        options: &Options,
        observer: &mut (impl Observer + Questions),
    ) -> Result<Outcome> {
        if !self.has_template {
            let message = "no template, such as .env.example, was found for this directory";
            return Err(Error::new(Kind::Refused, message).hint(TemplateHint::CreateTemplate));
        }
        if !options.dry_run {
            self.ask_for_secrets(observer)?;
        }
        let names: Vec<_> =
            self.blank_variables().into_iter().map(|blank| blank.variable).collect();
        if !names.is_empty() {
            self.project.notes.note(TemplateNote::VariablesWithoutValue { names });
            self.project.notes.hint(TemplateHint::SetMissingValues);
        }
        self.stage_or_apply(timing, options, observer)
    }

    /// Stages or applies the plan. Fails if one of its files has changed since the plan was made.
    pub fn stage_or_apply(
        self,
        timing: Timing,
        options: &Options,
        observer: &mut dyn Observer,
    ) -> Result<Outcome> {
        let Self { project, selection, .. } = self;
        let session = project.begin_write_or_dry_run(options.dry_run, observer)?;
        let staged = project.store.staged_edits()?;
        let files: Vec<_> = self.files_to_write().into_keys().collect();
        let before = project
            .load_all_files(selection, &[files_changed_by(&staged), files.clone()].concat())?;
        let with_staged = staged_state(project, &before, &staged)?;
        for file in &files {
            if with_staged.content(file) != self.state.content(file) {
                return Err(Error::changed_concurrently(file));
            }
        }
        let mut edits = Vec::new();
        for file in &files {
            edits.extend(self.edits_for(file, &before, &with_staged)?);
        }
        let proposal = Proposal {
            operation: Operation::Template,
            before,
            staged,
            replaced_count: 0,
            edits,
            timing,
            typed_references: Vec::new(),
        };
        propose(&session, selection, proposal, options, observer)
    }

    /// One edit that creates `file` as a copy of its template, or else one edit for each key.
    fn edits_for(
        &self,
        file: &TreePath,
        before: &State,
        with_staged: &State,
    ) -> Result<Vec<StagedEdit>> {
        let Self { project, selection, .. } = *self;
        let template = self.template_copies.get(file);
        let document = match template {
            Some(template) => Document::parse_replacement(file, None, template.text.expose())?,
            None => (*with_staged.document(file)?).clone(),
        };
        let mut values = Vec::new();
        for addition in self.additions_to_write().filter(|addition| addition.file == *file) {
            let key = &addition.key;
            let formatter =
                ValueFormatter { project, selection, state: with_staged, document: &document, key };
            values.push((key.clone(), formatter.format(&addition.value)?));
        }
        if template.is_some() {
            return Ok(vec![whole_file_edit(project, &copy_with_values(document, &values)?, None)]);
        }
        let edits =
            values.into_iter().map(|(key, value)| key_edit(project, before, file, &key, value));
        Ok(edits.collect())
    }
}

/// The question for a missing secret. It includes the description from the rule for the key, or
/// else the comment from the template.
fn secret_question(
    project: &Project,
    template: &EnvTemplate,
    entry: &Entry,
    file: &TreePath,
) -> Question {
    let key = &entry.key;
    let description = project.config.rules.get(key).and_then(|rule| rule.description.clone());
    let comment = template.comment(entry).map(|text| Redactor::by_shape().text(&text).to_string());
    Question::Secret(match description.or(comment) {
        Some(purpose) => format!("{key} is a secret that {file} needs ({purpose})."),
        None => format!("{key} is a secret that {file} needs."),
    })
}
