//! Starts, stops and inspects services, and works out which of them a change affects.
//!
//! A service is *declared* if `.git-env.toml` lists it, *recorded* if the store has a record of its
//! start, and *discovered* if it runs in the work tree although git env did not start it. An
//! *external* service is declared with `start`, `stop` and `status` commands, because another
//! program, such as pm2 or Docker, runs its processes.

mod action;
mod add;
mod affected;
mod app_loaders;
mod app_process;
mod attach;
mod command_line;
mod command_recorder;
mod commands;
mod containers;
mod control;
mod crash_messages;
mod crash_watch;
mod declaration;
mod delivery;
mod dependencies;
mod discover;
mod discovered;
mod edit_restart;
mod external_owner;
mod failure_excerpt;
mod fetch;
mod follow;
mod health;
mod inspect;
mod job;
mod launch;
mod launch_diff;
mod launch_environment;
mod list;
mod local_port;
mod log_file;
mod logs;
mod naming;
mod overview;
mod own_fetching;
mod parallel;
mod port_conflicts;
mod prepare;
mod probe;
mod programs;
mod readiness;
mod registry;
mod reloaders;
mod remote_values;
mod report;
mod restart_tracker;
mod rotation;
mod runner;
mod secrets;
mod self_description;
mod service_apps;
mod service_ports;
mod settings_edit;
mod shared_service;
mod sockets;
mod start_job;
mod start_wave;
mod stop;
mod supervisor;
mod tail;
mod takeover;
mod trial;
mod turbo;
mod unattended_check;
mod undeliverable;
mod unread_layers;
mod workers;

pub use action::ServiceAction;
pub use add::{AddOutcome, add};
pub use affected::{
    AffectedService, affected_services, check_unrecorded_services, hint_exited_services,
    launched_variables,
};
pub use attach::attach;
pub use containers::{AffectedContainers, SharedWith, affected_containers};
pub use control::{ControlOutcome, control};
pub use edit_restart::PlannedRestart;
pub use fetch::fetch_for_change;
pub use follow::{LogFollower, LogListener};
pub use inspect::{InspectOptions, Inspection, inspect};
pub use list::{ServiceInfo, ServiceList, ServiceState, describe, list, running_services};
pub use local_port::{has_port_word, is_free_port, is_local_port, is_this_machine};
pub use logs::{Logs, logs, note_log_location};
pub use overview::{RunningService, TreeOverview, TreePort};
pub use registry::{find_service, select_service};
pub use report::{Report, ReportStatus, hint_failed_rollbacks};
pub use restart_tracker::RestartTracker;
pub use runner::Runner;
pub use secrets::{collect_secrets, is_path_variable};
pub use settings_edit::{append_table, edit_settings};
pub use supervisor::supervise;
pub use takeover::{affected_discovered_services, check_takeover};
pub use trial::TrialService;
pub use undeliverable::refuse_undeliverable;
pub use unread_layers::note_unread_layers;
