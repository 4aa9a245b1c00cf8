//! The reasons why a detected service is only suggested. A wrong service fails at every start, so
//! `init` writes a doubtful one as a comment.

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Doubt {
    ProductionCommand,
    NeedsBuild,
    EmbedsBuild,
    NeedsFeature,
    NotAServer,
    InsideAnotherApp,
    SeveralPrograms,
    NeedsOtherModules,
    Documentation,
    NotInRootScript,
    MayRunInCompose,
    OneOfSeveralDatabases,
    MayBeUnused,
}

impl Doubt {
    /// The reason, as the end of a sentence about the service.
    pub fn reason(self) -> &'static str {
        match self {
            Self::ProductionCommand => "its command is for production",
            Self::NeedsBuild => "its command runs files that must be built first",
            Self::EmbedsBuild => "its code embeds files that must be built first",
            Self::NeedsFeature => "it needs `--features` to choose a database",
            Self::InsideAnotherApp => "it is a part of the app in the directory above it",
            Self::NotAServer => "its command may not start a server",
            Self::SeveralPrograms => "the package has several programs",
            Self::NeedsOtherModules => "it may need other modules to be installed first",
            Self::Documentation => "it seems to be documentation",
            Self::NotInRootScript => "the root's development script does not start it",
            Self::MayRunInCompose => "Compose may already run it",
            Self::OneOfSeveralDatabases => "it is one of several databases to choose from",
            Self::MayBeUnused => "the app may not use it in development",
        }
    }
}
