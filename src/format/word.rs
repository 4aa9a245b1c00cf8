//! Finds out what each occurrence of a word means to a parser that reports no positions for it.
//!
//! Each occurrence gets a number as a suffix, and the text is parsed. The numbers then show up in
//! the keys, the values and the references that the parser returns.

const MARK: &str = "_gitEnvMark";

/// The offsets at which `word` occurs in `text`, and is not a part of a longer name.
pub fn word_offsets<'a>(text: &'a str, word: &'a str) -> impl Iterator<Item = usize> + 'a {
    let is_word = |c: char| c.is_ascii_alphanumeric() || c == '_';
    text.match_indices(word).map(|(at, _)| at).filter(move |at| {
        !text[..*at].ends_with(is_word) && !text[at + word.len()..].starts_with(is_word)
    })
}

/// `text` without each occurrence of the whole `word`.
pub fn without_word(text: &str, word: &str) -> String {
    replace_at(text, &Vec::from_iter(word_offsets(text, word)), word, |_| "")
}

/// `text` with a replacement for `old` at each of the sorted `offsets`. `new` receives the offset.
pub(super) fn replace_at<T: AsRef<str>>(
    text: &str,
    offsets: &[usize],
    old: &str,
    new: impl Fn(usize) -> T,
) -> String {
    let mut result = String::with_capacity(text.len());
    let mut copied_up_to = 0;
    for &at in offsets {
        result.extend([&text[copied_up_to..at], new(at).as_ref()]);
        copied_up_to = at + old.len();
    }
    result + &text[copied_up_to..]
}

/// `text` with a mark after `word` at each of the sorted `offsets`. The mark holds that offset.
pub(super) fn mark(text: &str, word: &str, offsets: &[usize]) -> String {
    replace_at(text, offsets, word, |at| format!("{word}{MARK}{at}_"))
}

/// One marked occurrence in a part of the text, such as a key or a value.
pub(super) struct Mark {
    /// Where the word starts in the whole text.
    pub in_text: usize,
    /// Where the word starts in the part, after its marks are removed.
    pub in_part: usize,
}

/// Removes the marks from a `part` of the marked text. `offsets` are those that `mark` was given.
pub(super) fn unmark(part: &str, word: &str, offsets: &[usize]) -> (String, Vec<Mark>) {
    let mut pieces = part.split(MARK);
    let mut plain = pieces.next().unwrap_or_default().to_owned();
    let mut marks = Vec::new();
    for piece in pieces {
        let numbered = piece.split_once('_').and_then(|(at, rest)| Some((at.parse().ok()?, rest)));
        match numbered {
            Some((in_text, rest))
                if plain.ends_with(word) && offsets.binary_search(&in_text).is_ok() =>
            {
                marks.push(Mark { in_text, in_part: plain.len() - word.len() });
                plain.push_str(rest);
            }
            _ => plain.extend([MARK, piece]),
        }
    }
    (plain, marks)
}
