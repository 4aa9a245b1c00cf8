//! `.git-env-allow`: the committed list of findings that are no secret, or are known already.

use std::collections::HashSet;

use serde::Serialize;

use super::{Finding, history, staged, tree};
use crate::error::{Error, Kind, Result};
use crate::format::decode;
use crate::fs::{self, TreePath};
use crate::value::MASK;
use crate::workspace::{Progress, Workspace};

const FILE: &str = ".git-env-allow";
const HEADER: &str =
    "# Findings that `git env scan` lets pass, one on each line. Commit this file.\n";

#[derive(Debug, Serialize)]
pub struct Allowed {
    pub file: &'static str,
    pub allowed: Vec<Finding>,
}

fn read(workspace: &Workspace) -> Result<String> {
    let content =
        workspace.store.read_file(&TreePath::new(FILE).unwrap_or_default())?.unwrap_or_default();
    let unreadable = || Error::new(Kind::Syntax, format!("{FILE} is not text"));
    Ok(decode(content.expose()).ok_or_else(unreadable)?.0)
}

pub(super) fn read_passes(workspace: &Workspace) -> Result<HashSet<String>> {
    let text = read(workspace)?;
    let first_words = text
        .split(['\n', '\r'])
        .filter_map(|line| line.split('#').next()?.split_whitespace().next());
    Ok(first_words.map(str::to_ascii_lowercase).collect())
}

/// Allows findings by their fingerprints, wherever they are: staged, in the files, or in history.
pub fn allow(
    workspace: &Workspace,
    fingerprints: &[String],
    progress: &mut dyn Progress,
) -> Result<Allowed> {
    let (mut missing, mut chosen, mut others) = (fingerprints.to_vec(), Vec::new(), Vec::new());
    for source in 0..3 {
        let scan = match source {
            _ if missing.is_empty() => break,
            0 => staged(workspace)?,
            1 => tree(workspace, &[], progress)?,
            _ => history(workspace, &[], progress)?,
        };
        let (wanted, rest): (Vec<_>, Vec<_>) =
            scan.findings.into_iter().partition(|f| missing.contains(&f.fingerprint));
        missing
            .retain(|fingerprint| wanted.iter().all(|finding| finding.fingerprint != *fingerprint));
        chosen.extend(wanted);
        others.extend(rest.into_iter().map(|finding| finding.fingerprint));
    }
    let known = read_passes(workspace)?;
    let is_known =
        |typed: &String| known.iter().any(|pass| pass.split(':').next() == typed.split('-').next());
    if let Some(typed) = missing.iter().find(|typed| !is_known(typed)) {
        let is_fingerprint =
            typed.len() <= 18 && typed.bytes().all(|b| b.is_ascii_hexdigit() || b == b'-');
        let shown = if is_fingerprint { typed.clone() } else { MASK.to_owned() };
        return Err(Error::new(Kind::Usage, format!("no finding has the fingerprint {shown}"))
            .hint("`git env scan` prints each finding's fingerprint")
            .suggest(typed, others.iter().map(String::as_str)));
    }
    write(workspace, chosen, progress)
}

/// Takes all that is there now as known, so that only new secrets are reported.
pub fn allow_all(
    workspace: &Workspace,
    with_history: bool,
    progress: &mut dyn Progress,
) -> Result<Allowed> {
    let mut findings = tree(workspace, &[], progress)?.findings;
    findings.extend(staged(workspace)?.findings);
    if with_history {
        findings.extend(history(workspace, &[], progress)?.findings);
    }
    write(workspace, findings, progress)
}

fn write(
    workspace: &Workspace,
    mut allowed: Vec<Finding>,
    progress: &mut dyn Progress,
) -> Result<Allowed> {
    let _lock = workspace.lock(progress)?;
    let mut known = read_passes(workspace)?;
    allowed.retain(|finding| known.insert(finding.pass.clone()));
    if allowed.is_empty() {
        return Ok(Allowed { file: FILE, allowed });
    }
    let path = workspace.repo().root.join(FILE);
    if path.is_symlink() {
        return Err(Error::new(
            Kind::Refused,
            format!("{FILE} is a symlink, and is not written through"),
        ));
    }
    let mut text = Some(read(workspace)?).filter(|text| !text.is_empty()).unwrap_or(HEADER.into());
    let newline = &crate::format::newline_of(&text).to_owned();
    if !text.ends_with('\n') {
        text += newline;
    }
    for Finding { pass, rule, path, .. } in &allowed {
        text += &format!("{pass}  # {rule} in {}{newline}", path.escape_debug());
    }
    fs::check_writable(&path, FILE)?;
    fs::replace(&path, text.as_bytes(), 0o644)?;
    Ok(Allowed { file: FILE, allowed })
}
