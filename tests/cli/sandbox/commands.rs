//! Runs commands in a sandbox. A method whose name starts with `try_` accepts any exit status.
//! The other methods fail the test unless the command succeeds.

use std::process::{Child, Stdio};

use serde_json::Value;

use super::output::Run;
use super::project::Sandbox;

/// Git options that set an author for one command.
const IDENTITY: [&str; 4] = ["-c", "user.name=test", "-c", "user.email=test@example.com"];

impl Sandbox {
    /// Runs a program directly, without a shell.
    #[track_caller]
    pub fn run<'a>(&self, program: &str, arguments: impl AsRef<[&'a str]>) -> Run {
        self.try_run(program, arguments).exits(0)
    }

    #[track_caller]
    pub fn try_run<'a>(&self, program: &str, arguments: impl AsRef<[&'a str]>) -> Run {
        match self.command(program).args(arguments.as_ref()).output() {
            Ok(output) => output.into(),
            Err(error) => panic!("cannot run {program}: {error}"),
        }
    }

    #[track_caller]
    pub fn git_env<'a>(&self, arguments: impl AsRef<[&'a str]>) -> Run {
        self.try_git_env(arguments).exits(0)
    }

    pub fn try_git_env<'a>(&self, arguments: impl AsRef<[&'a str]>) -> Run {
        self.try_git([&["env"], arguments.as_ref()].concat())
    }

    /// Runs `git env --json` with these arguments, and parses its output.
    #[track_caller]
    pub fn git_env_json<'a>(&self, arguments: impl AsRef<[&'a str]>) -> Value {
        self.git_env([&["--json"], arguments.as_ref()].concat()).json()
    }

    #[track_caller]
    pub fn git<'a>(&self, arguments: impl AsRef<[&'a str]>) -> Run {
        self.try_git(arguments).exits(0)
    }

    pub fn try_git<'a>(&self, arguments: impl AsRef<[&'a str]>) -> Run {
        self.try_run("git", arguments)
    }

    /// Runs git with a user name and email address, which `commit` and `merge` require.
    #[track_caller]
    pub fn git_with_identity<'a>(&self, arguments: impl AsRef<[&'a str]>) -> Run {
        self.try_git_with_identity(arguments).exits(0)
    }

    pub fn try_git_with_identity<'a>(&self, arguments: impl AsRef<[&'a str]>) -> Run {
        self.try_git([&IDENTITY, arguments.as_ref()].concat())
    }

    /// Runs a shell script. Use it only for pipes, redirection, variables and globs.
    #[track_caller]
    pub fn sh(&self, script: &str) -> Run {
        self.try_sh(script).exits(0)
    }

    pub fn try_sh(&self, script: &str) -> Run {
        self.try_run("sh", ["-c", script])
    }

    /// The unmasked value of a variable.
    #[track_caller]
    pub fn get(&self, key: &str) -> String {
        self.get_with([key])
    }

    /// The unmasked value that `git env get` prints for these arguments.
    #[track_caller]
    pub fn get_with<'a>(&self, arguments: impl AsRef<[&'a str]>) -> String {
        let output = self.git_env([&["get"], arguments.as_ref(), &["--reveal"]].concat());
        output.stdout.strip_suffix('\n').unwrap().to_owned()
    }

    /// Starts `git-env` directly and not through git, so that a signal to the child reaches it.
    pub fn spawn(&self, arguments: &[&str]) -> Child {
        let mut command = self.command(env!("CARGO_BIN_EXE_git-env"));
        command.args(arguments).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap()
    }

    #[track_caller]
    pub fn commit_all(&self) {
        self.git(["add", "-A"]);
        self.git_with_identity(["commit", "-q", "--allow-empty", "-m", "work"]);
    }

    /// The uncompressed content of every git object in the repository, reachable or not.
    pub fn git_objects(&self) -> Vec<u8> {
        let mut git = self.command("git");
        git.args(["cat-file", "--batch-all-objects", "--batch"]).output().unwrap().stdout
    }

    /// Each problem that `git env check` reports, as `SEVERITY FILE:LINE VARIABLE RULE`.
    #[track_caller]
    pub fn check_problems(&self, options: &[&str]) -> Vec<String> {
        let report = self.try_git_env([&["check", "--json"], options].concat()).json();
        let describe = |problem: &Value| {
            let [severity, file, line, variable, rule] =
                ["severity", "file", "line", "variable", "rule"].map(|field| &problem[field]);
            format!("{severity} {file}:{line} {variable} {rule}").replace('"', "")
        };
        report["problems"].as_array().unwrap().iter().map(describe).collect()
    }
}
