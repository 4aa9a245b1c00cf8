//! A problem that a parser found, with its byte offset in the text.

use crate::error::Kind;
use crate::format::document::{ENTRY_LIMIT, too_many};
use crate::format::nested::tree::DEPTH_LIMIT;

/// The cause for an alias without an anchor. `Edit` matches this text to detect that a change
/// removed an anchor.
pub const NO_ANCHOR: &str = "this alias has no YAML anchor; text that starts with `*` needs quotes";

/// A parse error before it has a path and a line. `at` is the byte offset of the problem.
pub struct ParseFailure {
    pub(super) kind: Kind,
    pub(super) at: usize,
    pub(super) cause: String,
}

impl ParseFailure {
    pub(super) fn syntax(at: usize, cause: impl Into<String>) -> Self {
        Self { kind: Kind::Syntax, at, cause: cause.into() }
    }

    pub fn too_large(at: usize, cause: impl Into<String>) -> Self {
        Self { kind: Kind::TooLarge, at, cause: cause.into() }
    }

    /// Fails if a file has `count` entries or comments, and that is past the limit.
    pub fn check_count(count: usize, things: &str, at: usize) -> Result<(), Self> {
        if count > ENTRY_LIMIT { Err(Self::too_large(at, too_many(things))) } else { Ok(()) }
    }

    pub fn too_deep(at: usize) -> Self {
        Self::too_large(
            at,
            format!("the file is nested deeper than the limit of {DEPTH_LIMIT} levels"),
        )
    }
}
