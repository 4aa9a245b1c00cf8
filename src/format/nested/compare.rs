//! That an edit changed nothing but its own key.

use super::tree::{Body, Id};
use super::{Step, Syntax, Tree};

/// Two trees as they are written, with aliases not expanded.
pub struct Comparison<'a> {
    pub old: &'a Tree,
    pub new: &'a Tree,
    pub removes: bool,
}

impl Comparison<'_> {
    fn agree(&self, old: Id, new: Id) -> bool {
        let (a, b) = (&self.old[old], &self.new[new]);
        let same_body = match (&a.body, &b.body) {
            (Body::Alias(a), Body::Alias(b)) => self.old[*a].name == self.new[*b].name,
            (a, b) => a == b,
        };
        same_body && a.name == b.name && self.all_agree(&a.children, &b.children)
    }

    fn all_agree(&self, old: &[Id], new: &[Id]) -> bool {
        old.len() == new.len() && old.iter().zip(new).all(|(a, b)| self.agree(*a, *b))
    }

    /// Whether all but what lies at `steps` is the same. A TOML table goes when its last key does.
    pub fn agree_beside(&self, old: Id, new: Option<Id>, steps: &[Step]) -> bool {
        let Some((step, rest)) = steps.split_first() else { return true };
        let others = |tree: &Tree, id: Id, is_left_out: bool| -> Vec<Id> {
            let is_target = |(index, child): &(usize, &Id)| match step {
                Step::Name(name) => *tree[**child].name == **name,
                Step::Index(wanted) => is_left_out && index == wanted,
            };
            tree[id]
                .children
                .iter()
                .enumerate()
                .filter(|child| !is_target(child))
                .map(|(_, id)| *id)
                .collect()
        };
        let is_gone = self.removes && rest.is_empty();
        let new_others = new.map(|new| others(self.new, new, !is_gone)).unwrap_or_default();
        (new.is_some() || self.old.syntax == Syntax::Toml)
            && new.is_none_or(|new| self.new[new].is_container())
            && self.all_agree(&others(self.old, old, true), &new_others)
            && self.old.child(old, step).is_none_or(|child| {
                self.agree_beside(child, new.and_then(|new| self.new.child(new, step)), rest)
            })
    }
}
