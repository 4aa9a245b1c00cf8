//! The notes and hints about the repository's other work trees: their ports, their containers, and
//! the old secrets that they hold.

/// Another work tree, as a message names it.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct TreeName {
    /// The name that `hub list` shows.
    pub name: String,
    pub path: String,
}

/// A place in another work tree that holds an old secret.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum SecretPlace {
    Entry {
        file: String,
        key: String,
    },
    /// The work tree at `source` has the same value there, so a sync has nothing to copy yet.
    AlsoInSource {
        file: String,
        key: String,
        source: String,
    },
    /// A comment, an overridden line, or a file that does not parse.
    Text {
        file: String,
    },
    Staged {
        file: String,
    },
    Override {
        key: String,
    },
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum OtherTreeNote {
    /// The commands are part of the note, because an agent gets no hints with a change.
    HoldsOldSecret {
        tree: TreeName,
        /// The work tree that has the new values, if the user is not in it.
        from: Option<TreeName>,
        /// The keys of this work tree that had the secrets.
        keys: Vec<String>,
        /// The places that `hub sync --everywhere` updates.
        synced: Vec<SecretPlace>,
        /// The places that the user must edit.
        manual: Vec<SecretPlace>,
        /// The change is only staged or planned, so the sync has no new value yet.
        is_pending: bool,
        /// The keys to purge in that work tree after the update.
        keys_to_purge: Vec<String>,
    },
    /// `file` has a value of `key` that the source is not known to have had.
    HasOtherValue {
        tree: TreeName,
        /// The work tree that has the new value, if the user is not in it.
        from: Option<TreeName>,
        file: String,
        key: String,
        /// Where to run the sync, if not in the current directory.
        directory: Option<String>,
        /// The option that selects the file, such as `-e`, and its value.
        selector: Option<(&'static str, String)>,
    },
    /// `cause` is the message of the error.
    NotChecked {
        tree: String,
        cause: String,
    },
    SharedContainer {
        container: String,
        tree: String,
    },
    SharedContainerNotStopped {
        container: String,
        tree: String,
    },
    /// `tree` has the port or the container that the `stop` command of `service` would reach.
    StopCommandNotRun {
        service: String,
        tree: String,
    },
    /// A shared container differs from what this work tree's files give.
    SharedContainerKeepsValues {
        container: String,
        tree: String,
    },
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum OtherTreeHint {
    StopService {
        tree: TreeName,
        service: String,
        needs_consent: bool,
    },
    StopProcess {
        pid: i32,
    },
    /// `service` is the service of this work tree that needs the port.
    SetFreePort {
        service: String,
        variable: String,
        free_port: u16,
    },
    MarkPortLocal {
        variable: String,
    },
    /// No variable gives the port. `is_compose` says that the number is in a Compose file.
    UsePortVariable {
        service: String,
        port: u16,
        is_compose: bool,
    },
    /// `project` is the name that both work trees give their Compose project.
    NameComposeProject {
        project: String,
        service: String,
        own_name: String,
    },
    RemoveProjectOption {
        service: String,
    },
    RemoveContainerName {
        container: String,
    },
}
