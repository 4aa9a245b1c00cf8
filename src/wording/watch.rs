//! The text for the notes and hints of `watch`.

use super::Wording;
use crate::diagnostic::{WatchHint, WatchNote};
use crate::display::short_commit;
use crate::watch::Edit;

impl Wording for WatchNote {
    fn text(&self) -> String {
        match self {
            Self::SomeDirectoriesNotWatched => "the system's limit on watched directories is \
                 reached; the existing config files are watched, but a new one may not be noticed"
                .into(),
        }
    }
}

impl Wording for WatchHint {
    fn text(&self) -> String {
        match self {
            Self::RaiseLimit => "close other programs that watch files; on Linux, you can also \
                 raise fs.inotify.max_user_watches and fs.inotify.max_user_instances with `sysctl`"
                .into(),
        }
    }
}

/// Who made the edit.
impl Wording for Edit {
    fn text(&self) -> String {
        match &self.commit {
            Some(commit) => format!("git's change from commit {}", short_commit(commit)),
            None => self.operation.label(),
        }
    }
}
