//! The MCP server. Each tool reads its arguments, calls one operation and returns the result.
//!
//! This module enforces the `Policy` that the user chose. The rules for all agents are enforced by
//! the operations themselves, which know that the caller is an agent.

mod call;
mod hints;
mod history_tools;
mod policy;
mod read_tools;
mod server;
mod size_limit;
mod tool;
mod write_tools;

pub use policy::{Policy, Writes};
pub use server::serve;
