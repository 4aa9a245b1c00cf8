//! The steps that turn the files that a sync has copied into the target's own files.

use std::collections::BTreeSet;

use super::code_defaults::CodeDefaults;
use super::derive::Deriver;
use super::follow::{follow_in_place, override_shared_values};
use super::free_ports::{PortChooser, ports_of_other_members};
use super::generated::{
    FileKey, derived_keys, override_fingerprints, remove_keys, written_overrides,
};
use super::own_addresses::keep_own_addresses;
use super::places::Place;
use super::port_map::PortMap;
use super::ports::{LocalPort, local_ports, named_ports};
use super::tree::Tree;
use super::writer::Writer;
use crate::error::Result;
use crate::fs::{Lock, TreePath};
use crate::project::Selection;
use crate::service::is_local_port;
use crate::store::State;

#[derive(Clone, Copy, PartialEq)]
pub enum Role {
    /// The main work tree keeps the local values that it has, and gets no others.
    Main,
    /// A linked work tree needs its own value for everything that is local.
    Linked,
    /// The source is in another repository, whose ports mean nothing in the target. Only the ports
    /// in new files move.
    OtherRepository,
}

/// The local values that the target of a sync is compared with.
pub struct Origin<'a> {
    pub role: Role,
    /// The files that are copied.
    pub state: &'a State,
    /// The source's keys that `state` leaves out.
    pub withheld: &'a [FileKey],
    pub source: Tree,
    pub main: Tree,
}

/// What is left to do when the files are written.
#[derive(Default)]
pub struct Pending {
    /// While it is held, no other sync chooses ports. That sync then sees the new ones.
    _ports_lock: Option<Lock>,
    /// The fingerprints of the derived values, to store if the sync succeeds.
    pub derived: BTreeSet<String>,
}

pub struct LocalSync<'a> {
    writer: Writer<'a>,
    selection: &'a Selection,
    origin: &'a Origin<'a>,
    overrides: Vec<FileKey>,
}

impl<'a> LocalSync<'a> {
    pub fn new(writer: Writer<'a>, selection: &'a Selection, origin: &'a Origin) -> Result<Self> {
        let overrides = written_overrides(writer.project, writer.before)?;
        Ok(Self { writer, selection, origin, overrides })
    }

    /// Whether `key` is a port or a derived value, for which a work tree gets its own value.
    pub fn manages(&self, key: &str) -> bool {
        let config = &self.writer.project.config;
        self.origin.role != Role::OtherRepository
            && (is_local_port(config, key)
                || config.rules.get(key).is_some_and(|rule| rule.derived.is_some()))
    }

    /// Whether the managed `key` may be added to `file`. It must not hide the target's own value.
    pub fn accepts(&self, file: &TreePath, key: &str) -> bool {
        let Writer { project, before, .. } = self.writer;
        let scope = project.scope_in_environment(&file.parent(), None, None, before);
        let mut layers = scope.layers(&project.config, before);
        layers.retain(|layer| layer.parent() == file.parent());
        let has_own_value = layers.contains(file)
            && layers.iter().any(|layer| self.writer.had_own_value(layer, key));
        self.origin.role == Role::Linked && !has_own_value
    }

    /// Whether git env wrote `key` to `file` for the source or the target alone.
    pub fn is_generated(&self, file: &TreePath, key: &str) -> bool {
        let mut keys = self.overrides.iter().chain(self.origin.withheld);
        keys.any(|(other_file, other_key)| other_file == file && other_key == key)
    }

    /// Gives the target its own values in `state`, which has the copied files. `symlinks` are the
    /// links that the sync will create.
    pub fn finish(
        mut self,
        symlinks: BTreeSet<TreePath>,
        is_dry_run: bool,
        state: &mut State,
    ) -> Result<Pending> {
        self.writer.symlinks = symlinks;
        let Self { writer, selection, origin: Origin { source, main, .. }, .. } = &self;
        let project = writer.project;
        self.remove_foreign_values(state)?;
        if !project.config.rules.values().any(|rule| rule.local) && self.overrides.is_empty() {
            return Ok(Pending::default());
        }
        let places = &Place::list(project, state);
        let copied = local_ports(project, state, places);
        let (moving, kept): (Vec<_>, Vec<_>) = copied
            .iter()
            .map(|port| self.without_inherited_number(port))
            .partition(|port| self.must_move(port, state));
        let mut pending = Pending::default();
        if !moving.is_empty() {
            if !is_dry_run {
                pending._ports_lock = Some(project.store.lock_ports()?);
            }
            let mut reserved = ports_of_other_members(project, selection)?;
            reserved.extend(named_ports(project, state, places));
            let mut chooser = PortChooser::new(reserved);
            for port in kept.iter().filter(|port| self.is_own(port)) {
                for other in source.ports.iter().chain(&main.ports) {
                    if other.is_same(port) && other.number != port.number {
                        chooser.keep(other.number, port);
                    }
                }
            }
            chooser.move_ports(writer, places, &moving, state)?;
        }

        let ports = local_ports(project, state, places);
        let from_source = PortMap::between(&source.ports, &ports);
        let moved = PortMap::between(&copied, &ports);
        let earlier = written_overrides(project, state)?;
        follow_in_place(writer, self.origin.state, &from_source, &moved, state)?;
        if self.origin.role != Role::OtherRepository {
            keep_own_addresses(writer, &ports, &moved, state)?;
        }
        if self.origin.role == Role::Linked {
            let ports = &PortMap::between(&main.ports, &ports).with_overridden(&ports);
            if writer.only_files.is_none() {
                let mut overrides = override_shared_values(writer, places, ports, &earlier, state)?;
                if !moving.is_empty() {
                    let code = CodeDefaults::read(project, state, places)?;
                    overrides
                        .extend(code.write_overrides(writer, selection, places, ports, state)?);
                }
                if !is_dry_run {
                    let fingerprints = override_fingerprints(state, &overrides);
                    project.store.add_local_fingerprints(fingerprints)?;
                }
            }
            let (others, earlier) = (&[source, main], &derived_keys(project, writer.before)?);
            let deriver = Deriver { writer, selection, places, others, ports, earlier };
            pending.derived = deriver.write_values(state)?;
        }
        Ok(pending)
    }

    /// Removes the source's own values from the new files. A file that has nothing else is dropped.
    fn remove_foreign_values(&self, state: &mut State) -> Result<()> {
        let config = &self.writer.project.config;
        for document in Vec::from_iter(state.documents()) {
            let file = &document.path;
            if self.writer.before.content(file).is_some() {
                continue;
            }
            let keys = config.rules.keys().filter(|key| document.get(key).is_some());
            let keys = keys.filter(|key| self.manages(key) && !self.accepts(file, key));
            let keys: Vec<_> = keys.map(|key| (file.clone(), key.clone())).collect();
            remove_keys(state, &keys)?;
            if !keys.is_empty() && state.document(file)?.entries.is_empty() {
                state.files.remove(file);
            }
        }
        Ok(())
    }

    /// A service that is added later inherits the `PORT` that an earlier sync wrote for a directory
    /// above it. In the main work tree it has its default, so here it needs a number of its own.
    fn without_inherited_number(&self, port: &LocalPort) -> LocalPort {
        let mut in_main = self.origin.main.ports.iter().filter(|it| it.key == port.key);
        let parent = port.file.as_ref().map(TreePath::parent).filter(|it| *it != port.location);
        let default = in_main.clone().find(|it| it.is_same(port) && it.file.is_none());
        let of_parent = in_main.find(|it| Some(&it.location) == parent.as_ref());
        match default.zip(of_parent) {
            Some((default, of_parent)) if default.number != of_parent.number => {
                LocalPort { place: port.place, ..default.clone() }
            }
            _ => port.clone(),
        }
    }

    /// Whether the port was in one of the target's ignored files before the sync.
    fn is_own(&self, port: &LocalPort) -> bool {
        port.file.as_ref().is_some_and(|file| self.writer.had_own_value(file, &port.key))
    }

    fn must_move(&self, port: &LocalPort, state: &State) -> bool {
        let writer = &self.writer;
        let is_writable = port.file.as_ref().is_some_and(|file| writer.can_write(state, file));
        let can_be_overridden = port.place.is_some() && writer.only_files.is_none();
        if port.is_reference || !(is_writable || can_be_overridden) {
            return false;
        }
        match self.origin.role {
            Role::Main => false,
            Role::OtherRepository => is_writable && !self.is_own(port),
            // The value was copied before its rule made it local, so it is still another tree's.
            Role::Linked if self.is_own(port) => {
                let mut others = self.origin.source.ports.iter().chain(&self.origin.main.ports);
                !port.file.as_ref().is_some_and(|file| writer.is_excluded(file))
                    && others.any(|other| other.is_same(port) && other.number == port.number)
            }
            Role::Linked => true,
        }
    }
}
