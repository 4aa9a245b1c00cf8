//! From text to a tree. An error says where and what, and never quotes the text.

mod json;
mod toml;
mod yaml;

use std::ops::Range;

pub use json::value as json_value;
pub use toml::type_of as toml_type;
pub use yaml::type_of as yaml_type;

use super::entries::flatten;
use super::tree::DEPTH_LIMIT;
use super::{Syntax, Tree};
use crate::error::{Error, Kind, Result};
use crate::format::Document;
use crate::format::document::{ENTRY_LIMIT, too_many};
use crate::format::encoding::{Encoding, line_end, line_number, line_start};
use crate::fs::TreePath;
use crate::value::Value;

pub struct Fault {
    kind: Kind,
    at: usize,
    cause: String,
}

impl Fault {
    fn syntax(at: usize, cause: impl Into<String>) -> Self {
        Self { kind: Kind::Syntax, at, cause: cause.into() }
    }

    pub fn too_large(at: usize, cause: impl Into<String>) -> Self {
        Self { kind: Kind::TooLarge, at, cause: cause.into() }
    }

    /// Fails if a file has `count` entries or comments, and that is past the limit.
    pub fn check_count(count: usize, things: &str, at: usize) -> Result<(), Self> {
        if count > ENTRY_LIMIT { Err(Self::too_large(at, too_many(things))) } else { Ok(()) }
    }

    pub fn too_deep(at: usize) -> Self {
        Self::too_large(at, format!("it nests past the limit of {DEPTH_LIMIT} levels"))
    }
}

type Comments = Vec<Range<usize>>;

pub fn parse(
    path: &TreePath,
    syntax: Syntax,
    source: Value,
    encoding: Encoding,
) -> Result<Document> {
    let text = source.expose();
    let read = || -> Result<_, Fault> {
        let (tree, comments): (Tree, Comments) = match syntax {
            Syntax::Json => json::parse(text)?,
            Syntax::Yaml => yaml::parse(text)?,
            Syntax::Toml => toml::parse(text)?,
        };
        if !tree[tree.root].is_container() {
            return Err(Fault::syntax(
                tree[tree.root].span.start,
                "this is one value, with no keys",
            ));
        }
        Ok((flatten(&tree, text)?, tree, comments))
    };
    let ([entries, shadowed], tree, comments) =
        read().map_err(|fault| explain(path, syntax, text, fault))?;
    let (path, tree, strays) = (path.clone(), Some(tree), Vec::new());
    Ok(Document {
        path,
        text: source,
        entries,
        shadowed,
        comments,
        strays,
        locked: None,
        encoding,
        tree,
        index: Default::default(),
    })
}

fn explain(path: &TreePath, syntax: Syntax, text: &str, Fault { kind, at, cause }: Fault) -> Error {
    let at = text.floor_char_boundary(at);
    if kind != Kind::Syntax {
        return Error::at(kind, path, line_number(text, at), cause);
    }
    // YAML takes `key:` and a no-break space for text, and only stumbles further down.
    let at = text[..at].rfind(":\u{a0}").filter(|_| syntax == Syntax::Yaml).unwrap_or(at);
    let line = &text[line_start(text, at)..line_end(text, at).0];
    let likely = [
        (line.contains('\u{a0}'), "a no-break space, as text from a web page does"),
        (line.contains(['\u{201c}', '\u{201d}', '\u{2018}', '\u{2019}']), "curly quotes"),
        (line.contains(['\u{feff}', '\u{200b}', '\u{1a}']), "an invisible character"),
        (line.starts_with("<<<<<<<") || line.starts_with("======="), "a conflict marker"),
        (syntax == Syntax::Yaml && line.contains("{{"), "a template's `{{`"),
        (syntax == Syntax::Yaml && line.contains("<%"), "ERB, which only Ruby can read"),
        (line.starts_with("```"), "a fence from Markdown"),
    ];
    let likely =
        likely.iter().find(|(is_so, _)| *is_so).map(|(_, what)| format!("; this line has {what}"));
    let cause = format!("not valid {}: {cause}{}", syntax.name(), likely.unwrap_or_default());
    Error::at(kind, path, line_number(text, at), cause)
}

/// An edit that takes an anchor away is known by this.
pub const NO_ANCHOR: &str = "this alias has no anchor; text that starts with `*` needs quotes";
