//! Checks single values of the settings file, and builds errors that point to their lines.
//! An error never quotes a value, because the value could be a secret.

use std::ops::Range;
use std::path::Path;
use std::time::Duration;

use toml::Spanned;

use super::duration::parse_duration;
use super::file_name::SETTINGS_FILE;
use super::names::is_valid_name;
use crate::diagnostic::ConfigHint;
use crate::error::{Error, Kind, Result};
use crate::format::{Loader, is_dotenv};
use crate::fs::TreePath;

/// A string with its position in the settings file.
pub(super) type SpannedString = Spanned<String>;

/// The text of the settings file, and the root of the work tree that its paths are relative to.
pub(super) struct SettingsReader<'a> {
    pub root: &'a Path,
    pub text: &'a str,
}

impl SettingsReader<'_> {
    /// The number of the line on which `span` starts, counted from 1.
    pub(super) fn line(&self, span: Range<usize>) -> usize {
        1 + memchr::memchr_iter(b'\n', &self.text.as_bytes()[..span.start.min(self.text.len())])
            .count()
    }

    /// An error that points to the line of the settings file on which `span` starts.
    pub(super) fn error(&self, span: Range<usize>, cause: &str) -> Error {
        Error::at(Kind::Config, SETTINGS_FILE, self.line(span), cause)
    }

    /// Converts a TOML error. Serde's messages are reworded, because they quote the rejected value.
    pub(super) fn convert_error(&self, cause: &toml::de::Error) -> Error {
        let span = cause.span().unwrap_or_default();
        let message = cause.message();
        let before = self.text.get(..span.start).unwrap_or_default();
        let line = self.text[before.rfind('\n').map_or(0, |end| end + 1)..].lines().next();
        if line.is_some_and(|line| line.contains('\u{a0}'))
            && self.text.parse::<toml::Table>().is_err()
        {
            return self.error(
                span,
                "this line has a no-break space (U+00A0); replace it with a normal space",
            );
        }
        let quoted: Vec<_> = message.split('`').skip(1).step_by(2).collect();
        match quoted[..] {
            [name, ref known @ ..] if message.starts_with("unknown field") => {
                // A key that does not look like a setting could be a secret that was pasted by
                // mistake.
                let is_safe_to_show =
                    name.len() <= 24 && name.chars().all(|c| c.is_alphabetic() || "_-".contains(c));
                let name = if is_safe_to_show { name } else { "on this line" };
                let error = self.error(span, &format!("unknown setting {name}"));
                let names = known.iter().map(|name| name.to_string()).collect();
                error.hint(ConfigHint::ValidSettings { names }).suggest(name, known.iter().copied())
            }
            [name] if message.starts_with("missing field") => {
                self.error(span, &format!("the setting {name} is missing"))
            }
            _ if message.starts_with("invalid type:") || message.starts_with("invalid value:") => {
                let wanted = message
                    .rsplit_once(", expected ")
                    .map_or("another type", |(_, expected)| expected);
                let wanted = match wanted {
                    "a sequence" => "a list",
                    "a map" => "a table",
                    "f64" => "a number",
                    "u16" => "a number up to 65535",
                    other => other,
                };
                self.error(span, &format!("expected {wanted}"))
            }
            _ => self.error(span, message.lines().next().unwrap_or("this is not valid TOML")),
        }
    }

    /// Reads the name of an environment, a service or a scan rule.
    pub(super) fn name(&self, name: &SpannedString) -> Result<String> {
        if !is_valid_name(name.get_ref()) {
            let cause = "a name must be 1 to 64 letters, digits, `_`, `-` or `.`, \
                and must not start with `-` or `.`";
            return Err(self.error(name.span(), cause));
        }
        Ok(name.get_ref().clone())
    }

    /// Reads the name of a loader. Returns `None` for "none".
    pub(super) fn loader(&self, name: &SpannedString) -> Result<Option<Loader>> {
        let typed = name.get_ref().as_str();
        let names = Loader::ALL.map(Loader::name);
        match Loader::ALL.into_iter().find(|loader| loader.name() == typed) {
            None if typed != "none" => Err(self
                .error(name.span(), &format!("the loader must be {} or none", names.join(", ")))
                .suggest(typed, names)),
            loader => Ok(loader),
        }
    }

    /// Reads the `layers` setting, which must list at least one dotenv file.
    pub(super) fn layers(&self, layers: &Spanned<Vec<SpannedString>>) -> Result<Vec<String>> {
        if layers.get_ref().is_empty() {
            return Err(self.error(layers.span(), "layers needs at least one file"));
        }
        let layer = |name: &SpannedString| {
            let path = self.file(&TreePath::default(), name)?;
            if !is_dotenv(&path) {
                return Err(
                    self.error(name.span(), "a layer must be a dotenv file, such as .env.NAME")
                );
            }
            Ok(path.as_str().to_owned())
        };
        layers.get_ref().iter().map(layer).collect()
    }

    pub(super) fn duration(&self, text: Option<&SpannedString>) -> Result<Option<Duration>> {
        let cause = "expected a length of time, such as \"500ms\", \"30s\" or \"7d\"";
        let Some(text) = text else { return Ok(None) };
        match parse_duration(text.get_ref()) {
            Some(duration) => Ok(Some(duration)),
            None => Err(self.error(text.span(), cause)),
        }
    }

    pub(super) fn paths(&self, base: &TreePath, raw: &[SpannedString]) -> Result<Vec<TreePath>> {
        raw.iter().map(|path| self.path(base, path)).collect()
    }

    pub(super) fn files(&self, base: &TreePath, raw: &[SpannedString]) -> Result<Vec<TreePath>> {
        raw.iter().map(|file| self.file(base, file)).collect()
    }

    /// Reads a file path relative to `base`. Only its directory must be inside the work tree: the
    /// file itself may be a symlink, which is checked when the file is read or written.
    fn file(&self, base: &TreePath, raw: &SpannedString) -> Result<TreePath> {
        let path = base.join(raw.get_ref());
        let path = path.filter(|path| path.parent().resolve_symlinks(self.root).is_some());
        path.ok_or_else(|| self.error(raw.span(), "this path leads outside the work tree"))
    }

    /// Reads a path relative to `base`. The settings file may come from anyone, so the path must
    /// stay inside the work tree, even through symlinks.
    pub(super) fn path(&self, base: &TreePath, raw: &SpannedString) -> Result<TreePath> {
        let path =
            base.join(raw.get_ref()).filter(|path| path.resolve_symlinks(self.root).is_some());
        path.ok_or_else(|| self.error(raw.span(), "this path leads outside the work tree"))
    }
}
