//! Finds the values that follow when edits move a local port, and names those that cannot.

use std::collections::{BTreeMap, BTreeSet};

use super::code_defaults::CodeDefaults;
use super::follow::{follow_in_place, override_shared_values, printable_keys};
use super::generated::{override_fingerprints, written_overrides};
use super::places::Place;
use super::port_map::PortMap;
use super::ports::{LocalPort, local_ports};
use super::writer::Writer;
use crate::diagnostic::{HubNote, NotFollowed};
use crate::edit::{PlannedEdits, key_edit, staged_state_ignoring_errors, whole_file_edit};
use crate::error::Result;
use crate::format::{Document, EditOp, Type};
use crate::project::Project;
use crate::resolve::has_worktree_header;
use crate::service::is_local_port;
use crate::store::{StagedEdit, State};
use crate::value::Value;

/// The edits to make after those of `change`.
pub fn follower_edits(change: &PlannedEdits, on_disk: &State) -> Result<Vec<StagedEdit>> {
    let PlannedEdits { project, selection, .. } = *change;
    let fixed = fixed_values(change, on_disk);
    let (before, edited) = &states_for_planning(change, &fixed, on_disk)?;
    let places = &Place::list(project, edited);
    let mut old = local_ports(project, on_disk, places);
    let mut new = local_ports(project, edited, places);
    let is_edited = |port: &LocalPort| {
        change.edits.iter().any(|it| it.key == port.key && Some(&it.file) == port.file.as_ref())
    };
    let mut removed = old.clone();
    removed.retain(|port| is_edited(port) && !new.iter().any(|it| it.is_same(port)));
    let mut changed = new.clone();
    changed.retain(|port| !old.iter().any(|it| it.is_same(port) && it.number == port.number));
    if changed.is_empty() && removed.is_empty() {
        return Ok(Vec::new());
    }

    // A port that no file sets has the number that the code gives it.
    let defaults = CodeDefaults::read(project, edited, places)?;
    let in_code = |port: &LocalPort| {
        Some(LocalPort { number: defaults.port(&port.location, &port.key)?, ..port.clone() })
    };
    let added = changed.iter().filter(|port| !old.iter().any(|it| it.is_same(port)));
    old.extend(Vec::from_iter(added.filter_map(in_code)));
    new.extend(removed.iter().filter_map(in_code));
    removed.retain(|port| !new.iter().any(|it| it.is_same(port) || it.number == port.number));

    note_collisions(project, &changed, &new);
    let ambiguous = ambiguous_numbers(&old, &new);
    let moved = PortMap::between(&old, &new).without(&ambiguous);
    let ports = &PortMap::between(&old, &new).with_overridden(&changed).without(&ambiguous);
    note_values_at(project, edited, ambiguous, NotFollowed::SharedNumber);
    note_values_at(project, edited, removed.iter().map(|it| it.number), NotFollowed::PortRemoved);
    note_fixed_values(change, &fixed, on_disk, ports);

    let writer = &Writer::for_edits(project, before);
    let mut state = edited.clone();
    let mut overrides = written_overrides(project, &state)?;
    follow_in_place(writer, &State::default(), &PortMap::default(), &moved, &mut state)?;
    overrides.extend(override_shared_values(writer, places, ports, &[], &mut state)?);
    overrides.extend(defaults.write_overrides(writer, selection, places, ports, &mut state)?);
    // In the main work tree they are ordinary values, which a sync copies and translates.
    if project.repo().is_linked() && !change.is_preview {
        project.store.add_local_fingerprints(override_fingerprints(&state, &overrides))?;
    }
    edits_between(project, edited, &state)
}

/// An edit for each key that must not follow. A value that the change sets is meant as it is. A staged
/// edit would be hidden by an override, or would conflict if it is in the text of a whole file.
fn fixed_values(change: &PlannedEdits, on_disk: &State) -> Vec<StagedEdit> {
    let project = change.project;
    let writer = Writer::for_edits(project, on_disk);
    let cannot_follow_in_place = |edit: &&StagedEdit| {
        edit.is_whole_file() || edit.base.is_none() || !writer.is_private(&edit.file)
    };
    let mut fixed: Vec<_> =
        change.edits.iter().flat_map(|it| by_key(project, on_disk, it)).collect();
    fixed.retain(|edit| edit.op != EditOp::Unset);
    let staged = change.remaining.iter().filter(cannot_follow_in_place);
    fixed.extend(staged.flat_map(|it| by_key(project, on_disk, it)));
    fixed.retain(|edit| !is_local_port(&project.config, &edit.key));
    fixed
}

/// `edit` as one edit for each value that it changes. A rename changes no value.
fn by_key(project: &Project, on_disk: &State, edit: &StagedEdit) -> Vec<StagedEdit> {
    let EditOp::Whole(text) = &edit.op else { return vec![edit.clone()] };
    if !edit.is_rename()
        && let Ok(new) = Document::parse_replacement(&edit.file, None, text.expose())
        && let Ok(old) = new.with_text(edit.base.as_ref().map_or("", Value::expose))
    {
        let to_edit = |(key, op): (String, _)| key_edit(project, on_disk, &edit.file, &key, op);
        return old.edits_to_match(&new).into_iter().map(to_edit).collect();
    }
    Vec::new()
}

/// The files before and after the ports are edited. The `fixed` values are empty, so that they do not
/// follow, and still hide the lower layers. Only the files with an edited port differ, because a
/// committed file that differs has its followers changed in place.
fn states_for_planning(
    change: &PlannedEdits,
    fixed: &[StagedEdit],
    on_disk: &State,
) -> Result<(State, State)> {
    let project = change.project;
    let ports = change.edits.iter().filter(|edit| is_local_port(&project.config, &edit.key));
    let port_files: BTreeSet<_> = ports.map(|edit| &edit.file).collect();
    let emptied = fixed.iter().map(|edit| StagedEdit {
        op: EditOp::Typed(Type::String, Value::default()),
        ..edit.clone()
    });
    let fixed_keys: BTreeSet<_> = fixed.iter().map(|edit| (&edit.file, &edit.key)).collect();
    let others = change.edits.iter().filter(|edit| !fixed_keys.contains(&(&edit.file, &edit.key)));
    let (late, early): (Vec<_>, Vec<_>) = others
        .cloned()
        .chain(emptied)
        .partition(|edit| port_files.contains(&edit.file) || on_disk.content(&edit.file).is_none());
    let before = staged_state_ignoring_errors(project, on_disk, &early)?;
    let edited = staged_state_ignoring_errors(project, &before, &late)?;
    Ok((before, edited))
}

/// The numbers that a port leaves or overrides, while another port had them and goes elsewhere or stays.
fn ambiguous_numbers(old: &[LocalPort], new: &[LocalPort]) -> BTreeSet<u16> {
    let now = |port: &LocalPort| new.iter().find(|it| it.is_same(port));
    let mut numbers = BTreeSet::new();
    for port in old {
        let Some(moved) = now(port).filter(|it| it.number != port.number) else { continue };
        for other in old.iter().filter(|other| port.competes_with(other)) {
            let is_left = other.number == port.number || moved.overridden.contains(&other.number);
            if is_left && now(other).is_some_and(|it| it.number != moved.number) {
                numbers.insert(other.number);
            }
        }
    }
    numbers
}

fn note_collisions(project: &Project, changed: &[LocalPort], ports: &[LocalPort]) {
    let mut pairs = BTreeSet::new();
    for port in changed.iter().filter(|port| port.place.is_some()) {
        let others = ports.iter().filter(|it| it.number == port.number && port.competes_with(it));
        for other in others {
            let (port, other) = (port.title(), other.title());
            if !pairs.contains(&(other.clone(), port.clone())) {
                pairs.insert((port, other));
            }
        }
    }
    for (port, other) in pairs {
        project.notes.note(HubNote::PortsCollide { port, other });
    }
}

/// Names the values that point at one of `numbers`.
fn note_values_at(
    project: &Project,
    state: &State,
    numbers: impl IntoIterator<Item = u16>,
    reason: NotFollowed,
) {
    let ports = PortMap::for_search(numbers);
    for document in state.documents().filter(|_| !ports.is_empty()) {
        let keys = document.by_key().into_keys().filter(|key| {
            !is_local_port(&project.config, key) && ports.follow(state, &document, key).is_some()
        });
        let (file, keys) = (document.path.to_string(), printable_keys(&document, keys));
        if !keys.is_empty() {
            project.notes.note(HubNote::ValuesNotFollowed { file, keys, reason });
        }
    }
}

/// Names the values that are set or staged with an old port, or that keep it because of a staged edit.
fn note_fixed_values(change: &PlannedEdits, fixed: &[StagedEdit], state: &State, ports: &PortMap) {
    let project = change.project;
    let applied: BTreeSet<_> = change.edits.iter().map(|edit| (&edit.file, &edit.key)).collect();
    let waiting = fixed.iter().filter(|edit| !applied.contains(&(&edit.file, &edit.key)));
    let new_values = fixed.iter().chain(change.remaining).map(|edit| (edit, edit.op.text()));
    let mut by_file = BTreeMap::<_, BTreeSet<_>>::new();
    for (edit, text) in new_values.chain(waiting.map(|edit| (edit, edit.base.as_ref()))) {
        if !edit.is_whole_file()
            && !is_local_port(&project.config, &edit.key)
            && text
                .is_some_and(|it| ports.translate_value(state, &edit.file, &edit.key, it).is_some())
        {
            by_file.entry(edit.file.to_string()).or_default().insert(edit.display_key());
        }
    }
    for (file, keys) in by_file {
        let (keys, reason) = (Vec::from_iter(keys), NotFollowed::Edited);
        project.notes.note(HubNote::ValuesNotFollowed { file, keys, reason });
    }
}

fn edits_between(project: &Project, old: &State, new: &State) -> Result<Vec<StagedEdit>> {
    let mut edits = Vec::new();
    for file in &old.differing_files(new) {
        let document = new.document(file)?;
        if old.content(file).is_none() && new.content(file).is_some_and(has_worktree_header) {
            edits.push(whole_file_edit(project, &document, None));
            continue;
        }
        for (key, op) in old.document(file)?.edits_to_match(&document) {
            edits.push(key_edit(project, old, file, &key, op));
        }
    }
    Ok(edits)
}
