//! `template update`: the keys that the files have and their template lacks, without their values.

use std::collections::BTreeSet;

use super::templates_in_view;
use crate::change::plan::{Observer, Options, Outcome};
use crate::change::propose::{Proposal, Timing, propose};
use crate::change::stage::{edit_of, files_of, staged_state};
use crate::error::{Error, Kind, Result};
use crate::format::Setting;
use crate::fs::TreePath;
use crate::layers::{is_layer_name, is_template};
use crate::store::{Edit, Operation};
use crate::value::Value;
use crate::workspace::Workspace;

pub fn update_template(
    workspace: &Workspace,
    timing: Timing,
    options: &Options,
    observer: &mut dyn Observer,
) -> Result<Outcome> {
    let _lock = options.lock(workspace, observer)?;
    let (staged, found) = (workspace.store.stage()?, workspace.repo().env_files()?);
    let templates = templates_in_view(workspace, &found);
    let mut before = workspace.view(
        &[files_of(&staged), templates.iter().map(|template| template.path().clone()).collect()]
            .concat(),
    )?;
    workspace.read_all_into(&mut before, &found)?;
    let pending = staged_state(workspace, &before, &staged)?;

    let layered = before
        .files
        .keys()
        .filter(|file| is_layer_name(file) && workspace.covers(file))
        .map(TreePath::folder);
    let folders: BTreeSet<_> = layered
        .filter(|folder| folder.holds(&workspace.folder) || workspace.folder.holds(folder))
        .collect();
    let mut edits = Vec::<Edit>::new();
    for folder in folders {
        let layers = workspace.scope_from(&folder, None, &before).files(&workspace.config);
        let above: Vec<_> =
            templates.iter().filter(|template| template.target.folder().holds(&folder)).collect();
        let mut known: BTreeSet<_> =
            above.iter().flat_map(|template| template.known_keys()).map(String::from).collect();
        for layer in layers.iter().filter(|layer| layer.folder() == folder) {
            let beside = above.iter().filter(|template| {
                template.target.folder() == folder && layers.contains(&template.target)
            });
            let file = match beside
                .min_by_key(|template| (template.target != *layer, template.target.name().len()))
            {
                Some(template) => template.path().clone(),
                None if found.iter().any(|file| {
                    file.folder() == folder && is_template(file) && file.name() == ".env.example"
                }) =>
                {
                    return Err(Error::new(
                        Kind::Syntax,
                        format!("the template in {folder} cannot be read; nothing was changed"),
                    ));
                }
                None => folder.join(".env.example").unwrap_or_default(),
            };
            let template = pending.document(&file)?;
            for entry in before.document(layer)?.entries.iter().filter(|entry| {
                template.get(&entry.key).is_none() && known.insert(entry.key.clone())
            }) {
                edits.push(edit_of(
                    workspace,
                    &before,
                    &file,
                    &entry.key,
                    Setting::Literal(Value::default()),
                ));
            }
        }
    }
    for file in files_of(&edits) {
        if before.content(&file).is_none() && workspace.repo().would_ignore(&file)? {
            workspace.notes.note(format!(
                "a rule ignores {file}; to share it, add `!{}` to .gitignore",
                file.name()
            ));
        }
    }
    propose(
        workspace,
        Proposal { operation: Operation::Template, before, staged, replaced: 0, edits, timing },
        options,
        observer,
    )
}
