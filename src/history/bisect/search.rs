//! The search of a bisect. It knows the differences only by their numbers, and does no I/O.

use std::collections::{BTreeMap, BTreeSet};

/// The result of one trial.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Verdict {
    Good,
    Bad,
    /// The config could not be tested.
    Skip,
}

/// The differences that have their current values in a trial. All others have their good values.
pub type Changes = BTreeSet<usize>;

#[derive(Debug)]
pub struct Finding {
    /// These changes alone make the test fail.
    pub culprits: Changes,
    /// The culprits that may not be needed, because the trial without them was skipped.
    pub unconfirmed: Changes,
    /// The verdict on the current config with only the culprits reverted.
    pub after_revert: Verdict,
}

/// Finds a set of changes that fails, and that no longer fails without any one of its members. The
/// caller has checked that no change is good and that all `count` changes are bad. No set is tested
/// twice, and neither are those two.
pub fn search<E>(
    count: usize,
    test: impl FnMut(&Changes) -> Result<Verdict, E>,
) -> Result<Finding, E> {
    let all: Changes = (0..count).collect();
    let known = BTreeMap::from([(Changes::new(), Verdict::Good), (all.clone(), Verdict::Bad)]);
    let mut search = Search { test, known };

    let mut culprits = search.failing_subset(&all)?;
    // If the other changes fail too, they may hold a smaller cause.
    let mut others = &all - &culprits;
    while culprits.len() > 1 && search.fails(&others)? {
        let found = search.failing_subset(&others)?;
        others = &others - &found;
        if found.len() < culprits.len() {
            culprits = found;
        }
    }
    let unconfirmed = search.unconfirmed(&culprits)?;
    let after_revert = search.verdict(&(&all - &culprits))?;
    Ok(Finding { culprits, unconfirmed, after_revert })
}

struct Search<F> {
    test: F,
    known: BTreeMap<Changes, Verdict>,
}

impl<E, F: FnMut(&Changes) -> Result<Verdict, E>> Search<F> {
    fn verdict(&mut self, changes: &Changes) -> Result<Verdict, E> {
        if let Some(verdict) = self.known.get(changes) {
            return Ok(*verdict);
        }
        let verdict = (self.test)(changes)?;
        self.known.insert(changes.clone(), verdict);
        Ok(verdict)
    }

    fn fails(&mut self, changes: &Changes) -> Result<bool, E> {
        Ok(self.verdict(changes)? == Verdict::Bad)
    }

    /// Each round finds one culprit with a binary search: the last change of the shortest prefix
    /// that fails together with the culprits so far. A skipped trial counts as one that did not
    /// fail. That can add a needless change, which `minimize` removes.
    fn failing_subset(&mut self, failing: &Changes) -> Result<Changes, E> {
        let mut candidates = Vec::from_iter(failing.iter().copied());
        let mut found = Changes::new();
        while !self.fails(&found)? {
            let (mut passing_length, mut failing_length) = (0, candidates.len());
            while failing_length - passing_length > 1 {
                let middle = passing_length.midpoint(failing_length);
                if self.fails(&found.iter().chain(&candidates[..middle]).copied().collect())? {
                    failing_length = middle;
                } else {
                    passing_length = middle;
                }
            }
            found.insert(candidates[passing_length]);
            candidates.truncate(passing_length);
        }
        self.minimize(found)
    }

    fn minimize(&mut self, mut failing: Changes) -> Result<Changes, E> {
        while let Some(smaller) = self.smaller_failing_set(&failing)? {
            failing = smaller;
        }
        Ok(failing)
    }

    fn smaller_failing_set(&mut self, failing: &Changes) -> Result<Option<Changes>, E> {
        for change in failing {
            let smaller = without(failing, *change);
            if self.fails(&smaller)? {
                return Ok(Some(smaller));
            }
        }
        // Some keys can be tested only together, such as a user name and its password.
        let unconfirmed = self.unconfirmed(failing)?;
        if unconfirmed.is_empty() {
            return Ok(None);
        }
        let singles = unconfirmed.iter().map(|change| Changes::from([*change]));
        for smaller in [failing - &unconfirmed].into_iter().chain(singles) {
            if smaller.len() < failing.len() && self.fails(&smaller)? {
                return Ok(Some(smaller));
            }
        }
        Ok(None)
    }

    fn unconfirmed(&mut self, failing: &Changes) -> Result<Changes, E> {
        let mut unconfirmed = Changes::new();
        for change in failing {
            if self.verdict(&without(failing, *change))? == Verdict::Skip {
                unconfirmed.insert(*change);
            }
        }
        Ok(unconfirmed)
    }
}

fn without(changes: &Changes, removed: usize) -> Changes {
    changes.iter().copied().filter(|change| *change != removed).collect()
}

#[cfg(test)]
mod tests {
    use std::convert::Infallible;
    use std::hash::{DefaultHasher, Hash, Hasher};

    use proptest::prelude::*;

    use super::*;
    use crate::proptest_config::seeded;

    /// Returns the finding and the number of trials. Fails if a set is tested twice.
    fn run(count: usize, test: impl Fn(&Changes) -> Verdict) -> (Finding, usize) {
        let mut tested = BTreeSet::from([Changes::new(), (0..count).collect()]);
        let Ok(finding) = search(count, |changes| {
            assert!(tested.insert(changes.clone()), "{changes:?} was tested twice");
            Ok::<_, Infallible>(test(changes))
        });
        (finding, tested.len() - 2)
    }

    fn bad_if(fails: bool) -> Verdict {
        if fails { Verdict::Bad } else { Verdict::Good }
    }

    fn log2(count: usize) -> usize {
        count.next_power_of_two().ilog2() as usize
    }

    #[test]
    fn one_culprit_takes_a_binary_search_and_two_confirmations() {
        for count in 1..=70 {
            for culprit in 0..count {
                let (finding, trials) = run(count, |changes| bad_if(changes.contains(&culprit)));
                assert_eq!(finding.culprits, Changes::from([culprit]));
                assert_eq!(finding.after_revert, Verdict::Good);
                assert!(trials <= log2(count) + 2, "{trials} trials for {count} changes");
            }
        }
    }

    #[test]
    fn a_single_culprit_is_preferred_to_an_independent_pair() {
        let has = |changes: &Changes, all: &[usize]| all.iter().all(|one| changes.contains(one));
        let (finding, _) = run(9, |changes| bad_if(has(changes, &[0, 2]) || has(changes, &[7])));
        assert_eq!((finding.culprits, finding.after_revert), (Changes::from([7]), Verdict::Bad));
    }

    proptest! {
        #![proptest_config(seeded(500))]

        #[test]
        fn changes_that_fail_only_together_are_all_found(
            needed in prop::collection::btree_set(0..40usize, 1..5),
            extra in 0..40usize,
        ) {
            let count = needed.last().unwrap() + 1 + extra;
            let (finding, trials) = run(count, |changes| bad_if(changes.is_superset(&needed)));
            prop_assert!(trials <= needed.len() * (log2(count) + 2) + 1);
            prop_assert_eq!(finding.culprits, needed);
            prop_assert_eq!(finding.after_revert, Verdict::Good);
        }

        #[test]
        fn a_culprit_is_found_beside_two_changes_that_can_be_tested_only_together(
            order in Just(Vec::from_iter(0..12usize)).prop_shuffle(),
        ) {
            let (finding, _) = run(12, |changes| {
                if changes.contains(&order[0]) != changes.contains(&order[1]) {
                    return Verdict::Skip;
                }
                bad_if(changes.contains(&order[2]))
            });
            prop_assert_eq!(finding.culprits, Changes::from([order[2]]));
            prop_assert!(finding.unconfirmed.is_empty());
        }

        #[test]
        fn the_finding_is_true_for_any_test(count in 1..10usize, seed: u64) {
            let test = |changes: &Changes| {
                if changes.is_empty() || changes.len() == count {
                    return bad_if(!changes.is_empty());
                }
                let mut hasher = DefaultHasher::new();
                (seed, changes).hash(&mut hasher);
                [Verdict::Good, Verdict::Bad, Verdict::Skip][(hasher.finish() % 3) as usize]
            };
            let (Finding { culprits, unconfirmed, after_revert }, _) = run(count, test);
            prop_assert_eq!(test(&culprits), Verdict::Bad);
            for culprit in &culprits {
                let expected =
                    if unconfirmed.contains(culprit) { Verdict::Skip } else { Verdict::Good };
                prop_assert_eq!(test(&without(&culprits, *culprit)), expected);
            }
            prop_assert_eq!(test(&(&Changes::from_iter(0..count) - &culprits)), after_revert);
        }
    }
}
