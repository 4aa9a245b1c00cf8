//! The text for the notes and hints of `source`, `resolve` and `project`.

use super::Wording;
use crate::diagnostic::{ProjectHint, ProjectNote};
use crate::display::comma_list;
use crate::shell::shell_word;

impl Wording for ProjectNote {
    fn text(&self) -> String {
        match self {
            Self::AppDoesNotFindFile { loader, file } => format!(
                "{loader} does not read {file}; the app gets its values only if git env starts \
                 the app"
            ),
            Self::ConsentVariableIgnored { key } => format!(
                "the project's {key} is ignored; it gives consent, so it counts only in the \
                 environment that git env is started with"
            ),
            Self::EnvironmentMayBeTypo { environment, similar } => {
                format!("there is no .env.{environment} file; did you mean {similar}?")
            }
            Self::FilesNotRecorded { cause } => {
                format!("the current config files are not saved in the history: {cause}")
            }
            Self::OverwrittenByGit { file, is_deleted: false } => format!(
                "git has overwritten your ignored {file}, because this commit tracks a file with \
                 that name; the last version that git env saw is saved"
            ),
            Self::OverwrittenByGit { file, is_deleted: true } => format!(
                "your ignored {file} is missing, because git overwrote it with a tracked file and \
                 then deleted the tracked file; the last version that git env saw is saved"
            ),
            Self::InvalidReader { file, line, name, cause } => format!(
                "{file}:{line}: {cause}; run `git env key add {name}` to give access, or delete \
                 the line"
            ),
            Self::LayersOnlyInSubdirectories { files, directory, service } => {
                let mut text = format!(
                    "this directory has no dotenv file; to use {}, go to {} first",
                    comma_list(files),
                    shell_word(directory)
                );
                if let Some(service) = service {
                    text += &format!(", or add `-s {}`", shell_word(service));
                }
                text
            }
            Self::LoaderCutsValue { loader, file, line, key } => format!(
                "{file}:{line}: {loader} reads only a part of {key}, because it treats a `#` in \
                 the value as a comment or a `$` as a reference"
            ),
            Self::LoaderIgnoresFile { loader, file } => {
                format!("{loader} does not read {file}, so git env does not use its values either")
            }
            Self::LoaderRejectsEntry { loader, file, line, key } => {
                format!("{file}:{line}: {loader} cannot read {key}, and rejects the whole file")
            }
            Self::LoaderSkipsEntry { loader, file, line, key } => {
                format!("{file}:{line}: {loader} skips {key}, so this line has no effect")
            }
            Self::NewSecretsNotScanned { file } => format!(
                "the scan did not search for the newest values of {file}; run `git env status` \
                 once, so that later scans know them"
            ),
            Self::NoEnvironmentFile { environment } => format!(
                "no .env.{environment}* file exists here, so the environment {environment} \
                 uses only the shared files, such as .env"
            ),
            Self::RetiredKey { file } => format!(
                "{file} has an old encryption key that a newer one has replaced, so you cannot write \
                 new values to it"
            ),
            Self::SkippedDirectory { file } => format!("{file} is a directory, and is skipped"),
            Self::SkippedForeignEncryptedFile { file } => {
                format!("skipped {file}, because it was not written by git env")
            }
            Self::SkippedDevice { file } => format!("{file} is a device or socket, and is skipped"),
            Self::PipeNotRead { file } => format!(
                "{file} is a named pipe, and was not read; `git env list -f {} --reveal` shows \
                 its variables",
                shell_word(file)
            ),
            Self::WrappedFileNotRead { file } => format!(
                "sops has encrypted {file} together with its names, so it was not read; `git env \
                 list -f {} --reveal` shows its variables",
                shell_word(file)
            ),
            Self::EncryptedFileIsNoLayer { name } => format!(
                "{name} is not a layer; to use its variables, add `layers = [{name:?}, \
                 \".env.local\"]` to .git-env.toml"
            ),
            Self::StagedChangesNotApplied { keys } => {
                format!(
                    "a change to {} is staged, and takes effect when you run `git env apply`",
                    comma_list(keys)
                )
            }
            Self::UnparsedLines { file, lines, strict_loader } => {
                let places = comma_list(lines.iter().map(|line| format!("{file}:{line}")));
                let mut text = format!("skipped lines that are not NAME=value: {places}");
                if let Some(loader) = strict_loader {
                    text += &format!("; {loader} may reject the whole file because of them");
                }
                text
            }
        }
    }
}

impl Wording for ProjectHint {
    fn text(&self) -> String {
        match self {
            Self::StartPipeWriter => {
                "start and unlock the program that serves it, such as 1Password, and approve its \
                 request"
                    .into()
            }
            Self::RestoreOverwrittenFile { file, snapshot, is_tracked } => {
                let restore = format!("git env restore {snapshot} -f {}", shell_word(file));
                if *is_tracked {
                    format!(
                        "to get it back now, run `{restore} --allow tracked`, and do not commit \
                         it; after you leave this branch, `--allow tracked` is not needed"
                    )
                } else {
                    format!("to get it back, run `{restore}`")
                }
            }
            Self::AllowOutsideFile { path } => format!(
                "if you trust this reference, run `git env template allow {}`",
                shell_word(path)
            ),
            Self::AllowReadOnly => {
                "use `--allow read-only` to change it anyway; the audit log records this override"
                    .into()
            }
            Self::EnvironmentNameRules => "use letters, digits, `_` and `-`; names such as \
                 `example` and `bak` are reserved for templates and copies"
                .into(),
            Self::ReferToEncryptedValueByName => {
                "the file is a layer, so write `${NAME}` to use one of its values".into()
            }
            Self::ReviewReplacedKey => "see who changed the file with `git log`, and who can read \
                 it with `git env key list`; if you trust the change, run `git env key trust`"
                .into(),
            Self::ReviewUnknownEncryptedFile => "see who added the file with `git log`; if it \
                 was a teammate, accept it with `git env key trust`"
                .into(),
            Self::RunCheckForCause => "run `git env check` to see the cause".into(),
            Self::SetMissingVariable { name } => {
                format!("set it with `git env set {}`", shell_word(name))
            }
        }
    }
}
