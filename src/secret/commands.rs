//! Finds passwords that are not written as `name=value`: in commands, SQL, Redis config and XML.

use std::ops::Range;
use std::sync::LazyLock;

use aho_corasick::{AhoCorasick, AhoCorasickKind};

use super::command_line::{
    Argument, argument_at, arguments, arguments_until_repeat, piped_text, redirected_text,
};
use super::loose_commands::{is_port, possible_passwords};
use super::randomness::count_random_chars;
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

/// The keywords that identify a command which can contain a password.
pub fn command_keywords() -> impl Iterator<Item = &'static str> {
    COMMANDS.iter().map(|(keyword, _)| *keyword)
}

/// For the scanner: the first password for which `is_real` is true, in the command that has one of
/// the `command_keywords` at `at`.
pub fn command_password(
    text: &[u8],
    at: usize,
    is_real: impl Fn(&[u8]) -> bool,
) -> Option<Range<usize>> {
    let is_template = |it: &[u8]| matches!(it, [b'{', .., b'}']) && count_random_chars(it) < 12;
    let mut password = passwords_of_command(text, at).into_iter().find(|range| {
        let password = &text[range.clone()];
        is_literal(password) && !is_template(password) && is_real(password)
    })?;
    // Allow lists have the hash of an unquoted password together with the backslash after it.
    let word = text[at.min(password.start)..password.start].iter().rev();
    let is_quoted = word.take_while(|byte| **byte != b' ').any(|byte| b"\"'".contains(byte));
    password.end += usize::from(!is_quoted && text[password.end..].starts_with(b"\\"));
    Some(password)
}

/// What stands in the place of a password, in the command that has a keyword at `at`.
fn passwords_of_command(text: &[u8], at: usize) -> Vec<Range<usize>> {
    let command = COMMANDS.iter().find(|(keyword, _)| {
        // "password" is also the start of a longer keyword, which comes first in the table.
        keyword.as_bytes().first() == text.get(at) && text[at..].starts_with(keyword.as_bytes())
    });
    let Some(&(keyword, syntax)) = command else { return Vec::new() };
    let end = at + keyword.len();
    let input = || piped_text(text, at).or_else(|| redirected_text(text, at));
    let own_arguments = || arguments_until_repeat(text, end, keyword.as_bytes());
    let password = match syntax {
        Flag(options) => {
            return own_arguments().filter_map(|it| option_value(text, &it, options)).collect();
        }
        LoginFlag(options, separator) => {
            let logins = own_arguments().filter_map(|it| option_value(text, &it, options));
            return logins.filter_map(|login| after(separator, text, login)).collect();
        }
        MySql => return mysql_passwords(text, end, own_arguments()),
        AfterUser => arguments(text, end).nth(1).map(|it| it.range),
        WindowsNet => windows_net_password(text, own_arguments()),
        Next => arguments(text, end).next().map(|it| it.range),
        Input => input(),
        LoginInput => input().and_then(|login| after(b':', text, login)),
        Htpasswd => htpasswd_password(text, end),
        OpenSsl => openssl_password(text, at, end),
        SecureString => secure_string(text, at, end),
        CurlOption => curl_option_value(text, at, end).and_then(|login| after(b':', text, login)),
        IdentifiedBy => sql::identified_by(text, end),
        SqlPassword => sql::password_clause(text, end),
    };
    Vec::from_iter(password)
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
    )
}

/// The part of `login` after the first `separator`.
fn after(separator: u8, text: &[u8], login: Range<usize>) -> Option<Range<usize>> {
    Some(login.start + memchr::memchr(separator, &text[login.clone()])? + 1..login.end)
}

/// The value of `argument`, if it is one of the `options`.
fn option_value(text: &[u8], argument: &Argument, options: &[&str]) -> Option<Range<usize>> {
    let word = &text[argument.range.clone()];
    let option = options.iter().find(|option| word.starts_with(option.as_bytes()))?;
    let end = argument.range.start + option.len();
    match &word[option.len()..] {
        [] => {
            let value = arguments(text, argument.end).next()?;
            (value.is_quoted || !text[value.range.clone()].starts_with(b"-")).then_some(value.range)
        }
        [b'=', ..] => Some(argument_at(text, end + 1).range),
        // `--user-agent` is another option.
        _ if option.starts_with("--") => None,
        _ => Some(end..argument.range.end),
    }
}

fn mysql_passwords(
    text: &[u8],
    from: usize,
    arguments: impl Iterator<Item = Argument>,
) -> Vec<Range<usize>> {
    // The word is common in source code, where it is rarely followed by an option.
    let rest = &text[from..text.len().min(from + 300)];
    let line = &rest[..memchr::memchr(b'\n', rest).unwrap_or(rest.len())];
    if !line.contains(&b'-') && !line.trim_ascii_end().ends_with(b"\\") {
        return Vec::new();
    }
    let is_option =
        |at: &usize| text[*at - 1..].starts_with(b" -p") || text[*at - 1..].starts_with(b"\t-p");
    let options = arguments.map(|argument| argument.range.start).filter(is_option);
    let passwords = options.map(|option| argument_at(text, option + 2).range);
    passwords.filter(|password| !is_port(&text[password.clone()])).collect()
}

fn windows_net_password(
    text: &[u8],
    arguments: impl Iterator<Item = Argument>,
) -> Option<Range<usize>> {
    let all: Vec<_> = arguments.map(|argument| argument.range).collect();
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
    while positional.len() < 3
        && let Some(argument) = all.next()
    {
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
    if !arguments_until_repeat(text, end, &text[at..end])
        .any(|argument| is_plain_text(&text[argument.range]))
    {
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
        let keywords = command_keywords();
        // This kind of automaton is the fastest to build, and most texts here are short.
        AhoCorasick::builder().kind(Some(AhoCorasickKind::NoncontiguousNFA)).build(keywords).ok()
    });
    let bytes = text.as_bytes();
    let keywords = KEYWORDS.iter().flat_map(|keywords| keywords.find_overlapping_iter(bytes));
    let passwords = keywords
        .flat_map(|found| passwords_of_command(bytes, found.start()))
        .chain(possible_passwords(text))
        .filter(|password| is_literal(&bytes[password.clone()]));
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
