//! Chooses sites in a repository, and writes a generated credential into each.

use std::collections::{BTreeMap, BTreeSet};

use base64::prelude::{BASE64_STANDARD, Engine};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};

use super::files::{self, FileKind};
use super::names::Credential;
use super::sites::{self, Quoting, Site};
use crate::project::Project;
use crate::random::{BASE62, Random};

const MOST_IN_A_FILE: usize = 4;
/// For each kind of file in one repository.
const MOST_OF_A_KIND: usize = 20;

const HEX: &str = "0123456789abcdef";
const ESCAPED_IN_URL: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'_').remove(b'!');

#[rustfmt::skip]
const WORDS: &[&str] = &[
    "amber", "arsenal", "berlin", "buster", "castle", "charlie", "coffee", "dragon", "falcon",
    "garden", "harbor", "jasmine", "lantern", "maple", "marina", "monkey", "nairobi", "orange",
    "pepper", "phoenix", "rocket", "shadow", "silver", "summer", "thunder", "tiger", "winter",
];

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum ValueKind {
    Base62,
    Hex,
    Base64,
    UrlSafe,
    LowerCase,
    Uuid,
    WithSymbols,
    HumanPassword,
}

pub struct Plant {
    pub path: String,
    /// Counted from 1.
    pub line: usize,
    pub text: String,
    pub file_kind: FileKind,
    pub value_kind: ValueKind,
}

/// Writes the files that get a plant into `project`.
pub fn plant(project: &Project, tracked: &[(String, Vec<u8>)], random: &mut Random) -> Vec<Plant> {
    let mut candidates = Vec::new();
    for (path, content) in tracked {
        if let (Some((syntax, kind)), Ok(text)) = (files::classify(path), str::from_utf8(content)) {
            let sites = sites::find(path, text, syntax, kind);
            candidates.extend(sites.into_iter().map(|site| (path, text, kind, site)));
        }
    }
    let mut plants: Vec<Plant> = Vec::new();
    let mut names = BTreeSet::new();
    let mut planted_files = BTreeMap::new();
    while !candidates.is_empty() {
        let (path, text, file_kind, site) = candidates.swap_remove(random.below(candidates.len()));
        if plants.iter().filter(|plant| plant.path == *path).count() == MOST_IN_A_FILE
            || plants.iter().filter(|plant| plant.file_kind == file_kind).count() == MOST_OF_A_KIND
            || !names.insert((path, site.name.clone()))
        {
            continue;
        }
        let lines: &mut Vec<String> = planted_files
            .entry(path)
            .or_insert_with(|| text.split_inclusive('\n').map(str::to_owned).collect());
        let (value_kind, value) = value_for(&site, random);
        lines[site.line].replace_range(site.range, &value);
        let text = lines[site.line].trim().to_owned();
        plants.push(Plant { path: path.clone(), line: site.line + 1, text, file_kind, value_kind });
    }
    for (path, lines) in planted_files {
        project.write(path, lines.concat());
    }
    plants.sort_by(|a, b| (&a.path, a.line).cmp(&(&b.path, b.line)));
    plants
}

/// A value as it is written at the site.
fn value_for(site: &Site, random: &mut Random) -> (ValueKind, String) {
    use ValueKind::*;
    let kinds: &[_] = match site.credential {
        Credential::Key => &[Base62, Base62, Hex, Hex, Base64, UrlSafe, LowerCase, Uuid],
        Credential::Password => &[
            Base62,
            Base62,
            Hex,
            Base64,
            UrlSafe,
            LowerCase,
            WithSymbols,
            WithSymbols,
            HumanPassword,
            HumanPassword,
        ],
    };
    let kind = kinds[random.below(kinds.len())];
    // Only the symbols that need no escape at the site.
    let symbols = match site.quoting {
        Quoting::Inside('\'') | Quoting::Add('\'') | Quoting::Url => "!#$%&*+-?@^_",
        Quoting::Inside(_) | Quoting::Add(_) => "!%&*+-?@^_",
        Quoting::Plain => "!*+-@^_",
    };
    let value = generate(kind, symbols, random);
    let written = match site.quoting {
        Quoting::Add(quote) => format!("{quote}{value}{quote}"),
        Quoting::Url => utf8_percent_encode(&value, ESCAPED_IN_URL).to_string(),
        Quoting::Plain | Quoting::Inside(_) => value,
    };
    (kind, written)
}

fn generate(kind: ValueKind, symbols: &str, random: &mut Random) -> String {
    let length = 16 + random.below(45);
    // YAML gives a meaning to a symbol at the start of a value.
    let mut with = |symbols: &str| {
        random.text(BASE62, 1) + &random.text(&format!("{BASE62}{symbols}"), length - 1)
    };
    match kind {
        ValueKind::Base62 => with(""),
        ValueKind::UrlSafe => with("-_"),
        ValueKind::WithSymbols => with(symbols),
        ValueKind::Base64 => {
            let bytes: Vec<_> = (0..length * 3 / 4).map(|_| random.below(256) as u8).collect();
            BASE64_STANDARD.encode(bytes)
        }
        ValueKind::Hex => random.text(HEX, length / 2 * 2),
        ValueKind::LowerCase => random.text("0123456789abcdefghijklmnopqrstuvwxyz", length),
        ValueKind::Uuid => {
            let [a, b, c, d, e] = [8, 4, 3, 3, 12].map(|length| random.text(HEX, length));
            format!("{a}-{b}-4{c}-{}{d}-{e}", random.text("89ab", 1))
        }
        ValueKind::HumanPassword => human_password(symbols, random),
    }
}

/// At least 8 characters, with digits.
fn human_password(symbols: &str, random: &mut Random) -> String {
    let capital = |word: &str| word[..1].to_uppercase() + &word[1..];
    let (first, second) = (random.pick(WORDS), random.pick(WORDS));
    let (year, number) = (1970 + random.below(60), 10 + random.below(90));
    let symbol = random.text(symbols, 1);
    match random.below(5) {
        0 => format!("{}{year}{symbol}", capital(first)),
        1 => format!("{first}{year}"),
        2 => format!("{}{}{number}", capital(first), capital(second)),
        3 => format!("{first}{symbol}{second}{number}"),
        _ => format!("{}{symbol}{number}", capital(first).replace('e', "3").replace('o', "0")),
    }
}
