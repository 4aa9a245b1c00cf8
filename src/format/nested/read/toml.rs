//! Parses TOML. The parser library checks the grammar and decodes keys and scalars. This file
//! builds the tables.

use std::borrow::Cow;
use std::collections::HashMap;
use std::ops::Range;

use toml_parser::decoder::ScalarKind;
use toml_parser::lexer::{Token, TokenKind};
use toml_parser::parser::{Event, EventKind, RecursionGuard, ValidateWhitespace, parse_document};
use toml_parser::{Expected, ParseError, Raw, Source};

use crate::format::document::ENTRY_LIMIT;
use crate::format::nested::failure::ParseFailure;
use crate::format::nested::tree::{Body, Comments, DEPTH_LIMIT, Layout, Node, NodeId};
use crate::format::nested::{NestedSyntax, Tree, Type};
use crate::value::Value;

pub fn parse(text: &str) -> Result<(Tree, Comments), ParseFailure> {
    let source = Source::new(text);
    check_tokens(source)?;
    let mut events = Vec::new();
    let mut comments = Vec::new();
    let mut error = None;
    let mut collect = |event: Event| match event.kind() {
        EventKind::Comment => comments.push(range(&event)),
        EventKind::Whitespace | EventKind::Newline | EventKind::KeySep | EventKind::ValueSep => {}
        _ => events.push(event),
    };
    let mut checked = ValidateWhitespace::new(&mut collect, source);
    let mut guarded = RecursionGuard::new(&mut checked, DEPTH_LIMIT as u32);
    parse_document(&source.lex().into_vec(), &mut guarded, &mut error);
    if let Some(error) = error {
        return Err(failure(&error));
    }

    let mut tree = Tree::new(NestedSyntax::Toml, text);
    tree.add(None, Node::new(Body::Map, Layout::Section, 0..0));
    let names = HashMap::with_capacity((events.len() / 3).min(ENTRY_LIMIT));
    let mut reader = Reader { text, events: &events, tree, names };
    reader.statements()?;
    Ok((reader.tree, comments))
}

/// Refuses a file that is certain to be past the limit on entries, before its tokens are stored. An
/// entry has at most three of the counted tokens: its `=`, its opening bracket and its comma.
fn check_tokens(source: Source) -> Result<(), ParseFailure> {
    use TokenKind::{Comma, Equals, LeftCurlyBracket, LeftSquareBracket};
    if source.input().len() <= 3 * ENTRY_LIMIT {
        return Ok(());
    }
    let is_mark = |token: &Token| {
        matches!(token.kind(), Comma | Equals | LeftCurlyBracket | LeftSquareBracket)
    };
    for (count, mark) in source.lex().filter(is_mark).enumerate() {
        ParseFailure::check_count(count / 3, "entries", mark.span().start())?;
    }
    Ok(())
}

/// The type that `text` has as an unquoted TOML value, or `String` if it is not such a value.
pub fn type_of(text: &str) -> Type {
    if text.contains(['\n', '[', '{']) {
        return Type::String;
    }
    let Ok((tree, _)) = parse(&format!("a = {text}")) else { return Type::String };
    match tree.nodes.get(1).map(|node| &node.body) {
        Some(Body::Scalar(kind, read)) if read.expose() == text => *kind,
        _ => Type::String,
    }
}

fn range(event: &Event) -> Range<usize> {
    event.span().start()..event.span().end()
}

fn failure(error: &ParseError) -> ParseFailure {
    let at = error.unexpected().or(error.context()).map_or(0, |span| span.start());
    if error.description().contains("recurs") {
        return ParseFailure::too_deep(at);
    }
    let expected = error.expected().unwrap_or_default().iter().map(|expected| match expected {
        Expected::Literal("\n") => "the end of the line".into(),
        Expected::Literal(text) => format!("`{text}`"),
        Expected::Description(text) => (*text).to_owned(),
        _ => "something else".into(),
    });
    match expected.collect::<Vec<_>>().join(" or ") {
        expected if expected.is_empty() => ParseFailure::syntax(at, error.description()),
        expected => {
            ParseFailure::syntax(at, format!("{}; expected {expected}", error.description()))
        }
    }
}

/// The parts of a dotted key, and its position.
type Key<'a> = (Vec<Cow<'a, str>>, Range<usize>);

struct Reader<'a> {
    text: &'a str,
    events: &'a [Event],
    tree: Tree,
    names: HashMap<(NodeId, Cow<'a, str>), NodeId>,
}

impl<'a> Reader<'a> {
    fn peek(&self) -> Option<EventKind> {
        self.events.first().map(Event::kind)
    }

    fn take(&mut self) -> Result<&'a Event, ParseFailure> {
        self.events
            .split_off_first()
            .ok_or_else(|| ParseFailure::syntax(self.text.len(), "the file ends too soon"))
    }

    fn raw(&self, event: &Event) -> Raw<'a> {
        Raw::new_unchecked(&self.text[range(event)], event.encoding(), event.span())
    }

    /// Checks the limit on entries. The root does not count as an entry.
    fn check_count(&self, at: usize) -> Result<(), ParseFailure> {
        ParseFailure::check_count(self.tree.nodes.len() - 1, "entries", at)
    }

    fn statements(&mut self) -> Result<(), ParseFailure> {
        // The tables from the root to the one that the last header opened.
        let mut open = vec![self.tree.root];
        while let Some(kind) = self.peek() {
            let end = match kind {
                EventKind::StdTableOpen | EventKind::ArrayTableOpen => self.header(&mut open)?,
                _ => self.assignment(open[open.len() - 1], open.len())?,
            };
            self.check_count(end)?;
            for table in &open {
                self.tree[*table].span.end = end;
            }
        }
        Ok(())
    }

    /// Reads a key and the `=` or bracket after it. Also returns the offset after that token.
    fn key(&mut self, depth: usize) -> Result<(Key<'a>, usize), ParseFailure> {
        let mut names = Vec::new();
        let mut key_range = None::<Range<usize>>;
        while self.peek() == Some(EventKind::SimpleKey) {
            let event = self.take()?;
            let mut name = Cow::Borrowed("");
            let mut error = None;
            self.raw(event).decode_key(&mut name, &mut error);
            if let Some(error) = error {
                return Err(failure(&error));
            }
            names.push(name);
            key_range = Some(
                key_range.map_or(event.span().start(), |key_range| key_range.start)
                    ..event.span().end(),
            );
        }
        let after = range(self.take()?);
        let key_range =
            key_range.ok_or_else(|| ParseFailure::syntax(after.start, "expected a key"))?;
        if depth + names.len() > DEPTH_LIMIT + 1 {
            return Err(ParseFailure::too_deep(key_range.start));
        }
        Ok(((names, key_range), after.end))
    }

    /// Returns the child with this name, and whether it is new. Adds `node` if the child is
    /// missing.
    fn find_or_add_child(
        &mut self,
        parent: NodeId,
        name: Cow<'a, str>,
        node: Node,
    ) -> (NodeId, bool) {
        let next = self.tree.nodes.len();
        let tree = &mut self.tree;
        let id = *self.names.entry((parent, name)).or_insert_with_key(|(_, name)| {
            tree.add(Some(parent), Node { name: name.as_ref().into(), ..node })
        });
        (id, id == next)
    }

    /// Reads a table header, updates the `open` tables, and returns the end of the header.
    fn header(&mut self, open: &mut Vec<NodeId>) -> Result<usize, ParseFailure> {
        let bracket = self.take()?;
        let ((names, _), end) = self.key(0)?;
        let head = bracket.span().start()..end;
        let last = names.len() - 1;
        let already_defined = || ParseFailure::syntax(head.start, "this table is already defined");
        let section =
            |body| Node { head: head.clone(), ..Node::new(body, Layout::Section, head.clone()) };
        open.truncate(1);
        for (at, name) in names.into_iter().enumerate() {
            let is_list = at == last && bracket.kind() == EventKind::ArrayTableOpen;
            let implied = Node { layout: Layout::Implicit, ..section(Body::Map) };
            let (id, _) = self.find_or_add_child(
                open[open.len() - 1],
                name,
                if is_list { section(Body::List) } else { implied },
            );
            open.push(id);
            match (&self.tree[id].body, self.tree[id].layout) {
                (Body::List, Layout::Section) if is_list => {
                    open.push(self.tree.add(Some(id), section(Body::Map)))
                }
                (Body::List, Layout::Section) if at < last => {
                    open.extend(self.tree[id].children.last())
                }
                (Body::Map, Layout::Implicit) if at == last && !is_list => {
                    (self.tree[id].layout, self.tree[id].head) = (Layout::Section, head.clone());
                }
                (Body::Map, layout) if at < last && layout != Layout::Inline => {}
                _ => return Err(already_defined()),
            }
        }
        Ok(end)
    }

    /// Reads `key = value` into `table`, and returns the end of the value.
    fn assignment(&mut self, mut table: NodeId, depth: usize) -> Result<usize, ParseFailure> {
        let ((mut names, head), _) = self.key(depth)?;
        let already_defined = || ParseFailure::syntax(head.start, "this key is already defined");
        let depth = depth + names.len();
        let name = names.pop().unwrap_or_default();
        let mut dotted = Vec::new();
        for name in names {
            table = self
                .find_or_add_child(table, name, Node::new(Body::Map, Layout::Dotted, head.clone()))
                .0;
            if self.tree[table].layout != Layout::Dotted {
                return Err(already_defined());
            }
            dotted.push(table);
        }
        let node = Node { head: head.clone(), ..self.value()? };
        let (id, true) = self.find_or_add_child(table, name, node) else {
            return Err(already_defined());
        };
        let end = self.children(id, depth)?;
        for table in dotted {
            self.tree[table].span.end = end;
        }
        Ok(end)
    }

    fn value(&mut self) -> Result<Node, ParseFailure> {
        let event = self.take()?;
        let body = match event.kind() {
            EventKind::InlineTableOpen => Body::Map,
            EventKind::ArrayOpen => Body::List,
            EventKind::Scalar => {
                let raw = self.raw(event);
                let mut decoded = Cow::Borrowed("");
                let mut error = None;
                let kind = raw.decode_scalar(&mut decoded, &mut error);
                if let Some(error) = error {
                    return Err(failure(&error));
                }
                let bare = |kind| Body::Scalar(kind, Value::new(raw.as_str()));
                match kind {
                    ScalarKind::String if raw.as_str().contains("\r\n") => {
                        Body::Scalar(Type::String, Value::new(decoded.replace("\r\n", "\n")))
                    }
                    ScalarKind::String => Body::Scalar(Type::String, Value::new(decoded)),
                    ScalarKind::Boolean(_) => bare(Type::Bool),
                    ScalarKind::Float | ScalarKind::Integer(_) => bare(Type::Number),
                    ScalarKind::DateTime
                        if raw.as_str().parse::<toml::value::Datetime>().is_ok() =>
                    {
                        bare(Type::Date)
                    }
                    ScalarKind::DateTime => {
                        return Err(ParseFailure::syntax(
                            range(event).start,
                            "this is not a date, and a string needs quotes",
                        ));
                    }
                }
            }
            _ => return Err(ParseFailure::syntax(range(event).start, "expected a value")),
        };
        Ok(Node::new(body, Layout::Inline, range(event)))
    }

    /// Reads the children up to the closing bracket, if the node has one. Returns the node's end.
    fn children(&mut self, id: NodeId, depth: usize) -> Result<usize, ParseFailure> {
        self.check_count(self.tree[id].span.start)?;
        while self.tree[id].is_container() {
            if depth > DEPTH_LIMIT {
                return Err(ParseFailure::too_deep(self.tree[id].span.start));
            }
            if matches!(self.peek(), Some(EventKind::InlineTableClose | EventKind::ArrayClose)) {
                self.tree[id].span.end = self.take()?.span().end();
                break;
            }
            if self.tree[id].body == Body::Map {
                self.assignment(id, depth)?;
            } else {
                let item = self.value()?;
                let item = self.tree.add(Some(id), item);
                self.children(item, depth + 1)?;
            }
        }
        Ok(self.tree[id].span.end)
    }
}
