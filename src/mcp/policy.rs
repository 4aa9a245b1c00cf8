//! What the user allowed when starting the server.

/// What the tools may do with a change.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Writes {
    /// Changes are applied at once.
    Apply,
    /// Changes are only staged, and the user applies them.
    Stage,
    /// No tool that writes is offered.
    Never,
}

/// The limits that the flags of `git env mcp` set for every tool call.
#[derive(Clone, Debug)]
pub struct Policy {
    pub writes: Writes,
    /// Whether a tool may return secrets when the agent asks for them.
    pub allows_reveal: bool,
    /// The environment that was named with `-e`.
    pub environment: Option<String>,
}
