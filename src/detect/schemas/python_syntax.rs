//! The parts of Python that a settings class is written in: statements, classes and arguments.

use std::collections::BTreeMap;

use super::schema::Positions;
use crate::config::tokens::Token::{self, Sign, Word};
use crate::config::tokens::{items, split, split_first_brackets};

pub type Tokens<'a> = &'a [Token<'a>];
pub type Keywords<'a> = BTreeMap<&'a str, Tokens<'a>>;

/// A statement, which may span several lines. A decorator is a statement without its `@`.
#[derive(Clone, Copy)]
pub struct Statement<'a> {
    pub tokens: Tokens<'a>,
    pub indentation: usize,
}

/// A class at the top level of a file.
pub struct Class<'a> {
    pub name: &'a str,
    /// The base classes and the keyword arguments.
    pub arguments: Tokens<'a>,
    /// All statements in the class, also the nested ones.
    pub body: &'a [Statement<'a>],
}

/// The statements that start with a name. That leaves out docstrings.
pub fn statements<'a>(tokens: Tokens<'a>, positions: &Positions) -> Vec<Statement<'a>> {
    let statement = |tokens: Tokens<'a>| match tokens {
        [Word(first), ..] => Some(Statement { tokens, indentation: positions.column(first) }),
        [Sign('@'), Word(first), ..] => {
            let indentation = positions.column(first).saturating_sub(1);
            Some(Statement { tokens: &tokens[1..], indentation })
        }
        _ => None,
    };
    split(tokens, |token| token == Sign('\n')).into_iter().filter_map(statement).collect()
}

pub fn classes<'a>(statements: &'a [Statement<'a>]) -> Vec<Class<'a>> {
    let blocks = statements.chunk_by(|_, next| next.indentation > 0);
    let class = |block: &'a [Statement<'a>]| {
        let [Word("class"), Word(name), rest @ ..] = block[0].tokens else { return None };
        let (arguments, _) = split_first_brackets(rest, '(')?;
        Some(Class { name, arguments, body: &block[1..] })
    };
    blocks.filter_map(class).collect()
}

/// Separates the positional arguments from the keyword arguments. An entry of a dictionary counts
/// as a keyword argument.
pub fn arguments<'a>(tokens: Tokens<'a>) -> (Vec<Tokens<'a>>, Keywords<'a>) {
    let (mut positional, mut keywords) = (Vec::new(), Keywords::new());
    for item in items(tokens) {
        match item {
            [Word(name), Sign('='), value @ ..]
            | [Token::Text { text: name, .. }, Sign(':'), value @ ..] => {
                keywords.insert(name, value);
            }
            _ => positional.push(item),
        }
    }
    (positional, keywords)
}
