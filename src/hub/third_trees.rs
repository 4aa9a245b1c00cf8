//! After a sync has replaced a secret, names the work trees that it left with the old secret.

use std::collections::BTreeSet;

use super::members::Member;
use crate::diagnostic::{OtherTreeNote, TreeName};
use crate::edit::{Occasion, load_every_config_file, notes_after_change, notes_or_report};
use crate::error::Result;
use crate::project::Project;
use crate::store::State;

/// The files that the targets had before a sync.
#[derive(Default)]
pub struct TargetsBefore<'a> {
    targets: Vec<(&'a Member, State)>,
}

impl<'a> TargetsBefore<'a> {
    /// Reads nothing unless the repository has a work tree besides a source and a target.
    pub fn read(project: &Project, targets: &[&'a Member]) -> Self {
        if project.other_trees().unwrap_or_default().len() < 2 {
            return Self::default();
        }
        // The sync itself reports a target that cannot be read.
        let read = |member: &&'a Member| Some((*member, load(project, member).ok()?.1));
        Self { targets: targets.iter().filter_map(read).collect() }
    }

    pub fn note_old_secrets(self, project: &Project) {
        let mut named = BTreeSet::new();
        for (member, before) in &self.targets {
            let notes = load(project, member).and_then(|(target, after)| {
                notes_after_change(&target, before, &after, Occasion::Applied)
            });
            for mut note in notes_or_report(project, notes) {
                if let OtherTreeNote::HoldsOldSecret { tree, from, keys, .. } = &mut note {
                    if !named.insert((tree.clone(), keys.clone())) {
                        continue;
                    }
                    // Only the target has the old secret in its backups.
                    *from = Some(TreeName { name: member.name.clone(), path: member.path.clone() });
                }
                project.notes.note(note);
            }
        }
    }
}

fn load(project: &Project, member: &Member) -> Result<(Project, State)> {
    let (tree, _) = project.look_at(member.root())?;
    let state = load_every_config_file(&tree, &State::default())?;
    Ok((tree, state))
}
