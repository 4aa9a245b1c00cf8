//! Parses YAML. The parser library gives the positions of scalars and brackets. This file finds
//! colons, dashes and the headers of block scalars in the text between those positions.

use std::collections::HashMap;
use std::ops::Range;

use granit_parser::{ErrorKind, Event, Parser, ScalarStyle, ScanError, StrInput, StructureStyle};

use crate::format::encoding::line_end;
use crate::format::nested::failure::{NO_ANCHOR, ParseFailure};
use crate::format::nested::tree::{Body, Comments, DEPTH_LIMIT, Layout, Node, NodeId};
use crate::format::nested::{NestedSyntax, Tree, Type};
use crate::value::{SIZE_LIMIT, Value};

/// The bytes that each node adds to the expanded size of a file, in addition to its text.
const NODE_OVERHEAD: usize = 32;

pub fn parse(text: &str) -> Result<(Tree, Comments), ParseFailure> {
    let options = granit_parser::options! {
        // Match libyaml, which most programs use.
        block_scalar_eof_without_line_feed: true,
        max_buffered_comment_events: usize::MAX,
    };
    let mut reader = Reader {
        text,
        parser: Parser::new_from_str_with_options(text, options),
        tree: Tree::new(NestedSyntax::Yaml, text),
        comments: Vec::new(),
        cursor: 0,
        anchors: HashMap::new(),
        expanded_size: 0,
        alias_size: 0,
    };
    let documents = reader.documents()?;
    let Reader { mut tree, mut comments, .. } = reader;
    tree.root = match documents[..] {
        [] => tree.add(None, Node::new(Body::Map, Layout::Block, 0..0)),
        [only] => only,
        _ => tree.add(
            None,
            Node { children: documents, ..Node::new(Body::List, Layout::MultiDocument, 0..0) },
        ),
    };
    comments.sort_by_key(|comment| comment.start);
    Ok((tree, comments))
}

/// The type of an unquoted scalar. It is a string only if YAML 1.1 and 1.2 both read a string.
pub fn type_of(text: &str) -> Type {
    let is_word = |words: &[&str]| words.iter().any(|word| word.eq_ignore_ascii_case(text));
    let unsigned = text.strip_prefix(['+', '-']).unwrap_or(text);
    if !unsigned.starts_with(|c: char| c.is_ascii_digit() || c == '.') {
        return if text.len() > 5 {
            Type::String
        } else if is_word(&["", "~", "null"]) {
            Type::Null
        } else if is_word(&["true", "false", "yes", "no", "on", "off"]) {
            Type::Bool
        } else {
            Type::String
        };
    }
    let in_radix = |(prefix, radix): (&str, u32)| {
        let digits = unsigned.strip_prefix(prefix).filter(|digits| !digits.is_empty());
        digits.is_some_and(|digits| digits.chars().all(|c| c.is_digit(radix) || c == '_'))
    };
    let shape = text.bytes().map(|byte| if byte.is_ascii_digit() { b'0' } else { byte });
    if unsigned.parse::<f64>().is_ok()
        || unsigned.contains('_') && unsigned.replace('_', "").parse::<f64>().is_ok()
        || [("0x", 16), ("0o", 8), ("0b", 2)].into_iter().any(in_radix)
        || [".inf", ".nan"].iter().any(|word| word.eq_ignore_ascii_case(unsigned))
    {
        Type::Number
    } else if shape.clone().take(10).eq(*b"0000-00-00")
        && shape.skip(10).all(|b| b"0TtZ :.+-".contains(&b))
    {
        Type::Date
    } else {
        Type::String
    }
}

/// An event of the parser, with its position in the text.
type Spanned<'a> = (Event<'a>, Range<usize>);

/// The result of `Reader::look_ahead`.
struct Lookahead {
    /// The offset of the first character that was not skipped.
    start: usize,
    /// The end of the last anchor or tag that was skipped, or the cursor if there was none.
    after_separator: usize,
}

struct Reader<'a> {
    text: &'a str,
    parser: Parser<'a, StrInput<'a>>,
    tree: Tree,
    comments: Comments,
    /// The end of the text that has been processed.
    cursor: usize,
    /// For each anchor whose node is complete, the node and its expanded size.
    anchors: HashMap<usize, (NodeId, usize)>,
    /// The size of all nodes so far, with aliases expanded.
    expanded_size: usize,
    /// The part of `expanded_size` that comes from aliases.
    alias_size: usize,
}

impl<'a> Reader<'a> {
    fn next(&mut self) -> Result<Spanned<'a>, ParseFailure> {
        loop {
            let Some(next) = self.parser.next_event() else {
                return Ok((Event::stream_end(), 0..0));
            };
            let (event, span) = next.map_err(|error| failure(&error))?;
            let span = span.byte_range().unwrap_or_default();
            match event {
                Event::Comment { .. } => self.comments.push(span),
                event => return Ok((event, span)),
            }
        }
    }

    /// Reads all documents, and returns those that are not empty.
    fn documents(&mut self) -> Result<Vec<NodeId>, ParseFailure> {
        let mut documents = Vec::new();
        loop {
            match self.next()? {
                (Event::StreamEnd { .. }, _) => return Ok(documents),
                (Event::DocumentStart { explicit, .. }, span) => {
                    self.cursor = if explicit { span.end } else { span.start };
                    let first = self.next()?;
                    let id = self.node(None, first, 0)?;
                    let is_empty = matches!(self.tree[id].body, Body::Scalar(Type::Null, _));
                    if !is_empty {
                        documents.push(id);
                    }
                }
                _ => {}
            }
        }
    }

    /// Looks past white space and comments after the cursor, and also past anchors and tags if
    /// `skip_properties` is true.
    fn look_ahead(&self, skip_properties: bool) -> Lookahead {
        let bytes = self.text.as_bytes();
        let mut at = self.cursor;
        let mut after_separator = self.cursor;
        loop {
            match bytes.get(at) {
                Some(b' ' | b'\t' | b'\r' | b'\n') => at += 1,
                Some(b'#') => at = line_end(self.text, at).1,
                Some(b'&' | b'!') if skip_properties => {
                    at += bytes[at..].iter().take_while(|b| !b" \t\r\n,]}".contains(b)).count();
                    after_separator = at;
                }
                _ => return Lookahead { start: at, after_separator },
            }
        }
    }

    /// Moves past `mark` if it comes next.
    fn consume(&mut self, mark: char) {
        let at = self.look_ahead(false).start;
        if self.text[at..].starts_with(mark) {
            self.cursor = at + 1;
        }
    }

    fn node(
        &mut self,
        parent: Option<NodeId>,
        (event, span): Spanned,
        depth: usize,
    ) -> Result<NodeId, ParseFailure> {
        let anchor = event.anchor_id();
        let size_before = self.expanded_size;
        let Lookahead { start, mut after_separator } = self.look_ahead(true);
        // If this node has no anchor or tag, an anchor or tag that was skipped belongs to a later
        // key.
        if anchor.is_none() && event.tag().is_none() {
            after_separator = self.cursor;
        }
        let layout_of =
            |style| if style == StructureStyle::Flow { Layout::Inline } else { Layout::Block };
        let node = match event {
            Event::Scalar { value, style, tag, .. } => {
                let tagged = tag.map(|tag| match tag.core_suffix() {
                    Some("int" | "float") => Type::Number,
                    Some("bool") => Type::Bool,
                    Some("null") => Type::Null,
                    _ => Type::String,
                });
                self.expanded_size += value.len();
                self.scalar(&value, style, tagged, span, start, after_separator)
            }
            Event::Alias { anchor_id, .. } => {
                Node::new(self.alias(anchor_id, span.start)?, Layout::Inline, span)
            }
            Event::MappingStart { style, .. } => Node::new(Body::Map, layout_of(style), span),
            Event::SequenceStart { style, .. } => Node::new(Body::List, layout_of(style), span),
            _ => return Err(ParseFailure::syntax(span.start, "expected a value")),
        };
        self.expanded_size += NODE_OVERHEAD;
        let is_indented = node.is_container() && node.layout == Layout::Block;
        self.cursor = if is_indented { after_separator } else { node.span.end };
        ParseFailure::check_count(self.tree.nodes.len(), "entries", node.span.start)?;
        let id = self.tree.add(parent, Node { after_separator, ..node });
        if self.tree[id].is_container() {
            self.children(id, depth + 1)?;
        }
        if let Some(anchor) = anchor {
            self.anchors.insert(anchor, (id, self.expanded_size - size_before));
        }
        Ok(id)
    }

    fn scalar(
        &self,
        value: &str,
        style: ScalarStyle,
        tagged: Option<Type>,
        span: Range<usize>,
        start: usize,
        after_separator: usize,
    ) -> Node {
        let string = || Body::Scalar(tagged.unwrap_or(Type::String), Value::new(value));
        match style {
            ScalarStyle::Plain { implicit, .. } => {
                let (value, span) =
                    if implicit { ("", after_separator..after_separator) } else { (value, span) };
                let kind = tagged.unwrap_or_else(|| type_of(value));
                Node::new(Body::Scalar(kind, Value::new(value)), Layout::Inline, span)
            }
            ScalarStyle::Literal { .. } | ScalarStyle::Folded { .. } => {
                let header = self.text[start..].split([' ', '\t', '\r', '\n']).next().unwrap_or("");
                let whole = &self.text[..span.end.max(start + header.len())];
                // Trailing blank lines belong to a block scalar only if its header has `+`.
                let last = match header.contains('+') {
                    true => whole.trim_end_matches(' ').len() - 1,
                    false => whole.trim_end_matches([' ', '\r', '\n']).len(),
                };
                let last = self.text.floor_char_boundary(last);
                let last = last
                    - usize::from(
                        self.text[..last].ends_with('\r') && self.text[last..].starts_with('\n'),
                    );
                Node::new(string(), Layout::Block, start..line_end(self.text, last).0)
            }
            _ => Node::new(string(), Layout::Inline, span),
        }
    }

    fn alias(&mut self, anchor: usize, at: usize) -> Result<Body, ParseFailure> {
        let endless = || {
            ParseFailure::too_large(
                at,
                "this alias is inside its own YAML anchor, so it would expand forever",
            )
        };
        let (target, expanded_size) = *self.anchors.get(&anchor).ok_or_else(endless)?;
        self.expanded_size += expanded_size;
        self.alias_size += expanded_size;
        if self.alias_size > SIZE_LIMIT {
            return Err(ParseFailure::too_large(
                at,
                format!("aliases expand past the limit of {} MB", SIZE_LIMIT >> 20),
            ));
        }
        Ok(Body::Alias(target))
    }

    fn children(&mut self, id: NodeId, depth: usize) -> Result<(), ParseFailure> {
        if depth > DEPTH_LIMIT {
            return Err(ParseFailure::too_deep(self.tree[id].span.start));
        }
        let is_map = self.tree[id].body == Body::Map;
        let is_inline = self.tree[id].layout == Layout::Inline;
        let close = loop {
            let next = self.next()?;
            if matches!(next.0, Event::MappingEnd { .. } | Event::SequenceEnd { .. }) {
                break next.1;
            }
            if is_inline {
                self.consume(',');
            }
            let start = self.look_ahead(false).start;
            if is_map {
                self.member(id, next, start, depth)?;
            } else {
                if !is_inline {
                    self.consume('-');
                }
                let item = self.node(Some(id), next, depth)?;
                self.tree[item].head = start..start;
            }
        };
        if is_inline && !close.is_empty() {
            self.cursor = close.end;
        } else if let Some(first) = self.tree[id].children.first() {
            self.tree[id].span.start = self.tree[*first].head.start;
        }
        self.tree[id].span.end = self.cursor;
        // Helm's `{{ .Values.x }}` parses as a map, and means text.
        let raw_value = &self.text[self.tree[id].span.clone()];
        if is_inline && raw_value.starts_with("{{") && raw_value.ends_with("}}") {
            self.tree[id].body = Body::Scalar(Type::String, Value::new(raw_value));
            self.tree[id].children.clear();
        } else if is_inline && is_map {
            self.handle_keys_without_colon(id)?;
        }
        Ok(())
    }

    /// Handles keys without a colon between braces. Keys are printed and logged, and such a key is
    /// more likely a value: an item of a set such as `{a, b}`, or `{name:value}` without its space.
    fn handle_keys_without_colon(&mut self, id: NodeId) -> Result<(), ParseFailure> {
        let children = self.tree[id].children.clone();
        let has_no_colon =
            |child: &&NodeId| self.tree[**child].span.end == self.tree[**child].head.end;
        let without_colon: Vec<_> = children.iter().filter(has_no_colon).copied().collect();
        if let Some(typo) =
            without_colon.iter().find(|child| self.tree[**child].name.contains([':', '=']))
        {
            return Err(ParseFailure::syntax(
                self.tree[*typo].head.start,
                "between braces, a key needs a colon and a space",
            ));
        }
        if !without_colon.is_empty() && without_colon.len() == children.len() {
            self.tree[id].body = Body::List;
            for child in without_colon {
                let node = &mut self.tree[child];
                node.body = Body::Scalar(Type::String, Value::new(std::mem::take(&mut node.name)));
                node.span = node.head.clone();
            }
        }
        Ok(())
    }

    fn member(
        &mut self,
        map: NodeId,
        key: Spanned,
        start: usize,
        depth: usize,
    ) -> Result<(), ParseFailure> {
        if self.text[start..].starts_with('?') && key.1.start > start {
            self.cursor = start + 1;
        }
        let name: Box<str> = match key {
            (Event::Scalar { value, anchor_id: 0, .. }, span) if !span.is_empty() => {
                self.cursor = span.end;
                value.into()
            }
            key => {
                let id = self.node(None, key, depth)?;
                match &self.tree[id].body {
                    Body::Scalar(_, text) => text.expose().into(),
                    Body::Alias(_) => self.text[self.tree[id].span.clone()].into(),
                    _ if self.tree[map].layout == Layout::Inline
                        && self.text[..start].ends_with('{') =>
                    {
                        "".into()
                    }
                    // Keys are printed and stored unencrypted, and this key could contain a secret.
                    _ => {
                        return Err(ParseFailure::syntax(
                            start,
                            "a list or a map as a key is not supported",
                        ));
                    }
                }
            }
        };
        let head = start..self.cursor;
        self.expanded_size += name.len();
        self.consume(':');
        let value = self.next()?;
        let id = self.node(Some(map), value, depth)?;
        (self.tree[id].name, self.tree[id].head) = (name, head);
        Ok(())
    }
}

fn failure(error: &ScanError) -> ParseFailure {
    let at = error.marker().byte_offset().unwrap_or(0);
    match error.kind() {
        ErrorKind::RecursionLimitExceeded => ParseFailure::too_deep(at),
        ErrorKind::UnexpectedCharacter { .. } => {
            ParseFailure::syntax(at, "a value that starts with this character needs quotes")
        }
        ErrorKind::UnknownAnchor => ParseFailure::syntax(at, NO_ANCHOR),
        _ => ParseFailure::syntax(at, error.info()),
    }
}
