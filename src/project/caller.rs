//! Who runs a command, and the options that apply to the whole command.

use std::time::Duration;

use crate::secret::find_tokens;

/// The author name of an agent starts with this prefix.
const AGENT_PREFIX: &str = "mcp:";

/// The user or the agent that runs the command.
#[derive(Clone, Debug)]
pub struct Caller {
    /// The name that the audit log records.
    pub author: String,
    /// An id that the caller chose, to find related entries in the audit log later.
    pub correlation_id: Option<String>,
    /// Whether secrets are shown in full. The audit log records each time that this happens.
    pub reveal: bool,
    /// Whether values are fetched from secret managers even if the cache has them.
    pub refresh: bool,
    /// How long a restarted service may take to become ready. It overrides the service's setting.
    pub ready_timeout: Option<Duration>,
}

impl Caller {
    pub fn user() -> Self {
        Self {
            author: "user".into(),
            correlation_id: None,
            reveal: false,
            refresh: false,
            ready_timeout: None,
        }
    }

    /// A client of the MCP server, which has fewer permissions than the user.
    pub fn agent(client_name: &str) -> Self {
        let sanitize = |c: char| if c.is_alphanumeric() || "_.".contains(c) { c } else { '-' };
        let name: String = client_name.chars().map(sanitize).take(48).collect();
        Self { author: format!("{AGENT_PREFIX}{name}"), ..Self::user() }
    }

    pub fn is_agent(&self) -> bool {
        self.author.starts_with(AGENT_PREFIX)
    }
}

/// Validates a correlation id. It is stored unencrypted and printed, so it must not hold a secret.
pub fn parse_correlation_id(text: &str) -> Result<String, &'static str> {
    if !(1..=200).contains(&text.len()) || !find_tokens(text.as_bytes()).is_empty() {
        return Err("an id must be 1 to 200 bytes long, and must not contain a secret");
    }
    Ok(text.to_owned())
}
