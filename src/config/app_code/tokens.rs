//! Splits JavaScript, Python or Ruby into tokens. The three are alike enough for the expressions
//! that name a file or declare a variable.

/// A longer expression is not the name of a file.
const MAX_LENGTH: usize = 2000;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Token<'a> {
    /// A name or a number.
    Word(&'a str),
    /// The text between two quotes. `opener` starts an expression inside it, such as `${`.
    Text {
        text: &'a str,
        opener: Option<&'static str>,
    },
    Sign(char),
}

/// The language of a whole file, whose comments and strings must be told apart exactly.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Dialect {
    JavaScript,
    Python,
}

/// The tokens of the expression or the list at the start of `code`. It ends at a closing bracket
/// that it has not opened, and with `ends_with_line` also at the end of the statement.
pub fn tokenize(code: &str, ends_with_line: bool) -> Vec<Token<'_>> {
    read_tokens(&code[..code.floor_char_boundary(MAX_LENGTH)], None, ends_with_line)
}

/// The tokens of a whole file. In Python, a line break outside all brackets is a `Sign`.
pub fn tokenize_file(code: &str, dialect: Dialect) -> Vec<Token<'_>> {
    read_tokens(code, Some(dialect), false)
}

fn read_tokens(mut rest: &str, dialect: Option<Dialect>, ends_with_line: bool) -> Vec<Token<'_>> {
    let is_python = dialect == Some(Dialect::Python);
    let is_javascript = dialect == Some(Dialect::JavaScript);
    let mut tokens = Vec::new();
    let mut depth = 0_usize;
    while let Some(first) = rest.chars().next() {
        let mut length = first.len_utf8();
        match first {
            ')' | ']' | '}' if depth == 0 => break,
            '\n' | ';' if depth == 0 && ends_with_line => break,
            '\n' if depth == 0 && is_python => tokens.push(Token::Sign(first)),
            '\\' if is_python => length = rest.find('\n').map_or(rest.len(), |end| end + 1),
            _ if first.is_whitespace() => {}
            _ if (first == '#' && (!is_javascript || rest.starts_with("#!")))
                || (rest.starts_with("//") && !is_python) =>
            {
                length = rest.find('\n').unwrap_or(rest.len());
            }
            '/' if is_javascript && rest.starts_with("/*") => {
                length = rest[2..].find("*/").map_or(rest.len(), |end| end + 4);
            }
            '/' if is_javascript && expects_operand(tokens.last()) => {
                length = regex_length(rest);
                tokens.push(Token::Sign(first));
            }
            '"' | '\'' | '`' => {
                let is_triple =
                    is_python && (rest.starts_with("\"\"\"") || rest.starts_with("'''"));
                let (quote, inside) = rest.split_at(if is_triple { 3 } else { 1 });
                let Some(end) = closing_quote(inside, quote) else { break };
                let is_f_string = tokens.pop_if(|token| *token == Token::Word("f")).is_some();
                let opener = match first {
                    '`' => Some("${"),
                    _ if is_f_string => Some("{"),
                    '"' => Some("#{"),
                    _ => None,
                };
                tokens.push(Token::Text { text: &inside[..end], opener });
                length = end + 2 * quote.len();
            }
            _ if is_word_character(first) => {
                length = rest.find(|next| !is_word_character(next)).unwrap_or(rest.len());
                tokens.push(Token::Word(&rest[..length]));
            }
            _ => {
                depth = depth_after(depth, first);
                tokens.push(Token::Sign(first));
            }
        }
        rest = &rest[length..];
    }
    tokens
}

/// The position of the first `quote` in `text` that no backslash escapes.
fn closing_quote(text: &str, quote: &str) -> Option<usize> {
    let mut is_escaped = false;
    text.char_indices().find_map(|(at, character)| {
        let is_end = !is_escaped && text[at..].starts_with(quote);
        is_escaped = !is_escaped && character == '\\';
        is_end.then_some(at)
    })
}

/// Whether a `/` after `previous` starts a regular expression, and is not a division.
fn expects_operand(previous: Option<&Token>) -> bool {
    match previous {
        Some(Token::Sign(sign)) => "(,=:[!&|?;{>".contains(*sign),
        other => matches!(other, None | Some(Token::Word("return"))),
    }
}

/// The length of the regular expression at the start of `code`, without its flags.
fn regex_length(code: &str) -> usize {
    let (mut is_escaped, mut is_in_class) = (false, false);
    for (at, character) in code.char_indices().skip(1) {
        match character {
            '\n' => return at,
            '/' if !is_escaped && !is_in_class => return at + 1,
            '[' | ']' if !is_escaped => is_in_class = character == '[',
            _ => {}
        }
        is_escaped = !is_escaped && character == '\\';
    }
    code.len()
}

pub fn is_word_character(character: char) -> bool {
    character.is_alphanumeric() || matches!(character, '_' | '$')
}

pub fn depth_after(depth: usize, sign: char) -> usize {
    match sign {
        '(' | '[' | '{' => depth + 1,
        ')' | ']' | '}' => depth.saturating_sub(1),
        _ => depth,
    }
}

/// Splits `tokens` at each separator that is outside all brackets. Empty parts are left out.
pub fn split<'t, 'a>(
    tokens: &'t [Token<'a>],
    is_separator: impl Fn(Token) -> bool,
) -> Vec<&'t [Token<'a>]> {
    let mut depth = 0;
    let parts = tokens.split(|token| {
        if let Token::Sign(sign) = token {
            depth = depth_after(depth, *sign);
        }
        depth == 0 && is_separator(*token)
    });
    parts.filter(|part| !part.is_empty()).collect()
}

/// The items of a list that is separated by commas.
pub fn items<'t, 'a>(tokens: &'t [Token<'a>]) -> Vec<&'t [Token<'a>]> {
    split(tokens, |token| token == Token::Sign(','))
}

/// If `tokens` starts with the opening `bracket`: the tokens up to its closing bracket, and the
/// tokens after that.
pub fn split_first_brackets<'t, 'a>(
    tokens: &'t [Token<'a>],
    bracket: char,
) -> Option<(&'t [Token<'a>], &'t [Token<'a>])> {
    let rest = tokens.strip_prefix(&[Token::Sign(bracket)])?;
    let mut depth = 1;
    let closing = rest.iter().position(|token| {
        if let Token::Sign(sign) = token {
            depth = depth_after(depth, *sign);
        }
        depth == 0
    })?;
    Some((&rest[..closing], &rest[closing + 1..]))
}

/// If `tokens` ends with a closing bracket: the tokens before its opening bracket, and the tokens
/// between the two.
pub fn split_last_brackets<'t, 'a>(
    tokens: &'t [Token<'a>],
) -> Option<(&'t [Token<'a>], &'t [Token<'a>])> {
    let [rest @ .., Token::Sign(')' | ']' | '}')] = tokens else { return None };
    let mut depth = 1;
    let opening = rest.iter().rposition(|token| {
        match token {
            Token::Sign(')' | ']' | '}') => depth += 1,
            Token::Sign('(' | '[' | '{') => depth -= 1,
            _ => {}
        }
        depth == 0
    })?;
    Some((&rest[..opening], &rest[opening + 1..]))
}
