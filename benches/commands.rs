//! Times whole commands, as a user types them, beside `git status` in the same repository.
//!
//! The commands take turns, so that a busy moment on the machine slows them all alike.

use std::path::Path;
use std::process::{Command, ExitCode, Stdio};
use std::time::{Duration, Instant};

const VARIABLES: usize = 50;
const ROUNDS: usize = 300;

struct Project {
    home: tempfile::TempDir,
}

impl Project {
    /// Twenty committed files, and an ignored `.env` in which every fifth variable is a secret.
    fn new() -> Self {
        // Not in the system's temporary folder, which may be in memory, where fsync is free.
        let project = Self { home: tempfile::tempdir_in(env!("CARGO_TARGET_TMPDIR")).unwrap() };
        let write =
            |name: &str, text: &str| std::fs::write(project.root().join(name), text).unwrap();
        std::fs::create_dir_all(project.root().join("src")).unwrap();
        (0..19).for_each(|n| write(&format!("src/file{n}.txt"), "text\n"));
        write(".gitignore", ".env\n");
        let variable = |n: usize| match n % 5 {
            0 => format!("SERVICE_{n}_TOKEN={}\n", &blake3::hash(&n.to_le_bytes()).to_hex()[..40]),
            1 => format!("SERVICE_{n}_URL=https://service{n}.example.com/api/v1\n"),
            _ => format!("SETTING_{n}=value{n}\n"),
        };
        write(".env", &(0..VARIABLES).map(variable).collect::<String>());
        for command in
            ["init -q", "add .", "-c user.name=b -c user.email=b@example.com commit -qm b"]
        {
            project.time(command);
        }
        project
    }

    fn root(&self) -> std::path::PathBuf {
        self.home.path().join("project")
    }

    fn time(&self, arguments: &str) -> Duration {
        let programs = Path::new(env!("CARGO_BIN_EXE_git-env")).parent().unwrap();
        let path = format!("{}:{}", programs.display(), std::env::var("PATH").unwrap());
        let mut git = Command::new("git");
        git.args(arguments.split(' ')).current_dir(self.root()).env_clear();
        git.env("HOME", self.home.path()).env("PATH", path).env("GIT_CONFIG_NOSYSTEM", "1");
        git.stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::null());
        let start = Instant::now();
        assert!(git.status().unwrap().success(), "git {arguments}");
        start.elapsed()
    }

    /// The median and the 95th percentile of each command, in milliseconds. `{}` is the round.
    fn race<const N: usize>(&self, commands: [&str; N]) -> [(f64, f64); N] {
        let mut times = commands.map(|_| Vec::new());
        for round in 0..ROUNDS {
            for (command, times) in commands.iter().zip(&mut times) {
                times.push(self.time(&command.replace("{}", &round.to_string())));
            }
        }
        times.map(|mut times| {
            times.sort();
            let at = |percent: usize| times[times.len() * percent / 100].as_secs_f64() * 1000.0;
            (at(50), at(95))
        })
    }
}

fn main() -> ExitCode {
    let project = Project::new();
    // A project in use has an index of past secrets, which `get` and `list` read.
    project.time("env snapshot create");
    let [floor, dispatch, get, list] =
        project.race(["status", "env --version", "env get SERVICE_1_URL", "env list"]);
    let [set] = project.race(["env set SERVICE_0_TOKEN=round-{}-of-the-benchmark --apply"]);

    println!("{VARIABLES} variables, {ROUNDS} rounds");
    println!("{:<22}{:>10}{:>10}{:>14}  target", "", "median ms", "p95 ms", "x git status");
    let mut all_met = true;
    for (name, (median, p95), target) in [
        ("git status", floor, None),
        ("git env --version", dispatch, None),
        ("git env get", get, Some(("2x", 2.0 * floor.0))),
        ("git env list", list, Some(("2x", 2.0 * floor.0))),
        ("git env set --apply", set, Some(("100 ms", 100.0))),
    ] {
        let met = target.is_none_or(|(_, most)| median <= most);
        let verdict =
            target.map(|(name, _)| format!("{name}: {}", if met { "met" } else { "MISSED" }));
        let (ratio, verdict) = (median / floor.0, verdict.unwrap_or_default());
        println!("{name:<22}{median:>10.2}{p95:>10.2}{ratio:>14.2}  {verdict}");
        all_met &= met;
    }
    if all_met { ExitCode::SUCCESS } else { ExitCode::FAILURE }
}
