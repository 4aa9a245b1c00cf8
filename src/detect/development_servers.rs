//! The development servers of the common frameworks, and where each takes its port from.

use super::context::PackageContext;
use super::fact::Fact;
use super::pattern::Pattern;
use super::port::Port;

/// A development server with a well-known default port.
pub struct Tool {
    command: &'static str,
    default_port: u16,
    /// The variable that changes the port.
    variable: Option<&'static str>,
    /// Whether the last `--port` counts, if the option is given twice.
    pub takes_last_option: bool,
    pub is_frontend: bool,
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

    pub fn is_in(&self, script: &str) -> bool {
        let words = format!(" {} ", script.replace(['/', '\n', '\t', '@', '"', '\'', '\\'], " "));
        words.contains(&format!(" {} ", self.command))
    }
}

/// The first matching tool is used. Each accepts `--port`, unless it reads a variable.
pub const TOOLS: &[Tool] = &[
    Tool::backend("uvicorn", 8000),
    Tool::backend("fastapi", 8000),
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

/// The port in the config file of `tool`, or else its default. `text` is the command that runs it.
pub fn port_of_tool(context: &PackageContext, tool: &Tool, text: &str) -> Option<Fact<Port>> {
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
