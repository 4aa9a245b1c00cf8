//! Finds the port that a package's start command will listen on.

use super::code::{Feature, FeatureMatch, VariableRead};
use super::context::PackageContext;
use super::development_servers::{TOOLS, Tool, port_of_tool};
use super::fact::Fact;
use super::pattern::Pattern;
use super::port::Port;
use super::scripts::runs_several_programs;
use crate::fs::TreePath;

/// The tool that serves the package. `script` is the text that `command` runs, or "".
fn tool_of(context: &PackageContext, command: &str, script: &str) -> Option<&'static Tool> {
    // If a server runs beside a frontend's tool, the server's port is the one that matters.
    let skips_frontend = context.has_server() && runs_several_programs(script);
    let text = format!("{command}\n{}", script.replace("vite build", ""));
    TOOLS.iter().find(|tool| tool.is_in(&text) && !(skips_frontend && tool.is_frontend))
}

/// Whether a frontend's development server answers on the port of `command`.
pub fn runs_frontend_tool(context: &PackageContext, command: &str, script: &str) -> bool {
    tool_of(context, command, script).is_some_and(|tool| tool.is_frontend)
}

/// Looks for the port in the options of `start` and of the `script` that it runs, then in the
/// tool's config and defaults, and then in the source code. A wrong port would make every start
/// fail, so there is no result if these are not clear.
pub fn find_port(context: &PackageContext, start: &Fact, script: &str) -> Option<Fact<Port>> {
    let text = format!("{}\n{script}", start.value);
    if text.contains("spring-boot:run") || text.contains("bootRun") {
        return Some(spring_port(context));
    }
    let tool = tool_of(context, &start.value, script);
    let accepts_option = tool.is_some_and(|tool| is_last_command(tool, &start.value, script));
    if let Some(mut port) = port_in_options(&text, tool) {
        let can_repeat = accepts_option && tool.is_some_and(|tool| tool.takes_last_option);
        port.option = can_repeat.then_some("--port");
        return Some(start.with_value(port));
    }
    if text.contains("unset PORT") {
        return None;
    }
    let Some(tool) = tool else { return port_in_code(context) };
    let mut port = port_of_tool(context, tool, &text)?;
    port.value.option = (accepts_option && port.value.variable.is_none()).then_some("--port");
    Some(port)
}

/// The port that `script` gives to the server. Its other commands may name other ports.
fn port_in_options(script: &str, tool: Option<&Tool>) -> Option<Port> {
    static OPTION: Pattern = Pattern::new(
        r#"(?:--port[= ]|\s-p ?|\bPORT=|(?:--bind[= ]|\s-b |\s-S )["']?[\w.\[\]]*:|runserver (?:[\w.]+:)?|http\.server )["']?(\d+|\$\{[^}]*\}|\$\w+)"#,
    );
    static RUNS_CODE: Pattern = Pattern::new(
        r"\bPORT=|(?:^|[\s/@])(?:flask|node|nodemon|tsx|ts-node|bun|deno|nest|python3?|gunicorn|php|go|cargo|puma|ruby)(?: |$)",
    );
    static SETS_VARIABLE: Pattern =
        Pattern::new(r"\bPORT=.*\b(?:npm|yarn|pnpm|bun|export|concurrently)\b|\bexport PORT=");
    static SEPARATOR: Pattern = Pattern::new(r#"\n|[&|;]+|["'],? +\\?["']"#);
    let is_server = |command: &&str| match tool {
        Some(tool) => tool.is_in(command) || SETS_VARIABLE.is_match(command),
        None => RUNS_CODE.is_match(command) && !TOOLS.iter().any(|tool| tool.is_in(command)),
    };
    SEPARATOR
        .split(script)
        .filter(is_server)
        .find_map(|command| Port::parse(OPTION.capture(command)?))
}

/// Whether an option that is added to the end of `command` reaches `tool`.
fn is_last_command(tool: &Tool, command: &str, script: &str) -> bool {
    let own_line = script.lines().next().unwrap_or(command);
    let last = own_line.rsplit("&&").next().unwrap_or(own_line);
    tool.is_in(last)
        && !last.contains(['|', '&', ';', '"', '\''])
        && !runs_several_programs(last)
        && !command.starts_with("make ")
}

/// The port from a usual variable that the code reads, or from a number in a call that listens.
pub fn port_in_code(context: &PackageContext) -> Option<Fact<Port>> {
    const NAMES: [&str; 6] =
        ["PORT", "APP_PORT", "SERVER_PORT", "HTTP_PORT", "API_PORT", "WEB_PORT"];
    static LATER_NUMBER: Pattern = Pattern::new(r"PORT\b.*?[ ,(]['\x22]?(\d{4,5})\b");
    // The default may come after other variables, as in `env.PORT || env.APP_PORT || 8080`.
    let default_number = |read: &VariableRead| {
        let default =
            read.default.as_ref().and_then(|default| default.expose().parse::<u16>().ok());
        default.or_else(|| {
            let text = context.files.text(&read.file)?;
            LATER_NUMBER.capture(text.lines().nth(read.line.checked_sub(1)?)?)?.parse().ok()
        })
    };
    // If the code listens in several places, the one with a number may be for a profiler.
    let listens = |matched: &&&FeatureMatch| matches!(matched.feature, Feature::Listens(_));
    let listeners: Vec<_> = context.feature_matches.iter().filter(listens).collect();
    let hard_coded = listeners.first().and_then(|first| match first.feature {
        Feature::Listens(Some(number))
            if listeners.iter().all(|it| it.feature == first.feature) =>
        {
            Some(first.fact::<Port>(Port::fixed(number)))
        }
        _ => None,
    });
    let is_tool_config =
        |file: &TreePath| file.parent() == context.dir && file.file_name().contains(".config.");
    let find_read = |name: &&str| {
        context
            .reads
            .iter()
            // The config of a tool, such as `playwright.config.ts`, has ports of its own.
            .filter(|read| read.name == *name && !is_tool_config(&read.file))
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
    let configured = property.and_then(|text| {
        Some(text.with_value::<Port>(Port::parse(&text.value.replacen(':', ":-", 1))?))
    });
    let mut port =
        configured.unwrap_or_else(|| Fact::new(Port::fixed(8080), "the default of Spring Boot"));
    // This variable overrides the property.
    port.value.variable.get_or_insert_with(|| "SERVER_PORT".into());
    port
}
