//! Reads and checks `.git-env.toml`. An error gives the line number, but never quotes a value.

use std::collections::BTreeMap;
use std::path::Path;

use serde::Deserialize;
use toml::Spanned;

use super::file_name::SETTINGS_FILE;
use super::reader::{SettingsReader, SpannedString};
use super::references::RawReferences;
use super::scan::RawScan;
use super::service_tables::RawService;
use super::settings::Config;
use super::vars;
use crate::error::{Error, Kind, Result};
use crate::format::decode;
use crate::fs::{FileLookup, TreePath};

/// The top-level table as it is in the file, before it is checked.
#[derive(Deserialize)]
#[serde(deny_unknown_fields, expecting = "a table")]
struct RawConfig {
    environment: Option<SpannedString>,
    loader: Option<SpannedString>,
    layers: Option<Spanned<Vec<SpannedString>>>,
    #[serde(default)]
    files: Vec<SpannedString>,
    #[serde(default)]
    read_only: Vec<SpannedString>,
    #[serde(default)]
    services: BTreeMap<SpannedString, RawService>,
    #[serde(default)]
    vars: BTreeMap<SpannedString, vars::RawRule>,
    #[serde(default)]
    overrides: BTreeMap<String, BTreeMap<SpannedString, Spanned<vars::Scalar>>>,
    inherited: Option<SpannedString>,
    snapshots: Option<RawSnapshots>,
    #[serde(default)]
    references: RawReferences,
    #[serde(default)]
    scan: RawScan,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, expecting = "a table")]
struct RawSnapshots {
    ttl: Option<SpannedString>,
}

impl Config {
    /// Loads the settings of the work tree at `root`. `lookup` is the result of reading the
    /// settings file. A missing file gives the default settings.
    pub fn load(root: &Path, lookup: FileLookup) -> Result<Self> {
        let unreadable =
            |what: &str| Error::new(Kind::Config, format!("{SETTINGS_FILE} is {what}"));
        let file = match lookup {
            FileLookup::Missing => return Ok(Self::default()),
            FileLookup::NotRegular(what) => return Err(unreadable(what)),
            FileLookup::File(file) => file,
        };
        let (text, _) = decode(file.content.expose()).ok_or_else(|| unreadable("not text"))?;
        Self::parse(root, &text)
    }

    /// Parses and checks the text of a settings file for the work tree at `root`.
    pub fn parse(root: &Path, text: &str) -> Result<Self> {
        let reader = SettingsReader { root, text };
        let raw = toml::from_str(text).map_err(|cause| reader.convert_error(&cause))?;
        reader.config(raw)
    }
}

impl SettingsReader<'_> {
    fn config(&self, raw: RawConfig) -> Result<Config> {
        let rules = raw
            .vars
            .iter()
            .map(|(name, rule)| Ok((name.get_ref().clone(), self.rule(name, rule)?)));
        let secrets =
            raw.vars.iter().filter_map(|(name, rule)| Some((name.get_ref().clone(), rule.secret?)));
        let overrides =
            raw.overrides.iter().map(|(name, table)| Ok((name.clone(), self.overrides(table)?)));
        let inherited_wins = self.inherited_wins(raw.inherited.as_ref())?;
        Ok(Config {
            environment: raw.environment.map(|name| self.name(&name)).transpose()?,
            layers: raw.layers.map(|layers| self.layers(&layers)).transpose()?,
            loader: raw.loader.as_ref().map(|name| self.loader(name)).transpose()?,
            files: self.files(&TreePath::default(), &raw.files)?,
            read_only: raw.read_only.iter().map(|name| self.name(name)).collect::<Result<_>>()?,
            references: self.references(&raw.references)?,
            scan: self.scan(&raw.scan)?,
            services: self.services(&raw.services)?,
            secrets: secrets.collect(),
            rules: rules.collect::<Result<_>>()?,
            overrides: overrides.collect::<Result<_>>()?,
            inherited_wins,
            snapshot_ttl: self.duration(raw.snapshots.and_then(|table| table.ttl).as_ref())?,
        })
    }

    /// Reads the `inherited` setting, and returns whether it is "highest".
    fn inherited_wins(&self, raw: Option<&SpannedString>) -> Result<bool> {
        let Some(priority) = raw else { return Ok(false) };
        match priority.get_ref().as_str() {
            "highest" => Ok(true),
            "lowest" => Ok(false),
            _ => Err(self.error(priority.span(), "inherited must be \"highest\" or \"lowest\"")),
        }
    }
}
