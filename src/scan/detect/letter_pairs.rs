//! Tells generated values from names and words, by the pairs of characters that they contain.
//!
//! In words, nearly every letter is followed by one of a few others. In a random string, about
//! three pairs in four are unusual, whatever its alphabet. So 16 characters are enough to tell.

/// For each letter from `a` to `z`, the letters that commonly follow it. These pairs make up 95% of
/// the pairs in the words of source code, and 35% of all possible pairs.
#[rustfmt::skip]
const COMMON_FOLLOWERS: [&str; 26] = [
    "bcdgilmnprstuvy", "aeilorsu", "acehiklortu", "adeilorsu", "abcdefglmnpqrstvwxy", "aefiloru",
    "aeghinrsu", "aeiort", "abcdefglmnoprstvz", "e", "eis", "adeilostuy", "abeimopu",
    "acdefgiknostuv", "abcdfgiklmnoprstuvwx", "aeiloprstu", "u", "acdegiklmnorstuvy",
    "acehiklopstuy", "acehilorstuy", "abcegilmnprst", "aei", "aehino", "pt", "ps", "e",
];

/// The share of unusual pairs from which a text counts as random, in percent.
const RANDOM_PERCENT: usize = 45;

/// Whether `text` looks generated. A text with few letters and digits never does.
pub fn is_random(text: &[u8]) -> bool {
    let is_hex = text.len() >= 16 && text.iter().all(u8::is_ascii_hexdigit);
    if is_hex && text.iter().any(u8::is_ascii_digit) && text.iter().any(u8::is_ascii_alphabetic) {
        return true;
    }
    let mut pairs = 0;
    let mut unusual = 0;
    for is_unusual in text.array_windows().filter_map(|[a, b]| is_unusual_pair(*a, *b)) {
        pairs += 1;
        unusual += usize::from(is_unusual);
    }
    unusual >= 4
        && unusual * 6 >= text.len()
        && unusual * 100 >= pairs * RANDOM_PERCENT
        && !is_row_of_abbreviations(text)
}

/// Whether `text` is like `yyyy-MM-dd` or `xml|csv|pdf`. Abbreviations have unusual pairs too, but
/// they seldom mix digits, lower case and upper case.
fn is_row_of_abbreviations(text: &[u8]) -> bool {
    let separators = text.iter().filter(|byte| b"_-./:|,\" ".contains(byte)).count();
    let changes = text.array_windows().filter(|[a, b]| changes_class(*a, *b)).count();
    separators >= 2 && changes < (text.len() / 12).max(2)
}

/// Whether a digit stands beside a letter, or a capital follows a small letter.
fn changes_class(first: u8, second: u8) -> bool {
    first.is_ascii_digit() && second.is_ascii_alphabetic()
        || first.is_ascii_alphabetic() && second.is_ascii_digit()
        || first.is_ascii_lowercase() && second.is_ascii_uppercase()
}

/// `None` if the pair is no evidence either way: two digits, or a pair with a symbol.
fn is_unusual_pair(first: u8, second: u8) -> Option<bool> {
    if changes_class(first, second) {
        return Some(true);
    }
    if !first.is_ascii_alphabetic() || !second.is_ascii_alphabetic() {
        return None;
    }
    let followers = COMMON_FOLLOWERS[usize::from(first.to_ascii_lowercase() - b'a')];
    Some(!followers.bytes().any(|next| next == second.to_ascii_lowercase()))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::secret::tests::assemble;

    #[test]
    fn nearly_every_short_generated_value_is_random() {
        for shape in ["<b62:16>", "<hex:16>", "<b64:16>", "<b32:16>"] {
            let random = (1..=1000).filter(|seed| is_random(assemble(shape, *seed).as_bytes()));
            assert!(random.count() >= 970, "{shape}");
        }
    }

    #[test]
    fn names_are_not_random() {
        for name in [
            "oauth2-proxy",
            "s3-access-key",
            "sha256WithRSAEncryption",
            "getX509CertificateByKeyId",
            "SomeRandomStringOf32CharsExactly",
            "AWS_SECRET_ACCESS_KEY_V2",
            "wachtwoord-vergeten",
            "yyyy-MM-dd_HH:mm_12H",
            "unix:/run/php/php8.1-fpm.sock",
            "2024-07-18T10:00:00Z",
        ] {
            assert!(!is_random(name.as_bytes()), "{name}");
        }
    }
}
