//! Lends the source's uncommitted settings to another work tree, which git could not give them.
//!
//! A copy in the work tree would make the merge that brings the committed file fail. An ignore rule
//! would prevent that, but all work trees share it, so the source could no longer add its file.
//! The copy is therefore kept in the store.

use crate::config::{Config, SETTINGS_FILE};
use crate::error::Result;
use crate::format::decode;
use crate::project::Project;

fn settings_file_text(project: &Project) -> Result<Option<String>> {
    let content = project.store.read_file(&Config::path())?;
    Ok(content.and_then(|content| decode(content.expose())).map(|(text, _)| text))
}

/// Git may convert the line endings when it checks a file out.
fn is_same_text(a: &Option<String>, b: &Option<String>) -> bool {
    a.as_ref().map(|text| text.replace('\r', "")) == b.as_ref().map(|text| text.replace('\r', ""))
}

/// The text of the settings that `target` should borrow. A target whose settings file differs for
/// any reason other than the source's missing commit keeps its own settings.
pub fn settings_to_lend(source: &Project, target: &Project) -> Result<Option<String>> {
    let own = settings_file_text(target)?;
    let in_source = settings_file_text(source)?;
    let Some(text) = source.store.borrowed_settings()?.or(in_source) else { return Ok(None) };
    if let Some(borrowed) = target.store.borrowed_settings()? {
        return Ok((borrowed != text).then_some(text));
    }
    if is_same_text(&own, &Some(text.clone())) {
        return Ok(None);
    }
    let blob = source.repo().object_reader()?.read(&format!("HEAD:{SETTINGS_FILE}"))?;
    let committed = blob.and_then(|blob| decode(&blob.bytes)).map(|(text, _)| text);
    Ok(is_same_text(&own, &committed).then_some(text))
}
