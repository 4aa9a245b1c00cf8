//! The parts of JavaScript that a schema is written in: statements, constants, object literals and
//! chains of calls.

use std::cell::Cell;
use std::collections::BTreeMap;

use super::schema::string_literal;
use crate::config::tokens::Token::{self, Sign, Text, Word};
use crate::config::tokens::{depth_after, items, split_first_brackets, split_last_brackets};

pub type Tokens<'a> = &'a [Token<'a>];

/// Constants can refer to each other in a circle, or repeat each other many times. These two limits
/// are far above what a real schema needs. Past them a constant counts as unknown.
const MAX_LOOKUPS: usize = 2000;
const MAX_TOKENS_LOOKED_UP: usize = 1 << 20;
/// How deep spreads, and schemas that are built from other schemas, are followed.
pub const MAX_NESTING: usize = 8;

/// One step of a chain such as `z.string().min(1)`. `arguments` is empty if it is not a call.
#[derive(Clone)]
pub struct Link<'a> {
    pub name: &'a str,
    pub arguments: Vec<Tokens<'a>>,
}

/// One member of an object literal.
pub enum Member<'a> {
    Named(&'a str, Tokens<'a>),
    /// A spread or a computed key that could not be followed. It may replace earlier members.
    Unknown(Tokens<'a>),
}

/// The statements of a file, and the constants that they define.
pub struct Module<'a> {
    pub statements: Vec<Tokens<'a>>,
    /// `None` stands for a name that is defined more than once.
    constants: BTreeMap<&'a str, Option<Tokens<'a>>>,
    lookups: Cell<usize>,
    tokens_looked_up: Cell<usize>,
}

impl<'a> Module<'a> {
    pub fn new(tokens: Tokens<'a>) -> Self {
        let top_level = statements(tokens);
        let in_blocks =
            top_level.iter().flat_map(|statement| match split_last_brackets(statement) {
                Some((_, body)) => statements(body),
                None => Vec::new(),
            });
        let mut constants = BTreeMap::new();
        for statement in top_level.iter().copied().chain(in_blocks) {
            let statement = statement.strip_prefix(&[Word("export")]).unwrap_or(statement);
            if let [Word("const"), Word(name), rest @ ..] = statement
                && let Some(equals) = rest.iter().position(|token| *token == Sign('='))
            {
                let value = Some(&rest[equals + 1..]);
                constants.entry(*name).and_modify(|known| *known = None).or_insert(value);
            }
        }
        let (lookups, tokens_looked_up) = Default::default();
        Self { statements: top_level, constants, lookups, tokens_looked_up }
    }

    fn constant(&self, name: &str) -> Option<Tokens<'a>> {
        let value = (*self.constants.get(name)?)?;
        self.lookups.set(self.lookups.get() + 1);
        self.tokens_looked_up.set(self.tokens_looked_up.get() + value.len());
        (self.lookups.get() <= MAX_LOOKUPS && self.tokens_looked_up.get() <= MAX_TOKENS_LOOKED_UP)
            .then_some(value)
    }

    /// The inside of the literal that starts with `bracket`. `tokens` is it, or its constant's name.
    fn literal(&self, tokens: Tokens<'a>, bracket: char) -> Option<Tokens<'a>> {
        let tokens = if let [Word(name)] = tokens { self.constant(name)? } else { tokens };
        let (inside, rest) = split_first_brackets(tokens, bracket)?;
        matches!(rest, [] | [Word("as"), Word("const")]).then_some(inside)
    }

    /// The items of an array that has only strings, and at least one.
    pub fn strings(&self, tokens: Tokens<'a>) -> Option<Vec<String>> {
        let items = items(self.literal(tokens, '[')?);
        let strings = items.into_iter().map(|item| string_literal(item).map(String::from));
        strings.collect::<Option<Vec<_>>>().filter(|strings| !strings.is_empty())
    }

    /// The members of an object literal, with the members of the constants that it spreads.
    pub fn members(&self, tokens: Tokens<'a>) -> Option<Vec<Member<'a>>> {
        self.nested_members(tokens, 0)
    }

    fn nested_members(&self, tokens: Tokens<'a>, depth: usize) -> Option<Vec<Member<'a>>> {
        let mut members = Vec::new();
        for item in items(self.literal(tokens, '{').filter(|_| depth < MAX_NESTING)?) {
            match item {
                [Word(name) | Text { text: name, .. }, Sign(':'), value @ ..] => {
                    members.push(Member::Named(name, value));
                }
                // A shorthand such as `{ server }`, or a method.
                [Word(name), ..] => members.push(Member::Named(name, item)),
                [Sign('.'), Sign('.'), Sign('.'), spread @ ..] => {
                    match self.nested_members(spread, depth + 1) {
                        Some(spread) => members.extend(spread),
                        None => members.push(Member::Unknown(spread)),
                    }
                }
                _ => members.push(Member::Unknown(item)),
            }
        }
        Some(members)
    }

    /// The members of an object literal by name, if all of them are known.
    pub fn options(&self, tokens: Tokens<'a>) -> Option<BTreeMap<&'a str, Tokens<'a>>> {
        let named = self.members(tokens)?.into_iter().map(|member| match member {
            Member::Named(name, value) => Some((name, value)),
            Member::Unknown(_) => None,
        });
        named.collect()
    }

    /// The links of an expression that is only a chain. If it starts with a constant that is also a
    /// chain, the constant's links come first.
    pub fn chain(&self, tokens: Tokens<'a>) -> Option<Vec<Link<'a>>> {
        let mut chain = links(tokens)?;
        for _ in 0..MAX_NESTING {
            let start = self.constant(chain[0].name).and_then(links);
            let Some(start) = start.filter(|start| start[0].name != "require") else { break };
            chain.splice(..1, start);
        }
        Some(chain)
    }
}

fn links(mut tokens: Tokens) -> Option<Vec<Link>> {
    let mut links = Vec::new();
    loop {
        let [Word(name), rest @ ..] = tokens else { return None };
        let (arguments, rest) = split_first_brackets(rest, '(').unwrap_or((&[], rest));
        links.push(Link { name, arguments: items(arguments) });
        match rest {
            [] => return Some(links),
            [Sign('.'), rest @ ..] => tokens = rest,
            _ => return None,
        }
    }
}

/// Splits code into its outermost statements, which need not end with a semicolon.
fn statements(tokens: Tokens) -> Vec<Tokens> {
    let mut statements = Vec::new();
    let (mut start, mut depth) = (0, 0);
    for (index, token) in tokens.iter().enumerate() {
        match token {
            Sign(';') if depth == 0 && tokens.get(index + 1) != Some(&Word("else")) => {
                statements.push(&tokens[start..index]);
                start = index + 1;
            }
            Sign(sign) => depth = depth_after(depth, *sign),
            Word(word) if depth == 0 && starts_statement(&tokens[start..index], word) => {
                statements.push(&tokens[start..index]);
                start = index;
            }
            _ => {}
        }
    }
    statements.push(&tokens[start..]);
    statements
}

fn starts_statement(before: Tokens, word: &str) -> bool {
    match before {
        _ if ["as", "catch", "else", "finally", "from", "satisfies"].contains(&word) => false,
        [Word("if" | "for" | "while"), .., Sign(')')] if !is_declaration_keyword(word) => false,
        [.., Sign(')' | ']' | '}') | Text { .. }] => true,
        [] | [.., Word("export" | "default" | "async" | "as" | "else") | Sign('=' | '.')] => false,
        _ => is_declaration_keyword(word) || ["if", "try"].contains(&word),
    }
}

fn is_declaration_keyword(word: &str) -> bool {
    ["const", "let", "var", "export", "function", "class"].contains(&word)
}
