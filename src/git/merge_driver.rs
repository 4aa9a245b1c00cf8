//! Makes git call git env's merge driver for encrypted files.
//!
//! Git takes the command of a driver only from its config, so each clone needs a setup anyway. The
//! attribute therefore goes into `info/attributes`: it then applies to every branch, and no tracked
//! file changes.

use std::path::PathBuf;

use super::Repo;
use super::command::{fields, run};
use super::files::append_ignore_rules;
use crate::error::Result;
use crate::fs::{self, TreePath};

const SECTION: &str = "merge.git-env";
const ATTRIBUTE_LINE: &str = ".env*.encrypted merge=git-env";

/// The values of the `merge` attribute that mean a merge of lines, which the driver improves on.
const LINE_MERGES: [&str; 5] = ["unspecified", "set", "text", "union", "git-env"];

impl Repo {
    fn attributes_path(&self) -> PathBuf {
        self.common_dir.join("info/attributes")
    }

    /// Whether the driver has been set up. This stays true if the user turns the attribute's line
    /// into a comment, so that the driver can be turned off. It starts no process.
    pub fn has_merge_attribute(&self) -> bool {
        let attributes = fs::read(&self.attributes_path()).ok().flatten().unwrap_or_default();
        memchr::memmem::find(&attributes, ATTRIBUTE_LINE.as_bytes()).is_some()
    }

    /// Sets up the driver, with `program` as the shell word for git env. If the project has chosen
    /// another kind of merge for one of `files`, the attribute is added as a comment only.
    pub fn install_merge_driver(&self, program: &str, files: &[TreePath]) -> Result<()> {
        let name = format!("{SECTION}.driver");
        run(self.git().args(["config", "--local", &name, &driver_command(program)]), b"")?;
        if self.has_merge_attribute() {
            return Ok(());
        }
        let prefix = if self.has_other_merge_attribute(files)? { "# " } else { "" };
        let path = self.attributes_path();
        let attributes = fs::read(&path)?.unwrap_or_default();
        let line = format!("{prefix}{ATTRIBUTE_LINE}");
        fs::replace(&path, &append_ignore_rules(attributes, &[&line]), 0o644)
    }

    fn has_other_merge_attribute(&self, files: &[TreePath]) -> Result<bool> {
        let input: String = files.iter().flat_map(|path| [path.as_str(), "\0"]).collect();
        let output =
            run(self.git().args(["check-attr", "-z", "--stdin", "merge"]), input.as_bytes())?;
        let mut values = fields(&output).skip(2).step_by(3);
        Ok(values.any(|value| LINE_MERGES.iter().all(|known| known.as_bytes() != value)))
    }

    /// Removes what `install_merge_driver` added. A line that the user has changed stays.
    pub fn uninstall_merge_driver(&self) -> Result<()> {
        let path = self.attributes_path();
        let attributes = fs::read(&path)?.unwrap_or_default();
        let lines = attributes.split_inclusive(|byte| *byte == b'\n');
        let kept: Vec<_> =
            lines.filter(|it| it.trim_ascii() != ATTRIBUTE_LINE.as_bytes()).collect();
        match kept.concat() {
            kept if kept == attributes => {}
            kept if kept.is_empty() => fs::remove(&path)?,
            kept => fs::replace(&path, &kept, 0o644)?,
        }
        // This fails if the section does not exist, which is fine.
        self.query(&["config", "--local", "--remove-section", SECTION]).map(drop)
    }

    /// Whether a commit that this clone knows has removed `text` from the file at `path`.
    pub fn was_ever_removed(&self, path: &TreePath, text: &str) -> Result<bool> {
        let mut git = self.git();
        git.args(["--literal-pathspecs", "log", "--format=%H", "--no-show-signature"]);
        git.args(["--no-textconv", "--no-renames", "--no-follow", "--full-history", "-S", text]);
        git.args(["--ignore-missing", "--all", "FETCH_HEAD", "--", path.as_str()]);
        let commits = run(&mut git, b"")?;
        let mut objects = self.object_reader()?;
        for commit in String::from_utf8_lossy(&commits).lines() {
            let blob = objects.read(&format!("{commit}:{path}"))?;
            if blob.is_some_and(|blob| memchr::memmem::find(&blob.bytes, text.as_bytes()).is_none())
            {
                return Ok(true);
            }
        }
        Ok(false)
    }
}

/// If a driver fails, git leaves our version in the file with no markers, and the user could commit
/// it and lose their version. So any status but 0 and 1, such as that of a missing program, leads
/// to git's own merge of lines.
fn driver_command(program: &str) -> String {
    // Git replaces the placeholders that start with `%`, and quotes the path `%P`.
    let program = program.replace('%', "%%");
    format!(
        "program={program}; [ -x \"$program\" ] || program=git-env; \
         \"$program\" hook merge -- %O %A %B %L %P; status=$?; [ $status -le 1 ] && exit $status; \
         git merge-file --marker-size=%L -L ours -L base -L theirs %A %O %B"
    )
}
