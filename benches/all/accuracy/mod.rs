//! How many planted credentials each scanner finds in real repositories, and how much it reports in
//! their unchanged files. docs/performance.md describes the method.
//!
//! This is a yardstick. Never change its sites or values because a scanner finds or misses them.

mod files;
mod names;
mod pattern;
mod plants;
mod scanners;
mod sites;

use std::collections::BTreeMap;
use std::fmt::Debug;
use std::path::{Path, PathBuf};

use crate::random::Random;
use crate::report::verdict;
use plants::Plant;
use scanners::Scanner;

const TARGET_PERCENT: f64 = 95.0;

/// A plant, and whether each scanner found it. git env is the first.
type Outcome = (Plant, Vec<bool>);

fn is_set(variable: &str) -> bool {
    std::env::var_os(variable).is_some()
}

pub fn run() -> bool {
    let Some(directory) = std::env::var_os("REPOSITORIES") else {
        println!("\nAccuracy was not measured: set REPOSITORIES to a directory of repositories");
        return true;
    };
    let entries = std::fs::read_dir(directory).unwrap().map(|entry| entry.unwrap().path());
    let mut repositories: Vec<_> = entries.filter(|path| path.join(".git").exists()).collect();
    repositories.sort();
    let scanners = scanners::installed();
    let met = recall(&repositories, &scanners);
    if !is_set("ONLY_RECALL") {
        unchanged_files(&repositories, &scanners);
    }
    met
}

fn name(repository: &Path) -> String {
    repository.file_name().unwrap().to_string_lossy().into_owned()
}

fn recall(repositories: &[PathBuf], scanners: &[Scanner]) -> bool {
    let seed: u64 = std::env::var("SEED").map_or(0, |seed| seed.parse().unwrap());
    let mut outcomes: Vec<Outcome> = Vec::new();
    for repository in repositories {
        let (name, project) = (name(repository), scanners::directory());
        // A repository's plants do not depend on the other repositories.
        let mut random = Random((seed << 32) + u64::from(crc32fast::hash(name.as_bytes())));
        let plants = plants::plant(&project, &files::tracked(repository), &mut random);
        let reports: Vec<_> = scanners.iter().map(|scanner| scanner.scan(&project)).collect();
        for plant in plants {
            let place = (plant.path.clone(), plant.line);
            let found: Vec<_> = reports.iter().map(|report| report.contains_key(&place)).collect();
            if is_set("SHOW_PLANTS") {
                println!("plant {name}/{}:{}: {}", plant.path, plant.line, plant.text);
            }
            if is_set("SHOW_MISSES") && !found[0] {
                println!("miss {name}/{}:{}: {}", plant.path, plant.line, plant.text);
            }
            outcomes.push((plant, found));
        }
    }
    assert!(!outcomes.is_empty(), "REPOSITORIES has no repository with a place for a credential");

    println!("\nRecall in {} repositories, in percent", repositories.len());
    print!("{:<16}{:>8}", "", "Plants");
    scanners.iter().for_each(|scanner| print!("{:>16}", scanner.name));
    println!();
    let all: Vec<_> = outcomes.iter().collect();
    print_row("All", &all);
    print_groups(&outcomes, |plant| plant.file_kind);
    print_groups(&outcomes, |plant| plant.value_kind);
    let met = percent_found(&all, 0) >= TARGET_PERCENT;
    println!("{}", verdict(&format!("{TARGET_PERCENT} % of all"), met));
    met
}

fn percent_found(outcomes: &[&Outcome], scanner: usize) -> f64 {
    let found = outcomes.iter().filter(|(_, found)| found[scanner]).count();
    100.0 * found as f64 / outcomes.len() as f64
}

fn print_row(label: &str, outcomes: &[&Outcome]) {
    print!("{label:<16}{:>8}", outcomes.len());
    for scanner in 0..outcomes[0].1.len() {
        print!("{:>16.1}", percent_found(outcomes, scanner));
    }
    println!();
}

fn print_groups<Key: Ord + Debug>(outcomes: &[Outcome], key: fn(&Plant) -> Key) {
    let mut groups: BTreeMap<_, Vec<_>> = BTreeMap::new();
    for outcome in outcomes {
        groups.entry(key(&outcome.0)).or_default().push(outcome);
    }
    println!();
    for (key, outcomes) in groups {
        print_row(&format!("{key:?}"), &outcomes);
    }
}

/// Counts findings. Only a reader can tell which are false alarms, so there is no verdict.
fn unchanged_files(repositories: &[PathBuf], scanners: &[Scanner]) {
    let (mut all_mb, mut text_mb) = (0.0, 0.0);
    let mut counts = vec![0; scanners.len()];
    for repository in repositories {
        let project = scanners::directory();
        for (path, content) in files::tracked(repository) {
            let size = content.len() as f64 / 1e6;
            all_mb += size;
            if files::is_text(&content) {
                text_mb += size;
            }
            project.write(&path, content);
        }
        let reports: Vec<_> = scanners.iter().map(|scanner| scanner.scan(&project)).collect();
        for (count, report) in counts.iter_mut().zip(&reports) {
            *count += report.len();
        }
        if is_set("SHOW_FINDINGS") {
            for ((path, line), rule) in &reports[0] {
                println!("finding {}/{path}:{line}: {rule}", name(repository));
            }
        }
    }
    println!(
        "\nFindings, true or false, in {all_mb:.0} MB of unchanged files ({text_mb:.0} MB of text)"
    );
    println!("{:<16}{:>10}{:>12}{:>20}", "", "Findings", "Per 10 MB", "Per 10 MB of text");
    for (scanner, count) in scanners.iter().zip(counts) {
        let [of_all, of_text] = [all_mb, text_mb].map(|size| count as f64 * 10.0 / size);
        println!("{:<16}{count:>10}{of_all:>12.1}{of_text:>20.1}", scanner.name);
    }
}
