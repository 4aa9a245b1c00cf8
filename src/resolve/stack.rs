//! The inputs of a resolution: the layer files, and the values that override them.

use std::collections::BTreeMap;

use super::{Definition, Source};
use crate::config::Override;
use crate::format::{Loader, Template};
use crate::fs::TreePath;
use crate::secret::Classifier;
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
    pub classifier: &'a Classifier,
}

impl LayerStack<'_> {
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
            let defined_names = slots.iter().map(|slot| &slot.definition.name);
            let also_in_shell: BTreeMap<_, _> =
                defined_names.filter_map(|name| self.inherited.get_key_value(name)).collect();
            for (name, value) in also_in_shell {
                let definition = Definition::new(name, Source::Inherited, Some(value.clone()));
                slots.push(Slot::new(shell_layer, definition, None));
            }
        }
        for (name, value) in &self.state.overrides {
            let definition = Definition::new(name, Source::Temporary, value.clone());
            slots.push(Slot::new(temporary_layer, definition, None));
        }
        for (name, value) in self.command_line {
            let definition = Definition::new(name, Source::CommandLine, Some(value.clone()));
            slots.push(Slot::new(command_line_layer, definition, None));
        }
    }
}
