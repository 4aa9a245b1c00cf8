//! The tracked files of a repository, and what a path says about a file's syntax and purpose.

use std::path::Path;
use std::process::Command;

use super::pattern::{Pattern, pattern};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum FileKind {
    Code,
    Config,
    Tests,
    Docs,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Syntax {
    /// A language in which strings have quotes, and the quote that its programmers prefer.
    Code(char),
    /// Shell scripts, dotenv files, Dockerfiles and Makefiles.
    Shell,
    Yaml,
    /// Properties and INI files.
    Properties,
    Xml,
    /// Prose, with examples in any syntax.
    Prose,
}

/// These would replace a scanner's default rules, or hide tracked files from it.
static SCANNER_SETTINGS: Pattern = pattern!(
    r"(^|/)\.(gitignore|ignore|secretsignore|git-env-allow|(git|better)leaks(ignore|\.toml))$"
);
static NOT_FOR_PLANTS: Pattern = pattern!(
    r"(?i)(^|/)(vendor|node_modules|third.?party|libs|dist|\.yarn|langs?|languages?|locales?|i18n|l10n|translations?)/|\.min\.|[.-]lock\b|messages[\w.-]*\.(properties|ya?ml)$|changelog|(^|/)en([_-]\w\w)?\.\w+$"
);
static TESTS: Pattern = pattern!(
    r"(^|[/._-])([Tt]ests?|specs?|e2e|cypress|fixtures?|testdata|factories|mocks?)[/._-]|Tests?[./]"
);
static CONFIG: Pattern = pattern!(
    r"(^|/)[Cc]onfig/|(^|/)settings/\w+\.py$|(^|[/.])(config|configuration|settings)(_testing|_example)?\.[\w.]+$"
);

/// The paths and contents of the regular files that git tracks.
pub fn tracked(repository: &Path) -> Vec<(String, Vec<u8>)> {
    let output =
        Command::new("git").args(["ls-files", "-z"]).current_dir(repository).output().unwrap();
    assert!(output.status.success(), "{} is not a repository", repository.display());
    String::from_utf8_lossy(&output.stdout)
        .split('\0')
        .filter(|path| !SCANNER_SETTINGS.is_match(path))
        .filter(|path| repository.join(path).symlink_metadata().is_ok_and(|file| file.is_file()))
        .map(|path| (path.to_owned(), std::fs::read(repository.join(path)).unwrap()))
        .collect()
}

/// Git's own test: a file is text if it has no zero byte near its start.
pub fn is_text(content: &[u8]) -> bool {
    !content[..content.len().min(8000)].contains(&0)
}

/// The syntax for a file's extension, or for the language of a Markdown code block.
pub fn syntax_named(name: &str) -> Option<Syntax> {
    Some(match name {
        "js" | "jsx" | "mjs" | "cjs" | "ts" | "tsx" | "vue" | "svelte" | "javascript"
        | "typescript" | "php" | "rb" | "ruby" | "rake" | "sql" | "dart" | "groovy" | "gradle"
        | "pl" | "pm" | "ps1" => Syntax::Code('\''),
        "py" | "python" | "go" | "rs" | "rust" | "java" | "kt" | "kts" | "scala" | "cs" | "c"
        | "cpp" | "h" | "swift" | "ex" | "exs" | "elixir" | "lua" | "json" | "jsonc" | "json5"
        | "hjson" | "toml" | "tf" | "tfvars" | "hcl" | "nix" | "bicep" => Syntax::Code('"'),
        "sh" | "bash" | "zsh" | "shell" | "console" | "env" | "envrc" | "dotenv" | "dockerfile"
        | "containerfile" | "makefile" | "service" | "http" => Syntax::Shell,
        "yml" | "yaml" => Syntax::Yaml,
        "properties" | "ini" | "conf" | "cfg" | "cnf" => Syntax::Properties,
        "xml" | "csproj" => Syntax::Xml,
        "md" | "mdx" | "markdown" | "rst" | "adoc" | "rdoc" | "txt" => Syntax::Prose,
        _ => return None,
    })
}

/// `None` for unknown formats, translations, and code that the project's developers do not write.
pub fn classify(path: &str) -> Option<(Syntax, FileKind)> {
    if NOT_FOR_PLANTS.is_match(path) {
        return None;
    }
    // Any part of the name may give the syntax, as in `.env.local` or `database.yml.example`.
    let name = path.rsplit('/').next()?.to_lowercase();
    let (extension, syntax) =
        name.rsplit('.').find_map(|part| Some((part, syntax_named(part)?)))?;
    let is_data = ["json", "jsonc", "json5", "hjson", "toml", "tf", "tfvars", "hcl", "nix"]
        .contains(&extension);
    let kind = match syntax {
        Syntax::Prose => FileKind::Docs,
        _ if TESTS.is_match(path) && !path.starts_with('.') => FileKind::Tests,
        Syntax::Code(_) if !is_data && !CONFIG.is_match(path) => FileKind::Code,
        _ => FileKind::Config,
    };
    Some((syntax, kind))
}
