//! Declared services: starting them, telling when they are up, and which a change affects.

mod affected;
mod control;
mod launch;
mod list;
mod logs;
mod ready;
mod run;

pub use affected::{Affected, affected, launched_variables, mention_exited, outsiders};
pub use control::{Controlled, Order, control};
pub use list::{ServiceInfo, Services, describe, list};
pub use logs::{Logs, logs, secrets};
pub use run::{Report, Runner, Verdict};
