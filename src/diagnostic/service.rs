//! The notes and hints of `service`. Each `service` field is the name of a service.

use std::time::Duration;

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum ServiceNote {
    /// All services that `service start --attach` was showing have ended.
    AllEnded,
    /// `--attach` cannot show the output of a service that was started manually.
    CannotAttach {
        service: String,
    },
    EngineUnreachable,
    /// The new values of a running service cannot be resolved. `cause` is the error's message.
    CannotResolveValues {
        service: String,
        cause: String,
    },
    /// These processes left the service's process tree, so stopping the service did not end them.
    DetachedProcesses {
        service: String,
        pids: Vec<i32>,
    },
    /// A restart replaces the values that the service inherited from its shell.
    InheritedValuesReplaced {
        service: String,
        variables: Vec<String>,
    },
    /// The service did not exit within `timeout` after SIGTERM.
    Killed {
        service: String,
        timeout: Duration,
    },
    /// A running service was removed from the settings, so it cannot be restarted.
    NoLongerDeclared {
        service: String,
    },
    /// `service restart --stale` found no service that runs with old values.
    NoneStale,
    /// With `inherited = "highest"`, the service gets the shell's values of these `variables`, and
    /// not their encrypted or fetched values.
    ShellOverridesFetchedValues {
        service: String,
        variables: Vec<String>,
    },
    /// The service was skipped after another service failed, or after Ctrl-C.
    NotStarted {
        service: String,
    },
    /// The service was started manually, so its output is not in git env's log.
    OutputNotCaptured {
        service: String,
    },
    PortUsedByOtherProcess {
        service: String,
        port: u16,
        pid: i32,
    },
    /// The service is ready, but no longer listens on these ports.
    PortsLost {
        service: String,
        ports: Vec<u16>,
    },
    /// The service's description of itself lists a config file outside the work tree.
    DescribedFileOutsideWorkTree {
        service: String,
    },
    /// A field in the service's description of itself has a value that cannot be used.
    DescribedSettingInvalid {
        service: String,
        field: &'static str,
    },
    RunsInBackground {
        service: String,
        log_path: String,
    },
    /// A stop or restart of all services skips a service that was started manually.
    SkippedUnlessNamed {
        service: String,
    },
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum ServiceHint {
    AvailableServices {
        names: Vec<String>,
    },
    /// Restarting a service that was started manually requires consent.
    ConfirmRestart {
        service: String,
    },
    /// Stopping a service that was started manually requires consent.
    ConfirmStop {
        service: String,
    },
    DeclareManually,
    DeclareService,
    /// The service's command contains a secret, which must not be committed.
    DeclareWithoutSecret,
    /// A rollback could not start these services again.
    DownAfterRollback {
        names: Vec<String>,
    },
    FollowOrStop {
        service: String,
    },
    FreePortAndStart {
        service: String,
    },
    /// The service's command clears the environment before it starts the app.
    KeepEnvironment,
    ShowEnvironmentToPhp,
    RemoveAssignment,
    RemoveOverrideOption {
        source: String,
    },
    ListServices,
    NameOrAddRunning {
        service: String,
    },
    /// turbo hides a variable from a task.
    PassThroughTurbo,
    /// A loader would expand a given value, because `file` sets the same variable.
    RemoveExpandedKey {
        file: String,
    },
    /// git env cannot restart the service. `can_add` says whether `service add` would help.
    RestartOrDeclare {
        service: String,
        can_add: bool,
    },
    /// A loader reads a variable from `file` that must be unset.
    SetOrRemoveLoadedKey {
        file: String,
    },
    /// The service has exited, and a change does not start it again.
    StartExited {
        service: String,
    },
    /// The packages of the task runner `service` get their values if git env starts each of them.
    StartPackagesSeparately {
        service: String,
        needs_declarations: bool,
    },
    /// An app that is not running has layers that its loader does not read.
    StartWithGitEnv,
    ValidNames,
}
