//! `set` and `unset`, with the values that follow a local port in the same change.

use super::code_defaults::CodeDefaults;
use super::follow::{follow_in_place, override_shared_values};
use super::generated::{override_fingerprints, written_overrides};
use super::places::Place;
use super::port_map::PortMap;
use super::ports::{LocalPort, local_ports};
use super::writer::Writer;
use crate::edit::{self, SetRequest, Timing, key_edit, staged_state, whole_file_edit};
use crate::error::Result;
use crate::format::{EditOp, Type};
use crate::project::{Project, Selection, is_config_by_name};
use crate::resolve::has_worktree_header;
use crate::service::is_local_port;
use crate::store::{StagedEdit, State};
use crate::transaction::{Observer, Options, Outcome};
use crate::value::Value;

/// Like `edit::set`. If that moves a local port, the values that point at the port move too.
pub fn set(
    project: &Project,
    selection: &Selection,
    request: &SetRequest,
    options: &Options,
    observer: &mut dyn Observer,
) -> Result<Outcome> {
    if !request.assignments.iter().any(|(key, _)| is_local_port(&project.config, key)) {
        return edit::set(project, selection, request, options, observer);
    }
    let mut files = project.repo().ignored_files()?;
    files.retain(is_config_by_name);
    let followers = |on_disk: &State, pending: &State, edits: &[StagedEdit]| {
        let change = PortChange { project, selection, on_disk, edits, options };
        match change.follower_edits(pending)? {
            // The same number is staged already, and is now applied without the rest of the stage.
            None if request.timing == Timing::Apply => change.follower_edits(on_disk),
            edits => Ok(edits),
        }
        .map(Option::unwrap_or_default)
    };
    edit::set_and_extend(project, selection, request, &files, options, observer, followers)
}

struct PortChange<'a> {
    project: &'a Project,
    selection: &'a Selection,
    on_disk: &'a State,
    /// The edits that the user asked for.
    edits: &'a [StagedEdit],
    options: &'a Options,
}

impl PortChange<'_> {
    /// `None` if the change moves no port of `before`.
    fn follower_edits(&self, before: &State) -> Result<Option<Vec<StagedEdit>>> {
        let Self { project, selection, .. } = *self;
        let edits: Vec<_> = self.edits.iter().map(|edit| self.without_address(edit)).collect();
        let edited = staged_state(project, before, &edits)?;
        let places = &Place::list(project, &edited);
        let mut old = local_ports(project, before, places);
        let new = local_ports(project, &edited, places);
        let is_changed =
            |port: &&LocalPort| !old.iter().any(|it| it.is_same(port) && it.number == port.number);
        let changed: Vec<_> = new.iter().filter(is_changed).cloned().collect();
        if changed.is_empty() {
            return Ok(None);
        }
        let defaults = CodeDefaults::read(project, &edited, places)?;
        for port in &changed {
            if !old.iter().any(|it| it.is_same(port))
                && let Some(number) = defaults.port(&port.location, &port.key)
            {
                old.push(LocalPort { number, ..port.clone() });
            }
        }

        let writer = &Writer {
            project,
            classifier: &project.classifier,
            source_classifier: &project.classifier,
            before,
            symlinks: Default::default(),
            only_files: None,
            only_missing: false,
            is_private: Default::default(),
        };
        let mut state = edited.clone();
        let mut overrides = written_overrides(project, &state)?;
        let moved = PortMap::between(&old, &new);
        follow_in_place(writer, &State::default(), &PortMap::default(), &moved, &mut state)?;
        let ports = &moved.with_overridden(&changed);
        overrides.extend(override_shared_values(writer, places, ports, &[], &mut state)?);
        overrides.extend(defaults.write_overrides(writer, selection, places, ports, &mut state)?);
        // In the main work tree they are ordinary values, which a sync copies and translates.
        if project.repo().is_linked() && !self.options.dry_run {
            project.store.add_local_fingerprints(override_fingerprints(&state, &overrides))?;
        }
        self.edits_between(&edited, &state).map(Some)
    }

    /// A value that the user sets beside the port is meant as it is. It is planned as empty, so that
    /// it does not follow, and still hides the lower layers.
    fn without_address(&self, edit: &StagedEdit) -> StagedEdit {
        if edit.op == EditOp::Unset || is_local_port(&self.project.config, &edit.key) {
            return edit.clone();
        }
        StagedEdit { op: EditOp::Typed(Type::String, Value::default()), ..edit.clone() }
    }

    fn edits_between(&self, old: &State, new: &State) -> Result<Vec<StagedEdit>> {
        let Self { project, on_disk, .. } = *self;
        let mut edits = Vec::new();
        for file in &old.differing_files(new) {
            let document = new.document(file)?;
            if old.content(file).is_none() && new.content(file).is_some_and(has_worktree_header) {
                edits.push(whole_file_edit(project, &document, None));
                continue;
            }
            for (key, op) in old.document(file)?.edits_to_match(&document) {
                edits.push(key_edit(project, on_disk, file, &key, op));
            }
        }
        Ok(edits)
    }
}
