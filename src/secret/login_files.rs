//! Files that hold passwords without giving them a name, such as `.pgpass`.

/// The layout of such a file.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Logins {
    Netrc,
    Pgpass,
    Htpasswd,
    /// The whole file is one password or key.
    Bare,
}

impl Logins {
    /// The layout of the file with this lower-case `name` in `folder`, if it is such a file.
    pub fn of_file(folder: &str, name: &str) -> Option<Self> {
        let stem = name.trim_start_matches(['.', '_']).trim_end_matches(".txt");
        let holds_one = ["master.key", "vault_pass", "vault-pass", "vault-token"].contains(&stem)
            || stem.ends_with(".key") && folder.ends_with("credentials")
            || ["password", "secret", "token"].iter().any(|word| stem.ends_with(word));
        match stem {
            "netrc" | "authinfo" => Some(Self::Netrc),
            "pgpass" | "pgpass.conf" => Some(Self::Pgpass),
            _ if stem.ends_with("htpasswd") || stem == "shadow" => Some(Self::Htpasswd),
            _ => holds_one.then_some(Self::Bare),
        }
    }
}
