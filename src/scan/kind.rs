//! What a file's path says about the secrets to expect in it.

use crate::secret::Logins;

/// How real a value must look before a secret name makes it a finding.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Strictness {
    /// Settings and logins: anything but a placeholder.
    Config,
    Code,
    /// Tests, docs and templates, which are full of made-up values.
    Sample,
    /// Lock files, bundles and translations. Only known tokens count.
    Generated,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct FileKind {
    pub strictness: Strictness,
    /// Whether a value can stand without quotes. In code, that would be an expression.
    pub bare_values: bool,
    /// Whether a space can be all that parts a name from its value.
    pub spaced_values: bool,
    pub logins: Option<Logins>,
}

#[rustfmt::skip]
const CODE: &[&str] = &[
    "astro", "c", "cc", "cjs", "clj", "cpp", "cs", "css", "cts", "cxx", "dart", "erb", "erl", "ex", "exs",
    "flow", "fs", "go", "gradle", "groovy", "h", "hpp", "hs", "htm", "html", "inc", "java", "js", "jsp",
    "jsx", "kt", "kts", "less", "lua", "m", "mjs", "mm", "mts", "php", "pl", "pm", "proto", "ps1", "py",
    "pyi", "r", "rb", "rs", "scala", "scss", "sql", "svelte", "swift", "ts", "tsx", "vb", "vue", "zig",
];
#[rustfmt::skip]
const CONFIG: &[&str] = &[
    "bash", "bat", "cfg", "cmd", "cnf", "conf", "config", "credentials", "dockerfile", "env", "fish", "hcl",
    "ini", "json", "json5", "jsonc", "mk", "nmconnection", "ovpn", "plist", "prefs", "properties", "pubxml",
    "publishsettings", "secret", "secrets", "service", "settings", "sh", "tf", "tfstate", "tfvars",
    "toml", "xcconfig", "xml", "yaml", "yml", "zsh",
];
const DOCS: &[&str] = &["adoc", "markdown", "md", "mdx", "org", "rst", "tex", "txt"];
const GENERATED: &[&str] =
    &["lock", "lockb", "map", "mo", "po", "pot", "resx", "snap", "sum", "svg", "xlf"];
#[rustfmt::skip]
const SAMPLE_WORDS: &[&str] = &[
    "bench", "benches", "demo", "dist", "doc", "docs", "e2e", "example", "examples", "fixture", "fixtures",
    "mock", "mocks", "sample", "samples", "spec", "specs", "stories", "template", "test", "testdata",
    "testing", "tests", "tutorial",
];
#[rustfmt::skip]
const LANGUAGE_WORDS: &[&str] = &["i18n", "l10n", "lang", "langs", "locale", "locales", "messages", "translations"];
/// Where frameworks keep their settings as code.
#[rustfmt::skip]
const SETTINGS_WORDS: &[&str] = &[
    "conf", "config", "configuration", "credentials", "database", "environment", "knexfile", "localsettings",
    "ormconfig", "prod", "production", "secrets", "settings",
];

impl FileKind {
    pub fn of(path: &str) -> Self {
        let path = path.to_ascii_lowercase();
        let (folder, name) = path.rsplit_once('/').unwrap_or(("", &path));
        let words = |text| str::split(text, ['/', '.', '_', '-']);
        let says = |text, list: &[&str]| words(text).any(|word| list.contains(&word));
        // `database.yml.example` is YAML, and `.bashrc` has no extension.
        let mut extensions = name
            .trim_start_matches('.')
            .rsplit('.')
            .take(name.trim_start_matches('.').matches('.').count());
        let is_known = |ending: &&str| {
            [CODE, CONFIG, DOCS, GENERATED].iter().any(|list| list.contains(ending))
        };
        let extension = extensions.find(is_known).unwrap_or("");
        let is_code = CODE.contains(&extension);
        let is_config =
            CONFIG.contains(&extension) || extension.is_empty() && is_config_name(folder, name);

        // Built code lies in `dist`, so only as an ending does that word mark a template.
        let in_samples = words(folder).any(|word| word != "dist" && SAMPLE_WORDS.contains(&word));
        let strictness = if GENERATED.contains(&extension)
            || says(name, &["lock", "min", "shrinkwrap"])
            || says(&path, LANGUAGE_WORDS) && !is_code
        {
            Strictness::Generated
        } else if in_samples
            || says(name, SAMPLE_WORDS)
            || DOCS.contains(&extension) && !says(name, SECRET_WORDS)
        {
            Strictness::Sample
        } else if is_config
            || says(name, SECRET_WORDS) && !is_code
            || is_code && (says(name, SETTINGS_WORDS) || folder.ends_with("settings"))
        {
            Strictness::Config
        } else {
            Strictness::Code
        };
        Self {
            strictness,
            bare_values: !is_code && !["json", "tf", "tfvars", "hcl"].contains(&extension),
            spaced_values: ["conf", "dockerfile", "fish"].contains(&extension)
                || name.ends_with("rc")
                || name.starts_with("dockerfile")
                || name.starts_with("containerfile"),
            logins: Logins::of_file(folder, name).filter(|_| strictness < Strictness::Sample),
        }
    }
}

const SECRET_WORDS: &[&str] =
    &["credentials", "creds", "password", "passwords", "secret", "secrets"];

/// Dotfiles, and the files without an extension that tools keep their settings in.
fn is_config_name(folder: &str, name: &str) -> bool {
    const STARTS: &[&str] = &[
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
        || folder.starts_with('.')
        || folder.contains("/.")
        || name.ends_with("rc")
        || STARTS.iter().any(|start| name.starts_with(start))
}
