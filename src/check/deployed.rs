//! Recognizes the files and values that belong to a deployed system. They cannot be defaults for
//! development.

use std::net::IpAddr;

use crate::fs::TreePath;
use crate::project::{DirectoryKind, environment_of};
use crate::secret::{count_random_chars, url_passwords};

const DEPLOYED_ENVIRONMENTS: [&str; 6] =
    ["live", "preprod", "prod", "production", "stage", "staging"];
/// The domains that name this machine, or that only stand for a real one.
const LOCAL_DOMAINS: [&str; 6] =
    ["docker.internal", "example", "example.com", "example.org", "localhost", "test"];
/// People do not make up a default with this many random characters.
const MIN_GENERATED_CHARS: usize = 12;

/// Whether a word in the name of `file` is a deployed environment, as in `.env.production.eu`.
pub fn has_deployed_name(file: &TreePath) -> bool {
    file.file_name().split(['.', '-', '_']).any(|word| DEPLOYED_ENVIRONMENTS.contains(&word))
}

pub fn is_in_deployment_directory(file: &TreePath) -> bool {
    DirectoryKind::Deployment.contains(&file.parent())
}

/// Whether `file` is for a deployment that reads no `.local` file beside it.
pub fn is_deployed_alone(file: &TreePath) -> bool {
    is_in_deployment_directory(file)
        || (has_deployed_name(file) && environment_of(file.file_name()).is_none())
}

pub fn looks_generated(secret: &str) -> bool {
    count_random_chars(secret.as_bytes()) >= MIN_GENERATED_CHARS
}

/// Whether `text` has a URL with a generated password for another machine.
pub fn has_remote_password(text: &str) -> bool {
    url_passwords(text).into_iter().any(|password| {
        let mut address = text[password.end..].trim_start_matches('@').split([':', '/', '?', ',']);
        looks_generated(&text[password]) && address.next().is_some_and(is_remote)
    })
}

/// A name without a dot is `localhost`, or a service of a Compose project.
fn is_remote(host: &str) -> bool {
    let is_in = |domain: &&str| host == *domain || host.ends_with(&format!(".{domain}"));
    let is_own_address = |address: IpAddr| address.is_loopback() || address.is_unspecified();
    host.contains('.')
        && !LOCAL_DOMAINS.iter().any(is_in)
        && !host.parse().is_ok_and(is_own_address)
}
