//! A port, given as a number, a variable, or a variable with a default number.

use super::pattern::Pattern;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Port {
    /// The variable that sets the port.
    pub variable: Option<String>,
    /// The port that is used when the variable is not set.
    pub number: Option<u16>,
    /// The option that changes the port, if it can be added to the end of the start command.
    pub option: Option<&'static str>,
}

impl Port {
    pub fn fixed(number: u16) -> Self {
        Self { variable: None, number: Some(number), option: None }
    }

    /// Parses `3000`, `$PORT`, `${PORT}` or `${PORT:-3000}`.
    pub fn parse(text: &str) -> Option<Self> {
        static REFERENCE: Pattern = Pattern::new(r"\A\$\{?(\w+)(?::?-(\d+)|:?\?[^}]*)?\}?\z");
        if let Ok(number) = text.parse() {
            return Some(Self::fixed(number));
        }
        let found = REFERENCE.first(text)?;
        let number = found.group(2).and_then(|digits| digits.parse().ok());
        Some(Self { variable: Some(found.first_capture().to_owned()), number, option: None })
    }

    /// The host port of a Compose mapping `[ADDRESS:]HOST:CONTAINER`.
    pub fn published(mapping: &str) -> Option<Self> {
        static HOST: Pattern =
            Pattern::new(r"(\$\{[^}]*\}|\$?\w+):(?:\d+|\$\{[^}]*\})(?:/tcp|/udp)?\z");
        Self::parse(HOST.capture(mapping)?)
    }

    /// The value for the `port` setting of a readiness check: a number, or a reference as a string.
    pub fn to_setting(&self) -> serde_json::Value {
        match (&self.variable, self.number) {
            (None, Some(number)) => number.into(),
            _ => self.to_expression().into(),
        }
    }

    /// The port as text that both the settings file and a shell accept, such as `${PORT:-3000}`.
    pub fn to_expression(&self) -> String {
        match (&self.variable, self.number) {
            (Some(name), Some(number)) => format!("${{{name}:-{number}}}"),
            (Some(name), None) => format!("${{{name}}}"),
            (None, number) => number.unwrap_or_default().to_string(),
        }
    }
}
