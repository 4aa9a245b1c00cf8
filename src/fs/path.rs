//! Paths inside the work tree, and symlink resolution.

use std::ffi::OsStr;
use std::fmt;
use std::os::unix::ffi::OsStrExt;
use std::path::{Component, Path, PathBuf};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// A path from the work tree's root, without `.`, `..` or `.git`. The root itself is empty.
#[derive(
    Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, JsonSchema,
)]
#[serde(try_from = "String")]
pub struct TreePath(String);

impl TreePath {
    /// Appends `relative` to this directory. `None` if the result is outside the work tree, is
    /// inside `.git`, or is not UTF-8.
    pub fn join(&self, relative: impl AsRef<Path>) -> Option<Self> {
        let mut parts: Vec<&str> = self.0.split('/').filter(|part| !part.is_empty()).collect();
        for component in relative.as_ref().components() {
            match component {
                Component::CurDir => {}
                Component::ParentDir => _ = parts.pop()?,
                Component::Normal(part) if !part.eq_ignore_ascii_case(".git") => {
                    parts.push(part.to_str()?);
                }
                _ => return None,
            }
        }
        Some(Self(parts.join("/")))
    }

    /// Normalizes a path that is relative to the root. Returns `None` in the same cases as `join`.
    pub fn new(from_root: impl AsRef<Path>) -> Option<Self> {
        Self::default().join(from_root)
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }

    /// The last component of the path.
    pub fn file_name(&self) -> &str {
        self.0.rsplit_once('/').map_or(&self.0, |(_, name)| name)
    }

    /// The directory that contains this path. The parent of the root is the root.
    pub fn parent(&self) -> Self {
        Self(self.0.rsplit_once('/').map_or("", |(directory, _)| directory).to_owned())
    }

    /// The root, each directory below it that contains this path, and this path, in that order.
    pub fn ancestors(&self) -> Vec<Self> {
        let ends = self.0.match_indices('/').map(|(index, _)| index).chain([self.0.len()]);
        let below = ends.filter(|end| *end > 0).map(|end| Self(self.0[..end].to_owned()));
        [Self::default()].into_iter().chain(below).collect()
    }

    /// Whether `other` is this directory or is inside it.
    pub fn contains(&self, other: &Self) -> bool {
        self.0.is_empty()
            || other
                .0
                .strip_prefix(&self.0)
                .is_some_and(|rest| rest.is_empty() || rest.starts_with('/'))
    }

    /// This path, relative to `directory`.
    pub fn relative_to(&self, directory: &Self) -> String {
        let directories = directory.ancestors();
        let shared = directories.iter().rposition(|ancestor| ancestor.contains(self)).unwrap_or(0);
        let rest = self.0[directories[shared].0.len()..].split('/').filter(|part| !part.is_empty());
        let steps: Vec<_> =
            std::iter::repeat_n("..", directories.len() - 1 - shared).chain(rest).collect();
        if steps.is_empty() { ".".into() } else { steps.join("/") }
    }

    /// This path with its symlinks resolved. `None` if the result is outside the work tree.
    pub fn resolve_symlinks(&self, root: &Path) -> Option<Self> {
        Self::new(
            ResolvedPath::resolve_from(root, self.0.as_ref())?.target.strip_prefix(root).ok()?,
        )
    }

    /// The file system path, for the work tree at `root`.
    pub fn to_path(&self, root: &Path) -> PathBuf {
        root.join(&self.0)
    }
}

impl TryFrom<String> for TreePath {
    type Error = &'static str;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        // Fast path: the snapshot index can hold 100,000 paths, all of them already normalized.
        let is_normal = |part: &[u8]| {
            !matches!(part, b"" | b"." | b"..") && !part.eq_ignore_ascii_case(b".git")
        };
        if text.as_bytes().split(|byte| *byte == b'/').all(is_normal) {
            return Ok(Self(text));
        }
        Self::new(text).ok_or("a path leads outside the work tree")
    }
}

impl fmt::Display for TreePath {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(if self.0.is_empty() { "." } else { &self.0 })
    }
}

/// Converts a path that a program printed. The bytes need not be UTF-8.
pub fn path_from_bytes(bytes: &[u8]) -> PathBuf {
    OsStr::from_bytes(bytes).into()
}

/// The path that a write to `path` would change. Symlinks are resolved even if the file or its
/// directory is missing.
pub fn real_path(path: &Path) -> PathBuf {
    ResolvedPath::resolve(path).map_or_else(|| path.to_owned(), |resolved| resolved.target)
}

/// The result of resolving the symlinks in a path. A component that does not exist is treated as an
/// ordinary name.
pub struct ResolvedPath {
    /// The resolved path, which has no symlink, `.` or `..` in it.
    pub target: PathBuf,
    /// The location of each symlink that was followed, with its parent directories resolved.
    pub links: Vec<PathBuf>,
}

impl ResolvedPath {
    /// Linux has this limit too.
    const MAX_SYMLINKS: usize = 40;

    /// Resolves `path`. `None` if the symlinks form a loop.
    pub fn resolve(path: &Path) -> Option<Self> {
        Self::resolve_from(Path::new("/"), &std::path::absolute(path).ok()?)
    }

    /// Resolves a `path` that is relative to `start`. `start` must already be resolved.
    pub fn resolve_from(start: &Path, path: &Path) -> Option<Self> {
        let mut resolved = Self { target: start.to_owned(), links: Vec::new() };
        resolved.follow(path)?;
        Some(resolved)
    }

    fn follow(&mut self, path: &Path) -> Option<()> {
        for component in path.components() {
            match component {
                Component::CurDir => {}
                Component::ParentDir => _ = self.target.pop(),
                Component::RootDir | Component::Prefix(_) => self.target.push(component),
                Component::Normal(name) => {
                    self.target.push(name);
                    let Ok(target) = std::fs::read_link(&self.target) else { continue };
                    if self.links.len() == Self::MAX_SYMLINKS {
                        return None;
                    }
                    self.links.push(self.target.clone());
                    self.target.pop();
                    self.follow(&target)?;
                }
            }
        }
        Some(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_path_stays_inside_the_work_tree() {
        let api = TreePath::new("apps/api").unwrap();
        assert_eq!(api.join("../web/./.env").unwrap().as_str(), "apps/web/.env");
        for outside in ["../../../.env", "/etc/passwd", "../../.git/config", ".GIT/x"] {
            assert_eq!(api.join(outside), None, "{outside}");
        }
        assert!(serde_json::from_str::<TreePath>(r#""../x""#).is_err());
    }

    #[test]
    fn ancestors_start_at_the_root() {
        let directories = TreePath::new("a/b").unwrap().ancestors();
        assert_eq!(directories.iter().map(TreePath::as_str).collect::<Vec<_>>(), ["", "a", "a/b"]);
        assert_eq!(TreePath::default().ancestors().len(), 1);
    }
}
