//! The notes and hints for a reference that cannot be fetched.

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum ProviderNote {
    /// The variables whose references the user has not allowed.
    NeedConsent { names: Vec<String> },
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum ProviderHint {
    Install {
        program: String,
    },
    SignIn {
        command: &'static str,
    },
    /// Access was denied, which may also mean that the session has ended.
    CheckAccess {
        command: &'static str,
    },
    /// The provider is the user's own, so its command to sign in is not known.
    SignInTo {
        program: String,
    },
    CheckConnection {
        variable: Option<&'static str>,
    },
    AnswerPrompt,
    RaiseTimeout,
    /// The program's own message is not shown, because it may hold a secret.
    RunProgram {
        program: String,
        arguments: Vec<String>,
    },
    /// A token in the user's environment has priority over a login.
    ReplaceToken {
        variable: &'static str,
        command: &'static str,
    },
    QuoteField,
    PassAsArgument,
    /// A change needs a value only because it restarts a service.
    SkipRestart,
    /// A value that was meant as a reference would replace a reference.
    CorrectReference,
    NameField,
    /// A reference has an option that only the user's environment may set.
    UseEnvironment {
        variables: &'static str,
    },
    Define {
        name: String,
    },
}
