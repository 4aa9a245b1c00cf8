//! `encrypt` and `decrypt`: values move between a plain layer and the encrypted one beside it.

use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;

use super::carry::portable;
use super::guard::exposure;
use super::plan::{Observer, Options, Outcome};
use super::propose::Timing;
use super::spelling::spelled_edit;
use super::stage::staged_state;
use super::submit::submit;
use crate::error::{Error, Kind, Result};
use crate::format::{Document, Entry, Setting, is_encrypted};
use crate::fs::TreePath;
use crate::git::Exposure;
use crate::layers::is_layer_name;
use crate::notes::listed;
use crate::shell::shell_word;
use crate::store::{Edit, Operation, State};
use crate::value::Value;
use crate::workspace::{Workspace, environment_of};

pub struct Selection {
    /// With none, every secret, or for `decrypt`, every value.
    pub keys: Vec<String>,
    /// The plain file or the encrypted one.
    pub file: Option<TreePath>,
    pub timing: Timing,
}

/// `.env.staging`, for that and for its `.local` and `.encrypted`.
fn stem(file: &TreePath) -> &str {
    file.name().trim_end_matches(".encrypted").trim_end_matches(".local")
}

fn beside(file: &TreePath, ending: &str) -> TreePath {
    file.folder().join(format!("{}{ending}", stem(file))).unwrap_or_default()
}

impl Selection {
    /// The files to take values from, the likeliest first.
    fn sources(
        &self,
        workspace: &Workspace,
        state: &State,
        encrypted: bool,
    ) -> Result<Vec<Rc<Document>>> {
        let (config, scope) = (&workspace.config, workspace.scope(state));
        let mut files = match &self.file {
            Some(file) if !is_layer_name(file) => {
                return Err(Error::new(Kind::Usage, format!("{file} is not a dotenv layer"))
                    .hint("only the values of .env and .env.NAME files can be encrypted"));
            }
            Some(file) if is_encrypted(file) == encrypted => vec![file.clone()],
            Some(file) => vec![beside(file, if encrypted { ".encrypted" } else { "" })],
            None if workspace.caller.named_environment => scope.own_files(config),
            None => scope.layers(config, state),
        };
        files.retain(|file| is_encrypted(file) == encrypted && state.content(file).is_some());
        files.reverse();
        if self.keys.is_empty() {
            // The nearest folder's; and of plain ones, not those that are for one machine or environment.
            files.sort_by_key(|file| {
                let is_usual = encrypted || stem(file) == ".env";
                (std::cmp::Reverse(file.folder()), !is_usual, file.name().ends_with(".local"))
            });
        }
        if files.is_empty() {
            workspace.mention_layers_below(state);
            let what = if encrypted { "encrypted" } else { "plain" };
            return Err(Error::new(
                Kind::Refused,
                format!("there is no {what} file to take values from"),
            )
            .hint("name one with -f, or its environment with -e"));
        }
        files.iter().map(|file| state.opened(file)).collect()
    }

    /// Each named key, with the first of `sources` that has it.
    fn named(
        &self,
        workspace: &Workspace,
        state: &State,
        sources: &[Rc<Document>],
    ) -> Result<Vec<(Rc<Document>, String)>> {
        let find = |key: &String| match sources.iter().find(|source| source.get(key).is_some()) {
            Some(source) => Ok((Rc::clone(source), key.clone())),
            None => {
                let shown = workspace.redactor_of(state)?.name(&Value::new(key));
                let files = listed(sources.iter().map(|source| &source.path));
                let names =
                    sources.iter().flat_map(|source| &source.entries).map(|entry| &*entry.key);
                Err(Error::new(Kind::UnknownKey, format!("{shown} is not set in {files}"))
                    .suggest(key, names))
            }
        };
        let keys: BTreeSet<_> = self.keys.iter().collect();
        keys.into_iter().map(find).collect()
    }
}

/// The secrets of the first of `sources` that has any to share.
fn secrets_of(
    workspace: &Workspace,
    state: &State,
    sources: &[Rc<Document>],
) -> Result<Vec<(Rc<Document>, String)>> {
    let redactor = workspace.redactor_of(state)?;
    for source in sources.iter().filter(|source| source.path.folder() == sources[0].path.folder()) {
        let is_shareable = |entry: &&Entry| {
            redactor.hides(source, entry) && !workspace.config.is_local(&entry.key)
        };
        let keys = source.by_key().into_values().filter(is_shareable);
        let found: Vec<_> = keys.map(|entry| (Rc::clone(source), entry.key.clone())).collect();
        if !found.is_empty() {
            return Ok(found);
        }
    }
    workspace.notes.note(format!("{} holds no secret; name the keys to encrypt", sources[0].path));
    Ok(Vec::new())
}

pub fn encrypt(
    workspace: &Workspace,
    selection: &Selection,
    options: &Options,
    observer: &mut dyn Observer,
) -> Result<Outcome> {
    let how = (Operation::Encrypt, selection.timing);
    submit(workspace, how, selection.file.as_slice(), options, observer, |files, pending| {
        let sources = selection.sources(workspace, pending, false)?;
        let chosen = match selection.keys.is_empty() {
            true => secrets_of(workspace, pending, &sources)?,
            false => selection.named(workspace, pending, &sources)?,
        };
        let (mut edits, mut outdated) = (Vec::new(), Vec::new());
        for (source, key) in chosen {
            let (target, setting) =
                (beside(&source.path, ".encrypted"), portable(workspace, pending, &source, &key)?);
            check_layer(workspace, &target)?;
            let shared = pending.opened(&target)?;
            // It may be a copy from before a teammate changed it.
            if selection.keys.is_empty()
                && shared.get(&key).is_some()
                && !shared.holds(&key, &setting)
            {
                outdated.push(key);
                continue;
            }
            edits.push(spelled_edit(workspace, [files, pending], &target, &key, &setting)?);
            edits.push(spelled_edit(
                workspace,
                [files, pending],
                &source.path,
                &key,
                &Setting::Unset,
            )?);
        }
        if !outdated.is_empty() {
            workspace.notes.note(format!(
                "left as they are, since they differ from the shared values: {}",
                listed(outdated)
            ));
            workspace.notes.hint("`git env encrypt KEY` replaces a shared value, for everyone");
        }
        for (environment, names) in side_effects(workspace, pending, &edits)? {
            workspace
                .notes
                .note(format!("in {environment}, this changes the value of {}", listed(names)));
        }
        if let [_, removal, ..] = &edits[..] {
            workspace.notes.note("no dotenv loader reads an encrypted file, so the app now needs `git env run` or a service");
            if workspace.repo().exposure(&removal.file)? == Exposure::Tracked {
                workspace.notes.note(format!(
                    "git tracks {}, so its history may still hold these values",
                    removal.file
                ));
            }
        }
        Ok(edits)
    })
}

/// The variables that would come to something else after `edits`, by environment. A move should change none.
fn side_effects(
    workspace: &Workspace,
    before: &State,
    edits: &[Edit],
) -> Result<Vec<(String, Vec<String>)>> {
    let (after, folder) = (
        staged_state(workspace, before, edits)?,
        edits.first().map(|edit| edit.file.folder()).unwrap_or_default(),
    );
    let named = after.files.keys().filter_map(|file| environment_of(file.name()).map(String::from));
    let all: BTreeSet<_> = named.chain([workspace.scope(before).environment]).collect();
    let differing = |environment: String| {
        let resolve = |state| {
            workspace
                .resolve(&workspace.scope_at(&folder, None, Some(&environment), state), state)
                .ok()
        };
        let (old, new) = (resolve(before)?, resolve(&after)?.values());
        let changed = old.winners().filter(|winner| new.get(&winner.name) != Some(&winner.value));
        let names: Vec<_> = changed.map(|winner| winner.name.clone()).collect();
        (!names.is_empty()).then_some((environment, names))
    };
    Ok(all.into_iter().filter_map(differing).collect())
}

fn check_layer(workspace: &Workspace, file: &TreePath) -> Result<()> {
    let environment = environment_of(file.name()).unwrap_or("");
    let fits = |pattern: &String| pattern.replace("{env}", environment) == file.name();
    match workspace.config.layers.as_ref().is_none_or(|layers| layers.iter().any(fits)) {
        true => Ok(()),
        false => Err(Error::new(
            Kind::Refused,
            format!("the `layers` setting does not list {}, so nothing would read it", file.name()),
        )
        .hint("add it there, above its plain file")),
    }
}

/// With `remove`, the values leave the encrypted file, for everyone.
pub fn decrypt(
    workspace: &Workspace,
    selection: &Selection,
    remove: bool,
    options: &Options,
    observer: &mut dyn Observer,
) -> Result<Outcome> {
    let how = (Operation::Decrypt, selection.timing);
    submit(workspace, how, selection.file.as_slice(), options, observer, |files, pending| {
        let sources = selection.sources(workspace, pending, true)?;
        let chosen = match selection.keys.is_empty() {
            true => sources[0]
                .entries
                .iter()
                .map(|entry| (Rc::clone(&sources[0]), entry.key.clone()))
                .collect(),
            false => selection.named(workspace, pending, &sources)?,
        };
        // A new key goes above what refers to it, so those with references are placed first.
        let (plain, built): (Vec<_>, Vec<_>) = chosen.into_iter().partition(|(source, key)| {
            source.get(key).is_some_and(|entry| entry.template.is_constant())
        });
        let (mut edits, mut targets) = (Vec::new(), BTreeMap::new());
        for (source, key) in built.into_iter().chain(plain) {
            if !targets.contains_key(&source.path) {
                targets.insert(
                    source.path.clone(),
                    plain_file(workspace, selection, &source.path, options)?,
                );
            }
            let setting = portable(workspace, pending, &source, &key)?;
            edits.push(spelled_edit(
                workspace,
                [files, pending],
                &targets[&source.path],
                &key,
                &setting,
            )?);
            if remove {
                edits.push(spelled_edit(
                    workspace,
                    [files, pending],
                    &source.path,
                    &key,
                    &Setting::Unset,
                )?);
            }
        }
        if let Some((environment, names)) = side_effects(workspace, pending, &edits)?.pop() {
            let message = format!(
                "in {environment}, this would change the value of {}; nothing was decrypted",
                listed(names)
            );
            return Err(Error::new(Kind::Refused, message).hint("name other keys, or unset a local value first; `git env explain KEY` shows the layers"));
        }
        if !remove && !edits.is_empty() {
            workspace.notes.note("a copy does not follow when a teammate changes the shared value");
        }
        Ok(edits)
    })
}

/// The plain file that was named, or else the one beside `encrypted` that git cannot commit.
fn plain_file(
    workspace: &Workspace,
    selection: &Selection,
    encrypted: &TreePath,
    options: &Options,
) -> Result<TreePath> {
    let named = selection.file.clone().filter(|file| !is_encrypted(file));
    let candidates =
        named.map_or(vec![beside(encrypted, ""), beside(encrypted, ".local")], |file| vec![file]);
    for file in &candidates {
        if exposure(workspace, file)?.is_none() {
            return Ok(file.clone());
        }
    }
    options.allow_tracked.then(|| candidates[0].clone()).ok_or_else(|| {
        Error::new(
            Kind::Refused,
            format!("git could commit {}; nothing was decrypted", listed(&candidates)),
        )
        .hint(format!(
            "have git ignore {}; `--allow tracked` writes it anyway",
            shell_word(&candidates[0])
        ))
    })
}
