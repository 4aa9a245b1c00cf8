//! A value on its way from one file to another, which other rules may read.

use crate::error::{Error, Kind, Result};
use crate::format::{Document, Reading, Setting};
use crate::shell::shell_word;
use crate::store::State;
use crate::workspace::Workspace;

/// The setting that gives another file what `key` is in `document`, references and all.
pub fn portable(
    workspace: &Workspace,
    state: &State,
    document: &Document,
    key: &str,
) -> Result<Setting> {
    let spelled = document.spelling(key).map_or(Setting::Unset, Setting::Spelled);
    let Some(entry) = document.get(key).filter(|_| !document.is_nested()) else {
        return Ok(spelled);
    };
    entry
        .template
        .as_file()
        .map(|place| workspace.check_copy(&document.path, place))
        .transpose()?;
    let loader = workspace.loaders_of(&document.path, state).first().copied();
    let template = match loader.map(|loader| loader.read(document, entry)) {
        Some(Reading::Value(template)) if !entry.template.needs_git_env() => template,
        _ => entry.template.clone(),
    };
    if !template.is_constant() {
        return Ok(spelled);
    }
    let (read, whole) = (template.alone(), entry.template.alone());
    match loader.filter(|_| read != whole && whole.expose().starts_with(read.expose())) {
        None => Ok(Setting::Literal(read)),
        Some(loader) => {
            let cause = format!(
                "{} reads only the start of {key}, so it is not clear what to copy",
                loader.title()
            );
            Err(Error::at(Kind::Refused, &document.path, entry.line, cause)
                .hint(format!("first give it its value with `git env set {}`", shell_word(key))))
        }
    }
}
