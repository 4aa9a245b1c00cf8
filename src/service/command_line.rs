//! Recovers the command that started a running process, so that the process can be started again.

use std::path::{Path, PathBuf};

use super::programs::name_of;
use crate::process::{ProcessTable, arguments_of, environment_of};
use crate::shell::shell_word;
use crate::value::{Value, Variables};

pub struct CommandLine {
    /// The command, quoted for `sh`.
    pub command: String,
    pub directory: PathBuf,
    pub inherited: Variables,
}

/// Returns `None` if running the process's visible arguments would not start the same program.
pub fn recover_command_line(
    processes: &ProcessTable,
    pid: i32,
    current_dir: &Path,
) -> Option<CommandLine> {
    let arguments = arguments_of(pid);
    let inherited = environment_of(pid);
    let words: Vec<_> = arguments.iter().map(Value::expose).collect();
    let program = *words.first()?;
    if program.starts_with("npm ") {
        return recover_npm(processes, pid, program, inherited);
    }
    let directory = start_directory(&words, &inherited, current_dir);

    // A program that sets its process title pads it with NULs, and may overwrite its environment.
    let is_overwritten = (words.len() > 2 && words.ends_with(&["", ""]))
        || words.iter().any(|word| word.contains(char::REPLACEMENT_CHARACTER));
    let reads_script_from_stdin = words.get(1).is_none_or(|word| *word == "-")
        && ["node", "python", "ruby", "perl", "php"].contains(&&*name_of(&arguments[..1]));
    if is_overwritten || reads_script_from_stdin || !program_exists(program, &directory, &inherited)
    {
        return None;
    }
    // Use the first argument instead of the executable's real path, which would lose a virtualenv.
    Some(CommandLine { command: quote_all(words), directory, inherited })
}

/// A server may have changed its working directory. `PWD` says where the shell started it, and is
/// used if an argument names a file that exists only there.
fn start_directory(words: &[&str], inherited: &Variables, current_dir: &Path) -> PathBuf {
    if let Some(pwd) = inherited.get("PWD")
        && let Ok(pwd) = Path::new(pwd.expose()).canonicalize()
        && words.iter().any(|word| {
            !word.is_empty() && pwd.join(word).is_file() && !current_dir.join(word).exists()
        })
    {
        return pwd;
    }
    current_dir.to_owned()
}

fn program_exists(program: &str, directory: &Path, inherited: &Variables) -> bool {
    if program.contains('/') {
        return directory.join(program).is_file();
    }
    let path = inherited.get("PATH").map_or("/usr/bin:/bin", Value::expose);
    path.split(':').any(|entry| directory.join(entry).join(program).is_file())
}

/// Joins arguments into a shell command. The two parts of `--option=value` are quoted separately.
fn quote_all<'a>(words: impl IntoIterator<Item = &'a str>) -> String {
    let quote = |word: &str| match word.split_once('=') {
        Some((option, value)) if option.starts_with('-') => {
            format!("{}={}", shell_word(option), shell_word(value))
        }
        _ => shell_word(word),
    };
    words.into_iter().map(quote).collect::<Vec<_>>().join(" ")
}

/// npm replaces its arguments with a title that omits options such as `--workspace`. The variables
/// that npm gives to its child process have the full information.
fn recover_npm(
    processes: &ProcessTable,
    pid: i32,
    title: &str,
    inherited: Variables,
) -> Option<CommandLine> {
    let child = *processes.children(pid).first()?;
    let child_arguments = arguments_of(child);
    let child_variables = environment_of(child);
    let variable = |name: &str| child_variables.get(name).map(Value::expose);
    let shell_command = match &child_arguments[..] {
        [_, flag, command, ..] if flag.expose() == "-c" => Some(command.expose()),
        _ => None,
    };
    let script_name = variable("npm_lifecycle_event")?;
    let script = variable("npm_lifecycle_script")?;
    if script_name == "npx" {
        let directory = PathBuf::from(variable("INIT_CWD")?);
        let Some(command) = shell_command else {
            return recover_command_line(processes, child, &directory);
        };
        // Only the child's PATH includes the package that npx downloaded.
        let inherited = child_variables.clone();
        return Some(CommandLine { command: command.to_owned(), directory, inherited });
    }
    let extra_arguments = match shell_command {
        Some(command) => command.strip_prefix(script)?.trim().to_owned(),
        // The shell has replaced itself with the script. The title has the arguments, unquoted.
        None => quote_all(title.split(' ').skip(1).skip_while(|word| *word != script_name).skip(1)),
    };
    let mut command = format!("npm run {}", shell_word(script_name));
    if !extra_arguments.is_empty() {
        command += &format!(" -- {extra_arguments}");
    }
    let directory = Path::new(variable("npm_package_json")?).parent()?.canonicalize().ok()?;
    Some(CommandLine { command, directory, inherited })
}
