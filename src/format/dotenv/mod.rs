//! The dotenv format. It has no standard, so git env follows the majority of loaders, except that
//! it never truncates a value. `docs/dotenv.md` gives the rules.

mod dialect;
mod edit;
mod insert;
mod loader;
mod loader_quoting;
mod parse;
mod quote;
mod references;
mod rename;
#[cfg(test)]
mod tests;

pub use edit::{edit, edit_batch};
pub use insert::references_in;
pub use loader::{Loader, LoaderResult};
pub use parse::{
    base64_at_end, is_pasted_line, is_pasted_token, is_variable_name, parse, parse_raw_value,
    unquote,
};
pub use quote::{is_portable_value, quote_literal};
pub use rename::reference_offsets;
