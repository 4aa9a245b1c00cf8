//! A project in a temporary HOME, and ways to run commands in it.

use std::fs;
use std::io::{Read, Write};
use std::net::{TcpListener, TcpStream};
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Output, Stdio};
use std::sync::atomic::{AtomicU16, Ordering};
use std::sync::{Arc, LazyLock};
use std::time::{Duration, Instant};

use serde_json::Value;
use tempfile::TempDir;

/// The interpreter itself: a version manager's shim would not work in another HOME.
static PYTHON: LazyLock<String> = LazyLock::new(|| {
    let output = Command::new("python3").args(["-c", "import sys; print(sys.executable)"]).output();
    String::from_utf8(output.expect("python3 is on PATH").stdout).unwrap().trim().to_owned()
});

pub struct Sandbox {
    _temporary: Arc<TempDir>,
    pub home: PathBuf,
    /// The folder that commands run in.
    pub dir: PathBuf,
}

pub struct Run {
    pub code: i32,
    pub stdout: String,
    pub stderr: String,
}

impl From<Output> for Run {
    fn from(output: Output) -> Self {
        let text = |bytes: &[u8]| String::from_utf8_lossy(bytes).into_owned();
        Self {
            code: output.status.code().unwrap_or(-1),
            stdout: text(&output.stdout),
            stderr: text(&output.stderr),
        }
    }
}

impl Run {
    pub fn all(&self) -> String {
        format!("{}{}", self.stdout, self.stderr)
    }

    #[track_caller]
    pub fn exits(self, code: i32) -> Self {
        assert_eq!(self.code, code, "{}", self.all());
        self
    }

    #[track_caller]
    pub fn says(self, text: &str) -> Self {
        assert!(self.all().contains(text), "{text:?} is not in:\n{}", self.all());
        self
    }

    #[track_caller]
    pub fn json(&self) -> Value {
        serde_json::from_str(&self.stdout).unwrap_or_else(|_| panic!("not JSON:\n{}", self.all()))
    }
}

impl Sandbox {
    /// A folder that is not a repository yet.
    pub fn bare() -> Self {
        let temporary = tempfile::tempdir().unwrap();
        let home = temporary.path().canonicalize().unwrap();
        for folder in ["bin", "project"] {
            fs::create_dir(home.join(folder)).unwrap();
        }
        symlink(env!("CARGO_BIN_EXE_git-env"), home.join("bin/git-env")).unwrap();
        symlink(&*PYTHON, home.join("bin/python3")).unwrap();
        Self { _temporary: Arc::new(temporary), dir: home.join("project"), home }
    }

    /// A repository with no commit and no git identity, whose ignored `.env` holds `env`.
    pub fn new(env: &str) -> Self {
        Self::with_init("", env)
    }

    pub fn with_init(options: &str, env: &str) -> Self {
        let sandbox = Self::bare();
        sandbox.ok(&format!("git init -q -b main {options}"));
        sandbox.write(".gitignore", ".env\n.env*.local\n");
        sandbox.write(".env", env);
        sandbox
    }

    /// Also declares the test server as `web`, on a port of its own, which is returned.
    pub fn with_server(env: &str) -> (Self, u16) {
        let port = free_port();
        let sandbox = Self::new(&format!("PORT={port}\n{env}"));
        sandbox.write("server.py", include_str!("../data/server.py"));
        sandbox.declare(r#"ready = { type = "http", url = "http://127.0.0.1:${PORT}/health" }"#);
        (sandbox, port)
    }

    /// Declares `web` with these further settings. A shell stays between it and git env, as npm would.
    pub fn declare(&self, settings: &str) {
        self.write(
            ".git-env.toml",
            format!("[services.web]\ncommand = \"python3 server.py; exit $?\"\n{settings}\n"),
        );
    }

    /// The same HOME, seen from another folder.
    pub fn at(&self, folder: impl AsRef<Path>) -> Self {
        Self {
            _temporary: Arc::clone(&self._temporary),
            home: self.home.clone(),
            dir: self.dir.join(folder),
        }
    }

    pub fn command(&self, program: &str) -> Command {
        let path = format!("{}/bin:{}", self.home.display(), std::env::var("PATH").unwrap());
        let mut command = Command::new(program);
        command.current_dir(&self.dir).env_clear().env("HOME", &self.home).env("PATH", path);
        command.env("GIT_CONFIG_NOSYSTEM", "1").env("TZ", "UTC").stdin(Stdio::null());
        command
    }

    /// Runs a line of shell.
    pub fn sh(&self, script: &str) -> Run {
        self.command("sh").args(["-c", script]).output().unwrap().into()
    }

    #[track_caller]
    pub fn ok(&self, script: &str) -> Run {
        self.sh(script).exits(0)
    }

    #[track_caller]
    pub fn json(&self, arguments: &str) -> Value {
        self.ok(&format!("git env --json {arguments}")).json()
    }

    #[track_caller]
    pub fn get(&self, key: &str) -> String {
        self.ok(&format!("git env get {key} --reveal"))
            .stdout
            .strip_suffix('\n')
            .unwrap()
            .to_owned()
    }

    /// Starts the binary itself, so that a signal to the child reaches it.
    pub fn spawn(&self, arguments: &[&str]) -> Child {
        let mut command = self.command(env!("CARGO_BIN_EXE_git-env"));
        command.args(arguments).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap()
    }

    /// `git ARGUMENTS`, with an identity for that one command.
    pub fn git(&self, arguments: &str) -> Run {
        self.sh(&format!("git -c user.name=test -c user.email=test@example.com {arguments}"))
    }

    pub fn commit_all(&self) {
        self.ok("git add -A");
        self.git("commit -q --allow-empty -m work").exits(0);
    }

    /// Each command with what it printed, with ids, times and temporary paths made constant.
    pub fn transcript(&self, scripts: &[&str]) -> String {
        let step = |script: &&str| {
            let run = self.sh(&format!("exec 2>&1; {script}"));
            let exit = if run.code == 0 { String::new() } else { format!("[exit {}]\n", run.code) };
            format!("$ {script}\n{}{exit}", run.stdout)
        };
        let text =
            scripts.iter().map(step).collect::<String>().replace(self.home.to_str().unwrap(), "~");
        let variable = [
            (r"env-snap-[0-9]{8}-[0-9]{6}-[0-9a-f]{4}", "SNAPSHOT"),
            (r"[0-9]{8}-[0-9]{6}[-.][0-9a-f]{6,8}", "ID"),
            (r"[0-9-]{10} [0-9:]{8}", "TIME"),
            (r"\b[0-9a-f]{12}-[0-9]\b", "FINGERPRINT"),
            (r"pid [0-9]+( -> [0-9]+)?", "pid N"),
            (r"in [0-9]+\.[0-9]s", "in Ns"),
        ];
        variable.iter().fold(text, |text, (pattern, name)| {
            regex::bytes::RegexBuilder::new(pattern)
                .unicode(false)
                .build()
                .map(|pattern| {
                    String::from_utf8(
                        pattern.replace_all(text.as_bytes(), name.as_bytes()).into_owned(),
                    )
                    .unwrap()
                })
                .unwrap()
        })
    }

    pub fn write(&self, path: &str, content: impl AsRef<[u8]>) {
        let path = self.dir.join(path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, content).unwrap();
    }

    #[track_caller]
    pub fn read(&self, path: &str) -> String {
        fs::read_to_string(self.dir.join(path)).unwrap()
    }

    pub fn has(&self, path: &str) -> bool {
        self.dir.join(path).symlink_metadata().is_ok()
    }

    pub fn mode(&self, path: &str) -> u32 {
        self.dir.join(path).metadata().unwrap().permissions().mode() & 0o777
    }

    /// Every object in the repository, reachable or not, inflated.
    pub fn objects(&self) -> Vec<u8> {
        self.command("git")
            .args(["cat-file", "--batch-all-objects", "--batch"])
            .output()
            .unwrap()
            .stdout
    }
}

impl Drop for Sandbox {
    fn drop(&mut self) {
        if self.has(".git/env/services") {
            self.sh("rm -f .git-env.toml; git env service stop");
        }
    }
}

/// A port that nothing listens on. They are counted off below the range that the system hands out
/// by itself, so that no other test's connection can take one before its server does.
pub fn free_port() -> u16 {
    static NEXT: AtomicU16 = AtomicU16::new(0);
    let block = 10_000 + (std::process::id() % 200) as u16 * 100;
    let ports = std::iter::repeat_with(|| block + NEXT.fetch_add(1, Ordering::Relaxed));
    ports.take(1000).find(|port| TcpListener::bind(("127.0.0.1", *port)).is_ok()).unwrap()
}

/// What the test server says to `/name`, or `None` if nothing answers.
pub fn ask(port: u16, name: &str) -> Option<String> {
    let mut stream = TcpStream::connect(("127.0.0.1", port)).ok()?;
    write!(stream, "GET /{name} HTTP/1.0\r\n\r\n").ok()?;
    let mut response = String::new();
    stream.read_to_string(&mut response).ok()?;
    Some(response.split_once("\r\n\r\n")?.1.to_owned())
}

#[track_caller]
pub fn wait_until(what: &str, mut condition: impl FnMut() -> bool) {
    let start = Instant::now();
    while !condition() {
        assert!(start.elapsed() < Duration::from_secs(60), "gave up waiting until {what}");
        std::thread::sleep(Duration::from_millis(10));
    }
}

/// The given field of each element of a JSON list.
pub fn column(list: &Value, field: &str) -> Vec<Value> {
    list.as_array().unwrap().iter().map(|element| element[field].clone()).collect()
}

/// Every regular file below `folder`.
pub fn files_under(folder: &Path) -> Vec<PathBuf> {
    let entries = fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
    entries.flat_map(|path| if path.is_dir() { files_under(&path) } else { vec![path] }).collect()
}

pub fn holds(bytes: &[u8], text: &str) -> bool {
    memchr::memmem::find(bytes, text.as_bytes()).is_some()
}

/// `length` characters that look random and depend only on `seed`. Tokens are put together from
/// these when a test runs, so that the repository passes its own scan.
pub fn noise(seed: &str, alphabet: &str, length: usize) -> String {
    let mut bytes = vec![0; length];
    blake3::Hasher::new().update(seed.as_bytes()).finalize_xof().fill(&mut bytes);
    bytes
        .iter()
        .map(|byte| char::from(alphabet.as_bytes()[usize::from(*byte) % alphabet.len()]))
        .collect()
}

pub const BASE62: &str = "0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz";

/// With the checksum that a real one has.
pub fn github_token(seed: &str) -> String {
    let body = noise(seed, BASE62, 30);
    let sum = u64::from(crc32fast::hash(body.as_bytes()));
    let digit = |place| char::from(BASE62.as_bytes()[(sum / 62u64.pow(place) % 62) as usize]);
    format!("ghp_{body}{}", (0..6).rev().map(digit).collect::<String>())
}

pub fn private_key(seed: &str) -> String {
    let lines: Vec<_> = (0..4).map(|line| noise(&format!("{seed}{line}"), BASE62, 64)).collect();
    let kind = "RSA PRIVATE KEY";
    format!("-----BEGIN {kind}-----\n{}\n-----END {kind}-----", lines.join("\n"))
}

/// Each problem of `git env check ARGUMENTS`, as `SEVERITY FILE:LINE VARIABLE RULE`.
pub fn problems(project: &Sandbox, arguments: &str) -> Vec<String> {
    let report = project.sh(&format!("git env check --json {arguments}")).json();
    let line = |p: &Value| {
        format!("{} {}:{} {} {}", p["severity"], p["file"], p["line"], p["variable"], p["rule"])
            .replace('"', "")
    };
    report["problems"].as_array().unwrap().iter().map(line).collect()
}

/// Values that a shell, a dotenv loader or JSON could take for something else.
pub const HOSTILE: [&str; 9] = [
    "$(touch pwned)",
    "`touch pwned`",
    "it's \"x\"; touch pwned #",
    "two\nlines\n",
    "${HOME} $PATH",
    "back\\slash\\",
    "  ",
    "-n *",
    "\u{e9}\u{1f510}\t!!",
];
