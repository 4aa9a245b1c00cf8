//! The configuration that all property tests share.

use proptest::test_runner::{Config, RngSeed};

/// Generates the same cases on every run, and writes no failure file into the source tree.
pub fn seeded(cases: u32) -> Config {
    Config { cases, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() }
}
