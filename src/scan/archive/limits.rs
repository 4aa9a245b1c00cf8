//! Limits the work for one file, so that a small archive cannot take unlimited time or memory.
//! The messages in `unopened.rs` state these numbers.

use std::cell::Cell;
use std::io::{self, ErrorKind, Read};

use super::unopened::Unopened;

/// A `.tar.gz` counts as two levels.
pub const MAX_DEPTH: usize = 8;
const MAX_MEMBERS: usize = 500_000;

/// A file may unpack to this size, plus `MAX_RATIO` times the bytes that were read from it so far.
/// Real data stays far below that ratio, and a bomb is stopped soon after this size.
const BASE_UNPACKED_SIZE: u64 = 256 << 20;
const MAX_RATIO: u64 = 100;

/// The memory for the secrets of one file, which is enough for about 20,000 of them.
const MAX_MEMORY_FOR_SECRETS: usize = 8 << 20;

/// What one file has used so far, with all archives inside it.
#[derive(Default)]
pub struct Usage {
    packed: Cell<u64>,
    unpacked: Cell<u64>,
    members: Cell<usize>,
    memory_for_secrets: Cell<usize>,
    exceeded: Cell<Option<Unopened>>,
}

impl Usage {
    /// The first limit that the file has passed.
    pub fn exceeded(&self) -> Option<Unopened> {
        self.exceeded.get()
    }

    pub fn add_member(&self) {
        self.members.update(|members| members + 1);
        self.stop_if(self.members.get() > MAX_MEMBERS, Unopened::TooManyMembers);
    }

    pub fn add_secret(&self, memory: usize) {
        self.memory_for_secrets.update(|total| total + memory);
        let is_over = self.memory_for_secrets.get() > MAX_MEMORY_FOR_SECRETS;
        self.stop_if(is_over, Unopened::TooManySecrets);
    }

    fn add_bytes(&self, origin: Origin, count: u64) {
        match origin {
            Origin::File => self.packed.update(|total| total + count),
            Origin::Unpacked => self.unpacked.update(|total| total + count),
            Origin::Stored => {}
        }
        let limit = BASE_UNPACKED_SIZE + MAX_RATIO * self.packed.get();
        self.stop_if(self.unpacked.get() > limit, Unopened::TooLarge);
    }

    fn stop_if(&self, is_over: bool, limit: Unopened) {
        if is_over && self.exceeded().is_none() {
            self.exceeded.set(Some(limit));
        }
    }
}

/// Where the bytes of a reader come from.
#[derive(Clone, Copy)]
pub enum Origin {
    /// The outermost file.
    File,
    /// A decompressor, which can give many more bytes than it reads.
    Unpacked,
    /// A part of other bytes, which are already counted.
    Stored,
}

/// Counts the bytes of a reader. It never fails: at an error or a limit it ends, so that the bytes
/// up to that point are still scanned.
pub struct Metered<'a> {
    source: &'a mut dyn Read,
    origin: Origin,
    usage: &'a Usage,
    pub error: Option<io::Error>,
}

impl<'a> Metered<'a> {
    pub fn new(source: &'a mut dyn Read, origin: Origin, usage: &'a Usage) -> Self {
        Self { source, origin, usage, error: None }
    }
}

impl Read for Metered<'_> {
    fn read(&mut self, out: &mut [u8]) -> io::Result<usize> {
        while self.error.is_none() && self.usage.exceeded().is_none() {
            match self.source.read(out) {
                Ok(count) => {
                    self.usage.add_bytes(self.origin, count as u64);
                    return Ok(count);
                }
                Err(cause) if cause.kind() == ErrorKind::Interrupted => {}
                Err(cause) => self.error = Some(cause),
            }
        }
        Ok(0)
    }
}
