//! Computes the files as they are after a rename. It writes nothing.

use std::collections::BTreeSet;
use std::rc::Rc;

use super::area::Area;
use super::secrecy::keep_secret;
use super::settings::rename_in_settings;
use super::verify::check_values_stay;
use crate::config::{Config, SETTINGS_FILE};
use crate::diagnostic::{EditHint, HubHint};
use crate::display::comma_list;
use crate::error::{Error, Kind, Result};
use crate::format::{
    Document, Entry, FileFormat, Loader, LoaderResult, is_dotenv, is_within, word_offsets,
};
use crate::fs::TreePath;
use crate::project::{Project, Selection};
use crate::resolve::is_template;
use crate::shell::shell_word;
use crate::source::FileTarget;
use crate::store::{Rename, State};
use crate::transaction::{SymlinkAliases, real_location};
use crate::value::{Content, Value};

/// The config files, the templates and the settings file, before and after the renames.
pub struct Renamed {
    pub before: State,
    pub after: State,
}

/// Carries out `renames` in order. `on_disk` must come from `load_all_files`. `renewed` replaces
/// the settings that the work tree borrows.
pub fn plan_renames(
    project: &Project,
    selection: &Selection,
    on_disk: &State,
    renames: &[Rename],
    renewed: Option<&str>,
) -> Result<Renamed> {
    let mut paths = project.repo().env_files()?;
    paths.retain(|path| is_template(path) && is_dotenv(path));
    paths.push(Config::path());
    paths.extend(renames.iter().filter_map(|rename| rename.file.clone()));
    let mut before = on_disk.clone();
    project.load_files(&mut before, &paths);

    let plan = |mut state: State| -> Result<State> {
        for rename in renames {
            let project = &project.with_config(project.settings_in(&state)?);
            let area = &Area::of(project, selection, &state, rename);
            state = Planner { project, selection, rename, area, before: &state }.plan()?;
        }
        Ok(state)
    };
    let Some(borrowed) = project.store.borrowed_settings()? else {
        return Ok(Renamed { after: plan(before.clone())?, before });
    };

    // The borrowed settings stand in for the file, and must need no change. The first run finds that
    // out without notes, which would describe a change that is then refused.
    let settings = Config::path();
    let mut start = before.clone();
    start.set_content(&settings, Content::new(renewed.unwrap_or(&borrowed.text)));
    if project.notes.muted(|| plan(start.clone()))?.content(&settings) != start.content(&settings) {
        let refusal = project.store.check_settings_are_own();
        refusal.map_err(|it| Error::new(it.kind, it.message).hint(HubHint::RenameInSourceFirst))?;
    }
    let mut after = plan(start)?;
    after.copy_file_from(&before, &settings);
    Ok(Renamed { before, after })
}

struct Planner<'a> {
    project: &'a Project,
    selection: &'a Selection,
    rename: &'a Rename,
    area: &'a Area,
    before: &'a State,
}

impl Planner<'_> {
    fn plan(&self) -> Result<State> {
        let Self { project, selection, rename, area, before } = *self;
        self.check_no_override()?;
        let mut after = before.clone();
        let files = self.files_to_rename()?;
        let mut has_key = false;
        for path in &files {
            has_key |= self.rename_in_file(path, &mut after)?;
        }
        if rename.file.is_none() {
            has_key |= rename_in_settings(project, rename, area, &mut after)?;
        }
        if !has_key {
            return Err(self.unknown_key_error(&files));
        }
        self.follow_file_references(&files, &mut after)?;
        keep_secret(project, rename, area, &files, before, &mut after)?;

        let aliases = SymlinkAliases::new(project, before.files.keys());
        for path in before.differing_files(&after) {
            aliases.copy_to_aliases(&mut after, &path, &BTreeSet::new());
        }
        check_values_stay(project, selection, rename, area, before, &after)?;
        Ok(after)
    }

    /// An override takes effect at once, so it cannot wait in the stage with the files.
    fn check_no_override(&self) -> Result<()> {
        let Some(key) = self.before.overrides.keys().find(|key| self.rename.has_name(key)) else {
            return Ok(());
        };
        let message = format!("{key} has a temporary override; nothing was changed");
        Err(Error::new(Kind::Conflict, message)
            .hint(EditHint::ResetOverrideFirst { quoted_name: shell_word(key) }))
    }

    /// The one file that the user named, or else the dotenv files of the area.
    fn files_to_rename(&self) -> Result<Vec<TreePath>> {
        let State { files, unreadable, undeclared, .. } = self.before;
        match &self.rename.file {
            Some(file) if file.as_str() == SETTINGS_FILE => {
                let message = format!("{SETTINGS_FILE} is renamed with the layers, so omit `-f`");
                Err(Error::new(Kind::Usage, message))
            }
            Some(file) if !files.contains_key(file) && !unreadable.contains_key(file) => {
                Err(Error::new(Kind::Usage, format!("there is no file {file}")))
            }
            Some(file) => Ok(vec![file.clone()]),
            None => {
                let declared = files.keys().filter(|path| !undeclared.contains(path));
                let paths = declared.chain(unreadable.keys());
                Ok(paths
                    .filter(|path| is_dotenv(path) && self.area.contains(path))
                    .cloned()
                    .collect())
            }
        }
    }

    /// Renames the key and the references to it. Returns whether the file has the key.
    fn rename_in_file(&self, path: &TreePath, after: &mut State) -> Result<bool> {
        let Rename { old, new, .. } = self.rename;
        let Some(document) = self.open(path)? else { return Ok(false) };
        let has_old = document.has(&document.normalize_key(old)?);
        // A template has no value to lose. A teammate may have renamed the key there already.
        let new_key = document.normalize_key(new)?;
        if document.has(&new_key) && (has_old || !is_template(path)) {
            let cause = format!("{new} already exists; nothing was changed");
            let error = match document.get(&new_key) {
                Some(entry) => Error::at(Kind::Conflict, path, entry.line, cause),
                None => Error::new(Kind::Conflict, format!("{path}: {cause}")),
            };
            return Err(error.hint(EditHint::UnsetBeforeRename { quoted_name: shell_word(new) }));
        }
        if document.format().is_standalone_config() {
            if has_old {
                let readers = self.project.ini_readers_of(path);
                let renamed =
                    document.with_key_renamed(&document.normalize_key(old)?, &new_key, &readers)?;
                after.set_document(Rc::new(renamed))?;
            }
            return Ok(has_old);
        }

        let mut offsets = document.assignment_offsets(old);
        if is_template(path) {
            offsets.extend(document.commented_offsets(old));
        }
        let has_key = !offsets.is_empty();
        offsets.extend(self.reference_offsets(&document));
        if !offsets.is_empty() {
            after.set_document(Rc::new(document.with_name_replaced(&offsets, old, new)?))?;
        }
        Ok(has_key)
    }

    /// Returns `None` for a file that cannot be parsed or edited, but clearly has neither name.
    fn open(&self, path: &TreePath) -> Result<Option<Rc<Document>>> {
        let Rename { old, new, file, .. } = self.rename;
        let error = match self.before.readable_document(path) {
            Ok(document) => return Ok(Some(document)),
            Err(error) => error,
        };
        let lacks_names = self.before.text(path).is_some_and(|text| {
            [old, new].iter().all(|name| word_offsets(text.expose(), name).next().is_none())
        });
        if lacks_names && file.is_none() && !FileFormat::of(path).has_envelope() {
            return Ok(None);
        }
        Err(Error { message: format!("{error}; nothing was renamed"), ..error })
    }

    /// The references to the old name. A value that all of the file's loaders read as plain text
    /// has none.
    fn reference_offsets(&self, document: &Document) -> Vec<usize> {
        let mut loaders = None;
        let mut offsets = Vec::new();
        let is_plain_text = |loader: &Loader, entry: &Entry| match loader.read(document, entry) {
            LoaderResult::Value(template) => template.as_literal().is_some(),
            LoaderResult::Skipped | LoaderResult::Refused => false,
        };
        for entry in document.entries.iter().filter(|entry| entry.template.as_literal().is_none()) {
            let found = document.reference_offsets(entry, &self.rename.old);
            if found.is_empty() {
                continue;
            }
            let loaders = loaders.get_or_insert_with(|| {
                self.project.loaders_of(self.selection, &document.path, self.before)
            });
            if loaders.is_empty() || !loaders.iter().all(|loader| is_plain_text(loader, entry)) {
                offsets.extend(found);
            }
        }
        offsets
    }

    /// Changes each `$file:PATH:OLD` in the work tree whose PATH is one of `renamed_files`.
    fn follow_file_references(&self, renamed_files: &[TreePath], after: &mut State) -> Result<()> {
        let Rename { old, new, .. } = self.rename;
        let mut targets = Vec::new();
        for document in renamed_files.iter().filter_map(|path| self.before.document(path).ok()) {
            let [old, new] = [document.normalize_key(old)?, document.normalize_key(new)?];
            if document.has(&old) {
                targets.push((real_location(self.project, &document.path), document, old, new));
            }
        }
        let documents: Vec<_> = after.documents().filter(|file| is_dotenv(&file.path)).collect();
        for document in documents {
            let location = document.path.to_path(&self.project.repo().root);
            let new_key = |text: &Value| {
                let FileTarget { real_path, key, .. } = FileTarget::parse(&location, text);
                let (_, target, old, new) = targets.iter().find(|(path, ..)| *path == real_path)?;
                let key = target.normalize_key(&key?).ok()?;
                let is_renamed =
                    key == *old || (target.format().has_key_paths() && is_within(&key, old));
                is_renamed.then(|| format!("{new}{}", &key[old.len()..]))
            };
            if let Some(changed) = document.with_file_references_changed(new_key)? {
                after.set_document(Rc::new(changed))?;
            }
        }
        Ok(())
    }

    fn unknown_key_error(&self, searched: &[TreePath]) -> Error {
        let Rename { old, file, .. } = self.rename;
        let (inside, outside): (Vec<_>, Vec<_>) =
            self.before.documents().partition(|document| searched.contains(&document.path));
        let has_key = |other: &&Rc<Document>| is_dotenv(&other.path) && other.has(old);
        let elsewhere: Vec<_> = outside.iter().filter(has_key).map(|other| &other.path).collect();
        let message = match file {
            Some(file) => format!("{file} has no key {old}"),
            None if elsewhere.is_empty() => format!("no layer, template or setting has {old}"),
            None if elsewhere.iter().all(|file| self.area.side_files.contains(file)) => format!(
                "{old} is set only in {}, which no package loads; name the file with `-f`",
                comma_list(elsewhere)
            ),
            None => {
                let files = comma_list(elsewhere);
                let message = format!("{old} is set in {files}, and not in this package");
                return Error::new(Kind::UnknownKey, message).hint(EditHint::RenameFromRoot);
            }
        };
        let keys = inside.iter().flat_map(|document| &document.entries).map(|entry| &*entry.key);
        let printable = keys.filter(|key| self.project.classifier.is_plain_name(key));
        Error::new(Kind::UnknownKey, message).suggest(old, printable)
    }
}
