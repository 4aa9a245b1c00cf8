//! Flat files: Java's `.properties`, and INI. Each key has its own lines and a text as its value,
//! and no key contains another. `docs/properties-and-ini.md` gives the rules.

mod collector;
mod edit;
mod for_readers;
mod ini;
mod keys;
mod model;
mod properties;
mod rename;
#[cfg(test)]
mod tests;
mod values;

pub use edit::{edit, edit_batch};
pub use ini::{IniReader, Interpolation, other_ini_readings, parse as parse_ini};
pub use keys::normalize_key;
pub use model::FlatFile;
pub use properties::{is_continued, parse as parse_properties};
pub use rename::rename_key;
pub use values::{already_satisfies, raw_value};
