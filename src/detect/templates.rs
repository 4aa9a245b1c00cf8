//! Finds template files such as `.env.example`, and the layer that each is copied to.

use std::collections::BTreeSet;
use std::rc::Rc;

use super::description::{commented_key, description_in};
use super::files::is_test_or_tooling;
use super::pattern::Pattern;
use crate::config::has_app_manifest;
use crate::diagnostic::ConfigNote;
use crate::format::{Document, Entry, TEMPLATE_WORDS, has_dotenv_name, is_other_template_name};
use crate::fs::TreePath;
use crate::project::{Project, environment_of};
use crate::resolve::{is_layer_name, is_template};
use crate::store::State;
use crate::value::Value;

/// A file such as `.env.example`, which lists the variables that a layer should have.
pub struct EnvTemplate {
    pub document: Rc<Document>,
    /// The layer that the template is copied to.
    pub target: TreePath,
}

/// Loads the templates among the `found` files, at most one for each layer. The usual names
/// are preferred. A template that cannot be parsed is skipped with a note.
pub fn load_templates(project: &Project, found: &[TreePath]) -> Vec<EnvTemplate> {
    let mut templates = Vec::<EnvTemplate>::new();
    let mut paths: Vec<_> = found
        .iter()
        .filter(|path| is_template(path) && has_dotenv_name(path) && !is_test_or_tooling(path))
        .collect();
    paths.sort_by_key(|path| {
        let name = path.file_name();
        (path.parent(), is_other_template_name(name), !name.contains(".example"), name)
    });
    for path in paths {
        let Some(target) = target_layer(project, path) else { continue };
        if !templates.iter().any(|template| template.target == target) {
            templates.extend(load_template(project, path, target));
        }
    }
    templates
}

/// The template for the dotenv file `target`, which may not be a layer: its name with an ending
/// such as `.example`.
pub fn template_beside(project: &Project, target: &TreePath) -> Option<EnvTemplate> {
    let paths = TEMPLATE_WORDS.iter().filter_map(|word| TreePath::new(format!("{target}.{word}")));
    paths
        .filter(|path| has_dotenv_name(target) && path.to_path(&project.repo().root).is_file())
        .find_map(|path| load_template(project, &path, target.clone()))
}

fn load_template(project: &Project, path: &TreePath, target: TreePath) -> Option<EnvTemplate> {
    // A template comes with the clone, so it is not trusted, and its text is copied into other
    // files. It must not be a symlink to a file outside the work tree.
    if path.resolve_symlinks(&project.repo().root).is_none() {
        project.notes.note(ConfigNote::TemplateOutsideWorkTree { path: path.to_string() });
        return None;
    }
    let mut state = State::default();
    project.load_files(&mut state, [path]);
    match state.document(path) {
        Ok(document) => state.content(path).map(|_| EnvTemplate { document, target }),
        Err(error) => {
            project.notes.note(ConfigNote::InvalidFile { error: error.message });
            None
        }
    }
}

/// The layer that a template is copied to, such as `.env.local` for `.env.local.example`.
fn target_layer(project: &Project, template: &TreePath) -> Option<TreePath> {
    let (dir, name) = (template.parent(), template.file_name());
    if is_other_template_name(name) {
        // Away from an app, `env.example` is usually for a file that is named `env`.
        let is_for_layer = name.starts_with('.')
            || dir.as_str().is_empty()
            || has_app_manifest(&project.repo().root, &dir);
        return dir.join(".env").filter(|_| is_for_layer);
    }
    let parts: Vec<_> = name.split('.').filter(|part| !TEMPLATE_WORDS.contains(part)).collect();
    dir.join(parts.join(".")).filter(is_layer_name)
}

/// Whether `path` is a layer of every environment, or of development.
pub fn is_development_layer(path: &TreePath) -> bool {
    is_layer_name(path)
        && matches!(environment_of(path.file_name()), None | Some("dev" | "development"))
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

    /// Whether `text` is the `comment` of `key`, or is one line of any comment.
    pub fn has_comment(&self, key: &str, text: &str) -> bool {
        let Document { comments, text: whole, .. } = &*self.document;
        let mut lines = comments.iter().map(|span| &whole.expose()[span.clone()]);
        let own = self.document.get(key).and_then(|entry| self.comment(entry));
        own.is_some_and(|comment| comment.expose() == text)
            || lines.any(|line| line.trim_matches(['#', '-', '=', ' ', '\t', '\r']) == text)
    }

    fn comment_after(&self, entry: &Entry) -> Option<&str> {
        let comments = &self.document.comments;
        let next = comments.get(comments.partition_point(|span| span.start < entry.span.start))?;
        (next.start < entry.span.end).then(|| &self.document.text.expose()[next.clone()])
    }
}
