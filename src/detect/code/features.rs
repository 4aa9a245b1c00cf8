//! Finds features in source code that show how a program runs: the port that it listens on, its
//! health route, its entry point, and the backends that it imports.

use super::language::Language;
use crate::detect::backends::Backend;
use crate::detect::fact::Fact;
use crate::detect::pattern::{Match, Pattern};
use crate::fs::TreePath;

/// Something in the code that shows how the program runs.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Feature {
    /// The code listens for connections. Holds the port, if the file gives it as a number.
    Listens(Option<u16>),
    /// The code declares a health route.
    HealthRoute {
        path: String,
        /// Whether the route is declared on the app itself. A route on a router may get a prefix.
        is_on_app: bool,
    },
    /// The code mounts some routes under a prefix.
    RoutePrefix,
    /// The code imports a client library of this backend.
    Imports(Backend),
    /// A Python module creates an app of `framework`, and stores it in the variable `name`.
    PythonApp { framework: String, name: String },
    /// A Go file embeds this path, so it compiles only if the path exists.
    Embeds(String),
    /// The file is the entry point of a program.
    EntryPoint,
}

impl Feature {
    pub fn is_server(&self) -> bool {
        matches!(self, Self::Listens(_) | Self::PythonApp { .. })
    }
}

/// A feature, and the place where it was found.
#[derive(Clone, Debug)]
pub struct FeatureMatch {
    pub feature: Feature,
    pub file: TreePath,
    pub line: usize,
}

impl FeatureMatch {
    /// Makes a fact whose source is the file and line of this match.
    pub fn fact<T>(&self, value: impl Into<T>) -> Fact<T> {
        Fact::new(value, format!("{}:{}", self.file, self.line))
    }
}

static LISTENS: Pattern = Pattern::new(
    r"\.listen\(|\.Listen\(|ListenAndServe|TcpListener::bind\(|Server::(?:bind|http)\(|(?:Bun|Deno)\.serve\(|\bserve\(\s*\{\s*(?:fetch|port)\b|HttpServer::new\(|axum::serve\(|rocket::(?:build|custom)\(|HTTPServer\(|TCPServer[.(]|HttpServer\.create\(|uvicorn\.run\(|app\.run\(|\.Run\(.:|\.bind\(\(?.(?:127|0)\.0\.0",
);
static PORT_ARGUMENT: Pattern =
    Pattern::new(r#"\A(?:[^\n;=]*?(?:[(:,]|port\s*=))??\s*(\d{4,5})(?:["'),}\s]|\z)"#);
static PORT_CONSTANT: Pattern = Pattern::new(
    r#"\b(?:port|PORT|addr|ADDR|Addr)(?:\s*:\s*\w+)?\s*(?::?=|:)\s*(?:["'][\w.]*:)?(\d{4,5})\b"#,
);
static HEALTH_PATH: Pattern = Pattern::new(
    r#"["'`](?:GET )?(\^?/?(?:[\w-]+/)*(?:_?health(?:z|check|-check|_check)?|ping|readyz?|livez)(?:/(?:live|ready))?/?)\$?(?: HTTP/1\.1| )?["'`]"#,
);
static DECLARES_ROUTE: Pattern = Pattern::new(
    r"(?i)(?:\b(?:get|all|use|route|path|re_path|handle|handlefunc|getmapping|requestmapping|createcontext|controller|starts_with|case)[ (:]+(?:value\s*=\s*|path\s*=\s*|r)?|\burl\(r?|==\s*)\z",
);
static MOUNTS_UNDER_PREFIX: Pattern = Pattern::new(
    r#"(?:\.(?:use|route|nest|Group|Mount)\(\s*["'`]/\w[\w/-]*["'`]\s*(?:\)|,\s*(?:[\w.]+(?:\(\))?\s*\)|require\())|\b(?:url_)?prefix\s*[=:]\s*["']/\w|path\(r?["']\^?\w[^"'\n]*["'],\s*include\(|setGlobalPrefix\()"#,
);
static CALL_ON_APP: Pattern = Pattern::new(r"\b(?:app|server|http|mux)\.\w+\(\z");
static CLIENT_CALL: Pattern = Pattern::new(
    r"(?i)(?:axios|client|requests|httpx|\bapi|\bhttp|redis|cache|data|params|dict)\.get\(\z",
);
static PYTHON_APP: Pattern = Pattern::new(
    r"^(\w+)(?:\s*:\s*\w+)?\s*=\s*(?:\w+\.)?(FastAPI|Flask|Starlette|Litestar|Quart)\(",
);
static ENTRY_POINT: Pattern =
    Pattern::new(r#"^if __name__\s*==|^package main\b|^@SpringBootApplication\b"#);
static GO_EMBED: Pattern = Pattern::new(r"^//go:embed (?:all:)?([\w./-]+?)(?:/\*\S*)?(?:\s|\z)");
static JAVASCRIPT_IMPORT: Pattern =
    Pattern::new(r#"(?:require\(|from )["']([a-z][\w-]*)(?:/promise)?["']"#);
static PYTHON_IMPORT: Pattern =
    Pattern::new(r"^[ \t]*(?:import|from) (\w+)|django\.db\.backends\.(\w+)");
static GO_IMPORT: Pattern =
    Pattern::new(r#""((?:github\.com|go\.mongodb\.org|gorm\.io)/[\w./-]+)""#);

const MAX_MATCHES_PER_FILE: usize = 32;

/// Finds the first match of each distinct feature in one file.
pub fn find(language: Language, file: &TreePath, text: &str) -> Vec<FeatureMatch> {
    let mut feature_matches = Vec::<FeatureMatch>::new();
    let mut add = |found: &Match, feature: Feature| {
        if !found.is_commented()
            && feature_matches.len() < MAX_MATCHES_PER_FILE
            && feature_matches.iter().all(|matched| matched.feature != feature)
        {
            feature_matches.push(FeatureMatch { feature, file: file.clone(), line: found.line() });
        }
    };
    for found in LISTENS.all(text) {
        let port = PORT_ARGUMENT.capture(found.after()).or_else(|| PORT_CONSTANT.capture(text));
        add(&found, Feature::Listens(port.and_then(|digits| digits.parse().ok())));
    }
    find_health_routes(file, text, &mut add);
    if let Some(found) = MOUNTS_UNDER_PREFIX.first(text) {
        add(&found, Feature::RoutePrefix);
    }
    for found in GO_EMBED.all(if language == Language::Go { text } else { "" }) {
        add(&found, Feature::Embeds(found.first_capture().to_owned()));
    }
    let imports = match language {
        Language::JavaScript => &JAVASCRIPT_IMPORT,
        Language::Python => &PYTHON_IMPORT,
        Language::Go => &GO_IMPORT,
        Language::Java => {
            if let Some(found) = ENTRY_POINT.first(text) {
                add(&found, Feature::EntryPoint);
            }
            return feature_matches;
        }
        _ => return feature_matches,
    };
    for found in imports.all(text) {
        if let Some(backend) = Backend::from_library(found.first_capture()) {
            add(&found, Feature::Imports(backend));
        }
    }
    if language != Language::JavaScript {
        if let Some(found) = ENTRY_POINT.first(text) {
            add(&found, Feature::EntryPoint);
        }
        for found in PYTHON_APP.all(text) {
            let name = found.group(1).unwrap_or("").to_owned();
            let framework = found.group(2).unwrap_or("").to_owned();
            add(&found, Feature::PythonApp { framework, name });
        }
    }
    feature_matches
}

fn find_health_routes(file: &TreePath, text: &str, add: &mut impl FnMut(&Match, Feature)) {
    let contains = |word: &str| memchr::memmem::find(text.as_bytes(), word.as_bytes()).is_some();
    if !["health", "/ping", "/ready", "/livez"].into_iter().any(contains) {
        return;
    }
    for found in HEALTH_PATH.all(text) {
        let path = found.first_capture().trim_start_matches('^');
        let before = found.before();
        // A string without a slash could be any word, unless the framework writes routes that way.
        let is_path = path.contains('/')
            || before.ends_with("Controller(")
            || before.ends_with("Get(")
            || file.file_name() == "routes.rb"
            || file.file_name() == "urls.py";
        let is_client_call = !before.trim_start().starts_with('@') && CLIENT_CALL.is_match(before);
        let is_declared = (DECLARES_ROUTE.is_match(before) && !is_client_call)
            || found.after().trim_start().starts_with("=>");
        if is_path && is_declared {
            let is_on_app = CALL_ON_APP.is_match(before)
                || (file.file_name() == "urls.py" && contains("admin.site"));
            let path = format!("/{}", path.trim_start_matches('/'));
            add(&found, Feature::HealthRoute { path, is_on_app });
        }
    }
}
