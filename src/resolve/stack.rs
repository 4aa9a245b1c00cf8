//! The inputs of a resolution: the layer files, and the values that override them.

use std::collections::BTreeMap;

use super::{Definition, Source};
use crate::config::{Override, Rule};
use crate::format::{Loader, Template, has_secret_reference};
use crate::fs::TreePath;
use crate::secret::Classifier;
use crate::source::Fetched;
use crate::store::State;
use crate::value::{Value, Variables};

/// A definition while it is being resolved.
pub(super) struct Slot {
    /// The priority of the definition's layer. A higher number overrides a lower number.
    pub layer: usize,
    pub definition: Definition,
    /// The value with its references, until its expansion starts.
    pub unexpanded: Option<Template>,
    /// Whether the expansion has started and not finished. References skip such a slot, so that a
    /// cycle cannot cause endless recursion.
    pub is_expanding: bool,
    /// Whether the whole value is a secret, even if it does not look like one.
    pub is_fully_secret: bool,
}

impl Slot {
    pub fn new(layer: usize, definition: Definition, unexpanded: Option<Template>) -> Self {
        Self { layer, definition, unexpanded, is_expanding: false, is_fully_secret: false }
    }

    /// Like `Definition::is_protected`, and also right before the slot is expanded.
    pub fn is_protected(&self) -> bool {
        let has_reference =
            |it: &Template| has_secret_reference(it.expand_without_variables().expose());
        self.is_fully_secret
            || self.definition.is_protected()
            || self.unexpanded.as_ref().is_some_and(has_reference)
    }

    /// A slot whose value is not expanded, although it may refer to a secret manager.
    fn with_value(layer: usize, definition: Definition) -> Self {
        let unexpanded =
            definition.value.clone().filter(|_| definition.has_reference).map(Template::of);
        Self::new(layer, definition, unexpanded)
    }
}

/// Everything that the values of the variables are computed from.
#[derive(Clone, Copy)]
pub struct LayerStack<'a> {
    /// The layer files, from lowest to highest priority.
    pub files: &'a [TreePath],
    /// The loader whose parsing rules apply. With `None`, git env's own rules apply.
    pub loader: Option<Loader>,
    pub state: &'a State,
    /// The variables of the shell.
    pub inherited: &'a Variables,
    /// Whether the shell's variables override the files and the profile.
    pub inherited_wins: bool,
    /// The name and the lines of an `[overrides.NAME]` table.
    pub profile: Option<(&'a str, &'a [Override])>,
    /// The names and values of the `--set` arguments.
    pub command_line: &'a [(String, Value)],
    /// The value of `${timestamp}`. With `None`, it is the current time.
    pub time: Option<&'a Value>,
    /// The values that other programs have supplied. With `None`, nothing has been fetched.
    pub fetched: Option<&'a Fetched>,
    /// With `false`, a reference to a secret manager is ordinary text, and needs no fetching.
    pub fetches_references: bool,
    /// The `[vars]` rules, which can turn fetching off for one variable.
    pub rules: &'a BTreeMap<String, Rule>,
    pub classifier: &'a Classifier,
}

impl LayerStack<'_> {
    /// Whether the references in the variable `name` are replaced by their secrets.
    pub(super) fn fetches(&self, name: &str) -> bool {
        self.fetches_references && !self.rules.get(name).is_some_and(|rule| rule.is_fetching_off)
    }

    /// Adds the definitions that override the files. From lowest to highest priority, they are the
    /// profile, the shell (if `inherited_wins`), the temporary overrides and the command line.
    pub(super) fn add_overriding_slots(&self, slots: &mut Vec<Slot>) {
        let profile_layer = self.files.len();
        let shell_layer = profile_layer + 1;
        let temporary_layer = profile_layer + 2;
        let command_line_layer = profile_layer + 3;

        if let Some((profile, lines)) = self.profile {
            for Override { name, template, line } in lines {
                let source = Source::Profile { name: profile.to_owned(), line: *line };
                let definition = Definition::new(name, source, None);
                slots.push(Slot::new(profile_layer, definition, Some(template.clone())));
            }
        }
        if self.inherited_wins {
            for definition in self.overriding_shell_values(slots) {
                slots.push(Slot::with_value(shell_layer, definition));
            }
        }
        for (name, value) in &self.state.overrides {
            let definition = Definition::new(name, Source::Temporary, value.clone());
            slots.push(Slot::with_value(temporary_layer, definition));
        }
        for (name, value) in self.command_line {
            let definition = Definition::new(name, Source::CommandLine, Some(value.clone()));
            slots.push(Slot::with_value(command_line_layer, definition));
        }
    }

    /// The variables of the shell that override one of the `slots`.
    fn overriding_shell_values(&self, slots: &[Slot]) -> Vec<Definition> {
        let mut overridden = BTreeMap::<_, bool>::new();
        for slot in slots {
            if let Some(variable) = self.inherited.get_key_value(&slot.definition.name) {
                *overridden.entry(variable).or_default() |= slot.is_protected();
            }
        }
        let definition = |((name, value), is_protected): ((&String, &Value), bool)| {
            Definition::from_shell(name, value, is_protected, self.classifier)
        };
        overridden.into_iter().map(definition).collect()
    }
}
