//! How many known secrets each scanner finds in generated config files.

use crate::corpus::FILES;
use crate::project::{Project, is_on_path};
use crate::random::{BASE62, Random};
use crate::report::verdict;

const COPIES: usize = 20;

#[rustfmt::skip]
const WORDS: &[&str] = &[
    "amber", "berlin", "castle", "dragon", "falcon", "garden", "harbor", "jasmine", "lantern", "monkey",
    "orange", "phoenix", "rocket", "summer", "tiger", "winter",
];

/// A password as a person would choose it or as a password manager would generate it, half each.
fn password(random: &mut Random, symbols: &str) -> String {
    let capital = |word: &str| word[..1].to_uppercase() + &word[1..];
    match random.below(6) {
        0 => format!(
            "{}{}{}",
            capital(random.pick(WORDS)),
            1970 + random.below(60),
            random.text(symbols, 1)
        ),
        1 => format!("{}{}", random.pick(WORDS), random.below(1000)),
        2 => [0; 3].map(|_| random.pick(WORDS)).join("-"),
        3 => random.text(BASE62, 12),
        4 => random.text(BASE62, 24),
        _ => random.text(BASE62, 1) + &random.text(&format!("{BASE62}{symbols}"), 15),
    }
}

/// For each path, whether the scanner's output mentions it. Each file contains exactly one secret.
fn found(project: &Project, line: &str, paths: &[String]) -> Vec<bool> {
    let output = project.command(line).output().unwrap();
    let output = String::from_utf8_lossy(&output.stdout);
    paths
        .iter()
        .map(|path| ['"', ':'].iter().any(|end| output.contains(&format!("{path}{end}"))))
        .collect()
}

pub fn run() -> bool {
    let project = Project::new();
    let mut random = Random(5);
    let mut paths = Vec::new();
    for (copy, (name, template)) in
        (0..COPIES).flat_map(|copy| FILES.iter().map(move |file| (copy, file)))
    {
        let token_length = 24 + random.below(40);
        let text = template
            .replace("%T", &random.text(BASE62, token_length))
            .replace("%H", &random.text("0123456789abcdef", 32))
            .replace("%B", &(random.text(&format!("{BASE62}+/"), 43) + "="))
            .replace("%U", &password(&mut random, "!*_-."))
            .replace("%P", &password(&mut random, "!#$&*+@^_-"));
        paths.push(format!("site{copy:02}/{name}"));
        project.write(&paths[paths.len() - 1], text);
    }
    // Scan outside a repository, so that git env cannot learn the secrets from the .env files.
    std::fs::remove_dir_all(project.root().join(".git")).unwrap();
    let ours = format!(
        "env GIT_CEILING_DIRECTORIES={} git env scan --json",
        project.home.path().display()
    );
    let peers = [
        "ripsecrets .",
        "detect-secrets scan --all-files --no-verify",
        "kingfisher --no-update-check scan . --no-validate --no-dedup --format jsonl",
        "gitleaks detect --no-git --report-path /dev/stdout",
        "betterleaks dir --report-format json --report-path -",
    ];

    println!("\nRecall on {} files of {} kinds, with one secret each", paths.len(), FILES.len());
    let percent = |found: &[bool]| {
        100.0 * found.iter().filter(|found| **found).count() as f64 / found.len() as f64
    };
    let by_us = found(&project, &ours, &paths);
    println!(
        "{:<44}{:>10.1} %  {}",
        "git env scan",
        percent(&by_us),
        verdict("95 %", percent(&by_us) >= 95.0)
    );
    for peer in peers.into_iter().filter(|peer| is_on_path(peer)) {
        println!(
            "{:<44}{:>10.1} %",
            peer.split(' ').next().unwrap(),
            percent(&found(&project, peer, &paths))
        );
    }
    if std::env::var_os("SHOW_MISSES").is_some() {
        for (path, _) in paths.iter().zip(&by_us).filter(|(_, found)| !**found) {
            println!("{path}: {:?}", std::fs::read_to_string(project.root().join(path)).unwrap());
        }
    }
    percent(&by_us) >= 95.0
}
