//! Invented secrets and other test values. Tokens are built when a test runs, so that this
//! repository passes its own scan.

pub const BASE62: &str = "0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz";

/// Values with characters that are special to a shell, a dotenv loader or JSON.
pub const TRICKY_VALUES: [&str; 9] = [
    "$(touch pwned)",
    "`touch pwned`",
    "it's \"x\"; touch pwned #",
    "two\nlines\n",
    "${HOME} $PATH",
    "back\\slash\\",
    "  ",
    "-n *",
    "\u{e9}\u{1f510}\t!!",
];

/// `length` characters from `alphabet` that look random but depend only on `seed`.
pub fn random_text(seed: &str, alphabet: &str, length: usize) -> String {
    let mut bytes = vec![0; length];
    blake3::Hasher::new().update(seed.as_bytes()).finalize_xof().fill(&mut bytes);
    bytes
        .iter()
        .map(|byte| char::from(alphabet.as_bytes()[usize::from(*byte) % alphabet.len()]))
        .collect()
}

/// An invented GitHub token with a valid checksum.
pub fn github_token(seed: &str) -> String {
    let body = random_text(seed, BASE62, 30);
    let sum = u64::from(crc32fast::hash(body.as_bytes()));
    let digit = |place| char::from(BASE62.as_bytes()[(sum / 62u64.pow(place) % 62) as usize]);
    format!("ghp_{body}{}", (0..6).rev().map(digit).collect::<String>())
}

/// Random text in the shape of a PEM private key, with the first bytes of a real one.
pub fn private_key(seed: &str) -> String {
    let lines: Vec<_> =
        (0..4).map(|line| random_text(&format!("{seed}{line}"), BASE62, 64)).collect();
    let kind = "RSA PRIVATE KEY";
    format!(
        "-----BEGIN {kind}-----\nMIIEowIBAAKCAQEA{}\n-----END {kind}-----",
        &lines.join("\n")[16..]
    )
}
