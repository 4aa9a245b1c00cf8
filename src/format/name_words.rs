//! Splits the name of a variable or a file into its words.

/// Calls `use_words` with the words of `name`. The words share one string to save allocations,
/// because a large file has thousands of names.
pub fn with_words<T>(name: &str, use_words: impl FnOnce(&[&str]) -> T) -> T {
    let mut spaced = String::with_capacity(name.len() + 8);
    let mut previous = '_';
    let mut chars = name.chars().peekable();
    while let Some(c) = chars.next() {
        if c.is_alphabetic() {
            let next_is_lower = chars.peek().is_some_and(|next| next.is_lowercase());
            let starts_camel_case_word =
                c.is_uppercase() && (previous.is_lowercase() || next_is_lower);
            if starts_camel_case_word || !previous.is_alphabetic() {
                spaced.push(' ');
            }
            if c.is_ascii() {
                spaced.push(c.to_ascii_lowercase());
            } else {
                spaced.extend(c.to_lowercase());
            }
        }
        previous = c;
    }
    use_words(&Vec::from_iter(spaced.split_ascii_whitespace()))
}
