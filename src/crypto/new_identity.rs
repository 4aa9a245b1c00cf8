//! Makes an identity that is not the user's own, such as the identity of a CI job.

use age::pq::Identity;
use age::secrecy::ExposeSecret;

use crate::value::Value;

/// Both keys, as the age program writes them.
pub struct NewIdentity {
    pub private_key: Value,
    pub public_key: String,
}

impl NewIdentity {
    pub fn generate() -> Self {
        let identity = Identity::generate();
        Self {
            private_key: Value::new(identity.to_string().expose_secret()),
            public_key: identity.to_public().to_string(),
        }
    }
}
