//! The rows of the Variables view: what the files give, what is staged, and what agents ask for.

use std::collections::BTreeMap;

use crate::change::{Change, WaitingRequest};
use crate::query::{Detail, Overview, Variable};
use crate::secret::Shown;

#[derive(Default)]
pub struct Row {
    pub name: String,
    pub detail: Option<Detail>,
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
        [Self::Secrets, Self::Plain, Self::Problems, Self::Staged, Self::All][self as usize]
    }

    pub fn title(self) -> &'static str {
        ["", "secrets", "no secrets", "problems", "staged"][self as usize]
    }
}

impl Row {
    /// Requests come first.
    pub fn all(overview: &mut Overview) -> Vec<Self> {
        let mut rows = BTreeMap::<String, Self>::new();
        for detail in std::mem::take(&mut overview.variables) {
            let row = rows.entry(detail.layers[0].name.clone()).or_default();
            row.detail = Some(detail);
        }
        let staged = overview.status.staged.iter().filter(|it| {
            it.touched.file.as_ref().is_some_and(|file| overview.layers.contains(file))
        });
        for (name, change) in
            staged.filter_map(|change| Some((change.touched.variable.clone()?, change)))
        {
            rows.entry(name).or_default().staged = Some(change.clone());
        }
        for request in &overview.status.requests {
            rows.entry(request.name.clone()).or_default().request = Some(request.clone());
        }
        let mut rows: Vec<_> = rows.into_iter().map(|(name, row)| Self { name, ..row }).collect();
        rows.sort_by_key(|row| row.request.is_none());
        rows
    }

    /// The definition that counts, if it has a value.
    pub fn winner(&self) -> Option<&Variable> {
        self.detail.as_ref()?.layers.first().filter(|winner| winner.value.is_some())
    }

    pub fn value(&self) -> Option<&Shown> {
        self.winner()?.value.as_ref()
    }

    pub fn is_secret(&self) -> bool {
        self.winner().is_some_and(|winner| winner.is_secret)
    }

    pub fn has_problem(&self) -> bool {
        self.detail.as_ref().is_some_and(|detail| !detail.problems.is_empty())
    }

    /// `search` is in lower case. It looks only at what is shown, so it cannot probe a secret.
    pub fn fits(&self, filter: Filter, search: &str) -> bool {
        let passes = match filter {
            Filter::All => true,
            Filter::Secrets => self.is_secret(),
            Filter::Plain => !self.is_secret(),
            Filter::Problems => self.has_problem(),
            Filter::Staged => self.staged.is_some(),
        };
        let value = self.value().filter(|_| !self.is_secret()).map_or("", Shown::as_str);
        passes
            && (search.is_empty()
                || [&self.name, value].iter().any(|text| text.to_lowercase().contains(search)))
    }
}
