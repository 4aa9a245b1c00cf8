//! What a schema says about its variables, in the same form for every library.

use crate::config::tokens::Token;
use crate::fs::TreePath;
use crate::value::Value;

/// The variables that one place in the project declares.
pub struct Schema {
    pub file: TreePath,
    pub fields: Vec<Field>,
    /// Whether loading the file surely stops the app if a value breaks the schema.
    pub is_enforced: bool,
    /// The function around the schema. It is enforced if another file calls that as it loads.
    pub enforced_by_call: Option<String>,
    /// What turns the validation off: `NAME` for any value of a variable, or `NAME=value`.
    pub skip_variables: Vec<String>,
    pub env_files: EnvFiles,
    /// Whether a variable may be spelled in any case.
    pub ignores_case: bool,
}

/// The files from which the schema's library loads values by itself.
pub enum EnvFiles {
    /// The paths are relative to the package's directory.
    Paths(Vec<String>),
    /// The code computes the paths.
    Computed,
}

#[derive(Clone, Default)]
pub struct Field {
    pub name: String,
    pub line: usize,
    pub presence: Presence,
    pub values: Option<ValueRule>,
    pub is_secret: bool,
    pub default: Option<Value>,
    pub description: Option<Value>,
}

/// What the library demands of a variable, from the weakest demand to the strongest.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Presence {
    /// The variable may be missing, or that is not known.
    #[default]
    Optional,
    /// The variable must be set, but it may be empty.
    Set,
    NotEmpty,
}

/// A limit on the value that git env can check without refusing a value that the library accepts.
///
/// Numbers, booleans and URLs are missing on purpose. The libraries accept more spellings of them
/// than git env does, such as `0x10`, `1_000`, `t` and `file:./dev.db`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum ValueRule {
    Port,
    Length { min: Option<u32>, max: Option<u32> },
    OneOf(Vec<String>),
}

impl Schema {
    pub fn new(file: &TreePath, fields: Vec<Field>, is_enforced: bool) -> Self {
        Self {
            file: file.clone(),
            fields,
            is_enforced,
            enforced_by_call: None,
            skip_variables: Vec::new(),
            env_files: EnvFiles::Paths(Vec::new()),
            ignores_case: false,
        }
    }
}

impl Field {
    /// Forgets the demands, because something that is not understood may change them.
    pub fn clear_demands(&mut self) {
        self.presence = Presence::Optional;
        self.values = None;
    }
}

impl ValueRule {
    /// Returns `None` for a minimum of 1 alone, which only says that the value is not empty.
    pub fn length(min: Option<u32>, max: Option<u32>) -> Option<Self> {
        let min = min.filter(|min| *min > 1);
        let is_possible = min.zip(max).is_none_or(|(min, max)| min <= max);
        (is_possible && min.or(max).is_some()).then_some(Self::Length { min, max })
    }
}

/// The text of a string literal that has no escape sequence and no expression in it.
pub fn string_literal<'a>(tokens: &[Token<'a>]) -> Option<&'a str> {
    let [Token::Text { text, opener }] = tokens else { return None };
    let is_plain = !text.contains('\\') && !opener.is_some_and(|opener| text.contains(opener));
    is_plain.then_some(text)
}

pub fn integer_literal(tokens: &[Token]) -> Option<u32> {
    let [Token::Word(digits)] = tokens else { return None };
    digits.parse().ok()
}

/// The value of a literal string, whole number or boolean.
pub fn literal_value(tokens: &[Token]) -> Option<Value> {
    match tokens {
        [Token::Word(word @ ("true" | "false" | "True" | "False"))] => Some(Value::new(*word)),
        [Token::Word(digits)] if integer_literal(tokens).is_some() => Some(Value::new(*digits)),
        _ => string_literal(tokens).map(Value::new),
    }
}

/// Finds the line and the column of a token's text, which is a slice of the code.
pub struct Positions<'a> {
    code: &'a str,
    line_starts: Vec<usize>,
}

impl<'a> Positions<'a> {
    pub fn new(code: &'a str) -> Self {
        let after_breaks = memchr::memchr_iter(b'\n', code.as_bytes()).map(|at| at + 1);
        Self { code, line_starts: [0].into_iter().chain(after_breaks).collect() }
    }

    fn offset(&self, slice: &str) -> usize {
        slice.as_ptr().addr().saturating_sub(self.code.as_ptr().addr())
    }

    /// Counted from 1.
    pub fn line(&self, slice: &str) -> usize {
        self.line_starts.partition_point(|start| *start <= self.offset(slice))
    }

    /// Counted from 0.
    pub fn column(&self, slice: &str) -> usize {
        self.offset(slice) - self.line_starts[self.line(slice) - 1]
    }
}
