//! The variables that must not reach an interactive shell from a file that a pull can change.

use super::code_loading::is_code_loading_variable;
use super::names::matches_pattern;

/// Variables that bash, zsh, fish, direnv, git or a common tool in a terminal runs, evaluates, or
/// takes for the path of its code or settings. A shell also evaluates the value of a numeric
/// variable such as `RANDOM`, and that can run a command. These come in addition to the variables
/// that load code in any program.
#[rustfmt::skip]
const SHELL_VARIABLES: &[&str] = &[
    "_*", "*_FUNCTIONS", "*ASKPASS", "*PAGER", "ARGV", "ASDF_*", "AWS_CONFIG_FILE", "BASH",
    "BASHPID", "BASH_*", "BAUD", "CDPATH", "COLUMNS", "COMP_*", "CURL_HOME", "DIRENV*", "DIRSTACK*",
    "EGID", "ENV", "EPOCH*", "ERRNO", "EUID", "EXINIT", "FCEDIT", "FISH_*", "FPATH", "FUNCNAME",
    "FUNCNEST", "FZF_*", "GID", "GIT_ALLOW_PROTOCOL", "GIT_ALTERNATE_*", "GIT_ATTR_*",
    "GIT_CEILING_*", "GIT_COMMON_DIR", "GIT_INDEX_FILE", "GIT_MAN_VIEWER", "GIT_OBJECT_DIRECTORY",
    "GIT_PS1_*", "GIT_SEQUENCE_EDITOR", "GIT_SSL_*", "GIT_TRACE*", "GIT_WORK_TREE",
    "GLIBC_TUNABLES", "GLOBIGNORE", "GNUPGHOME", "GROUPS", "HISTCHARS", "HISTCMD", "HISTFILE*",
    "HISTSIZE", "IFS", "INPUTRC", "KEYTIMEOUT", "KUBECONFIG", "LD_DEBUG*", "LD_ORIGIN_PATH",
    "LD_PROFILE*", "LESS", "LESSCLOSE", "LESSEDIT", "LESSKEY*", "LESSOPEN", "LINENO", "LINES",
    "LISTMAX", "LOCPATH", "LOGCHECK", "MAIL", "MAILCHECK", "MAILPATH", "MANOPT", "MANPATH",
    "MISE_*", "MODULE_PATH", "NLSPATH", "*NULLCMD", "NVM_DIR", "OLDPWD", "OPENSSL_ENGINES",
    "OPENSSL_MODULES", "OPTIND", "PASSWORD_STORE_*", "PERIOD", "POSH_*", "POSIXLY_CORRECT",
    "POSTEDIT", "POWERLEVEL9K_*", "PPID", "PROMPT", "PROMPT2", "PROMPT3", "PROMPT4",
    "PROMPT_EOL_MARK", "PS0", "PS1", "PS2", "PS3", "PSVAR", "PWD", "PYENV_ROOT", "RANDOM",
    "RBENV_ROOT", "REPORTMEMORY", "REPORTTIME", "RIPGREP_CONFIG_PATH", "RPROMPT*", "RPS1", "RPS2",
    "RUSTUP_*", "SAVEHIST", "SECONDS", "SHLVL", "SPACESHIP_*", "SPROMPT", "SRANDOM",
    "SSH_AUTH_SOCK", "STARSHIP_*", "SUDO_*", "TAR_OPTIONS", "TERMINFO*", "TMOUT", "TMPDIR",
    "TMPPREFIX", "TRY_BLOCK_*", "TTYIDLE", "UID", "VIMINIT", "VIMRUNTIME", "VIRTUAL_ENV*", "WGETRC",
    "XDG_*", "ZLE_*", "ZSH", "ZSH_*",
];

/// Whether the variable `name` can make an interactive shell, or a program in it, run other code.
/// Case is ignored, because zsh ties `path` to `PATH`.
pub fn controls_shell(name: &str) -> bool {
    let upper = name.to_uppercase();
    is_code_loading_variable(name)
        || SHELL_VARIABLES.iter().any(|pattern| matches_pattern(pattern, &upper))
}
