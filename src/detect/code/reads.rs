//! Where code reads a variable, and what it does without one.

use super::Syntax;
use crate::detect::pattern::{Match, Pattern};
use crate::detect::tree::is_aside;
use crate::fs::TreePath;
use crate::value::Value;

#[derive(Clone, Debug)]
pub struct Read {
    pub name: String,
    pub file: TreePath,
    pub line: usize,
    pub reliance: Reliance,
    /// If it is a literal.
    pub default: Option<Value>,
}

/// Where the code reads one variable in several ways, the greatest counts.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Reliance {
    /// Through a call that gives null for none, which the code may well expect.
    Nullable,
    /// It is used as it is.
    Assumed,
    /// It has a default, or is tested first.
    Optional,
    /// Without it the program stops.
    Vital,
}

impl Read {
    pub fn has_fallback(&self) -> bool {
        self.reliance == Reliance::Optional
    }

    /// Whether this place counts on a value. Where another place `has_fallback`, it may have been given one.
    pub fn expects_it(&self, has_fallback: bool) -> bool {
        let is_excused = is_aside(&self.file) || self.name == "NODE_ENV";
        self.reliance == Reliance::Vital || !has_fallback && !is_excused
    }
}

static JAVASCRIPT: Pattern = Pattern::new(
    r#"(?:process|import\.meta|Bun)\.env\??(?:\.([A-Za-z_]\w*)|(?:\.?\[)\s*["'`](\w+)["'`])|Deno\.env\.get\(\s*["'](\w+)["']"#,
);
static DESTRUCTURED: Pattern = Pattern::new(
    r"\{([^{}]*)\}\s*(?::[^=\n]+)?=\s*(?:process|import\.meta)\.env[ \t]*(?:;|$|as\s)",
);
static MEMBER: Pattern =
    Pattern::new(r#"(?://.*)|([A-Za-z_]\w*)(?:\s*:\s*\w+)?(?:\s*=\s*("[^"]*"|'[^']*'|[^,\n]+))?"#);
static PYTHON: Pattern = Pattern::new(
    r#"\b(?:environ\s*\[|environ\.get\(|getenv\()\s*["'](\w+)["']|\b(?:env(?:\.\w+)?|config)\(\s*["']([A-Z][A-Z0-9_]*)["']"#,
);
static SETTINGS_CLASS: Pattern =
    Pattern::new(r"^class \w+\(\s*BaseSettings\b.*\r?\n((?:(?:[ \t].*)?\r?\n)*)");
static SETTINGS_FIELD: Pattern = Pattern::new(
    r#"(?s:""".*?""")|^    ([A-Za-z]\w*)\s*:\s*([^=#\r\n]+)(?:=\s*(Field\((?:[^()]|\([^()]*\))*\)|.*))?"#,
);
static SETTINGS_PREFIX: Pattern = Pattern::new(r#"env_prefix\s*=\s*["'](\w*)"#);
static GO: Pattern = Pattern::new(
    r#"\b\w*[eE]nv\w*\(\s*"([A-Z][A-Z0-9_]*)"|Getenv\("(\w+)"|\benv(?:config)?:"([A-Z][A-Z0-9_]*)"#,
);
static RUST: Pattern = Pattern::new(r#"\b(?:env|dotenvy?)::var(?:_os)?\(\s*"(\w+)""#);
static JAVA: Pattern = Pattern::new(r#"System\.getenv\((?:\)\s*\.get(?:OrDefault)?\()?\s*"(\w+)""#);
static PLACEHOLDER: Pattern = Pattern::new(r"\$\{([A-Z][A-Z0-9_]*)(?::([^{}]*))?\}");
static RUBY: Pattern = Pattern::new(r#"\bENV(?:\[|\.fetch[( ])\s*["'](\w+)["']"#);
static PHP: Pattern = Pattern::new(r#"(?:\b(?:get)?env\(|\$_ENV\[)\s*["'](\w+)["']"#);

/// A string or a number, also inside what Rust and Python wrap one in.
static LITERAL: Pattern = Pattern::new(
    r#"\A\s*(?:\|\w*\|\s*|String::from\(|Field\(|default\s*=\s*)*(?:"([^"\n]*)"|'([^'\n]*)'|(\d[\d._]*|[Tt]rue|[Ff]alse)(?:u\d+)?\b)"#,
);
static FALLBACK: Pattern =
    Pattern::new(r"\A(?:\s*,\s*10)?[\s)]*(?:\.\w+\(\))?\s*(?:\|\||\?\?|\?:|or\b|\.orElse\()");
static EMPTY_TEST: Pattern = Pattern::new(r#"\A[^{}]*==\s*(?:""|null)[^{}]*\{\s*\w+\s*=([^=].*)"#);
static IS_TESTED: Pattern = Pattern::new(
    r"(?:\b(?:if|elif|unless|switch|case|match|Boolean|bool|ofNullable)\b.*|!|&&\s*|\|\|\s*|\?\?\s*|\bor\s+)(?:os\.)?\z",
);
static TESTS: Pattern = Pattern::new(
    r"\A[\s)]*(?:[=!]=|\?[^.]|\?\.|&&|\.present\?|\.nil\?|\.blank\?|(?:if|unless|and|is|in)\b)",
);
static STOPS: Pattern = Pattern::new(
    r"\A[^{}\n]*(?:\n\s*if[^{}\n]*)?(?:\{?\s*)\b(?:throw|raise|abort|panic|process\.exit|sys\.exit|log\.Fatal|return .*(?:errors\.New|Errorf))",
);

/// What the system, a runtime or a build tool sets, and no project does.
fn is_supplied(name: &str) -> bool {
    #[rustfmt::skip]
    const NAMES: &[&str] = &[
        "APPDATA", "CI", "EDITOR", "HOME", "HOSTNAME", "LANG", "NO_COLOR", "OUT_DIR", "PATH", "PWD", "SHELL", "TEMP", "TERM",
        "TMPDIR", "USER", "USERPROFILE",
    ];
    NAMES.contains(&name)
        || ["npm_", "CARGO_", "XDG_"].iter().any(|prefix| name.starts_with(prefix))
}

fn literal(text: &str) -> Option<Value> {
    LITERAL.capture(text).map(Value::new)
}

type Handling = (Reliance, Option<Value>);

pub fn find(syntax: Syntax, file: &TreePath, text: &str) -> Vec<Read> {
    let has = |word: &str| memchr::memmem::find(text.as_bytes(), word.as_bytes()).is_some();
    let mut reads = Vec::new();
    let mut add = |name: &str, line: usize, (reliance, default): Handling| {
        let can_do_without = is_aside(file) || name == "NODE_ENV";
        let reliance = if can_do_without { Reliance::Nullable } else { reliance };
        let default = default.filter(|_| !is_aside(file));
        reads.extend((!is_supplied(name)).then(|| Read {
            name: name.to_owned(),
            file: file.clone(),
            line,
            reliance,
            default,
        }));
    };
    let pattern = match syntax {
        Syntax::JavaScript => has(".env").then_some(&JAVASCRIPT),
        Syntax::Python => (has("env") || has("decouple")).then_some(&PYTHON),
        Syntax::Go => has("nv").then_some(&GO),
        Syntax::Rust => has("::var").then_some(&RUST),
        Syntax::Java => Some(&JAVA),
        Syntax::Ruby => has("ENV").then_some(&RUBY),
        Syntax::Php | Syntax::Prisma => (has("env(") || has("_ENV")).then_some(&PHP),
        Syntax::Spring => None,
    };
    let mut lines = Lines::default();
    for found in
        pattern.iter().flat_map(|pattern| pattern.all(text)).filter(|found| !found.is_commented())
    {
        if let Some(handling) = handling(syntax, &text[found.range()], &found) {
            add(found.taken(), lines.at(text, found.range().start), handling);
        }
    }
    match syntax {
        Syntax::JavaScript if pattern.is_some() => destructured(text, &mut add),
        Syntax::Python if has("BaseSettings") => settings_fields(text, &mut add),
        Syntax::Java | Syntax::Spring => {
            for found in PLACEHOLDER.all(text).filter(|found| !found.is_commented()) {
                let default = found.group(2).map(Value::new);
                let is_wanted = syntax == Syntax::Spring || found.before().contains("@Value");
                let reliance = if default.is_some() { Reliance::Optional } else { Reliance::Vital };
                is_wanted.then(|| add(found.taken(), found.line(), (reliance, default)));
            }
        }
        _ => {}
    }
    reads
}

/// Counts each stretch of a file once, however many reads it has.
#[derive(Default)]
struct Lines {
    offset: usize,
    passed: usize,
}

impl Lines {
    fn at(&mut self, text: &str, offset: usize) -> usize {
        self.passed += memchr::memchr_iter(b'\n', &text.as_bytes()[self.offset..offset]).count();
        self.offset = offset;
        self.passed + 1
    }
}

/// `call` is the matched text, which ends with the name. `None` if it is no read after all.
fn handling(syntax: Syntax, call: &str, found: &Match) -> Option<Handling> {
    let (name, after) = (found.taken(), found.after());
    let is_call = call.contains(['(', ' ']);
    let rest = after
        .strip_prefix([']', ')'])
        .filter(|_| call.ends_with(['"', '\'', '`']))
        .unwrap_or(after);
    let is_assigned =
        rest.trim_start().strip_prefix('=').is_some_and(|rest| !rest.starts_with(['=', '>', '~']));
    let is_vites =
        call.starts_with("import") && ["MODE", "DEV", "PROD", "SSR", "BASE_URL"].contains(&name);
    let is_setter = ["Setenv", "Unsetenv", "setEnv"].iter().any(|verb| call.starts_with(verb));
    let is_helper = call.starts_with("config(") && !after.starts_with([',', ')']);
    if is_assigned
        || is_vites
        || is_setter
        || is_helper
        || !is_call && after.starts_with('(')
        || found.before().ends_with("delete ")
    {
        return None;
    }
    let optional = |default: &str| Some((Reliance::Optional, literal(default)));
    match syntax {
        Syntax::Rust => return Some(in_rust(found)),
        Syntax::Prisma => return Some((Reliance::Vital, None)),
        Syntax::Go if !is_call => return Some(in_struct_tag(after.lines().next().unwrap_or(""))),
        _ => {}
    }
    let argument = after.trim_start().strip_prefix(',').filter(|_| is_call).map(str::trim_start);
    let argument = argument.filter(|text| !text.starts_with("cast=") && !text.starts_with(')'));
    let block = rest.trim_start().strip_prefix('{').filter(|_| call.contains(".fetch"));
    let next_choice = rest.strip_prefix(',').filter(|_| found.before().contains("cmp.Or("));
    let fallback = FALLBACK.first(rest).map(|operator| &rest[operator.range().end..]);
    if let Some(default) =
        argument.or(block).or(next_choice).or(fallback).or_else(|| EMPTY_TEST.capture(rest))
    {
        return optional(default);
    }
    let is_tested = IS_TESTED.is_in(found.before()) || TESTS.is_in(rest) || is_tested_later(found);
    let throws = match syntax {
        Syntax::Python => !call.contains("get"),
        Syntax::Ruby => call.contains(".fetch"),
        _ => rest.starts_with('!') && !rest.starts_with("!="),
    };
    let reliance = match syntax {
        _ if STOPS.is_in(rest) && !rest.trim_start().starts_with("===") || throws && !is_tested => {
            Reliance::Vital
        }
        _ if is_tested || call.contains("LookupEnv") => Reliance::Optional,
        Syntax::Php => Reliance::Optional,
        Syntax::Python | Syntax::Ruby => Reliance::Nullable,
        _ => Reliance::Assumed,
    };
    Some((reliance, None))
}

/// `const limit = process.env.LIMIT`, and then `limit ? … : …` or `if (limit)`.
fn is_tested_later(found: &Match) -> bool {
    static HOLDER: Pattern = Pattern::new(r"\b(?:const|let|var) (\w+)\s*=\s*\z");
    static TESTED: Pattern = Pattern::new(r"\bif\s*\((\w+)\)|(\w+)\s*(?:\?[^.:]|\|\||&&)");
    HOLDER
        .capture(found.before())
        .is_some_and(|holder| TESTED.all(found.after()).any(|tested| tested.taken() == holder))
}

fn in_rust(found: &Match) -> Handling {
    static DEFAULT: Pattern = Pattern::new(r"\.(?:unwrap_or(?:_else)?|map_or)\(");
    static ASKS: Pattern =
        Pattern::new(r"\.(?:ok|is_ok|is_err|is_some|is_none|is_ok_and|unwrap_or_default)\(");
    let statement =
        found.after().split(';').next().unwrap_or("").split("::var").next().unwrap_or("");
    match DEFAULT.first(statement) {
        Some(call) => (Reliance::Optional, literal(call.after())),
        None if ASKS.is_in(statement) || IS_TESTED.is_in(found.before()) => {
            (Reliance::Optional, None)
        }
        None => (Reliance::Vital, None),
    }
}

fn in_struct_tag(rest: &str) -> Handling {
    static DEFAULT: Pattern = Pattern::new(r#"[dD]efault:"([^"]*)""#);
    let is_required = rest.contains("required") || rest.contains("notEmpty");
    (
        if is_required { Reliance::Vital } else { Reliance::Optional },
        DEFAULT.capture(rest).map(Value::new),
    )
}

/// `const { A, B = 1, C: other } = process.env`
fn destructured(text: &str, add: &mut impl FnMut(&str, usize, Handling)) {
    for found in DESTRUCTURED.all(text).filter(|found| !found.is_commented()) {
        let first = found.line();
        for member in MEMBER.all(found.taken()).filter(|member| !member.before().ends_with("...")) {
            let handling = member
                .group(2)
                .map_or((Reliance::Assumed, None), |text| (Reliance::Optional, literal(text)));
            member.group(1).inspect(|name| add(name, first + member.line() - 1, handling));
        }
    }
}

/// Each field of a pydantic `BaseSettings` class is a variable.
fn settings_fields(text: &str, add: &mut impl FnMut(&str, usize, Handling)) {
    static ALIAS: Pattern = Pattern::new(r#"\b(?:(?:validation_)?alias|env)\s*=\s*["'](\w+)"#);
    // Ends with the first character of the default, which is named or comes first.
    static DEFAULT: Pattern =
        Pattern::new(r#"\bdefault(?:_factory)?\s*=\s*[^.\s]|\A\s*["'\d\[{NTF-]"#);
    for class in SETTINGS_CLASS.all(text) {
        let (body, first) = (class.taken(), class.line());
        let prefix = SETTINGS_PREFIX.capture(body).unwrap_or("");
        for field in SETTINGS_FIELD.all(body) {
            let Some((name, kind)) = field.group(1).zip(field.group(2)) else { continue };
            if name == "model_config" || kind.starts_with("ClassVar") {
                continue;
            }
            let options = field.group(3).and_then(|text| text.strip_prefix("Field("));
            let default = match options {
                Some(options) => {
                    DEFAULT.first(options).map(|found| &options[found.range().end - 1..])
                }
                None => field.group(3),
            };
            let handling =
                default.map_or((Reliance::Vital, None), |text| (Reliance::Optional, literal(text)));
            let alias = options.and_then(|options| ALIAS.capture(options));
            let name = alias.map_or(format!("{prefix}{name}"), String::from);
            add(&name.to_uppercase(), first + field.line(), handling);
        }
    }
}
