//! Signs in code of how it runs: that it listens, on which port, its health route, its entry point.

use super::Syntax;
use crate::detect::pattern::{Match, Pattern};
use crate::detect::{Backend, Fact};
use crate::fs::TreePath;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Sign {
    /// With the port, if that is written there.
    Listens(Option<u16>),
    Health {
        path: String,
        /// It is not on a router, which may have a prefix.
        is_on_app: bool,
    },
    /// Some routes get a prefix here.
    Mounts,
    Imports(Backend),
    /// A Python module makes an app of this framework, under this name.
    App {
        framework: String,
        name: String,
    },
    /// The file is a program.
    Main,
}

impl Sign {
    pub fn serves(&self) -> bool {
        matches!(self, Self::Listens(_) | Self::App { .. })
    }
}

#[derive(Clone, Debug)]
pub struct Sighting {
    pub sign: Sign,
    pub file: TreePath,
    pub line: usize,
}

impl Sighting {
    pub fn fact<T>(&self, value: impl Into<T>) -> Fact<T> {
        Fact::new(value, format!("{}:{}", self.file, self.line))
    }
}

static LISTENS: Pattern = Pattern::new(
    r"\.listen\(|\.Listen\(|ListenAndServe|TcpListener::bind\(|Server::(?:bind|http)\(|(?:Bun|Deno)\.serve\(|\bserve\(\s*\{\s*(?:fetch|port)\b|HTTPServer\(|TCPServer[.(]|HttpServer\.create\(|uvicorn\.run\(|app\.run\(|\.Run\(.:|\.bind\(\(?.(?:127|0)\.0\.0",
);
static PORT_ARGUMENT: Pattern =
    Pattern::new(r#"\A(?:[^\n;=]*?(?:[(:,]|port\s*=))??\s*(\d{4,5})(?:["'),}\s]|\z)"#);
static PORT_CONSTANT: Pattern = Pattern::new(
    r#"\b(?:port|PORT|addr|ADDR|Addr)(?:\s*:\s*\w+)?\s*(?::?=|:)\s*(?:["'][\w.]*:)?(\d{4,5})\b"#,
);
static ROUTE: Pattern = Pattern::new(
    r#"["'`](?:GET )?(\^?/?(?:[\w-]+/)*(?:_?health(?:z|check|-check|_check)?|ping|readyz?|livez)(?:/(?:live|ready))?/?)\$?(?: HTTP/1\.1| )?["'`]"#,
);
static DECLARES_ROUTE: Pattern = Pattern::new(
    r"(?i)(?:\b(?:get|all|use|route|path|re_path|url|handle|handlefunc|getmapping|requestmapping|createcontext|controller|starts_with|case)[ (:]+(?:value\s*=\s*|path\s*=\s*|r)?|==\s*)\z",
);
static MOUNTS: Pattern = Pattern::new(
    r#"(?:\.(?:use|route|nest|Group|Mount)\(\s*["'`]/\w[\w/-]*["'`]\s*(?:\)|,\s*(?:[\w.]+(?:\(\))?\s*\)|require\())|\b(?:url_)?prefix\s*[=:]\s*["']/\w|path\(r?["']\^?\w[^"'\n]*["'],\s*include\(|setGlobalPrefix\()"#,
);
static ON_APP: Pattern = Pattern::new(r"\b(?:app|server|http|mux)\.\w+\(\z");
static IS_CLIENT: Pattern = Pattern::new(
    r"(?i)(?:axios|client|requests|httpx|\bapi|\bhttp|redis|cache|data|params|dict)\.get\(\z",
);
static APP: Pattern = Pattern::new(
    r"^(\w+)(?:\s*:\s*\w+)?\s*=\s*(?:\w+\.)?(FastAPI|Flask|Starlette|Litestar|Quart)\(",
);
static MAIN: Pattern = Pattern::new(r#"^if __name__\s*==|^package main\b"#);
static IMPORTS: [Pattern; 3] = [
    Pattern::new(r#"(?:require\(|from )["']([a-z][\w-]*)(?:/promise)?["']"#),
    Pattern::new(r"^[ \t]*(?:import|from) (\w+)|django\.db\.backends\.(\w+)"),
    Pattern::new(r#""((?:github\.com|go\.mongodb\.org|gorm\.io)/[\w./-]+)""#),
];

pub fn find(syntax: Syntax, file: &TreePath, text: &str) -> Vec<Sighting> {
    let mut sightings = Vec::<Sighting>::new();
    let mut add = |found: &Match, sign: Sign| {
        if !found.is_commented()
            && sightings.len() < 32
            && sightings.iter().all(|seen| seen.sign != sign)
        {
            sightings.push(Sighting { sign, file: file.clone(), line: found.line() });
        }
    };
    for found in LISTENS.all(text) {
        let port = PORT_ARGUMENT.capture(found.after()).or_else(|| PORT_CONSTANT.capture(text));
        add(&found, Sign::Listens(port.and_then(|digits| digits.parse().ok())));
    }
    let has = |word: &str| memchr::memmem::find(text.as_bytes(), word.as_bytes()).is_some();
    let may_have_route = ["health", "/ping", "/ready", "/livez"].into_iter().any(has);
    for found in may_have_route.then(|| ROUTE.all(text)).into_iter().flatten() {
        let (path, before) = (found.taken().trim_start_matches('^'), found.before());
        // Without a slash it is any word, except where a framework writes routes so.
        let is_path = path.contains('/')
            || before.ends_with("Controller(")
            || before.ends_with("Get(")
            || file.name() == "routes.rb"
            || file.name() == "urls.py";
        let is_declared = DECLARES_ROUTE.is_in(before)
            && (before.trim_start().starts_with('@') || !IS_CLIENT.is_in(before))
            || found.after().trim_start().starts_with("=>");
        if is_path && is_declared {
            let is_on_app = ON_APP.is_in(before) || file.name() == "urls.py" && has("admin.site");
            let path = format!("/{}", path.trim_start_matches('/'));
            add(&found, Sign::Health { path, is_on_app });
        }
    }
    MOUNTS.first(text).inspect(|found| add(found, Sign::Mounts));
    let imports = match syntax {
        Syntax::JavaScript => &IMPORTS[0],
        Syntax::Python => &IMPORTS[1],
        Syntax::Go => &IMPORTS[2],
        _ => return sightings,
    };
    for found in imports.all(text) {
        Backend::of_library(found.taken()).inspect(|backend| add(&found, Sign::Imports(*backend)));
    }
    if syntax != Syntax::JavaScript {
        MAIN.first(text).inspect(|found| add(found, Sign::Main));
        for found in APP.all(text) {
            let [name, framework] = [1, 2].map(|group| found.group(group).unwrap_or("").to_owned());
            add(&found, Sign::App { framework, name });
        }
    }
    sightings
}
