//! The characters that count as white space in a dotenv file.

/// Whether `c` is white space within a line. This includes invisible characters that appear when
/// text is pasted or files are joined.
pub fn is_blank(c: char) -> bool {
    matches!(c, ' ' | '\t' | '\u{a0}' | '\u{feff}' | '\u{200b}')
}
