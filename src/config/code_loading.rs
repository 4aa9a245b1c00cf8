//! The variables that decide which code a program runs.

use super::names::matches_pattern;

/// Variables that make a shell, a runtime or a package manager load or run other code.
#[rustfmt::skip]
const CODE_LOADING_VARIABLES: &[&str] = &[
    "BASHOPTS", "BASH_ENV", "BASH_FUNC_*", "BROWSER", "BUNDLE_GEMFILE", "BUN_OPTIONS",
    "CARGO_BUILD_*", "CARGO_HOME", "CARGO_TARGET_*", "CLASSPATH", "COMPOSE_FILE",
    "CORECLR_PROFILER*", "DOCKER_CONFIG", "DOCKER_HOST", "DOTENV_CONFIG_*", "DOTNET_STARTUP_HOOKS",
    "DYLD_*", "EDITOR", "GCONV_PATH", "GEM_HOME", "GEM_PATH", "GIT_ASKPASS", "GIT_CONFIG*",
    "GIT_DIR", "GIT_EDITOR", "GIT_ENV*", "GIT_EXEC_PATH", "GIT_EXTERNAL_DIFF", "GIT_PAGER",
    "GIT_PROXY_COMMAND", "GIT_SSH*", "GIT_TEMPLATE_DIR", "GOFLAGS", "GRADLE_OPTS", "HOME",
    "JAVA_HOME", "JAVA_OPTS", "*JAVA_OPTIONS", "JAVA_TOOL_OPTIONS", "LD_AUDIT", "LD_LIBRARY_PATH",
    "LD_PRELOAD", "LUA_*PATH", "LUA_INIT", "MAKEFILES", "MAKEFLAGS", "MAVEN_OPTS", "NODE_OPTIONS",
    "NODE_PATH", "NPM_CONFIG_*", "OPENSSL_CONF", "PAGER", "PATH", "PERL5LIB", "PERL5OPT", "PERLLIB",
    "PHPRC", "PHP_INI_SCAN_DIR", "PIP_*INDEX_URL", "PIP_FIND_LINKS", "UV_*INDEX*", "PNPM_CONFIG_*",
    "PROMPT_COMMAND", "PS4", "PYTHONBREAKPOINT", "PYTHONHOME", "PYTHONPATH", "PYTHONSTARTUP",
    "PYTHONUSERBASE", "PYTHONWARNINGS", "RUBYLIB", "RUBYOPT", "RUSTC", "RUSTC_*WRAPPER",
    "RUSTFLAGS", "SHELL", "SHELLOPTS", "SSH_ASKPASS", "VISUAL", "XDG_CONFIG_HOME", "YARN_YARN_PATH",
    "ZDOTDIR",
];

/// Whether the variable `name` can make a program load or run other code.
pub fn is_code_loading_variable(name: &str) -> bool {
    let name = name.to_uppercase().replace('-', "_");
    CODE_LOADING_VARIABLES.iter().any(|pattern| matches_pattern(pattern, &name))
}
