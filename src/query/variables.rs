//! `list`, `get` and `explain`: what the layers come to, and why.

use serde::Serialize;

use crate::config::matches_pattern;
use crate::error::{Error, Kind, Result};
use crate::fs::TreePath;
use crate::layers::{Definition, Resolved, Source};
use crate::notes::listed;
use crate::secret::{Redactor, Shown};
use crate::store::{Action, State, Touched};
use crate::value::Value;
use crate::workspace::Workspace;

#[derive(Debug, Serialize)]
pub struct Variable {
    pub name: String,
    /// `None` where a temporary override hides the name.
    pub value: Option<Shown>,
    /// A file, `temporary` or `inherited`.
    pub source: String,
    pub line: Option<usize>,
    pub is_secret: bool,
}

impl Variable {
    /// Redacted, or if the caller reveals, in clear and with an entry in the audit log.
    pub(super) fn show(
        workspace: &Workspace,
        redactor: Redactor,
        definitions: &[Definition],
    ) -> Result<Vec<Self>> {
        let revealed =
            definitions.iter().filter(|d| workspace.caller.reveal && d.is_secret(&redactor));
        let touched = |d: &Definition| Touched {
            file: d.source.file().cloned(),
            variable: Some(d.name.clone()),
            action: Action::Revealed,
        };
        let revealed = revealed.map(touched).collect();
        let redactor = workspace.reveal(redactor, revealed, Vec::new())?;
        let variable = |definition: &Definition| Self {
            name: definition.name.clone(),
            value: definition.shown(&redactor),
            source: definition.source.to_string(),
            line: definition.source.line(),
            is_secret: definition.is_secret(&redactor),
        };
        Ok(definitions.iter().map(variable).collect())
    }
}

#[derive(Debug, Serialize)]
pub struct Listing {
    pub environment: String,
    pub variables: Vec<Variable>,
}

#[derive(Debug, Serialize)]
pub struct Explanation {
    #[serde(flatten)]
    pub variable: Variable,
    pub environment: String,
    /// The variables that its value is built from.
    pub references: Vec<String>,
    /// The definitions that lose to it, highest first.
    pub hides: Vec<Variable>,
}

/// The layers in scope, or one file as if it were the only layer.
struct View<'a> {
    workspace: &'a Workspace,
    environment: String,
    resolved: Resolved,
    redactor: Redactor,
    whole: bool,
}

impl<'a> View<'a> {
    fn open(workspace: &'a Workspace, file: Option<&TreePath>) -> Result<Self> {
        let state = workspace.view(&Vec::from_iter(file.cloned()))?;
        let scope = workspace.scope(&state);
        let resolved = match file {
            None => workspace.resolve(&scope, &state)?,
            Some(file) if state.content(file).is_none() && !state.unreadable.contains_key(file) => {
                return Err(Error::new(Kind::Io, format!("there is no file {file}"))
                    .suggest(file.as_str(), state.files.keys().map(TreePath::as_str)));
            }
            Some(file) => {
                let alone = State { overrides: Default::default(), ..state.clone() };
                Resolved::new(
                    std::slice::from_ref(file),
                    &alone,
                    &workspace.inherited,
                    &workspace.classifier,
                )?
            }
        };
        mention_strays(workspace, &resolved);
        let redactor = workspace.redactor(&workspace.secrets(&[&state]))?;
        Ok(Self {
            workspace,
            environment: scope.environment,
            resolved,
            redactor,
            whole: file.is_none(),
        })
    }

    /// Every definition of `key`, highest first, down to the inherited one.
    fn definitions(&self, key: &str) -> Vec<Definition> {
        let inherited = self.workspace.inherited.get(key).filter(|_| self.whole);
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
        error.suggest(key, self.resolved.by_name.keys().map(String::as_str))
    }

    fn show(self, definitions: &[Definition]) -> Result<Vec<Variable>> {
        Variable::show(self.workspace, self.redactor, definitions)
    }
}

pub(super) fn mention_strays(workspace: &Workspace, resolved: &Resolved) {
    for (path, lines) in &resolved.strays {
        let lines = listed(lines.iter().map(|line| format!("{path}:{line}")));
        workspace.notes.note(format!("not an assignment, and passed over: {lines}"));
    }
}

pub fn staged_keys(workspace: &Workspace) -> Result<Vec<String>> {
    Ok(workspace.store.stage()?.into_iter().map(|edit| edit.key).collect())
}

fn mention_stage(workspace: &Workspace, concerns: impl Fn(&str) -> bool) -> Result<()> {
    let keys: Vec<_> = staged_keys(workspace)?.into_iter().filter(|key| concerns(key)).collect();
    if !keys.is_empty() {
        workspace
            .notes
            .note(format!("a change to {} is staged, and waits for `git env apply`", listed(keys)));
    }
    Ok(())
}

/// A pattern with `*` must fit the whole name; one without, any part. Case does not matter.
fn name_filter(pattern: Option<&str>) -> impl Fn(&str) -> bool {
    let pattern = pattern.map(|pattern| {
        if pattern.contains('*') {
            pattern.to_uppercase()
        } else {
            format!("*{}*", pattern.to_uppercase())
        }
    });
    move |name| {
        pattern.as_ref().is_none_or(|pattern| matches_pattern(pattern, &name.to_uppercase()))
    }
}

pub fn list(
    workspace: &Workspace,
    pattern: Option<&str>,
    file: Option<&TreePath>,
) -> Result<Listing> {
    let (view, fits) = (View::open(workspace, file)?, name_filter(pattern));
    mention_stage(workspace, &fits)?;
    let winners: Vec<_> =
        view.resolved.winners().filter(|d| d.value.is_some() && fits(&d.name)).cloned().collect();
    Ok(Listing { environment: view.environment.clone(), variables: view.show(&winners)? })
}

/// A secret is withheld unless the caller reveals: a script must never take the mask for a value.
pub fn get(workspace: &Workspace, key: &str, file: Option<&TreePath>) -> Result<Variable> {
    let view = View::open(workspace, file)?;
    mention_stage(workspace, |staged| staged == key)?;
    let winner = view.definitions(key).into_iter().next().filter(|winner| winner.value.is_some());
    let winner = winner.ok_or_else(|| view.unknown(key))?;
    let variable = view.show(&[winner])?.remove(0);
    if variable.is_secret && !workspace.caller.reveal {
        return Err(Error::new(Kind::Withheld, format!("{key} is a secret, and is not shown"))
            .hint(format!("print it with `git env get {key} --reveal`")));
    }
    Ok(variable)
}

pub fn explain(workspace: &Workspace, key: &str) -> Result<Explanation> {
    let view = View::open(workspace, None)?;
    mention_stage(workspace, |staged| staged == key)?;
    let (definitions, environment) = (view.definitions(key), view.environment.clone());
    let mut references = definitions.first().ok_or_else(|| view.unknown(key))?.references.clone();
    references.dedup();
    let mut hides = view.show(&definitions)?;
    Ok(Explanation { variable: hides.remove(0), environment, references, hides })
}
