//! Finds the ports of this machine in a value, such as the 3000 in `http://localhost:3000/api`.

use std::ops::Range;
use std::sync::LazyLock;

use regex::bytes::Regex;

use crate::format::Document;
use crate::secret::name_words;
use crate::service;
use crate::store::State;
use crate::value::Value;

/// What replaces the word "port" in the name of the variable that has the port's host.
const HOST_WORDS: [&str; 5] = ["host", "hostname", "server", "addr", "address"];
/// A name with one of these words is for a port inside a container.
const CONTAINER_WORDS: [&str; 3] = ["container", "internal", "target"];

/// `HOST:PORT`, with the rest of the word that the digits are in.
static ADDRESS: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"(?-u)(\[[0-9a-fA-F:]+\]|\w[\w.-]*):([0-9]+)([\w@]|\.[0-9])?").expect("a constant")
});
/// A setting of a connection string, as in `Host=localhost;Port=5432`.
static SETTING: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"(?i-u)\b(host|server|port)=([\w.:-]+)").expect("a constant"));

/// A container reaches this machine by a name of its own.
fn is_this_machine(host: &str) -> bool {
    service::is_this_machine(host) || host.eq_ignore_ascii_case("host.docker.internal")
}

/// The position of each port in `text` that follows a name of this machine. `text` may be in quotes.
pub fn address_ports(text: &str) -> Vec<Range<usize>> {
    let mut ports = Vec::new();
    for address in ADDRESS.captures_iter(text.as_bytes()) {
        if let (Some(host), Some(port), None) = (address.get(1), address.get(2), address.get(3))
            && is_this_machine(&text[host.range()])
        {
            ports.push(port.range());
        }
    }
    let mut settings = Vec::new();
    for setting in SETTING.captures_iter(text.as_bytes()) {
        let is_port = setting[1].eq_ignore_ascii_case(b"port");
        settings.extend(setting.get(2).map(|value| (is_port, value.range())));
    }
    if let [(false, host), (true, port)] | [(true, port), (false, host)] = &settings[..]
        && is_this_machine(&text[host.clone()])
    {
        ports.push(port.clone());
    }
    // A server that is given `:3000` listens on every address.
    ports.extend(whole_number(text, ":"));
    ports.sort_by_key(|port| port.start);
    ports.dedup();
    ports
}

/// The ports of this machine that the `value` of `key` points at.
pub fn ports_in(key: &str, value: &Value) -> Vec<u16> {
    let text = value.expose();
    let whole = whole_number(text, "").filter(|_| is_port_name(key));
    address_ports(text).into_iter().chain(whole).filter_map(|at| text[at].parse().ok()).collect()
}

/// The position of the digits, if `text` is only `prefix` and a number. It may be in quotes.
pub fn whole_number(text: &str, prefix: &str) -> Option<Range<usize>> {
    let rest = text.trim_start_matches(['"', '\'', '`']).strip_prefix(prefix)?;
    let digits = rest.trim_end_matches(['"', '\'', '`']);
    let start = text.len() - rest.len();
    let is_number = !digits.is_empty() && digits.bytes().all(|byte| byte.is_ascii_digit());
    is_number.then_some(start..start + digits.len())
}

/// Whether the name `key` says that its value is a port.
pub fn is_port_name(key: &str) -> bool {
    let words = name_words(key);
    words.last().is_some_and(|word| word == "port" || word == "pgport")
        && !words.iter().any(|word| CONTAINER_WORDS.contains(&word.as_str()))
}

/// Whether the port `key` belongs to another machine or a container, as `DB_PORT` does beside
/// `DB_HOST=db`. The host is looked for in `document`, and then in the `.env` beside it.
pub fn has_other_host(state: &State, document: &Document, key: &str) -> bool {
    let key = key.to_ascii_lowercase();
    let Some(prefix) = key.strip_suffix("port") else { return false };
    let host_in = |document: &Document| {
        let entry = document.entries.iter().rfind(|entry| {
            let name = entry.key.to_ascii_lowercase();
            name.strip_prefix(prefix).is_some_and(|word| HOST_WORDS.contains(&word))
        })?;
        Some(entry.template.expand_without_variables())
    };
    let shared = document.path.parent().join(".env");
    let shared = shared.filter(|_| document.format().defines_variables());
    let host = host_in(document).or_else(|| host_in(&*state.document(&shared?).ok()?));
    host.is_some_and(|host| {
        let host = host.expose().rsplit("://").next().unwrap_or_default();
        !host.is_empty() && !is_this_machine(host)
    })
}
