//! `git env setup` and `git env completions`: install the man pages and shell completion.

use std::path::{Path, PathBuf};

use serde::Serialize;

use crate::cli::complete::Shell;
use crate::cli::man;
use crate::cli::style::PLAIN;
use crate::cli::ui::{Exit, Render, Ui};
use crate::error::Result;
use crate::fs;
use crate::shell::shell_word;
use crate::store::xdg_base_dir;

#[derive(clap::Args)]
#[command(after_help = "Example:\n  git env setup")]
pub struct Args {
    /// Install under DIR/share instead of your home directory (for packagers)
    #[arg(long, value_name = "DIR")]
    prefix: Option<PathBuf>,
}

#[derive(Serialize)]
struct Installed {
    man_pages: PathBuf,
    bash: PathBuf,
    zsh: PathBuf,
    fish: PathBuf,
    #[serde(skip)]
    is_on_man_path: bool,
}

#[derive(Serialize)]
struct Script {
    script: &'static str,
}

/// `git env completions`: prints the completion script for `shell`.
pub fn completions(ui: &mut Ui, shell: Shell) -> Result<Exit> {
    ui.report(&Script { script: shell.script() })
}

/// The `share` directory next to the `bin` directory of git-env, if that is inside the home
/// directory. `man` searches next to each directory in PATH, so pages there need no MANPATH.
fn share_beside_program() -> Option<PathBuf> {
    let home = std::env::home_dir()?;
    let path = std::env::var_os("PATH")?;
    let bin = std::env::split_paths(&path).find(|directory| directory.join("git-env").is_file())?;
    (bin.starts_with(home) && bin.ends_with("bin")).then(|| bin.with_file_name("share"))
}

/// Chooses where to install: under `prefix`, or else in the user's own directories.
fn install_locations(prefix: Option<PathBuf>) -> Result<Installed> {
    let share;
    let share_on_man_path;
    let fish_directory;
    if let Some(prefix) = prefix {
        share = prefix.join("share");
        share_on_man_path = Some(share.clone());
        fish_directory = share.join("fish/vendor_conf.d");
    } else {
        share = xdg_base_dir("XDG_DATA_HOME", ".local/share")?;
        share_on_man_path = share_beside_program();
        fish_directory = xdg_base_dir("XDG_CONFIG_HOME", ".config")?.join("fish/conf.d");
    }
    Ok(Installed {
        is_on_man_path: share_on_man_path.is_some(),
        man_pages: share_on_man_path.as_ref().unwrap_or(&share).join("man/man1"),
        bash: share.join("bash-completion/completions/git-env"),
        zsh: share.join("zsh/site-functions/_git-env"),
        fish: fish_directory.join("git-env.fish"),
    })
}

pub fn run(ui: &mut Ui, definition: clap::Command, args: Args) -> Result<Exit> {
    let installed = install_locations(args.prefix)?;
    man::write_pages(definition, &installed.man_pages)?;
    for (path, shell) in [
        (&installed.bash, Shell::Bash),
        (&installed.zsh, Shell::Zsh),
        (&installed.fish, Shell::Fish),
    ] {
        fs::replace(path, shell.script().as_bytes(), 0o644)?;
    }
    ui.report(&installed)
}

impl Render for Script {
    fn render(&self, ui: &mut Ui) {
        self.script.lines().for_each(|line| ui.line(PLAIN, line));
    }
}

impl Render for Installed {
    fn render(&self, ui: &mut Ui) {
        ui.say(format!("installed the man pages in {}", self.man_pages.display()));
        ui.say("installed completion for bash, zsh and fish; open a new shell to use it");
        let parent_of = |path: &Path| shell_word(path.parent().unwrap_or(path).display());
        ui.hint(format!(
            "for zsh, put `fpath=({} $fpath)` before compinit in ~/.zshrc",
            parent_of(&self.zsh)
        ));
        if !self.is_on_man_path {
            ui.hint(format!(
                "for `git env --help`, put `export MANPATH={}:$MANPATH` in your shell's profile",
                parent_of(&self.man_pages)
            ));
        }
    }
}
