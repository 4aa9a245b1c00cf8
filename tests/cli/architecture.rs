//! Holds the source to the order of its modules, and to the rules on who may do what.

use std::fs;
use std::path::Path;

use crate::sandbox::files_under;

/// Each source file's top module, path, and text without its unit tests and comments.
fn sources() -> Vec<(String, String, String)> {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("src");
    let files = files_under(&root).into_iter().filter(|path| !path.ends_with("tests.rs"));
    let source = |path: std::path::PathBuf| {
        let name = path.strip_prefix(&root).unwrap().to_str().unwrap().to_owned();
        let text = fs::read_to_string(&path).unwrap();
        let code = text.split("\nmod tests {").next().unwrap().lines();
        let code: Vec<_> = code.filter(|line| !line.trim_start().starts_with("//")).collect();
        (name.split(['/', '.']).next().unwrap().to_owned(), name, code.join("\n"))
    };
    files.map(source).collect()
}

#[test]
fn a_module_imports_only_from_those_before_it() {
    let main = include_str!("../../src/main.rs");
    let order: Vec<_> =
        main.lines().filter_map(|line| line.strip_prefix("mod ")?.strip_suffix(';')).collect();
    assert_eq!((order[0], order[order.len() - 1]), ("error", "cli"));
    let rank = |module: &str| order.iter().position(|listed| *listed == module);
    let mut imports = 0;
    for (module, name, code) in sources().iter().filter(|(module, ..)| module != "main") {
        assert!(!code.contains("super::super"), "{name} goes round the check");
        for path in code.split("crate::").skip(1) {
            let used = path.split(|c: char| !c.is_alphanumeric() && c != '_').next().unwrap();
            assert!(rank(used).is_some() && rank(used) <= rank(module), "{name} imports {used:?}");
            imports += 1;
        }
    }
    assert!(imports > 100);
}

#[test]
fn each_power_stays_in_its_module() {
    let writes = ["fs::write(", "File::create", "OpenOptions", "remove_file", "create_dir"];
    let rules: [(&[&str], &[&str]); 5] = [
        (&writes, &["fs"]),
        (&["Command::new"], &["git", "process"]),
        (&["signal::", "unsafe "], &["process"]),
        (&["print!", "println!", "io::stdout", "io::stderr"], &["cli", "tui"]),
        (&[".revealing()"], &["workspace"]),
    ];
    for (module, name, code) in sources() {
        for (powers, holders) in rules {
            let misplaced = powers
                .iter()
                .find(|power| code.contains(*power) && !holders.contains(&module.as_str()));
            assert_eq!(misplaced, None, "{name}");
        }
        assert!(
            !["cli", "tui", "mcp"].contains(&module.as_str()) || !code.contains("expose"),
            "{name} reads a value that is not redacted"
        );
    }
}
