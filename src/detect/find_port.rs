//! Finds the port that a package's start command will listen on.

use super::code::{Feature, FeatureMatch, VariableRead};
use super::context::PackageContext;
use super::fact::Fact;
use super::pattern::Pattern;
use super::port::Port;
use super::scripts::runs_several_programs;

/// A development server with a well-known default port.
struct Tool {
    command: &'static str,
    default_port: u16,
    /// The variable that changes the port.
    variable: Option<&'static str>,
    /// Whether the last `--port` counts, if the option is given twice.
    takes_last_option: bool,
    is_frontend: bool,
}

impl Tool {
    const fn frontend(command: &'static str, default_port: u16) -> Self {
        Self { command, default_port, variable: None, takes_last_option: false, is_frontend: true }
    }

    const fn backend(command: &'static str, default_port: u16) -> Self {
        Self { is_frontend: false, ..Self::frontend(command, default_port) }
    }

    const fn reads(self, variable: &'static str) -> Self {
        Self { variable: Some(variable), ..self }
    }

    fn is_in(&self, script: &str) -> bool {
        let words = format!(" {} ", script.replace(['/', '\n', '"', '\'', '\\'], " "));
        words.contains(&format!(" {} ", self.command))
    }
}

/// The first matching tool is used. Each accepts `--port`, unless it reads a variable.
const TOOLS: &[Tool] = &[
    Tool::backend("uvicorn", 8000),
    Tool::backend("fastapi", 8000),
    Tool::backend("flask", 5000),
    Tool::backend("rails", 3000).reads("PORT"),
    Tool::backend("rackup", 9292),
    Tool::backend("artisan serve", 8000).reads("SERVER_PORT"),
    Tool { takes_last_option: true, ..Tool::frontend("next", 3000).reads("PORT") },
    Tool::frontend("nuxt", 3000).reads("PORT"),
    Tool::frontend("nuxi", 3000).reads("PORT"),
    Tool::frontend("react-scripts", 3000).reads("PORT"),
    Tool::frontend("vue-cli-service", 8080).reads("PORT"),
    Tool::frontend("astro", 4321),
    Tool::frontend("ng serve", 4200),
    Tool::frontend("react-router dev", 5173),
    Tool { takes_last_option: true, ..Tool::frontend("vite", 5173) },
];

/// The tool that serves the package. `script` is the text that `command` runs, or "".
fn tool_of(command: &str, script: &str) -> Option<&'static Tool> {
    // Among several programs, a frontend's tool is not the one whose port matters.
    let is_alone = !runs_several_programs(script);
    let text = format!("{command}\n{}", script.replace("vite build", ""));
    TOOLS.iter().find(|tool| tool.is_in(&text) && (is_alone || !tool.is_frontend))
}

/// Whether a frontend's development server answers on the port of `command`.
pub fn runs_frontend_tool(command: &str, script: &str) -> bool {
    tool_of(command, script).is_some_and(|tool| tool.is_frontend)
}

/// Looks for the port in the options of `start` and of the `script` that it runs, then in the
/// tool's config and defaults, and then in the source code. A wrong port would make every start
/// fail, so there is no result if these are not clear.
pub fn find_port(context: &PackageContext, start: &Fact, script: &str) -> Option<Fact<Port>> {
    static OPTION: Pattern = Pattern::new(
        r#"(?:--port[= ]|\s-p ?|\bPORT=|(?:--bind[= ]|\s-b |\s-S )["']?[\w.\[\]]*:|runserver (?:[\w.]+:)?|http\.server )["']?(\d+|\$\{[^}]*\}|\$\w+)"#,
    );
    static IS_OTHER_COMMAND: Pattern = Pattern::new(r"\b(?:mkdir|tsc|cp|install)\b[^;&|]*\z");
    let text = format!("{}\n{script}", start.value);
    if text.contains("spring-boot:run") || text.contains("bootRun") {
        return Some(spring_port(context));
    }
    let tool = tool_of(&start.value, script);
    let accepts_option = tool.is_some_and(|tool| is_last_command(tool, &start.value, script));
    let mut options = OPTION.all(&text).filter(|found| !IS_OTHER_COMMAND.is_match(found.before()));
    if let Some(mut port) = options.find_map(|found| Port::parse(found.first_capture())) {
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

/// Whether an option that is added to the end of `command` reaches `tool`.
fn is_last_command(tool: &Tool, command: &str, script: &str) -> bool {
    let own_line = script.lines().next().unwrap_or(command);
    let last = own_line.rsplit("&&").next().unwrap_or(own_line);
    tool.is_in(last) && !last.contains(['|', '&', ';', '"', '\'']) && !command.starts_with("make ")
}

/// The port in the config file of `tool`, or else its default. `text` is the command that runs it.
fn port_of_tool(context: &PackageContext, tool: &Tool, text: &str) -> Option<Fact<Port>> {
    // Skips objects inside `server`, such as `hmr` and `proxy`, which have their own ports.
    static IN_JAVASCRIPT: Pattern = Pattern::new(
        r"\b(?:server|devServer)\s*:\s*\{(?:[^{}]|\{(?:[^{}]|\{(?:[^{}]|\{[^{}]*\})*\})*\})*?\b(port\s*[:,](?:\([^)\n]*\)|[^,}\n])*)",
    );
    static IN_PUMA: Pattern = Pattern::new(r"^[ \t]*(port[ (].*)");
    static IN_ANGULAR: Pattern = Pattern::new(r#"("port"\s*:\s*\d+)"#);
    static VARIABLE: Pattern = Pattern::new(r"\b([A-Z][A-Z_]*PORT|PORT)\b");
    static NUMBER: Pattern = Pattern::new(r"\b(\d{4,5})\b");
    if tool.is_frontend && text.contains("--config") {
        return None;
    }
    let javascript = |name: &str| {
        let names = ["js", "ts", "mjs", "mts"].map(|ending| format!("{name}.config.{ending}"));
        context.files.search(&context.dir, &names.each_ref().map(String::as_str), &IN_JAVASCRIPT)
    };
    let setting = match tool.command {
        "rails" => context.files.search(&context.dir, &["config/puma.rb"], &IN_PUMA),
        "ng serve" => context.files.search(&context.dir, &["angular.json"], &IN_ANGULAR),
        "react-router dev" => javascript("vite"),
        "vue-cli-service" => javascript("vue"),
        "nuxi" => javascript("nuxt"),
        name => javascript(name),
    };
    let Some(setting) = setting else {
        let port =
            Port { variable: tool.variable.map(Into::into), ..Port::fixed(tool.default_port) };
        return Some(Fact::new(port, format!("the default of {}", tool.command)));
    };
    // The name must be read from the environment on this line. Otherwise it is a constant.
    let reads_environment = setting.value.to_lowercase().contains("env");
    let variable = VARIABLE.capture(&setting.value).filter(|_| reads_environment).map(Into::into);
    let number = NUMBER.capture(&setting.value).and_then(|digits| digits.parse().ok());
    (variable.is_some() || number.is_some())
        .then(|| setting.with_value(Port { variable, number, option: None }))
}

/// The port from a usual variable that the code reads, or from a number in a call that listens.
fn port_in_code(context: &PackageContext) -> Option<Fact<Port>> {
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
    // If several files listen, the one with a number may be for metrics or a debugger.
    let listens = |matched: &&&FeatureMatch| matches!(matched.feature, Feature::Listens(_));
    let listeners: Vec<_> = context.feature_matches.iter().filter(listens).collect();
    let hard_coded = listeners.iter().find_map(|matched| match matched.feature {
        Feature::Listens(Some(number)) if listeners.iter().all(|it| it.file == matched.file) => {
            Some(matched.fact::<Port>(Port::fixed(number)))
        }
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
    let configured = property.and_then(|text| {
        Some(text.with_value::<Port>(Port::parse(&text.value.replacen(':', ":-", 1))?))
    });
    let mut port =
        configured.unwrap_or_else(|| Fact::new(Port::fixed(8080), "the default of Spring Boot"));
    // This variable overrides the property.
    port.value.variable.get_or_insert_with(|| "SERVER_PORT".into());
    port
}
