//! Finds the public key for `key add`, and gets the user's consent to a key that only a tracked
//! file offers.

use std::path::Path;

use super::access_requests::RequestFile;
use crate::crypto::{fingerprint, parse_public_key};
use crate::diagnostic::TeamHint;
use crate::error::{Error, Kind, Result};
use crate::format::decode;
use crate::fs;
use crate::project::{Progress, Project};
use crate::store::State;
use crate::value::Value;

/// The person to whom `key add` gives access.
pub struct NewReader<'a> {
    pub name: &'a str,
    /// A public key, or the path of a file that contains it.
    pub key_argument: Option<&'a Value>,
    /// The fingerprint that the key must have.
    pub fingerprint: Option<&'a str>,
}

pub(super) struct OfferedKey {
    pub public_key: String,
    /// Where the key was found, if nobody has vouched for it yet.
    unverified_origin: Option<String>,
}

impl OfferedKey {
    fn verified(public_key: String) -> Self {
        Self { public_key, unverified_origin: None }
    }

    /// Asks the user about a key that anybody could have committed.
    pub fn require_consent(&self, name: &str, progress: &mut dyn Progress) -> Result<()> {
        let Some(origin) = &self.unverified_origin else { return Ok(()) };
        let fingerprint = fingerprint(&self.public_key);
        let question = format!(
            "The key in {origin} has the fingerprint {fingerprint}.\n\
             Anyone who can push could have put it there, so ask {name} for the fingerprint.\n\
             Is it the same, and should {name} get access?"
        );
        if progress.ask_consent(&question) {
            return Ok(());
        }
        let message = format!(
            "the key in {origin} has the fingerprint {fingerprint}, which you have not confirmed; \
             nothing was changed"
        );
        Err(Error::new(Kind::Refused, message)
            .hint(TeamHint::ConfirmFingerprint { name: name.to_owned() }))
    }
}

impl NewReader<'_> {
    /// The key that the user gave, if there is one.
    pub(super) fn given_key(&self) -> Result<Option<String>> {
        let Some(argument) = self.key_argument else { return Ok(None) };
        Ok(Some(parse_public_key(&read_key_argument(argument)?)?.to_string()))
    }

    /// Chooses the `given` key, or else the first of these: the key that the person has in another
    /// encrypted file, the key of a request, and the key of an invalid access line. A fingerprint
    /// chooses among them, and counts as consent.
    pub(super) fn choose_key(
        &self,
        project: &Project,
        state: &State,
        given: Option<String>,
    ) -> Result<OfferedKey> {
        let name = self.name;
        let wanted = self.fingerprint.map(parse_fingerprint).transpose()?;
        let mut offers = match given {
            Some(public_key) => vec![OfferedKey::verified(public_key)],
            None => offered_keys(project, state, name)?,
        };
        if offers.is_empty() {
            return Err(Error::new(Kind::Usage, format!("the public key of {name} is not known"))
                .hint(TeamHint::GivePublicKey));
        }
        let Some(wanted) = wanted else { return Ok(offers.swap_remove(0)) };
        match offers.into_iter().find(|offer| fingerprint(&offer.public_key) == wanted) {
            Some(offer) => Ok(OfferedKey::verified(offer.public_key)),
            None => {
                let message = format!(
                    "the public key of {name} does not have that fingerprint; nothing was changed"
                );
                Err(Error::new(Kind::Refused, message)
                    .hint(TeamHint::KeyMayBeReplaced { name: name.to_owned() }))
            }
        }
    }
}

/// A part of a fingerprint is refused, because somebody could make a key that matches it.
fn parse_fingerprint(text: &str) -> Result<String> {
    let text = text.trim().to_ascii_lowercase();
    let length = fingerprint("").len();
    if text.len() == length && text.bytes().all(|byte| byte.is_ascii_hexdigit()) {
        return Ok(text);
    }
    Err(Error::new(Kind::Usage, format!("--fingerprint needs all {length} hex digits")))
}

/// The text of the file that `argument` names, or `argument` itself if it is not a path. An error
/// does not repeat the argument, which may be a secret.
fn read_key_argument(argument: &Value) -> Result<String> {
    let argument = argument.expose();
    let path = Path::new(argument);
    if let Ok(found) = fs::read_config(path)
        && let Some(file) = found.into_file()
        && let Some((text, _encoding)) = decode(file.content.expose())
    {
        return Ok(text);
    }
    let is_key =
        argument.contains('\n') || ["age1pq1", "ssh-"].iter().any(|it| argument.starts_with(it));
    if is_key || !argument.contains(['/', '.']) {
        return Ok(argument.to_owned());
    }
    let cause = if path.exists() { "cannot be read as text" } else { "does not exist" };
    Err(Error::new(Kind::Usage, format!("the file that was given as the public key {cause}")))
}

/// The keys that the work tree has for `name`, with the most trustworthy key first.
fn offered_keys(project: &Project, state: &State, name: &str) -> Result<Vec<OfferedKey>> {
    let mut offers = Vec::new();
    let mut from_invalid_lines = Vec::new();
    for document in state.documents() {
        let Ok(Some(encrypted)) = state.encrypted_file(&document.path) else { continue };
        for reader in encrypted.readers().filter(|reader| reader.name == name) {
            let Ok(public_key) = parse_public_key(reader.public_key) else { continue };
            let public_key = public_key.to_string();
            match reader.is_authentic {
                Some(true) => offers.push(OfferedKey::verified(public_key)),
                Some(false) => {
                    let origin = format!("the invalid line {} of {}", reader.line, document.path);
                    from_invalid_lines
                        .push(OfferedKey { public_key, unverified_origin: Some(origin) });
                }
                None => {}
            }
        }
    }
    if let Some(request) = RequestFile::find(project, name) {
        match request.public_key() {
            Ok(public_key) => offers
                .push(OfferedKey { public_key, unverified_origin: Some(request.path.to_string()) }),
            Err(error) if offers.is_empty() => return Err(error),
            Err(error) => project.notes.note(error),
        }
    }
    offers.extend(from_invalid_lines);
    Ok(offers)
}
