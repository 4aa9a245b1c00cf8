//! Why a provider gave no value, and the error that says so.
//!
//! A program's own message may hold a secret or control the terminal. So it is only searched for
//! known phrases, and no part of it is passed on.

use std::io::{self, ErrorKind};

use super::provider::Provider;
use crate::diagnostic::ProviderHint;
use crate::error::{Error, Kind};
use crate::process::ProgramOutput;
use crate::secret::Redactor;
pub use crate::store::FetchFailure as Failure;
use crate::value::{MASK, Variables};

/// The largest secret in megabytes.
pub const VALUE_LIMIT_MB: usize = 1;

/// What the error for a failure says about the call.
pub struct FailedCall<'a> {
    pub provider: &'a Provider,
    pub program: &'a str,
    /// The arguments with which the user can ask for the secret. They are printed.
    pub arguments: Vec<String>,
    pub environment: &'a Variables,
}

/// Phrases in lower case. The first row that matches decides, so that a general phrase such as
/// "error initializing client" does not hide the cause that follows it.
const PHRASES: &[(Failure, &[&str])] = &[
    (Failure::Declined, &["prompt dismissed", "operation cancelled", "bad passphrase"]),
    (Failure::Declined, &["no pinentry", "inappropriate ioctl", "authorization timeout"]),
    (Failure::Busy, &["cannot allocate memory"]),
    (Failure::NoKey, &["no secret key"]),
    (Failure::NoRegion, &["must specify a region"]),
    (Failure::Unreachable, &["connection refused", "could not connect", "no such host"]),
    (Failure::Unreachable, &["dial tcp", "i/o timeout", "connect timeout", "connection reset"]),
    (Failure::Unreachable, &["network is unreachable", "vault is sealed", "code: 503"]),
    (Failure::Unreachable, &["x509:", "ssl validation failed", "response to https client"]),
    (Failure::Unreachable, &["econnrefused", "getaddrinfo", "failed to establish a new conn"]),
    (Failure::Ambiguous, &["more than one item", "more than one field", "more than one result"]),
    (Failure::MissingField, &["does not have a field", "doesn't have a field", "isn't a field"]),
    (Failure::Missing, &["isn't a vault", "isn't an item", "could not find item"]),
    (Failure::Missing, &["no value found at", "no data found at", "not in the password store"]),
    (Failure::Missing, &["(resourcenotfoundexception)", "(parameternotfound)"]),
    (Failure::Missing, &["(parameterversionnotfound)", "(secretnotfound)", "not_found"]),
    (Failure::Missing, &["marked for deletion", "marked deleted"]),
    (Failure::SignedOut, &["not currently signed in", "not signed in", "not logged in"]),
    (Failure::SignedOut, &["no active session", "session expired", "authentication required"]),
    (Failure::SignedOut, &["no accounts configured", "error initializing client"]),
    (Failure::SignedOut, &["invalid token", "missing client token", "vault is locked"]),
    (Failure::SignedOut, &["unable to locate credentials", "expiredtoken", "token has expired"]),
    (Failure::SignedOut, &["unrecognizedclient", "invalidclienttokenid", "loading sso token"]),
    (Failure::SignedOut, &["sso session", "the config profile (", "az login", "gcloud auth login"]),
    (Failure::Denied, &["permission denied", "permission_denied", "accessdenied", "forbidden"]),
    (Failure::Denied, &["access denied", "code: 403", "unauthorized"]),
];

impl From<io::Error> for Failure {
    fn from(error: io::Error) -> Self {
        match error.kind() {
            ErrorKind::NotFound => Self::NotInstalled,
            ErrorKind::TimedOut => Self::TimedOut,
            ErrorKind::Interrupted => Self::Interrupted,
            ErrorKind::FileTooLarge => Self::TooLarge,
            _ => Self::CannotStart,
        }
    }
}

impl Failure {
    /// The cause of a program's failure. The programs' exit statuses do not tell the causes apart.
    pub fn of(output: &ProgramOutput) -> Self {
        let message = String::from_utf8_lossy(output.stderr.expose()).to_lowercase();
        let matches = |phrases: &[&str]| phrases.iter().any(|phrase| message.contains(phrase));
        match PHRASES.iter().find(|(_, phrases)| matches(phrases)) {
            Some((failure, _)) => *failure,
            // This is all that Bitwarden says. A shell's "command not found" must not match.
            None if message.trim() == "not found." => Self::Missing,
            None => Self::Exit(output.status.code()),
        }
    }

    /// Whether every other call to the provider would fail in the same way, or prompt again.
    pub fn affects_every_call(self) -> bool {
        use Failure::*;
        matches!(self, NotInstalled | CannotStart | SignedOut | Declined | TimedOut | Interrupted)
    }

    /// Whether the provider has looked at the request, and its answer is no.
    pub fn is_answer(self) -> bool {
        matches!(self, Self::Missing | Self::MissingField | Self::Ambiguous | Self::Denied)
    }

    /// Whether a command that waits for this answer would not fail too. It has its own PATH and its
    /// own Ctrl-C.
    pub fn is_only_for_this_command(self) -> bool {
        matches!(self, Self::NotInstalled | Self::CannotStart | Self::Interrupted)
    }

    pub fn to_error(self, call: &FailedCall) -> Error {
        let hint = self.hint(call).map(Into::into);
        Error { kind: Kind::NoAccess, message: self.message(call.provider), hint }
    }

    fn message(self, provider: &Provider) -> String {
        let title = provider.title();
        let cause: String = match self {
            Self::SignedOut => return format!("you are not signed in to {title}"),
            Self::NotInstalled => "is not installed".into(),
            Self::CannotStart => "has a program that cannot be started".into(),
            Self::NoKey => "has no key that decrypts the secret".into(),
            Self::NoRegion => "needs a region: add ?region=REGION, or set AWS_REGION".into(),
            Self::Declined => "was not unlocked: its prompt was declined or not shown".into(),
            Self::Unreachable => "is unreachable".into(),
            Self::TimedOut => "timed out".into(),
            Self::Interrupted => "was interrupted".into(),
            Self::NotAsked => "was not asked, because its first calls all failed".into(),
            Self::Missing => "has no such secret".into(),
            Self::MissingField => "has the secret, but no such field in it".into(),
            Self::Ambiguous => "has more than one secret with that name".into(),
            Self::Denied => "denied access".into(),
            Self::Busy => "ran out of memory".into(),
            Self::NoVersions => "keeps no versions of this secret".into(),
            Self::NotSingleValue => "has a map or a list there, and not one value".into(),
            Self::NotStructured => "gave a secret without fields: it is not JSON or YAML".into(),
            Self::ShortenedByYaml => {
                "gave a field of which YAML would drop a part, such as a comment".into()
            }
            Self::NotText => "gave a value that is not UTF-8 or has a NUL byte".into(),
            Self::NotBase64 => "gave a value that is not base64".into(),
            Self::TooLarge => format!("gave a value past the limit of {VALUE_LIMIT_MB} MB"),
            Self::NoOutput => "printed nothing".into(),
            Self::UnexpectedOutput => "printed something that git env does not understand".into(),
            Self::Exit(Some(status)) => format!("failed with exit status {status}"),
            Self::Exit(None) => "was ended by a signal".into(),
        };
        format!("{title} {cause}")
    }

    fn hint(self, call: &FailedCall) -> Option<ProviderHint> {
        let (provider, program) = (call.provider, call.program.to_owned());
        let is_set =
            |name: &&str| call.environment.get(*name).is_some_and(|it| !it.expose().is_empty());
        let token = provider.token_variables().iter().copied().find(is_set);
        if matches!(self, Self::SignedOut | Self::Denied)
            && let Some((variable, command)) = token.zip(provider.sign_in_command())
        {
            return Some(ProviderHint::ReplaceToken { variable, command });
        }
        Some(match (self, provider.sign_in_command()) {
            (Self::NotInstalled, _) => ProviderHint::Install { program },
            (Self::SignedOut, Some(command)) => ProviderHint::SignIn { command },
            (Self::Denied, Some(command)) => ProviderHint::CheckAccess { command },
            (Self::SignedOut | Self::Denied, None) => ProviderHint::SignInTo { program },
            (Self::Declined, _) => ProviderHint::AnswerPrompt,
            (Self::Unreachable, _) => {
                ProviderHint::CheckConnection { variable: provider.address_variable() }
            }
            (Self::TimedOut, _) => ProviderHint::RaiseTimeout,
            (Self::ShortenedByYaml, _) => ProviderHint::QuoteField,
            (Self::NotSingleValue, _) => ProviderHint::NameField,
            (Self::CannotStart | Self::NoOutput | Self::Exit(_), _) => {
                // A token may have been pasted into the reference.
                let redactor = Redactor::by_shape();
                let mask = |word: &String| {
                    let has_token = redactor.certain_secret_ranges(word).next().is_some();
                    if has_token { MASK.to_owned() } else { word.clone() }
                };
                let arguments = call.arguments.iter().map(mask).collect();
                ProviderHint::RunProgram { program, arguments }
            }
            _ => return None,
        })
    }
}
