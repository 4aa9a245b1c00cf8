//! The rows of the Variables view. A row joins a variable's definitions in the files, its staged
//! change, and an agent's request for it.

use std::collections::BTreeMap;

use crate::agent::WaitingRequest;
use crate::fs::TreePath;
use crate::project::Change;
use crate::query::{Overview, Variable, VariableDetails};
use crate::secret::Redacted;

/// What identifies a row. Several packages can have a variable of the same name.
#[derive(Clone, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct RowId {
    /// The directory of the package. `None` for the current directory.
    pub package: Option<TreePath>,
    pub name: String,
}

impl RowId {
    /// The name, with the package if there is one.
    pub fn title(&self) -> String {
        match &self.package {
            Some(package) => format!("{} in {package}", self.name),
            None => self.name.clone(),
        }
    }
}

#[derive(Default)]
pub struct Row {
    pub id: RowId,
    pub details: Option<VariableDetails>,
    pub staged: Option<Change>,
    pub request: Option<WaitingRequest>,
}

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum Filter {
    #[default]
    All,
    Secrets,
    Plain,
    Problems,
    Staged,
}

impl Filter {
    pub fn next(self) -> Self {
        match self {
            Self::All => Self::Secrets,
            Self::Secrets => Self::Plain,
            Self::Plain => Self::Problems,
            Self::Problems => Self::Staged,
            Self::Staged => Self::All,
        }
    }

    /// The name of the filter in the title of the list.
    pub fn label(self) -> Option<&'static str> {
        match self {
            Self::All => None,
            Self::Secrets => Some("secrets"),
            Self::Plain => Some("no secrets"),
            Self::Problems => Some("problems"),
            Self::Staged => Some("staged"),
        }
    }
}

impl Row {
    /// Moves the variables out of `overview` into rows. Requests come first, and the other rows are
    /// sorted by package and name.
    pub fn take_from(overview: &mut Overview) -> Vec<Self> {
        let mut rows = BTreeMap::<RowId, Self>::new();
        let mut package_of_file = BTreeMap::new();
        for group in &mut overview.groups {
            for details in std::mem::take(&mut group.variables) {
                let name = details.layers[0].name.clone();
                let row = rows.entry(RowId { package: group.package.clone(), name }).or_default();
                row.details = Some(details);
            }
            for file in &group.layers {
                package_of_file.entry(file.clone()).or_insert_with(|| group.package.clone());
            }
        }
        for change in &overview.status.staged {
            if let (Some(file), Some(name)) = (&change.item.file, &change.item.variable)
                && let Some(package) = package_of_file.get(file)
            {
                let id = RowId { package: package.clone(), name: name.clone() };
                rows.entry(id).or_default().staged = Some(change.clone());
            }
        }
        for request in &overview.status.requests {
            let mut packages = overview.groups.iter().filter_map(|group| group.package.as_ref());
            let package = packages.find(|package| **package == request.dir).cloned();
            let id = RowId { package, name: request.name.clone() };
            rows.entry(id).or_default().request = Some(request.clone());
        }
        let mut rows: Vec<_> = rows.into_iter().map(|(id, row)| Self { id, ..row }).collect();
        rows.sort_by_key(|row| row.request.is_none());
        rows
    }

    /// The definition in the highest layer, if it gives the variable a value.
    pub fn effective_definition(&self) -> Option<&Variable> {
        self.details.as_ref()?.layers.first().filter(|highest| highest.value.is_some())
    }

    pub fn value(&self) -> Option<&Redacted> {
        self.effective_definition()?.value.as_ref()
    }

    /// The file of the staged change, or else the highest layer that defines the variable.
    pub fn file(&self) -> Option<TreePath> {
        let staged_file = self.staged.as_ref().and_then(|change| change.item.file.clone());
        staged_file
            .or_else(|| self.details.as_ref()?.layers.iter().find_map(|layer| layer.file.clone()))
    }

    pub fn is_secret(&self) -> bool {
        self.effective_definition().is_some_and(|effective| effective.is_secret)
    }

    /// Whether revealing would show more than the row does.
    pub fn can_be_revealed(&self) -> bool {
        self.effective_definition().is_some_and(|it| it.is_secret || it.needs_fetching)
    }

    pub fn has_problem(&self) -> bool {
        self.details.as_ref().is_some_and(|details| !details.problems.is_empty())
    }

    /// Whether the row matches `filter` and `search`, which must be in lower case. The values of
    /// secrets are not searched, so a search cannot be used to guess a secret.
    pub fn matches(&self, filter: Filter, search: &str) -> bool {
        let matches_filter = match filter {
            Filter::All => true,
            Filter::Secrets => self.is_secret(),
            Filter::Plain => !self.is_secret(),
            Filter::Problems => self.has_problem(),
            Filter::Staged => self.staged.is_some(),
        };
        let value = if self.is_secret() { "" } else { self.value().map_or("", Redacted::as_str) };
        let package = self.id.package.as_ref().map_or("", TreePath::as_str);
        matches_filter
            && (search.is_empty()
                || [&self.id.name, value, package]
                    .iter()
                    .any(|text| text.to_lowercase().contains(search)))
    }
}
