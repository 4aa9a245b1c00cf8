//! Finds template files such as `.env.example`, and the layer that each is copied to.

use std::collections::BTreeSet;
use std::rc::Rc;

use super::description::{commented_key, description_in};
use super::files::is_test_or_tooling;
use super::pattern::Pattern;
use crate::diagnostic::ConfigNote;
use crate::format::{Document, Entry, has_dotenv_name};
use crate::fs::TreePath;
use crate::project::Project;
use crate::resolve::{TEMPLATE_WORDS, is_layer_name, is_template};
use crate::store::State;
use crate::value::Value;

/// A file such as `.env.example`, which lists the variables that a layer should have.
pub struct EnvTemplate {
    pub document: Rc<Document>,
    /// The layer that the template is copied to.
    pub target: TreePath,
}

/// Loads the templates among the `found` files, at most one for each layer. A name with `.example`
/// is preferred. A template that cannot be parsed is skipped with a note.
pub fn load_templates(project: &Project, found: &[TreePath]) -> Vec<EnvTemplate> {
    let mut state = State::default();
    let mut templates = Vec::<EnvTemplate>::new();
    let root = &project.repo().root;
    let mut paths: Vec<_> = found
        .iter()
        .filter(|path| is_template(path) && has_dotenv_name(path) && !is_test_or_tooling(path))
        .collect();
    paths.sort_by_key(|path| {
        (path.parent(), !path.file_name().contains(".example"), path.file_name())
    });
    for path in paths {
        let Some(target) = target_layer(path) else { continue };
        if templates.iter().any(|template| template.target == target) {
            continue;
        }
        // A template comes with the clone, so it is not trusted, and its text is copied into other
        // files. It must not be a symlink to a file outside the work tree.
        if path.resolve_symlinks(root).is_none() {
            project.notes.note(ConfigNote::TemplateOutsideWorkTree { path: path.to_string() });
            continue;
        }
        project.load_files(&mut state, [path]);
        match state.document(path) {
            Ok(document) => {
                if state.content(path).is_some() {
                    templates.push(EnvTemplate { document, target });
                }
            }
            Err(error) => project.notes.note(ConfigNote::InvalidFile { error: error.message }),
        }
    }
    templates
}

/// The layer that a template is copied to, such as `.env.local` for `.env.local.example`.
fn target_layer(template: &TreePath) -> Option<TreePath> {
    let parts: Vec<_> =
        template.file_name().split('.').filter(|part| !TEMPLATE_WORDS.contains(part)).collect();
    template.parent().join(parts.join(".")).filter(is_layer_name)
}

/// Whether a value only tells the user what to fill in, like `<your key>` or `changeme`. A value
/// that works as it is, such as `postgres`, is not a placeholder.
pub fn is_placeholder(value: &Value) -> bool {
    static PLACEHOLDER: Pattern = Pattern::new(
        r"(?i)\A(?:<.*>|\[.*\]|todo|tbd)\z|change.?(?:me|this|it)|replace.?(?:me|this|with)|(?:\A|[^a-z])(?:your|insert|placeholder)[^a-z]|[^a-z]here\z|xxx|\.\.\.|\*\*\*",
    );
    PLACEHOLDER.is_match(value.expose())
}

impl EnvTemplate {
    pub fn path(&self) -> &TreePath {
        &self.document.path
    }

    /// The effective entry for each key, in the order of the file.
    pub fn entries(&self) -> Vec<&Entry> {
        let mut entries: Vec<_> = self.document.by_key().into_values().collect();
        entries.sort_by_key(|entry| entry.line);
        entries
    }

    /// The keys of the template, including keys that are commented out.
    pub fn known_keys(&self) -> BTreeSet<&str> {
        let commented = self
            .document
            .comments
            .iter()
            .filter_map(|span| commented_key(&self.document.text.expose()[span.clone()]));
        self.document.entries.iter().map(|entry| entry.key.as_str()).chain(commented).collect()
    }

    /// The comment after an entry, or else on the lines directly above it. It may be about the
    /// following keys too.
    pub fn comment(&self, entry: &Entry) -> Option<Value> {
        let text = match self.comment_after(entry) {
            Some(comment) => description_in(&[comment]),
            None => {
                let above = self.document.text.expose()[..entry.span.start].lines().rev();
                // An indented comment continues the comment after the key above it.
                let mut block: Vec<_> = above.take_while(|line| line.starts_with('#')).collect();
                block.reverse();
                description_in(&block)
            }
        };
        text.map(Value::new)
    }

    /// The `comment` of an entry, unless it is the heading of a group of keys.
    pub fn description(&self, entry: &Entry) -> Option<Value> {
        let next_line = self.document.text.expose()[entry.span.end..].lines().next().unwrap_or("");
        let is_key_next = next_line.starts_with(|first: char| first.is_alphabetic())
            || commented_key(next_line).is_some();
        self.comment(entry).filter(|_| !is_key_next || self.comment_after(entry).is_some())
    }

    fn comment_after(&self, entry: &Entry) -> Option<&str> {
        let comments = &self.document.comments;
        let next = comments.get(comments.partition_point(|span| span.start < entry.span.start))?;
        (next.start < entry.span.end).then(|| &self.document.text.expose()[next.clone()])
    }
}
