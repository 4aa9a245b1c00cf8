//! Finds the dotenv files that an app's code names, as in `dotenv.config({ path })` or
//! `load_dotenv(...)`. The code is only read, and is never run.

mod calls;
mod named_files;
mod path_expression;
mod sources;
#[cfg(test)]
mod tests;
pub mod tokens;
mod vite_config;

pub use named_files::{NamedBy, NamedFile, NamedFiles};
