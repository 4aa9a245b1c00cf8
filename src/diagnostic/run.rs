//! The notes and hints of `run`.

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum RunNote {
    /// A new output file was added to `.git/info/exclude`.
    ExcludedNewFile {
        file: String,
    },
    /// The shell has other values for these variables than the files have.
    FilesOverrideShell {
        names: Vec<String>,
    },
    /// GitHub's runner does not let a step set these variables.
    IgnoredByRunner {
        names: Vec<String>,
    },
    /// These variables cannot be exported in the shell format.
    InvalidShellNames {
        names: Vec<String>,
    },
    /// `file` is a named pipe or is wrapped by sops, and the command does not read it.
    LayerLeftOut {
        file: String,
    },
    /// The output file existed. Its old content is in a backup.
    ReplacedFile {
        file: String,
    },
    SecretsNotExported {
        names: Vec<String>,
    },
    SecretsNotPassed {
        names: Vec<String>,
    },
    /// These variables could make a shell run code, so direnv does not get them.
    ShellVariablesNotExported {
        names: Vec<String>,
    },
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum RunHint {
    ChooseAnotherFile,
    /// The output file is a config file of the project.
    ChooseAnotherFileOrUseWrite,
    /// The output path is not a regular file.
    ChooseRegularFileOrPipe,
    ChooseFormatOutsideActions,
    ConfirmReplace,
    DeclareProfile,
    DoNotRedirect,
    IgnoreFileOrAllowTracked,
    /// These variables would take over the later steps of a job.
    NameOrLeaveOut {
        names: Vec<String>,
    },
    PatternRules,
    RepeatOnly,
    RevealOrOmitSecrets,
    UseDirenvLine,
    UseRunInsteadOfShell,
    SetRuntimeDirectory,
}
