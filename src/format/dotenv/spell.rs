//! Chooses how to write a value so that as many loaders as possible read it back exactly.

fn is_bare(text: &str) -> bool {
    text.bytes().all(|b| b.is_ascii_alphanumeric() || b"_.,:/@%+=^-".contains(&b))
}

fn is_inert_in_double_quotes(text: &str) -> bool {
    !text.contains(['"', '`', '$', '\\', '\r'])
}

/// Whether some spelling of `text` reads the same in all the common loaders.
pub fn suits_every_loader(text: &str) -> bool {
    let expands =
        |after: &str| after.starts_with(|c: char| c.is_alphanumeric() || "_{(".contains(c));
    let disputed = text.contains('\r')
        || text.contains(r"\\")
        || text.contains(r"\$")
        || text.ends_with('\\')
        || text.split('$').skip(1).any(expands);
    !disputed && (!text.contains('\'') || is_inert_in_double_quotes(text))
}

/// Spells exactly `text`, in the `quote` that the key has now where that is as safe.
pub fn literal(text: &str, quote: Option<char>) -> String {
    if quote.is_none() && is_bare(text) {
        text.to_owned()
    } else if quote == Some('"') && is_inert_in_double_quotes(text) {
        format!("\"{text}\"")
    } else if !text.contains(['\'', '\r']) {
        format!("'{text}'")
    } else {
        double_quoted(text, true)
    }
}

/// Spells `text` with its references live.
pub fn template(text: &str) -> String {
    double_quoted(text, false)
}

/// The inverse of `Template::parse_double_quoted`.
fn double_quoted(text: &str, escape_dollars: bool) -> String {
    let mut spelled = String::from('"');
    let mut backslashes = 0;
    for c in text.chars() {
        // In a template `\$` is already an escape, and stays one.
        let escaped_already = c == '$' && !escape_dollars && backslashes > 0;
        if matches!(c, 'n' | 'r' | '"' | '$' | '\r') {
            spelled.push_str(&"\\".repeat(backslashes - usize::from(escaped_already)));
        }
        match c {
            '\r' => spelled.push_str(r"\r"),
            '"' => spelled.push_str("\\\""),
            '$' if escape_dollars => spelled.push_str(r"\$"),
            _ => spelled.push(c),
        }
        backslashes = if c == '\\' { backslashes + 1 } else { 0 };
    }
    spelled + &"\\".repeat(backslashes) + "\""
}

/// Other ways to spell `text`, each of which only some loaders read right. The plainest come first.
pub fn alternatives(text: &str) -> Vec<String> {
    let one_line = |text: &str| text.replace('\n', r"\n").replace('\r', r"\r");
    let dollars = |text: &str| text.replace('$', r"\$");
    let escaped = one_line(&text.replace('\\', r"\\").replace('"', "\\\""));
    let mut spellings = vec![double_quoted(text, true)];
    // python-dotenv has no escape for `${`, but gives the default of a reference with no name.
    let insides = [
        dollars(&escaped),
        escaped.clone(),
        one_line(text),
        dollars(&one_line(text)),
        escaped.replace("${", "${:-$}{"),
    ];
    spellings.extend(insides.map(|inside| format!("\"{inside}\"")));
    for quote in ["'", "`", ""].into_iter().filter(|_| !text.contains('\r')) {
        spellings.extend(
            [text.to_owned(), dollars(text)].map(|inside| format!("{quote}{inside}{quote}")),
        );
    }
    // After a backslash, some loaders look further down the file for the closing quote.
    spellings.sort_by_key(|spelled| {
        text.ends_with('\\') && spelled.ends_with(['"', '\'', '`']) && !spelled.ends_with("\\\\\"")
    });
    spellings
}
