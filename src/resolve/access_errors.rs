//! Joins the errors of the values that cannot be fetched or decrypted, so that the user can fix
//! them all before the next try.

use std::collections::{BTreeMap, BTreeSet};

use super::Definition;
use crate::display::{comma_list, pluralize};
use crate::error::{CAUSE_SEPARATOR, Error, Result};
use crate::fs::TreePath;

const MAX_CAUSES: usize = 5;
const MAX_NAMES_FOR_CAUSE: usize = 10;

/// The failed definitions of one command.
#[derive(Default)]
pub struct AccessErrors(Vec<Definition>);

/// The definitions that have failed for one reason, which is the message of `error`.
struct Cause<'a> {
    error: &'a Error,
    definitions: Vec<&'a Definition>,
}

impl AccessErrors {
    /// Fails if one of `definitions` cannot be fetched or decrypted.
    pub fn check<'a>(definitions: impl IntoIterator<Item = &'a Definition>) -> Result<()> {
        let mut errors = Self::default();
        definitions.into_iter().for_each(|definition| errors.add(definition));
        errors.join(|_, error| error.message.clone()).map_or(Ok(()), Err)
    }

    pub fn add(&mut self, definition: &Definition) {
        if definition.access_error().is_some() {
            self.0.push(definition.clone());
        }
    }

    pub fn extend(&mut self, other: Self) {
        self.0.extend(other.0);
    }

    /// The error for a service. That of an encrypted file does not say which variable was needed.
    pub fn to_error_with_names(&self) -> Option<Error> {
        self.join(|name, error| {
            if error.message.contains(name) {
                error.message.clone()
            } else {
                format!("{name} cannot be fetched: {error}")
            }
        })
    }

    /// One line for each cause. `describe` gives the line for a variable without a failed reference.
    fn join(&self, describe: impl Fn(&str, &Error) -> String) -> Option<Error> {
        let causes = self.causes();
        let mut joined = Error::new(causes.first()?.error.kind, "");
        let mut lines = Vec::new();
        let mut unnamed: usize =
            causes.iter().skip(MAX_CAUSES).map(|it| it.definitions.len()).sum();
        for Cause { error, definitions } in causes.iter().take(MAX_CAUSES) {
            joined = error.hints().iter().cloned().fold(joined, Error::add_hint);
            if definitions[0].fetch_error.is_none() {
                lines.push(describe(&definitions[0].name, error));
                continue;
            }
            let (named, others) = definitions.split_at(definitions.len().min(MAX_NAMES_FOR_CAUSE));
            unnamed += others.len();
            let names = comma_list(named.iter().map(|definition| &definition.name));
            lines.push(format!("{names} cannot be fetched: {error}{}", places(named)));
        }
        if unnamed > 0 {
            let count = pluralize(unnamed, "more variable");
            lines
                .push(format!("{count} cannot be fetched; `git env check --fetch` lists them all"));
        }
        Some(Error { message: lines.join(CAUSE_SEPARATOR), ..joined })
    }

    fn causes(&self) -> Vec<Cause<'_>> {
        // A variable that only uses a failed variable has the same error as that variable.
        let with_reference = self.0.iter().filter(|it| it.fetch_error.is_some());
        let passed_on: BTreeSet<_> =
            with_reference.filter_map(Definition::access_error).map(|it| &it.message).collect();
        let mut causes = Vec::<Cause>::new();
        let mut positions = BTreeMap::new();
        let mut seen = BTreeSet::new();
        for definition in &self.0 {
            let error = match (&definition.fetch_error, definition.access_error()) {
                (Some(error), _) => &**error,
                (None, Some(error)) if !passed_on.contains(&error.message) => error,
                _ => continue,
            };
            // Several services can need the same variable.
            if !seen.insert((&definition.name, definition.source.file(), &error.message)) {
                continue;
            }
            let position = *positions.entry(&error.message).or_insert(causes.len());
            match causes.get_mut(position) {
                Some(cause) => cause.definitions.push(definition),
                None => causes.push(Cause { error, definitions: vec![definition] }),
            }
        }
        causes
    }
}

/// Where `definitions` are written, as in ` (.env:2, 5; .env.local:1)`.
fn places(definitions: &[&Definition]) -> String {
    let mut lines = BTreeMap::<TreePath, BTreeSet<usize>>::new();
    for Definition { source, .. } in definitions {
        if let Some((file, line)) = source.defining_file().zip(source.line()) {
            lines.entry(file).or_default().insert(line);
        }
    }
    let places = lines.iter().map(|(file, lines)| format!("{file}:{}", comma_list(lines)));
    if lines.is_empty() {
        String::new()
    } else {
        format!(" ({})", Vec::from_iter(places).join("; "))
    }
}
