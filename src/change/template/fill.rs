//! `template fill`: the keys that a template has and the files lack.

use std::collections::BTreeMap;
use std::rc::Rc;

use super::{Question, answers, templates_in_view};
use crate::change::guard::exposure;
use crate::change::plan::{Observer, Options, Outcome};
use crate::change::propose::{Proposal, Timing, propose};
use crate::change::set::last_of_each;
use crate::change::spelling::Speller;
use crate::change::stage::{edit_of, files_of, staged_state};
use crate::change::write::whole;
use crate::detect::{EnvTemplate, is_placeholder};
use crate::error::{Error, Kind, Result};
use crate::format::{Document, Dynamic, Entry, Need, Setting, is_encrypted};
use crate::fs::TreePath;
use crate::layers::{Resolved, Surroundings};
use crate::notes::listed;
use crate::store::{Edit, Operation, State};
use crate::value::Value;
use crate::workspace::{Questions, Workspace};

/// What is to be added. It is worked out, and asked about, before any lock is taken.
pub struct Filling<'a> {
    workspace: &'a Workspace,
    /// The files, with what is staged.
    state: State,
    /// The files that do not exist yet, each with the template whose comments it takes.
    copies: BTreeMap<TreePath, Rc<Document>>,
    keys: Vec<Addition>,
    has_template: bool,
    /// Where the secrets go that are meant for each file.
    secret_places: BTreeMap<TreePath, TreePath>,
    /// The variables of each folder that `want` has been asked about.
    resolved: BTreeMap<TreePath, Resolved>,
}

struct Addition {
    file: TreePath,
    key: String,
    /// `Unset` for one that is written only if the user gives a value.
    setting: Setting,
    /// It has no value that works.
    is_blank: bool,
    /// If it is a secret that is missing, how to ask for it.
    question: Option<Question>,
}

impl<'a> Filling<'a> {
    /// With `only_new_files`, a folder that has a layer of its own is left as it is.
    pub fn plan(workspace: &'a Workspace, only_new_files: bool) -> Result<Self> {
        let (staged, found) = (workspace.store.stage()?, workspace.repo().env_files()?);
        let mut files = workspace.view(&files_of(&staged))?;
        workspace.read_all_into(&mut files, &found)?;
        let (state, templates) =
            (staged_state(workspace, &files, &staged)?, templates_in_view(workspace, &found));
        let mut filling = Self {
            workspace,
            state,
            copies: BTreeMap::new(),
            keys: Vec::new(),
            has_template: !templates.is_empty(),
            secret_places: BTreeMap::new(),
            resolved: BTreeMap::new(),
        };
        for template in &templates {
            let scope = workspace.scope_from(&template.target.folder(), None, &filling.state);
            let is_there = filling.state.content(&template.target).is_some()
                || template.target.under(&workspace.repo().root).exists();
            if !scope.files(&workspace.config).contains(&template.target)
                || only_new_files && is_there
            {
                continue;
            }
            let resolved = workspace.resolve(&scope, &filling.state)?;
            let (all, count) = (template.entries(), filling.keys.len());
            // A key that is only staged to go still has its value, which a placeholder must not replace.
            let present = workspace.resolve(&scope, &files).unwrap_or_default();
            let is_missing = |key| resolved.get(key).or(present.get(key)).is_none();
            for entry in all.iter().filter(|entry| is_missing(&entry.key)) {
                filling.add(template, entry)?;
            }
            // Where another layer has some of the keys, a copy would only get in its way.
            let sources = resolved.winners().filter_map(|winner| winner.source.file());
            let beside: Vec<_> = sources.filter(|file| file.folder() == scope.folder).collect();
            let is_fresh = beside.is_empty();
            // An encrypted file comes with the clone, and has only the secrets.
            if only_new_files && !beside.into_iter().all(is_encrypted) {
                filling.keys.truncate(count);
            } else if !is_there && is_fresh && filling.keys.len() > count {
                filling.copies.insert(template.target.clone(), Rc::clone(&template.document));
            }
        }
        // Two templates can have the same key for the same file.
        filling.keys = last_of_each(filling.keys, |it| (it.file.clone(), it.key.clone()));
        Ok(filling)
    }

    fn add(&mut self, template: &EnvTemplate, entry: &Entry) -> Result<()> {
        let (workspace, key, written) =
            (self.workspace, &entry.key, template.document.written(entry));
        let setting = self.rendered(template, entry).unwrap_or_else(|error| {
            workspace.notes.note(format!(
                "{}:{}: {key} is left blank: {error}",
                template.path(),
                entry.line
            ));
            error.hint.inspect(|hint| workspace.notes.hint(hint));
            Setting::Literal(Value::default())
        });
        let is_empty = setting
            .template()
            .is_some_and(|template| template.as_literal() == Some(&Value::default()));
        let is_blank = is_empty || !entry.is_only_reference() && is_placeholder(&written);
        let is_secret = if is_empty {
            workspace.classifier.wants_secret(key)
        } else {
            !workspace.classifier.secrets_in(key, &written).is_empty()
        };
        let comment = template
            .comment(entry)
            .map(|comment| crate::secret::Redactor::by_shape().text(&comment).to_string());
        let purpose =
            workspace.config.rules.get(key).and_then(|rule| rule.description.clone()).or(comment);
        let file = self.place(template.target.clone(), is_secret && !entry.is_only_reference())?;
        let question = format!(
            "{key} is a secret that {file} needs{}.",
            purpose.map(|text| format!(" ({text})")).unwrap_or_default()
        );
        self.keys.push(Addition {
            file,
            key: key.clone(),
            setting,
            is_blank,
            question: (is_blank && is_secret).then_some(Question::Secret(question)),
        });
        Ok(())
    }

    /// A secret goes to the `.local` file above one that git could commit.
    fn place(&mut self, file: TreePath, is_secret: bool) -> Result<TreePath> {
        if !is_secret {
            return Ok(file);
        }
        if let Some(place) = self.secret_places.get(&file) {
            return Ok(place.clone());
        }
        let scope = self.workspace.scope_from(&file.folder(), None, &self.state);
        let layers = scope.layers(&self.workspace.config, &self.state);
        let local = file.folder().join(format!("{}.local", file.name()));
        let place = match local.filter(|local| layers.contains(local)) {
            Some(local) if exposure(self.workspace, &file)?.is_some() => local,
            _ => file.clone(),
        };
        self.secret_places.insert(file, place.clone());
        Ok(place)
    }

    /// The entry as its template spells it, with the values of the moment in place.
    fn rendered(&self, template: &EnvTemplate, entry: &Entry) -> Result<Setting> {
        let (workspace, document) = (self.workspace, &template.document);
        entry
            .template
            .as_file()
            .map(|place| workspace.check_copy(&document.path, place))
            .transpose()?;
        if !entry.template.needs_git_env() || entry.template.as_file().is_some() {
            return Ok(Setting::Spelled(document.spelling(&entry.key).unwrap_or_default()));
        }
        let mut has_variables = false;
        let whole = entry.template.expand_with(&mut |need| match need {
            Need::Dynamic(dynamic) => workspace.dynamic(dynamic).map(Some),
            _ => {
                has_variables = true;
                Ok(None)
            }
        })?;
        if !has_variables {
            return Ok(Setting::Literal(whole));
        }
        // References to variables stay, so the rest is spliced into the spelling.
        let mut text = document.spelling(&entry.key).unwrap_or_default().expose().to_owned();
        let quote = if document.inside(entry).is_some() { "\\\"" } else { "\"" };
        for dynamic in Dynamic::ALL {
            let places: Vec<_> =
                text.rmatch_indices(dynamic.spelling()).map(|(at, _)| at).collect();
            for at in places {
                if !text[..at].ends_with('\\') {
                    let value = workspace.dynamic(dynamic)?.expose().replace('$', r"\$");
                    text.replace_range(
                        at..at + dynamic.spelling().len(),
                        &value.replace('"', quote),
                    );
                }
            }
        }
        Ok(Setting::Spelled(Value::new(text)))
    }

    /// Counts `key` among the blanks unless `folder` sees a value. An answer goes to a file in `home`.
    pub fn want(
        &mut self,
        folder: &TreePath,
        home: &TreePath,
        key: &str,
        question: Option<Question>,
    ) -> Result<()> {
        if !self.resolved.contains_key(folder) {
            let scope = self.workspace.scope_from(folder, None, &self.state);
            self.resolved.insert(folder.clone(), self.workspace.resolve(&scope, &self.state)?);
        }
        let definition = self.resolved[folder].get(key);
        // At the root, it is enough that some package has it.
        let is_root = folder.as_str().is_empty();
        let is_below = is_root
            && self
                .state
                .documents()
                .any(|document| document.path.folder() != *folder && document.get(key).is_some());
        if let Some(known) = self
            .keys
            .iter_mut()
            .rfind(|known| known.key == key && (is_root || known.file.folder().holds(folder)))
        {
            let question = question.filter(|question| {
                known.is_blank
                    && (known.question.is_none() || matches!(question, Question::Address(_)))
            });
            known.question = question.or(known.question.take());
        } else if !is_below
            && definition.is_none_or(|definition| definition.lock().is_none())
            && definition.and_then(|definition| definition.value.as_ref()).is_none_or(|value| {
                value.expose().is_empty() || question.is_some() && is_placeholder(value)
            })
        {
            let holder = definition.and_then(|definition| definition.source.file().cloned());
            let file =
                self.place(holder.or(home.join(".env")).unwrap_or_default(), question.is_some())?;
            self.keys.push(Addition {
                file,
                key: key.to_owned(),
                setting: Setting::Unset,
                is_blank: true,
                question,
            });
        }
        Ok(())
    }

    /// With nobody to ask, they stay as the template has them.
    pub fn ask(&mut self, questions: &mut dyn Questions) -> Result<()> {
        let asks = questions.asks();
        for addition in self.keys.iter_mut().filter(|_| asks) {
            let Some(question) = &addition.question else { continue };
            if let Some(setting) =
                answers::ask(self.workspace, &addition.file, &addition.key, question, questions)?
            {
                (addition.setting, addition.is_blank) = (setting, false);
            }
        }
        Ok(())
    }

    /// The keys that still want a value, each with its file.
    pub fn blanks(&self) -> Vec<(TreePath, String)> {
        self.keys
            .iter()
            .filter(|addition| addition.is_blank)
            .map(|addition| (addition.file.clone(), addition.key.clone()))
            .collect()
    }

    /// The files that would be written, each with the template that it would be a copy of.
    pub fn files(&self) -> BTreeMap<TreePath, Option<TreePath>> {
        let written = self.keys.iter().filter(|addition| addition.setting != Setting::Unset);
        written
            .map(|Addition { file, .. }| {
                (file.clone(), self.copies.get(file).map(|template| template.path.clone()))
            })
            .collect()
    }

    /// For `template fill`, which has nothing to go by without a template, and names the blanks.
    pub fn fill(
        mut self,
        timing: Timing,
        options: &Options,
        observer: &mut (impl Observer + Questions),
    ) -> Result<Outcome> {
        if !self.has_template {
            return Err(Error::new(
                Kind::Refused,
                "there is no template here, such as .env.example",
            )
            .hint("make one from your keys with `git env template update`"));
        }
        if !options.dry_run {
            self.ask(observer)?;
        }
        let blanks: Vec<_> = self.blanks().into_iter().map(|(_, key)| key).collect();
        if !blanks.is_empty() {
            self.workspace.notes.note(format!("still without a real value: {}", listed(blanks)));
            self.workspace.notes.hint("give each one with `git env set KEY`");
        }
        self.propose(timing, options, observer)
    }

    pub fn propose(
        self,
        timing: Timing,
        options: &Options,
        observer: &mut dyn Observer,
    ) -> Result<Outcome> {
        let workspace = self.workspace;
        let _lock = options.lock(workspace, observer)?;
        let staged = workspace.store.stage()?;
        let before =
            workspace.survey(&[files_of(&staged), self.files().into_keys().collect()].concat())?;
        let pending = staged_state(workspace, &before, &staged)?;
        if let Some(file) =
            self.files().keys().find(|file| pending.content(file) != self.state.content(file))
        {
            return Err(Error::changed_meanwhile(file));
        }
        let mut edits = Vec::<Edit>::new();
        let mut by_file = BTreeMap::<_, Vec<_>>::new();
        for addition in self.keys.iter().filter(|addition| addition.setting != Setting::Unset) {
            by_file.entry(&addition.file).or_default().push(addition);
        }
        for (file, additions) in by_file {
            let document = match self.copies.get(file) {
                Some(template) => Document::replacing(file, None, template.text.expose())?,
                None => (*pending.document(file)?).clone(),
            };
            let spell = |Addition { key, setting, .. }: &Addition| {
                Ok((
                    key.clone(),
                    Speller { workspace, state: &pending, document: &document, key }.of(setting)?,
                ))
            };
            let settings = additions.into_iter().map(spell).collect::<Result<Vec<_>>>()?;
            if self.copies.contains_key(file) {
                edits.push(whole(workspace, &copy(document, &settings)?, None));
            } else {
                edits.extend(
                    settings
                        .into_iter()
                        .map(|(key, setting)| edit_of(workspace, &before, file, &key, setting)),
                );
            }
        }
        propose(
            workspace,
            Proposal { operation: Operation::Template, before, staged, replaced: 0, edits, timing },
            options,
            observer,
        )
    }
}

/// The template with these keys as they are to be, and without those that a parent folder supplies.
fn copy(template: Document, settings: &[(String, Setting)]) -> Result<Document> {
    let wanted: BTreeMap<_, _> = settings.iter().map(|(key, setting)| (key, setting)).collect();
    let keys = template.by_key().into_iter().map(|(key, entry)| {
        (key.to_owned(), Value::new(&template.text.expose()[entry.value.clone()]))
    });
    let changes = keys.filter_map(|(key, spelled)| match wanted.get(&key) {
        None => Some((key, Setting::Unset)),
        Some(setting) => {
            (**setting != Setting::Spelled(spelled)).then(|| (key, (*setting).clone()))
        }
    });
    let added = settings.iter().filter(|(key, _)| template.get(key).is_none()).cloned();
    let changes: Vec<_> = changes.chain(added).collect();
    template.edited_all(&changes)
}
