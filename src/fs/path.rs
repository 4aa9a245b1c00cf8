//! Paths inside the work tree, and where symlinks really lead.

use std::fmt;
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
    /// Follows `relative` from this folder. `None` if it leaves the work tree or is not UTF-8.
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

    pub fn new(from_root: impl AsRef<Path>) -> Option<Self> {
        Self::default().join(from_root)
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }

    pub fn name(&self) -> &str {
        self.0.rsplit_once('/').map_or(&self.0, |(_, name)| name)
    }

    pub fn folder(&self) -> Self {
        Self(self.0.rsplit_once('/').map_or("", |(folder, _)| folder).to_owned())
    }

    /// The root, each folder on the way down, and this one.
    pub fn descent(&self) -> Vec<Self> {
        let ends = self.0.match_indices('/').map(|(at, _)| at).chain([self.0.len()]);
        let below = ends.filter(|end| *end > 0).map(|end| Self(self.0[..end].to_owned()));
        [Self::default()].into_iter().chain(below).collect()
    }

    /// Whether `other` is this folder, or lies below it.
    pub fn holds(&self, other: &Self) -> bool {
        self.0.is_empty()
            || other
                .0
                .strip_prefix(&self.0)
                .is_some_and(|rest| rest.is_empty() || rest.starts_with('/'))
    }

    /// This path, relative to `folder`.
    pub fn seen_from(&self, folder: &Self) -> String {
        let folders = folder.descent();
        let shared = folders.iter().rposition(|above| above.holds(self)).unwrap_or(0);
        let rest = self.0[folders[shared].0.len()..].split('/').filter(|part| !part.is_empty());
        let steps: Vec<_> =
            std::iter::repeat_n("..", folders.len() - 1 - shared).chain(rest).collect();
        if steps.is_empty() { ".".into() } else { steps.join("/") }
    }

    /// Where this leads through symlinks. `None` if that is outside the work tree at `root`.
    pub fn resolved(&self, root: &Path) -> Option<Self> {
        Self::new(Route::from(root, self.0.as_ref())?.end.strip_prefix(root).ok()?)
    }

    pub fn under(&self, root: &Path) -> PathBuf {
        root.join(&self.0)
    }
}

impl TryFrom<String> for TreePath {
    type Error = &'static str;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        // The index of snapshots has a hundred thousand, all of them plain already.
        let is_plain = |part: &[u8]| {
            !matches!(part, b"" | b"." | b"..") && !part.eq_ignore_ascii_case(b".git")
        };
        if text.as_bytes().split(|byte| *byte == b'/').all(is_plain) {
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

/// Where a write to `path` lands: symlinks resolved, even if the file or its folder is missing.
pub fn real_path(path: &Path) -> PathBuf {
    Route::of(path).map_or_else(|| path.to_owned(), |route| route.end)
}

/// The way that the system takes to reach a path. Parts that do not exist count as plain names.
pub struct Route {
    /// The path that is reached, with no symlink, `.` or `..` in it.
    pub end: PathBuf,
    /// Each symlink that is followed, by the real path of the link itself.
    pub links: Vec<PathBuf>,
}

impl Route {
    /// As on Linux.
    const MOST_LINKS: usize = 40;

    /// `None` if the links form a loop.
    pub fn of(path: &Path) -> Option<Self> {
        Self::from(Path::new("/"), &std::path::absolute(path).ok()?)
    }

    /// Like `of`, for a `path` that is relative to `start`, which is a real path already.
    pub fn from(start: &Path, path: &Path) -> Option<Self> {
        let mut route = Self { end: start.to_owned(), links: Vec::new() };
        route.follow(path)?;
        Some(route)
    }

    fn follow(&mut self, path: &Path) -> Option<()> {
        for component in path.components() {
            match component {
                Component::CurDir => {}
                Component::ParentDir => _ = self.end.pop(),
                Component::RootDir | Component::Prefix(_) => self.end.push(component),
                Component::Normal(name) => {
                    self.end.push(name);
                    let Ok(target) = std::fs::read_link(&self.end) else { continue };
                    if self.links.len() == Self::MOST_LINKS {
                        return None;
                    }
                    self.links.push(self.end.clone());
                    self.end.pop();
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
    fn descent_starts_at_the_root() {
        let folders = TreePath::new("a/b").unwrap().descent();
        assert_eq!(folders.iter().map(TreePath::as_str).collect::<Vec<_>>(), ["", "a", "a/b"]);
        assert_eq!(TreePath::default().descent().len(), 1);
    }
}
