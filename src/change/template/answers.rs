//! Asks for a secret that is missing.

use crate::crypto::random_id;
use crate::error::Result;
use crate::format::Setting;
use crate::fs::TreePath;
use crate::layers::Surroundings;
use crate::store::State;
use crate::value::Value;
use crate::workspace::{Questions, Workspace};

pub enum Question {
    Secret(String),
    /// A URL that may have a password in it, and that cannot be made up.
    Address(String),
}

/// `file` is where the answer will stand. `None` if it is skipped.
pub fn ask(
    workspace: &Workspace,
    file: &TreePath,
    key: &str,
    question: &Question,
    questions: &mut dyn Questions,
) -> Result<Option<Setting>> {
    let declared = workspace.config.rules.get(key).and_then(|rule| rule.test_value.clone());
    let mut choices = vec!["enter it (hidden)", "test value", "file that holds it", "skip"];
    choices.retain(|choice| {
        *choice != "test value" || declared.is_some() || matches!(question, Question::Secret(_))
    });
    let (Question::Secret(question) | Question::Address(question)) = question;
    loop {
        let answer = match questions.choose(question, &choices)? {
            'e' => questions.hidden(key)?.map(Setting::Literal),
            't' => {
                let made_up = || random_id::<16>().map(|digits| format!("test-{digits}"));
                Some(Setting::Literal(Value::new(declared.clone().map_or_else(made_up, Ok)?)))
            }
            'f' => questions
                .line("PATH, or PATH:KEY for one value in it")?
                .and_then(|typed| pointer(workspace, file, key, &typed)),
            _ => return Ok(None),
        };
        match answer.map(|setting| setting.check(key).map(|()| setting)) {
            Some(Ok(setting)) => return Ok(Some(setting)),
            Some(Err(error)) => workspace.notes.note(error.message),
            None => {}
        }
    }
}

/// `$file:` for what was typed, if that gives a value.
fn pointer(workspace: &Workspace, file: &TreePath, key: &str, typed: &Value) -> Option<Setting> {
    let (path, inner) = typed
        .expose()
        .split_once(':')
        .map_or((typed.expose(), None), |(path, key)| (path, Some(key)));
    // It is typed from the current folder, and read from the file's.
    let inside = workspace.path(path.as_ref()).ok().filter(|_| !path.starts_with('~'));
    let outside = || {
        std::path::absolute(path)
            .ok()
            .filter(|_| !path.starts_with('~'))
            .map(|path| path.display().to_string())
    };
    let path = inside
        .map(|path| path.seen_from(&file.folder()))
        .or_else(outside)
        .unwrap_or(path.to_owned());
    let read = |place: &String| workspace.file(file, &Value::new(place), &State::default());
    let keyed = format!("{path}:{}", inner.unwrap_or(key));
    let place = if inner.is_some() || read(&keyed).is_ok() { keyed } else { path };
    match read(&place) {
        Ok(_) => Some(Setting::Template(Value::new(format!("$file:{place}")))),
        // What was typed may have been the secret itself, so the error's own words are not shown.
        Err(_) => {
            workspace.notes.note(format!("no value for {key} could be read from there"));
            None
        }
    }
}
