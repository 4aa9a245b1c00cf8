//! Reads the members of one YAML or JSON mapping, starting from one of its keys.
//!
//! The parsers in `format` need a whole valid file. The scanner also meets templates, manifests in
//! scripts and documentation, and windows of a large file.

mod block;
mod flow;
mod member;

use flow::{flow_members, opening_brace};
pub use member::Member;

/// How a mapping is written.
#[derive(Clone, Copy)]
pub enum Style {
    /// With indentation.
    Block,
    /// In braces.
    Flow,
}

impl Style {
    /// The style of the mapping that has a key at `key`, which includes the opening quote.
    pub fn of_key(text: &[u8], key: usize) -> Option<Self> {
        let before = text[key.saturating_sub(LONGEST_INDENTATION)..key].trim_ascii_end();
        let indentation = text[..key].iter().rev().take(LONGEST_INDENTATION);
        let column = indentation.take_while(|byte| b" -".contains(byte)).count();
        let starts_line = matches!(text[..key - column], [] | [.., b'\n'] | [0xef, 0xbb, 0xbf]);
        let line = text[key..].iter().take(80).take_while(|byte| **byte != b'\n');
        let has_comma = line.take_while(|byte| **byte != b'#').any(|byte| b",}".contains(byte));
        match before {
            _ if starts_line && !has_comma && text[key] != b'"' => Some(Self::Block),
            [.., b'{' | b','] => Some(Self::Flow),
            _ if starts_line => Some(if has_comma { Self::Flow } else { Self::Block }),
            _ => None,
        }
    }

    /// The members of the mapping that has a key at `key`, and the end of the text that was read.
    /// Nothing before `limit` is read.
    pub fn members_around(self, text: &[u8], key: usize, limit: usize) -> (Vec<Member>, usize) {
        match self {
            Self::Block => block::members_around(text, key, limit),
            Self::Flow => match opening_brace(text, key, limit) {
                Some(brace) => flow_members(text, brace),
                None => (Vec::new(), key),
            },
        }
    }
}

const LONGEST_INDENTATION: usize = 200;

/// The members of the mapping that is the value of `parent`.
pub fn children(text: &[u8], parent: &Member) -> Vec<Member> {
    let (text, start) = (&text[..parent.value.end], parent.value.start);
    let starts_line = || text[..start].iter().rfind(|byte| **byte != b' ') == Some(&b'\n');
    match text[start..] {
        _ if parent.is_quoted => Vec::new(),
        [b'{', next, ..] if next != b'{' => flow_members(text, start).0,
        _ if starts_line() => block::members_from(text, start),
        _ => Vec::new(),
    }
}
