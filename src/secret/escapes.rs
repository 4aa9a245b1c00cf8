//! Decodes the escape sequences that programs print: URL, HTML, JSON, shell and string escapes, and
//! terminal colour codes.

const ESC: u8 = 0x1b;

/// The maximum length in bytes of an escape sequence that is recognised here.
pub const LONGEST_ESCAPE: usize = 32;

/// HTML's names for ASCII characters.
#[rustfmt::skip]
const ASCII_ENTITIES: &[(&str, char)] = &[
    ("amp", '&'), ("lt", '<'), ("gt", '>'), ("quot", '"'), ("apos", '\''), ("excl", '!'), ("num", '#'),
    ("dollar", '$'), ("percnt", '%'), ("lpar", '('), ("rpar", ')'), ("ast", '*'), ("plus", '+'),
    ("comma", ','), ("period", '.'), ("sol", '/'), ("colon", ':'), ("semi", ';'), ("equals", '='),
    ("quest", '?'), ("commat", '@'), ("lbrack", '['), ("lsqb", '['), ("bsol", '\\'), ("rbrack", ']'),
    ("rsqb", ']'), ("Hat", '^'), ("lowbar", '_'), ("grave", '`'), ("lbrace", '{'), ("lcub", '{'),
    ("vert", '|'), ("verbar", '|'), ("rbrace", '}'), ("rcub", '}'), ("Tab", '\t'), ("NewLine", '\n'),
];

/// HTML's names for U+00A0 to U+00FF, in order.
const LATIN1_ENTITIES: &str = "nbsp iexcl cent pound curren yen brvbar sect uml copy ordf laquo not \
    shy reg macr deg plusmn sup2 sup3 acute micro para middot cedil sup1 ordm raquo frac14 frac12 \
    frac34 iquest Agrave Aacute Acirc Atilde Auml Aring AElig Ccedil Egrave Eacute Ecirc Euml Igrave \
    Iacute Icirc Iuml ETH Ntilde Ograve Oacute Ocirc Otilde Ouml times Oslash Ugrave Uacute Ucirc \
    Uuml Yacute THORN szlig agrave aacute acirc atilde auml aring aelig ccedil egrave eacute ecirc \
    euml igrave iacute icirc iuml eth ntilde ograve oacute ocirc otilde ouml divide oslash ugrave \
    uacute ucirc uuml yacute thorn yuml";

fn entities() -> impl Iterator<Item = (&'static str, char)> {
    let latin1 = LATIN1_ENTITIES.split(' ').zip('\u{a0}'..);
    ASCII_ENTITIES.iter().copied().chain(latin1).chain([("euro", '\u{20ac}')])
}

/// What an escape sequence stands for.
pub enum Decoded {
    Byte(u8),
    Char(char),
    /// A colour code, which is not part of the text.
    Nothing,
}

/// Whether an escape sequence can start with this byte.
#[inline]
pub fn starts_escape(byte: u8) -> bool {
    matches!(byte, b'%' | b'&' | b'\\' | ESC)
}

/// Whether this byte can be part of an escape sequence that is not complete yet.
pub fn continues_escape(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || starts_escape(byte) || b"#{[;".contains(&byte)
}

/// The length and the meaning of the escape sequence that `text` ends with.
pub fn escape_at_end(text: &[u8]) -> Option<(usize, Decoded)> {
    let byte =
        |digits: &[u8], radix| Some(Decoded::Byte(parse_number(digits, radix)?.try_into().ok()?));
    match *text {
        [.., b'\\', b'n'] => Some((2, Decoded::Byte(b'\n'))),
        [.., b'\\', b'r'] => Some((2, Decoded::Byte(b'\r'))),
        [.., b'\\', b't'] => Some((2, Decoded::Byte(b'\t'))),
        [.., b'\\', symbol] if symbol.is_ascii_punctuation() => Some((2, Decoded::Byte(symbol))),
        [.., b';'] => entity_at_end(text),
        [.., b'}'] => {
            let digits = after_last(&text[..text.len() - 1], b'\\')?.strip_prefix(b"u{")?;
            Some((digits.len() + 4, Decoded::Char(char::from_u32(parse_number(digits, 16)?)?)))
        }
        [.., b'm' | b'K'] => {
            let code = after_last(&text[..text.len() - 1], ESC)?.strip_prefix(b"[")?;
            let is_colour = code.iter().all(|byte| byte.is_ascii_digit() || *byte == b';');
            is_colour.then_some((code.len() + 3, Decoded::Nothing))
        }
        [.., b'%', high, low] => Some((3, byte(&[high, low], 16)?)),
        [.., b'\\', b'x', high, low] => Some((4, byte(&[high, low], 16)?)),
        [.., b'\\', first, second, third] => Some((4, byte(&[first, second, third], 8)?)),
        [.., b'\\', b'u', _, _, _, _] => utf16_at_end(text),
        [.., b'\\', b'U', _, _, _, _, _, _, _, _] => {
            Some((10, Decoded::Char(char::from_u32(parse_number(&text[text.len() - 8..], 16)?)?)))
        }
        _ => None,
    }
}

fn parse_number(digits: &[u8], radix: u32) -> Option<u32> {
    if digits.is_empty() {
        return None;
    }
    digits.iter().try_fold(0u32, |number, digit| {
        number.checked_mul(radix)?.checked_add(char::from(*digit).to_digit(radix)?)
    })
}

/// The text after the last `opening` byte, if it is close enough to the end to be an escape
/// sequence.
fn after_last(text: &[u8], opening: u8) -> Option<&[u8]> {
    let tail = &text[text.len().saturating_sub(LONGEST_ESCAPE - 1)..];
    Some(&tail[tail.iter().rposition(|byte| *byte == opening)? + 1..])
}

/// Decodes a final `\u0026`, or a final surrogate pair of two such escapes.
fn utf16_at_end(text: &[u8]) -> Option<(usize, Decoded)> {
    let unit_before = |end: usize| {
        let digits = text[..end].last_chunk::<6>()?.strip_prefix(b"\\u")?;
        u16::try_from(parse_number(digits, 16)?).ok()
    };
    let last = unit_before(text.len())?;
    if let Some(character) = char::from_u32(last.into()) {
        return Some((6, Decoded::Char(character)));
    }
    let pair = [unit_before(text.len() - 6)?, last];
    Some((12, Decoded::Char(char::decode_utf16(pair).next()?.ok()?)))
}

/// Decodes a final `&amp;`, `&#38;` or `&#x26;`.
fn entity_at_end(text: &[u8]) -> Option<(usize, Decoded)> {
    let name = after_last(&text[..text.len() - 1], b'&')?;
    let character = match name {
        [b'#', b'x' | b'X', digits @ ..] => char::from_u32(parse_number(digits, 16)?)?,
        [b'#', digits @ ..] => char::from_u32(parse_number(digits, 10)?)?,
        _ if !name.iter().all(u8::is_ascii_alphanumeric) => return None,
        _ => entities().find(|(known, _)| known.as_bytes() == name)?.1,
    };
    Some((name.len() + 2, Decoded::Char(character)))
}

/// The first four bytes of every escaped form of `text`. The scanner decodes text only at positions
/// that start with one of these prefixes.
pub fn escaped_starts(text: &str) -> Vec<[u8; 4]> {
    let mut complete = Vec::new();
    // Each start has fewer than four bytes: an array and the number of bytes in it.
    let mut partial = vec![([0; 4], 0)];
    for character in text.chars().take(4) {
        let escaped_forms = escaped_forms(character);
        for (start, length) in std::mem::take(&mut partial) {
            for form in &escaped_forms {
                let mut longer = start;
                longer[length..].iter_mut().zip(form.bytes()).for_each(|(to, byte)| *to = byte);
                match length + form.len() {
                    4.. => complete.push(longer),
                    length => partial.push((longer, length)),
                }
            }
        }
    }
    complete.sort_unstable();
    complete.dedup();
    complete
}

/// Whether every encoder leaves this byte as it is.
pub fn is_never_escaped(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || b"_-.".contains(&byte)
}

/// The ways to write `character`. Only the first four bytes of each are needed.
fn escaped_forms(character: char) -> Vec<String> {
    let plain = character.to_string();
    let byte = plain.as_bytes()[0];
    let code = u32::from(character);
    if is_never_escaped(byte) {
        return vec![plain];
    }
    // A character outside ASCII has more bytes, so another `%` follows the first escape.
    let next_escape = if character.is_ascii() { "" } else { "%" };
    let utf16_unit = character.encode_utf16(&mut [0; 2])[0];
    let mut all = vec![
        format!("%{byte:02X}{next_escape}"),
        format!("%{byte:02x}{next_escape}"),
        format!("%25{byte:02X}"),
        format!("&#{code};"),
        format!("&#0{code};"),
        format!("&#x{code:x};"),
        format!("\\u{utf16_unit:04x}"),
        format!("\\u{utf16_unit:04X}"),
        format!("\\x{byte:02x}"),
        format!("\\{byte:03o}"),
        format!("\\{character}"),
        format!("\\\\\\{character}"),
        plain,
    ];
    all.extend(
        entities()
            .filter(|(_, meaning)| *meaning == character)
            .map(|(name, _)| format!("&{name};")),
    );
    let special: &[&str] = match character {
        '\'' => &[r"'\''", r#"'"'"'"#, "''"],
        '"' => &["\"\""],
        '\n' => &[r"\n"],
        '\r' => &[r"\r"],
        '\t' => &[r"\t"],
        _ => &[],
    };
    all.extend(special.iter().map(|form| (*form).to_owned()));
    all
}
