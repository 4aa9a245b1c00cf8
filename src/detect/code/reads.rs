//! Finds the places where source code reads an environment variable.

use super::language::Language;
use super::requirement::{Handling, Requirement, classify_read};
use crate::detect::files::is_test_or_tooling;
use crate::detect::pattern::Pattern;
use crate::detect::schemas::{Presence, Schema};
use crate::fs::TreePath;
use crate::value::Value;

/// One place where the code reads an environment variable.
#[derive(Clone, Debug)]
pub struct VariableRead {
    pub name: String,
    pub file: TreePath,
    pub line: usize,
    pub requirement: Requirement,
    /// The default value, if the code gives it as a literal.
    pub default: Option<Value>,
}

impl VariableRead {
    /// Whether the code has a default here, or tests whether the variable is set.
    pub fn has_fallback(&self) -> bool {
        self.requirement == Requirement::Optional
    }

    /// Whether the code stops here if the variable is not set.
    pub fn fails_if_unset(&self) -> bool {
        self.requirement == Requirement::Required
    }
}

// A pattern that is named after a language matches a read in that language, and captures the name
// of the variable.
static JAVASCRIPT: Pattern = Pattern::new(
    r#"(?:process|import\.meta|Bun)\.env\??(?:\.([A-Za-z_]\w*)|(?:\.?\[)\s*["'`](\w+)["'`])|Deno\.env\.get\(\s*["'](\w+)["']"#,
);
static DESTRUCTURED: Pattern = Pattern::new(
    r"\{([^{}]*)\}\s*(?::[^=\n]+)?=\s*(?:process|import\.meta)\.env[ \t]*(?:;|$|as\s)",
);
static DESTRUCTURED_MEMBER: Pattern =
    Pattern::new(r#"(?://.*)|([A-Za-z_]\w*)(?:\s*:\s*\w+)?(?:\s*=\s*("[^"]*"|'[^']*'|[^,\n]+))?"#);
static PYTHON: Pattern = Pattern::new(
    r#"\b(?:environ\s*\[|environ\.get\(|getenv\()\s*["'](\w+)["']|\b(?:env(?:\.\w+)?|config)\(\s*["']([A-Z][A-Z0-9_]*)["']"#,
);
static GO: Pattern = Pattern::new(
    r#"\b\w*[eE]nv\w*\(\s*"([A-Z][A-Z0-9_]*)"|Getenv\("(\w+)"|\benv(?:config)?:"([A-Z][A-Z0-9_]*)"#,
);
static RUST: Pattern = Pattern::new(r#"\b(?:env|dotenvy?)::var(?:_os)?\(\s*"(\w+)""#);
static JAVA: Pattern = Pattern::new(r#"System\.getenv\((?:\)\s*\.get(?:OrDefault)?\()?\s*"(\w+)""#);
static SPRING_PLACEHOLDER: Pattern = Pattern::new(r"\$\{([A-Z][A-Z0-9_]*)(?::([^{}]*))?\}");
static RUBY: Pattern = Pattern::new(r#"\bENV(?:\[|\.fetch[( ])\s*["'](\w+)["']"#);
static PHP: Pattern = Pattern::new(r#"(?:\b(?:get)?env\(|\$_ENV\[)\s*["'](\w+)["']"#);

/// Whether the system, a runtime or a build tool sets this variable, and not the project.
pub fn is_system_variable(name: &str) -> bool {
    name == "NODE_ENV" || is_never_configured(name)
}

/// Whether no env file is expected to have this variable. Some projects do set NODE_ENV in one.
fn is_never_configured(name: &str) -> bool {
    #[rustfmt::skip]
    const NAMES: &[&str] = &[
        "APPDATA", "CI", "EDITOR", "HOME", "HOSTNAME", "LANG", "NO_COLOR", "OUT_DIR", "PATH", "PWD", "SHELL", "TEMP", "TERM",
        "TMPDIR", "USER", "USERPROFILE",
    ];
    NAMES.contains(&name)
        || ["npm_", "CARGO_", "XDG_"].iter().any(|prefix| name.starts_with(prefix))
}

/// The reads that the fields of `schema` stand for.
pub fn of_schema(schema: &Schema) -> impl Iterator<Item = VariableRead> {
    schema.fields.iter().filter(|field| !is_system_variable(&field.name)).map(|field| {
        let is_required = schema.is_enforced && field.presence != Presence::Optional;
        VariableRead {
            name: field.name.clone(),
            file: schema.file.clone(),
            line: field.line,
            requirement: if is_required { Requirement::Required } else { Requirement::Optional },
            default: field.default.clone(),
        }
    })
}

/// Finds the reads in one file. Reads in tests and helper scripts never require a variable.
pub fn find(language: Language, file: &TreePath, text: &str) -> Vec<VariableRead> {
    let contains = |word: &str| memchr::memmem::find(text.as_bytes(), word.as_bytes()).is_some();
    let mut reads = Vec::new();
    let is_test_or_script = is_test_or_tooling(file) || file.file_name() == "build.rs";
    let mut add = |name: &str, line: usize, mut handling: Handling| {
        if is_never_configured(name) {
            return;
        }
        if is_test_or_script || is_system_variable(name) {
            handling.requirement = Requirement::Unchecked;
        }
        if is_test_or_script {
            handling.default = None;
        }
        let Handling { requirement, default } = handling;
        reads.push(VariableRead {
            name: name.to_owned(),
            file: file.clone(),
            line,
            requirement,
            default,
        });
    };
    // A substring search is much faster than a regular expression, and rules out most files.
    let pattern = match language {
        Language::JavaScript => contains(".env").then_some(&JAVASCRIPT),
        Language::Python => (contains("env") || contains("decouple")).then_some(&PYTHON),
        Language::Go => contains("nv").then_some(&GO),
        Language::Rust => contains("::var").then_some(&RUST),
        Language::Java => Some(&JAVA),
        Language::Ruby => contains("ENV").then_some(&RUBY),
        Language::Php | Language::Prisma => (contains("env(") || contains("_ENV")).then_some(&PHP),
        Language::Spring => None,
    };
    let mut lines = LineCounter::default();
    for found in
        pattern.iter().flat_map(|pattern| pattern.all(text)).filter(|found| !found.is_commented())
    {
        if let Some(handling) = classify_read(language, &text[found.range()], &found) {
            add(found.first_capture(), lines.line_at(text, found.range().start), handling);
        }
    }
    match language {
        Language::JavaScript if pattern.is_some() => find_destructured(text, &mut add),
        Language::Java | Language::Spring => find_spring_placeholders(language, text, &mut add),
        _ => {}
    }
    reads
}

/// Converts increasing byte offsets to line numbers, and scans each part of the file only once.
#[derive(Default)]
struct LineCounter {
    offset: usize,
    newlines: usize,
}

impl LineCounter {
    fn line_at(&mut self, text: &str, offset: usize) -> usize {
        self.newlines += memchr::memchr_iter(b'\n', &text.as_bytes()[self.offset..offset]).count();
        self.offset = offset;
        self.newlines + 1
    }
}

/// Finds reads of the form `const { A, B = 1, C: other } = process.env`.
fn find_destructured(text: &str, add: &mut impl FnMut(&str, usize, Handling)) {
    for found in DESTRUCTURED.all(text).filter(|found| !found.is_commented()) {
        let first_line = found.line();
        for member in DESTRUCTURED_MEMBER
            .all(found.first_capture())
            .filter(|member| !member.before().ends_with("..."))
        {
            let Some(name) = member.group(1) else { continue };
            let handling = match member.group(2) {
                Some(default) => Handling::with_default(default),
                None => Handling::without_default(Requirement::Unchecked),
            };
            add(name, first_line + member.line() - 1, handling);
        }
    }
}

/// Finds `${NAME}` and `${NAME:default}` in Spring's config files and in `@Value` annotations.
fn find_spring_placeholders(
    language: Language,
    text: &str,
    add: &mut impl FnMut(&str, usize, Handling),
) {
    for found in SPRING_PLACEHOLDER.all(text).filter(|found| !found.is_commented()) {
        if language != Language::Spring && !found.before().contains("@Value") {
            continue;
        }
        let default = found.group(2).map(Value::new);
        let requirement =
            if default.is_some() { Requirement::Optional } else { Requirement::Required };
        add(found.first_capture(), found.line(), Handling { requirement, default });
    }
}
