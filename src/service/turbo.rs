//! Works out which variables turbo passes on to a task. In its strict mode, which is the default
//! since version 2, a task gets only the variables that `turbo.json` lists.
//!
//! A rule that is not known here counts as not passing the variable. That can refuse a restart that
//! would work, but cannot report a value that does not arrive.

use jsonc_parser::{JsonObject, JsonValue};
use serde_json::Value as Json;

use super::app_process::package_manifest;
use crate::config::{matches_pattern, option_value, read_text};
use crate::fs::TreePath;
use crate::project::{AppRun, Project};
use crate::value::Value;

/// Variables that turbo passes without being asked.
const ALWAYS_PASSED: [&str; 8] =
    ["CI", "HOME", "LANG", "NEXT_*", "NODE_OPTIONS", "PATH", "TZ", "VERCEL_*"];

/// The variables that turbo passes because of a package's dependency. Only the first dependency
/// that a package has counts, so a framework that is built on Vite comes before Vite.
const FRAMEWORKS: [(&str, &[&str]); 13] = [
    ("blitz", &[]),
    ("next", &[]),
    ("astro", &["PUBLIC_*"]),
    ("gatsby", &["GATSBY_*"]),
    ("nuxt", &["NUXT_*", "NITRO_*"]),
    ("nitropack", &["NITRO_*"]),
    ("expo", &["EXPO_PUBLIC_*"]),
    ("react-scripts", &["REACT_APP_*"]),
    ("@redwoodjs/core", &["REDWOOD_ENV_*"]),
    ("@remix-run/dev", &["REMIX_*"]),
    ("@remix-run/react", &["REMIX_*"]),
    ("@sveltejs/kit", &["PUBLIC_*", "VITE_*"]),
    ("vite", &["VITE_*"]),
];

/// The variables that one task gets in turbo's strict mode.
pub struct TurboFilter {
    /// Patterns for names. A pattern that starts with `!` excludes the names that it matches.
    patterns: Vec<String>,
}

impl TurboFilter {
    /// Returns `None` if turbo does not start the app, or passes every variable to it.
    pub fn for_app(project: &Project, run: AppRun) -> Option<Self> {
        let arguments =
            Vec::from_iter(run.process.turbo_arguments.as_ref()?.iter().map(Value::expose));
        let texts: Vec<_> =
            run.directory.ancestors().iter().filter_map(|dir| read_config(project, dir)).collect();
        let configs: Vec<_> = texts.iter().filter_map(|text| parse_config(text)).collect();
        // The configuration of a package extends the configuration of the root.
        let root = configs.iter().rfind(|config| config.get("extends").is_none());
        let package = configs.last().filter(|config| config.get("extends").is_some());
        if !is_strict(&arguments, run, root) {
            return None;
        }

        let manifest = package_manifest(project, run.directory);
        let mut patterns = Vec::from(ALWAYS_PASSED.map(String::from));
        if option_value(&arguments, "--framework-inference") != Some("false") {
            patterns.extend(framework_patterns(&manifest).iter().map(ToString::to_string));
        }
        for key in ["globalEnv", "globalPassThroughEnv"] {
            patterns.extend(strings_in(root, key).unwrap_or_default());
        }
        if let Some(task) = task_name(run, &arguments) {
            let qualified = format!("{}#{task}", manifest["name"].as_str().unwrap_or("//"));
            let root_task = task_in(root, &qualified).or(task_in(root, task));
            for key in ["env", "passThroughEnv"] {
                let own = strings_in(task_in(package, task), key);
                if own.as_ref().is_none_or(|own| own.iter().any(|item| item == "$TURBO_EXTENDS$")) {
                    patterns.extend(strings_in(root_task, key).unwrap_or_default());
                }
                patterns.extend(own.unwrap_or_default());
            }
        }
        Some(Self { patterns })
    }

    pub fn passes(&self, name: &str) -> bool {
        let mut exclusions = self.patterns.iter().filter_map(|pattern| pattern.strip_prefix('!'));
        self.patterns.iter().any(|pattern| matches_pattern(pattern, name))
            && !exclusions.any(|pattern| matches_pattern(pattern, name))
    }
}

fn is_strict(arguments: &[&str], run: AppRun, root: Option<&JsonObject>) -> bool {
    let mode = option_value(arguments, "--env-mode")
        .or_else(|| run.variable("TURBO_ENV_MODE").map(Value::expose))
        .or_else(|| Some(root?.get_string("envMode")?.as_ref()));
    match mode {
        Some(mode) => mode != "loose",
        // Only version 1 has `pipeline`, and it filters nothing by default.
        None => root.is_none_or(|root| {
            root.get("pipeline").is_none() || root.get("globalPassThroughEnv").is_some()
        }),
    }
}

/// turbo starts a task with a command such as `npm run TASK`. If that command is not known, the
/// task is the first one that turbo's own `arguments` name.
fn task_name<'a>(run: AppRun<'a>, arguments: &[&'a str]) -> Option<&'a str> {
    let is_task = |word: &&str| !word.starts_with('-') && !["run", "watch"].contains(word);
    let words = run.process.arguments.iter().map(Value::expose);
    let started = words.skip_while(|word| *word != "run").find(is_task);
    started.or_else(|| arguments.iter().copied().skip(1).find(is_task))
}

/// Whether turbo passes the variable `name` to the packages of some framework.
pub fn has_framework_prefix(name: &str) -> bool {
    let mut patterns = FRAMEWORKS.iter().flat_map(|(_, patterns)| *patterns);
    patterns.any(|pattern| matches_pattern(pattern, name))
}

fn framework_patterns(manifest: &Json) -> &'static [&'static str] {
    let has = |name: &str| {
        ["dependencies", "devDependencies"].iter().any(|table| manifest[table].get(name).is_some())
    };
    FRAMEWORKS.iter().find(|(name, _)| has(name)).map_or(&[], |(_, patterns)| patterns)
}

fn read_config(project: &Project, dir: &TreePath) -> Option<String> {
    let read = |name: &str| read_text(&project.repo().root, &dir.join(name)?);
    read("turbo.json").or_else(|| read("turbo.jsonc"))
}

fn parse_config(text: &str) -> Option<JsonObject<'_>> {
    match jsonc_parser::parse_to_value(text, &Default::default()).ok()?? {
        JsonValue::Object(config) => Some(config),
        _ => None,
    }
}

fn task_in<'a>(config: Option<&'a JsonObject<'a>>, name: &str) -> Option<&'a JsonObject<'a>> {
    config?.get_object("tasks")?.get_object(name)
}

fn strings_in(object: Option<&JsonObject>, key: &str) -> Option<Vec<String>> {
    let strings = object?.get_array(key)?.iter().filter_map(|item| match item {
        JsonValue::String(text) => Some(text.to_string()),
        _ => None,
    });
    Some(strings.collect())
}
