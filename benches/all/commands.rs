//! `get`, `list` and `set --apply` in a small repository.

use crate::project::Project;
use crate::verdict;

const VARIABLES: usize = 50;
const ROUNDS: usize = 300;

/// Twenty files, and an ignored `.env` in which every fifth variable is a secret.
pub fn small_project() -> Project {
    project_with(VARIABLES)
}

pub fn project_with(variables: usize) -> Project {
    let project = Project::new();
    (0..19).for_each(|n| project.write(&format!("src/file{n}.txt"), "text\n"));
    project.write(".gitignore", ".env\n");
    let variable = |n: usize| match n % 5 {
        0 => format!("SERVICE_{n}_TOKEN={}\n", &blake3::hash(&n.to_le_bytes()).to_hex()[..40]),
        1 => format!("SERVICE_{n}_URL=https://service{n}.example.com/api/v1\n"),
        _ => format!("SETTING_{n}=value{n}\n"),
    };
    project.write(".env", (0..variables).map(variable).collect::<String>());
    project
}

pub fn run() -> bool {
    let project = small_project();
    let lines = ["git status", "git env --version", "git env get SERVICE_1_URL", "git env list"];
    let set = "git env set SERVICE_0_TOKEN=round-{}-of-the-benchmark --apply";
    // A project in use has an index of past secrets, which `get` and `list` read.
    for line in
        ["git add .", "git commit -qm b", "git env snapshot create", lines[2], lines[3], set]
    {
        project.run(line);
    }
    let times = [project.race(ROUNDS, &lines), project.race(ROUNDS, &[set])].concat();

    println!("\n{VARIABLES} variables, {ROUNDS} rounds");
    println!("{:<28}{:>10}{:>10}{:>14}", "", "median ms", "p95 ms", "x git status");
    let floor = times[0].0;
    let targets =
        [None, None, Some(("2x", 2.0 * floor)), Some(("2x", 2.0 * floor)), Some(("100 ms", 100.0))];
    let mut all_met = true;
    for ((name, (median, p95)), target) in
        lines.iter().chain(&["git env set --apply"]).zip(times).zip(targets)
    {
        let verdict = target.map(|(name, most)| verdict(name, median <= most)).unwrap_or_default();
        println!("{name:<28}{median:>10.2}{p95:>10.2}{:>14.2}  {verdict}", median / floor);
        all_met &= target.is_none_or(|(_, most)| median <= most);
    }
    all_met
}

/// The same jobs on the same variables, which sops has encrypted.
pub fn beside_sops() -> bool {
    let project = small_project();
    if !crate::setup::encrypt_with_sops(&project) {
        println!("\nsops and age-keygen are not on PATH, and so are not measured");
        return true;
    }
    println!("\n{:<14}{:>12}{:>10}{:>12}", "beside sops", "git env ms", "sops ms", "x git env");
    let jobs = [
        (
            "get",
            "git env get SERVICE_1_URL",
            r#"sops decrypt --extract ["SERVICE_1_URL"] sops.env"#,
            5.0,
        ),
        ("list", "git env list", "sops decrypt sops.env", 5.0),
        (
            "set --apply",
            "git env set SERVICE_0_TOKEN=round-{}-of-the-benchmark --apply",
            r#"sops set sops.env ["SERVICE_0_TOKEN"] "round-{}-of-the-benchmark""#,
            1.0,
        ),
    ];
    let met = jobs.map(|(job, ours, theirs, least)| {
        [ours, theirs].iter().for_each(|line| _ = project.run(line));
        let times = project.race(100, &[ours, theirs]);
        let (ours, theirs) = (times[0].0, times[1].0);
        let met = theirs / ours >= least;
        println!(
            "{job:<14}{ours:>12.2}{theirs:>10.2}{:>12.2}  {}",
            theirs / ours,
            verdict(&format!("{least}x"), met)
        );
        met
    });
    !met.contains(&false)
}
