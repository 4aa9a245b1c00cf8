//! `git env setup` and `git env completions`

use std::path::{Path, PathBuf};

use clap::CommandFactory;
use serde::Serialize;

use crate::cli::Cli;
use crate::cli::complete::Shell;
use crate::cli::render::Render;
use crate::cli::ui::{Exit, PLAIN, Ui};
use crate::error::{Error, Result};
use crate::fs;
use crate::shell::shell_word;
use crate::store::user_base;

#[derive(clap::Args)]
#[command(after_help = "Example:\n  git env setup")]
pub struct Args {
    /// Install under this folder's share/, as a package would
    #[arg(long, value_name = "FOLDER")]
    prefix: Option<PathBuf>,
}

#[derive(Serialize)]
struct Installed {
    man_pages: PathBuf,
    bash: PathBuf,
    zsh: PathBuf,
    fish: PathBuf,
    #[serde(skip)]
    is_man_found: bool,
}

#[derive(Serialize)]
struct Script {
    script: &'static str,
}

pub fn completions(ui: &mut Ui, shell: Shell) -> Result<Exit> {
    ui.report(&Script { script: shell.script() })
}

/// man looks beside each folder of PATH, so pages beside the program need no setting.
fn share_beside_program() -> Option<PathBuf> {
    let (home, path) = (std::env::home_dir()?, std::env::var_os("PATH")?);
    let folder = std::env::split_paths(&path).find(|folder| folder.join("git-env").is_file())?;
    (folder.starts_with(home) && folder.ends_with("bin")).then(|| folder.with_file_name("share"))
}

pub fn run(ui: &mut Ui, args: Args) -> Result<Exit> {
    let (share, beside, fish) = match args.prefix.map(|prefix| prefix.join("share")) {
        Some(share) => (share.clone(), Some(share.clone()), share.join("fish/vendor_conf.d")),
        None => (
            user_base("XDG_DATA_HOME", ".local/share")?,
            share_beside_program(),
            user_base("XDG_CONFIG_HOME", ".config")?.join("fish/conf.d"),
        ),
    };
    let installed = Installed {
        is_man_found: beside.is_some(),
        man_pages: beside.unwrap_or(share.clone()).join("man/man1"),
        bash: share.join("bash-completion/completions/git-env"),
        zsh: share.join("zsh/site-functions/_git-env"),
        fish: fish.join("git-env.fish"),
    };
    let mut command = Cli::command().disable_help_subcommand(true);
    command.build();
    write_pages(&command, &installed.man_pages)?;
    for (path, shell) in [
        (&installed.bash, Shell::Bash),
        (&installed.zsh, Shell::Zsh),
        (&installed.fish, Shell::Fish),
    ] {
        fs::replace(path, shell.script().as_bytes(), 0o644)?;
    }
    ui.report(&installed)
}

fn write_pages(command: &clap::Command, folder: &Path) -> Result<()> {
    // In a man page, lines that are not set apart would run together.
    let examples = command.get_after_help().map(|text| text.to_string().replace("\n  ", "\n\n  "));
    let page = clap_mangen::Man::new(command.clone().after_help(examples.unwrap_or_default()))
        .source("git env")
        .manual("Git Env Manual");
    let (path, mut text) = (folder.join(page.get_filename()), Vec::new());
    page.render(&mut text).map_err(|cause| Error::io("write", &path, cause))?;
    fs::replace(&path, &text, 0o644)?;
    command
        .get_subcommands()
        .filter(|command| !command.is_hide_set())
        .try_for_each(|command| write_pages(command, folder))
}

impl Render for Script {
    fn render(&self, ui: &mut Ui) {
        self.script.lines().for_each(|line| ui.line(PLAIN, line));
    }
}

impl Render for Installed {
    fn render(&self, ui: &mut Ui) {
        ui.say(format!("installed the man pages in {}", self.man_pages.display()));
        ui.say("installed completion for bash, zsh and fish; it starts with the next shell");
        let folder = |path: &Path| shell_word(path.parent().unwrap_or(path).display());
        ui.hint(format!(
            "for zsh, put `fpath=({} $fpath)` before compinit in ~/.zshrc",
            folder(&self.zsh)
        ));
        if !self.is_man_found {
            ui.hint(format!(
                "for `git env --help`, put `export MANPATH={}:$MANPATH` in your shell's profile",
                folder(&self.man_pages)
            ));
        }
    }
}
