//! `template update`: adds the keys of the layers to their templates, without the values.

use std::collections::BTreeSet;

use super::selected::{is_selected, selected_templates};
use crate::detect::EnvTemplate;
use crate::diagnostic::TemplateNote;
use crate::edit::{Proposal, Timing, files_changed_by, key_edit, propose, staged_state};
use crate::error::{Error, Kind, Result};
use crate::format::EditOp;
use crate::fs::TreePath;
use crate::project::{Project, Selection};
use crate::resolve::{is_layer_name, is_template};
use crate::store::{Operation, StagedEdit};
use crate::transaction::{Observer, Options, Outcome};
use crate::value::Value;

const DEFAULT_TEMPLATE: &str = ".env.example";

/// Adds each key of a layer to a template, unless a template in or above the layer's directory
/// already lists the key. Creates a template if necessary.
pub fn update_template(
    project: &Project,
    selection: &Selection,
    timing: Timing,
    options: &Options,
    observer: &mut dyn Observer,
) -> Result<Outcome> {
    let session = project.begin_write_or_dry_run(options.dry_run, observer)?;
    let staged = project.store.staged_edits()?;
    let search = project.repo().search_env_files()?;
    let env_files = &search.files;
    let templates = selected_templates(project, selection, env_files);
    let mut extra_files = files_changed_by(&staged);
    extra_files.extend(templates.iter().map(|template| template.path().clone()));
    let mut before = project.load_layers(selection, &extra_files)?;
    project.load_found_files(selection, &mut before, &search)?;
    let with_staged = staged_state(project, &before, &staged)?;

    let dirs_with_layers: BTreeSet<_> = before
        .files
        .keys()
        .filter(|file| is_layer_name(file) && is_selected(project, selection, file))
        .map(TreePath::parent)
        .collect();
    let mut edits = Vec::<StagedEdit>::new();
    for dir in dirs_with_layers {
        let layers = project
            .scope_for_directory(selection, &dir, None, &before)
            .candidate_files(&project.config);
        let mut listed_keys: BTreeSet<_> = templates
            .iter()
            .filter(|template| template.target.parent().contains(&dir))
            .flat_map(|template| template.known_keys())
            .map(String::from)
            .collect();
        for layer in layers.iter().filter(|layer| layer.parent() == dir) {
            let file = template_for(layer, &layers, &templates, env_files)?;
            let template = with_staged.document(&file)?;
            for entry in &before.document(layer)?.entries {
                if template.get(&entry.key).is_none() && listed_keys.insert(entry.key.clone()) {
                    let empty = EditOp::Literal(Value::default());
                    edits.push(key_edit(project, &before, &file, &entry.key, empty));
                }
            }
        }
    }
    for file in files_changed_by(&edits) {
        if before.content(&file).is_none() && project.repo().would_ignore(&file)? {
            project.notes.note(TemplateNote::TemplateIsIgnored {
                path: file.to_string(),
                file_name: file.file_name().to_owned(),
            });
        }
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

/// The template that gets the keys of `layer`. In order of preference:
/// 1. the layer's own template,
/// 2. the template of the layer with the shortest name in the same directory,
/// 3. a new `.env.example`.
fn template_for(
    layer: &TreePath,
    active_layers: &[TreePath],
    templates: &[EnvTemplate],
    env_files: &[TreePath],
) -> Result<TreePath> {
    let dir = layer.parent();
    let existing = templates
        .iter()
        .filter(|template| {
            template.target.parent() == dir && active_layers.contains(&template.target)
        })
        .min_by_key(|template| (template.target != *layer, template.target.file_name().len()));
    if let Some(template) = existing {
        return Ok(template.path().clone());
    }
    // If the file exists but is not among `templates`, it could not be loaded. Do not replace it.
    let is_default_template = |file: &TreePath| {
        file.parent() == dir && is_template(file) && file.file_name() == DEFAULT_TEMPLATE
    };
    if env_files.iter().any(is_default_template) {
        let file = dir.join(DEFAULT_TEMPLATE).unwrap_or_default();
        let message = format!("the template {file} cannot be read; nothing was changed");
        return Err(Error::new(Kind::Syntax, message));
    }
    Ok(dir.join(DEFAULT_TEMPLATE).unwrap_or_default())
}
