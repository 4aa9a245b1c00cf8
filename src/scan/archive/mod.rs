//! Scans the members of zip, tar and gzip files, also when they are inside each other.
//!
//! Everything is streamed from front to back. So a blob is scanned straight from git's pipe,
//! nothing is written to disk, and memory does not grow with the size of an archive.

mod gzip;
mod limits;
mod lookahead;
mod packing;
mod part;
mod tar_members;
mod unopened;
mod unpacker;
mod zip_members;

pub use packing::{Packing, ends_like_zip};
pub use unopened::Unopened;
pub use unpacker::scan;
