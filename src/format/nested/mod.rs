//! JSON, YAML and TOML. Each is read into the same tree of spans, and an edit is a splice that is
//! kept only if the text then reads as it should. `docs/formats.md` gives the rules.

mod batch;
mod compare;
mod data;
mod edit;
mod entries;
mod keys;
mod path;
mod places;
mod read;
#[cfg(test)]
mod tests;
mod tree;
mod write;

pub use batch::edit_batch;
pub use data::Type;
pub use path::{Path, Step, is_within, split_assignment, top_of};
pub use read::parse;
pub use tree::Tree;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Syntax {
    Json,
    Yaml,
    Toml,
}

impl Syntax {
    pub fn name(self) -> &'static str {
        match self {
            Self::Json => "JSON",
            Self::Yaml => "YAML",
            Self::Toml => "TOML",
        }
    }
}
