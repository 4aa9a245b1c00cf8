//! Classifies a process by its command-line arguments.

use crate::value::Value;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    /// An editor, a language server, a browser or a similar tool. It is never a service.
    Tool,
    /// A process manager or a debugger. It would restart its child process, or exit with it.
    Supervisor,
    Shell,
    /// A program such as npm or make that runs a service, and is restarted with the service.
    Wrapper,
    /// A program in `node_modules`. It is a wrapper if it is installed inside the work tree.
    Package,
    Other,
}

#[rustfmt::skip]
const TOOLS: &[&str] = &[
    "adb", "aider", "chrome", "chromium", "clangd", "claude", "code", "code-server", "codex",
    "codium", "cursor", "electron", "emacs", "firefox", "gemini", "git", "git-env", "goland",
    "gopls", "gvim", "helix", "hx", "idea", "ipykernel_launcher", "jdtls", "jest", "jupyter",
    "jupyter-lab", "jupyter-notebook", "kubectl", "mocha", "nano", "nvim", "opencode", "playwright",
    "pycharm", "pylsp", "pyright", "pytest", "rust-analyzer", "sccache", "screen", "solargraph",
    "ssh", "sshd", "subl", "sublime_text", "tmux", "tsserver", "vi", "vim", "vitest", "webstorm",
    "windsurf", "xdg-open", "zed",
];
/// Text that identifies a tool when it appears in any argument.
#[rustfmt::skip]
const TOOL_MARKERS: &[&str] = &[
    "language-server", "languageserver", "langserver", "-lsp", "/.vscode", "/.cursor-server",
    "/JetBrains/", "com.intellij", "org.eclipse.jdt", "GradleDaemon", "KotlinCompileDaemon",
    "/claude-code/",
];
const DEBUGGERS: &[&str] =
    &["debugpy", "dlv", "gdb", "gdbserver", "lldb", "lldb-server", "pydevd", "rdbg", "strace"];
#[rustfmt::skip]
const SUPERVISORS: &[&str] = &[
    "circusd", "containerd-shim", "foreman", "forego", "forever", "goreman", "hivemind", "honcho",
    "monit", "mprocs", "nf", "overmind", "pm2", "pm2-runtime", "process-compose", "runsv",
    "s6-supervise", "supervisord", "tilt",
];
const SHELLS: &[&str] =
    &["ash", "bash", "csh", "dash", "fish", "ksh", "nu", "pwsh", "sh", "tcsh", "zsh"];
#[rustfmt::skip]
const WRAPPERS: &[&str] = &[
    "air", "bun", "bundle", "cargo", "cargo-watch", "concurrently", "cross-env", "deno", "dotenv",
    "dotenvx", "dotnet", "env-cmd", "go", "gradle", "gradlew", "just", "lerna", "make", "mise",
    "mvn", "mvnw", "nodemon", "npm", "npm-run-all", "npx", "nx", "pdm", "pipenv", "pnpm", "poetry",
    "run-p", "run-s", "task", "ts-node-dev", "tsx", "turbo", "uv", "watchexec", "watchfiles",
    "yarn",
];
#[rustfmt::skip]
const LANGUAGES: &[(&str, &[&str])] = &[
    ("node", &["node", "nodejs", "npm", "npx", "pnpm", "yarn", "bun", "deno",
        "next-server", "pm2"]),
    ("python", &["python", "uv", "uvicorn", "gunicorn", "flask", "poetry"]),
    ("go", &["go", "air"]),
    ("rust", &["cargo"]),
    ("ruby", &["ruby", "rails", "bundle", "puma"]),
    ("java", &["java", "mvn", "mvnw", "gradle", "gradlew"]),
    ("php", &["php"]),
];

/// Normalizes the name of a program: `python` for `/usr/bin/python3.12`, `pm2` for the process
/// title `PM2 v6: God Daemon`, and `sh` for `-sh`.
fn program_name(word: &str) -> String {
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
        .find_map(|extension| name.strip_suffix(extension))
        .unwrap_or(&name);
    let unversioned = name.trim_end_matches(|c: char| c.is_ascii_digit() || c == '.');
    if ["python", "ruby", "php"].contains(&unversioned) { unversioned } else { name }.to_owned()
}

/// The name of the program or, for an interpreter, of the script or module that it runs.
pub fn name_of(arguments: &[Value]) -> String {
    let first = arguments.first().map_or(String::new(), |first| program_name(first.expose()));
    let script =
        arguments.iter().skip(1).map(Value::expose).find(|argument| !argument.starts_with('-'));
    let is_interpreter = ["node", "nodejs", "python", "ruby", "perl"].contains(&&*first);
    script.filter(|script| is_interpreter && !script.is_empty()).map_or(first, program_name)
}

pub fn is_debugger(arguments: &[Value]) -> bool {
    DEBUGGERS.contains(&&*name_of(arguments))
        || arguments.iter().take(4).any(|argument| argument.expose().contains("/debugpy/"))
}

pub fn role_of(arguments: &[Value]) -> Role {
    let name = name_of(arguments);
    let words = || arguments.iter().map(Value::expose);
    // A script of the project can have the name of a tool: `code.py` is not the editor `code`.
    let is_own_script = words().skip(1).find(|word| !word.starts_with('-')).is_some_and(|script| {
        program_name(script) == name
            && script.rsplit('/').next().is_some_and(|file| file.contains('.'))
            && !script.contains("node_modules")
            && !script.contains("/bin/")
    });
    let has_marker = |word: &str| {
        let in_package = word.rsplit("/node_modules/").next().unwrap_or(word);
        TOOL_MARKERS.iter().any(|marker| {
            in_package.contains(marker) || (marker.starts_with('/') && word.contains(marker))
        })
    };
    let is_tool_argument = |word: &str| {
        word == "--stdio" || (word.contains('.') && !word.contains(' ') && has_marker(word))
    };
    let is_package = words().nth(1).is_some_and(|script| script.contains("node_modules/"));
    match name.as_str() {
        name if SHELLS.contains(&name) => Role::Shell,
        _ if is_debugger(arguments) => Role::Supervisor,
        name if TOOLS.contains(&name) && !is_own_script => Role::Tool,
        name if TOOL_MARKERS.iter().any(|marker| name.contains(marker)) => Role::Tool,
        _ if words().skip(1).any(is_tool_argument) => Role::Tool,
        name if SUPERVISORS.contains(&name) && !is_own_script => Role::Supervisor,
        name if WRAPPERS.contains(&name) && !is_own_script => Role::Wrapper,
        _ if is_package => Role::Package,
        _ if words().take(2).map(program_name).eq(["node", "watch"]) => Role::Wrapper,
        _ => Role::Other,
    }
}

/// The command or the script file that a shell runs. `None` for an interactive shell, or a shell
/// that reads its commands from stdin.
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

/// Whether the program runs several tasks, and keeps running when one of them has ended.
pub fn is_task_runner(arguments: &[Value]) -> bool {
    ["concurrently", "lerna", "npm-run-all", "nx", "run-p", "turbo"].contains(&&*name_of(arguments))
}

/// Whether the user works with this process directly, as with an editor, a browser or an
/// interactive shell. Such a process is never stopped, even if a service started it.
pub fn is_user_process(arguments: &[Value]) -> bool {
    /// Tools that run without user interaction, and so can be stopped with the service.
    const BATCH_TOOLS: &[&str] = &[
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
    let is_automation_flag = |argument: &Value| {
        ["--headless", "--remote-debugging", "--stdio"]
            .iter()
            .any(|flag| argument.expose().starts_with(flag))
    };
    match role_of(arguments) {
        Role::Shell => script_of(arguments).is_none(),
        Role::Tool => {
            !BATCH_TOOLS.contains(&&*name_of(arguments))
                && !arguments.iter().any(is_automation_flag)
        }
        _ => false,
    }
}

/// The language of the first word of a command that identifies a language.
pub fn language_of<'a>(words: impl IntoIterator<Item = &'a str>) -> Option<&'static str> {
    const BUILD_DIRECTORIES: &[(&str, &str)] =
        &[("rust", "target/debug/"), ("rust", "target/release/"), ("go", "/go-build")];
    words.into_iter().find_map(|word| {
        let name = program_name(word);
        if let Some((language, _)) = LANGUAGES.iter().find(|(_, names)| names.contains(&&*name)) {
            return Some(*language);
        }
        let (language, _) = BUILD_DIRECTORIES.iter().find(|(_, path)| word.contains(path))?;
        Some(*language)
    })
}

/// Whether the shell `script` runs `program` inside a loop.
pub fn runs_in_loop(script: &str, program: &str) -> bool {
    let words = script.split(|c: char| c.is_whitespace() || ";&|()\"'".contains(c));
    let mut depth = 0u32;
    for word in words.filter(|word| !word.is_empty()) {
        match word {
            "while" | "until" | "for" => depth += 1,
            "done" | "end" => depth = depth.saturating_sub(1),
            _ => {}
        }
        if depth > 0 && (program_name(word) == program || word == "$@") {
            return true;
        }
    }
    false
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn process_is_classified_by_its_arguments() {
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
        assert!(runs_in_loop("while true; do python3 server.py; done", "server"));
        assert!(!runs_in_loop("python3 server.py & while ! curl x; do sleep 1; done", "server"));
    }
}
