//! Reads and extends `.git-env-allow`, the committed list of findings that a scan does not report.

use std::collections::HashSet;

use super::finding::Finding;
use crate::error::{Error, Kind, Result};
use crate::format::{decode, line_ending_of};
use crate::fs::{self, TreePath};
use crate::project::{Progress, Project};

pub const ALLOW_FILE: &str = ".git-env-allow";
const HEADER: &str =
    "# Findings that `git env scan` does not report, one on each line. Commit this file.\n";

/// The text of the file. A missing file reads as empty.
fn read_text(project: &Project) -> Result<String> {
    let path = TreePath::new(ALLOW_FILE).unwrap_or_default();
    let content = project.store.read_file(&path)?.unwrap_or_default();
    let Some(decoded) = decode(content.expose()) else {
        return Err(Error::new(Kind::Syntax, format!("{ALLOW_FILE} is not a text file")));
    };
    Ok(decoded.0)
}

/// The entries of the file in lower case. An entry is the first word of a line, before any comment.
pub fn read_entries(project: &Project) -> Result<HashSet<String>> {
    let text = read_text(project)?;
    let first_words = text
        .split(['\n', '\r'])
        .filter_map(|line| line.split('#').next()?.split_whitespace().next());
    Ok(first_words.map(str::to_ascii_lowercase).collect())
}

/// Adds a line for each of `findings` that the file does not have yet, and returns those findings.
pub fn append(
    project: &Project,
    mut findings: Vec<Finding>,
    progress: &mut dyn Progress,
) -> Result<Vec<Finding>> {
    let _session = project.begin_write(progress)?;
    let mut entries = read_entries(project)?;
    findings.retain(|finding| entries.insert(finding.allow_entry.clone()));
    if findings.is_empty() {
        return Ok(findings);
    }
    let file = project.repo().root.join(ALLOW_FILE);
    if file.is_symlink() {
        let message = format!("{ALLOW_FILE} is a symlink, so git env does not write to it");
        return Err(Error::new(Kind::Refused, message));
    }
    let mut text = read_text(project)?;
    if text.is_empty() {
        text = HEADER.into();
    }
    let newline = &line_ending_of(&text).to_owned();
    if !text.ends_with('\n') {
        text += newline;
    }
    for finding @ Finding { allow_entry, rule, .. } in &findings {
        let path = finding.location();
        text += &format!("{allow_entry}  # {rule} in {}{newline}", path.escape_debug());
    }
    fs::check_writable(&file, ALLOW_FILE)?;
    fs::replace(&file, text.as_bytes(), 0o644)?;
    Ok(findings)
}
