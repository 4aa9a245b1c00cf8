//! The format of a file: its syntax and its encryption, which are independent of each other.
//!
//! Other modules ask for the capability that they need, and do not test for particular formats.

use super::encryption::Encryption;
use super::nested::{Path, first_step};
use super::syntax::{Capabilities, Syntax};
use crate::fs::TreePath;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct FileFormat {
    /// `None` if git env has no parser for the file.
    pub syntax: Option<Syntax>,
    pub encryption: Encryption,
}

impl FileFormat {
    /// The format that the name of `path` selects. `Document::format` also detects encryption by
    /// another tool, which only the content shows.
    pub fn of(path: &TreePath) -> Self {
        let name = path.file_name();
        if name.starts_with(".env.") && name.ends_with(".encrypted") {
            return Self { syntax: Some(Syntax::Dotenv), encryption: Encryption::Envelope };
        }
        Self { syntax: Syntax::from_file_name(name), encryption: Encryption::None }
    }

    /// Whether git env has a parser for the file.
    pub fn is_supported(self) -> bool {
        self.syntax.is_some()
    }

    fn capabilities(self) -> Capabilities {
        self.syntax.map(Syntax::capabilities).unwrap_or_default()
    }

    /// Whether the entries are environment variables, so that the file can be a layer.
    pub fn defines_variables(self) -> bool {
        self.capabilities().defines_variables
    }

    /// Whether the file holds settings that an app reads by key, and not through its environment.
    /// Such a file is never a layer, so its keys belong to that file alone. Its keys are not
    /// variable names, and a part of one may be a secret.
    pub fn is_standalone_config(self) -> bool {
        self.is_supported() && !self.defines_variables()
    }

    /// Whether a key is a `Path` such as `db.hosts[0]`. An edit of one key can then affect other
    /// keys, and a step of the path can be user data, which may be a secret.
    pub fn has_key_paths(self) -> bool {
        self.capabilities().has_key_paths
    }

    /// Whether a key starts with names that are not on its line: those of its parents or section.
    pub fn has_qualified_keys(self) -> bool {
        self.has_key_paths() || self.syntax == Some(Syntax::Ini)
    }

    /// Whether a value has a `Type`. Otherwise every value is a string.
    pub fn has_typed_values(self) -> bool {
        self.capabilities().has_typed_values
    }

    /// Whether `Document::entries` lists every assignment of a repeated key. Otherwise it lists
    /// only the effective assignment, and the others are in `Document::shadowed`.
    pub fn lists_duplicate_keys(self) -> bool {
        self.capabilities().lists_duplicate_keys
    }

    /// The keys whose values contain `key`, as `Path::prefixes` lists them. An edit of such a key
    /// replaces `key` too. There are none if keys are not paths.
    pub fn enclosing_keys(self, key: &str) -> impl Iterator<Item = &str> {
        Path::prefixes(key).take_while(move |_| self.has_key_paths())
    }

    /// The first step of `key`, or all of `key` if keys are not paths.
    pub fn top_level_key(self, key: &str) -> &str {
        if self.has_key_paths() { first_step(key) } else { key }
    }

    /// Whether the stored bytes are an `Envelope`. Reading and writing the file's text then
    /// requires its data key, and the file has a list of readers.
    pub fn has_envelope(self) -> bool {
        self.encryption == Encryption::Envelope
    }

    /// Whether git env shares the file with the team through git. Secrets are safe in such a
    /// file, and git must not ignore it.
    pub fn is_meant_to_be_committed(self) -> bool {
        match self.encryption {
            Encryption::Envelope => true,
            Encryption::None | Encryption::Foreign(_) => false,
        }
    }

    /// Whether an app can load the file without git env. Otherwise git env must pass the values
    /// to the app, and the rules of the app's loader do not apply to the file.
    pub fn is_readable_by_apps(self) -> bool {
        match self.encryption {
            Encryption::None | Encryption::Foreign(_) => true,
            Encryption::Envelope => false,
        }
    }

    /// Whether the entries are stored in order of key, and not in the order that the user chose.
    pub fn is_sorted_by_key(self) -> bool {
        self.has_envelope()
    }
}

/// Whether the name of `path` selects the dotenv syntax. The file may be encrypted.
pub fn is_dotenv(path: &TreePath) -> bool {
    FileFormat::of(path).syntax == Some(Syntax::Dotenv)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn format(name: &str) -> FileFormat {
        FileFormat::of(&TreePath::new(name).unwrap())
    }

    #[test]
    fn the_name_selects_syntax_and_encryption() {
        for (name, syntax, encryption) in [
            (".env.local", Some(Syntax::Dotenv), Encryption::None),
            (".env.json.encrypted", Some(Syntax::Dotenv), Encryption::Envelope),
            ("app.yaml.example", Some(Syntax::Yaml), Encryption::None),
            ("Pipfile", Some(Syntax::Toml), Encryption::None),
            ("application-local.properties", Some(Syntax::Properties), Encryption::None),
            ("env.properties", Some(Syntax::Properties), Encryption::None),
            ("app.ini.example", Some(Syntax::Ini), Encryption::None),
            ("php.ini-development", Some(Syntax::Ini), Encryption::None),
            ("setup.cfg", Some(Syntax::Ini), Encryption::None),
            (".env.cfg", Some(Syntax::Dotenv), Encryption::None),
            ("prosody.cfg.lua", None, Encryption::None),
            ("app.ini.j2", None, Encryption::None),
            ("app.env.encrypted", None, Encryption::None),
            ("notes.txt", None, Encryption::None),
        ] {
            assert_eq!(format(name), FileFormat { syntax, encryption }, "{name}");
        }
    }

    #[test]
    fn a_dot_in_a_variable_name_is_not_a_path_separator() {
        assert_eq!(format(".env").enclosing_keys("db.host").count(), 0);
        assert!(format("a.json").enclosing_keys("db.host").any(|key| key == "db"));
        assert_eq!(format(".env").top_level_key("db.host"), "db.host");
        assert_eq!(format("a.json").top_level_key("db.host"), "db");
    }
}
