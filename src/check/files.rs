//! Warnings about one dotenv file: who can get at it, and lines that may not mean what they seem to.

use std::collections::BTreeMap;

use super::Problem;
use crate::error::Result;
use crate::format::{
    Document, EncryptionTool, Entry, Loader, Need, Reading, Template, is_encrypted,
};
use crate::fs::TreePath;
use crate::git::Exposure;
use crate::notes::listed;
use crate::secret::Redactor;
use crate::shell::shell_word;
use crate::store::State;
use crate::value::Value;
use crate::workspace::Workspace;

pub fn exposure(
    workspace: &Workspace,
    state: &State,
    file: &TreePath,
    redactor: &Redactor,
) -> Result<Vec<Problem>> {
    let document = state.document(file).ok();
    let secret = document.as_ref().and_then(|document| {
        document.readable_entries().find(|entry| redactor.hides(document, entry))
    });
    let (exposure, word) =
        (workspace.repo().exposure(file)?, shell_word(file.seen_from(&workspace.repo().folder)));
    let warning = |rule, message: String| Problem {
        file: Some(file.clone()),
        ..Problem::warning(rule, message)
    };
    if is_encrypted(file) {
        let is_hidden =
            exposure == Exposure::Ignored && state.vault(file).is_ok_and(|it| it.is_some());
        let problem = warning("ignored", "this file is for sharing, and git ignores it".into());
        return Ok(Vec::from_iter(
            is_hidden.then(|| problem.hint(format!("run `git add -f {word}`"))),
        ));
    }
    let untrack = format!("ignore it, and take it out of git with `git rm --cached {word}`");
    let tool = workspace.encryption_tool(state, file)?;
    let committable = match (exposure, secret) {
        (Exposure::Ignored, _) => None,
        // Git is meant to track this file. Only a secret that the tool left in plain text is at risk.
        _ if tool.is_some() => {
            let partial = tool.filter(|tool| *tool != EncryptionTool::GitCrypt);
            partial.zip(secret).map(|(tool, entry)| {
                warning("tracked", format!("{} is a secret, and is not encrypted", entry.key))
                    .at(file, entry.line, &entry.key)
                    .hint(format!("encrypt it with {}", tool.name()))
            })
        }
        (Exposure::Tracked, Some(entry)) => Some(
            warning("tracked", format!("git tracks this file, and {} is a secret", entry.key))
                .at(file, entry.line, &entry.key)
                .hint(untrack),
        ),
        // Defaults without secrets are often committed on purpose.
        (Exposure::Tracked, None) => file.name().ends_with(".local").then(|| {
            warning("tracked", "git tracks this file, which is meant for one machine".into())
                .hint(untrack)
        }),
        _ => Some(
            warning("not_ignored", "this file is not ignored, so `git add` would take it".into())
                .hint("add it to .gitignore, or run `git env init`"),
        ),
    };
    let mode = state.files.get(file).map_or(0, |file| file.mode & 0o777);
    let is_only_ciphertext = state.encrypted_by(file).is_some() && secret.is_none();
    let is_open = mode & 0o044 != 0 && exposure != Exposure::Tracked && !is_only_ciphertext;
    let readable = is_open.then(|| {
        warning("permissions", format!("this file is readable by others (mode {mode:o})"))
            .hint(format!("run `chmod 600 {word}`"))
    });
    Ok(committable.into_iter().chain(readable).collect())
}

/// Of an encrypted file: that the user cannot read it, or that somebody wrote themselves in.
pub fn access(state: &State, file: &TreePath) -> Result<Vec<Problem>> {
    let Some(vault) = state.vault(file)? else { return Ok(Vec::new()) };
    let problem = |line, message, hint| Problem {
        file: Some(file.clone()),
        line,
        hint,
        ..Problem::error("access", message)
    };
    let forged = vault.intruders().map(|(line, what)| {
        problem(
            Some(line),
            what,
            Some("delete the line, or grant access with `git env key add`".into()),
        )
    });
    Ok(forged
        .chain(vault.key().err().map(|error| problem(None, error.message, error.hint)))
        .collect())
}

pub fn lines(workspace: &Workspace, state: &State, document: &Document) -> Vec<Problem> {
    // The tool that encrypted the file reads it, and no dotenv loader does.
    if document.is_foreign() {
        return Vec::new();
    }
    let (file, known) = (&document.path, workspace.loaders_of(&document.path, state));
    const STRAY: &str = "this line is not an assignment; some loaders pass over it, and others refuse \
        the file; if it continues the value above, join the two lines";
    let stray = |(line, _): &(usize, _)| Problem {
        file: Some(file.clone()),
        line: Some(*line),
        ..Problem::warning("loaders", STRAY.into())
    };
    let (mut problems, mut first_lines) =
        (document.strays.iter().map(stray).collect::<Vec<_>>(), BTreeMap::new());
    for entry in &document.entries {
        let key = &entry.key;
        if let Some(earlier) = first_lines.insert(key, entry.line) {
            problems.push(
                Problem::warning(
                    "duplicate",
                    format!("{key} is a duplicate of line {earlier}, and this one counts"),
                )
                .at(file, entry.line, key),
            );
        }
        problems.extend(
            disagreement(document, entry, &known).map(|problem| problem.at(file, entry.line, key)),
        );
    }
    problems
}

/// What a template comes to if each name in braces has a value of its own.
fn outline(template: &Template) -> Option<Value> {
    let supply = &mut |need: Need| {
        Ok(if let Need::Variable { name, .. } = need {
            Some(Value::new(format!("\0{name}\0")))
        } else {
            None
        })
    };
    template.expand_with(supply).ok()
}

fn disagreement(document: &Document, entry: &Entry, known: &[Loader]) -> Option<Problem> {
    let key = &entry.key;
    if entry.template.needs_git_env() {
        let problem = |loader: &Loader| {
            Problem::warning(
                "loaders",
                format!(
                    "only git env can expand {key}, and {} reads it as text or as empty",
                    loader.title()
                ),
            )
        };
        return known.first().map(|loader| {
            problem(loader).hint("start the app with `git env run` or as a service")
        });
    }
    // Plain dotenv expands nothing and Laravel refuses much, which is news only to those who use them.
    let is_likely = |loader: &&Loader| {
        **loader != Loader::Laravel
            && (**loader != Loader::Dotenv || entry.template.as_literal().is_some())
    };
    let asked: Vec<_> = if known.is_empty() {
        Loader::ALL.iter().filter(is_likely).collect()
    } else {
        known.iter().collect()
    };
    let meant = outline(&entry.template);
    let differs = |loader: &&Loader| !matches!(loader.read(document, entry), Reading::Value(template) if outline(&template) == meant);
    let titles: Vec<_> = asked.into_iter().filter(differs).map(|loader| loader.title()).collect();
    let problem =
        Problem::warning("loaders", format!("{key} is read differently by {}", listed(&titles)));
    (!titles.is_empty()).then(|| {
        problem.hint(format!(
            "`git env set {}` writes a value so that it reads right",
            shell_word(key)
        ))
    })
}
