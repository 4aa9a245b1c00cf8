//! Nested files: JSON, YAML and TOML. All three are parsed into the same kind of tree, which
//! records text positions. An edit replaces ranges of the text, and is accepted only if the result
//! parses to the intended values. `docs/formats.md` gives the rules.

mod batch;
mod compare;
mod convert;
mod data;
mod edit;
mod entries;
mod failure;
mod keys;
mod list_items;
mod path;
mod read;
mod rename;
mod syntax;
#[cfg(test)]
mod tests;
mod tree;
mod write;

pub use batch::edit_batch;
pub use data::Type;
pub use path::{Path, Step, first_step, is_within, split_assignment};
pub use read::parse;
pub use rename::Occurrence;
pub use syntax::NestedSyntax;
pub use tree::Tree;
