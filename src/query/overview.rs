//! All that the terminal UI shows of the variables at once: their layers, rules and problems.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;

use super::{Status, Variable};
use crate::change::Diff;
use crate::check;
use crate::config::{FILE, Rule};
use crate::display::name;
use crate::error::Result;
use crate::layers::{DEFAULT_ENVIRONMENT, Definition, is_layer_name};
use crate::secret::{Classifier, Shown};
use crate::store::State;
use crate::workspace::{Workspace, check_environment};

pub struct Overview {
    pub status: Status,
    pub variables: Vec<Detail>,
    /// Of what is staged.
    pub diff: Diff,
    /// Those that have files, and the default.
    pub environments: BTreeSet<String>,
    /// The one that counts where none is named.
    pub usual_environment: String,
    pub is_read_only: bool,
    /// To tell what is typed from what must be hidden.
    pub classifier: Classifier,
    /// While none of these changes, all of the above holds.
    pub landmarks: Vec<PathBuf>,
}

pub struct Detail {
    /// Highest first, and never empty.
    pub layers: Vec<Variable>,
    /// The value as its file has it, if that has references.
    pub template: Option<Shown>,
    pub rule: Option<String>,
    pub problems: Vec<String>,
}

fn describe(rule: &Rule) -> String {
    let parts = [
        rule.required.then(|| "required".to_owned()),
        rule.kind.map(|kind| name(&kind)),
        rule.min.map(|min| format!("at least {min}")),
        rule.max.map(|max| format!("at most {max}")),
        rule.choices.as_ref().map(|choices| format!("one of {}", choices.join(" | "))),
        rule.pattern().ok().flatten().map(|pattern| format!("matches {pattern}")),
        rule.local.then(|| "local".to_owned()),
        rule.description.clone(),
    ];
    let parts: Vec<_> = parts.into_iter().flatten().collect();
    if parts.is_empty() { format!("{FILE}:{}", rule.line) } else { parts.join(", ") }
}

fn details(workspace: &Workspace, state: &State) -> Result<Vec<Detail>> {
    // `status` reports a file that cannot be read.
    let resolved = workspace.resolve(&workspace.scope(state), state).unwrap_or_default();
    let (redactor, mut problems) =
        (workspace.redactor(&workspace.secrets(&[state]))?, BTreeMap::<_, Vec<_>>::new());
    for problem in
        check::check(workspace, false, false).map(|checked| checked.problems).unwrap_or_default()
    {
        let text = format!("{}: {}{}", name(&problem.severity), problem.place(), problem.message);
        problems.entry(problem.variable.unwrap_or_default()).or_default().push(text);
    }
    let mut all = resolved.by_name;
    // One that is required and missing is the first thing to see.
    for name in workspace.config.rules.keys().filter(|name| problems.contains_key(*name)) {
        all.entry(name.clone()).or_insert_with(|| {
            vec![Definition::plain(name, crate::layers::Source::Inherited, None)]
        });
    }
    let template = |winner: &Definition| {
        let has_references =
            winner.references.len() + winner.undefined.len() + winner.secret_pieces.len() > 0
                || winner.is_open;
        let document = state.opened(winner.source.file().filter(|_| has_references)?).ok()?;
        document
            .get(&winner.name)
            .filter(|entry| !entry.template.is_constant())
            .map(|entry| redactor.written(&document, entry))
    };
    let templates: Vec<_> =
        all.values().map(|definitions| definitions.last().and_then(template)).collect();
    let flat: Vec<_> =
        all.values().flat_map(|definitions| definitions.iter().rev().cloned()).collect();
    let mut shown = Variable::show(workspace, redactor, &flat)?.into_iter();
    let detail = |((name, definitions), template): ((&String, &Vec<Definition>), _)| Detail {
        layers: shown.by_ref().take(definitions.len()).collect(),
        template,
        rule: workspace.config.rules.get(name).map(describe),
        problems: problems.remove(name).unwrap_or_default(),
    };
    Ok(all.iter().zip(templates).map(detail).collect())
}

pub fn overview(workspace: &Workspace) -> Result<Overview> {
    let (state, root) = (workspace.survey(&[])?, &workspace.repo().root);
    let scope = workspace.scope(&state);
    let usual_environment = workspace.environment(None, &state);
    let named = state
        .files
        .keys()
        .filter(|file| is_layer_name(file))
        .filter_map(|file| file.name().strip_prefix(".env."));
    let named = named.map(|name| name.trim_end_matches(".encrypted").trim_end_matches(".local"));
    let named = named.filter(|name| *name != "local" && check_environment(name).is_ok());
    let files = scope.files(&workspace.config).into_iter().chain(state.files.keys().cloned());
    Ok(Overview {
        status: super::status(workspace)?,
        variables: details(workspace, &state)?,
        diff: super::diff(workspace, None, None, None)
            .map(|staged| staged.diff)
            .unwrap_or_default(),
        environments: named
            .chain([DEFAULT_ENVIRONMENT, &usual_environment])
            .map(String::from)
            .collect(),
        is_read_only: workspace.config.read_only.contains(&scope.environment),
        usual_environment,
        classifier: workspace.classifier.clone(),
        landmarks: files
            .map(|file| file.under(root))
            .chain([root.join(FILE)])
            .chain(workspace.store.landmarks())
            .collect(),
    })
}
