//! `scan allow --import`: converts what gitleaks and detect-secrets were told to allow.
//!
//! An entry for one secret becomes a line of `.git-env-allow`, and a pattern or a rule becomes a
//! setting. In doubt an entry is named and left out, so that the import never allows more than the
//! other tool did.

mod baseline;
mod conversion;
mod gitleaks_config;
mod gitleaks_ignore;
mod gitleaks_kinds;
mod pattern;
mod run;
mod scanned_files;
mod settings_text;
mod sources;

pub use run::{ImportOutcome, import};
