//! Checks the source against the order of its modules, and against the rules on which module may do what.

mod imports;
mod sources;

use sources::{Source, sources};

const FRONT_ENDS: &[&str] = &["wording", "mcp", "tui", "cli"];

#[test]
fn a_module_imports_only_from_those_before_it() {
    let main = include_str!("../../../src/main.rs");
    let order: Vec<_> =
        main.lines().filter_map(|line| line.strip_prefix("mod ")?.strip_suffix(';')).collect();
    assert_eq!((order[0], order[order.len() - 1]), ("diagnostic", "cli"));
    let rank = |module: &str| order.iter().position(|listed| *listed == module);
    let mut imports = 0;
    for source @ Source { name, code, .. } in &sources() {
        assert!(!code.contains("super::super::"), "{name} has a path that this test cannot follow");
        for path in code.split("crate::").skip(1) {
            let used = path.split(|c: char| !c.is_alphanumeric() && c != '_').next().unwrap();
            let is_below = rank(used).is_some() && rank(used) <= rank(source.top_module());
            assert!(is_below, "{name} imports {used:?}");
            imports += 1;
        }
    }
    assert!(imports > 100);
}

#[test]
fn no_files_import_each_other_in_a_cycle() {
    let sources = sources();
    let graph = imports::graph(&sources);
    assert!(graph.values().flatten().count() > 1000);
    let cycles = imports::cycles(&graph);
    let lines: Vec<_> =
        cycles.iter().map(|(file, others)| format!("{file} -> {others:?}")).collect();
    assert!(lines.is_empty(), "\n{}", lines.join("\n"));
}

#[test]
fn a_cycle_is_found_through_a_reexport() {
    let source = |name: &str, module: &[&str], code: &str| Source {
        name: name.into(),
        module: module.iter().map(|part| part.to_string()).collect(),
        code: code.into(),
    };
    let sources = [
        source("m/mod.rs", &["m"], "mod a; mod b; mod c; pub use a::A;"),
        source("m/a.rs", &["m", "a"], "use super::b::{B, C};"),
        source("m/b.rs", &["m", "b"], "use super::A;"),
        source("m/c.rs", &["m", "c"], "use crate::m::A;"),
    ];
    let cycles = imports::cycles(&imports::graph(&sources));
    assert_eq!(Vec::from_iter(cycles.into_keys()), ["m/a.rs", "m/b.rs"]);
}

/// Fails if a module other than `owners` has one of `patterns` in its code.
fn assert_only_in(owners: &[&str], patterns: &[&str]) {
    let mut misplaced = Vec::new();
    for source in sources().iter().filter(|source| !owners.contains(&source.top_module())) {
        let found = patterns.iter().filter(|pattern| source.code.contains(*pattern));
        misplaced.extend(found.map(|pattern| format!("{} has {pattern}", source.name)));
    }
    assert!(misplaced.is_empty(), "\n{}", misplaced.join("\n"));
}

#[test]
fn only_fs_writes_files() {
    let writes = ["fs::write(", "File::create", "OpenOptions", "remove_file", "create_dir"];
    assert_only_in(&["fs"], &writes);
}

#[test]
fn only_git_and_process_start_programs() {
    assert_only_in(&["git", "process"], &["Command::new"]);
}

#[test]
fn only_process_sends_signals() {
    assert_only_in(&["process"], &["signal::", "unsafe {", "unsafe fn"]);
}

#[test]
fn only_fs_and_process_depend_on_unix() {
    assert_only_in(&["fs", "process"], &["os::unix", "os::fd", " nix::", "(nix::", "rustix::"]);
}

#[test]
fn only_front_ends_print_or_write_hints_as_text() {
    assert_only_in(&["cli", "tui"], &["print!", "println!", "io::stdout", "io::stderr"]);
    assert_only_in(FRONT_ENDS, &["Hint::FrontEnd", "Note::FrontEnd", ".hint_text(", "Wording"]);
}

#[test]
fn secrets_are_unmasked_only_through_the_audit_log() {
    assert_only_in(&["project"], &[".revealing()"]);
    for source in sources().iter().filter(|source| FRONT_ENDS.contains(&source.top_module())) {
        assert!(!source.code.contains("expose"), "{} reads a value in clear", source.name);
    }
}
