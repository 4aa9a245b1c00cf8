//! The references of one provider, from the command's place in the queue to their results.

use std::collections::{BTreeMap, BTreeSet};
use std::time::{Duration, Instant};

use jiff::Timestamp;

use super::calls::Calls;
use super::custom::CustomCommand;
use super::failure::Failure;
use super::provider::Provider;
use super::sops::Decrypted;
use super::wanted::Wanted;
use super::{aws, one_password, pass, vault};
use crate::error::{Error, Result};
use crate::source::EncryptionTools;
use crate::store::SharedAnswer;
use crate::value::{Value, Variables};

pub struct Group<'a> {
    pub provider: Provider,
    /// The command of a provider that the user has defined.
    pub command: Option<CustomCommand>,
    /// The references that have no result yet.
    pub wanted: Vec<Wanted<'a>>,
}

impl Group<'_> {
    pub fn error(&self, failure: Failure) -> Error {
        let custom = self.command.as_ref().map(|command| command.program.as_str());
        failure.to_error(&self.provider, custom.unwrap_or(self.provider.short_name()))
    }

    /// One result for each wanted reference, from a provider other than sops.
    pub fn ask(&self, environment: &Variables, timeout: Duration) -> Vec<Result<Value, Failure>> {
        let calls = &Calls::new(&self.provider, environment, Instant::now() + timeout);
        let requests: BTreeSet<_> = self.wanted.iter().map(|it| &it.reference.request).collect();
        let requests = &Vec::from_iter(requests);
        let answers = match (&self.command, &self.provider) {
            (Some(command), _) => command.fetch(calls, requests),
            (None, Provider::OnePassword) => one_password::fetch(calls, requests),
            (None, Provider::Vault | Provider::OpenBao) => vault::fetch(calls, requests),
            (None, Provider::Aws) => aws::fetch(calls, requests),
            (None, Provider::Pass) => pass::fetch(calls, requests),
            (None, Provider::Sops | Provider::Custom(_)) => Vec::new(),
        };
        let answers: BTreeMap<_, _> = requests.iter().copied().zip(answers).collect();
        let value = |wanted: &Wanted| {
            wanted.value_in(answers.get(&wanted.reference.request).ok_or(Failure::CannotStart)?)
        };
        self.wanted.iter().map(value).collect()
    }

    /// One result for each wanted reference to a sops file, with one call for each file.
    pub fn ask_sops(&self, tools: &EncryptionTools) -> Vec<Result<Value>> {
        let mut files = BTreeMap::new();
        let mut values = Vec::new();
        for Wanted { reference, file, .. } in &self.wanted {
            let decrypt = || Decrypted::new(tools, &reference.request, file);
            values.push(match files.entry((&reference.request, file)).or_insert_with(decrypt) {
                Ok(decrypted) => decrypted.select(&reference.pointer),
                Err(error) => Err(error.clone()),
            });
        }
        values
    }
}

/// A result for the commands that are waiting. `None` for a failure that is only this command's,
/// because another command has its own PATH and its own Ctrl-C.
pub fn to_shared(result: Result<&Value, Failure>, asked: Timestamp) -> Option<SharedAnswer> {
    let failure = result.err();
    if matches!(failure, Some(Failure::NotInstalled | Failure::CannotStart | Failure::Interrupted))
    {
        return None;
    }
    let (value, failure) = (result.ok().cloned(), serde_json::to_value(failure).ok()?);
    Some(SharedAnswer { value, failure, asked, answered: Timestamp::now() })
}

pub fn from_shared(answer: &SharedAnswer) -> Option<Result<Value, Failure>> {
    match &answer.value {
        Some(value) => Some(Ok(value.clone())),
        None => serde_json::from_value(answer.failure.clone()).ok().map(Err),
    }
}
