//! `write` and `edit`: new text for a whole file, staged like any other change.

use std::path::PathBuf;

use super::plan::{Observer, Options, Outcome};
use super::propose::{Proposal, Timing, propose};
use super::stage::{check_clashes, files_of, staged_state};
use super::target::Targets;
use super::unmask::unmask;
use crate::error::{Error, Kind, Result};
use crate::format::{Document, Entry, Setting, decode, is_encrypted, line_ranges};
use crate::fs::{self, TreePath};
use crate::notes::listed;
use crate::shell::shell_word;
use crate::store::{Edit, Operation, State};
use crate::value::{Content, MASK, Value};
use crate::workspace::Workspace;

pub fn write(
    workspace: &Workspace,
    file: &TreePath,
    content: &Content,
    timing: Timing,
    options: &Options,
    observer: &mut dyn Observer,
) -> Result<Outcome> {
    let _lock = options.lock(workspace, observer)?;
    let mut staged = workspace.store.stage()?;
    let before = workspace.survey(&[files_of(&staged), vec![file.clone()]].concat())?;
    let new = read_back(workspace, &before, file, content)?;
    // A staged edit of another key stays, since the text was made without knowing of it.
    let old = before
        .document(file)
        .ok()
        .filter(|_| !staged.iter().any(|edit| edit.file == *file && edit.is_whole()));
    let stays = |Edit { key, around, .. }: &Edit| {
        old.as_ref().is_some_and(|old| old.spelling(key) == new.spelling(key))
            && new.keeps_place(key, around.as_ref())
    };
    let replaced: Vec<_> =
        staged.extract_if(.., |edit| edit.file == *file && !stays(edit)).collect();
    if !replaced.is_empty() {
        workspace.notes.note(format!(
            "this replaces what was staged for {}",
            listed(replaced.iter().map(Edit::name))
        ));
    }
    let edits = vec![whole(workspace, &new, before.text(file))];
    propose(
        workspace,
        Proposal {
            operation: Operation::Write,
            before,
            replaced: replaced.len(),
            staged,
            edits,
            timing,
        },
        options,
        observer,
    )
}

pub(super) fn whole(workspace: &Workspace, new: &Document, base: Option<Value>) -> Edit {
    Edit {
        file: new.path.clone(),
        key: new.path.to_string(),
        setting: Setting::Whole(new.text.clone()),
        base,
        around: None,
        author: workspace.caller.author.clone(),
        correlation_id: workspace.caller.correlation_id.clone(),
    }
}

/// The document that `content` asks for in place of the file that `source` has.
fn read_back(
    workspace: &Workspace,
    source: &State,
    file: &TreePath,
    content: &Content,
) -> Result<Document> {
    source.check_editable(file)?;
    is_encrypted(file).then(|| source.opened(file)).transpose()?;
    if let Some(error) = source.unreadable.get(file) {
        return Err(error.clone());
    }
    let (text, _) = decode(content.expose()).ok_or_else(|| {
        Error::new(Kind::Syntax, format!("the new content of {file} is not text"))
    })?;
    // A command that failed before the pipe must not blank a file.
    if text.trim().is_empty() {
        return Err(Error::new(
            Kind::Usage,
            format!("the new content of {file} is empty; nothing was changed"),
        ));
    }
    let old_text = source.text(file).unwrap_or_default();
    let (text, old) = (with_line_ends_of(old_text.expose(), text), source.document(file));
    let new = match &old {
        _ if !text.contains(MASK) => Document::replacing(file, source.content(file), &text),
        Ok(old) => unmask(&workspace.redactor_of(source)?, old, &text),
        Err(error) => {
            Err(Error::new(Kind::Refused, format!("the masks cannot be given values: {error}")))
        }
    };
    // The usual hint is about the file, and this text is not in it.
    let new = new.map_err(|error| {
        if error.kind == Kind::Syntax { Error { hint: None, ..error } } else { error }
    })?;
    check_new_faults(old.as_deref().ok(), &new)?;
    if is_encrypted(file) { Ok(new) } else { new.content().map(|_| new) }
}

/// Tools and editors hand back LF for CRLF, which would make a change of every line.
fn with_line_ends_of(old: &str, text: String) -> String {
    let is_crlf = old.contains("\r\n")
        && line_ranges(old).all(|line| line.end == old.len() || old[line].ends_with("\r\n"));
    if is_crlf && !text.contains('\r') { text.replace('\n', "\r\n") } else { text }
}

/// What is put up with in a file that has it already is still a slip in new text.
fn check_new_faults(old: Option<&Document>, new: &Document) -> Result<()> {
    let is_strict = !new.path.name().ends_with(['c', 'C'])
        && new.comments.is_empty()
        && old.is_none_or(|old| old.trailing_comma().is_none());
    if let Some(line) = new.trailing_comma().filter(|_| is_strict) {
        return Err(Error::at(
            Kind::Syntax,
            &new.path,
            line,
            "not valid JSON: a comma before a closing bracket",
        ));
    }
    let is_new = |entry: &&Entry| {
        old.is_none_or(|old| old.shadowed.iter().all(|known| known.key != entry.key))
    };
    if let Some(entry) = new.shadowed.iter().filter(|entry| !entry.borrowed).find(is_new) {
        return Err(Error::at(
            Kind::Syntax,
            &new.path,
            entry.line,
            "this key is defined again further down",
        ));
    }
    let known = |line: &str| {
        old.is_some_and(|old| {
            old.strays.iter().any(|(_, span)| old.text.expose()[span.clone()] == *line)
        })
    };
    match new.strays.iter().find(|(_, span)| !known(&new.text.expose()[span.clone()])) {
        Some((line, _)) => Err(Error::at(
            Kind::Syntax,
            &new.path,
            *line,
            "this line is neither KEY=VALUE nor a comment",
        )),
        None => Ok(()),
    }
}

/// A private copy of a file, with what is staged for it, for an editor to work on.
pub struct Draft {
    pub file: TreePath,
    /// Outside the work tree and the git directory.
    pub place: PathBuf,
    opened: Content,
    base: Option<Value>,
    source: State,
    /// The staged edits that it holds, and so replaces.
    included: Vec<Edit>,
}

impl Draft {
    /// With no `file`, of the one that a new key would go to.
    pub fn open(workspace: &Workspace, file: Option<TreePath>) -> Result<Self> {
        let mut included = workspace.store.stage()?;
        let files =
            workspace.survey(&[files_of(&included), Vec::from_iter(file.clone())].concat())?;
        let file = file.map_or_else(|| Targets::place_for_new_key(workspace, &files), Ok)?;
        included.retain(|edit| edit.file == file);
        check_clashes(&files, &included)?;
        let source = staged_state(workspace, &files, &included)?;
        let hint = format!(
            "its secrets cannot be masked; mend it with `git env edit --reveal {}`",
            shell_word(&file)
        );
        let text = workspace.shown_file(&source, &file, &hint)?;
        let (opened, place) = (
            Content::new(text.as_str()),
            workspace.store.new_draft(file.name(), text.as_str().as_bytes())?,
        );
        Ok(Self { base: files.text(&file), file, place, opened, source, included })
    }

    /// Returns when the editor does.
    pub fn run_editor(&self, workspace: &Workspace) -> Result<()> {
        crate::process::run_editor(&workspace.repo().editor()?, &self.place)
    }

    fn content(&self) -> Result<Content> {
        Ok(fs::read_config(&self.place)?.into_file().map(|file| file.content).unwrap_or_default())
    }

    pub fn is_untouched(&self) -> bool {
        self.content().is_ok_and(|content| content == self.opened)
    }

    pub fn propose(
        &self,
        workspace: &Workspace,
        timing: Timing,
        options: &Options,
        observer: &mut dyn Observer,
    ) -> Result<Outcome> {
        let new = read_back(workspace, &self.source, &self.file, &self.content()?)?;
        let _lock = options.lock(workspace, observer)?;
        let mut staged = workspace.store.stage()?;
        let (before, count) = (
            workspace.survey(&[files_of(&staged), vec![self.file.clone()]].concat())?,
            staged.len(),
        );
        let is_included = |edit: &Edit| {
            self.included
                .iter()
                .any(|known| (&known.key, &known.setting) == (&edit.key, &edit.setting))
        };
        staged.retain(|edit| edit.file != self.file || !is_included(edit));
        let edits = vec![whole(workspace, &new, self.base.clone())];
        if staged.iter().any(|edit| edit.file == self.file && edit.is_whole()) {
            return Err(Error::new(
                Kind::Conflict,
                format!("other text was staged for {} meanwhile", self.file),
            ));
        }
        check_clashes(&before, &edits)?;
        propose(
            workspace,
            Proposal {
                operation: Operation::Write,
                before,
                replaced: count - staged.len(),
                staged,
                edits,
                timing,
            },
            options,
            observer,
        )
    }

    pub fn discard(self, workspace: &Workspace) -> Result<()> {
        workspace.store.remove_draft(&self.place)
    }
}
