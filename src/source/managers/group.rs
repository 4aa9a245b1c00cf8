//! The references of one provider, and how that provider is asked for them.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Instant;

use super::calls::Calls;
use super::custom::CustomCommand;
use super::failure::{FailedCall, Failure};
use super::provider::Provider;
use super::reference::Request;
use super::secret::Answer;
use super::wanted::Wanted;
use super::{aws, one_password, pass, sops, vault};
use crate::error::{Error, Result};
use crate::git::UserConfig;
use crate::source::EncryptionTools;
use crate::value::{Value, Variables};

pub enum Fetcher {
    BuiltIn {
        /// Gives one answer for each request.
        fetch: fn(&Calls, &[&Request]) -> Vec<Answer>,
        /// The arguments with which the user can ask the program for one secret.
        by_hand: fn(&Request) -> Vec<String>,
    },
    Custom(CustomCommand),
    /// sops is run as it is for an encrypted layer, and gives the same errors.
    Sops,
}

impl Fetcher {
    /// `config` is called only for a provider that is not built in.
    pub fn of<'a>(
        provider: &Provider,
        environment: &Variables,
        config: impl FnOnce() -> Result<&'a UserConfig>,
    ) -> Result<Self> {
        Ok(match provider {
            Provider::OnePassword => {
                Self::BuiltIn { fetch: one_password::fetch, by_hand: one_password::by_hand }
            }
            Provider::Vault | Provider::OpenBao => {
                Self::BuiltIn { fetch: vault::fetch, by_hand: vault::by_hand }
            }
            Provider::Aws => Self::BuiltIn { fetch: aws::fetch, by_hand: aws::by_hand },
            Provider::Pass => Self::BuiltIn { fetch: pass::fetch, by_hand: pass::by_hand },
            Provider::Sops => Self::Sops,
            Provider::Custom(name) => {
                Self::Custom(CustomCommand::find(config()?, name, environment)?)
            }
        })
    }
}

pub struct Group<'a> {
    pub provider: Provider,
    pub fetcher: Fetcher,
    /// The references that have no result yet.
    pub wanted: Vec<Wanted<'a>>,
}

/// Why a reference has no value.
pub enum NoValue {
    /// Commands that wait for the same answer can be given this cause.
    Failure(Failure),
    Error(Error),
}

impl Group<'_> {
    /// One result for each wanted reference.
    pub fn ask(&self, tools: &EncryptionTools, deadline: Instant) -> Vec<Result<Value, NoValue>> {
        let calls = &Calls::new(&self.provider, tools.environment, deadline);
        let requests: BTreeSet<_> = self.wanted.iter().map(|it| &it.reference.request).collect();
        let requests = &Vec::from_iter(requests);
        let answers = match &self.fetcher {
            Fetcher::BuiltIn { fetch, .. } => fetch(calls, requests),
            Fetcher::Custom(command) => command.fetch(calls, requests),
            Fetcher::Sops => {
                let references: Vec<_> = self.wanted.iter().map(|it| &it.reference).collect();
                let values = sops::fetch(tools, &references).into_iter();
                return values.map(|value| value.map_err(NoValue::Error)).collect();
            }
        };
        let answers: BTreeMap<_, _> = requests.iter().copied().zip(answers).collect();
        let value = |wanted: &Wanted| {
            wanted.value_in(answers.get(&wanted.reference.request).ok_or(Failure::CannotStart)?)
        };
        self.wanted.iter().map(|wanted| value(wanted).map_err(NoValue::Failure)).collect()
    }

    pub fn error(&self, wanted: &Wanted, failure: Failure, environment: &Variables) -> Error {
        let (provider, request) = (&self.provider, &wanted.reference.request);
        let (program, arguments) = match &self.fetcher {
            Fetcher::BuiltIn { by_hand, .. } => (provider.short_name(), by_hand(request)),
            Fetcher::Custom(command) => (command.program.as_str(), command.by_hand(request)),
            Fetcher::Sops => (provider.short_name(), Vec::new()),
        };
        failure.to_error(&FailedCall { provider, program, arguments, environment })
    }
}
