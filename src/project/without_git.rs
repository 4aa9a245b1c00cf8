//! Replaces the advice that needs git, for a project that is read without it. The code that opens an
//! encrypted file knows no repository, so it cannot choose the advice itself.

use super::Project;
use crate::diagnostic::{ContainerHint, Hint, PlatformHint, StoreHint};
use crate::store::SETTLE_WITH_RESOLVE;

impl Project {
    /// Changes the `message` and the `hint` of an error, so that they name no command that cannot
    /// run here.
    pub fn fit_to_repo(&self, message: &mut String, hint: &mut Option<Hint>) {
        if self.repo().lacks_git() {
            *message = message.replace(SETTLE_WITH_RESOLVE, "");
            *hint = hint.take().map(hint_without_git);
        }
    }
}

fn hint_without_git(hint: Hint) -> Hint {
    match hint {
        Hint::Store(StoreHint::RequestAccess) | Hint::Platform(PlatformHint::FixIdentityPath) => {
            ContainerHint::GiveReadersKey.into()
        }
        Hint::Conflict(_) => ContainerHint::SettleConflictInClone.into(),
        Hint::Several(hints) => Hint::Several(hints.into_iter().map(hint_without_git).collect()),
        other => other,
    }
}
