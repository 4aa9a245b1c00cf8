//! Reads the validation schemas in which a project declares its variables. A broken rule stops
//! `git env run`, so a reader reports only what it is sure of, and nothing that is stricter than
//! the library itself.

mod envalid;
mod javascript;
mod javascript_syntax;
mod pydantic;
mod python_syntax;
mod schema;
#[cfg(test)]
mod tests;
mod varlock;
mod zod;

pub use javascript::javascript_schemas;
pub use pydantic::pydantic_schemas;
pub use schema::{EnvFiles, Field, Presence, Schema, ValueRule};
pub use varlock::varlock_schemas;
