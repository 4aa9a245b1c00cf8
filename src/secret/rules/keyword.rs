//! Reads the keywords of a rule. `Rule::keywords` explains their syntax.

/// The fixed text of `keyword`, and the outline of what must follow it.
pub fn split_outline(keyword: &str) -> (&str, &str) {
    keyword.split_at(keyword.find(['{', '<']).unwrap_or(keyword.len()))
}

/// Expands `gh[po]_` to `ghp_` and `gho_`.
pub fn expand_brackets(keyword: &str) -> Vec<Vec<u8>> {
    let mut prefixes = vec![Vec::new()];
    for (index, piece) in keyword.split(['[', ']']).enumerate() {
        if piece.is_empty() {
            continue;
        }
        let is_in_brackets = index % 2 == 1;
        let alternatives = piece.as_bytes().chunks(if is_in_brackets { 1 } else { piece.len() });
        prefixes = alternatives
            .flat_map(|alternative| {
                prefixes.iter().map(move |prefix| [prefix, alternative].concat())
            })
            .collect();
    }
    prefixes
}

/// Whether the start of `text` has this `outline`, such as `{8}_{24}`.
pub fn fits_outline(mut text: &[u8], outline: &str) -> bool {
    const LONGEST_RUN: usize = 256;
    let mut length = 0;
    for symbol in outline.bytes() {
        match symbol {
            b'{' | b'<' => length = 0,
            b'0'..=b'9' => length = length * 10 + usize::from(symbol - b'0'),
            b'}' | b'>' => {
                let in_run = |byte: &&u8| {
                    byte.is_ascii_alphanumeric() || symbol == b'>' && b"_-.".contains(byte)
                };
                let run = text.iter().take(LONGEST_RUN).take_while(in_run).count();
                if run < length {
                    return false;
                }
                text = &text[run..];
            }
            _ if text.first() == Some(&symbol) => text = &text[1..],
            _ => return false,
        }
    }
    true
}
