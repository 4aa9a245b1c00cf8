//! The text for the notes and hints of `run`.

use super::Wording;
use crate::diagnostic::{RunHint, RunNote};
use crate::display::comma_list;
use crate::shell::shell_word;

impl Wording for RunNote {
    fn text(&self) -> String {
        match self {
            Self::ExcludedNewFile { file } => {
                format!("added the new file {file} to .git/info/exclude, so that git ignores it")
            }
            Self::FilesOverrideShell { names } => format!(
                "the files override your shell's {}; use `--inherited highest` to keep the \
                 shell's values",
                comma_list(names)
            ),
            Self::IgnoredByRunner { names } => format!(
                "not exported, because the runner does not let a step set them: {}",
                comma_list(names)
            ),
            Self::InvalidShellNames { names } => format!(
                "not exported, because they are not valid shell variable names: {}",
                comma_list(names)
            ),
            Self::LayerLeftOut { file } => format!(
                "all variables of {file} are left out, because its whole content counts as secret"
            ),
            Self::ReplacedFile { file } => format!(
                "{file} was replaced; `git env backup list` shows the backup of its old \
                 content"
            ),
            Self::SecretsNotExported { names } => {
                format!("not exported, because they are secrets: {}", names.join(", "))
            }
            Self::ShellVariablesNotExported { names } => format!(
                "not exported, because they can make a shell run code: {}; set them in .envrc, or \
                 use `git env run`",
                comma_list(names)
            ),
            Self::SecretsNotPassed { names } => {
                format!("secrets not passed to the command: {}", comma_list(names))
            }
        }
    }
}

impl Wording for RunHint {
    fn text(&self) -> String {
        match self {
            Self::ChooseAnotherFile => String::from("name another file"),
            Self::ChooseAnotherFileOrUseWrite => {
                String::from("name another file, or pipe the output to `git env write`")
            }
            Self::ChooseRegularFileOrPipe => {
                String::from("name a regular file, or omit `-o` and use a pipe")
            }
            Self::ChooseFormatOutsideActions => {
                String::from("outside a job's step, use `git env run`, or another `--format`")
            }
            Self::DoNotRedirect => {
                String::from("do not redirect the output; git env writes to GITHUB_ENV itself")
            }
            Self::NameOrLeaveOut { names } => format!(
                "choose other variables with `--only`, or use `git env run`; to export these too, \
                 add `--only '*' --only {}`",
                Vec::from_iter(names.iter().map(shell_word)).join(" --only ")
            ),
            Self::PatternRules => {
                String::from("a pattern is a whole name, in which `*` stands for any text")
            }
            Self::RepeatOnly => {
                String::from("give the flag once for each pattern, as in `--only A --only B`")
            }
            Self::SetRuntimeDirectory => {
                String::from("set XDG_RUNTIME_DIR to a writable directory outside the project")
            }
            Self::ConfirmReplace => String::from("use `--yes` to replace it"),
            Self::DeclareProfile => {
                String::from("declare the profile as an [overrides.NAME] table")
            }
            Self::IgnoreFileOrAllowTracked => String::from(
                "add the file to .gitignore, or use `--allow tracked` to write it anyway",
            ),
            Self::UseDirenvLine => {
                String::from("put `eval \"$(git env direnv --reveal)\"` in .envrc")
            }
            Self::UseRunInsteadOfShell => String::from("start the program with `git env run`"),
            Self::RevealOrOmitSecrets => String::from(
                "add `--reveal` to include the secrets, or `--no-secrets` if you do not need them",
            ),
        }
    }
}
