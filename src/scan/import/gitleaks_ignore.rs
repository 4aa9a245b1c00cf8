//! Converts `.gitleaksignore`, whose lines are `FILE:RULE:LINE` or `COMMIT:FILE:RULE:LINE`.

use super::conversion::Conversion;
use super::gitleaks_kinds::is_finding_of;
use super::scanned_files::{NO_FINDING, NO_SUCH_FILE, ScannedFiles, entry_path};
use super::sources::SourceFile;
use crate::error::Result;
use crate::scan::detect::Occurrence;
use crate::scan::scanner::FileSecrets;

struct Entry<'a> {
    commit: Option<&'a str>,
    path: &'a str,
    rule: &'a str,
    line: usize,
}

impl<'a> Entry<'a> {
    fn parse(text: &'a str) -> Option<Self> {
        let (rest, line) = text.rsplit_once(':')?;
        let (rest, rule) = rest.rsplit_once(':')?;
        let is_id = |id: &str| id.len() >= 40 && id.bytes().all(|byte| byte.is_ascii_hexdigit());
        let (commit, path) = match rest.split_once(':') {
            Some((commit, path)) if is_id(commit) => (Some(commit), path),
            _ => (None, rest),
        };
        Some(Self { commit, path, rule, line: line.parse().ok()? })
    }

    /// A rule that goes by the file's name gives line 0.
    fn covers(&self, found: &Occurrence) -> bool {
        found.line == self.line.max(1) && is_finding_of(self.rule, found)
    }
}

pub fn convert(source: &SourceFile, files: &mut ScannedFiles) -> Result<Conversion> {
    let mut out = Conversion::default();
    let written_in = files.commits_of_lines(source.tree_path.as_ref())?;
    for (index, text) in source.text.lines().map(str::trim).enumerate() {
        if text.is_empty() || text.starts_with('#') {
            continue;
        }
        let item = format!("line {}", index + 1);
        let Some(entry) = Entry::parse(text) else {
            out.leave_out(item, "it is not a fingerprint, so gitleaks ignores it too");
            continue;
        };
        let Some(path) = entry_path(entry.path) else {
            out.leave_out(item, "its path is not relative to the work tree");
            continue;
        };
        let commit = entry.commit.or(written_in.get(text).map(String::as_str));
        let Some(found) = files.secrets(commit, &path)? else {
            out.leave_out(item, NO_SUCH_FILE);
            continue;
        };
        let covered: Vec<_> = found.iter().filter(|found| entry.covers(found)).cloned().collect();
        if covered.is_empty() {
            out.leave_out(item, NO_FINDING);
        } else {
            out.secrets.push(FileSecrets::all_new(path.to_string(), covered));
        }
    }
    Ok(out)
}
