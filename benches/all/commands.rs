//! `get`, `list` and `set --apply` in a small repository.

use crate::report::verdict;
use crate::sample_projects::{VARIABLES, small_project};

const ROUNDS: usize = 300;
const SET_LIMIT_MS: f64 = 100.0;

/// Only `set --apply` has a target here. `peers.rs` has the targets for `get` and `list`.
pub fn run() -> bool {
    let project = small_project();
    let get = "git env get SERVICE_1_URL";
    let list = "git env list";
    let set = "git env set SERVICE_0_TOKEN=round-{}-of-the-benchmark --apply";
    // A project in use has an index of past secrets, which `get` and `list` read.
    for line in ["git add .", "git commit -qm b", "git env snapshot create", get, list, set] {
        project.run(line);
    }

    println!("\n{VARIABLES} variables, {ROUNDS} rounds");
    println!("{:<28}{:>10}{:>10}", "", "median ms", "p95 ms");
    let reads = ["git status", "git env --version", get, list];
    for (line, timing) in reads.iter().zip(project.time_commands(ROUNDS, &reads)) {
        println!("{line:<28}{:>10.2}{:>10.2}", timing.median, timing.p95);
    }
    let timing = project.time_commands(ROUNDS, &[set])[0];
    let met = timing.median < SET_LIMIT_MS;
    let verdict = verdict(&format!("{SET_LIMIT_MS} ms"), met);
    println!("{:<28}{:>10.2}{:>10.2}  {verdict}", "git env set --apply", timing.median, timing.p95);
    met
}
