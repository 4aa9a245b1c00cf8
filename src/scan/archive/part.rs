//! What the reader of an archive format finds.

use std::io::Read;

use super::limits::Origin;
use super::unopened::Unopened;

pub enum Part<'a> {
    /// Reading `content` fails if the member is damaged.
    Member {
        name: &'a [u8],
        content: &'a mut dyn Read,
        origin: Origin,
    },
    Unopened {
        name: &'a [u8],
        reason: Unopened,
    },
    /// Bytes that belong to no member's content, such as names, comments or a script at the start.
    Other(&'a mut dyn Read),
}

/// Receives each part of an archive, and reads it to its end.
pub type OnPart<'a> = &'a mut dyn FnMut(Part);
