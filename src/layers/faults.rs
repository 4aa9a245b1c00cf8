//! References that cannot be met. One spoils only the variables that are built on it, so that the
//! others can still be read and the file can be mended.

use std::collections::BTreeMap;
use std::rc::Rc;

use super::Definition;
use crate::error::Error;
use crate::secret::Redactor;
use crate::value::Value;

#[derive(Clone, Debug)]
pub enum Fault {
    /// Each name refers to the next, and the last to the first.
    Cycle(Rc<[String]>),
    /// `${NAME:?message}`.
    Missing { name: String, message: Value },
    /// A file or git would not give the value.
    Unavailable(Rc<Error>),
    /// It is encrypted, or built on a value that is, and the user has no access.
    Locked(Rc<Error>),
    /// It is built on this variable, which has a fault.
    Through(String),
}

impl Fault {
    /// A message about the variable `name`, and a hint.
    pub fn describe(&self, name: &str, redactor: &Redactor) -> (String, Option<String>) {
        match self {
            Self::Cycle(names) => {
                let mut steps: Vec<_> = names.iter().take(12).map(String::as_str).collect();
                steps.extend((names.len() > steps.len()).then_some("..."));
                (
                    format!(
                        "references go round in a cycle: {} -> {}",
                        steps.join(" -> "),
                        names[0]
                    ),
                    None,
                )
            }
            Self::Missing { name: other, message } => {
                let colon = if message.expose().is_empty() { "" } else { ": " };
                let message = format!(
                    "{name} needs {other}, which has no value{colon}{}",
                    redactor.text(message)
                );
                (message, Some(format!("give it one with `git env set {other}`")))
            }
            Self::Unavailable(error) => (format!("in {name}, {error}"), error.hint.clone()),
            Self::Locked(error) => (error.message.clone(), error.hint.clone()),
            Self::Through(other) => (
                format!("{name} is built on {other}, which cannot be worked out"),
                Some("`git env check` says why".into()),
            ),
        }
    }
}

/// Marks the cycles among the definitions that count, and all that is built on a fault.
///
/// A name that refers to itself means the layer below, and so is no cycle. Nor is a round in which
/// every reference found a value, since one of them then found it further down.
pub(super) fn spread(by_name: &mut BTreeMap<String, Vec<Definition>>) {
    let mut all: Vec<_> = by_name.values_mut().filter_map(|all| all.last_mut()).collect();
    if all.iter().all(|definition| definition.fault.is_none() && definition.undefined.is_empty()) {
        return;
    }
    let place = |name: &String| all.binary_search_by(|other| other.name.cmp(name)).ok();
    let edges = all.iter().map(|definition| {
        let others = definition.undefined.iter().chain(&definition.references);
        others.filter(|name| **name != definition.name).filter_map(place).collect::<Vec<_>>()
    });
    let edges: Vec<_> = edges.collect();
    // Each one's place on the path while it is there, and afterwards a place past any end.
    let mut depths = vec![None; all.len()];
    for start in 0..all.len() {
        let mut path = Vec::from_iter(depths[start].is_none().then_some((start, 0)));
        while let Some(&(at, edge)) = path.last() {
            let top = path.len() - 1;
            (depths[at], path[top].1) = (Some(top), edge + 1);
            match edges[at].get(edge).map(|next| (*next, depths[*next])) {
                Some((next, None)) => path.push((next, 0)),
                Some((_, Some(depth)))
                    if depth < top && !matches!(all[at].fault, Some(Fault::Cycle(_))) =>
                {
                    let round: Vec<_> = path[depth..].iter().map(|(member, _)| *member).collect();
                    mark_cycle(&mut all, &round);
                }
                Some(_) => {}
                None => {
                    let spoiled = edges[at].iter().find(|other| all[**other].fault.is_some());
                    let through = spoiled.map(|other| match &all[*other].fault {
                        Some(locked @ Fault::Locked(_)) => locked.clone(),
                        _ => Fault::Through(all[*other].name.clone()),
                    });
                    all[at].fault = all[at].fault.take().or(through);
                    depths[at] = Some(usize::MAX);
                    path.pop();
                }
            }
        }
    }
}

fn mark_cycle(all: &mut [&mut Definition], round: &[usize]) {
    let mut steps = round.iter().zip(round.iter().cycle().skip(1));
    if steps.any(|(from, to)| all[*from].undefined.contains(&all[*to].name)) {
        let fault = Fault::Cycle(round.iter().map(|member| all[*member].name.clone()).collect());
        round.iter().for_each(|member| all[*member].fault = Some(fault.clone()));
    }
}
