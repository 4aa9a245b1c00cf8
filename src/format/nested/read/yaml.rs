//! YAML. The parser gives the spans of scalars and brackets; colons, dashes and the headers of block
//! scalars are found in the gaps between those.

use std::collections::HashMap;
use std::ops::Range;

use granit_parser::{ErrorKind, Event, Parser, ScalarStyle, ScanError, StrInput, StructureStyle};

use super::{Comments, Fault};
use crate::format::encoding::line_end;
use crate::format::nested::tree::{Body, DEPTH_LIMIT, Id, Layout, Node};
use crate::format::nested::{Syntax, Tree, Type};
use crate::value::{SIZE_LIMIT, Value};

/// What each node counts for, beside its text, in the size that aliases expand to.
const NODE_WEIGHT: usize = 32;

pub fn parse(text: &str) -> Result<(Tree, Comments), Fault> {
    let options = granit_parser::options! {
        // As libyaml reads it, which most programs use.
        block_scalar_eof_without_line_feed: true,
        max_buffered_comment_events: usize::MAX,
    };
    let mut reader = Reader {
        text,
        parser: Parser::new_from_str_with_options(text, options),
        tree: Tree::new(Syntax::Yaml, text),
        comments: Vec::new(),
        cursor: 0,
        anchors: HashMap::new(),
        weight: 0,
        borrowed: 0,
    };
    let documents = reader.documents()?;
    let Reader { mut tree, mut comments, .. } = reader;
    tree.root = match documents[..] {
        [] => tree.add(None, Node::new(Body::Map, Layout::Block, 0..0)),
        [only] => only,
        _ => tree
            .add(None, Node { children: documents, ..Node::new(Body::List, Layout::Stream, 0..0) }),
    };
    comments.sort_by_key(|comment| comment.start);
    Ok((tree, comments))
}

/// The type of a plain scalar to readers of either YAML 1.1 or 1.2.
pub fn type_of(text: &str) -> Type {
    let is_word = |words: &[&str]| words.iter().any(|word| word.eq_ignore_ascii_case(text));
    let unsigned = text.strip_prefix(['+', '-']).unwrap_or(text);
    if !unsigned.starts_with(|c: char| c.is_ascii_digit() || c == '.') {
        return match () {
            () if text.len() > 5 => Type::String,
            () if is_word(&["", "~", "null"]) => Type::Null,
            () if is_word(&["true", "false", "yes", "no", "on", "off"]) => Type::Bool,
            () => Type::String,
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

type Spanned<'a> = (Event<'a>, Range<usize>);

struct Reader<'a> {
    text: &'a str,
    parser: Parser<'a, StrInput<'a>>,
    tree: Tree,
    comments: Comments,
    /// The end of what has been accounted for.
    cursor: usize,
    /// Each finished node that has an anchor, and its weight.
    anchors: HashMap<usize, (Id, usize)>,
    /// Of all so far with aliases expanded, and the part of that which aliases brought.
    weight: usize,
    borrowed: usize,
}

impl<'a> Reader<'a> {
    fn next(&mut self) -> Result<Spanned<'a>, Fault> {
        loop {
            let Some(next) = self.parser.next_event() else {
                return Ok((Event::stream_end(), 0..0));
            };
            let (event, span) = next.map_err(|error| fault(&error))?;
            let span = span.byte_range().unwrap_or_default();
            match event {
                Event::Comment { .. } => self.comments.push(span),
                event => return Ok((event, span)),
            }
        }
    }

    /// Those that are not empty.
    fn documents(&mut self) -> Result<Vec<Id>, Fault> {
        let mut documents = Vec::new();
        loop {
            match self.next()? {
                (Event::StreamEnd { .. }, _) => return Ok(documents),
                (Event::DocumentStart { explicit, .. }, span) => {
                    self.cursor = if explicit { span.end } else { span.start };
                    let first = self.next()?;
                    let id = self.node(None, first, 0)?;
                    let is_empty = matches!(self.tree[id].body, Body::Scalar(Type::Null, _));
                    documents.extend((!is_empty).then_some(id));
                }
                _ => {}
            }
        }
    }

    /// The next place from the cursor that is not blank or a comment, nor with `properties`, an
    /// anchor or a tag. Also gives the end of the last of those.
    fn skip(&self, properties: bool) -> (usize, usize) {
        let (bytes, mut at, mut slot) = (self.text.as_bytes(), self.cursor, self.cursor);
        loop {
            match bytes.get(at) {
                Some(b' ' | b'\t' | b'\r' | b'\n') => at += 1,
                Some(b'#') => at = line_end(self.text, at).1,
                Some(b'&' | b'!') if properties => {
                    at += bytes[at..].iter().take_while(|b| !b" \t\r\n,]}".contains(b)).count();
                    slot = at;
                }
                _ => return (at, slot),
            }
        }
    }

    /// Moves past `mark` if it comes next.
    fn pass(&mut self, mark: char) {
        let (at, _) = self.skip(false);
        if self.text[at..].starts_with(mark) {
            self.cursor = at + 1;
        }
    }

    fn node(
        &mut self,
        parent: Option<Id>,
        (event, span): Spanned,
        depth: usize,
    ) -> Result<Id, Fault> {
        let (anchor, weight_before) = (event.anchor_id(), self.weight);
        let (start, mut slot) = self.skip(true);
        // The anchor that comes next may be that of the first key, or of the next one.
        if anchor.is_none() && event.tag().is_none() {
            slot = self.cursor;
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
                self.weight += value.len();
                self.scalar(&value, style, tagged, span, [start, slot])
            }
            Event::Alias { anchor_id, .. } => {
                Node::new(self.alias(anchor_id, span.start)?, Layout::Inline, span)
            }
            Event::MappingStart { style, .. } => Node::new(Body::Map, layout_of(style), span),
            Event::SequenceStart { style, .. } => Node::new(Body::List, layout_of(style), span),
            _ => return Err(Fault::syntax(span.start, "expected a value")),
        };
        self.weight += NODE_WEIGHT;
        let is_indented = node.is_container() && node.layout == Layout::Block;
        self.cursor = if is_indented { slot } else { node.span.end };
        Fault::check_count(self.tree.nodes.len(), "entries", node.span.start)?;
        let id = self.tree.add(parent, Node { slot, ..node });
        if self.tree[id].is_container() {
            self.children(id, depth + 1)?;
        }
        self.anchors.extend(anchor.map(|anchor| (anchor, (id, self.weight - weight_before))));
        Ok(id)
    }

    fn scalar(
        &self,
        value: &str,
        style: ScalarStyle,
        tagged: Option<Type>,
        span: Range<usize>,
        [start, slot]: [usize; 2],
    ) -> Node {
        let string = || Body::Scalar(tagged.unwrap_or(Type::String), Value::new(value));
        match style {
            ScalarStyle::Plain { implicit, .. } => {
                let (value, span) = if implicit { ("", slot..slot) } else { (value, span) };
                let kind = tagged.unwrap_or_else(|| type_of(value));
                Node::new(Body::Scalar(kind, Value::new(value)), Layout::Inline, span)
            }
            ScalarStyle::Literal { .. } | ScalarStyle::Folded { .. } => {
                let header = self.text[start..].split([' ', '\t', '\r', '\n']).next().unwrap_or("");
                let whole = &self.text[..span.end.max(start + header.len())];
                // Blank lines at its end belong to it only under `+`.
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

    fn alias(&mut self, anchor: usize, at: usize) -> Result<Body, Fault> {
        let endless =
            || Fault::too_large(at, "this alias is inside its own anchor, and so has no end");
        let (target, weight) = *self.anchors.get(&anchor).ok_or_else(endless)?;
        self.weight += weight;
        self.borrowed += weight;
        if self.borrowed > SIZE_LIMIT {
            return Err(Fault::too_large(
                at,
                format!("aliases expand past the limit of {} MB", SIZE_LIMIT >> 20),
            ));
        }
        Ok(Body::Alias(target))
    }

    fn children(&mut self, id: Id, depth: usize) -> Result<(), Fault> {
        if depth > DEPTH_LIMIT {
            return Err(Fault::too_deep(self.tree[id].span.start));
        }
        let (is_map, is_inline) =
            (self.tree[id].body == Body::Map, self.tree[id].layout == Layout::Inline);
        let close = loop {
            let next = self.next()?;
            if matches!(next.0, Event::MappingEnd { .. } | Event::SequenceEnd { .. }) {
                break next.1;
            }
            if is_inline {
                self.pass(',');
            }
            let start = self.skip(false).0;
            if is_map {
                self.member(id, next, start, depth)?;
            } else {
                if !is_inline {
                    self.pass('-');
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
        let spelled = &self.text[self.tree[id].span.clone()];
        if is_inline && spelled.starts_with("{{") && spelled.ends_with("}}") {
            self.tree[id].body = Body::Scalar(Type::String, Value::new(spelled));
            self.tree[id].children.clear();
        } else if is_inline && is_map {
            self.settle_lone_keys(id)?;
        }
        Ok(())
    }

    /// Keys are printed and logged, and one with no colon after it is more likely a value: an item
    /// of a set such as `{a, b}`, or `{name:value}` with its space missing.
    fn settle_lone_keys(&mut self, id: Id) -> Result<(), Fault> {
        let children = self.tree[id].children.clone();
        let is_lone = |child: &&Id| self.tree[**child].span.end == self.tree[**child].head.end;
        let lone: Vec<_> = children.iter().filter(is_lone).copied().collect();
        if let Some(slip) = lone.iter().find(|child| self.tree[**child].name.contains([':', '='])) {
            return Err(Fault::syntax(
                self.tree[*slip].head.start,
                "between braces, a key needs a colon and a space",
            ));
        }
        if !lone.is_empty() && lone.len() == children.len() {
            self.tree[id].body = Body::List;
            for child in lone {
                let node = &mut self.tree[child];
                node.body = Body::Scalar(Type::String, Value::new(std::mem::take(&mut node.name)));
                node.span = node.head.clone();
            }
        }
        Ok(())
    }

    fn member(&mut self, map: Id, key: Spanned, start: usize, depth: usize) -> Result<(), Fault> {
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
                    // Names are printed and stored in clear, and this one could hold anything.
                    _ => {
                        return Err(Fault::syntax(
                            start,
                            "a list or a map as a key is not supported",
                        ));
                    }
                }
            }
        };
        let head = start..self.cursor;
        self.weight += name.len();
        self.pass(':');
        let value = self.next()?;
        let id = self.node(Some(map), value, depth)?;
        (self.tree[id].name, self.tree[id].head) = (name, head);
        Ok(())
    }
}

fn fault(error: &ScanError) -> Fault {
    let at = error.marker().byte_offset().unwrap_or(0);
    match error.kind() {
        ErrorKind::RecursionLimitExceeded => Fault::too_deep(at),
        ErrorKind::UnexpectedCharacter { .. } => {
            Fault::syntax(at, "a value that starts with this character needs quotes")
        }
        ErrorKind::UnknownAnchor => Fault::syntax(at, super::NO_ANCHOR),
        _ => Fault::syntax(at, error.info()),
    }
}
