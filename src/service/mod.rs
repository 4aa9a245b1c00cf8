//! Services, declared or found: starting them, telling when they are up, and which a change affects.

mod add;
mod affected;
mod climb;
mod control;
mod discover;
mod follow;
mod found;
mod inspect;
mod launch;
mod list;
mod logs;
mod order;
mod programs;
mod ready;
mod recover;
mod report;
mod roll;
mod run;
mod secrets;
mod stop;
mod tail;
mod takeover;
mod wait;

pub use add::{Added, add};
pub use affected::{Affected, affected, launched_variables, mention_exited, outsiders};
pub use control::{Controlled, Order, control};
pub use follow::{Listener, Tails, attach};
pub use inspect::{Inspection, inspect};
pub use list::{ServiceInfo, ServiceState, Services, describe, list};
pub use logs::{Logs, logs, mention_place};
pub use report::{Report, Verdict, mention_down};
pub use roll::{aim, named};
pub use run::Runner;
pub use secrets::{is_a_place, secrets};
pub use takeover::{reached, refusal};
