//! The environment contract: `harness/config/environment.json`, and three scripts that act on it.
//!
//! A contract is plain JSON here, so that fields which git env does not know pass through it. What
//! the settings say and the schema has no place for travels in `_meta.git_env`, as a merge patch.

mod build;
mod dependencies;
mod merge;
mod read;
mod scripts;
mod scrub;
mod variables;

use serde_json::Value as Json;

pub use build::{Sources, build};
pub use read::{READY_HOST, settings_of};
pub use scripts::scripts;
pub use scrub::pass_secrets_on;

use crate::error::{Error, Kind, Result};
use crate::format::decode;
use crate::fs::{self, TreePath};
use crate::workspace::Workspace;

pub const PATH: &str = "harness/config/environment.json";
const VERSION: &str = "2.0";

pub fn path() -> TreePath {
    TreePath::new(PATH).unwrap_or_default()
}

/// The project's contract, if it has one. An error never quotes it.
pub fn load(workspace: &Workspace) -> Result<Option<Json>> {
    let (root, place) = (&workspace.repo().root, path().under(&workspace.repo().root));
    if path().resolved(root).is_none() {
        return Err(Error::new(Kind::Refused, format!("{PATH} leads outside the work tree")));
    }
    let Some(file) = fs::read_config(&place)?.into_file() else { return Ok(None) };
    let (text, _) = decode(file.content.expose())
        .ok_or_else(|| Error::new(Kind::Syntax, format!("{PATH} is not text")))?;
    let contract: serde_json::Map<_, _> = serde_json::from_str(&text).map_err(|cause| {
        Error::at(Kind::Syntax, PATH, cause.line(), "this is not a valid JSON object")
    })?;
    let major = contract.get("version").and_then(|version| {
        version.to_string().trim_matches('"').split('.').next()?.parse::<u32>().ok()
    });
    if major > Some(2) {
        return Err(Error::new(
            Kind::NewerFormat,
            format!("{PATH} has a newer schema than {VERSION}"),
        ));
    }
    Ok(Some(contract.into()))
}

/// The members of an object, or none.
pub fn members(object: &Json) -> impl Iterator<Item = (&String, &Json)> {
    object.as_object().into_iter().flatten()
}

/// The items of a list, or none.
pub fn items(list: &Json) -> &[Json] {
    list.as_array().map_or(&[], Vec::as_slice)
}

/// An object of the fields that have a value.
pub fn object<const N: usize>(fields: [(&str, Json); N]) -> Json {
    fields.into_iter().filter(|(_, value)| !value.is_null()).collect()
}

/// With its sections in the schema's order, and any others after them.
pub fn text(contract: &Json) -> String {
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
    let mut sections: Vec<_> = members(contract).collect();
    sections.sort_by_key(|(name, _)| {
        SECTIONS.iter().position(|known| known == name).unwrap_or(SECTIONS.len())
    });
    let section = |(name, value): (&String, &Json)| {
        format!("  {}: {}", Json::from(name.as_str()), format!("{value:#}").replace('\n', "\n  "))
    };
    format!("{{\n{}\n}}\n", sections.into_iter().map(section).collect::<Vec<_>>().join(",\n"))
}
