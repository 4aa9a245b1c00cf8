//! Finds passwords that are not written as `name=value`: in commands, SQL, Redis config and XML.

use std::ops::Range;
use std::sync::LazyLock;

use aho_corasick::{AhoCorasick, AhoCorasickKind};

use super::command_line::{argument_at, arguments, piped_text, redirected_text};
use super::ranges::on_char_boundaries;
use super::sql;

/// Where the password is, seen from a keyword.
#[derive(Clone, Copy)]
enum Syntax {
    /// After one of these options, or joined to it.
    Flag(&'static [&'static str]),
    /// In `user:password` after one of these options. The byte is the separator.
    LoginFlag(&'static [&'static str], u8),
    /// Joined to `-p`. After a space, mysql prompts for the password, and reads the database's name.
    MySql,
    /// The second argument, after a user's name.
    AfterUser,
    /// The argument after the share of `net use`, or after the name of `net user`.
    WindowsNet,
    /// Directly after the keyword.
    Next,
    /// In the command's standard input.
    Input,
    /// In `user:password` in the command's standard input.
    LoginInput,
    Htpasswd,
    OpenSsl,
    SecureString,
    CurlOption,
    IdentifiedBy,
    SqlPassword,
}

use Syntax::*;

/// The scanner stops at the first four bytes of each keyword, so a keyword starts at a rare part of
/// its word, or with "pass", where the scanner stops anyway.
#[rustfmt::skip]
const COMMANDS: &[(&str, Syntax)] = &[
    ("mysql", MySql), ("mariadb", MySql),
    ("sshpass ", Flag(&["-p"])), ("redis-cli ", Flag(&["-a"])), ("sqlcmd", Flag(&["-P"])),
    ("mongosh ", Flag(&["-p"])), ("mongodump ", Flag(&["-p"])), ("mongorestore ", Flag(&["-p"])),
    ("docker login ", Flag(&["-p"])), ("podman login ", Flag(&["-p"])),
    ("az login ", Flag(&["-p"])), ("oc login ", Flag(&["-p"])),
    ("ldapsearch ", Flag(&["-w"])), ("ldapadd ", Flag(&["-w"])), ("ldapmodify ", Flag(&["-w"])),
    ("ldapdelete ", Flag(&["-w"])), ("ldapwhoami ", Flag(&["-w"])), ("ldappasswd ", Flag(&["-w"])),
    ("mosquitto_", Flag(&["-P"])),
    ("curl ", LoginFlag(&["-u", "--user", "-U", "--proxy-user"], b':')),
    ("curl.exe ", LoginFlag(&["-u", "--user", "-U", "--proxy-user"], b':')),
    ("lftp ", LoginFlag(&["-u"], b',')), ("smbclient ", LoginFlag(&["-U"], b'%')),
    ("net use ", WindowsNet), ("NET USE ", WindowsNet), ("net user ", WindowsNet),
    ("mqctl add_user ", AfterUser), ("mqctl change_password ", AfterUser),
    ("-storepass ", Next), ("-keypass ", Next),
    ("password-stdin", Input), ("passwd --stdin", Input), ("sudo -S ", Input),
    ("chpasswd", LoginInput), ("htpasswd ", Htpasswd), ("pass:", OpenSsl),
    ("-SecureString", SecureString), ("-securestring", SecureString), ("RPWD", CurlOption),
    ("FIED", IdentifiedBy), ("fied", IdentifiedBy),
    ("PASSWORD", SqlPassword), ("password", SqlPassword), ("Password", SqlPassword),
];

/// Keywords that are followed by a password, but that are also found in prose. They are only
/// masked. The scanner reads them as names, and so takes the kind of file into account.
const DIRECTIVES: &[&str] = &["requirepass ", "masterauth ", "PASSWORD '", "password '"];

/// The keywords that identify a command which can contain a password.
pub fn command_keywords() -> impl Iterator<Item = &'static str> {
    COMMANDS.iter().map(|(keyword, _)| *keyword)
}

/// The password in the command that has one of the `command_keywords` at `at`.
pub fn command_password(text: &[u8], at: usize) -> Option<Range<usize>> {
    let first = *text.get(at)?;
    let (keyword, syntax) = COMMANDS.iter().find_map(|(keyword, syntax)| {
        let keyword = keyword.as_bytes();
        // "password" is also the start of a longer keyword, which comes first in the table.
        (keyword[0] == first && text[at..].starts_with(keyword)).then_some((keyword, *syntax))
    })?;
    let end = at + keyword.len();
    let input = || piped_text(text, at).or_else(|| redirected_text(text, at));
    let password = match syntax {
        Flag(options) => option_value(text, end, options)?,
        LoginFlag(options, separator) => after(separator, text, option_value(text, end, options)?)?,
        MySql => mysql_password(text, end)?,
        AfterUser => arguments(text, end).nth(1)?.range,
        WindowsNet => windows_net_password(text, end)?,
        Next => arguments(text, end).next()?.range,
        Input => input()?,
        LoginInput => after(b':', text, input()?)?,
        Htpasswd => htpasswd_password(text, end)?,
        OpenSsl => openssl_password(text, at, end)?,
        SecureString => secure_string(text, at, end)?,
        CurlOption => after(b':', text, curl_option_value(text, at, end)?)?,
        IdentifiedBy => sql::identified_by(text, end)?,
        SqlPassword => sql::password_clause(text, end)?,
    };
    is_literal(&text[password.clone()]).then_some(password)
}

/// Whether `password` is the password itself, and not a variable, a parameter of a query or the end
/// of a string that the password is joined to.
fn is_literal(password: &[u8]) -> bool {
    !matches!(
        password,
        [] | [b'?' | b'*']
            | [b'"' | b'\'' | b'`', ..]
            | [b'$', b'{' | b'(' | b'_' | b'a'..=b'z' | b'A'..=b'Z', ..]
            | [b'$', b'0'..=b'9']
            | [b'%', b's' | b'L']
            | [b'#', b'{', ..]
            | [b'{', .., b'}']
    )
}

/// The part of `login` after the first `separator`.
fn after(separator: u8, text: &[u8], login: Range<usize>) -> Option<Range<usize>> {
    Some(login.start + memchr::memchr(separator, &text[login.clone()])? + 1..login.end)
}

fn option_value(text: &[u8], from: usize, options: &[&str]) -> Option<Range<usize>> {
    arguments(text, from).find_map(|argument| {
        let word = &text[argument.range.clone()];
        let option = options.iter().find(|option| word.starts_with(option.as_bytes()))?;
        let end = argument.range.start + option.len();
        match &word[option.len()..] {
            [] => {
                let value = arguments(text, argument.end).next()?;
                (value.is_quoted || !text[value.range.clone()].starts_with(b"-"))
                    .then_some(value.range)
            }
            [b'=', ..] => Some(argument_at(text, end + 1).range),
            // `--user-agent` is another option.
            _ if option.starts_with("--") => None,
            _ => Some(end..argument.range.end),
        }
    })
}

fn mysql_password(text: &[u8], from: usize) -> Option<Range<usize>> {
    // The word is common in source code, where it is rarely followed by an option.
    let rest = &text[from..text.len().min(from + 300)];
    let line = &rest[..memchr::memchr(b'\n', rest).unwrap_or(rest.len())];
    if !line.contains(&b'-') && !line.trim_ascii_end().ends_with(b"\\") {
        return None;
    }
    let is_option =
        |at: &usize| text[*at - 1..].starts_with(b" -p") || text[*at - 1..].starts_with(b"\t-p");
    let option = arguments(text, from).map(|argument| argument.range.start).find(is_option)?;
    let password = argument_at(text, option + 2).range;
    // `-p3306:3306` is a port, as in `docker run --name mysql`.
    let is_port = text[password.clone()].iter().all(|b| b.is_ascii_digit() || b":.".contains(b));
    (!is_port).then_some(password)
}

fn windows_net_password(text: &[u8], from: usize) -> Option<Range<usize>> {
    let all: Vec<_> = arguments(text, from).map(|argument| argument.range).collect();
    let word = |range: &Range<usize>| &text[range.clone()];
    // "net use" is also English, but a Windows command has a share or an option.
    if !all.iter().any(|it| matches!(word(it), [b'/', ..] | [b'\\', b'\\', ..])) {
        return None;
    }
    let is_option_or_drive =
        |word: &[u8]| matches!(word, [b'/' | b'-' | b'>', ..] | [_, b':'] | [b'*'] | [_, b'>', ..]);
    all.iter().filter(|range| !is_option_or_drive(word(range))).nth(1).cloned()
}

/// With `-b`, the arguments are the file (unless there is `-n`), the user and the password.
fn htpasswd_password(text: &[u8], from: usize) -> Option<Range<usize>> {
    let mut letters = Vec::new();
    let mut positional = Vec::new();
    let mut all = arguments(text, from);
    while let Some(argument) = all.next() {
        match &text[argument.range.clone()] {
            [b'-', options @ ..] if positional.is_empty() => {
                letters.extend_from_slice(options);
                // `-C` takes the cost of bcrypt.
                if options.ends_with(b"C") {
                    all.next();
                }
            }
            _ => positional.push(argument.range),
        }
    }
    let index = if letters.contains(&b'n') { 1 } else { 2 };
    positional.get(index).filter(|_| letters.contains(&b'b')).cloned()
}

/// `pass:x` after `-pass`, `-passin`, `-passout` or `-password`.
fn openssl_password(text: &[u8], at: usize, end: usize) -> Option<Range<usize>> {
    let is_quoted = matches!(text[..at], [.., b'"' | b'\'']);
    let start = at - usize::from(is_quoted);
    let before = text[..start].strip_suffix(b" ")?;
    let options = ["-pass", "-passin", "-passout", "-password"];
    if !options.iter().any(|option| before.ends_with(option.as_bytes())) {
        return None;
    }
    Some(if is_quoted {
        end..argument_at(text, start).range.end.max(end)
    } else {
        argument_at(text, end).range
    })
}

/// The text that PowerShell's `ConvertTo-SecureString -AsPlainText` converts.
fn secure_string(text: &[u8], at: usize, end: usize) -> Option<Range<usize>> {
    let is_plain_text = |word: &[u8]| word.to_ascii_lowercase().starts_with(b"-asplaintext");
    if !arguments(text, end).any(|argument| is_plain_text(&text[argument.range])) {
        return None;
    }
    let mut values = arguments(text, end)
        .filter(|it| it.is_quoted || !matches!(text[it.range.clone()], [b'-' | b')' | b'(', ..]));
    piped_text(text, at).or_else(|| Some(values.next()?.range))
}

/// The string after `CURLOPT_USERPWD,`, `pycurl.USERPWD,` or `CURLOPT_USERPWD =>`.
fn curl_option_value(text: &[u8], at: usize, end: usize) -> Option<Range<usize>> {
    let is_separator = |byte: &&u8| byte.is_ascii_whitespace() || b",=>]:".contains(byte);
    let start = end + text[end..].iter().take(64).take_while(is_separator).count();
    let value = argument_at(text, start);
    (text[..at].ends_with(b"USE") && start > end && value.is_quoted).then_some(value.range)
}

/// The passwords of all commands in `text`, and the content of each XML element for which
/// `is_secret(tag, content)` is true.
pub fn command_passwords(text: &str, is_secret: impl Fn(&str, &str) -> bool) -> Vec<Range<usize>> {
    if memchr::memchr2(b' ', b'<', text.as_bytes()).is_none() {
        return Vec::new();
    }
    let mut found = passwords_after_keywords(text);
    found.extend(secret_xml_elements(text, is_secret));
    found
}

fn passwords_after_keywords(text: &str) -> Vec<Range<usize>> {
    static KEYWORDS: LazyLock<Option<AhoCorasick>> = LazyLock::new(|| {
        let keywords = DIRECTIVES.iter().copied().chain(command_keywords());
        // This kind of automaton is the fastest to build, and most texts here are short.
        AhoCorasick::builder().kind(Some(AhoCorasickKind::NoncontiguousNFA)).build(keywords).ok()
    });
    let bytes = text.as_bytes();
    let keywords = KEYWORDS.iter().flat_map(|keywords| keywords.find_overlapping_iter(bytes));
    let passwords = keywords.filter_map(|found| match DIRECTIVES.get(found.pattern().as_usize()) {
        Some(directive) => {
            let start = found.end() - usize::from(directive.ends_with('\''));
            Some(argument_at(bytes, start).range).filter(|it| is_literal(&bytes[it.clone()]))
        }
        None => command_password(bytes, found.start()),
    });
    on_char_boundaries(text, passwords).collect()
}

fn secret_xml_elements(text: &str, is_secret: impl Fn(&str, &str) -> bool) -> Vec<Range<usize>> {
    let mut found = Vec::new();
    let mut start = 0;
    for piece in text.split('<') {
        let end = start + piece.len();
        if start > 0
            && text[end..].starts_with("</")
            && let Some((tag, content)) = piece.split_once('>')
            && !tag.starts_with('/')
            && is_secret(tag.split(' ').next().unwrap_or(tag), content.trim())
        {
            found.push(end - content.len()..end);
        }
        start = end + 1;
    }
    found
}
