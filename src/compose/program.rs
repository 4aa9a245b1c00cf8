//! Finds the Compose program, and asks it for the configuration of a project.

use std::path::Path;
use std::time::Duration;

use serde_json::Value as Json;

use super::yaml::text_of;
use crate::process::capture_output;
use crate::value::{Value, Variables};

const VERSION_TIMEOUT: Duration = Duration::from_secs(10);
/// Compose may have to download a file that the project includes.
const CONFIG_TIMEOUT: Duration = Duration::from_mins(1);

#[derive(Clone, Copy, PartialEq)]
pub enum Compose {
    /// `docker compose`
    Plugin,
    /// `docker-compose`
    Standalone,
}

impl Compose {
    /// Returns `None` if neither form is installed.
    pub fn find(variables: &Variables, prefer_standalone: bool) -> Option<Self> {
        let mut forms = [Self::Plugin, Self::Standalone];
        if prefer_standalone {
            forms.reverse();
        }
        forms.into_iter().find(|form| {
            let (program, arguments) = form.command(&["version".into()]);
            capture_output(program, &arguments, Path::new("/"), variables, VERSION_TIMEOUT)
                .is_ok_and(|output| output.is_success)
        })
    }

    /// The start of a shell command.
    pub fn name(self) -> &'static str {
        match self {
            Self::Plugin => "docker compose",
            Self::Standalone => "docker-compose",
        }
    }

    fn command(self, arguments: &[String]) -> (&'static str, Vec<String>) {
        match self {
            Self::Plugin => ("docker", [&["compose".into()], arguments].concat()),
            Self::Standalone => ("docker-compose", arguments.to_vec()),
        }
    }

    /// Runs `PROJECT_OPTIONS config --format json ARGUMENTS`. The error can quote a value.
    pub fn config(
        self,
        project_options: &[String],
        arguments: &[String],
        directory: &Path,
        variables: &Variables,
    ) -> Result<Json, Value> {
        let verb = ["config", "--format", "json"].map(String::from);
        let (program, arguments) = self.command(&[project_options, &verb, arguments].concat());
        let failure = |cause: &str| Value::new(format!("`{} config` failed: {cause}", self.name()));
        let output = capture_output(program, &arguments, directory, variables, CONFIG_TIMEOUT)
            .map_err(|error| failure(&error.to_string()))?;
        if !output.is_success {
            let lines = output.stderr.expose().lines().filter(|it| !it.contains("level=warning"));
            return Err(failure(lines.collect::<Vec<_>>().join("\n").trim()));
        }
        serde_json::from_str(output.stdout.expose()).map_err(|_| failure("its output is not JSON"))
    }
}

/// The variables that Compose gives the service `name`, according to the output of `config`.
pub fn resolved_environment(config: &Json, name: &str) -> Variables {
    let members = config["services"][name]["environment"].as_object().into_iter().flatten();
    // The output is a Compose file again, so it has `$$` for each `$`.
    let read = |(name, value): (&String, &Json)| {
        Some((name.clone(), Value::new(text_of(value)?.replace("$$", "$"))))
    };
    members.filter_map(read).collect()
}
