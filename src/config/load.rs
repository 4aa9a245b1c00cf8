//! Reads and checks `.git-env.toml`. An error gives the line, and never quotes a value from it.

use std::collections::BTreeMap;
use std::ops::Range;
use std::path::Path;
use std::time::Duration;

use globset::{GlobBuilder, GlobSet};
use serde::Deserialize;
use toml::Spanned;

use super::services::WrittenService;
use super::{Config, CustomRule, FILE, ScanSettings, is_name, parse_duration, vars};
use crate::error::{Error, Kind, Result};
use crate::format::{Loader, decode, is_dotenv};
use crate::fs::{Found, TreePath};

pub(super) type Text = Spanned<String>;

#[derive(Deserialize)]
#[serde(deny_unknown_fields, expecting = "a table")]
struct Written {
    environment: Option<Text>,
    loader: Option<Text>,
    layers: Option<Spanned<Vec<Text>>>,
    #[serde(default)]
    files: Vec<Text>,
    #[serde(default)]
    read_only: Vec<Text>,
    #[serde(default)]
    services: BTreeMap<Text, WrittenService>,
    #[serde(default)]
    vars: BTreeMap<Text, vars::WrittenRule>,
    #[serde(default)]
    overrides: BTreeMap<String, BTreeMap<Text, Spanned<vars::Scalar>>>,
    inherited: Option<Text>,
    snapshots: Option<WrittenSnapshots>,
    #[serde(default)]
    scan: WrittenScan,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields, expecting = "a table")]
struct WrittenScan {
    allow_paths: Vec<Text>,
    secret_names: Vec<Text>,
    rules: Vec<WrittenRule>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, expecting = "a table")]
struct WrittenRule {
    id: Text,
    pattern: Text,
    description: Option<String>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, expecting = "a table")]
struct WrittenSnapshots {
    ttl: Option<Text>,
}

impl Config {
    /// `found` is what the work tree at `root` has in place of the settings file.
    pub fn load(root: &Path, found: Found) -> Result<Self> {
        let unreadable = |what: &str| Error::new(Kind::Config, format!("{FILE} is {what}"));
        let file = match found {
            Found::Missing => return Ok(Self::default()),
            Found::Other(what) => return Err(unreadable(what)),
            Found::File(file) => file,
        };
        let (text, _) = decode(file.content.expose()).ok_or_else(|| unreadable("not text"))?;
        Self::parse(root, &text)
    }

    pub fn parse(root: &Path, text: &str) -> Result<Self> {
        let reader = Reader { root, text };
        reader.config(toml::from_str(text).map_err(|cause| reader.explain(&cause))?)
    }
}

pub(super) struct Reader<'a> {
    root: &'a Path,
    text: &'a str,
}

impl Reader<'_> {
    pub(super) fn line(&self, at: Range<usize>) -> usize {
        1 + memchr::memchr_iter(b'\n', &self.text.as_bytes()[..at.start.min(self.text.len())])
            .count()
    }

    pub(super) fn error(&self, at: Range<usize>, cause: &str) -> Error {
        Error::at(Kind::Config, FILE, self.line(at), cause)
    }

    /// Rewords serde's messages, which quote the value that they did not expect.
    fn explain(&self, cause: &toml::de::Error) -> Error {
        let (at, message) = (cause.span().unwrap_or_default(), cause.message());
        let before = self.text.get(..at.start).unwrap_or_default();
        let line = self.text[before.rfind('\n').map_or(0, |end| end + 1)..].lines().next();
        if line.is_some_and(|line| line.contains('\u{a0}'))
            && self.text.parse::<toml::Table>().is_err()
        {
            return self.error(at, "this line has a no-break space, as text from a web page does");
        }
        let quoted: Vec<_> = message.split('`').skip(1).step_by(2).collect();
        match quoted[..] {
            [name, ref known @ ..] if message.starts_with("unknown field") => {
                let plain =
                    name.len() <= 24 && name.chars().all(|c| c.is_alphabetic() || "_-".contains(c));
                let name = if plain { name } else { "on this line" };
                let error = self.error(at, &format!("unknown setting {name}"));
                let error = error.hint(format!("the settings here are {}", known.join(", ")));
                error.suggest(name, known.iter().copied())
            }
            [name] if message.starts_with("missing field") => {
                self.error(at, &format!("the setting {name} is missing"))
            }
            _ if message.starts_with("invalid type:") || message.starts_with("invalid value:") => {
                let wanted = message.rsplit_once(", expected ").map_or("another type", |(_, w)| w);
                let wanted = match wanted {
                    "a sequence" => "a list",
                    "a map" => "a table",
                    "f64" => "a number",
                    "u16" => "a number up to 65535",
                    other => other,
                };
                self.error(at, &format!("expected {wanted}"))
            }
            _ => self.error(at, message.lines().next().unwrap_or("this is not valid TOML")),
        }
    }

    fn config(&self, written: Written) -> Result<Config> {
        let rules = written
            .vars
            .iter()
            .map(|(name, rule)| Ok((name.get_ref().clone(), self.rule(name, rule)?)));
        let secrets = written
            .vars
            .iter()
            .filter_map(|(name, rule)| Some((name.get_ref().clone(), rule.secret?)));
        let overrides = written
            .overrides
            .iter()
            .map(|(name, table)| Ok((name.clone(), self.overrides(table)?)));
        let inherited_wins = match &written.inherited {
            Some(place) if !["highest", "lowest"].contains(&place.get_ref().as_str()) => {
                return Err(self.error(place.span(), "inherited is \"highest\" or \"lowest\""));
            }
            place => place.as_ref().is_some_and(|place| place.get_ref() == "highest"),
        };
        Ok(Config {
            environment: written.environment.map(|name| self.name(&name)).transpose()?,
            layers: written.layers.map(|layers| self.layers(&layers)).transpose()?,
            loader: written.loader.as_ref().map(|name| self.loader(name)).transpose()?,
            files: self.files(&TreePath::default(), &written.files)?,
            read_only: written
                .read_only
                .iter()
                .map(|name| self.name(name))
                .collect::<Result<_>>()?,
            scan: self.scan(&written.scan)?,
            services: self.services(&written.services)?,
            secrets: secrets.collect(),
            rules: rules.collect::<Result<_>>()?,
            overrides: overrides.collect::<Result<_>>()?,
            inherited_wins,
            snapshot_ttl: self.duration(written.snapshots.and_then(|s| s.ttl).as_ref())?,
        })
    }

    fn scan(&self, written: &WrittenScan) -> Result<ScanSettings> {
        let mut paths = GlobSet::builder();
        for pattern in &written.allow_paths {
            // As in .gitignore: without a slash it matches at any depth, and a folder covers all in it.
            let text = pattern.get_ref().trim_start_matches("./").trim_end_matches('/');
            let text = if text.contains('/') {
                text.trim_start_matches('/').to_owned()
            } else {
                format!("**/{text}")
            };
            for text in [format!("{text}/**"), text] {
                let glob = GlobBuilder::new(&text).literal_separator(true).build();
                paths.add(
                    glob.map_err(|cause| self.error(pattern.span(), &cause.kind().to_string()))?,
                );
            }
        }
        let name = |pattern: &Text| match pattern.get_ref().split('*').any(|piece| piece.len() >= 3)
        {
            true => Ok(pattern.get_ref().to_uppercase()),
            false => Err(self.error(pattern.span(), "a secret name needs three letters in a row")),
        };
        let rule = |WrittenRule { id, pattern, description }: &WrittenRule| {
            let compiled = vars::compile(pattern.get_ref())
                .map_err(|cause| self.error(pattern.span(), &cause))?;
            if compiled.is_match(b"") {
                return Err(self
                    .error(pattern.span(), "this pattern matches empty text, and so every file"));
            }
            let id = self.name(id)?;
            Ok(CustomRule {
                description: description.clone().unwrap_or(id.clone()),
                id,
                pattern: compiled,
            })
        };
        Ok(ScanSettings {
            allow_paths: paths
                .build()
                .map_err(|cause| self.error(0..0, &cause.kind().to_string()))?,
            secret_names: written.secret_names.iter().map(name).collect::<Result<_>>()?,
            rules: written.rules.iter().map(rule).collect::<Result<_>>()?,
        })
    }

    pub(super) fn name(&self, name: &Text) -> Result<String> {
        let rule = "a name is up to 64 letters, digits, `_`, `-` and `.`";
        let valid = is_name(name.get_ref()).then(|| name.get_ref().clone());
        valid.ok_or_else(|| self.error(name.span(), rule))
    }

    pub(super) fn loader(&self, name: &Text) -> Result<Option<Loader>> {
        let (typed, names) = (name.get_ref().as_str(), Loader::ALL.map(Loader::name));
        match Loader::ALL.into_iter().find(|loader| loader.name() == typed) {
            None if typed != "none" => Err(self
                .error(name.span(), &format!("a loader is {} or none", names.join(", ")))
                .suggest(typed, names)),
            loader => Ok(loader),
        }
    }

    fn layers(&self, layers: &Spanned<Vec<Text>>) -> Result<Vec<String>> {
        if layers.get_ref().is_empty() {
            return Err(self.error(layers.span(), "layers needs at least one file"));
        }
        let layer = |name: &Text| {
            let path = self.file(&TreePath::default(), name)?;
            let valid = is_dotenv(&path).then(|| path.as_str().to_owned());
            valid.ok_or_else(|| {
                self.error(name.span(), "a layer is a dotenv file, such as .env.NAME")
            })
        };
        layers.get_ref().iter().map(layer).collect()
    }

    pub(super) fn duration(&self, text: Option<&Text>) -> Result<Option<Duration>> {
        let rule = "expected a length of time, such as \"500ms\", \"30s\" or \"7d\"";
        text.map(|t| parse_duration(t.get_ref()).ok_or_else(|| self.error(t.span(), rule)))
            .transpose()
    }

    pub(super) fn paths(&self, from: &TreePath, written: &[Text]) -> Result<Vec<TreePath>> {
        written.iter().map(|path| self.path(from, path)).collect()
    }

    pub(super) fn files(&self, from: &TreePath, written: &[Text]) -> Result<Vec<TreePath>> {
        written.iter().map(|file| self.file(from, file)).collect()
    }

    /// Like `path`, but the file itself may be a symlink, which is checked when it is read or written.
    fn file(&self, from: &TreePath, written: &Text) -> Result<TreePath> {
        let path = from.join(written.get_ref());
        let path = path.filter(|path| path.folder().resolved(self.root).is_some());
        path.ok_or_else(|| self.error(written.span(), "this path leads outside the work tree"))
    }

    /// The file is committed, so it may come from anyone: not even a symlink leads out.
    pub(super) fn path(&self, from: &TreePath, written: &Text) -> Result<TreePath> {
        let path = from.join(written.get_ref()).filter(|path| path.resolved(self.root).is_some());
        path.ok_or_else(|| self.error(written.span(), "this path leads outside the work tree"))
    }
}
