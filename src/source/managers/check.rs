//! Finds out whether a reference could be fetched, without calling its provider.

use std::cell::OnceCell;
use std::path::Path;

use super::custom::{self, CustomCommand, read_config};
use super::provider::Provider;
use super::reference::Reference;
use super::{aws, one_password, sops, vault};
use crate::error::Result;
use crate::git::{Repo, UserConfig};
use crate::source::SecretReference;
use crate::value::Variables;

/// Parses `written`, and applies the rules of its provider.
pub(super) fn parse_checked(written: &SecretReference, root: &Path) -> Result<Reference> {
    let mut reference = Reference::parse(written.text.expose())?;
    match reference.provider {
        Provider::OnePassword => one_password::check(&reference)?,
        Provider::Vault | Provider::OpenBao => vault::prepare(&mut reference)?,
        Provider::Aws => aws::prepare(&mut reference)?,
        Provider::Sops => sops::prepare(&mut reference.request, &written.directory, root)?,
        Provider::Custom(_) => custom::check_path(&reference)?,
        Provider::Pass => {}
    }
    Ok(reference)
}

/// Fails if nobody can fetch `written`, because it is malformed or refused. It starts no process.
pub fn check_reference(written: &SecretReference, root: &Path) -> Result<()> {
    parse_checked(written, root).map(drop)
}

/// Compares references with the providers in the user's git config.
pub struct UserProviders<'a> {
    repo: &'a Repo,
    environment: &'a Variables,
    /// Git is asked at the first reference whose scheme is not built in.
    config: OnceCell<Result<UserConfig>>,
}

impl<'a> UserProviders<'a> {
    pub fn new(repo: &'a Repo, environment: &'a Variables) -> Self {
        Self { repo, environment, config: OnceCell::new() }
    }

    /// Fails if `written` needs a provider that this user lacks, or whose command does not fit it.
    pub fn check(&self, written: &SecretReference) -> Result<()> {
        let Ok(Reference { provider: Provider::Custom(name), request, .. }) =
            parse_checked(written, &self.repo.root)
        else {
            return Ok(());
        };
        let config = self.config.get_or_init(|| read_config(self.repo, self.environment));
        let config = config.as_ref().map_err(Clone::clone)?;
        CustomCommand::find(config, &name, self.environment)?.arguments(&request).map(drop)
    }
}
