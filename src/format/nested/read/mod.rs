//! Parses text into a tree. An error gives the line and the cause, and never quotes the text.

mod json;
mod toml;
mod yaml;

use super::failure::ParseFailure;
pub use json::value as json_value;
pub use toml::type_of as toml_type;
pub use yaml::type_of as yaml_type;

use super::entries::{Flattened, flatten};
use super::tree::Comments;
use super::{NestedSyntax, Tree};
use crate::error::{Error, Kind, Result};
use crate::format::encoding::{Encoding, line_end, line_number, line_start};
use crate::format::{Document, FileFormat};
use crate::fs::TreePath;
use crate::value::Value;

/// Parses the text of a JSON, YAML or TOML file into a document.
pub fn parse(
    path: &TreePath,
    syntax: NestedSyntax,
    source: Value,
    encoding: Encoding,
) -> Result<Document> {
    let text = source.expose();
    let read = || -> Result<_, ParseFailure> {
        let (tree, comments): (Tree, Comments) = match syntax {
            NestedSyntax::Json => json::parse(text)?,
            NestedSyntax::Yaml => yaml::parse(text)?,
            NestedSyntax::Toml => toml::parse(text)?,
        };
        if !tree[tree.root].is_container() {
            return Err(ParseFailure::syntax(
                tree[tree.root].span.start,
                "the file has a single value and no keys",
            ));
        }
        Ok((flatten(&tree, text)?, tree, comments))
    };
    let (Flattened { effective: entries, shadowed }, tree, comments) =
        read().map_err(|failure| to_error(path, syntax, text, failure))?;
    let format = FileFormat::of(path);
    let path = path.clone();
    let tree = Some(tree);
    let unparsed_lines = Vec::new();
    Ok(Document {
        path,
        text: source,
        entries,
        shadowed,
        comments,
        unparsed_lines,
        decryption_error: None,
        conflicts: None,
        format,
        encoding,
        tree,
        flat: None,
        index: Default::default(),
    })
}

/// Converts a parser failure to an error, and adds the likely cause if the line shows one.
fn to_error(
    path: &TreePath,
    syntax: NestedSyntax,
    text: &str,
    ParseFailure { kind, at, cause }: ParseFailure,
) -> Error {
    let at = text.floor_char_boundary(at);
    if kind != Kind::Syntax {
        return Error::at(kind, path, line_number(text, at), cause);
    }
    // YAML reads `key:` followed by a no-break space as text, and fails only on a later line.
    let at =
        if syntax == NestedSyntax::Yaml { text[..at].rfind(":\u{a0}").unwrap_or(at) } else { at };
    let line = &text[line_start(text, at)..line_end(text, at).0];
    let likely_cause = [
        (
            line.contains('\u{a0}'),
            "a no-break space, which is common in text copied from a web page",
        ),
        (line.contains(['\u{201c}', '\u{201d}', '\u{2018}', '\u{2019}']), "curly quotes"),
        (line.contains(['\u{feff}', '\u{200b}', '\u{1a}']), "an invisible character"),
        (line.starts_with("<<<<<<<") || line.starts_with("======="), "a conflict marker"),
        (syntax == NestedSyntax::Yaml && line.contains("{{"), "a template's `{{`"),
        (syntax == NestedSyntax::Yaml && line.contains("<%"), "ERB, which only Ruby can read"),
        (line.starts_with("```"), "a Markdown code fence"),
    ];
    let likely_cause = likely_cause
        .iter()
        .find(|(applies, _)| *applies)
        .map(|(_, what)| format!("; this line has {what}"));
    let cause = format!("not valid {}: {cause}{}", syntax.name(), likely_cause.unwrap_or_default());
    Error::at(kind, path, line_number(text, at), cause)
}
