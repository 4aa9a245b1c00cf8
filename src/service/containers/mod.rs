//! Services that Docker Compose runs: their values, their start, and the containers that already run.

mod affected;
mod compare;
mod env_files;
mod find;
mod from_labels;
mod invocation;
mod plan;
mod running;
mod shared;
mod start;
mod start_order;

pub use affected::{AffectedContainers, affected_containers};
pub(super) use find::{ComposeService, LOOK_TIMEOUT, find_compose_services};
pub(super) use invocation::ComposeInvocation;
pub(super) use plan::{command_inside, plan_containers, plan_inside};
pub(super) use running::{
    ENGINE_TIMEOUT, are_healthy, are_running, check_same_project, command_environment,
    launch_to_stop, with_installed_compose,
};
pub use shared::SharedWith;
pub(super) use shared::{OtherContainer, OtherContainers, project_name};
pub(super) use start::ContainerStart;
pub(super) use start_order::split_by_dependencies;
