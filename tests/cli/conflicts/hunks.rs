//! Git's own hunks, in each style. Choosing a side decrypts nothing, so the rows are invented.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::json;

use super::{FILE, keys_in_conflict};
use crate::sandbox::{Sandbox, random_text};

type Rows = BTreeMap<String, String>;

fn file_text(rows: &Rows, vouches: &[&str], newline: &str) -> String {
    let id = "0123456789abcdef".repeat(2);
    let mut text = format!("#:git-env 1 {id}\n");
    text.extend(vouches.iter().map(|name| format!("#:vouch {name} 01234567:seal\n")));
    text +=
        "\n# ada can read this file\n#:access ada public wrapped 01234567:seal\n\n# --- values\n\n";
    text.extend(
        rows.iter().map(|(key, data)| format!("# {key}\n{key}=encrypted:01234567:{data}\n\n")),
    );
    (text + "# --- end\n").replace('\n', newline)
}

/// Each of the `rows` is kept, changed, removed, or followed by a new row.
fn edited(rows: &Rows, seed: &str) -> Rows {
    let mut edited = rows.clone();
    for (key, action) in rows.keys().zip(random_text(seed, "kcra", rows.len()).chars()) {
        match action {
            'c' => edited.insert(key.clone(), seed.to_owned()),
            'r' => edited.remove(key),
            'a' => edited.insert(format!("{key}_{}", &seed[..1]), seed.to_owned()),
            _ => None,
        };
    }
    edited
}

/// The rows that `text` has if every hunk is settled for one side.
fn rows_of_side(text: &str, own_marker: &str) -> Rows {
    let mut is_kept = true;
    let mut rows = Rows::new();
    for line in text.lines() {
        if line.starts_with(['<', '|', '=', '>']) {
            is_kept = line.starts_with(own_marker) || line.starts_with('>');
        } else if let Some((key, data)) =
            line.split_once("=encrypted:01234567:").filter(|_| is_kept)
        {
            rows.insert(key.to_owned(), data.to_owned());
        }
    }
    rows
}

#[test]
fn settling_one_key_keeps_the_other_rows_of_its_hunk() {
    let project = Sandbox::new("");
    let base: Rows = (1..=5).map(|number| (format!("K{number}"), "base".to_owned())).collect();
    let mut settled_count = 0;
    for (seed, style) in ["", "--diff3", "--zdiff3"].iter().cycle().take(12).enumerate() {
        let newline = if seed % 2 == 0 { "\n" } else { "\r\n" };
        project.write("../base", file_text(&base, &[], newline));
        project.write(FILE, file_text(&edited(&base, &format!("ours{seed}")), &["one"], newline));
        project.write(
            "../theirs",
            file_text(&edited(&base, &format!("theirs{seed}")), &["two"], newline),
        );
        project.try_sh(&format!("git merge-file {style} {FILE} ../base ../theirs"));
        let marked = project.read(FILE);
        let sides = ["<", "="].map(|marker| rows_of_side(&marked, marker));
        let names = sides.iter().flat_map(Rows::keys);
        let mut open: BTreeSet<_> =
            names.filter(|key| sides[0].get(*key) != sides[1].get(*key)).collect();
        let mut expected = sides[0].clone();
        if open.is_empty() {
            project.git_env(["resolve", "--ours"]);
        }
        while let Some(key) = open.first().copied() {
            assert_eq!(keys_in_conflict(&project), json!(open), "{marked}");
            settled_count += 1;
            let side = settled_count % 2;
            project.git_env(["resolve", key, ["--ours", "--theirs"][side]]);
            expected.remove(key);
            expected.extend(sides[side].get(key).map(|data| (key.clone(), data.clone())));
            open.remove(key);
        }
        assert_eq!(project.read(FILE), file_text(&expected, &["two", "one"], newline), "{marked}");
    }
    assert!(settled_count > 20, "{settled_count}");
}

#[test]
fn the_comments_of_both_sides_and_the_title_of_a_restored_row_are_kept_once() {
    let project = Sandbox::new("");
    let rows = Rows::from(["A", "B", "C"].map(|key| (key.to_owned(), "base".to_owned())));
    let clean = file_text(&rows, &[], "\n");
    let row = "B=encrypted:01234567:base\n";
    let marked = clean.replace(row, &format!("<<<<<<< ours\n=======\n{row}>>>>>>> theirs\n"));
    project.write(FILE, &marked);
    project.git_env(["resolve", "B", "--theirs"]);
    assert_eq!(project.read(FILE), clean);
    project.write(FILE, &marked);
    project.git_env(["resolve", "B", "--ours"]);
    assert_eq!(project.read(FILE), clean.replace(&format!("# B\n{row}\n"), ""));

    let hunk = "<<<<<<< ours\n# from ada\n=======\n# from bob\n>>>>>>> theirs\n# B\n";
    project.write(FILE, clean.replace("# B\n", hunk));
    project.git_env(["resolve", "--ours"]);
    assert_eq!(project.read(FILE), clean.replace("# B\n", "# from bob\n# from ada\n# B\n"));
}
