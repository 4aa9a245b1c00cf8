//! Records each save of a config file, reports it, and restarts the services that it affects.
//!
//! `git env watch`, `service start --attach --watch` and the terminal UI each start a `Watch`, and
//! show its events. A watch never writes a config file.
//!
//! A file system event only says that it is time for a *refresh*: one pass that records, reports and
//! checks the files. What has changed is read from the audit log, so it does not matter which command
//! recorded a save, and git env's own changes are never taken for manual edits.

mod edits;
mod engine;
mod errors;
mod event;
mod handle;
mod inbox;
mod outbox;
mod paths;
mod restart;

pub use edits::Edit;
pub use event::Event;
pub use handle::Watch;
