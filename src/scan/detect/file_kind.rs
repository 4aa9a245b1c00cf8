//! Chooses the rules for scanning a file from its path.

use crate::secret::LoginFormat;

/// How real a value must look to be reported, when it is assigned to a name such as `password`.
/// The first variant reports the most values.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Strictness {
    /// Settings and login files. Almost any value except a placeholder is reported.
    Config,
    /// The setup of CI or of a development container. Its services live for minutes, so a password
    /// that is a plain word is not reported.
    Ci,
    /// Source code. A value must look random or complex.
    Code,
    /// Docs and templates, which have many made-up values.
    Sample,
    /// Tests and translations. A value must look generated.
    Test,
    /// Lock files and bundles. Only known tokens count.
    Generated,
}

/// The rules for scanning one file.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct FileKind {
    pub strictness: Strictness,
    /// Whether a value may have no quotes. In source code, such text is an expression.
    pub allows_unquoted_values: bool,
    /// Whether a space alone may separate a name from its value, as in `ENV NAME value`.
    pub allows_space_separator: bool,
    /// The format of the file, if it is a login file such as `.netrc`.
    pub login_format: Option<LoginFormat>,
}

#[rustfmt::skip]
const CODE_EXTENSIONS: &[&str] = &[
    "astro", "c", "cc", "cjs", "clj", "cpp", "cs", "css", "cts", "cxx", "dart", "erb", "erl", "ex",
    "exs", "flow", "fs", "go", "gradle", "groovy", "h", "hpp", "hs", "htm", "html", "inc", "java",
    "js", "jsp", "jsx", "kt", "kts", "less", "lua", "m", "mjs", "mm", "mts", "php", "pl", "pm",
    "proto", "ps1", "py", "pyi", "r", "rb", "rs", "scala", "scss", "sql", "svelte", "swift", "ts",
    "tsx", "vb", "vue", "zig",
];
#[rustfmt::skip]
const CONFIG_EXTENSIONS: &[&str] = &[
    "bash", "bat", "cfg", "cmd", "cnf", "conf", "config", "credentials", "dockerfile", "env",
    "fish", "hcl", "ini", "json", "json5", "jsonc", "mk", "nmconnection", "ovpn", "plist", "prefs",
    "properties", "pubxml", "publishsettings", "secret", "secrets", "service", "settings", "sh",
    "tf", "tfstate", "tfvars", "toml", "xcconfig", "xml", "yaml", "yml", "zsh",
];
const DOC_EXTENSIONS: &[&str] = &["adoc", "markdown", "md", "mdx", "org", "rst", "tex", "txt"];
const GENERATED_EXTENSIONS: &[&str] =
    &["lock", "lockb", "map", "mo", "po", "pot", "resx", "snap", "sum", "svg", "xlf"];
/// Words in the path of a document or a template.
const SAMPLE_WORDS: &[&str] =
    &["demo", "doc", "docs", "example", "examples", "sample", "samples", "template", "tutorial"];
/// Words in the path of a test.
#[rustfmt::skip]
const TEST_WORDS: &[&str] = &[
    "bench", "benches", "cypress", "e2e", "fixture", "fixtures", "mock", "mocks", "spec", "specs",
    "stories", "test", "testdata", "testing", "tests",
];
/// Words in the path of a file with translations of a user interface.
#[rustfmt::skip]
const TRANSLATION_WORDS: &[&str] = &[
    "i18n", "l10n", "lang", "langs", "locale", "locales", "messages", "translations",
];
/// Words in the names of source files that hold settings, such as `settings.py`.
#[rustfmt::skip]
const SETTINGS_WORDS: &[&str] = &[
    "conf", "config", "configuration", "credentials", "database", "environment", "knexfile",
    "localsettings", "ormconfig", "prod", "production", "secrets", "settings",
];

const CI_PREFIXES: &[&str] = &[".github/", ".gitlab-ci", ".circleci/", ".travis", ".devcontainer"];

/// Words in the name of a file that is meant to hold secrets.
const SECRET_WORDS: &[&str] =
    &["credentials", "creds", "password", "passwords", "secret", "secrets"];

impl FileKind {
    pub fn from_path(path: &str) -> Self {
        let path = path.to_ascii_lowercase();
        let (directory, name) = path.rsplit_once('/').unwrap_or(("", &path));
        let extension = known_extension(name);
        let is_code = CODE_EXTENSIONS.contains(&extension);
        let is_config = CONFIG_EXTENSIONS.contains(&extension)
            || extension.is_empty() && is_config_name(directory, name);

        let in_name = path_words(name);
        let in_path = path_words(&path);
        let strictness = if GENERATED_EXTENSIONS.contains(&extension)
            || has_word(&in_name, &["min", "shrinkwrap"])
            || name.contains("-lock.")
            || directory.contains(".yarn/")
        {
            Strictness::Generated
        } else if has_word(&in_path, TEST_WORDS)
            || has_word(&in_path, TRANSLATION_WORDS) && !is_code
        {
            Strictness::Test
        } else if has_word(&in_path, SAMPLE_WORDS)
            // `dist` marks a template in a file's name, but built code in a directory's name.
            || has_word(&in_name, &["dist"])
            || DOC_EXTENSIONS.contains(&extension) && !has_word(&in_name, SECRET_WORDS)
        {
            Strictness::Sample
        } else if is_config && CI_PREFIXES.iter().any(|prefix| path.starts_with(prefix)) {
            Strictness::Ci
        } else if is_config
            || has_word(&in_name, SECRET_WORDS) && !is_code
            || is_code && (has_word(&in_name, SETTINGS_WORDS) || directory.ends_with("settings"))
        {
            Strictness::Config
        } else {
            Strictness::Code
        };
        let login_format = match strictness {
            Strictness::Config | Strictness::Ci | Strictness::Code => {
                LoginFormat::of_file(directory, name)
            }
            Strictness::Sample | Strictness::Test | Strictness::Generated => None,
        };
        Self {
            strictness,
            allows_unquoted_values: !is_code
                && !["json", "tf", "tfvars", "hcl"].contains(&extension),
            allows_space_separator: ["conf", "dockerfile", "fish"].contains(&extension)
                || name.ends_with("rc")
                || name.starts_with("dockerfile")
                || name.starts_with("containerfile"),
            login_format,
        }
    }
}

fn path_words(path: &str) -> Vec<&[u8]> {
    let mut words = Vec::with_capacity(16);
    words.extend(path.as_bytes().split(|byte| matches!(byte, b'/' | b'.' | b'_' | b'-')));
    words
}

/// This is inlined so that each comparison is with a constant, because it runs for every file.
#[inline(always)]
fn has_word(words: &[&[u8]], wanted: &[&str]) -> bool {
    words.iter().any(|word| wanted.iter().any(|other| other.as_bytes() == *word))
}

/// The last extension of `name` that is in one of the lists above, or else an empty string. So
/// `database.yml.example` is YAML, and `.bashrc` has no extension.
fn known_extension(name: &str) -> &str {
    let Some((_, extensions)) = name.trim_start_matches('.').split_once('.') else { return "" };
    let is_known = |extension: &&str| {
        [CODE_EXTENSIONS, CONFIG_EXTENSIONS, DOC_EXTENSIONS, GENERATED_EXTENSIONS]
            .iter()
            .any(|list| list.contains(extension))
    };
    extensions.rsplit('.').find(is_known).unwrap_or("")
}

/// Whether a file without a known extension holds settings, as dotfiles and `Dockerfile` do.
fn is_config_name(directory: &str, name: &str) -> bool {
    const PREFIXES: &[&str] = &[
        "config",
        "containerfile",
        "credentials",
        "dockerfile",
        "environment",
        "kubeconfig",
        "makefile",
        "procfile",
    ];
    name.starts_with('.')
        || directory.starts_with('.')
        || directory.contains("/.")
        || name.ends_with("rc")
        || PREFIXES.iter().any(|prefix| name.starts_with(prefix))
}
