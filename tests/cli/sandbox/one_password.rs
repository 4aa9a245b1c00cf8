//! A stand-in for 1Password's `op`, which needs an account and so cannot run in a test.

use std::fs;
use std::os::unix::fs::symlink;
use std::path::PathBuf;

use super::project::Sandbox;

/// Controls the `op` on a sandbox's PATH.
pub struct OnePassword {
    data: PathBuf,
}

impl OnePassword {
    /// Puts `op` on the PATH of `project`, with these pairs of a reference and its secret.
    pub fn install(project: &Sandbox, secrets: &[(&str, &str)]) -> Self {
        let stand_in = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/data/op.py");
        symlink(stand_in, project.home.join("bin/op")).unwrap();
        let op = Self { data: project.home.join("op") };
        fs::create_dir(&op.data).unwrap();
        for (reference, secret) in secrets {
            op.set(reference, secret);
        }
        op
    }

    /// Adds or rotates a secret. It is kept in clear under `op/` in the sandbox's HOME.
    pub fn set(&self, reference: &str, secret: impl AsRef<[u8]>) {
        let path = self.data.join("secrets").join(reference.strip_prefix("op://").unwrap());
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, secret).unwrap();
    }

    pub fn set_signed_out(&self, is_on: bool) {
        self.switch("signed-out", is_on);
    }

    /// The user dismisses the prompt.
    pub fn set_declined(&self, is_on: bool) {
        self.switch("declined", is_on);
    }

    /// The server cannot be reached.
    pub fn set_down(&self, is_on: bool) {
        self.switch("down", is_on);
    }

    /// Each call is recorded and then waits, as it does while a prompt is open.
    pub fn set_held(&self, is_on: bool) {
        self.switch("held", is_on);
    }

    /// Every call so far: `read` or `inject`, and then its references.
    pub fn calls(&self) -> Vec<String> {
        let calls = fs::read_to_string(self.data.join("calls")).unwrap_or_default();
        calls.lines().map(str::to_owned).collect()
    }

    /// The calls since this was last asked.
    pub fn take_calls(&self) -> Vec<String> {
        let calls = self.calls();
        fs::write(self.data.join("calls"), "").unwrap();
        calls
    }

    fn switch(&self, name: &str, is_on: bool) {
        let path = self.data.join(name);
        if is_on { fs::write(path, "") } else { fs::remove_file(path) }.unwrap();
    }
}
