//! The secret managers, and the facts about each that messages and the cache need.

use crate::crypto::digest;

pub const BUILT_IN_SCHEMES: [&str; 7] =
    ["op", "vault", "openbao", "awssecrets", "awsssm", "pass", "sops"];

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Provider {
    OnePassword,
    Vault,
    OpenBao,
    /// Secrets Manager and Parameter Store, which share a program and its prompt.
    Aws,
    Pass,
    Sops,
    /// A provider that the user's git config defines under this name.
    Custom(String),
}

impl Provider {
    /// The provider of `ref+SCHEME://`.
    pub fn of_scheme(scheme: &str) -> Self {
        match scheme {
            "op" => Self::OnePassword,
            "vault" => Self::Vault,
            "openbao" => Self::OpenBao,
            "awssecrets" | "awsssm" => Self::Aws,
            "pass" => Self::Pass,
            "sops" => Self::Sops,
            _ => Self::Custom(scheme.to_owned()),
        }
    }

    /// The name of a built-in provider's program, or of the user's own provider.
    pub fn short_name(&self) -> &str {
        match self {
            Self::OnePassword => "op",
            Self::Vault => "vault",
            Self::OpenBao => "bao",
            Self::Aws => "aws",
            Self::Pass => "pass",
            Self::Sops => "sops",
            Self::Custom(name) => name,
        }
    }

    /// The provider as the subject of a sentence.
    pub fn title(&self) -> String {
        match self {
            Self::OnePassword => "1Password".into(),
            Self::Vault => "Vault".into(),
            Self::OpenBao => "OpenBao".into(),
            Self::Aws => "AWS".into(),
            Self::Pass | Self::Sops => self.short_name().into(),
            Self::Custom(name) => format!("the provider \"{name}\""),
        }
    }

    /// The name of the lock that commands queue on. No two providers have the same name, even on a
    /// file system that ignores case.
    pub fn queue_name(&self) -> String {
        match self {
            Self::Custom(name) => format!("user-{}", digest(name.as_bytes(), 16)),
            _ => self.short_name().to_owned(),
        }
    }

    pub fn sign_in_command(&self) -> Option<&'static str> {
        match self {
            Self::OnePassword => Some("op signin"),
            Self::Vault => Some("vault login"),
            Self::OpenBao => Some("bao login"),
            Self::Aws => Some("aws sso login"),
            Self::Pass | Self::Sops | Self::Custom(_) => None,
        }
    }

    /// The variables that the program prefers to a login.
    pub fn token_variables(&self) -> &'static [&'static str] {
        match self {
            Self::OnePassword => &["OP_CONNECT_TOKEN", "OP_SERVICE_ACCOUNT_TOKEN"],
            Self::Vault => &["VAULT_TOKEN"],
            Self::OpenBao => &["BAO_TOKEN", "VAULT_TOKEN"],
            Self::Aws => &["AWS_ACCESS_KEY_ID"],
            Self::Pass | Self::Sops | Self::Custom(_) => &[],
        }
    }

    /// The variable that names the server.
    pub fn address_variable(&self) -> Option<&'static str> {
        match self {
            Self::Vault => Some("VAULT_ADDR"),
            Self::OpenBao => Some("BAO_ADDR"),
            _ => None,
        }
    }

    /// The variables with which the user chooses the server and the account.
    pub fn account_variables(&self) -> Option<&'static str> {
        match self {
            Self::OnePassword => Some("OP_ACCOUNT"),
            Self::Vault => Some("VAULT_ADDR, VAULT_NAMESPACE or VAULT_TOKEN"),
            Self::OpenBao => Some("BAO_ADDR, BAO_NAMESPACE or BAO_TOKEN"),
            Self::Aws => Some("AWS_PROFILE"),
            Self::Pass | Self::Sops | Self::Custom(_) => None,
        }
    }

    /// Whether the answer "no such secret" shows that the user is signed in. `pass` gives it
    /// without unlocking a key, and so may a program of the user's.
    pub fn answers_only_when_unlocked(&self) -> bool {
        matches!(self, Self::OnePassword | Self::Vault | Self::OpenBao | Self::Aws)
    }
}
