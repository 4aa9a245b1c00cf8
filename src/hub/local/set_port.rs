//! `set`, `unset` and `apply`, with the values that follow a local port in the same change.

use super::own_layer::{layer_headers, move_to_ignored_layers};
use super::port_change::follower_edits;
use crate::edit::{self, PlannedEdits, SetRequest, staged_state};
use crate::error::Result;
use crate::project::{Project, Selection};
use crate::service::is_local_port;
use crate::store::State;
use crate::transaction::{Observer, Options, Outcome};

/// Like `edit::set`, but a linked work tree's local value goes into an ignored layer, and the values
/// that point at a local port move with it.
pub fn set(
    project: &Project,
    selection: &Selection,
    request: &SetRequest,
    options: &Options,
    observer: &mut dyn Observer,
) -> Result<Outcome> {
    let redirect = |on_disk: &State, edits: &mut [_]| {
        move_to_ignored_layers(project, selection, request, on_disk, edits)
    };
    edit::set_with_followers(project, selection, request, options, observer, redirect, follow_ports)
}

/// The `edit::Follow` for local values.
pub fn follow_ports(change: &PlannedEdits, on_disk: &mut State) -> Result<Option<State>> {
    let project = change.project;
    let headers = layer_headers(project, on_disk, change.edits)?;
    let has_port = change.edits.iter().any(|edit| is_local_port(&project.config, &edit.key));
    let edits = &[&headers[..], change.edits].concat();
    if !has_port {
        return if headers.is_empty() {
            Ok(None)
        } else {
            staged_state(project, on_disk, edits).map(Some)
        };
    }
    project.load_files(on_disk, &project.ignored_config_files()?);
    let edited = staged_state(project, on_disk, edits)?;
    let followers = follower_edits(&PlannedEdits { edits, ..*change }, on_disk)?;
    staged_state(project, &edited, &followers).map(Some)
}
