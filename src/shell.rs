//! Quotes words and checks variable names for a POSIX shell.

use std::fmt::Display;

/// Quotes `word` for a command in a hint or a script, so that a shell reads it as text.
pub fn shell_word(word: impl Display) -> String {
    let word = word.to_string();
    let needs_no_quotes = |c: char| c.is_ascii_alphanumeric() || "_-./:@+,".contains(c);
    if !word.is_empty() && word.chars().all(needs_no_quotes) {
        word
    } else {
        format!("'{}'", word.replace('\'', r"'\''"))
    }
}

/// Whether `name` is a valid name for a shell variable.
pub fn is_shell_name(name: &str) -> bool {
    name.starts_with(|c: char| !c.is_ascii_digit())
        && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_')
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_shell_reads_a_quoted_word_as_text() {
        for word in ["plain", "", "two words", "it's", "$(touch x)", "a\nb", "`x`\\"] {
            let script = format!("printf %s {}", shell_word(word));
            let output = std::process::Command::new("sh").args(["-c", &script]).output().unwrap();
            assert_eq!(output.stdout, word.as_bytes());
        }
    }
}
