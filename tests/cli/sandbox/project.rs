//! A project directory in a temporary HOME, with its files and its cleared environment.

use std::fs;
use std::io::Write;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::{Arc, LazyLock};

use tempfile::TempDir;

use super::output::Run;

/// The path of the real interpreter. A version manager's shim would not work in another HOME.
static PYTHON: LazyLock<String> = LazyLock::new(|| {
    let output = Command::new("python3").args(["-c", "import sys; print(sys.executable)"]).output();
    String::from_utf8(output.expect("python3 is on PATH").stdout).unwrap().trim().to_owned()
});

/// A project for one test. Dropping it stops the project's services.
pub struct Sandbox {
    _temporary: Arc<TempDir>,
    pub home: PathBuf,
    /// The directory that commands run in. File paths are relative to it.
    pub dir: PathBuf,
}

impl Sandbox {
    /// An empty directory that is not a repository yet.
    pub fn empty() -> Self {
        let temporary = tempfile::tempdir().unwrap();
        let home = temporary.path().canonicalize().unwrap();
        for directory in ["bin", "project"] {
            fs::create_dir(home.join(directory)).unwrap();
        }
        symlink(env!("CARGO_BIN_EXE_git-env"), home.join("bin/git-env")).unwrap();
        symlink(&*PYTHON, home.join("bin/python3")).unwrap();
        Self { _temporary: Arc::new(temporary), dir: home.join("project"), home }
    }

    /// A repository with no commit and no git identity, whose ignored `.env` contains `env`.
    pub fn new(env: &str) -> Self {
        Self::with_init_options(&[], env)
    }

    /// Like [`Sandbox::new`], with extra options for `git init`.
    pub fn with_init_options(options: &[&str], env: &str) -> Self {
        let sandbox = Self::empty();
        let init = sandbox.command("git").args(["init", "-q", "-b", "main"]).args(options).output();
        Run::from(init.unwrap()).exits(0);
        sandbox.write(".gitignore", ".env\n.env*.local\n");
        sandbox.write(".env", env);
        sandbox
    }

    /// A sandbox with the same HOME, whose commands run in another directory.
    pub fn at(&self, directory: impl AsRef<Path>) -> Self {
        Self {
            _temporary: Arc::clone(&self._temporary),
            home: self.home.clone(),
            dir: self.dir.join(directory),
        }
    }

    /// A command with a cleared environment, no stdin, and the `git-env` under test first on PATH.
    pub fn command(&self, program: &str) -> Command {
        let path = format!("{}/bin:{}", self.home.display(), std::env::var("PATH").unwrap());
        let mut command = Command::new(program);
        command.current_dir(&self.dir).env_clear().env("HOME", &self.home).env("PATH", path);
        // No test may reach a real container engine.
        command.env("DOCKER_HOST", format!("unix://{}/docker.sock", self.home.display()));
        command.env("GIT_CONFIG_NOSYSTEM", "1").env("TZ", "UTC").stdin(Stdio::null());
        command
    }

    /// Writes a file, and creates its parent directories if they are missing.
    pub fn write(&self, path: &str, content: impl AsRef<[u8]>) {
        let path = self.dir.join(path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, content).unwrap();
    }

    /// Adds to the end of a file, and creates the file if it is missing.
    #[track_caller]
    pub fn append(&self, path: &str, content: impl AsRef<[u8]>) {
        let file = fs::File::options().create(true).append(true).open(self.dir.join(path));
        file.unwrap().write_all(content.as_ref()).unwrap();
    }

    /// Removes a file or a symlink, which must exist.
    #[track_caller]
    pub fn remove(&self, path: &str) {
        fs::remove_file(self.dir.join(path)).unwrap();
    }

    #[track_caller]
    pub fn read(&self, path: &str) -> String {
        fs::read_to_string(self.dir.join(path)).unwrap()
    }

    /// Whether the path exists. A broken symlink counts as existing.
    pub fn has(&self, path: &str) -> bool {
        self.dir.join(path).symlink_metadata().is_ok()
    }

    /// The permission bits of a file.
    pub fn mode(&self, path: &str) -> u32 {
        self.dir.join(path).metadata().unwrap().permissions().mode() & 0o777
    }
}

impl Drop for Sandbox {
    fn drop(&mut self) {
        if self.has(".git/env/services") {
            // The test may have left invalid settings, which would make `service stop` fail.
            _ = fs::remove_file(self.dir.join(".git-env.toml"));
            _ = self.command("git").args(["env", "service", "stop"]).output();
        }
    }
}
