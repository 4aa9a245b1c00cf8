//! Services that Docker Compose runs: their values, their start, and the containers that already run.

mod affected;
mod compare;
mod env_files;
mod find;
mod from_labels;
mod invocation;
mod plan;
mod running;
mod start;
mod start_order;

pub use affected::{AffectedContainers, affected_containers};
pub(super) use find::{ComposeService, LOOK_TIMEOUT, find_compose_services};
pub(super) use invocation::ComposeInvocation;
pub(super) use plan::plan_containers;
pub(super) use running::{
    are_healthy, are_running, check_same_project, command_environment, launch_to_stop,
    with_installed_compose,
};
pub(super) use start::ContainerStart;
pub(super) use start_order::split_by_dependencies;
