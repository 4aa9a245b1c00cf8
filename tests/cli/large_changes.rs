//! Changes of many keys or many files, and files at and past the limit on entries.

use serde_json::{Value, json};

use crate::sandbox::{BASE62, Sandbox, github_token, random_text};

const KEYS: usize = 300;

fn joined(separator: &str, item: impl Fn(usize) -> String) -> String {
    (0..KEYS).map(item).collect::<Vec<_>>().join(separator)
}

fn secret(version: &str, n: usize) -> String {
    random_text(&format!("{version}{n}"), BASE62, 24)
}

#[test]
fn many_keys_are_set_added_and_removed_in_one_change() {
    let block =
        |n: usize, value: &str| format!("# Number {n}.\nKEPT_{n}=1\nOLD_{n}='{value}' # c\n");
    let original = joined("", |n| block(n, "old") + &format!("GONE_{n}=1\n"));
    let project = Sandbox::new(&original);
    project.sh(&format!("git env set {}", joined(" ", |n| format!("OLD_{n}=v{n} NEW_{n}={n}"))));
    project.sh(&format!("git env unset {}", joined(" ", |n| format!("GONE_{n}"))));
    project.git_env(["apply"]);
    let expected =
        joined("", |n| block(n, &format!("v{n}"))) + &joined("", |n| format!("NEW_{n}={n}\n"));
    assert_eq!(project.read(".env"), expected);

    // A hand edit at the end overlaps the new lines, so this undo must work key by key.
    project.write(".env", expected.replace("NEW_7=7\n", "NEW_7=7\nBY_HAND=1\n"));
    project.git_env(["undo"]);
    let values = project.git_env(["export", "--reveal"]).stdout;
    project.write(".env", original + "BY_HAND=1\n");
    assert_eq!(values, project.git_env(["export", "--reveal"]).stdout);
}

#[test]
fn many_secrets_are_encrypted_and_decrypted_with_their_references() {
    let pair =
        |n: usize| format!("S{n}_PASSWORD={}\nS{n}_TOKEN=x-${{S{n}_PASSWORD}}\n", secret("a", n));
    let project = Sandbox::new(&format!("PORT=1\n{}", joined("", pair)));
    let values = || project.git_env(["export", "--reveal"]).stdout;
    let before = values();
    project.git_env(["encrypt", "--apply"]);
    assert_eq!((project.read(".env").as_str(), values()), ("PORT=1\n", before.clone()));
    project.git_env(["decrypt", "--remove", "--apply"]);
    assert!(!project.read(".env.encrypted").contains("PASSWORD"));
    assert_eq!(values(), before);
}

#[test]
fn many_keys_of_a_nested_file_are_changed_in_its_own_layout() {
    type Render = fn(&Value) -> String;
    let formats: [(&str, Render); 3] = [
        ("a.json", |data| serde_json::to_string_pretty(data).unwrap()),
        ("a.yaml", |data| yaml_serde::to_string(data).unwrap()),
        ("a.toml", |data| toml::to_string(data).unwrap()),
    ];
    let map = |numbers: &mut dyn Iterator<Item = usize>, add: usize| -> Value {
        numbers.map(|n| (format!("k{n:03}"), json!(n + add))).collect()
    };
    let before = json!({"list": Vec::from_iter(0..KEYS), "old": map(&mut (0..KEYS), 0)});
    let after = json!({
        "list": Vec::from_iter((0..KEYS).filter(|n| n % 10 == 0)),
        "old": map(&mut (0..KEYS).filter(|n| n % 10 == 0), 1),
        "out": map(&mut (0..KEYS), 0),
    });
    let sets = joined(" ", |n| format!("old.k{n:03}={} out.k{n:03}={n}", n + 1));
    let unsets =
        joined(" ", |n| if n % 10 == 0 { String::new() } else { format!("old.k{n:03} list.{n}") });
    for (file, render) in formats {
        let project = Sandbox::new("");
        project.write(file, render(&before));
        project.sh(&format!("git env set -f {file} {sets} && git env unset -f {file} {unsets}"));
        project.git_env(["apply"]);
        assert_eq!(project.read(file), render(&after));
    }
}

#[test]
fn every_staged_list_edit_detects_that_the_items_have_moved() {
    let project = Sandbox::new("");
    project.write("a.json", r#"{"l": ["a", "b", "c"]}"#);
    project.git_env(["set", "-f", "a.json", "l.0=x", "l.1=y", "l.2=z"]);
    project.git_env(["reset", "l[0]"]);
    project.write("a.json", r#"{"l": ["new", "a", "b", "c"]}"#);
    project
        .try_git_env(["apply", "l[2]"])
        .exits(1)
        .stderr_has("items have moved since the change to l[2] was staged");
}

#[test]
fn many_secrets_change_everywhere_at_once() {
    let own = |version: &str, separator: &str| {
        joined(separator, |n| format!("P{n}_PASSWORD={}", secret(version, n)))
    };
    let copies = |version: &str| {
        let url = |n: usize| format!("postgres://app:{}@db/a", secret(version, n % KEYS));
        joined("", |n| format!("DSN_{n}='{} {}'\n", url(n), url(n + 1)))
    };
    let project = Sandbox::new(&own("old", "\n"));
    for app in 0..3 {
        project.write(&format!("apps/a{app}/.env"), copies("old") + &own("old", "\n"));
    }
    project.sh(&format!("git env set {} --everywhere --apply", own("new", " ")));
    assert_eq!(project.read(".env"), own("new", "\n"));
    for app in 0..3 {
        assert_eq!(project.read(&format!("apps/a{app}/.env")), copies("new") + &own("new", "\n"));
    }
}

#[test]
fn two_secrets_can_swap_values_everywhere() {
    let [first, second] = [0, 1].map(|n| secret("a", n));
    let text = |a: &str, b: &str| {
        format!("A_TOKEN={a}\nB_TOKEN={b}\nA_URL=redis://:{a}@a\nB_URL=redis://:{b}@b\n")
    };
    let project = Sandbox::new(&text(&first, &second));
    project.git_env([
        "set",
        &format!("A_TOKEN={second}"),
        &format!("B_TOKEN={first}"),
        "--everywhere",
        "--apply",
    ]);
    assert_eq!(project.read(".env"), text(&second, &first));
}

#[test]
fn a_long_chain_of_references_has_its_value_and_keeps_a_secret_masked() {
    // The token becomes complete only in the middle of the chain, past the limit of the search for
    // secrets.
    let token = github_token("chain");
    let (start, end) = token.split_at(10);
    let words = "A=\"${A}one two \"\n".repeat(1000);
    let project = Sandbox::new(&format!("{words}A=${{A}}{start}\nA=${{A}}{end}\n{words}"));
    let filler = "one two ".repeat(1000);
    assert_eq!(project.get("A"), format!("{filler}{token}{filler}"));
    assert!(!project.git_env(["list"]).both_streams().contains(end));

    // A chain of ordinary length is searched completely, so its value is not masked.
    project.write(".env", "A=${A}/usr/local/bin:\n".repeat(100));
    assert_eq!(project.git_env(["get", "A"]).stdout, "/usr/local/bin:".repeat(100) + "\n");
    project.write(".env", "A=${A}x\n".repeat(12_500));
    assert_eq!(project.get("A"), "x".repeat(12_500));
    project.write(".env", "A=${A}x\n".repeat(125_000));
    project.try_git_env(["list"]).exits(2).stderr_has("references build more than 256 MB of text");
}

#[test]
#[cfg(target_os = "linux")]
fn a_file_past_the_limit_on_entries_is_refused_within_four_gigabytes() {
    let many = |text: &str| text.repeat(30_000_000 / text.len());
    let cases = [
        ("a.env", many("A=\n"), "lines"),
        ("a.env", many("#\n"), "lines"),
        ("a.env", many("x\r"), "lines"),
        ("a.env", many("\n"), "lines"),
        ("a.env", format!("A={}", many("$A")), "`$` signs"),
        ("a.json", format!("[{}0]", many("0,")), "entries"),
        ("a.json", format!("[{}0]", many("[[[[[]]]]],")), "entries"),
        ("a.json", many("/**/"), "comments"),
        ("a.yaml", many("- 0\n"), "lines"),
        ("a.yaml", format!("[{}0]", many("0,")), "entries"),
        ("a.toml", many("[[a]]\n"), "lines"),
        ("a.toml", format!("a = [{}0]", many("0,")), "entries"),
    ];
    let project = Sandbox::new("");
    for (file, text, things) in cases {
        project.write(file, text);
        let refusal =
            project.try_sh(&format!("ulimit -v 4000000; git env list -f {file}")).exits(2);
        refusal.stderr_has(file).stderr_has(&format!("more than the limit of 1,000,000 {things}"));
    }
}

#[test]
fn a_file_past_the_limit_on_entries_is_snapshotted_and_restored_whole() {
    let text = "A=\n".repeat(1_000_001);
    let project = Sandbox::new(&text);
    let refusal = project.try_git_env(["set", "A=1", "--apply", "--json"]).exits(2).json();
    assert_eq!(refusal["error"]["kind"], "too_large");
    project.git_env(["snapshot", "create", "large"]);
    project.write(".env", "A=1\n");
    project.git_env(["snapshot", "restore", "large", "--yes"]);
    assert!(project.read(".env") == text);
    project.git_env(["undo"]);
    assert_eq!(project.read(".env"), "A=1\n");
}
