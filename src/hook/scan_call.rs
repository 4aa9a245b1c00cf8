//! Recognises a call to git env in a hook script that the user may have written, and builds the
//! error that asks the user to add such a call.

use super::names::git_env_arguments;
use super::script::code_lines;
use crate::diagnostic::HookHint;
use crate::error::{Error, Kind};

/// Whether `script` runs the git env command for `hook`, and fails if that command fails.
pub fn calls_git_env(script: &str, hook: &str) -> bool {
    let arguments = git_env_arguments(hook).trim_end_matches(" --quiet");
    let calls = [format!("git env {arguments}"), format!("git-env {arguments}")];
    let lines: Vec<_> = code_lines(script).collect();
    let has_set_e = lines.iter().any(|line| line.starts_with("set -e"));
    lines.iter().any(|line| {
        if !calls.iter().any(|call| line.contains(call)) || hides_exit_status(line, arguments) {
            return false;
        }
        let handles_failure =
            line.contains("|| exit") || line.starts_with("exec ") || line.starts_with("if ");
        let failure_ends_script = !line.contains("||") && (has_set_e || lines.last() == Some(line));
        handles_failure || failure_ends_script
    })
}

/// Whether a pipe, `&` or `;` follows `arguments` on `line`. The line then has the exit status of
/// another command.
fn hides_exit_status(line: &str, arguments: &str) -> bool {
    /// These end the command without losing its exit status.
    const SAFE_ENDINGS: [&str; 6] = ["||", "&&", "; then", ";then", "; exit $?", " #"];
    let mut rest = line.split_once(arguments).map_or("", |(_, after)| after);
    for ending in SAFE_ENDINGS {
        rest = rest.split(ending).next().unwrap_or(rest);
    }
    let without_redirects = rest.replace(">&", "").replace("&>", "");
    without_redirects.trim_end_matches(';').contains(['|', '&', ';'])
}

/// The error for a `hook` that git env cannot install. Its hint gives the line to add manually.
pub fn cannot_install(reason: String, hook: &str) -> Error {
    let arguments = git_env_arguments(hook);
    Error::new(Kind::Refused, reason)
        .hint(HookHint::AddCallManually { hook: hook.into(), arguments })
}
