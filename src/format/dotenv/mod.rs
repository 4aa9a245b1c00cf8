//! The dotenv format. It has no standard, so this follows most of the loaders, except that it
//! never cuts text short. `docs/dotenv.md` gives the rules.

mod dialect;
mod edit;
mod insert;
mod parse;
mod references;
mod spell;
#[cfg(test)]
mod tests;

pub use dialect::{Loader, Reading};
pub use edit::{edit, edit_batch};
pub use insert::references_in;
pub use parse::{is_key, is_pasted_token, parse, read_spelling, unquote};
pub use spell::{literal as spell_literal, suits_every_loader};
