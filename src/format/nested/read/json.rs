//! Parses JSON, including the comments and trailing commas of JSONC.

use jsonc_parser::errors::ParseErrorKind;
use jsonc_parser::tokens::Token;
use jsonc_parser::{Scanner, ScannerOptions};

use crate::format::nested::failure::ParseFailure;
use crate::format::nested::tree::{Body, Comments, DEPTH_LIMIT, Layout, Node, NodeId};
use crate::format::nested::{NestedSyntax, Tree, Type};
use crate::value::Value;

/// A file with nothing but blanks and comments reads as an empty map.
pub fn parse(text: &str) -> Result<(Tree, Comments), ParseFailure> {
    let options = ScannerOptions {
        allow_single_quoted_strings: false,
        allow_hexadecimal_numbers: false,
        allow_unary_plus_numbers: false,
        allow_bare_decimal_point_numbers: false,
        allow_non_finite_numbers: false,
        allow_extended_string_escapes: false,
    };
    let scanner = Scanner::new(text, &options);
    let mut reader =
        Reader { text, scanner, tree: Tree::new(NestedSyntax::Json, text), comments: Vec::new() };
    match reader.next()? {
        None => reader.tree.add(None, Node::new(Body::Map, Layout::Block, 0..0)),
        token => reader.value(None, token, 0)?,
    };
    if reader.next()?.is_some() {
        return Err(reader.failure("there is more text after the end of the document"));
    }
    Ok((reader.tree, reader.comments))
}

/// Parses a single JSON value of any type that a user typed. Comments are not allowed.
pub fn value(text: &str) -> Option<Tree> {
    let (tree, comments) = parse(text).ok()?;
    (comments.is_empty() && tree[tree.root].layout == Layout::Inline).then_some(tree)
}

struct Reader<'a> {
    text: &'a str,
    scanner: Scanner<'a>,
    tree: Tree,
    comments: Comments,
}

impl<'a> Reader<'a> {
    fn failure(&self, cause: &str) -> ParseFailure {
        ParseFailure::syntax(self.scanner.token_start(), cause)
    }

    fn next(&mut self) -> Result<Option<Token<'a>>, ParseFailure> {
        loop {
            let token = self.scanner.scan().map_err(|error| {
                let cause = match error.kind() {
                    // Some of these messages quote the string.
                    ParseErrorKind::String(_) => {
                        "a string is never closed, or has a bad escape".into()
                    }
                    kind => kind.to_string().to_lowercase(),
                };
                ParseFailure::syntax(error.range().start, cause)
            })?;
            let span = self.scanner.token_start()..self.scanner.token_end();
            match token {
                Some(Token::CommentLine(_) | Token::CommentBlock(_)) => {
                    ParseFailure::check_count(self.comments.len() + 1, "comments", span.start)?;
                    self.comments.push(span);
                }
                Some(Token::String(_)) if self.text[span].bytes().any(|b| b == b'\n') => {
                    return Err(self.failure("a string is not closed on its line"));
                }
                token => return Ok(token),
            }
        }
    }

    fn value(
        &mut self,
        parent: Option<NodeId>,
        token: Option<Token>,
        depth: usize,
    ) -> Result<NodeId, ParseFailure> {
        let span = self.scanner.token_start()..self.scanner.token_end();
        let bare = |kind| Body::Scalar(kind, Value::new(&self.text[span.clone()]));
        let body = match token {
            Some(Token::OpenBrace) => Body::Map,
            Some(Token::OpenBracket) => Body::List,
            Some(Token::String(text)) => Body::Scalar(Type::String, Value::new(text)),
            Some(Token::Number(_)) => bare(Type::Number),
            Some(Token::Boolean(_)) => bare(Type::Bool),
            Some(Token::Null) => bare(Type::Null),
            Some(Token::Word(_)) => return Err(self.failure("a string needs double quotes")),
            Some(_) => return Err(self.failure("expected a value")),
            None => return Err(self.failure("the file ends where a value should be")),
        };
        ParseFailure::check_count(self.tree.nodes.len(), "entries", span.start)?;
        let id = self.tree.add(parent, Node::new(body, Layout::Inline, span));
        if self.tree[id].is_container() {
            self.children(id, depth + 1)?;
            self.tree[id].span.end = self.scanner.token_end();
        }
        Ok(id)
    }

    fn children(&mut self, id: NodeId, depth: usize) -> Result<(), ParseFailure> {
        let is_map = self.tree[id].body == Body::Map;
        let opened = self.scanner.token_start();
        if depth > DEPTH_LIMIT {
            return Err(ParseFailure::too_deep(opened));
        }
        let close = Some(if is_map { Token::CloseBrace } else { Token::CloseBracket });
        let mut token = self.next()?;
        while token != close {
            match token {
                None => return Err(ParseFailure::syntax(opened, "this bracket is never closed")),
                Some(Token::String(name)) if is_map => self.member(id, name.into(), depth)?,
                Some(_) if is_map => return Err(self.failure("expected a key in double quotes")),
                item => _ = self.value(Some(id), item, depth)?,
            }
            let end = self.scanner.token_end();
            token = self.next()?;
            if token == Some(Token::Comma) {
                token = self.next()?;
                if token == close {
                    self.tree.trailing_comma.get_or_insert(end);
                }
            } else if token != close && token.is_some() {
                return Err(ParseFailure::syntax(end, "expected a comma or a closing bracket"));
            }
        }
        Ok(())
    }

    fn member(&mut self, map: NodeId, name: Box<str>, depth: usize) -> Result<(), ParseFailure> {
        let head = self.scanner.token_start()..self.scanner.token_end();
        if self.next()? != Some(Token::Colon) {
            return Err(self.failure("expected a colon after the key"));
        }
        let token = self.next()?;
        let id = self.value(Some(map), token, depth)?;
        (self.tree[id].name, self.tree[id].head) = (name, head);
        Ok(())
    }
}
