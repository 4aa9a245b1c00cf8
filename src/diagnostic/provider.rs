//! The hints for a reference that a secret manager could not answer.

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
    },
    NameField,
    /// A reference has an option that only the user's environment may set.
    UseEnvironment {
        variables: &'static str,
    },
    Define {
        name: String,
    },
}
