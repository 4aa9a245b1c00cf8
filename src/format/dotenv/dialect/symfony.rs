//! Symfony's Dotenv component. Like a shell, it joins quoted and unquoted pieces into one value.

use super::assignment::{Assignment, with_unix_lines};
use crate::format::dotenv::loader::{Loader, LoaderResult};
use crate::format::dotenv::references::{Rules, symfony_name};

/// One piece of a value, without its quotes.
enum Piece<'a> {
    SingleQuoted(&'a str),
    DoubleQuoted(&'a str),
    Unquoted(&'a str),
}

pub fn read(assignment: &Assignment) -> LoaderResult {
    let Some((name, spaces)) = assignment.around_equals() else { return LoaderResult::Refused };
    let is_empty = assignment.rest.trim_start().chars().next().is_none_or(|c| c == '#');
    if !name.ends_with(assignment.key)
        || symfony_name(assignment.key) != assignment.key
        || assignment.follows_bom
        || !spaces.is_empty() && !is_empty
    {
        return LoaderResult::Refused;
    }
    let rest = if is_empty { String::new() } else { with_unix_lines(assignment.rest) };
    let Some(pieces) = split_pieces(&rest) else { return LoaderResult::Refused };
    // All pieces are brought into one form, in which only `\\` and `\$` are escapes.
    let mut text = String::new();
    for piece in pieces {
        text += &match piece {
            Piece::SingleQuoted(inside) => inside.replace('\\', r"\\").replace('$', r"\$"),
            Piece::DoubleQuoted(inside) => {
                inside.replace("\\\"", "\"").replace(r"\r", "\r").replace(r"\n", "\n")
            }
            Piece::Unquoted(bare) if bare.contains([' ', '\t']) && !bare.contains('$') => {
                return LoaderResult::Refused;
            }
            Piece::Unquoted(bare) => bare.replace("\\\"", "\"").replace(r"\'", "'"),
        };
    }
    LoaderResult::Value(Rules { loader: Loader::Symfony, escapes: r"\$" }.read(&text))
}

/// The pieces of the value at the start of `rest`. Returns `None` if a quote is not closed.
fn split_pieces(mut rest: &str) -> Option<Vec<Piece<'_>>> {
    let mut pieces = Vec::new();
    while !rest.is_empty() && !rest.starts_with('\n') {
        if let Some(opened) = rest.strip_prefix('\'') {
            let (inside, after) = opened.split_once('\'')?;
            pieces.push(Piece::SingleQuoted(inside));
            rest = after;
        } else if let Some(opened) = rest.strip_prefix('"') {
            let closes =
                |at: &usize| !opened[..*at].ends_with('\\') || opened[..*at].ends_with(r"\\");
            let close = opened.match_indices('"').map(|(at, _)| at).find(closes)?;
            pieces.push(Piece::DoubleQuoted(&opened[..close]));
            rest = &opened[close + 1..];
        } else {
            let ends_piece = |(at, c): &(usize, char)| match c {
                '\n' => true,
                '"' | '\'' => !rest[..*at].ends_with('\\'),
                '#' => rest[..*at].ends_with([' ', '\t']),
                _ => false,
            };
            let end = rest.char_indices().find(ends_piece).map_or(rest.len(), |(at, _)| at);
            pieces.push(Piece::Unquoted(rest[..end].trim_ascii_end()));
            rest = &rest[end..];
            if rest.starts_with('#') {
                break;
            }
        }
    }
    Some(pieces)
}

/// Whether all versions of Symfony read `raw_value` alike, and none runs a command for it. That is
/// so if every `$` and every backslash of the value is in single quotes.
pub fn is_safe_to_write(raw_value: &str) -> bool {
    let is_safe = |piece: &Piece| match piece {
        Piece::SingleQuoted(_) => true,
        Piece::DoubleQuoted(text) | Piece::Unquoted(text) => {
            !text.contains('$') && !text.contains(r"\\") && !text.ends_with('\\')
        }
    };
    split_pieces(raw_value).is_some_and(|pieces| pieces.iter().all(is_safe))
}
