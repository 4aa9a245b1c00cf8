//! Overrides an address that is only a default in the code, such as the one in
//! `process.env.API_URL ?? "http://localhost:3000"`, when its port moves.

use std::collections::{BTreeMap, BTreeSet};

use super::follow::note_followers;
use super::generated::FileKey;
use super::places::{OWN_PORT, Place};
use super::port_map::PortMap;
use super::writer::Writer;
use crate::config::has_app_manifest;
use crate::detect::{ProjectFiles, variable_reads};
use crate::diagnostic::HubNote;
use crate::edit::ValueFormatter;
use crate::error::Result;
use crate::format::EditOp;
use crate::fs::TreePath;
use crate::project::{Project, Selection};
use crate::store::State;
use crate::value::Value;

/// For each directory in which a program runs and each variable, the defaults that its code has,
/// with a file that has each.
pub struct CodeDefaults(BTreeMap<(TreePath, String), BTreeMap<Value, TreePath>>);

impl CodeDefaults {
    /// It reads all source files, so call it only when a port moves.
    pub fn read(project: &Project, state: &State, places: &[Place]) -> Result<Self> {
        let runs_program = |directory: &TreePath| {
            places.iter().any(|place| place.directory() == directory)
                || (has_app_manifest(&project.repo().root, directory)
                    && project.scope_in_environment(directory, None, None, state).app.is_some())
        };
        let mut defaults = BTreeMap::<_, BTreeMap<_, _>>::new();
        for read in variable_reads(&ProjectFiles::list(project)?) {
            let Some(default) = read.default else { continue };
            if project.classifier.is_plain_name(&read.name) {
                let directory = read.file.parent().ancestors().into_iter().rfind(runs_program);
                let id = (directory.unwrap_or_default(), read.name);
                defaults.entry(id).or_default().insert(default, read.file);
            }
        }
        Ok(Self(defaults))
    }

    /// The number that the code in `directory` uses if the port `key` is not set.
    pub fn port(&self, directory: &TreePath, key: &str) -> Option<u16> {
        let defaults = self.0.get(&(directory.clone(), key.to_owned()))?;
        defaults.keys().find_map(|default| default.expose().parse().ok())
    }

    /// Sets each variable that no layer has, and whose default points at a port of `ports`. Returns
    /// the new keys.
    pub fn write_overrides(
        &self,
        writer: &Writer,
        selection: &Selection,
        places: &[Place],
        ports: &PortMap,
        state: &mut State,
    ) -> Result<Vec<FileKey>> {
        let project = writer.project;
        // A value that is written for one directory must not count as set in those below it.
        let original = state.clone();
        let mut written = Vec::new();
        for ((directory, key), defaults) in &self.0 {
            let Some(shared) = directory.join(".env") else { continue };
            let follow = |(default, file)| {
                Some((ports.translate_value(&original, &shared, key, default)?, file))
            };
            let Some((value, code_file)) = defaults.iter().find_map(follow) else { continue };
            let other_place = Place::new(project, &original, directory, None);
            let place =
                places.iter().find(|it| it.directory() == directory).unwrap_or(&other_place);
            let is_set = place.resolve(project, &original).is_none_or(|it| it.get(key).is_some());
            if is_set || key == OWN_PORT || project.config.is_local(key) {
                continue;
            }
            // One value cannot stand for several defaults.
            let destination =
                writer.layer_above(state, place, None).filter(|_| defaults.len() == 1);
            let edit = destination.as_ref().and_then(|destination| {
                let document = &*state.document(&destination.file).ok()?;
                let formatter = ValueFormatter { project, selection, state, document, key };
                formatter.format(&EditOp::Literal(value)).ok()
            });
            if let Some((destination, edit)) = destination.zip(edit) {
                destination.edit(state, key, &edit)?;
                written.push((destination.file, key.clone()));
            } else {
                let (file, key) = (code_file.to_string(), key.clone());
                project.notes.note(HubNote::DefaultCannotFollow { file, key });
            }
        }
        for file in BTreeSet::from_iter(written.iter().map(|(file, _)| file)) {
            let keys = written.iter().filter(|it| it.0 == *file).map(|it| it.1.as_str());
            note_followers(writer, state, file, &Vec::from_iter(keys))?;
        }
        Ok(written)
    }
}
