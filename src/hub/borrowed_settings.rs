//! Lends the source's uncommitted settings to another work tree, which git could not give them.
//!
//! A copy in the work tree would make the merge that brings the committed file fail. An ignore rule
//! would prevent that, but all work trees share it, so the source could no longer add its file.
//! The copy is therefore kept in the store.

use std::path::Path;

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

/// Settings to borrow.
pub struct Loan {
    pub text: String,
    /// The root of the work tree that has them in its file.
    pub source: String,
}

/// The settings that `target` should borrow. A target whose settings file differs for any reason
/// other than the source's missing commit keeps the settings that it has.
pub fn settings_to_lend(source: &Project, target: &Project) -> Result<Option<Loan>> {
    let root = source.repo().root.to_string_lossy().into_owned();
    let loan = match (source.store.borrowed_settings()?, settings_file_text(source)?) {
        (Some(borrowed), _) => Loan { text: borrowed.text, source: borrowed.source },
        (None, Some(text)) => Loan { text, source: root.clone() },
        (None, None) => return Ok(None),
    };
    let own = settings_file_text(target)?;
    let is_wanted = match target.store.borrowed_settings()? {
        // Only the lender renews a loan, for as long as it exists.
        Some(old) => {
            old.text != loan.text && (old.source == root || !Path::new(&old.source).exists())
        }
        None => !is_same_text(&own, &Some(loan.text.clone())),
    };
    if !is_wanted {
        return Ok(None);
    }
    let blob = source.repo().object_reader()?.read(&format!("HEAD:{SETTINGS_FILE}"))?;
    let committed = blob.and_then(|blob| decode(&blob.bytes)).map(|(text, _)| text);
    Ok(is_same_text(&own, &committed).then_some(loan))
}
