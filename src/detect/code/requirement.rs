//! Guesses what a program does when a variable is not set, from the code around the read.

use super::language::Language;
use crate::detect::pattern::{Match, Pattern};
use crate::value::Value;

/// How strictly a read requires its variable.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Requirement {
    /// The read gives null or an empty value for a missing variable. The code may well expect that.
    Unchecked,
    /// The code has a default, or tests the value first.
    Optional,
    /// The program stops if the variable is missing.
    Required,
}

/// How one read handles a variable that is not set.
pub struct Handling {
    pub requirement: Requirement,
    /// The default value, if the code gives it as a literal.
    pub default: Option<Value>,
}

impl Handling {
    /// `expression` is source code that starts with the default value.
    pub fn with_default(expression: &str) -> Self {
        Self {
            requirement: Requirement::Optional,
            default: LITERAL.capture(expression).map(Value::new),
        }
    }

    pub fn without_default(requirement: Requirement) -> Self {
        Self { requirement, default: None }
    }
}

/// A string, number or boolean, also inside wrappers such as `String::from(`.
static LITERAL: Pattern = Pattern::new(
    r#"\A\s*(?:\|\w*\|\s*|String::from\(|default\s*=\s*)*(?:"([^"\n]*)"|'([^'\n]*)'|(\d[\d._]*|[Tt]rue|[Ff]alse)(?:u\d+)?\b)"#,
);
/// An operator that introduces a default, such as `||` or `??`.
static FALLBACK: Pattern =
    Pattern::new(r"\A(?:\s*,\s*10)?[\s)]*(?:\.\w+\(\))?\s*(?:\|\||\?\?|\?:|or\b|\.orElse\()");
/// A default that is assigned after a test: `if port == "" { port = "8080" }`.
static ASSIGNED_IF_EMPTY: Pattern =
    Pattern::new(r#"\A[^{}]*==\s*(?:""|null)[^{}]*\{\s*\w+\s*=([^=].*)"#);
/// Text before a read that makes the read part of a condition.
static TEST_BEFORE: Pattern = Pattern::new(
    r"(?:\b(?:if|elif|unless|switch|case|match|Boolean|bool|ofNullable)\b.*|!|&&\s*|\|\|\s*|\?\?\s*|\bor\s+)(?:os\.)?\z",
);
/// Text after a read that compares or tests the value.
static TEST_AFTER: Pattern = Pattern::new(
    r"\A[\s)]*(?:[=!]=|\?[^.]|\?\.|&&|\.present\?|\.nil\?|\.blank\?|(?:if|unless|and|is|in)\b)",
);

/// Decides how a read handles a missing variable. `matched` is the text of `found`, which ends with
/// the variable's name. Returns `None` if the match is not a read.
pub fn classify_read(language: Language, matched: &str, found: &Match) -> Option<Handling> {
    let access = Access::new(matched, found);
    if !access.is_read() {
        return None;
    }
    Some(match language {
        Language::Rust => classify_rust_read(found),
        Language::Prisma => Handling::without_default(Requirement::Required),
        Language::Go if !access.is_call => {
            classify_go_struct_tag(found.after().lines().next().unwrap_or(""))
        }
        _ => match access.default_expression() {
            Some(expression) => Handling::with_default(expression),
            None => Handling::without_default(access.requirement(language)),
        },
    })
}

/// An expression that names an environment variable, such as `process.env.A` or `getenv("A")`.
struct Access<'a> {
    found: &'a Match<'a>,
    /// The expression up to the end of the variable's name.
    matched: &'a str,
    /// The text after the name, without the bracket that closes a quoted name.
    rest: &'a str,
    is_call: bool,
}

impl<'a> Access<'a> {
    fn new(matched: &'a str, found: &'a Match<'a>) -> Self {
        let mut rest = found.after();
        if matched.ends_with(['"', '\'', '`']) {
            rest = rest.strip_prefix([']', ')']).unwrap_or(rest);
        }
        Self { found, matched, rest, is_call: matched.contains(['(', ' ']) }
    }

    /// Returns false for code that sets or deletes the variable, or that only looks like a read.
    fn is_read(&self) -> bool {
        let Self { found, matched, rest, is_call } = *self;
        let is_assigned = rest
            .trim_start()
            .strip_prefix('=')
            .is_some_and(|rest| !rest.starts_with(['=', '>', '~']));
        let is_setter =
            ["Setenv", "Unsetenv", "setEnv"].iter().any(|verb| matched.starts_with(verb));
        let is_deleted = found.before().ends_with("delete ");
        let is_vite_builtin = matched.starts_with("import")
            && ["MODE", "DEV", "PROD", "SSR", "BASE_URL"].contains(&found.first_capture());
        let is_partial_name =
            matched.starts_with("config(") && !found.after().starts_with([',', ')']);
        let is_method = !is_call && found.after().starts_with('(');
        !(is_assigned || is_setter || is_deleted || is_vite_builtin || is_partial_name || is_method)
    }

    /// The source code that starts with the default value, if the read has a default.
    fn default_expression(&self) -> Option<&'a str> {
        let Self { found, matched, rest, is_call } = *self;
        // `getenv("A", default)`
        if is_call && let Some(argument) = found.after().trim_start().strip_prefix(',') {
            let argument = argument.trim_start();
            if !argument.starts_with("cast=") && !argument.starts_with(')') {
                return Some(argument);
            }
        }
        // Ruby: `ENV.fetch("A") { default }`
        if matched.contains(".fetch")
            && let Some(block) = rest.trim_start().strip_prefix('{')
        {
            return Some(block);
        }
        // Go: `cmp.Or(os.Getenv("A"), default)`
        if found.before().contains("cmp.Or(")
            && let Some(next_argument) = rest.strip_prefix(',')
        {
            return Some(next_argument);
        }
        if let Some(operator) = FALLBACK.first(rest) {
            return Some(&rest[operator.range().end..]);
        }
        ASSIGNED_IF_EMPTY.capture(rest)
    }

    /// How strictly a read without a default requires the variable.
    fn requirement(&self, language: Language) -> Requirement {
        let Self { found, matched, rest, .. } = *self;
        let is_tested = TEST_BEFORE.is_match(found.before()) || TEST_AFTER.is_match(rest);
        let fails_if_unset = match language {
            Language::Python => !matched.contains("get"),
            Language::Ruby => matched.contains(".fetch"),
            _ => false,
        };
        match (is_tested, fails_if_unset) {
            (true, _) => Requirement::Optional,
            (false, true) => Requirement::Required,
            (false, false) => Requirement::Unchecked,
        }
    }
}

fn classify_rust_read(found: &Match) -> Handling {
    static DEFAULT: Pattern = Pattern::new(r"\.(?:unwrap_or(?:_else)?|map_or)\(");
    static PANICS: Pattern = Pattern::new(r"\A\s*\)\s*\.(?:unwrap|expect)\(");
    let statement =
        found.after().split(';').next().unwrap_or("").split("::var").next().unwrap_or("");
    match DEFAULT.first(statement) {
        Some(call) => Handling::with_default(call.after()),
        None if PANICS.is_match(statement) => Handling::without_default(Requirement::Required),
        None => Handling::without_default(Requirement::Optional),
    }
}

/// Classifies a Go struct tag such as `env:"PORT" envDefault:"80"`. `rest` follows the name.
fn classify_go_struct_tag(rest: &str) -> Handling {
    static DEFAULT: Pattern = Pattern::new(r#"[dD]efault:"([^"]*)""#);
    let is_required = rest.contains("required") || rest.contains("notEmpty");
    let requirement = if is_required { Requirement::Required } else { Requirement::Optional };
    Handling { requirement, default: DEFAULT.capture(rest).map(Value::new) }
}
