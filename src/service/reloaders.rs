//! Finds the reloaders among a service's processes, and their workers.
//!
//! A reloader, such as nodemon, runs the app in a worker process and starts it again when a file
//! changes. It keeps running when the app crashes, so its own survival proves nothing.

use std::collections::BTreeSet;
use std::time::Duration;

use super::programs::{Role, name_of, role_of};
use crate::process::{Activity, activity_of, arguments_of};
use crate::value::Value;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Reloader {
    /// Runs any command, which may also be a build step that ends normally. `delay` is how long it
    /// is set to wait between a change and the restart.
    Command { delay: Duration },
    /// Its worker is a server, and never ends normally. The reloader itself holds the socket.
    Uvicorn,
    /// Its worker survives a crash, which ends only the server's thread.
    Django,
}

/// One process of a service.
pub struct Member {
    pub pid: i32,
    pub activity: Activity,
    pub reloader: Option<Reloader>,
    /// The name of its program or script.
    pub name: String,
    role: Role,
    arguments: Vec<Value>,
}

impl Member {
    fn read(pid: i32) -> Option<Self> {
        let arguments = arguments_of(pid);
        Some(Self {
            pid,
            activity: activity_of(pid)?,
            reloader: reloader_of(&arguments),
            name: name_of(&arguments),
            role: role_of(&arguments),
            arguments,
        })
    }

    /// Python starts this helper just before its first `multiprocessing` worker, and keeps it.
    pub fn is_resource_tracker(&self) -> bool {
        let is_tracker = |word: &Value| word.expose().contains("multiprocessing.resource_tracker");
        self.arguments.iter().any(is_tracker)
    }

    /// Whether the process only assists its parent, and never is the app.
    pub fn is_helper(&self) -> bool {
        let is_compiler = self.name == "esbuild"
            && self.arguments.iter().any(|word| word.expose().starts_with("--service"));
        is_compiler || self.is_resource_tracker()
    }

    /// Whether uvicorn is told to serve on something other than a TCP port of its own.
    pub fn may_use_unix_socket(&self) -> bool {
        let is_option = |word: &str| word.starts_with("--uds") || word.starts_with("--fd");
        self.arguments.iter().map(Value::expose).any(is_option)
    }

    /// Whether the program does nothing but start other programs.
    pub fn is_launcher(&self) -> bool {
        ["npm", "npx", "pnpm", "yarn", "concurrently"].contains(&&*self.name)
    }

    /// Whether the process could be the app itself, as opposed to a shell or a known tool.
    pub fn may_be_app(&self) -> bool {
        self.role == Role::Other
    }
}

/// The processes of a service at one moment.
pub struct Members(pub Vec<Member>);

impl Members {
    pub fn read(pids: &[i32]) -> Self {
        Self(pids.iter().copied().filter_map(Member::read).collect())
    }

    pub fn children(&self, pid: i32) -> impl Iterator<Item = &Member> {
        self.0.iter().filter(move |member| member.activity.parent == pid)
    }

    /// The child that a reloader runs at the moment.
    pub fn worker_of(&self, pid: i32) -> Option<&Member> {
        self.children(pid).find(|child| !child.is_helper())
    }

    pub fn parent_of(&self, member: &Member) -> Option<&Member> {
        self.0.iter().find(|parent| parent.pid == member.activity.parent)
    }

    /// `member` and its ancestors within the service.
    pub fn with_ancestors<'a>(&'a self, member: &'a Member) -> impl Iterator<Item = &'a Member> {
        // The limit ends the walk even if reused pids make the parent links form a cycle.
        std::iter::successors(Some(member), |member| self.parent_of(member)).take(self.0.len())
    }

    /// The pids in `roots`, and those of their descendants.
    pub fn with_descendants(&self, roots: &BTreeSet<i32>) -> BTreeSet<i32> {
        let is_below =
            |member: &&Member| self.with_ancestors(member).any(|above| roots.contains(&above.pid));
        self.0.iter().filter(is_below).map(|member| member.pid).collect()
    }
}

fn reloader_of(arguments: &[Value]) -> Option<Reloader> {
    let words: Vec<_> = arguments.iter().map(Value::expose).collect();
    let has = |word| words.contains(&word);
    let command = Reloader::Command { delay: Duration::ZERO };
    if is_node_watch(&words) {
        return Some(command);
    }
    match &*name_of(arguments) {
        "nodemon" => Some(Reloader::Command { delay: nodemon_delay(&words).unwrap_or_default() }),
        "air" | "cargo-watch" | "node-dev" | "ts-node-dev" | "tsnd" | "watchexec"
        | "watchfiles" => Some(command),
        "tsx" if has("watch") => Some(command),
        "cli" if has("watch") && words.iter().any(|word| word.contains("/tsx/")) => Some(command),
        "nest" if has("start") && (has("--watch") || has("-w")) => Some(command),
        "uvicorn" if has("--reload") => Some(Reloader::Uvicorn),
        "fastapi" if has("dev") && !has("--no-reload") => Some(Reloader::Uvicorn),
        "manage" | "django" | "django-admin" if has("runserver") && !has("--noreload") => {
            Some(Reloader::Django)
        }
        _ => None,
    }
}

/// Whether node itself is given `--watch`. After the script's name, the option is the script's.
fn is_node_watch(words: &[&str]) -> bool {
    const TAKE_A_VALUE: &[&str] =
        &["-r", "--require", "--import", "--loader", "--env-file", "--env-file-if-exists"];
    let mut words = words.iter();
    if words.next().and_then(|program| program.rsplit('/').next()) != Some("node") {
        return false;
    }
    while let Some(option) = words.next().filter(|word| word.starts_with('-')) {
        if *option == "--watch" || option.starts_with("--watch-path") {
            return true;
        }
        if TAKE_A_VALUE.contains(option) {
            words.next();
        }
    }
    false
}

fn nodemon_delay(words: &[&str]) -> Option<Duration> {
    let option = words.iter().position(|word| ["--delay", "-d"].contains(word))?;
    let text = words.get(option + 1)?;
    let seconds = match text.strip_suffix("ms") {
        Some(milliseconds) => milliseconds.parse::<f64>().ok()? / 1000.0,
        None => text.parse().ok()?,
    };
    Duration::try_from_secs_f64(seconds).ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_reloader_is_recognised_by_its_arguments() {
        let command = |delay| Some(Reloader::Command { delay: Duration::from_millis(delay) });
        for (line, reloader) in [
            ("node /a/node_modules/.bin/nodemon a.js", command(0)),
            ("node /a/nodemon/bin/nodemon.js --delay 2.5 a.js", command(2500)),
            ("nodemon -d 300ms a.js", command(300)),
            ("/usr/bin/node -r dotenv/config --watch a.js", command(0)),
            ("node /a/node_modules/tsx/dist/cli.mjs watch a.ts", command(0)),
            ("node /a/node_modules/.bin/tsc --watch", None),
            ("node /a/node_modules/.bin/tsx a.ts", None),
            ("python3 -m uvicorn a:b --reload", Some(Reloader::Uvicorn)),
            ("python3 /a/bin/uvicorn a:b", None),
            ("python3 manage.py runserver", Some(Reloader::Django)),
            ("python3 manage.py runserver --noreload", None),
            ("python3 manage.py migrate", None),
        ] {
            let arguments: Vec<_> = line.split(' ').map(Value::new).collect();
            assert_eq!(reloader_of(&arguments), reloader, "{line}");
        }
    }
}
