//! The notes and hints of `watch`.

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum WatchNote {
    /// The directories of the known config files are watched, but not all other directories.
    SomeDirectoriesNotWatched,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum WatchHint {
    /// The operating system allows no more watches.
    RaiseLimit,
}
