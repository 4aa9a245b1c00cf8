//! Compares the scan of changed parts with a full scan, for random edits of files.

use base64::prelude::{BASE64_STANDARD, Engine};
use proptest::prelude::*;

use super::{Detector, FileKind, VersionPair, changed_parts};
use crate::proptest_config::seeded;
use crate::scan::detect::OwnSecrets;
use crate::secret::Classifier;
use crate::secret::tests::assemble;

const PATHS: [&str; 4] = ["app.js", "notes.md", "run", "yarn.lock"];

fn filler(numbers: std::ops::Range<usize>) -> Vec<String> {
    numbers.map(|number| format!("total_{number} = add(count_{number}, {number});\n")).collect()
}

/// Texts with a secret, and whether it counts depends on several of their lines. An edit that
/// removes or restores one line can switch it on or off.
fn texts_with_a_secret() -> Vec<String> {
    let value = assemble("<b62:32>", 7);
    let wrapped = |text: &str, prefix: &str| -> String {
        let lines = text.as_bytes().chunks(64);
        lines.map(|line| format!("{prefix}{}\n", String::from_utf8_lossy(line))).collect()
    };
    let body: String = (0..50).map(|seed| assemble("<b62:32>", seed)).collect();
    let key = |prefix| {
        let label = ["RSA PRIVATE", "KEY"].join(" ");
        let body = wrapped(&format!("MIIE{body}"), prefix);
        format!("{prefix}-----BEGIN {label}-----\n{body}{prefix}-----END {label}-----\n")
    };
    let far = filler(900..930).concat();
    let labels: String = (0..100).map(|number| format!("  label{number}: a\n")).collect();
    vec![
        format!("password = \"{value}\"\n"),
        format!("const apiSecret =\n  \"{value}\";\n"),
        format!("password:\n  {value}\n"),
        format!("- name: DB_PASSWORD\n  type: a\n  description: b\n  value: \"{value}\"\n"),
        format!("api_keys:\n{}  - {value}\n", "  - changeme\n  # old\n\n".repeat(60)),
        format!("API_KEYS = [\n{}  \"{value}\",\n]\n", "  \"changeme\",\n".repeat(120)),
        format!("secrets:\n{labels}  stripe: {value}\n"),
        format!("secrets = {{\n{}  stripe: \"{value}\",\n}}\n", labels.replace("a\n", "1,\n")),
        format!("kind: Secret\nmetadata:\n{labels}stringData:\n{labels}  any: {value}\n"),
        format!("{{\n\"kty\": \"RSA\",\n\"n\": \"{body}\",\n\"d\": \"{body}\"\n}}\n{far}"),
        key(""),
        key("12:00:01 INFO "),
        wrapped(&BASE64_STANDARD.encode(key("")), ""),
    ]
}

/// The ways to change one line of `lines`, so that a secret may no longer count.
fn disable(lines: &[String], at: usize, way: usize) -> Vec<String> {
    let mut lines = lines.to_vec();
    match way {
        0 => _ = lines.remove(at),
        1 => lines[at] = lines[at].replace('\n', " # git-env:allow\n"),
        2 => lines[at] = lines[at].replace(|c: char| c.is_ascii_alphabetic(), "x"),
        _ => _ = lines.splice(at..at, filler(700..740)),
    }
    lines
}

/// Scans `versions` as the history scan does, and checks each verdict against a full scan. Returns
/// how many versions needed no full scan.
#[track_caller]
fn check_versions(detector: &Detector, path: &str, versions: &[String]) -> usize {
    let mut pair = VersionPair::default();
    let mut shortcuts = 0;
    for text in versions {
        let is_surely_clean = pair.read_and_check(detector, path, text.as_bytes()).unwrap();
        let is_clean = detector.read_whole(path, text.as_bytes()).is_empty();
        assert!(is_clean || !is_surely_clean, "a secret is missed in {path}:\n{text}");
        shortcuts += usize::from(is_surely_clean);
        if is_clean {
            pair.mark_clean();
        }
    }
    shortcuts
}

fn detector() -> Detector {
    Detector::new(Classifier::default(), OwnSecrets::none())
}

fn lines_of(text: &str) -> Vec<String> {
    text.split_inclusive('\n').map(String::from).collect()
}

#[test]
fn a_secret_that_one_changed_line_completes_is_found() {
    let detector = detector();
    let (before, after) = (filler(0..90).concat(), filler(90..180).concat());
    let in_file = |lines: &[String]| [before.as_str(), &lines.concat(), &after].concat();
    for text in texts_with_a_secret() {
        let lines = lines_of(&text);
        let edges = (0..lines.len()).filter(|at| *at < 4 || at + 3 > lines.len() || at % 32 == 0);
        for (at, way) in edges.flat_map(|at| (0..4).map(move |way| (at, way))) {
            let versions = [in_file(&disable(&lines, at, way)), in_file(&lines)];
            PATHS.iter().for_each(|path| _ = check_versions(&detector, path, &versions));
        }
    }
}

#[test]
fn only_the_lines_around_each_change_are_scanned() {
    let old = filler(0..300);
    let mut new = old.clone();
    new[50] = "changed();\n".into();
    new.drain(200..210);
    let (old, new) = (old.concat(), new.concat());
    let parts = changed_parts(old.as_bytes(), new.as_bytes(), FileKind::from_path("app.js"));
    let line_counts: Vec<_> = parts.into_iter().map(|part| new[part].lines().count()).collect();
    assert!(matches!(line_counts[..], [36..48, 36..48]), "{line_counts:?}");
    assert_eq!(check_versions(&detector(), "app.js", &[old, new]), 1);
}

proptest! {
    #![proptest_config(seeded(24))]

    #[test]
    fn random_edits_give_the_results_of_a_full_scan(
        path in prop::sample::select(&PATHS[..]),
        edits in prop::collection::vec((0..7, any::<u16>(), any::<u16>(), 0..4usize), 40),
    ) {
        let secrets = texts_with_a_secret();
        let mut lines = filler(0..150);
        let mut versions = vec![lines.concat()];
        for (action, first, second, way) in edits {
            let (at, other) = (usize::from(first) % lines.len(), usize::from(second));
            let end = lines.len().min(at + 1 + other % 40);
            let secret = lines_of(&secrets[other % secrets.len()]);
            let with = |added: &[String]| [&lines[..at], added, &lines[at..]].concat();
            match action {
                // The secret is in one version only, so that the later versions are clean again.
                0 | 1 => {
                    versions.push(with(&disable(&secret, at % secret.len(), way)).concat());
                    versions.push(with(&secret).concat());
                }
                2 => lines = with(&filler(other..other + 1 + way * 9)),
                3 if lines.len() > 100 => _ = lines.drain(at..end),
                4 => lines[at..].rotate_left(end - at),
                5 => lines = with(&lines[at..end]),
                _ => lines[at] = lines[at].replace('\n', " "),
            }
            versions.push(lines.concat());
        }
        let shortcuts = check_versions(&detector(), path, &versions);
        prop_assert!(shortcuts > 0 || !["app.js", "yarn.lock"].contains(&path));
    }
}
