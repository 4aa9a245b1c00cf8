//! The key of a value: a hash of its reference, and of everything that chooses the server and the
//! account. Another server or account then never gets the value. No program runs to compute it.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use blake3::Hasher;

use super::custom::{global_config_files, home};
use super::pass;
use super::provider::Provider;
use super::reference::Reference;
use crate::fs;
use crate::git::Repo;
use crate::value::Variables;

/// Any variable may choose the account of the user's own provider, except for those that start like
/// these. They differ between terminals, between commands, or between the tasks of one script.
const UNRELATED_VARIABLES: &str = "_ ALACRITTY_ ATUIN_ COLORTERM COLUMNS DIRENV_ FORCE_COLOR \
    GHOSTTY_ GIT_ENV_ GNOME_TERMINAL_ GPG_TTY HYPERFINE_ INIT_CWD INVOCATION_ID ITERM_ KITTY_ \
    KONSOLE_ LINES MAKELEVEL MCFLY_ NX_TASK_ OLDPWD P9K_ PATH PNPM_ POSH_ PWD SHLVL SSH_CLIENT \
    SSH_CONNECTION SSH_TTY STARSHIP_ TERM TMUX TURBO_ VSCODE_ WARP_ WEZTERM_ WINDOWID WT_SESSION \
    XDG_SESSION_ ZELLIJ npm_";

/// Where the programs in the documentation keep the active account, below the home directory.
const CUSTOM_ACCOUNT_FILES: [&str; 3] = [
    ".azure/azureProfile.json",
    ".config/gcloud/active_config",
    ".config/gcloud/configurations/config_default",
];

/// Computes keys, and reads the files of each provider's account only once.
pub struct Keys<'a> {
    repo: &'a Repo,
    environment: &'a Variables,
    /// The files that define the user's own providers.
    config_files: &'a BTreeSet<PathBuf>,
    accounts: BTreeMap<Provider, Hasher>,
}

impl<'a> Keys<'a> {
    pub fn new(
        repo: &'a Repo,
        environment: &'a Variables,
        config_files: &'a BTreeSet<PathBuf>,
    ) -> Self {
        Self { repo, environment, config_files, accounts: BTreeMap::new() }
    }

    pub fn of(&mut self, Reference { provider, request, pointer }: &Reference) -> String {
        let Self { repo, environment, config_files, .. } = *self;
        let account = || hash_account(provider, repo, environment, config_files);
        let mut hasher = self.accounts.entry(provider.clone()).or_insert_with(account).clone();
        let name = (&request.scheme, &request.path, &request.options, pointer);
        add(&mut hasher, format!("{name:?}"));
        if let Some(file) = &request.sops_file {
            add(&mut hasher, file.expose());
        }
        if *provider == Provider::Pass {
            add_file(&mut hasher, &pass::store_path(environment, request, ".gpg"));
        }
        hasher.finalize().to_hex().to_string()
    }
}

fn hash_account(
    provider: &Provider,
    repo: &Repo,
    environment: &Variables,
    config_files: &BTreeSet<PathBuf>,
) -> Hasher {
    let mut hasher = Hasher::new();
    for (name, value) in environment.iter().filter(|(name, _)| is_relevant(provider, name)) {
        add(&mut hasher, name);
        add(&mut hasher, value.expose());
    }
    let mut files = BTreeSet::from_iter(account_files(provider, environment));
    if let Provider::Custom(_) = provider {
        // These are the values of `git -c`.
        add(&mut hasher, std::env::var("GIT_CONFIG_PARAMETERS").unwrap_or_default());
        files.extend([repo.common_dir.join("config"), repo.git_dir.join("config.worktree")]);
        files.extend(config_files.iter().cloned());
    }
    files.iter().for_each(|file| add_file(&mut hasher, file));
    hasher
}

fn is_relevant(provider: &Provider, name: &str) -> bool {
    let starts_with_any = |starts: &str| starts.split(' ').any(|start| name.starts_with(start));
    match provider {
        Provider::Custom(_) => !starts_with_any(UNRELATED_VARIABLES),
        _ if name == "HOME" => true,
        Provider::OnePassword => starts_with_any("OP_"),
        Provider::Vault | Provider::OpenBao => starts_with_any("VAULT_ BAO_"),
        Provider::Aws => starts_with_any("AWS_"),
        Provider::Pass => starts_with_any("PASSWORD_STORE_ GNUPGHOME"),
        Provider::Sops => starts_with_any("SOPS_ GNUPGHOME"),
    }
}

/// The files in which a provider's program keeps its account.
fn account_files(provider: &Provider, environment: &Variables) -> Vec<PathBuf> {
    let named = |variable: &str| {
        let path = environment.get(variable)?.expose();
        Some(home(environment).join(path.strip_prefix("~/").unwrap_or(path)))
    };
    let (in_home, mut files): (&[&str], Vec<_>) = match provider {
        Provider::OnePassword => {
            let directories = [named("OP_CONFIG_DIR"), named("XDG_CONFIG_HOME")];
            let in_directory =
                |it: PathBuf| ["config", "op/config", ".op/config"].map(|n| it.join(n));
            let files = directories.into_iter().flatten().flat_map(in_directory);
            (&[".config/op/config", ".config/.op/config", ".op/config"], files.collect())
        }
        Provider::Vault | Provider::OpenBao => {
            let files = ["VAULT_CONFIG_PATH", "BAO_CONFIG_PATH"].into_iter().filter_map(named);
            (&[".vault-token", ".bao-token", ".vault", ".bao"], files.collect())
        }
        Provider::Aws => {
            let variables = ["AWS_CONFIG_FILE", "AWS_SHARED_CREDENTIALS_FILE"];
            (
                &[".aws/config", ".aws/credentials"],
                variables.into_iter().filter_map(named).collect(),
            )
        }
        Provider::Custom(_) => (&CUSTOM_ACCOUNT_FILES, global_config_files(environment)),
        Provider::Pass | Provider::Sops => (&[], Vec::new()),
    };
    files.extend(in_home.iter().map(|path| home(environment).join(path)));
    files
}

fn add_file(hasher: &mut Hasher, path: &Path) {
    let file = fs::read_config(path).ok().and_then(|lookup| lookup.into_file());
    add(hasher, path.as_os_str().as_encoded_bytes());
    add(hasher, file.map(|file| file.content).unwrap_or_default().expose());
}

/// The length comes first, so that two lists of parts never give the same bytes.
fn add(hasher: &mut Hasher, part: impl AsRef<[u8]>) {
    let part = part.as_ref();
    hasher.update(&(part.len() as u64).to_le_bytes()).update(part);
}
