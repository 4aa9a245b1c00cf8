//! Asks the user for the value of a missing secret.

use crate::crypto::random_id;
use crate::diagnostic::TemplateNote;
use crate::error::Result;
use crate::format::EditOp;
use crate::fs::TreePath;
use crate::project::{Project, Questions};
use crate::store::State;
use crate::value::Value;

/// The text of a question, and the kind of value that it asks for.
pub enum Question {
    /// A secret, for which a random test value can be generated.
    Secret(String),
    /// A URL that can contain a password. A random test value would not work.
    Url(String),
}

/// Asks until the answer is valid. Returns `None` if the user skips the question. `file` is the
/// file to which `key` will be written.
pub fn ask_for_value(
    project: &Project,
    file: &TreePath,
    key: &str,
    question: &Question,
    questions: &mut dyn Questions,
) -> Result<Option<EditOp>> {
    let test_value = project.config.rules.get(key).and_then(|rule| rule.test_value.as_ref());
    // The user selects a choice by its first letter.
    let mut choices = vec!["enter it (hidden)"];
    if test_value.is_some() || matches!(question, Question::Secret(_)) {
        choices.push("test value");
    }
    choices.extend(["file that holds it", "skip"]);
    let (Question::Secret(text) | Question::Url(text)) = question;
    loop {
        let answer = match questions.choose(text, &choices)? {
            'e' => questions.ask_hidden_line(key)?.map(EditOp::Literal),
            't' => {
                let value = match test_value {
                    Some(value) => value.clone(),
                    None => format!("test-{}", random_id::<16>()?),
                };
                Some(EditOp::Literal(Value::new(value)))
            }
            'f' => questions
                .ask_line("Path of the file (or PATH:KEY to use one value from the file)")?
                .and_then(|answer| file_reference(project, file, key, &answer)),
            _ => return Ok(None),
        };
        let Some(answer) = answer else { continue };
        match answer.check(key) {
            Ok(()) => return Ok(Some(answer)),
            Err(error) => project.notes.note(error),
        }
    }
}

/// Converts an answer of the form `PATH` or `PATH:KEY` to a `$file:` reference for `key` in `file`.
/// Returns `None`, and reports a note, if no value can be read through the reference.
fn file_reference(project: &Project, file: &TreePath, key: &str, answer: &Value) -> Option<EditOp> {
    let (path, explicit_key) = match answer.expose().split_once(':') {
        Some((path, key)) => (path, Some(key)),
        None => (answer.expose(), None),
    };
    let path = path_for_reference(project, file, path);
    let is_readable = |target: &str| {
        project.sources.file_value(file, &Value::new(target), &State::default()).is_ok()
    };
    // Without an explicit key, prefer the key with the same name, and else use the whole file.
    let with_key = format!("{path}:{}", explicit_key.unwrap_or(key));
    let target = if explicit_key.is_some() || is_readable(&with_key) { with_key } else { path };
    if !is_readable(&target) {
        // The error is not shown, because it contains the path, and the user may have typed the
        // secret instead of a path.
        project.notes.note(TemplateNote::AnswerFileUnreadable { variable: key.to_owned() });
        return None;
    }
    Some(EditOp::Template(Value::new(format!("$file:{target}"))))
}

/// The user types a path relative to the current directory, but a reference is relative to the
/// directory of `file`. A path outside the work tree becomes absolute, unless it starts with `~`.
fn path_for_reference(project: &Project, file: &TreePath, typed_path: &str) -> String {
    if typed_path.starts_with('~') {
        return typed_path.to_owned();
    }
    if let Ok(in_work_tree) = project.to_tree_path(typed_path.as_ref()) {
        return in_work_tree.relative_to(&file.parent());
    }
    match std::path::absolute(typed_path) {
        Ok(absolute) => absolute.display().to_string(),
        Err(_) => typed_path.to_owned(),
    }
}
