//! The environment of the providers' programs.

use crate::value::{Value, Variables};

/// The programs run outside the work tree, but the user means these paths from their own directory.
const PATH_VARIABLES: &str = "AWS_CA_BUNDLE AWS_CONFIG_FILE AWS_SHARED_CREDENTIALS_FILE \
    AWS_WEB_IDENTITY_TOKEN_FILE AZURE_CONFIG_DIR BAO_CACERT CLOUDSDK_CONFIG GNUPGHOME \
    GOOGLE_APPLICATION_CREDENTIALS OP_CONFIG_DIR PASSWORD_STORE_DIR VAULT_CACERT VAULT_CAPATH \
    VAULT_CLIENT_CERT VAULT_CLIENT_KEY VAULT_CONFIG_PATH";

/// These change what a program prints, or make it report a failure as a success.
const REMOVED: [&str; 5] =
    ["BW_CLEANEXIT", "BW_QUIET", "BW_RESPONSE", "BAO_WRAP_TTL", "VAULT_WRAP_TTL"];

/// In another encoding, the programs that are written in Python drop or change characters.
const ADDED: [(&str, &str); 3] = [
    ("PYTHONIOENCODING", "utf-8"),
    ("AWS_CLI_OUTPUT_ENCODING", "UTF-8"),
    ("AWS_CLI_AUTO_PROMPT", "off"),
];

pub fn for_programs(users: &Variables) -> Variables {
    let mut environment = users.clone();
    environment.retain(|name, _| !REMOVED.contains(&name.as_str()));
    environment.extend(ADDED.map(|(name, value)| (name.to_owned(), Value::new(value))));
    for name in PATH_VARIABLES.split(' ') {
        if let Some(value) = environment.get_mut(name)
            && !value.expose().starts_with('~')
            && let Ok(path) = std::path::absolute(value.expose())
        {
            *value = Value::new(path.to_string_lossy());
        }
    }
    environment
}
