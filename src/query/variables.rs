//! `list`, `get` and `explain`: what the layers come to, and why.

use schemars::JsonSchema;
use serde::Serialize;

use super::files::{Keys, view_with};
use crate::config::name_filter;
use crate::error::{Error, Kind, Result};
use crate::format::{Loader, Type, is_nested, is_within};
use crate::fs::TreePath;
use crate::layers::{Definition, Resolved, Source, Stack};
use crate::notes::listed;
use crate::secret::{Redactor, Shown};
use crate::shell::shell_word;
use crate::store::{Edit, State};
use crate::value::Value;
use crate::workspace::Workspace;

#[derive(Debug, Serialize, JsonSchema)]
pub struct Variable {
    pub name: String,
    /// `None` where a temporary override hides the name.
    pub value: Option<Shown>,
    /// A file, `temporary` or `inherited`.
    pub source: String,
    pub line: Option<usize>,
    pub is_secret: bool,
    /// In a JSON, YAML or TOML file.
    #[serde(rename = "type", skip_serializing_if = "Option::is_none")]
    pub kind: Option<Type>,
    /// In a list, the sources whose values lose to this one, highest first.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub overrides: Vec<String>,
}

impl Variable {
    /// Redacted, or if the caller reveals, in clear and with an entry in the audit log.
    pub(super) fn show(
        workspace: &Workspace,
        redactor: Redactor,
        definitions: &[Definition],
    ) -> Result<Vec<Self>> {
        let redactor = workspace.reveal_among(redactor, definitions)?;
        let variable = |definition: &Definition| {
            let (value, is_secret) = definition.judged(&redactor).unzip();
            Self {
                name: definition.shown_name(&redactor),
                value,
                source: definition.source.to_string(),
                line: definition.source.line(),
                is_secret: is_secret.unwrap_or(false),
                kind: definition.kind,
                overrides: Vec::new(),
            }
        };
        Ok(definitions.iter().map(variable).collect())
    }
}

#[derive(Debug, Serialize, JsonSchema)]
pub struct Listing {
    pub environment: String,
    pub variables: Vec<Variable>,
}

#[derive(Debug, Serialize, JsonSchema)]
pub struct Explanation {
    #[serde(flatten)]
    pub variable: Variable,
    pub environment: String,
    /// The loader whose rules were followed.
    pub loader: Option<Loader>,
    /// The variables that its value is built from.
    pub references: Vec<String>,
    /// The definitions that lose to it, highest first.
    pub hides: Vec<Variable>,
}

/// The layers in scope, or one file as if it were the only layer.
struct View<'a> {
    workspace: &'a Workspace,
    environment: String,
    loader: Option<Loader>,
    resolved: Resolved,
    redactor: Redactor,
    whole: bool,
}

impl<'a> View<'a> {
    /// What is remarked on is limited to `key`, if there is one.
    fn open(workspace: &'a Workspace, file: Option<&TreePath>, key: Option<&str>) -> Result<Self> {
        let state = file.map_or_else(|| workspace.view(&[]), |file| view_with(workspace, file))?;
        let scope = workspace.scope(&state);

        let resolved = match file {
            None => {
                workspace.mention_unread(&scope, &state, key);
                key.is_none().then(|| workspace.look_for_layers_below(&state));
                let layers = scope.layers(&workspace.config, &state);
                Resolved::about(key, workspace.stack(&layers, scope.loader(), &state))?
            }
            Some(file) => {
                let alone = State { overrides: Default::default(), ..state.clone() };
                let loader = workspace.loaders_of(file, &state).first().copied();
                let stack = workspace.stack(std::slice::from_ref(file), loader, &alone);
                Resolved::about(key, Stack { inherited_wins: false, ..stack })?
            }
        };
        workspace.mention_remarks(&resolved, key);
        let redactor = workspace.redactor_of(&state)?;
        Ok(Self {
            workspace,
            loader: scope.loader(),
            environment: scope.environment,
            resolved,
            redactor,
            whole: file.is_none(),
        })
    }

    /// Every definition of `key`, highest first, down to the inherited one.
    fn definitions(&self, key: &str) -> Vec<Definition> {
        let is_listed = self
            .resolved
            .by_name
            .get(key)
            .is_some_and(|all| all.iter().any(|d| d.source == Source::Inherited));
        let inherited = self.workspace.inherited.get(key).filter(|_| self.whole && !is_listed);
        let inherited =
            inherited.map(|value| Definition::plain(key, Source::Inherited, Some(value.clone())));
        self.resolved
            .by_name
            .get(key)
            .into_iter()
            .flatten()
            .rev()
            .cloned()
            .chain(inherited)
            .collect()
    }

    fn unknown(&self, key: &str) -> Error {
        let error = Error::new(
            Kind::UnknownKey,
            format!("{} is not set", self.redactor.name(&Value::new(key))),
        );
        let workspace = self.workspace;
        let survey = || workspace.notes.muted(|| workspace.survey(&[])).ok();
        let all = self.whole.then(survey).flatten().unwrap_or_default();
        let holders = workspace.layers_below(&all, Some(key));
        match workspace.way_to(&holders) {
            Some(way) => error.hint(format!("it is in {}; {way}", listed(holders))),
            None => error.suggest(key, self.resolved.by_name.keys().map(String::as_str)),
        }
    }

    fn show(self, definitions: &[Definition]) -> Result<Vec<Variable>> {
        let locked = definitions.iter().find_map(Definition::lock);
        locked.filter(|_| self.workspace.caller.reveal).cloned().map_or(Ok(()), Err)?;
        let errors = definitions.iter().filter_map(|definition| definition.error(&self.redactor));
        errors.take(24).for_each(|error| self.workspace.notes.note(error.message));
        Variable::show(self.workspace, self.redactor, definitions)
    }
}

pub fn staged_keys(workspace: &Workspace) -> Result<Vec<String>> {
    Ok(workspace.store.stage()?.iter().map(Edit::name).collect())
}

pub fn list(
    workspace: &Workspace,
    pattern: Option<&str>,
    file: Option<&TreePath>,
) -> Result<Listing> {
    let fits = name_filter(pattern);
    if let Some(file) = file.filter(|file| is_nested(file)) {
        let keys = Keys::open(workspace, file)?;
        workspace.mention_stage(&fits)?;
        return Ok(Listing { environment: keys.environment.clone(), variables: keys.list(fits)? });
    }
    let view = View::open(workspace, file, None)?;
    workspace.mention_stage(&fits)?;
    let winners: Vec<_> =
        view.resolved.winners().filter(|d| d.value.is_some() && fits(&d.name)).cloned().collect();
    let losers = |winner: &Definition| {
        let lower = view.resolved.by_name[&winner.name].iter().rev().skip(1);
        lower.map(|loser| loser.source.to_string()).collect()
    };
    let (losers, environment): (Vec<_>, _) =
        (winners.iter().map(losers).collect(), view.environment.clone());
    let variables = view.show(&winners)?.into_iter().zip(losers);
    Ok(Listing {
        environment,
        variables: variables.map(|(it, overrides)| Variable { overrides, ..it }).collect(),
    })
}

/// A secret is withheld unless the caller reveals: a script must never take the mask for a value.
pub fn get(workspace: &Workspace, key: &str, file: Option<&TreePath>) -> Result<Variable> {
    withhold(workspace, look_up(workspace, key, file)?, file)
}

fn look_up(workspace: &Workspace, key: &str, file: Option<&TreePath>) -> Result<Variable> {
    Ok(if let Some(file) = file.filter(|file| is_nested(file)) {
        let keys = Keys::open(workspace, file)?;
        let key = keys.document.key(key)?;
        workspace.mention_stage(|staged| is_within(staged, &key) || staged == file.as_str())?;
        keys.get(&key)?
    } else {
        let view = View::open(workspace, file, Some(key))?;
        workspace.mention_stage(|staged| staged == key)?;
        let winner =
            view.definitions(key).into_iter().next().filter(|winner| winner.value.is_some());
        let winner = winner.ok_or_else(|| view.unknown(key))?;
        winner.error(&view.redactor).map_or(Ok(()), Err)?;
        view.show(&[winner])?.remove(0)
    })
}

fn withhold(
    workspace: &Workspace,
    variable: Variable,
    file: Option<&TreePath>,
) -> Result<Variable> {
    if variable.is_secret && !workspace.caller.reveal {
        let (key, verb) =
            (&variable.name, if variable.kind == Some(Type::Json) { "holds" } else { "is" });
        let again = if file.is_some() {
            "`--reveal`".into()
        } else {
            format!("`git env get {} --reveal`", shell_word(key))
        };
        return Err(Error::new(Kind::Withheld, format!("{key} {verb} a secret, and is not shown"))
            .hint(format!("print it with {again}")));
    }
    Ok(variable)
}

/// In one `file`, there is nothing to tell but the value.
pub fn explain(workspace: &Workspace, key: &str, file: Option<&TreePath>) -> Result<Explanation> {
    if file.is_some() {
        let environment = workspace.scope(&workspace.view(&[])?).environment;
        let variable = look_up(workspace, key, file)?;
        return Ok(Explanation {
            variable,
            environment,
            loader: None,
            references: Vec::new(),
            hides: Vec::new(),
        });
    }
    let view = View::open(workspace, None, Some(key))?;
    workspace.mention_stage(|staged| staged == key)?;
    let (definitions, environment) = (view.definitions(key), view.environment.clone());
    let mut references = definitions.first().ok_or_else(|| view.unknown(key))?.references.clone();
    references.dedup();
    let (loader, from_file) = (view.loader, definitions[0].source.file().is_some());
    let inherited = definitions
        .iter()
        .find(|d| d.source == Source::Inherited && d.value != definitions[0].value);
    if let Some(loader) = loader.filter(|_| from_file && inherited.is_some()) {
        workspace.notes.note(format!(
            "your shell sets {key} too, and {} keeps that value unless git env starts the app",
            loader.title()
        ));
    }
    let mut hides = view.show(&definitions)?;
    Ok(Explanation { variable: hides.remove(0), environment, loader, references, hides })
}
