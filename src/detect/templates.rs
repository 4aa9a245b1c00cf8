//! Files such as `.env.example`, and the layers that they stand for.

use std::collections::BTreeSet;
use std::rc::Rc;

use super::pattern::Pattern;
use super::tree::is_aside;
use crate::format::{Document, Entry, has_dotenv_name, line_start};
use crate::fs::TreePath;
use crate::layers::{TEMPLATE_WORDS, is_layer_name, is_template};
use crate::store::State;
use crate::value::Value;
use crate::workspace::Workspace;

pub struct EnvTemplate {
    pub document: Rc<Document>,
    /// The layer that it is copied to.
    pub target: TreePath,
}

/// One for each layer that has any, among the `found` files. Those that do not parse are noted.
pub fn templates(workspace: &Workspace, found: &[TreePath]) -> Vec<EnvTemplate> {
    let (mut state, mut templates) = (State::default(), Vec::<EnvTemplate>::new());
    let root = &workspace.repo().root;
    let mut paths: Vec<_> = found
        .iter()
        .filter(|path| is_template(path) && has_dotenv_name(path) && !is_aside(path))
        .collect();
    paths.sort_by_key(|path| (path.folder(), !path.name().contains(".example"), path.name()));
    for path in paths {
        let parts = path.name().split('.').filter(|part| !TEMPLATE_WORDS.contains(part));
        let target = path.folder().join(parts.collect::<Vec<_>>().join(".")).filter(is_layer_name);
        let Some(target) =
            target.filter(|target| templates.iter().all(|known| known.target != *target))
        else {
            continue;
        };
        // It came with the clone, and its text goes into other files.
        if path.resolved(root).is_none() {
            workspace
                .notes
                .note(format!("{path} leads outside the work tree; going on without it"));
            continue;
        }
        workspace.read_into(&mut state, [path]);
        match state.document(path) {
            Ok(document) => {
                templates.extend(state.content(path).map(|_| EnvTemplate { document, target }))
            }
            Err(error) => workspace.notes.note(format!("{error}; going on without it")),
        }
    }
    templates
}

/// Whether a template's value only says what to put there. `postgres` is a value that works.
pub fn is_placeholder(value: &Value) -> bool {
    static FILLER: Pattern = Pattern::new(
        r"(?i)\A(?:<.*>|\[.*\]|todo|tbd)\z|change.?(?:me|this|it)|replace.?(?:me|this|with)|(?:\A|[^a-z])(?:your|insert|placeholder)[^a-z]|[^a-z]here\z|xxx|\.\.\.|\*\*\*",
    );
    FILLER.is_in(value.expose())
}

impl EnvTemplate {
    pub fn path(&self) -> &TreePath {
        &self.document.path
    }

    /// Those that count, in the file's order.
    pub fn entries(&self) -> Vec<&Entry> {
        let mut entries: Vec<_> = self.document.by_key().into_values().collect();
        entries.sort_by_key(|entry| entry.line);
        entries
    }

    /// Its keys, and those that it shows commented out.
    pub fn known_keys(&self) -> BTreeSet<&str> {
        let commented = self
            .document
            .comments
            .iter()
            .filter_map(|span| commented_key(&self.document.text.expose()[span.clone()]));
        self.document.entries.iter().map(|entry| entry.key.as_str()).chain(commented).collect()
    }

    /// The comment after an entry, or on the line above it.
    pub fn comment(&self, entry: &Entry) -> Option<Value> {
        let (text, comments) = (self.document.text.expose(), &self.document.comments);
        let near = &comments[comments.partition_point(|span| span.end + 2 < entry.span.start)..];
        let is_own = |span: &&std::ops::Range<usize>| {
            span.start > entry.span.start
                || text[line_start(text, span.start)..span.start].trim().is_empty()
                    && !text[span.end..entry.span.start].contains("\n\n")
        };
        let span =
            near.iter().take_while(|span| span.start < entry.span.end).filter(is_own).last()?;
        let words = text[span.clone()].trim_matches(['#', '-', '=', ' ', '\t']);
        (!words.is_empty() && commented_key(&text[span.clone()]).is_none())
            .then(|| Value::new(words))
    }
}

fn commented_key(comment: &str) -> Option<&str> {
    static ASSIGNMENT: Pattern = Pattern::new(r"\A[#\s]+(?:export\s+)?([A-Za-z_][\w.]*)=");
    ASSIGNMENT.capture(comment)
}
