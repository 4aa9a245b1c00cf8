//! Operations for coding agents. The rules for what an agent may change are checked on every plan,
//! in `transaction/agent_rules.rs`.

mod export;
mod requests;

pub use export::check_export_path;
pub use requests::{RequestOutcome, WaitingRequest, request_variable, waiting_requests};
