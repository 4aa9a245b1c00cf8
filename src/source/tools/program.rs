//! Finds dotenvx or sops, and runs it on one file in a directory of its own.

use std::io::ErrorKind;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use crate::crypto::random_id;
use crate::diagnostic::{FormatHint, Hint};
use crate::error::{Error, Kind, Result};
use crate::format::EncryptionTool;
use crate::fs;
use crate::git::Repo;
use crate::process::{CapturedOutput, ProgramOutput, PromptingProgram, search_path};
use crate::source::path_variables::make_paths_absolute;
use crate::value::Variables;

/// Long enough for the user to answer the prompt of a keychain or a hardware key.
const DEFAULT_TIMEOUT: Duration = Duration::from_secs(60);

/// Variables that hold a path, which may be relative to the user's current directory.
const PATH_VARIABLES: [&str; 6] = [
    "AWS_CONFIG_FILE",
    "AWS_SHARED_CREDENTIALS_FILE",
    "GNUPGHOME",
    "GOOGLE_APPLICATION_CREDENTIALS",
    "SOPS_AGE_KEY_FILE",
    "SOPS_AGE_SSH_PRIVATE_KEY_FILE",
];

/// What a call to dotenvx or sops needs from the command that makes it. It has no `Store`, so that
/// sops can run on another thread.
pub struct EncryptionTools<'a> {
    pub repo: &'a Repo,
    /// The environment of the programs. No value from the project's files may be in it, except
    /// the private keys of dotenvx.
    pub environment: &'a Variables,
    /// The `timeout` setting of `[references]`.
    pub timeout: Option<Duration>,
}

/// One run of a tool.
pub(super) struct ToolCall<'a> {
    pub tool: EncryptionTool,
    /// The absolute path of the user's file.
    pub path: &'a Path,
    /// The name and the bytes of the only file in the tool's directory. It must not be plain text.
    pub input_name: &'a str,
    pub input: &'a [u8],
    pub arguments: &'a [&'a str],
    pub environment: &'a Variables,
}

impl EncryptionTools<'_> {
    /// The tool runs outside the work tree, so that neither it nor a version manager that starts
    /// it finds settings there.
    pub(super) fn run(&self, call: &ToolCall) -> Result<CapturedOutput> {
        let (tool, path) = (call.tool, call.path);
        let name = tool.name();
        let Some(program) = self.find_program(tool, path)? else {
            let error = self.failure(path, format!("{name} is not installed"));
            return Err(error.hint(FormatHint::InstallEncryptionTool { name }));
        };
        let mut environment = call.environment.clone();
        make_paths_absolute(&mut environment, PATH_VARIABLES);
        let timeout = self.timeout.unwrap_or(DEFAULT_TIMEOUT);
        let directory = std::env::temp_dir().join(format!("git-env-{}", random_id::<16>()?));
        let output =
            fs::write_private_unsynced(&directory.join(call.input_name), call.input).map(|()| {
                let program = program.to_string_lossy();
                let program = PromptingProgram {
                    program: &program,
                    arguments: call.arguments,
                    variables: &environment,
                    directory: &directory,
                    input: None,
                    deadline: Instant::now() + timeout,
                };
                program.run().and_then(ProgramOutput::into_text)
            });
        _ = fs::remove_directory(&directory);
        output?.map_err(|cause| {
            if cause.kind() == ErrorKind::TimedOut {
                let cause = format!("{name} did not answer within {timeout:?}");
                self.failure(path, cause).hint(FormatHint::RaiseFetchTimeout)
            } else if cause.kind() == ErrorKind::InvalidData {
                self.failure(path, "its plain text is not UTF-8")
            } else if matches!(cause.kind(), ErrorKind::Interrupted | ErrorKind::FileTooLarge) {
                self.failure(path, format!("{name} was stopped: {cause}"))
            } else {
                self.failure(path, format!("{name} did not start: {cause}"))
            }
        })
    }

    /// As with `npm run`, the project's own dotenvx comes before that on PATH.
    fn find_program(&self, tool: EncryptionTool, path: &Path) -> Result<Option<PathBuf>> {
        let root = &self.repo.root;
        let mut directories = Vec::new();
        if tool == EncryptionTool::Dotenvx {
            let packages = path.ancestors().skip(1).filter(|it| it.starts_with(root));
            let packages = packages.chain([root.as_path()]);
            directories.extend(packages.map(|package| package.join("node_modules/.bin")));
        }
        directories.extend(search_path(self.environment));
        for directory in directories {
            let program = directory.join(tool.name());
            if fs::is_executable(&program) && !self.comes_from_clone(&program)? {
                return Ok(Some(program));
            }
        }
        Ok(None)
    }

    /// Whether git tracks `program`, a symlink on the way to it, or anything in a `node_modules`
    /// around it, from which the program loads its code.
    fn comes_from_clone(&self, program: &Path) -> Result<bool> {
        let repo = self.repo;
        let Some(resolved) = fs::ResolvedPath::resolve(program) else { return Ok(true) };
        for path in resolved.links.iter().chain([&resolved.target]) {
            let Ok(path) = path.strip_prefix(&repo.root) else { continue };
            let modules = path.ancestors().filter(|it| it.ends_with("node_modules")).last();
            if repo.tracks_link(modules.unwrap_or(path))? {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// `path` as messages show it.
    pub(super) fn display_name(&self, path: &Path) -> String {
        path.strip_prefix(&self.repo.root).unwrap_or(path).display().to_string()
    }

    /// A tool's own message is never passed on, because it may quote the file.
    pub(super) fn failure(&self, path: &Path, cause: impl AsRef<str>) -> Error {
        let message = format!("cannot decrypt {}: {}", self.display_name(path), cause.as_ref());
        Error::new(Kind::NoAccess, message)
    }

    /// The hint to run the tool by hand, which shows its own message.
    pub(super) fn run_by_hand(&self, tool: EncryptionTool, path: &Path) -> Hint {
        let path = self.display_name(path);
        FormatHint::DecryptByHand { is_sops: tool == EncryptionTool::Sops, path }.into()
    }
}
