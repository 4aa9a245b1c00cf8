//! Loads the contract file, and formats a contract for writing.

use serde_json::Value as Json;

use super::json::members;
use crate::error::{Error, Kind, Result};
use crate::format::decode;
use crate::fs::{self, TreePath};
use crate::project::Project;

/// The contract file, relative to the root of the work tree.
pub const PATH: &str = "harness/config/environment.json";
pub const SCHEMA_VERSION: &str = "2.0";
const SCHEMA_MAJOR_VERSION: u32 = 2;

/// The top-level keys in the order of the schema.
const SECTIONS: [&str; 9] = [
    "version",
    "project",
    "runtime",
    "startup",
    "services",
    "env_vars",
    "endpoints",
    "scripts",
    "_meta",
];

/// `PATH` as a `TreePath`.
pub fn path() -> TreePath {
    TreePath::new(PATH).unwrap_or_default()
}

/// The project's contract, or `None` if it has none. An error never contains text from the file.
pub fn load(project: &Project) -> Result<Option<Json>> {
    let root = &project.repo().root;
    if path().resolve_symlinks(root).is_none() {
        return Err(Error::new(
            Kind::Refused,
            format!("{PATH} points outside the work tree through a symlink"),
        ));
    }
    let Some(file) = fs::read_config(&path().to_path(root))?.into_file() else { return Ok(None) };
    let (text, _) = decode(file.content.expose())
        .ok_or_else(|| Error::new(Kind::Syntax, format!("{PATH} is not a text file")))?;
    let contract: serde_json::Map<_, _> = serde_json::from_str(&text).map_err(|cause| {
        Error::at(Kind::Syntax, PATH, cause.line(), "the file is not a valid JSON object")
    })?;
    if contract.get("version").and_then(major_version) > Some(SCHEMA_MAJOR_VERSION) {
        let message = format!("{PATH} has a newer schema than git env supports ({SCHEMA_VERSION})");
        return Err(Error::new(Kind::NewerFormat, message));
    }
    Ok(Some(contract.into()))
}

/// The number before the first dot of `version`, which can be a JSON string or number.
fn major_version(version: &Json) -> Option<u32> {
    version.to_string().trim_matches('"').split('.').next()?.parse().ok()
}

/// Formats the contract with its sections in the order of the schema. Unknown sections come last.
pub fn to_text(contract: &Json) -> String {
    let mut sections: Vec<_> = members(contract).collect();
    sections.sort_by_key(|(name, _)| {
        SECTIONS.iter().position(|known| known == name).unwrap_or(SECTIONS.len())
    });
    let format_section = |(name, value): (&String, &Json)| {
        let indented = format!("{value:#}").replace('\n', "\n  ");
        format!("  {}: {indented}", Json::from(name.as_str()))
    };
    let sections: Vec<_> = sections.into_iter().map(format_section).collect();
    format!("{{\n{}\n}}\n", sections.join(",\n"))
}
