//! The notes and hints of `team`.

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum TeamNote {
    // Readers and keys.
    KeyFingerprint { name: String, fingerprint: String },
    SkippedWithoutAccess { file: String },
    SkippedReadOnly { file: String },

    // Requests for access.
    RequestUnignored { file: String },
    RequestStillIgnored { file: String },
    RequestRemoved { file: String },
    RequestWouldBeRemoved { file: String },
    RequestKept { file: String },
    RequestHasOtherKey { file: String, fingerprint: String },
    OnlyRequested { name: String },

    // Encrypting and decrypting values.
    NoSecretsFound { file: String },
    SkippedDifferingValues { keys: Vec<String> },
    MoveChangesValues { environment: String, keys: Vec<String> },
    LoadersCannotDecrypt,
    ValuesInGitHistory { file: String },
    CopyIsNotUpdated,

    // Merging.
    MergeConflicts { file: String, keys: Vec<String> },
    NotMergedByName { file: String, cause: String },
    NotMergedAcrossKeys { file: String, cause: String },
    MergedReaderNeedsAccess { file: String, name: String },
    MergeLeftOutRemovedReader { file: String, name: String },
    MergeGaveNewKey { file: String, name: String },
    MergeKeptReaderOfNewerKey { file: String, name: String },
    MergeBaseUnreadable { file: String },
    MergeLeftOutNamesake { file: String, name: String },
    MergedValuesWereExposed { file: String, names: Vec<String>, keys: Vec<String> },
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum TeamHint {
    // Readers and keys.
    ApplyStagedFile,
    CreateEncryptedFile,
    SetFirstEncryptedValue { file: String },
    GivePublicKey,
    RemoveReaderFirst { name: String },
    CurrentReaders { names: Vec<String> },
    AddReaderOrDecrypt,
    AskTeammateToRemoveYou,
    ConfirmTrust { readers: Vec<String> },

    // Requests for access, and new identities.
    CommitRequest { file: String, name: String },
    RequestAgain { name: String },
    ReplaceRequest,
    ChooseAnotherName { name: String },
    ConfirmFingerprint { name: String },
    KeyMayBeReplaced { name: String },
    ChoosePlaceForPrivateKey,
    AddGeneratedKey { name: String, fingerprint: String },

    // Encrypting and decrypting values.
    OnlyLayersCanBeEncrypted,
    NameFileOrEnvironment,
    EncryptKeyByName,
    SetEncryptedValue { key: String },
    AddToLayers { file: String },
    DecryptOtherKeys,
    IgnoreFileOrAllowTracked { file: String },

    // Merging.
    ResolveMergeConflicts,
    KeepOneAccessLine,
    AskReaderToMerge,
    TakeOneSideOfMerge { file: String },
}
