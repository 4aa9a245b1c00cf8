//! The words for "password": in English, abbreviated, and in other languages.

/// These also count at the end of a longer word: PGPASSWORD, MAILPASS, BINDPW.
pub const ENGLISH_PASSWORD_WORDS: &[&str] =
    &["pass", "passcode", "passphrase", "passwd", "password", "pw", "pwd"];

/// In lower case. `_` separates the words of a phrase, which a name may also join or write in camel
/// case. A word with accents is listed with and without them, and a Greek word with both sigmas.
#[rustfmt::skip]
pub const OTHER_PASSWORD_WORDS: &[&str] = &[
    // Abbreviations and common misspellings.
    "passw", "passwrd", "pasword", "paswd", "psswd", "psw", "pswd", "pswrd", "pword", "pwrd",
    // German, Dutch and the Nordic languages.
    "passwort", "kennwort", "wachtwoord", "paswoord", "losenord", "lösenord", "passord",
    "adgangskode", "kodeord", "salasana",
    // French, Spanish, Catalan, Portuguese, Italian and Romanian.
    "mot_de_passe", "mdp", "contrasena", "contraseña", "contrasenia", "contrasenya", "clave",
    "senha", "palavra_passe", "parola",
    // Polish, Czech, Hungarian, Croatian, Slovene, Russian, Ukrainian, Turkish and Greek.
    "haslo", "hasło", "heslo", "jelszo", "jelszó", "lozinka", "geslo", "parol", "пароль", "sifre",
    "şifre", "κωδικός", "κωδικόσ", "κωδικοσ",
    // Indonesian, Malay, Vietnamese, Chinese, Japanese, Korean, Thai, Hindi, Arabic and Hebrew.
    "kata_sandi", "kata_laluan", "mat_khau", "mật_khẩu", "mima", "密码", "密碼", "パスワード",
    "비밀번호", "รหัสผ่าน", "पासवर्ड", "كلمة_المرور", "סיסמה",
];

/// What a short word may be joined to, as in DBSENHA. After other letters, it is more likely the
/// end of another word, such as `enclave` or `resenha`.
const OWNERS: &[&str] = &["", "admin", "db", "ftp", "mail", "root", "smtp", "sql", "user"];

/// Whether `words`, which come from `name_words`, end in one of the `OTHER_PASSWORD_WORDS`.
pub fn ends_with_other_password_word(words: &[impl AsRef<str>]) -> bool {
    let Some(last) = words.last().map(AsRef::as_ref) else { return false };
    let is_listed = |listed: &&str| {
        // Some scripts have marks that are not letters, and that therefore split a word.
        if listed.contains(|c: char| !c.is_alphabetic()) {
            let mut letters = words.iter().rev().flat_map(|word| word.as_ref().chars().rev());
            let mut wanted = listed.chars().rev().filter(|c| c.is_alphabetic());
            return wanted.all(|letter| letters.next() == Some(letter));
        }
        last.strip_suffix(listed).is_some_and(|owner| listed.len() >= 6 || OWNERS.contains(&owner))
    };
    // This rules out nearly all words quickly. The last word of a phrase has at least two letters.
    let ending = last.as_bytes().last_chunk::<2>().filter(|_| last.is_ascii());
    let may_match = |listed: &&str| ending.is_none() || listed.as_bytes().last_chunk() == ending;
    OTHER_PASSWORD_WORDS.iter().copied().filter(may_match).any(|listed| is_listed(&listed))
}
