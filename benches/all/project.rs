//! A repository in a temporary HOME, and the time and memory that commands use in it.

use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::Instant;

/// The run time of one command over several rounds, in milliseconds.
#[derive(Clone, Copy)]
pub struct Timing {
    pub median: f64,
    pub p95: f64,
}

pub struct Project {
    pub home: tempfile::TempDir,
}

impl Project {
    pub fn new() -> Self {
        // Avoid the system's temporary directory: it may be in memory, where fsync takes no time.
        let project = Self { home: tempfile::tempdir_in(env!("CARGO_TARGET_TMPDIR")).unwrap() };
        project.write("../.gitconfig", "[user]\nname = b\nemail = b@example.com\n[gc]\nauto = 0\n");
        project.run("git init -q -b main");
        project
    }

    pub fn root(&self) -> PathBuf {
        self.home.path().join("project")
    }

    pub fn write(&self, name: &str, content: impl AsRef<[u8]>) {
        let path = self.root().join(name);
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::fs::write(path, content).unwrap();
    }

    /// `line` is split at spaces, and no shell is involved.
    pub fn command(&self, line: &str) -> Command {
        let programs = Path::new(env!("CARGO_BIN_EXE_git-env")).parent().unwrap();
        let path = format!("{}:{}", programs.display(), std::env::var("PATH").unwrap());
        let mut words = line.split(' ');
        let program = words.next().unwrap();
        let mut command = Command::new(if program.contains('/') {
            self.root().join(program)
        } else {
            program.into()
        });
        command.args(words).current_dir(self.root()).env_clear().env("PATH", path);
        command
            .env("HOME", self.home.path())
            .env("DOCKER_HOST", format!("unix://{}/docker.sock", self.home.path().display()))
            .env("GIT_CONFIG_NOSYSTEM", "1")
            .env("SOPS_DISABLE_VERSION_CHECK", "1");
        command.stdin(Stdio::null()).stderr(Stdio::null());
        command
    }

    /// Runs a command that must succeed, and returns its stdout.
    pub fn run(&self, line: &str) -> String {
        let output = self.command(line).output().unwrap();
        assert!(output.status.success(), "{line}");
        String::from_utf8_lossy(&output.stdout).into_owned()
    }

    /// The peak anonymous memory of the command and its descendants together, in MB. Mapped files
    /// are not counted. This reads /proc, so it works only on Linux.
    pub fn peak_memory(&self, line: &str) -> f64 {
        self.peak_memory_exiting(line, 0)
    }

    /// Like [`Project::peak_memory`], for a command that must exit with `status`.
    pub fn peak_memory_exiting(&self, line: &str, status: i32) -> f64 {
        fn process_tree_kb(pid: &str) -> u64 {
            let read = |path: String| std::fs::read_to_string(path).unwrap_or_default();
            let status = read(format!("/proc/{pid}/status"));
            let own = status.lines().find_map(|line| {
                line.strip_prefix("RssAnon:")?.trim_end_matches("kB").trim().parse().ok()
            });
            let tasks =
                std::fs::read_dir(format!("/proc/{pid}/task")).into_iter().flatten().flatten();
            let children: String =
                tasks.map(|task| read(format!("{}/children", task.path().display()))).collect();
            own.unwrap_or(0) + children.split_whitespace().map(process_tree_kb).sum::<u64>()
        }
        let mut child = self.command(line).stdout(Stdio::null()).spawn().unwrap();
        let mut peak = 0;
        while child.try_wait().unwrap().is_none() {
            peak = peak.max(process_tree_kb(&child.id().to_string()));
            std::thread::sleep(std::time::Duration::from_micros(300));
        }
        assert_eq!(child.wait().unwrap().code(), Some(status), "{line:.80}");
        peak as f64 / 1000.0
    }

    /// Times each command. The commands alternate, so that other load on the machine slows them
    /// equally. `{}` in a command is replaced by the number of the round.
    pub fn time_commands(&self, rounds: usize, lines: &[&str]) -> Vec<Timing> {
        let mut times = vec![Vec::new(); lines.len()];
        for round in 0..rounds {
            for (line, times) in lines.iter().zip(&mut times) {
                let mut command = self.command(&line.replace("{}", &round.to_string()));
                let start = Instant::now();
                let status = command.stdout(Stdio::null()).status().unwrap();
                times.push(start.elapsed().as_secs_f64() * 1000.0);
                // Our scanner exits with 1 when it finds a secret. Peers have their own statuses.
                assert!(!line.contains("git") || matches!(status.code(), Some(0 | 1)), "{line}");
            }
        }
        let summary = |mut times: Vec<f64>| {
            times.sort_by(f64::total_cmp);
            Timing { median: times[times.len() / 2], p95: times[times.len() * 95 / 100] }
        };
        times.into_iter().map(summary).collect()
    }
}

/// Whether the program of a command line is installed.
pub fn is_on_path(line: &str) -> bool {
    let program = line.split(' ').next().unwrap();
    std::env::split_paths(&std::env::var_os("PATH").unwrap())
        .any(|directory| directory.join(program).is_file())
}
