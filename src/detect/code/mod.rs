//! Searches the source files in one pass. It uses regular expressions, not parsers.

mod analyze;
mod features;
mod language;
mod reads;
mod requirement;
#[cfg(test)]
mod tests;

pub use analyze::{CodeAnalysis, analyze};
pub use features::{Feature, FeatureMatch};
pub use language::Language;
pub use reads::{VariableRead, is_system_variable};
