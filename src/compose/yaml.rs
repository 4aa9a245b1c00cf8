//! Reads a Compose file into JSON. A `Document` cannot be used for that, because it drops the tags
//! `!reset` and `!override`.
//!
//! Every scalar but null becomes a string. A tagged node becomes a map with the tag as its only key.

use std::collections::{BTreeMap, HashMap};

use granit_parser::{Event, Parser, ScalarStyle, StrInput};
use serde_json::{Map, Value as Json, json};

use crate::error::Result;
use crate::format::{Document, Path, Step, is_within};
use crate::fs::TreePath;
use crate::value::Content;

pub const RESET: &str = "!reset";
pub const OVERRIDE: &str = "!override";

pub struct ComposeFile {
    /// Compose merges the documents of one file as it merges files.
    pub documents: Vec<Json>,
    /// The first line of each service's settings.
    pub lines: BTreeMap<String, usize>,
}

pub fn parse(path: &TreePath, text: &str) -> Result<ComposeFile> {
    // This reports syntax errors without quoting the file, and refuses deep nesting and aliases
    // that expand without end. The reader below relies on that.
    let is_yaml = [".yaml", ".yml"].iter().any(|end| path.as_str().ends_with(end));
    let name = if is_yaml { None } else { TreePath::new(format!("{path}.yaml")) };
    let checked = Document::parse(name.as_ref().unwrap_or(path), &Content::new(text))?;

    let options = granit_parser::options! { max_buffered_comment_events: usize::MAX };
    let parser = Parser::new_from_str_with_options(text, options);
    let mut reader = Reader { parser, anchors: HashMap::new() };
    let mut documents = Vec::new();
    while let Some(event) = reader.next() {
        if matches!(event, Event::DocumentStart { .. }) {
            documents.extend(reader.node().filter(Json::is_object));
        }
    }
    let mut lines = BTreeMap::new();
    for name in documents.iter().filter_map(|it| it["services"].as_object()).flat_map(Map::keys) {
        let key = Path(vec![Step::Name("services".into()), Step::Name(name.clone())]).to_string();
        let first = checked.entries.iter().find(|entry| is_within(&entry.key, &key));
        lines.extend(first.map(|entry| (name.clone(), entry.line)));
    }
    Ok(ComposeFile { documents, lines })
}

struct Reader<'a> {
    parser: Parser<'a, StrInput<'a>>,
    anchors: HashMap<usize, Json>,
}

impl<'a> Reader<'a> {
    fn next(&mut self) -> Option<Event<'a>> {
        loop {
            match self.parser.next_event()?.ok()?.0 {
                Event::Comment { .. } => {}
                Event::StreamEnd { .. } => return None,
                event => return Some(event),
            }
        }
    }

    /// Returns `None` at the end of a list or a map.
    fn node(&mut self) -> Option<Json> {
        let event = self.next()?;
        let anchor = event.anchor_id();
        let tag = event.tag().map(|tag| format!("!{}", tag.suffix()));
        let mut node = match event {
            Event::Scalar { style: ScalarStyle::Plain { implicit: true, .. }, .. } => Json::Null,
            Event::Scalar { value, style: ScalarStyle::Plain { .. }, .. }
                if tag.as_deref() != Some("!str") =>
            {
                plain_scalar(&value)
            }
            Event::Scalar { value, .. } => json!(value),
            Event::Alias { anchor_id, .. } => return self.anchors.get(&anchor_id).cloned(),
            Event::SequenceStart { .. } => std::iter::from_fn(|| self.node()).collect(),
            Event::MappingStart { .. } => self.map().into(),
            _ => return None,
        };
        if let Some(tag) = tag.filter(|tag| tag == RESET || tag == OVERRIDE) {
            node = json!({ tag: node });
        }
        if let Some(anchor) = anchor {
            self.anchors.insert(anchor, node.clone());
        }
        Some(node)
    }

    fn map(&mut self) -> Map<String, Json> {
        let mut map = Map::new();
        while let Some(key) = self.node() {
            match (key.as_str().unwrap_or_default(), self.node().unwrap_or_default()) {
                ("<<", merged) => {
                    let maps = one_or_more(&merged).iter().filter_map(Json::as_object);
                    for (key, value) in maps.flatten() {
                        map.entry(key).or_insert_with(|| value.clone());
                    }
                }
                (key, value) => _ = map.insert(key.to_owned(), value),
            }
        }
        map
    }
}

/// Compose reads numbers and booleans, and writes them in its own way: `1.10` becomes `1.1`.
fn plain_scalar(text: &str) -> Json {
    let digits = text.replace('_', "");
    let radix = [("0x", 16), ("0o", 8), ("0b", 2), ("0", 8), ("", 10)];
    let integer = radix.iter().find_map(|(prefix, radix)| {
        i128::from_str_radix(digits.strip_prefix(prefix)?, *radix).ok()
    });
    let is_numeric = text.starts_with(|c: char| c.is_ascii_digit() || "+-.".contains(c));
    match (text, integer, digits.parse::<f64>()) {
        ("~" | "null" | "Null" | "NULL", ..) => Json::Null,
        ("True" | "TRUE" | "False" | "FALSE", ..) => json!(text.to_lowercase()),
        (_, Some(integer), _) if is_numeric => json!(integer.to_string()),
        (.., Ok(float)) if is_numeric && float.is_finite() => json!(float.to_string()),
        _ => json!(text),
    }
}

/// The items of a list, or else `value` as the only item. Compose accepts both forms.
pub fn one_or_more(value: &Json) -> &[Json] {
    match value {
        Json::Array(items) => items,
        Json::Null => &[],
        only => std::slice::from_ref(only),
    }
}

/// A scalar as text. Compose's own output has numbers and booleans too.
pub fn text_of(value: &Json) -> Option<String> {
    match value {
        Json::String(text) => Some(text.clone()),
        Json::Number(_) | Json::Bool(_) => Some(value.to_string()),
        _ => None,
    }
}
