//! Files that hold passwords without giving them a name, such as `.pgpass`.

/// The format of a file that holds passwords without names.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum LoginFormat {
    /// `machine HOST login USER password PASSWORD`
    Netrc,
    /// `host:port:database:user:password`
    Pgpass,
    /// `user:hash`
    Htpasswd,
    /// The whole file is one password or key.
    SingleSecret,
}

impl LoginFormat {
    /// The format of the file with this lower-case `name` in `directory`. `None` for other files.
    pub fn of_file(directory: &str, name: &str) -> Option<Self> {
        let stem = name.trim_start_matches(['.', '_']).trim_end_matches(".txt");
        let is_single_secret = ["master.key", "vault_pass", "vault-pass", "vault-token"]
            .contains(&stem)
            || stem.ends_with(".key") && directory.ends_with("credentials")
            || ["password", "secret", "token"].iter().any(|word| stem.ends_with(word));
        match stem {
            "netrc" | "authinfo" => Some(Self::Netrc),
            "pgpass" | "pgpass.conf" => Some(Self::Pgpass),
            _ if stem.ends_with("htpasswd") || stem == "shadow" => Some(Self::Htpasswd),
            _ => is_single_secret.then_some(Self::SingleSecret),
        }
    }
}
