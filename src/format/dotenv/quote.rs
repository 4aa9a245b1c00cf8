//! Chooses the quotes and escapes for a value, so that as many loaders as possible read it back
//! exactly.

fn needs_no_quotes(text: &str) -> bool {
    text.bytes().all(|b| b.is_ascii_alphanumeric() || b"_.,:/@%+=^-".contains(&b))
}

fn is_safe_in_double_quotes(text: &str) -> bool {
    !text.contains(['"', '`', '$', '\\', '\r'])
}

/// Whether `text` can be written so that all common loaders read the same value.
pub fn is_portable_value(text: &str) -> bool {
    let expands =
        |after: &str| after.starts_with(|c: char| c.is_alphanumeric() || "_{(".contains(c));
    let loaders_disagree = text.contains('\r')
        || text.contains(r"\\")
        || text.contains(r"\$")
        || text.ends_with('\\')
        || text.split('$').skip(1).any(expands);
    !loaders_disagree && (!text.contains('\'') || is_safe_in_double_quotes(text))
}

/// The raw value for exactly `text`. It keeps the variable's current `quote` if that is safe.
pub fn quote_literal(text: &str, quote: Option<char>) -> String {
    if quote.is_none() && needs_no_quotes(text) {
        text.to_owned()
    } else if quote == Some('"') && is_safe_in_double_quotes(text) {
        format!("\"{text}\"")
    } else if !text.contains(['\'', '\r']) {
        format!("'{text}'")
    } else {
        double_quoted(text, true)
    }
}

/// The raw value for `text`, written so that its references are expanded.
pub fn quote_template(text: &str) -> String {
    double_quoted(text, false)
}

/// The inverse of `Template::parse_double_quoted`.
fn double_quoted(text: &str, escape_dollars: bool) -> String {
    let mut raw_value = String::from('"');
    let mut backslashes = 0;
    for c in text.chars() {
        // In a template `\$` is already an escape, and stays one.
        let escaped_already = c == '$' && !escape_dollars && backslashes > 0;
        if matches!(c, 'n' | 'r' | '"' | '$' | '\r') {
            raw_value.push_str(&"\\".repeat(backslashes - usize::from(escaped_already)));
        }
        match c {
            '\r' => raw_value.push_str(r"\r"),
            '"' => raw_value.push_str("\\\""),
            '$' if escape_dollars => raw_value.push_str(r"\$"),
            _ => raw_value.push(c),
        }
        backslashes = if c == '\\' { backslashes + 1 } else { 0 };
    }
    raw_value + &"\\".repeat(backslashes) + "\""
}

/// Other raw values for `text`, simplest first. Only some loaders read each of them correctly.
pub fn alternatives(text: &str) -> Vec<String> {
    let one_line = |text: &str| text.replace('\n', r"\n").replace('\r', r"\r");
    let escape_dollars = |text: &str| text.replace('$', r"\$");
    let escaped = one_line(&text.replace('\\', r"\\").replace('"', "\\\""));
    let mut raw_values = vec![double_quoted(text, true)];
    // python-dotenv has no escape for `${`. It expands `${:-$}` to `$`, which has the same effect.
    let contents = [
        escape_dollars(&escaped),
        escaped.clone(),
        one_line(text),
        escape_dollars(&one_line(text)),
        escaped.replace("${", "${:-$}{"),
    ];
    raw_values.extend(contents.map(|inside| format!("\"{inside}\"")));
    if !text.contains('\r') {
        for quote in ["'", "`", ""] {
            raw_values.extend(
                [text.to_owned(), escape_dollars(text)]
                    .map(|inside| format!("{quote}{inside}{quote}")),
            );
        }
    }
    // Bun needs every `$` escaped, except one that ends the value.
    if let Some(start) = text.strip_suffix('$') {
        let inside = escape_dollars(start) + "$";
        raw_values.push(format!("\"{}\"", one_line(&inside)));
        if !text.contains('\r') {
            raw_values.extend(["'", "`"].map(|quote| format!("{quote}{inside}{quote}")));
        }
    }
    // Symfony joins quoted pieces, as a shell does.
    if text.contains('\'') && !text.contains('\r') {
        raw_values.push(format!("'{}'", text.replace('\'', r"'\''")));
    }
    // After a backslash, some loaders look further down the file for the closing quote.
    raw_values.sort_by_key(|raw_value| {
        text.ends_with('\\')
            && raw_value.ends_with(['"', '\'', '`'])
            && !raw_value.ends_with("\\\\\"")
    });
    raw_values
}
