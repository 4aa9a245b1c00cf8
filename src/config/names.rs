//! Checks names of environments and services, and matches names against patterns with `*`.

/// Whether `name` matches `pattern`, in which `*` stands for any text.
pub fn matches_pattern(pattern: &str, name: &str) -> bool {
    let Some((first, rest)) = pattern.split_once('*') else { return pattern == name };
    let (middle, last) = rest.rsplit_once('*').unwrap_or(("", rest));
    let Some(mut remaining) = name.strip_prefix(first).and_then(|name| name.strip_suffix(last))
    else {
        return false;
    };
    for piece in middle.split('*') {
        let Some(start) = remaining.find(piece) else { return false };
        remaining = &remaining[start + piece.len()..];
    }
    true
}

/// Builds a case-insensitive filter for names. A pattern with `*` must match the whole name, and a
/// pattern without `*` may match any part. With no pattern, every name passes.
pub fn name_filter(pattern: Option<&str>) -> impl Fn(&str) -> bool + use<> {
    let pattern = pattern
        .map(str::to_uppercase)
        .map(|text| if text.contains('*') { text } else { format!("*{text}*") });
    move |name| {
        pattern.as_ref().is_none_or(|pattern| matches_pattern(pattern, &name.to_uppercase()))
    }
}

/// Makes a valid service name from the name of a directory or script. The result is short enough
/// that a number can be appended.
pub fn service_name_from(text: &str) -> String {
    let sanitized = text.replace(|c: char| !c.is_alphanumeric() && c != '_', "-");
    let short = sanitized[..sanitized.floor_char_boundary(56)].trim_matches('-');
    if is_valid_name(short) { short } else { "app" }.to_owned()
}

/// Whether `name` is valid for an environment or a service. Such names are used in file names.
pub fn is_valid_name(name: &str) -> bool {
    let allowed = |c: char| c.is_alphanumeric() || matches!(c, '_' | '-' | '.');
    (1..=64).contains(&name.len()) && !name.starts_with(['.', '-']) && name.chars().all(allowed)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_star_stands_for_any_text() {
        for (pattern, name, expected) in [
            ("API_*", "API_URL", true),
            ("API_*", "MY_API_URL", false),
            ("*_URL", "API_URL", true),
            ("A*B*C", "AxxBxxC", true),
            ("A*B*C", "AxxC", false),
            ("AB*BC", "ABC", false),
            ("PORT", "PORTS", false),
        ] {
            assert_eq!(matches_pattern(pattern, name), expected, "{pattern} {name}");
        }
    }
}
