//! The environment of the providers' programs.

use crate::source::path_variables::make_paths_absolute;
use crate::value::{Value, Variables};

/// Variables that hold a path, which may be relative to the user's current directory.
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
    make_paths_absolute(&mut environment, PATH_VARIABLES.split(' '));
    environment
}
