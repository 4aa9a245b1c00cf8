//! Groups the problems that repeat, so that each kind takes one line of the text output.

use std::collections::HashMap;
use std::mem::{Discriminant, discriminant};

use super::rules::REQUIRED;
use super::secret_references::{NEAR_REFERENCE, PROVIDER};
use super::{Problem, Severity};
use crate::diagnostic::{CheckHint, Hint};
use crate::display::comma_list;

/// A group of warnings names this many after its first one, and counts the rest.
const MAX_NAMED_WARNINGS: usize = 3;

pub struct ProblemGroup<'a> {
    pub first: &'a Problem,
    pub repeats: Vec<&'a Problem>,
}

/// Groups the warnings of one kind, and the missing required variables of one file. Each other
/// error stays alone, because its message says how to fix it.
pub fn group_problems(problems: &[Problem]) -> Vec<ProblemGroup<'_>> {
    let mut groups = Vec::<ProblemGroup>::new();
    let mut positions = HashMap::new();
    for (index, problem) in problems.iter().enumerate() {
        let hint = match &problem.hint {
            Some(Hint::Check(hint)) => Some(discriminant(hint)),
            _ => None,
        };
        let kind = match problem.severity {
            Severity::Warning if [NEAR_REFERENCE, PROVIDER].contains(&problem.rule) => {
                let name = problem.variable.as_deref().unwrap_or_default();
                Kind::SameText(problem.message.trim_start_matches(name))
            }
            Severity::Warning => Kind::Warning(problem.rule, problem.variable.is_some(), hint),
            Severity::Error if problem.rule == REQUIRED => {
                let name = problem.variable.as_deref().unwrap_or_default();
                let file = problem.file.as_ref().map(|file| file.as_str());
                Kind::Required(file, problem.message.trim_start_matches(name), hint)
            }
            Severity::Error => Kind::Alone(index),
        };
        let position = *positions.entry(kind).or_insert(groups.len());
        match groups.get_mut(position) {
            Some(group) => group.repeats.push(problem),
            None => groups.push(ProblemGroup::of_one(problem)),
        }
    }
    groups
}

/// What the problems of a group have in common. Problems with different kinds of hint need
/// different fixes.
#[derive(PartialEq, Eq, Hash)]
enum Kind<'a> {
    /// The rule, and whether the warning is about a variable.
    Warning(&'static str, bool, HintKind),
    /// The file, and the message after the variable's name.
    Required(Option<&'a str>, &'a str, HintKind),
    /// The message after the variable's name, for a warning whose fix differs with its message.
    SameText(&'a str),
    /// The position of an error that is not grouped.
    Alone(usize),
}

type HintKind = Option<Discriminant<CheckHint>>;

impl<'a> ProblemGroup<'a> {
    pub fn of_one(problem: &'a Problem) -> Self {
        Self { first: problem, repeats: Vec::new() }
    }

    /// The message of the first problem, followed by the names of the others.
    pub fn message(&self) -> String {
        let Self { first, repeats } = self;
        if repeats.is_empty() {
            return first.message.clone();
        }
        let names = repeats.iter().map(|problem| self.name_of(problem));
        let list = if first.severity == Severity::Warning && repeats.len() > MAX_NAMED_WARNINGS {
            let named = comma_list(names.take(MAX_NAMED_WARNINGS));
            format!("{named} and {} more", repeats.len() - MAX_NAMED_WARNINGS)
        } else {
            comma_list(names)
        };
        format!("{} (also {list})", first.message)
    }

    /// What tells `problem` from the first of the group.
    fn name_of(&self, problem: &Problem) -> String {
        let other_file = problem.file.as_ref().filter(|_| problem.file != self.first.file);
        match (&problem.variable, other_file, problem.line) {
            (Some(name), _, Some(line)) if problem.severity == Severity::Error => {
                format!("{name} on line {line}")
            }
            (Some(name), Some(file), _) => format!("{name} in {file}"),
            (Some(name), None, _) => name.clone(),
            (None, None, Some(line)) => format!("line {line}"),
            (None, ..) => problem.location_prefix().trim_end_matches(": ").to_owned(),
        }
    }
}
