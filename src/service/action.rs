//! The actions that a user can request for a service.

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ServiceAction {
    Start,
    Stop,
    Restart,
    /// Restart only the services whose values differ from the values in the config files.
    RestartStale,
}
