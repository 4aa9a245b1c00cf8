//! How many planted secrets each scanner finds in generated config files.

use crate::corpus::FILES;
use crate::project::{BASE62, Dice, Project, is_on_path};
use crate::verdict;

const COPIES: usize = 20;

#[rustfmt::skip]
const WORDS: &[&str] = &[
    "amber", "berlin", "castle", "dragon", "falcon", "garden", "harbor", "jasmine", "lantern", "monkey",
    "orange", "phoenix", "rocket", "summer", "tiger", "winter",
];

/// As people and as password managers make them, in equal parts.
fn password(dice: &mut Dice, symbols: &str) -> String {
    let capital = |word: &str| word[..1].to_uppercase() + &word[1..];
    match dice.below(6) {
        0 => format!(
            "{}{}{}",
            capital(dice.pick(WORDS)),
            1970 + dice.below(60),
            dice.text(symbols, 1)
        ),
        1 => format!("{}{}", dice.pick(WORDS), dice.below(1000)),
        2 => [0; 3].map(|_| dice.pick(WORDS)).join("-"),
        3 => dice.text(BASE62, 12),
        4 => dice.text(BASE62, 24),
        _ => dice.text(BASE62, 1) + &dice.text(&format!("{BASE62}{symbols}"), 15),
    }
}

/// The files that a scanner's output names. Each holds one secret and no other.
fn found(project: &Project, line: &str, paths: &[String]) -> Vec<bool> {
    let output = project.command(line).output().unwrap();
    let output = String::from_utf8_lossy(&output.stdout);
    paths
        .iter()
        .map(|path| ['"', ':'].iter().any(|end| output.contains(&format!("{path}{end}"))))
        .collect()
}

pub fn run() -> bool {
    let (project, mut dice, mut paths) = (Project::new(), Dice(5), Vec::new());
    for (copy, (name, template)) in
        (0..COPIES).flat_map(|copy| FILES.iter().map(move |file| (copy, file)))
    {
        let token_length = 24 + dice.below(40);
        let text = template
            .replace("%T", &dice.text(BASE62, token_length))
            .replace("%H", &dice.text("0123456789abcdef", 32))
            .replace("%B", &(dice.text(&format!("{BASE62}+/"), 43) + "="))
            .replace("%U", &password(&mut dice, "!*_-."))
            .replace("%P", &password(&mut dice, "!#$&*+@^_-"));
        paths.push(format!("site{copy:02}/{name}"));
        project.write(&paths[paths.len() - 1], text);
    }
    // Ours runs outside a repository, so that it cannot know the .env files as the project's own.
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
    let share = |found: &[bool]| {
        100.0 * found.iter().filter(|found| **found).count() as f64 / found.len() as f64
    };
    let by_us = found(&project, &ours, &paths);
    println!(
        "{:<44}{:>10.1} %  {}",
        "git env scan",
        share(&by_us),
        verdict("95 %", share(&by_us) >= 95.0)
    );
    for peer in peers.into_iter().filter(|peer| is_on_path(peer)) {
        println!(
            "{:<44}{:>10.1} %",
            peer.split(' ').next().unwrap(),
            share(&found(&project, peer, &paths))
        );
    }
    if std::env::var_os("SHOW_MISSES").is_some() {
        for (path, _) in paths.iter().zip(&by_us).filter(|(_, found)| !**found) {
            println!("{path}: {:?}", std::fs::read_to_string(project.root().join(path)).unwrap());
        }
    }
    share(&by_us) >= 95.0
}
