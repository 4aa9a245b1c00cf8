//! A parsed file of any format: its text, and the positions of its entries and comments.

mod conflicts;
mod edit;
mod limits;
mod lookup;
mod model;
mod name_index;
mod parse;
#[cfg(test)]
mod tests;

pub(super) use limits::{ENTRY_LIMIT, too_many};
pub use model::Document;
pub(super) use name_index::NameIndex;
