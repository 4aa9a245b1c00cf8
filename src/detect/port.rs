//! The port that a package's start command will listen on.

use super::Fact;
use super::code::{Read, Sign};
use super::package::Site;
use super::pattern::Pattern;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Port {
    /// The variable that sets it.
    pub variable: Option<String>,
    /// What it is without that.
    pub number: Option<u16>,
    /// For a tool's default, the option that changes it.
    pub option: Option<&'static str>,
}

impl Port {
    pub fn fixed(number: u16) -> Self {
        Self { variable: None, number: Some(number), option: None }
    }

    /// `3000`, `$PORT`, `${PORT}` or `${PORT:-3000}`.
    pub fn parse(text: &str) -> Option<Self> {
        static REFERENCE: Pattern = Pattern::new(r"\A\$\{?(\w+)(?::?-(\d+))?\}?\z");
        text.parse().ok().map(Self::fixed).or_else(|| {
            let found = REFERENCE.first(text)?;
            let number = found.group(2).and_then(|digits| digits.parse().ok());
            Some(Self { variable: Some(found.taken().to_owned()), number, option: None })
        })
    }

    /// The host's side of `[ADDRESS:]HOST:CONTAINER`.
    pub fn published(mapping: &str) -> Option<Self> {
        static HOST: Pattern = Pattern::new(r"(\$\{[^}]*\}|\$?\w+):(?:\d+|\$\{[^}]*\})(?:/tcp)?\z");
        Self::parse(HOST.capture(mapping)?)
    }

    /// As the `port` of a readiness check.
    pub fn setting(&self) -> serde_json::Value {
        self.number
            .filter(|_| self.variable.is_none())
            .map_or_else(|| self.spelling().into(), Into::into)
    }

    /// As the settings and a shell both read it.
    pub fn spelling(&self) -> String {
        match (&self.variable, self.number) {
            (Some(name), Some(number)) => format!("${{{name}:-{number}}}"),
            (Some(name), None) => format!("${{{name}}}"),
            (None, number) => number.unwrap_or_default().to_string(),
        }
    }
}

/// A tool's command, its port, whether PORT changes that, and its option for it.
#[rustfmt::skip]
const TOOLS: &[(&str, u16, bool, Option<&str>)] = &[
    ("vite preview", 4173, false, Some("--port")), ("vite", 5173, false, Some("--port")), ("next", 3000, true, None),
    ("nuxt", 3000, true, None), ("nuxi", 3000, true, None), ("react-scripts", 3000, true, None),
    ("astro", 4321, false, Some("--port")), ("ng serve", 4200, false, Some("--port")),
    ("vue-cli-service", 8080, true, None), ("uvicorn", 8000, false, Some("--port")), ("gunicorn", 8000, true, None),
    ("fastapi", 8000, false, Some("--port")), ("flask", 5000, false, Some("--port")), ("runserver", 8000, false, None),
    ("rails", 3000, true, None), ("puma", 3000, true, None), ("rackup", 9292, false, Some("--port")),
    ("artisan serve", 8000, false, Some("--port")),
];

/// `script` is the start command, followed by the text of any script or recipe that it runs.
pub fn of(site: &Site, script: &Fact) -> Option<Fact<Port>> {
    static OPTION: Pattern = Pattern::new(
        r#"(?:--port[= ]|\s-p ?|\bPORT=|(?:--bind[= ]|\s-b |\s-S )["']?[\w.\[\]]*:|runserver (?:[\w.]+:)?|http\.server )["']?(\d+|\$\{[^}]*\}|\$\w+)"#,
    );
    static IS_NO_SERVER: Pattern = Pattern::new(r"\b(?:mkdir|tsc|cp|install)\b[^;&|]*\z");
    let mut options = OPTION.all(&script.value).filter(|found| !IS_NO_SERVER.is_in(found.before()));
    let given = options.find_map(|found| Some(script.with::<Port>(Port::parse(found.taken())?)));
    let found = given.or_else(|| of_tool(site, script)).or_else(|| in_code(site));
    let exposed = || {
        static EXPOSE: Pattern = Pattern::new(r"(?i)^EXPOSE\s+(\d+)");
        number(site.tree.search(&site.dir, &["Dockerfile"], &EXPOSE)?)
    };
    // An image's port may be nginx's, so it only fills in for a variable that has no default.
    match found {
        Some(mut port) if port.value.number.is_none() => {
            port.value.number = exposed().and_then(|exposed| exposed.value.number);
            Some(port)
        }
        found => found.or_else(|| exposed().filter(|port| port.value.number > Some(1024))),
    }
}

fn number(text: Fact) -> Option<Fact<Port>> {
    Some(text.with(Port::parse(&text.value)?))
}

fn of_tool(site: &Site, script: &Fact) -> Option<Fact<Port>> {
    // Tables inside `server`, such as `hmr` and `proxy`, have ports of their own, and are passed over.
    static CONFIGURED: Pattern = Pattern::new(
        r"\bserver\s*:\s*\{(?:[^{}]|\{(?:[^{}]|\{(?:[^{}]|\{[^{}]*\})*\})*\})*?\bport\s*:[^,}\d]*(\d+)",
    );
    static SPRING: Pattern =
        Pattern::new(r"^(?:server\.port\s*[=:]|server:(?:\s*\n[ \t].*)*?\s*\n\s+port:)\s*(\S+)");
    let words = format!(" {} ", script.value.replace(['/', '\n', '"', '\''], " "));
    if words.contains("spring-boot:run") || words.contains("bootRun") {
        let names = ["properties", "yml", "yaml"]
            .map(|ending| format!("src/main/resources/application.{ending}"));
        let set = site.tree.search(&site.dir, &names.each_ref().map(String::as_str), &SPRING);
        let set = set.and_then(|text| number(text.with(text.value.replacen(':', ":-", 1))));
        let usual = Port { variable: Some("SERVER_PORT".into()), ..Port::fixed(8080) };
        return set.or(Some(Fact::new(usual, "the default of Spring Boot")));
    }
    let (tool, usual, follows, option) =
        TOOLS.iter().find(|(tool, ..)| words.contains(&format!(" {tool} ")))?;
    let names = ["js", "ts", "mjs", "mts"].map(|ending| format!("{tool}.config.{ending}"));
    let configured = site
        .tree
        .search(&site.dir, &names.each_ref().map(String::as_str), &CONFIGURED)
        .and_then(number);
    let in_config = site.reads.iter().find(|read| {
        names.iter().any(|name| read.file.name() == name) && read.name.ends_with("PORT")
    });
    let usual =
        Port { variable: follows.then(|| "PORT".into()), number: Some(*usual), option: *option };
    let mut port = configured.unwrap_or_else(|| Fact::new(usual, format!("the default of {tool}")));
    port.value.variable = in_config.map(|read| read.name.clone()).or(port.value.variable);
    Some(port)
}

fn in_code(site: &Site) -> Option<Fact<Port>> {
    const NAMES: [&str; 6] =
        ["PORT", "APP_PORT", "SERVER_PORT", "HTTP_PORT", "API_PORT", "WEB_PORT"];
    let default = |read: &Read| read.default.as_ref()?.expose().parse::<u16>().ok();
    let written = site.sightings.iter().find_map(|seen| match seen.sign {
        Sign::Listens(Some(number)) => Some(seen.fact::<Port>(Port::fixed(number))),
        _ => None,
    });
    let named = |name: &&str| {
        site.reads
            .iter()
            .filter(|read| read.name == *name)
            .min_by_key(|read| default(read).is_none())
    };
    let Some(read) = NAMES.iter().find_map(named) else { return written };
    let number = default(read).or(written.and_then(|port| port.value.number));
    Some(Fact::new(
        Port { variable: Some(read.name.clone()), number, option: None },
        format!("{}:{}", read.file, read.line),
    ))
}
