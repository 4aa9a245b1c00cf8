//! The syntaxes that git env can parse, and the file names that select each of them.

use crate::diagnostic::FormatHint;
use crate::error::{Error, Kind};
use crate::fs::TreePath;

/// Extensions of files that git env does not parse, even if the name also contains `env`.
#[rustfmt::skip]
const OTHER_EXTENSIONS: &[&str] = &[
    "age", "bat", "cjs", "cmd", "encrypted", "exs", "fish", "go", "gpg", "gz", "hcl",
    "html", "java", "js", "json5", "jsx", "lua", "md", "mjs", "mts", "nix", "php", "plist",
    "ps1", "py", "rb", "rs", "swift", "tf", "tfvars", "ts", "tsx", "xml",
];

/// What may follow the format in a name such as `env.example` or `app.ini.dist`. Any other ending
/// could be the extension of another language, as in `env.sh` or `env.xml`.
#[rustfmt::skip]
pub(super) const NAME_ENDINGS: &[&str] = &[
    "backup", "bak", "ci", "default", "defaults", "demo", "dev", "development", "dist", "docker",
    "example", "list", "local", "old", "orig", "preview", "prod", "production", "qa", "sample",
    "secret", "secrets", "shared", "stage", "staging", "template", "test", "testing", "tpl", "txt",
    "uat",
];

/// As in `.env.enc`. Many tools write such files, so one is read only if `layers` lists it.
pub(super) const ENCRYPTED_ENDING: &str = ".enc";

/// The grammar of a file's text, after any decryption.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Syntax {
    Dotenv,
    Json,
    Yaml,
    Toml,
    Properties,
    Ini,
}

impl Syntax {
    /// The syntax that the name of an unencrypted file selects. `app.yaml.example` is YAML.
    ///
    /// `Dotenv` includes names such as `config/vars`, which are dotenv files only if the `layers`
    /// setting lists them. `Project::check_format` refuses the others.
    pub(super) fn from_file_name(name: &str) -> Option<Self> {
        let name = name.to_ascii_lowercase();
        if let Some(plain_name) = name.strip_suffix(ENCRYPTED_ENDING) {
            let is_dotenv = plain_name.contains("env")
                && Self::from_file_name(plain_name) == Some(Self::Dotenv);
            return is_dotenv.then_some(Self::Dotenv);
        }
        let extension = name.rsplit_once('.').map(|(_, extension)| extension);
        if name.is_empty() || extension.is_some_and(|last| OTHER_EXTENSIONS.contains(&last)) {
            return None;
        }
        if let Some(syntax) = name.rsplit('.').find_map(Self::from_extension) {
            return Some(syntax);
        }
        let mentions_env =
            |part: &str| part.ends_with("env") || part.starts_with("env") || part == "vars";
        let may_be_dotenv = extension.is_none() || name.split('.').any(mentions_env);
        // `.env.cfg` and `.env.ini.local` can be layers.
        if may_be_dotenv && !matches!(extension, Some("ini" | "properties")) {
            return Some(Self::Dotenv);
        }
        Self::of_flat_file(&name)
    }

    /// Also accepts `app.ini.example` and `php.ini-development`, but not `config.ini.php`.
    fn of_flat_file(name: &str) -> Option<Self> {
        let (_, endings) = name.split_once('.')?;
        match endings.rsplit(['.', '-']).find(|part| !NAME_ENDINGS.contains(part))? {
            word if !name.contains(&format!(".{word}")) => None,
            "properties" => Some(Self::Properties),
            "ini" | "cfg" => Some(Self::Ini),
            _ => None,
        }
    }

    pub(super) fn from_extension(extension: &str) -> Option<Self> {
        match extension {
            "json" | "jsonc" | "babelrc" | "eslintrc" | "swcrc" => Some(Self::Json),
            "yaml" | "yml" => Some(Self::Yaml),
            "toml" | "pipfile" => Some(Self::Toml),
            _ => None,
        }
    }

    pub(super) fn capabilities(self) -> Capabilities {
        match self {
            Self::Dotenv => Capabilities {
                defines_variables: true,
                has_key_paths: false,
                has_typed_values: false,
                lists_duplicate_keys: true,
            },
            Self::Json | Self::Yaml | Self::Toml => Capabilities {
                defines_variables: false,
                has_key_paths: true,
                has_typed_values: true,
                lists_duplicate_keys: false,
            },
            Self::Properties | Self::Ini => Capabilities {
                defines_variables: false,
                has_key_paths: false,
                has_typed_values: false,
                lists_duplicate_keys: true,
            },
        }
    }
}

/// What a syntax can express. The `FileFormat` method of the same name describes each field.
#[derive(Clone, Copy, Default)]
pub(super) struct Capabilities {
    pub defines_variables: bool,
    pub has_key_paths: bool,
    pub has_typed_values: bool,
    pub lists_duplicate_keys: bool,
}

/// The error for a file whose name selects no syntax.
pub fn unknown_format(path: &TreePath) -> Error {
    Error::new(
        Kind::Usage,
        format!("{path} is not a dotenv, JSON, YAML, TOML, properties or INI file"),
    )
    .hint(FormatHint::SupportedFileNames)
}
