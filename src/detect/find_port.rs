//! Finds the port that a package's start command will listen on.

use super::code::{Feature, VariableRead};
use super::context::PackageContext;
use super::fact::Fact;
use super::pattern::Pattern;
use super::port::Port;

/// A development server with a well-known default port.
struct Tool {
    command: &'static str,
    default_port: u16,
    /// Whether the variable PORT changes the port.
    reads_port: bool,
    /// The command-line option that changes the port.
    option: Option<&'static str>,
}

/// The first matching tool is used, so "vite preview" must come before "vite".
#[rustfmt::skip]
const TOOLS: &[Tool] = &[
    Tool { command: "vite preview", default_port: 4173, reads_port: false, option: Some("--port") },
    Tool { command: "vite", default_port: 5173, reads_port: false, option: Some("--port") },
    Tool { command: "next", default_port: 3000, reads_port: true, option: None },
    Tool { command: "nuxt", default_port: 3000, reads_port: true, option: None },
    Tool { command: "nuxi", default_port: 3000, reads_port: true, option: None },
    Tool { command: "react-scripts", default_port: 3000, reads_port: true, option: None },
    Tool { command: "astro", default_port: 4321, reads_port: false, option: Some("--port") },
    Tool { command: "ng serve", default_port: 4200, reads_port: false, option: Some("--port") },
    Tool { command: "vue-cli-service", default_port: 8080, reads_port: true, option: None },
    Tool { command: "uvicorn", default_port: 8000, reads_port: false, option: Some("--port") },
    Tool { command: "gunicorn", default_port: 8000, reads_port: true, option: None },
    Tool { command: "fastapi", default_port: 8000, reads_port: false, option: Some("--port") },
    Tool { command: "flask", default_port: 5000, reads_port: false, option: Some("--port") },
    Tool { command: "runserver", default_port: 8000, reads_port: false, option: None },
    Tool { command: "rails", default_port: 3000, reads_port: true, option: None },
    Tool { command: "puma", default_port: 3000, reads_port: true, option: None },
    Tool { command: "rackup", default_port: 9292, reads_port: false, option: Some("--port") },
    Tool { command: "artisan serve", default_port: 8000, reads_port: false, option: Some("--port") },
];

/// Looks for the port in the command's options, the tool's defaults, the source code and the
/// Dockerfile, in that order. `script` is the start command, followed by the text of any script or
/// Makefile recipe that the command runs.
pub fn find_port(context: &PackageContext, script: &Fact) -> Option<Fact<Port>> {
    static OPTION: Pattern = Pattern::new(
        r#"(?:--port[= ]|\s-p ?|\bPORT=|(?:--bind[= ]|\s-b |\s-S )["']?[\w.\[\]]*:|runserver (?:[\w.]+:)?|http\.server )["']?(\d+|\$\{[^}]*\}|\$\w+)"#,
    );
    static IS_OTHER_COMMAND: Pattern = Pattern::new(r"\b(?:mkdir|tsc|cp|install)\b[^;&|]*\z");
    let mut options =
        OPTION.all(&script.value).filter(|found| !IS_OTHER_COMMAND.is_match(found.before()));
    let from_option = options
        .find_map(|found| Some(script.with_value::<Port>(Port::parse(found.first_capture())?)));
    let found =
        from_option.or_else(|| port_of_tool(context, script)).or_else(|| port_in_code(context));
    let exposed = || {
        static EXPOSE: Pattern = Pattern::new(r"(?i)^EXPOSE\s+(\d+)");
        parse_port(context.files.search(&context.dir, &["Dockerfile"], &EXPOSE)?)
    };
    // The exposed port may belong to nginx in the image. So it is used only for a variable without
    // a default, or if nothing else was found and the port does not require root.
    match found {
        Some(mut port) if port.value.number.is_none() => {
            port.value.number = exposed().and_then(|exposed| exposed.value.number);
            Some(port)
        }
        found => found.or_else(|| exposed().filter(|port| port.value.number > Some(1024))),
    }
}

fn parse_port(text: Fact) -> Option<Fact<Port>> {
    Some(text.with_value(Port::parse(&text.value)?))
}

/// The port of a known tool that `script` runs: from the tool's config file, or else its default.
fn port_of_tool(context: &PackageContext, script: &Fact) -> Option<Fact<Port>> {
    // Skips objects inside `server`, such as `hmr` and `proxy`, which have their own ports.
    static CONFIGURED: Pattern = Pattern::new(
        r"\bserver\s*:\s*\{(?:[^{}]|\{(?:[^{}]|\{(?:[^{}]|\{[^{}]*\})*\})*\})*?\bport\s*:[^,}\d]*(\d+)",
    );
    let words = format!(" {} ", script.value.replace(['/', '\n', '"', '\''], " "));
    if words.contains("spring-boot:run") || words.contains("bootRun") {
        return Some(spring_port(context));
    }
    let tool = TOOLS.iter().find(|tool| words.contains(&format!(" {} ", tool.command)))?;
    let command = tool.command;
    let names = ["js", "ts", "mjs", "mts"].map(|extension| format!("{command}.config.{extension}"));
    let configured = context
        .files
        .search(&context.dir, &names.each_ref().map(String::as_str), &CONFIGURED)
        .and_then(parse_port);
    let read_in_config = context.reads.iter().find(|read| {
        names.iter().any(|name| read.file.file_name() == name) && read.name.ends_with("PORT")
    });
    let default_port = Port {
        variable: tool.reads_port.then(|| "PORT".into()),
        number: Some(tool.default_port),
        option: tool.option,
    };
    let mut port =
        configured.unwrap_or_else(|| Fact::new(default_port, format!("the default of {command}")));
    if let Some(read) = read_in_config {
        port.value.variable = Some(read.name.clone());
    }
    Some(port)
}

/// The port from a usual variable that the code reads, or from a number in a call that listens.
fn port_in_code(context: &PackageContext) -> Option<Fact<Port>> {
    const NAMES: [&str; 6] =
        ["PORT", "APP_PORT", "SERVER_PORT", "HTTP_PORT", "API_PORT", "WEB_PORT"];
    let default_number = |read: &VariableRead| read.default.as_ref()?.expose().parse::<u16>().ok();
    let hard_coded = context.feature_matches.iter().find_map(|matched| match matched.feature {
        Feature::Listens(Some(number)) => Some(matched.fact::<Port>(Port::fixed(number))),
        _ => None,
    });
    let find_read = |name: &&str| {
        context
            .reads
            .iter()
            .filter(|read| read.name == *name)
            .min_by_key(|read| default_number(read).is_none())
    };
    let Some(read) = NAMES.iter().find_map(find_read) else { return hard_coded };
    let number = default_number(read).or(hard_coded.and_then(|port| port.value.number));
    Some(Fact::new(
        Port { variable: Some(read.name.clone()), number, option: None },
        format!("{}:{}", read.file, read.line),
    ))
}

/// The `server.port` property of a Spring Boot app, or else Spring Boot's default.
fn spring_port(context: &PackageContext) -> Fact<Port> {
    static SPRING: Pattern =
        Pattern::new(r"^(?:server\.port\s*[=:]|server:(?:\s*\n[ \t].*)*?\s*\n\s+port:)\s*(\S+)");
    let names = ["properties", "yml", "yaml"]
        .map(|extension| format!("src/main/resources/application.{extension}"));
    let property =
        context.files.search(&context.dir, &names.each_ref().map(String::as_str), &SPRING);
    // Spring writes `${PORT:8080}` where a shell writes `${PORT:-8080}`.
    let configured =
        property.and_then(|text| parse_port(text.with_value(text.value.replacen(':', ":-", 1))));
    let default_port = Port { variable: Some("SERVER_PORT".into()), ..Port::fixed(8080) };
    configured.unwrap_or_else(|| Fact::new(default_port, "the default of Spring Boot"))
}
