//! The errors: values that break a `[vars]` rule, and references that cannot be met.

use super::Problem;
use crate::config::{FILE, Rule, ValueType};
use crate::error::{Result, near_miss};
use crate::format::is_nested;
use crate::fs::TreePath;
use crate::layers::{Definition, Fault, Resolved, Source};
use crate::notes::listed;
use crate::shell::shell_word;
use crate::store::State;
use crate::workspace::Workspace;

pub const REQUIRED: &str = "required";

pub fn has_value(resolved: &Resolved, name: &str) -> bool {
    resolved
        .get(name)
        .and_then(|definition| definition.value.as_ref())
        .is_some_and(|value| !value.expose().is_empty())
}

/// A rule that names no folders does not say which package needs the variable, so any may have it.
pub fn is_met_elsewhere(
    workspace: &Workspace,
    problem: &Problem,
    is_set: &dyn Fn(&str) -> bool,
) -> bool {
    let name =
        problem.variable.as_deref().filter(|_| problem.rule == REQUIRED && problem.value.is_none());
    name.is_some_and(|name| {
        workspace.config.rules.get(name).is_some_and(|rule| rule.dirs.is_empty()) && is_set(name)
    })
}

/// As seen from `folder`. Starts no process, and is quick where there are no rules.
pub fn errors(
    workspace: &Workspace,
    state: &State,
    folder: &TreePath,
    resolved: &Resolved,
) -> Result<Vec<Problem>> {
    let mut problems = faults(workspace, state, resolved)?;
    let nested: Vec<_> = state.files.keys().filter(|file| is_nested(file)).collect();
    for (name, rule) in &workspace.config.rules {
        let inherited = || {
            Some(Definition::plain(
                name,
                Source::Inherited,
                Some(workspace.inherited.get(name)?.clone()),
            ))
        };
        let mut definitions = Vec::from_iter(resolved.get(name).cloned().or_else(inherited));
        // A rule can also be for a path in a JSON, YAML or TOML file.
        for document in nested
            .iter()
            .filter(|_| name.contains(['.', '[']) || name.contains(char::is_lowercase))
            .filter_map(|file| state.document(file).ok())
        {
            definitions
                .extend(document.get(name).map(|entry| Definition::written(&document, entry)));
        }
        definitions.retain(|definition| definition.value.is_some());
        if definitions.is_empty() && rule.is_required_in(folder) {
            problems.push(missing(name, rule, folder, resolved));
        }
        for definition in definitions.iter().filter(|definition| definition.fault.is_none()) {
            let value = definition.value.clone().unwrap_or_default();
            let whose = match definition.source {
                Source::File { .. } | Source::Profile { .. } => name.clone(),
                Source::Inherited => format!("{name}, from your shell,"),
                Source::Temporary => format!("{name}, as a temporary override,"),
                Source::CommandLine => format!("{name}, from --set,"),
            };
            let broken = match value.expose() {
                "" => Vec::from_iter(
                    rule.is_required_in(folder)
                        .then(|| (REQUIRED, "is required, and is empty".to_owned())),
                ),
                text => breaches(rule, text)?,
            };
            for (kind, what) in broken {
                let problem = Problem {
                    value: Some(value.clone()),
                    ..Problem::error(kind, format!("{whose} {what}"))
                };
                problems.push(Problem {
                    hint: rule.description.as_ref().map(|text| format!("{name}: {text}")),
                    ..problem.of(definition)
                });
            }
        }
    }
    Ok(problems)
}

fn faults(workspace: &Workspace, state: &State, resolved: &Resolved) -> Result<Vec<Problem>> {
    let faulty: Vec<_> = resolved
        .winners()
        .filter_map(|definition| Some((definition, definition.fault.as_ref()?)))
        .collect();
    if faulty.is_empty() {
        return Ok(Vec::new());
    }
    let redactor = workspace.redactor_of(state)?;
    // What is built on a fault is mended with it, and a cycle is named once.
    let is_cause = |(definition, fault): &(&Definition, &Fault)| match fault {
        Fault::Through(_) | Fault::Locked(_) => false,
        Fault::Cycle(names) => names[0] == definition.name,
        _ => true,
    };
    let problem = |(definition, fault): (&Definition, &Fault)| {
        let (message, hint) = fault.describe(&definition.name, &redactor);
        Problem {
            hint,
            ..Problem::error(
                if matches!(fault, Fault::Cycle(_)) { "cycle" } else { "reference" },
                message,
            )
            .of(definition)
        }
    };
    Ok(faulty.into_iter().filter(is_cause).map(problem).collect())
}

fn missing(name: &str, rule: &Rule, folder: &TreePath, resolved: &Resolved) -> Problem {
    let dir = rule.dirs.iter().find(|dir| dir.holds(folder) && !dir.as_str().is_empty());
    let problem = Problem::error(
        REQUIRED,
        format!(
            "{name} is required{}, and is not set",
            dir.map(|dir| format!(" in {dir}")).unwrap_or_default()
        ),
    );
    let purpose = rule.description.as_ref().map(|text| format!("{text}; ")).unwrap_or_default();
    let hint = match near_miss(name, resolved.by_name.keys().map(String::as_str))
        .filter(|near| super::keys::is_slip(near, name))
    {
        Some(near) => format!("{near} is set; is that a slip for it?"),
        None => format!("{purpose}set it with `git env set {}`", shell_word(name)),
    };
    problem.at(&TreePath::new(FILE).unwrap_or_default(), rule.line, name).hint(hint)
}

fn number(text: &str) -> Option<f64> {
    text.parse().ok().filter(|number: &f64| number.is_finite())
}

fn is_url(text: &str) -> bool {
    let Some((scheme, rest)) = text.split_once("://") else { return false };
    let is_scheme = scheme.starts_with(|c: char| c.is_ascii_alphabetic())
        && scheme.chars().all(|c| c.is_ascii_alphanumeric() || "+-.:".contains(c));
    // `sqlite:///file` has no host, and a web address must.
    let has_host = !rest.starts_with(['/', ':', '?', '#']) || !scheme.starts_with("http");
    is_scheme && has_host && !rest.is_empty() && !text.contains(char::is_whitespace)
}

/// Each part of the rule that `text` breaks, and how.
fn breaches(rule: &Rule, text: &str) -> Result<Vec<(&'static str, String)>> {
    const SWITCHES: [&str; 8] = ["true", "false", "1", "0", "yes", "no", "on", "off"];
    let kind = rule.kind.or(rule.min.or(rule.max).map(|_| ValueType::Number));
    let is_port = text.bytes().all(|byte| byte.is_ascii_digit())
        && text.parse::<u16>().is_ok_and(|port| port > 0);
    let wanted = match kind {
        Some(ValueType::Number) if number(text).is_none() => Some("a number"),
        Some(ValueType::Port) if !is_port => Some("a port, from 1 to 65535"),
        Some(ValueType::Bool)
            if !SWITCHES.iter().any(|switch| switch.eq_ignore_ascii_case(text)) =>
        {
            Some("true or false (or 1, 0, yes, no, on, off)")
        }
        Some(ValueType::Url) if !is_url(text) => Some("a URL, such as https://host/path"),
        _ => None,
    };
    let mut broken = Vec::from_iter(wanted.map(|wanted| ("type", format!("must be {wanted}"))));
    let (size, unit) = match kind {
        Some(ValueType::String) => (Some(text.chars().count() as f64), " characters long"),
        _ => (number(text).filter(|_| wanted.is_none()), ""),
    };
    broken.extend(
        rule.min
            .filter(|min| size.is_some_and(|size| size < *min))
            .map(|min| ("min", format!("must be at least {min}{unit}"))),
    );
    broken.extend(
        rule.max
            .filter(|max| size.is_some_and(|size| size > *max))
            .map(|max| ("max", format!("must be at most {max}{unit}"))),
    );
    let choices =
        rule.choices.as_ref().filter(|choices| !choices.iter().any(|choice| choice == text));
    broken.extend(choices.map(|choices| ("enum", format!("must be one of {}", listed(choices)))));
    let pattern = rule.pattern()?.filter(|pattern| !pattern.is_match(text.as_bytes()));
    broken.extend(pattern.map(|pattern| ("pattern", format!("must match the pattern {pattern}"))));
    Ok(broken)
}
