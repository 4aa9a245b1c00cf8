//! Makes the changes that are replayed from other work trees point at the target's ports.

use std::collections::BTreeMap;

use super::port_map::PortMap;
use super::tree::Tree;
use crate::error::Result;
use crate::format::EditOp;
use crate::fs::TreePath;
use crate::git::GitExposure;
use crate::hub::members::{self, MemberKind};
use crate::project::{Project, Selection};
use crate::store::State;

/// The translations of the ports of one work tree.
struct Translations {
    to_target: PortMap,
    /// A committed file is the same for all work trees, so it has the ports of the main one.
    to_main: PortMap,
}

pub struct ReplayPorts<'a> {
    target: &'a Project,
    state: State,
    /// By the id of the work tree that made the change.
    translations: BTreeMap<String, Translations>,
}

impl<'a> ReplayPorts<'a> {
    /// `source` is the work tree whose log is replayed. A member that cannot be read is skipped.
    pub fn load(source: &Project, target: &'a Project, selection: &Selection) -> Result<Self> {
        let mut ports = Self { target, state: State::default(), translations: BTreeMap::new() };
        let mut rules = source.config.rules.values().chain(target.config.rules.values());
        if source.repo().common_dir != target.repo().common_dir || !rules.any(|rule| rule.local) {
            return Ok(ports);
        }
        ports.state = target.load_all_files(selection, &[])?;
        let own = Tree::read(target, &ports.state, &source.config);
        let mut trees = Vec::new();
        let members = members::list(target)?.members;
        for member in members.iter().filter(|member| member.kind != MemberKind::Repository) {
            let Ok(other) = member.open(target, selection) else { continue };
            let Ok(state) = other.project.load_all_files(&other.selection, &[]) else { continue };
            let tree = Tree::read(&other.project, &state, &source.config);
            trees.push((other.project.store.worktree_id().to_owned(), member.kind, tree));
        }
        let main = trees.iter().find(|(_, kind, _)| *kind == MemberKind::Main);
        for (id, _, tree) in trees.iter().filter(|(id, ..)| id != target.store.worktree_id()) {
            let to_main = main.map(|(_, _, main)| tree.ports_to(main)).unwrap_or_default();
            let translations = Translations { to_target: tree.ports_to(&own), to_main };
            ports.translations.insert(id.clone(), translations);
        }
        Ok(ports)
    }

    /// `edit`, which the work tree with the id `worktree` made, as the target needs it.
    pub fn translate(&self, worktree: &str, file: &TreePath, key: &str, edit: EditOp) -> EditOp {
        let Some(translations) = self.translations.get(worktree) else { return edit };
        let [for_target, for_main] = [&translations.to_target, &translations.to_main]
            .map(|ports| ports.translate_edit(&self.state, file, key, edit.clone()));
        let is_tracked =
            || self.target.exposure(&self.state, file).is_ok_and(|it| it == GitExposure::Tracked);
        if for_target != for_main && is_tracked() { for_main } else { for_target }
    }
}
