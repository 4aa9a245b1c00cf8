//! Reads values and file contents from stdin, with a size limit.

use std::io::{self, IsTerminal, Read};

use crate::error::{Error, Kind, Result};
use crate::value::{Content, SIZE_LIMIT, Value, too_large};

/// Reads the new content of a file. Fails if stdin is a terminal.
pub fn read_content() -> Result<Content> {
    read_piped("the new content", "pipe the content into this command, or use `git env edit`")
}

/// Reads all of stdin, which messages call `subject`. Fails with `hint` if stdin is a terminal.
pub fn read_piped(subject: &str, hint: &str) -> Result<Content> {
    if io::stdin().is_terminal() {
        let message = format!("{subject} must come from stdin");
        return Err(Error::new(Kind::Usage, message).hint_text(hint));
    }
    let bytes = read_at_most(SIZE_LIMIT + 1)?;
    if bytes.len() > SIZE_LIMIT {
        return Err(too_large(format!("{subject} is")));
    }
    Ok(Content::new(bytes))
}

/// Reads text that is not a config value, such as the lines that git passes to a hook.
pub fn read_text() -> Result<String> {
    Ok(String::from_utf8_lossy(&read_at_most(SIZE_LIMIT)?).into_owned())
}

/// Reads a value: from a hidden prompt on a terminal, and otherwise from all of stdin. Returns
/// `None` if the input is empty. `name` says in error messages what the value is for.
pub fn read_value(prompt: &str, name: &str) -> Result<Option<Value>> {
    let bytes = if io::stdin().is_terminal() {
        let typed =
            rpassword::prompt_password(format!("{prompt} (hidden): ")).map_err(|cause| {
                Error::new(Kind::Io, format!("cannot read a value for {name}: {cause}"))
            })?;
        typed.into_bytes()
    } else {
        // Two bytes for a line ending, and one more so that a value over the limit is noticed.
        read_at_most(SIZE_LIMIT + 3)?
    };
    let text = str::from_utf8(&bytes)
        .map_err(|_| Error::new(Kind::Usage, format!("the value for {name} is not UTF-8 text")))?;
    // The program that wrote to the pipe may have added a line ending and a byte order mark.
    let text = text.strip_suffix("\r\n").or(text.strip_suffix('\n')).unwrap_or(text);
    let text = text.trim_start_matches('\u{feff}');
    Ok((!text.is_empty()).then(|| Value::new(text)))
}

fn read_at_most(limit: usize) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    let result = io::stdin().take(limit as u64).read_to_end(&mut bytes);
    result.map_err(|cause| Error::new(Kind::Io, format!("cannot read stdin: {cause}")))?;
    Ok(bytes)
}
