//! The source of a sync: reads its files or keys once, and copies them to each target.

use std::collections::BTreeSet;

use super::borrowed_settings::settings_to_lend;
use super::ignored_files::ConfigFiles;
use super::local::{FileKey, Origin, Role, Tree, add_local_rules, remove_keys, withheld_keys};
use super::members::{Member, MemberKind, Members, OpenedMember};
use super::sync_files::FileSync;
use super::sync_request::SyncRequest;
use crate::config::Config;
use crate::diagnostic::HubNote;
use crate::edit::{self, SetRequest, Timing, copy_value};
use crate::error::{Error, Kind, Result};
use crate::format::EditOp;
use crate::fs::TreePath;
use crate::project::{Project, Selection};
use crate::resolve::Resolved;
use crate::secret::{Classifier, Redactor};
use crate::store::{Operation, State};
use crate::transaction::{Observer, Options, Outcome};
use crate::value::{MASK, Value};

/// A key, the source's file that has it, and the edit that sets it in a target.
type KeyEdit = (String, TreePath, EditOp);

/// The member that a sync copies from. It is read once for all targets.
pub struct SyncSource<'a> {
    pub project: Project,
    selection: Selection,
    request: &'a SyncRequest,
    state: State,
    /// The keys that git env wrote for the source alone.
    withheld: Vec<FileKey>,
    /// `state` without those keys.
    copied_state: State,
    /// The files to copy if the request names no keys.
    files: BTreeSet<TreePath>,
    /// For each key that the request names, the edit that sets it in a target.
    key_edits: Vec<KeyEdit>,
    /// The keys whose whole value is secret in the source. A target's settings may not say so.
    secret_keys: BTreeSet<String>,
}

impl<'a> SyncSource<'a> {
    pub fn load(member: OpenedMember, request: &'a SyncRequest) -> Result<Self> {
        let OpenedMember { project, selection } = member;
        let ConfigFiles { mut state, ignored: mut files } =
            ConfigFiles::load(&project, &selection)?;
        project.load_files(&mut state, &request.file);
        state.overrides.clear();

        let environment_files =
            project.scope(&selection, &state).environment_files(&project.config);
        if let Some(requested) = &request.file {
            files.retain(|file| file == requested);
        } else if selection.is_environment_named {
            files.retain(|file| {
                environment_files.iter().any(|other| other.file_name() == file.file_name())
            });
        }
        if files.is_empty() && request.keys.is_empty() {
            project.notes.note(HubNote::NoFilesToCopy);
        }

        let redactor = project.redactor_for_state(&selection, &state)?;
        let secret_keys = fully_secret_keys(&state, &redactor);
        let withheld = withheld_keys(&project, &state)?;
        let mut copied_state = state.clone();
        remove_keys(&mut copied_state, &withheld)?;
        files.retain(|file| {
            copied_state.content(file) == state.content(file)
                || copied_state.document(file).is_ok_and(|document| !document.entries.is_empty())
        });
        let key_edits = Vec::new();
        let mut source = Self {
            project,
            selection,
            request,
            state,
            withheld,
            copied_state,
            files,
            key_edits,
            secret_keys,
        };
        source.key_edits = source.edits_for_requested_keys(&redactor)?;
        Ok(source)
    }

    fn edits_for_requested_keys(&self, redactor: &Redactor) -> Result<Vec<KeyEdit>> {
        let Self { project, selection, state, request, .. } = self;
        // If the request names a file, a syntax error in another layer must not stop the sync.
        let resolved = if request.file.is_none() && !request.keys.is_empty() {
            project.resolve(&project.scope(selection, state), state)?
        } else {
            Resolved::default()
        };
        request.keys.iter().map(|key| self.edit_for_key(key, &resolved, redactor)).collect()
    }

    /// Reads `key` from the requested file, or else from the highest layer that defines it.
    fn edit_for_key(&self, key: &str, resolved: &Resolved, redactor: &Redactor) -> Result<KeyEdit> {
        let Self { project, selection, state, .. } = self;
        let mut definitions = resolved.by_name.get(key).into_iter().flatten().rev();
        let highest_layer = definitions.find_map(|definition| definition.source.file());
        if let Some(file) = self.request.file.as_ref().or(highest_layer) {
            let document = state.readable_document(file)?;
            let key = document.normalize_key(key)?;
            if document.raw_value(&key).is_some() {
                let edit = copy_value(project, selection, state, &document, &key)?;
                return Ok((key, file.clone(), edit));
            }
        }
        let redacted_key = redactor.text(&Value::new(key));
        let documents = Vec::from_iter(state.documents());
        let known_keys = documents
            .iter()
            .filter(|document| document.format().defines_variables())
            .flat_map(|document| &document.entries)
            .map(|entry| &*entry.key);
        let message = format!("{redacted_key} is not set in the source's files");
        Err(Error::new(Kind::UnknownKey, message).suggest(key, known_keys))
    }

    /// The settings of `target`, plus the source's secret keys, local keys and read-only
    /// environments. A work tree on an older branch may not have these settings yet.
    fn config_for_target(&self, target: &Project, mut config: Config) -> Config {
        for key in self.secret_keys.iter().filter(|key| !target.classifier.is_secret_name(key)) {
            config.secrets.insert(key.clone(), true);
        }
        if self.request.is_from_hook {
            // Nobody sees a diff, and the branch that was checked out may be a stranger's.
            for (key, rule) in config.rules.iter_mut().filter(|(_, it)| it.derived.is_some()) {
                let in_source = self.project.config.rules.get(key);
                if in_source.is_none_or(|it| (&it.derived, &it.dirs) != (&rule.derived, &rule.dirs))
                {
                    (rule.local, rule.derived) = (false, None);
                    rule.dirs = in_source.map(|it| it.dirs.clone()).unwrap_or_default();
                    target.notes.note(HubNote::RuleNotInSource { key: key.clone() });
                }
            }
        }
        add_local_rules(&mut config, &self.project.config);
        let is_same_repository = target.repo().common_dir == self.project.repo().common_dir;
        if is_same_repository {
            config.read_only.extend(self.project.config.read_only.iter().cloned());
        }
        config
    }

    /// What `target` is to this source.
    fn role_of(&self, members: &Members, target: &Project) -> Role {
        let repo = target.repo();
        let is_linked = |member: &Member| {
            member.kind == MemberKind::Worktree && repo.root.as_os_str() == member.path.as_str()
        };
        if repo.common_dir != self.project.repo().common_dir {
            Role::OtherRepository
        } else if members.members.iter().any(is_linked) {
            Role::Linked
        } else {
            Role::Main
        }
    }

    /// The local values of the source and of the main work tree, by the rules of `target` too.
    fn origin(&self, members: &Members, role: Role, target: &Project) -> Origin<'_> {
        let (state, withheld) = (&self.copied_state, &self.withheld[..]);
        let mut origin =
            Origin { role, state, withheld, source: Tree::default(), main: Tree::default() };
        if role != Role::OtherRepository && target.config.rules.values().any(|rule| rule.local) {
            origin.source = Tree::read(&self.project, &self.state, &target.config);
            if role == Role::Linked
                && let Ok(main) = members.main().and_then(|it| it.open(target, &self.selection))
                && let Ok(files) = ConfigFiles::load(&main.project, &main.selection)
            {
                origin.main = Tree::read(&main.project, &files.state, &target.config);
            }
        }
        origin
    }

    /// Syncs one target. Adds the files that could not be copied to `failed`.
    pub fn copy_to(
        &self,
        members: &Members,
        member: &OpenedMember,
        options: &Options,
        failed: &mut Vec<TreePath>,
        observer: &mut dyn Observer,
    ) -> Result<Outcome> {
        let OpenedMember { project: target, selection } = member;
        let role = self.role_of(members, target);
        let is_limited = self.request.file.is_some() || self.selection.is_environment_named;
        let mut loan = None;
        if role == Role::Linked && !is_limited && self.request.keys.is_empty() {
            loan = settings_to_lend(&self.project, target)?;
        }
        let config = match &loan {
            Some(loan) => Config::parse(&target.repo().root, &loan.text)?,
            None => target.config.clone(),
        };
        let target_classifier = &Classifier::new(config.secrets.clone(), &config.scan);
        let target = &target.with_config(self.config_for_target(target, config));
        let origin = &self.origin(members, role, target);
        if !self.request.keys.is_empty() {
            return self.copy_keys(origin, target, selection, options, observer);
        }
        let file_sync = FileSync {
            source: &self.project,
            origin,
            files: &self.files,
            is_limited,
            request: self.request,
            target,
            target_classifier,
            target_selection: selection,
            options,
        };
        let outcome = file_sync.run(failed, observer)?;
        if let Some(loan) = loan.filter(|_| outcome.is_success()) {
            if !options.dry_run {
                target.store.borrow_settings(loan.text, loan.source)?;
            }
            target.notes.note(HubNote::BorrowedSettings);
        }
        Ok(outcome)
    }

    /// Sets the requested keys in `target`, except for the keys that are local.
    fn copy_keys(
        &self,
        origin: &Origin,
        target: &Project,
        selection: &Selection,
        options: &Options,
        observer: &mut dyn Observer,
    ) -> Result<Outcome> {
        let (local_edits, edits): (Vec<_>, Vec<_>) =
            self.key_edits.iter().partition(|(key, ..)| target.config.is_local(key));
        if !local_edits.is_empty() {
            let keys = local_edits.into_iter().map(|(key, ..)| key.clone()).collect();
            target.notes.note(HubNote::LocalKeysNotCopied { keys });
        }
        let mut own = Tree::default();
        if origin.source.has_ports() {
            own = Tree::read(target, &ConfigFiles::load(target, selection)?.state, &target.config);
        }
        let ports = origin.source.ports_to(&own);
        let translate = |(key, file, edit): &KeyEdit| {
            (key.clone(), ports.translate_edit(&self.state, file, key, edit.clone()))
        };
        let edits = edits.into_iter().map(translate).collect();
        let request = SetRequest {
            assignments: edits,
            file: self.request.file.clone(),
            everywhere: false,
            timing: if self.request.stage_only { Timing::Stage } else { Timing::Apply },
            operation: Some(Operation::Sync),
            ..SetRequest::default()
        };
        edit::set(target, selection, &request, options, observer)
    }
}

/// The keys whose whole value `redactor` redacts, in any file of `state`.
fn fully_secret_keys(state: &State, redactor: &Redactor) -> BTreeSet<String> {
    let mut keys = BTreeSet::new();
    for document in state.documents() {
        for entry in document.entries.iter() {
            if redactor.raw_value(&document, entry).as_str() == MASK {
                keys.insert(entry.key.clone());
            }
        }
    }
    keys
}
