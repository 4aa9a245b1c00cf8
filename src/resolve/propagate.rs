//! Finds reference cycles, and passes each failure on to the variables that depend on it.
//!
//! The other variables stay valid, so that the user can still read them and fix the file.

use std::collections::BTreeMap;

use super::{Definition, Failure};

/// The state of one variable in the depth-first search.
#[derive(Clone, Copy, PartialEq)]
enum Visit {
    NotStarted,
    /// The variable is on the current path, at this index.
    OnPath(usize),
    Finished,
}

/// One variable on the current path of the search.
struct Step {
    variable: usize,
    /// How many of its dependencies have been visited.
    visited: usize,
}

/// Marks the effective definitions that are in a cycle, or that depend on a failed definition.
pub(super) fn propagate_failures(by_name: &mut BTreeMap<String, Vec<Definition>>) {
    let mut effective: Vec<_> = by_name.values_mut().filter_map(|all| all.last_mut()).collect();
    if effective.iter().all(|variable| variable.failure.is_none() && variable.undefined.is_empty())
    {
        return;
    }
    let dependencies = dependency_lists(&effective);
    let mut visits = vec![Visit::NotStarted; effective.len()];
    for start in 0..effective.len() {
        if visits[start] == Visit::NotStarted {
            search_from(start, &mut effective, &dependencies, &mut visits);
        }
    }
}

/// For each of `variables`, which are sorted by name, the indexes of the variables it refers to.
/// A reference to the variable's own name means its previous value, so it is not a dependency.
fn dependency_lists(variables: &[&mut Definition]) -> Vec<Vec<usize>> {
    let index_of = |name: &String| variables.binary_search_by(|other| other.name.cmp(name)).ok();
    let mut lists = Vec::new();
    for variable in variables {
        let names = variable.undefined.iter().chain(&variable.references);
        lists.push(names.filter(|name| **name != variable.name).filter_map(index_of).collect());
    }
    lists
}

/// A depth-first search without recursion, so that a long chain cannot overflow the stack.
fn search_from(
    start: usize,
    variables: &mut [&mut Definition],
    dependencies: &[Vec<usize>],
    visits: &mut [Visit],
) {
    let mut path = vec![Step { variable: start, visited: 0 }];
    while let Some(&Step { variable: current, visited }) = path.last() {
        let top = path.len() - 1;
        visits[current] = Visit::OnPath(top);
        path[top].visited += 1;
        let Some(&next) = dependencies[current].get(visited) else {
            inherit_failure(variables, current, &dependencies[current]);
            visits[current] = Visit::Finished;
            path.pop();
            continue;
        };
        let is_in_known_cycle = matches!(variables[current].failure, Some(Failure::Cycle(_)));
        match visits[next] {
            Visit::NotStarted => path.push(Step { variable: next, visited: 0 }),
            Visit::OnPath(index) if index < top && !is_in_known_cycle => {
                let members: Vec<_> = path[index..].iter().map(|step| step.variable).collect();
                mark_cycle(variables, &members);
            }
            Visit::OnPath(_) | Visit::Finished => {}
        }
    }
}

/// Marks the variable at `index` as failed if a dependency failed. It keeps a failure of its own.
fn inherit_failure(variables: &mut [&mut Definition], index: usize, dependencies: &[usize]) {
    if variables[index].failure.is_some() {
        return;
    }
    let inherited =
        dependencies.iter().find_map(|other| match variables[*other].failure.as_ref()? {
            no_access @ Failure::NoAccess(_) => Some(no_access.clone()),
            _ => Some(Failure::DependsOn(variables[*other].name.clone())),
        });
    variables[index].failure = inherited;
}

/// Marks `members` as a cycle, unless every reference between them found a value. In that case one
/// of the references found its value in a lower definition, which ends the cycle.
fn mark_cycle(variables: &mut [&mut Definition], members: &[usize]) {
    let mut references = members.iter().zip(members.iter().cycle().skip(1));
    if !references.any(|(from, to)| variables[*from].undefined.contains(&variables[*to].name)) {
        return;
    }
    let names = members.iter().map(|member| variables[*member].name.clone());
    let failure = Failure::Cycle(names.collect());
    for member in members {
        variables[*member].failure = Some(failure.clone());
    }
}
