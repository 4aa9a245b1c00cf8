//! What a process is, told from its arguments.

use crate::value::Value;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    /// An editor, a language server, a browser or the like: never a service, nor part of one.
    Tool,
    /// It would start its child again, or end with it, or is stepping through it.
    Supervisor,
    Shell,
    /// It runs a service on the user's behalf, and is restarted with it.
    Wrapper,
    /// A program from npm: a wrapper if it is one of the project's own packages.
    Package,
    Other,
}

#[rustfmt::skip]
const TOOLS: &[&str] = &[
    "adb", "aider", "chrome", "chromium", "clangd", "claude", "code", "code-server", "codex", "codium", "cursor",
    "electron", "emacs", "firefox", "gemini", "git", "git-env", "goland", "gopls", "gvim", "helix", "hx", "idea",
    "ipykernel_launcher", "jdtls", "jest", "jupyter", "jupyter-lab", "jupyter-notebook", "kubectl", "mocha", "nano",
    "nvim", "opencode", "playwright", "pycharm", "pylsp", "pyright", "pytest", "rust-analyzer", "sccache", "screen",
    "solargraph", "ssh", "sshd", "subl", "sublime_text", "tmux", "tsserver", "vi", "vim", "vitest", "webstorm",
    "windsurf", "xdg-open", "zed",
];
/// In any argument.
#[rustfmt::skip]
const TOOL_MARKS: &[&str] = &[
    "language-server", "languageserver", "langserver", "-lsp", "/.vscode", "/.cursor-server", "/JetBrains/",
    "com.intellij", "org.eclipse.jdt", "GradleDaemon", "KotlinCompileDaemon", "/claude-code/",
];
const DEBUGGERS: &[&str] =
    &["debugpy", "dlv", "gdb", "gdbserver", "lldb", "lldb-server", "pydevd", "rdbg", "strace"];
#[rustfmt::skip]
const SUPERVISORS: &[&str] = &[
    "circusd", "containerd-shim", "foreman", "forego", "forever", "goreman", "hivemind", "honcho", "monit", "mprocs",
    "nf", "overmind", "pm2", "pm2-runtime", "process-compose", "runsv", "s6-supervise", "supervisord", "tilt",
];
const SHELLS: &[&str] =
    &["ash", "bash", "csh", "dash", "fish", "ksh", "nu", "pwsh", "sh", "tcsh", "zsh"];
#[rustfmt::skip]
const WRAPPERS: &[&str] = &[
    "air", "bun", "bundle", "cargo", "cargo-watch", "concurrently", "cross-env", "deno", "dotenv", "dotenvx", "dotnet",
    "env-cmd", "go", "gradle", "gradlew", "just", "lerna", "make", "mise", "mvn", "mvnw", "nodemon", "npm",
    "npm-run-all", "npx", "nx", "pdm", "pipenv", "pnpm", "poetry", "run-p", "run-s", "task", "ts-node-dev", "tsx",
    "turbo", "uv", "watchexec", "watchfiles", "yarn",
];
#[rustfmt::skip]
const KINDS: &[(&str, &[&str])] = &[
    ("node", &["node", "nodejs", "npm", "npx", "pnpm", "yarn", "bun", "deno", "next-server", "pm2"]),
    ("python", &["python", "uv", "uvicorn", "gunicorn", "flask", "poetry"]),
    ("go", &["go", "air"]),
    ("rust", &["cargo"]),
    ("ruby", &["ruby", "rails", "bundle", "puma"]),
    ("java", &["java", "mvn", "mvnw", "gradle", "gradlew"]),
    ("php", &["php"]),
];

/// `python` for `/usr/bin/python3.12`, `pm2` for the title `PM2 v6: God Daemon`, `sh` for `-sh`.
fn program(word: &str) -> String {
    let path =
        if word.starts_with(['/', '.']) { word } else { word.split(' ').next().unwrap_or(word) };
    let name = path
        .rsplit('/')
        .next()
        .unwrap_or(path)
        .trim_start_matches('-')
        .trim_end_matches(':')
        .to_lowercase();
    let name = [".js", ".cjs", ".mjs", ".py", ".rb"]
        .iter()
        .find_map(|ending| name.strip_suffix(ending))
        .unwrap_or(&name);
    let unversioned = name.trim_end_matches(|c: char| c.is_ascii_digit() || c == '.');
    if ["python", "ruby", "php"].contains(&unversioned) { unversioned } else { name }.to_owned()
}

/// The program, or if that is an interpreter, the script or module that it runs.
pub fn name_of(arguments: &[Value]) -> String {
    let first = arguments.first().map_or(String::new(), |first| program(first.expose()));
    let script =
        arguments.iter().skip(1).map(Value::expose).find(|argument| !argument.starts_with('-'));
    let is_interpreter = ["node", "nodejs", "python", "ruby", "perl"].contains(&&*first);
    script.filter(|script| is_interpreter && !script.is_empty()).map_or(first, program)
}

pub fn is_debugger(arguments: &[Value]) -> bool {
    DEBUGGERS.contains(&&*name_of(arguments))
        || arguments.iter().take(4).any(|argument| argument.expose().contains("/debugpy/"))
}

pub fn role_of(arguments: &[Value]) -> Role {
    let (name, words) = (name_of(arguments), || arguments.iter().map(Value::expose));
    // The project's own `code.py` is no editor.
    let is_own_script = words().skip(1).find(|word| !word.starts_with('-')).is_some_and(|script| {
        program(script) == name
            && script.rsplit('/').next().is_some_and(|file| file.contains('.'))
            && !script.contains("node_modules")
            && !script.contains("/bin/")
    });
    let is_marked = |word: &str| {
        !word.contains(' ')
            && TOOL_MARKS.iter().any(|mark| {
                word.rsplit("/node_modules/").next().is_some_and(|last| last.contains(mark))
                    || mark.starts_with('/') && word.contains(mark)
            })
    };
    let is_package = words().nth(1).is_some_and(|script| script.contains("node_modules/"));
    match name.as_str() {
        name if SHELLS.contains(&name) => Role::Shell,
        _ if is_debugger(arguments) => Role::Supervisor,
        name if TOOLS.contains(&name) && !is_own_script => Role::Tool,
        _ if TOOL_MARKS.iter().any(|mark| name.contains(mark))
            || words()
                .skip(1)
                .any(|word| word == "--stdio" || word.contains('.') && is_marked(word)) =>
        {
            Role::Tool
        }
        name if SUPERVISORS.contains(&name) && !is_own_script => Role::Supervisor,
        name if WRAPPERS.contains(&name) && !is_own_script => Role::Wrapper,
        _ if is_package => Role::Package,
        _ if words().take(2).map(program).eq(["node", "watch"]) => Role::Wrapper,
        _ => Role::Other,
    }
}

/// What a shell was given to run: a command, or a file. `None` if it takes them from a person.
pub fn script_of(arguments: &[Value]) -> Option<&str> {
    let mut words = arguments.iter().skip(1).map(Value::expose);
    loop {
        match words.next()? {
            "--rcfile" | "--init-file" | "--init-command" | "-C" | "-o" | "-O" | "+o" | "+O" => {
                _ = words.next()
            }
            "--interactive" => return None,
            word if word.starts_with("--") => {}
            word if word.starts_with('-') && word.contains(['i', 's']) => return None,
            word if word.starts_with('-') => {}
            script => return Some(script),
        }
    }
}

/// Whether a process is the user's own affair, even if a service started it.
pub fn is_bystander(arguments: &[Value]) -> bool {
    const JOBS: &[&str] = &[
        "git",
        "git-env",
        "jest",
        "kubectl",
        "mocha",
        "playwright",
        "pyright",
        "pytest",
        "ssh",
        "tsserver",
        "vitest",
    ];
    let is_driven = |argument: &Value| {
        ["--headless", "--remote-debugging", "--stdio"]
            .iter()
            .any(|flag| argument.expose().starts_with(flag))
    };
    match role_of(arguments) {
        Role::Shell => script_of(arguments).is_none(),
        Role::Tool => !JOBS.contains(&&*name_of(arguments)) && !arguments.iter().any(is_driven),
        _ => false,
    }
}

/// The language of a command's words, where one of them tells.
pub fn kind_of<'a>(words: impl IntoIterator<Item = &'a str>) -> Option<&'static str> {
    words.into_iter().find_map(|word| {
        let built = [("target/debug/", "rust"), ("target/release/", "rust"), ("/go-build", "go")];
        let (name, built) =
            (program(word), built.into_iter().find(|(place, _)| word.contains(place)));
        KINDS
            .iter()
            .find(|(_, programs)| programs.contains(&&*name))
            .map(|(kind, _)| *kind)
            .or(built.map(|(_, kind)| kind))
    })
}

/// Whether a shell's `script` runs `program` inside a loop.
pub fn loops_over(script: &str, program: &str) -> bool {
    let (mut depth, words) =
        (0u32, script.split(|c: char| c.is_whitespace() || ";&|()\"'".contains(c)));
    let mut words = words.filter(|word| !word.is_empty());
    words.any(|word| {
        match word {
            "while" | "until" | "for" => depth += 1,
            "done" | "end" => depth = depth.saturating_sub(1),
            _ => {}
        }
        depth > 0 && (self::program(word) == program || word == "$@")
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_process_is_known_by_its_arguments() {
        for (line, role) in [
            ("npm run dev", Role::Wrapper),
            ("node|/app/node_modules/.bin/turbo|dev", Role::Wrapper),
            ("/app/.venv/bin/python3|/app/.venv/bin/uvicorn|a:b|--reload", Role::Other),
            ("PM2 v6.0.1: God Daemon (/home/a/.pm2)", Role::Supervisor),
            ("python3|-m|debugpy|--listen|5678|a.py", Role::Supervisor),
            ("-zsh", Role::Shell),
            ("/usr/bin/nvim|--listen|127.0.0.1:1", Role::Tool),
            ("node|/a/node_modules/.bin/typescript-language-server", Role::Tool),
            ("node|/home/a/.vscode-server/bin/server-main.js", Role::Tool),
            ("java|-cp|x.jar|org.gradle.launcher.daemon.bootstrap.GradleDaemon", Role::Tool),
            ("python3|code.py", Role::Other),
            ("python3|-m|http.server", Role::Other),
            ("target/debug/api", Role::Other),
        ] {
            assert_eq!(
                role_of(&line.split('|').map(Value::new).collect::<Vec<_>>()),
                role,
                "{line}"
            );
        }
        for (line, script) in [
            ("sh|-ec|a", Some("a")),
            ("bash|--rcfile|x", None),
            ("bash|-il", None),
            ("bash|-o|pipefail|a.sh", Some("a.sh")),
        ] {
            assert_eq!(
                script_of(&line.split('|').map(Value::new).collect::<Vec<_>>()),
                script,
                "{line}"
            );
        }
        assert!(loops_over("while true; do python3 server.py; done", "server"));
        assert!(!loops_over("python3 server.py & while ! curl x; do sleep 1; done", "server"));
    }
}
