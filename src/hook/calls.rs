//! Recognises a call to git env in a hook script that the user may have written, and builds the
//! error that asks the user to add such a call.

use super::names::Call;
use super::script::code_lines;
use crate::diagnostic::HookHint;
use crate::error::{Error, Kind};

/// Whether `script` makes `call`. A scan counts only if its failure makes the script fail.
pub fn makes_call(script: &str, call: Call) -> bool {
    let command = call.command();
    match call {
        Call::Scan(_) => fails_with(script, &command),
        _ => code_lines(script).any(|line| line.contains(&command)),
    }
}

/// Whether `script` runs git env with `arguments`, and fails if that command fails.
fn fails_with(script: &str, arguments: &str) -> bool {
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

/// The error for a `call` that git env cannot install. Its hint gives the line to add manually.
pub fn cannot_install(reason: String, call: Call) -> Error {
    Error::new(Kind::Refused, reason).hint(hint_to_add(call))
}

pub fn hint_to_add(call: Call) -> HookHint {
    let stops_git = matches!(call, Call::Scan(_));
    HookHint::AddCallManually { hook: call.hook(), arguments: call.arguments(), stops_git }
}
