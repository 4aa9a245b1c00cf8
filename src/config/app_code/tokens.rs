//! Splits an expression of JavaScript, Python or Ruby into tokens. The three are alike enough for
//! the expressions that name a file.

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

/// The tokens of the expression or the list at the start of `code`. It ends at a closing bracket
/// that it has not opened, and with `ends_with_line` also at the end of the statement.
pub fn tokenize(code: &str, ends_with_line: bool) -> Vec<Token<'_>> {
    let mut rest = &code[..code.floor_char_boundary(MAX_LENGTH)];
    let mut tokens = Vec::new();
    let mut depth = 0_usize;
    while let Some(first) = rest.chars().next() {
        let mut length = first.len_utf8();
        match first {
            ')' | ']' | '}' if depth == 0 => break,
            '\n' | ';' if depth == 0 && ends_with_line => break,
            _ if first.is_whitespace() => {}
            _ if first == '#' || rest.starts_with("//") => {
                length = rest.find('\n').unwrap_or(rest.len());
            }
            '"' | '\'' | '`' => {
                let Some(end) = rest[1..].find(first) else { break };
                let is_f_string = tokens.pop_if(|token| *token == Token::Word("f")).is_some();
                let opener = match first {
                    '`' => Some("${"),
                    _ if is_f_string => Some("{"),
                    '"' => Some("#{"),
                    _ => None,
                };
                tokens.push(Token::Text { text: &rest[1..=end], opener });
                length = end + 2;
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

pub fn is_word_character(character: char) -> bool {
    character.is_alphanumeric() || matches!(character, '_' | '$')
}

fn depth_after(depth: usize, sign: char) -> usize {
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
