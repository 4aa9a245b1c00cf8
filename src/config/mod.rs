//! `.git-env.toml`: the project's optional, committed settings.

mod duration;
mod load;
mod loader;
mod scan;
mod services;
mod vars;

use std::collections::BTreeMap;
use std::time::Duration;

pub use duration::parse_duration;
pub use loader::{App, COMPOSE};
pub use scan::{CustomRule, ScanSettings};
pub use services::{Check, Service, log_pattern};
pub use vars::{Override, Rule, ValueType};

use crate::error::{Error, Kind, Result};
use crate::format::Loader;
use crate::fs::TreePath;

pub const FILE: &str = ".git-env.toml";

/// `None` leaves it to the manifest, and `Some(None)` says that no particular loader is meant.
pub type LoaderSetting = Option<Option<Loader>>;

/// The settings, checked, with paths from the root and defaults filled in.
#[derive(Clone, Debug, Default)]
pub struct Config {
    pub environment: Option<String>,
    /// File names, lowest first, in place of the usual layers. `{env}` stands for the environment.
    pub layers: Option<Vec<String>>,
    pub loader: LoaderSetting,
    pub files: Vec<TreePath>,
    /// The environments whose files refuse changes.
    pub read_only: Vec<String>,
    pub services: BTreeMap<String, Service>,
    /// The variables that are declared secret, or not secret.
    pub secrets: BTreeMap<String, bool>,
    pub rules: BTreeMap<String, Rule>,
    /// By profile.
    pub overrides: BTreeMap<String, Vec<Override>>,
    /// The inherited environment lies above the files, and not below.
    pub inherited_wins: bool,
    pub snapshot_ttl: Option<Duration>,
    pub scan: ScanSettings,
}

impl Config {
    pub fn path() -> TreePath {
        TreePath::new(FILE).unwrap_or_default()
    }

    pub fn is_local(&self, name: &str) -> bool {
        self.rules.get(name).is_some_and(|rule| rule.local)
    }

    pub fn service(&self, name: &str) -> Result<&Service> {
        self.services.get(name).ok_or_else(|| {
            let names: Vec<_> = self.services.keys().map(String::as_str).collect();
            let hint = if names.is_empty() {
                format!("declare it in {FILE}, as [services.NAME] with a `command`")
            } else {
                format!("{FILE} declares {}", names.join(", "))
            };
            let error =
                Error::new(Kind::UnknownService, format!("there is no service named {name}"));
            error.hint(hint).suggest(name, names)
        })
    }
}

/// Whether `name` fits `pattern`, in which `*` stands for any text.
pub fn matches_pattern(pattern: &str, name: &str) -> bool {
    let Some((first, rest)) = pattern.split_once('*') else { return pattern == name };
    let (middle, last) = rest.rsplit_once('*').unwrap_or(("", rest));
    let inner = name.strip_prefix(first).and_then(|name| name.strip_suffix(last));
    let after = |text: &'_ str, piece: &str| text.find(piece).map(|at| at + piece.len());
    inner.is_some_and(|inner| {
        middle
            .split('*')
            .try_fold(inner, |text, piece| Some(&text[after(text, piece)?..]))
            .is_some()
    })
}

/// A pattern with `*` must fit the whole name; one without, any part. Case does not matter.
pub fn name_filter(pattern: Option<&str>) -> impl Fn(&str) -> bool + use<> {
    let pattern = pattern
        .map(str::to_uppercase)
        .map(|text| if text.contains('*') { text } else { format!("*{text}*") });
    move |name| {
        pattern.as_ref().is_none_or(|pattern| matches_pattern(pattern, &name.to_uppercase()))
    }
}

/// A service's name from a folder's or a script's, with room left for a number.
pub fn name_from(text: &str) -> String {
    let plain = text.replace(|c: char| !c.is_alphanumeric() && c != '_', "-");
    let short = plain[..plain.floor_char_boundary(56)].trim_matches('-');
    if is_name(short) { short } else { "app" }.to_owned()
}

/// Whether `name` can name an environment or a service, and so be part of a file's name.
pub fn is_name(name: &str) -> bool {
    let allowed = |c: char| c.is_alphanumeric() || matches!(c, '_' | '-' | '.');
    (1..=64).contains(&name.len()) && !name.starts_with(['.', '-']) && name.chars().all(allowed)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_star_stands_for_any_text() {
        for (pattern, name, fits) in [
            ("API_*", "API_URL", true),
            ("API_*", "MY_API_URL", false),
            ("*_URL", "API_URL", true),
            ("A*B*C", "AxxBxxC", true),
            ("A*B*C", "AxxC", false),
            ("AB*BC", "ABC", false),
            ("PORT", "PORTS", false),
        ] {
            assert_eq!(matches_pattern(pattern, name), fits, "{pattern} {name}");
        }
    }
}
