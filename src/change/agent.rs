//! What an MCP client may not do, though the user may. It is checked on the plan, so it holds for
//! every tool alike.

use std::collections::BTreeSet;

use super::plan::Plan;
use crate::config::{FILE, matches_pattern};
use crate::error::{Error, Kind, Result};
use crate::format::{Document, Entry, is_dotenv, references_in};
use crate::fs::{TreePath, real_path};
use crate::layers::is_template;
use crate::secret::Redactor;
use crate::store::{Edit, State};
use crate::workspace::Workspace;

/// Variables that make a shell, a runtime or a package manager load or run other code.
#[rustfmt::skip]
const LOADS_CODE: &[&str] = &[
    "BASH_ENV", "BASH_FUNC_*", "BROWSER", "BUNDLE_GEMFILE", "BUN_OPTIONS", "CARGO_BUILD_*", "CARGO_HOME", "CARGO_TARGET_*", "CLASSPATH",
    "COMPOSE_FILE", "CORECLR_PROFILER*", "DOCKER_CONFIG", "DOCKER_HOST", "DOTENV_CONFIG_*", "DOTNET_STARTUP_HOOKS", "DYLD_*", "EDITOR",
    "GCONV_PATH", "GEM_HOME", "GEM_PATH", "GIT_ASKPASS", "GIT_CONFIG*", "GIT_DIR", "GIT_EDITOR", "GIT_ENV*", "GIT_EXEC_PATH",
    "GIT_EXTERNAL_DIFF", "GIT_PAGER", "GIT_SSH*", "GOFLAGS", "GRADLE_OPTS", "HOME", "JAVA_HOME", "JAVA_OPTS", "*JAVA_OPTIONS",
    "JAVA_TOOL_OPTIONS", "LD_AUDIT", "LD_LIBRARY_PATH", "LD_PRELOAD", "LUA_*PATH", "LUA_INIT", "MAKEFILES", "MAKEFLAGS", "MAVEN_OPTS", "NODE_OPTIONS",
    "NODE_PATH", "NPM_CONFIG_*", "OPENSSL_CONF", "PAGER", "PATH", "PERL5LIB", "PERL5OPT", "PERLLIB", "PHPRC", "PHP_INI_SCAN_DIR",
    "PIP_*INDEX_URL", "PIP_FIND_LINKS", "UV_*INDEX*",
    "PNPM_CONFIG_*", "PROMPT_COMMAND", "PS4", "PYTHONBREAKPOINT", "PYTHONHOME", "PYTHONPATH", "PYTHONSTARTUP", "PYTHONUSERBASE",
    "PYTHONWARNINGS", "RUBYLIB", "RUBYOPT", "RUSTC", "RUSTC_*WRAPPER", "RUSTFLAGS", "SHELL", "SHELLOPTS", "SSH_ASKPASS", "VISUAL",
    "XDG_CONFIG_HOME", "YARN_YARN_PATH", "ZDOTDIR",
];

pub(super) fn loads_code(name: &str) -> bool {
    let name = name.to_uppercase().replace('-', "_");
    LOADS_CODE.iter().any(|pattern| matches_pattern(pattern, &name))
}

fn refused(message: String) -> Error {
    Error::new(Kind::Refused, message)
        .hint("only the user can do that; tell them what is needed, and why")
}

/// Refuses a file that is not one of the project's config files, under its own name or a link's target's.
pub fn check_reach(workspace: &Workspace, file: &TreePath) -> Result<()> {
    let changed = workspace.store.managed_files()?;
    let is_managed = |file: &TreePath| {
        !file.name().eq_ignore_ascii_case(FILE)
            && (workspace.is_config_file(file)
                || is_template(file) && file.name().starts_with(".env")
                || changed.contains(file))
    };
    match file.resolved(&workspace.repo().root) {
        Some(real) if is_managed(file) && is_managed(&real) => Ok(()),
        None => Err(refused(format!("{file} leads outside the work tree"))),
        Some(_) => Err(Error::new(
            Kind::Refused,
            format!("{file} is not a config file that git env manages"),
        )
        .hint(format!(
            "those are the dotenv layers, and what the user lists under `files` in {FILE}"
        ))),
    }
}

/// Refuses a place for an export where something is already, or where a program would pick it up.
pub fn check_output(workspace: &Workspace, file: &TreePath) -> Result<()> {
    let (place, name) = (file.under(&workspace.repo().root), file.name());
    const READ_BY_TOOLS: [&str; 8] =
        ["composer", "config", "deno", "manifest", "package", "settings", "turbo", "vercel"];
    let is_named_so = name.starts_with(".env.export")
        || !name.starts_with('.')
            && [".env", ".json", ".sh"].iter().any(|ending| name.ends_with(ending))
            && !(name.ends_with(".json") && READ_BY_TOOLS.iter().any(|part| name.contains(part)));
    let is_hidden = file.folder().as_str().split('/').any(|folder| folder.starts_with('.'));
    let layers =
        workspace.scope_from(&file.folder(), None, &workspace.view(&[])?).files(&workspace.config);
    if place.symlink_metadata().is_ok() || real_path(&place) != place {
        Err(Error::new(Kind::Refused, format!("{file} exists, or lies behind a link"))
            .hint("name a new file"))
    } else if !is_named_so
        || is_hidden
        || is_template(file)
        || layers.contains(file)
        || !name.starts_with(".env.export") && check_reach(workspace, file).is_ok()
    {
        Err(Error::new(Kind::Refused, format!("{file} is no place for an export")).hint(
            "name a new file that no program reads, such as export.env, export.json or export.sh",
        ))
    } else {
        Ok(())
    }
}

fn mentions<'a>(document: &'a Document, entry: &Entry) -> impl Iterator<Item = &'a str> + use<'a> {
    references_in(&document.text.expose()[entry.value.clone()])
}

/// The entries of `one` that `other` does not have as they are spelled. A duplicate that does not
/// count is among them, since it is still shown, and may count later.
fn only_in<'a>(one: &'a Document, other: &'a Document) -> impl Iterator<Item = &'a Entry> {
    let spelled = |document: &'a Document, entry: &'a Entry| {
        (&entry.key, &document.text.expose()[entry.value.clone()])
    };
    let known: BTreeSet<_> = other.entries.iter().map(|entry| spelled(other, entry)).collect();
    one.entries.iter().filter(move |entry| !known.contains(&spelled(one, entry)))
}

/// `start`, and the names that references lead to from there, or with `backwards`, from which they lead there.
fn closure<'a>(
    mut start: BTreeSet<&'a str>,
    edges: &[(&'a str, &'a str)],
    backwards: bool,
) -> BTreeSet<&'a str> {
    let edges: BTreeSet<_> =
        edges.iter().map(|&(from, to)| if backwards { (to, from) } else { (from, to) }).collect();
    let mut open = Vec::from_iter(start.iter().copied());
    while let Some(name) = open.pop() {
        let next = edges.range((name, "")..).take_while(|(from, _)| *from == name);
        open.extend(next.map(|(_, to)| *to).filter(|to| start.insert(to)));
    }
    start
}

pub(super) fn check(workspace: &Workspace, plan: &Plan, redactor: &Redactor) -> Result<()> {
    let Plan { before, after, .. } = plan;
    let paths = before.differing_files(after);
    paths.iter().try_for_each(|file| check_reach(workspace, file))?;
    if plan.operation.goes_back() {
        return Ok(());
    }
    let documents: Vec<_> = [before, after]
        .into_iter()
        .flat_map(State::documents)
        .filter(|it| !it.is_nested())
        .collect();
    let entries = || {
        documents
            .iter()
            .flat_map(|document| document.entries.iter().map(move |entry| (&**document, entry)))
    };
    let edges: Vec<_> = entries()
        .flat_map(|(document, entry)| mentions(document, entry).map(|to| (&*entry.key, to)))
        .collect();
    let loaders = closure(
        entries().map(|(_, entry)| &*entry.key).filter(|key| loads_code(key)).collect(),
        &edges,
        false,
    );
    let hidden = entries().filter(|(document, entry)| {
        redactor.hides(document, entry) || entry.template.as_file().is_some()
    });
    let given = workspace
        .inherited
        .iter()
        .chain(before.overrides.iter().filter_map(|(key, value)| Some((key, value.as_ref()?))));
    let given = given
        .filter(|(name, value)| redactor.is_secret(name, value))
        .map(|(name, _)| name.as_str());
    let secrets =
        closure(hidden.map(|(_, entry)| &*entry.key).chain(given).collect(), &edges, true);

    let check_name = |key: &str| match loads_code(key) || loaders.contains(key) {
        true => Err(refused(format!("{key} decides which code is loaded; nothing was changed"))),
        false => Ok(()),
    };
    let overridden = before.overrides.keys().chain(after.overrides.keys());
    for key in overridden.filter(|key| before.overrides.get(*key) != after.overrides.get(*key)) {
        check_name(key)?;
    }
    for file in paths.iter().filter(|file| is_dotenv(file)) {
        let new = after.document(file)?;
        let old = before.document(file).or_else(|_| new.with_text("").map(Into::into))?;
        // Once it is gone, another layer's value counts, or an earlier line's.
        only_in(&old, &new).try_for_each(|entry| check_name(&entry.key))?;
        for entry in only_in(&new, &old) {
            let (key, earlier) = (&entry.key, old.get(&entry.key));
            check_name(key)?;
            let has_path = |it: &Document| it.is_nested() && it.get(key).is_some();
            if earlier.is_none()
                && key.contains('.')
                && let Some(other) = before.documents().find(|it| has_path(it))
            {
                return Err(Error::new(
                    Kind::Refused,
                    format!("{key} is a path in {}, and would be new in {file}", other.path),
                )
                .hint(format!("name {} as `file`", other.path)));
            }
            if entry.template.as_file().is_some() {
                return Err(refused(format!("{key} would read another file; nothing was changed")));
            }
            let is_new = |name: &&str| {
                earlier.is_none_or(|earlier| mentions(&old, earlier).all(|had| had != *name))
            };
            let is_secret = |name: &&str| {
                secrets.contains(name)
                    || workspace.classifier.is_secret_name(name)
                        && new.text.expose().contains(&format!("${{{name}"))
            };
            if mentions(&new, entry).filter(is_new).any(|name| is_secret(&name)) {
                return Err(refused(format!(
                    "{key} would be built from a secret; nothing was changed"
                )));
            }
        }
    }
    Ok(())
}

/// Refuses to drop what somebody else has staged, where only `kept` is to stay.
pub(super) fn check_stage(workspace: &Workspace, kept: &[Edit]) -> Result<()> {
    let is_dropped = |edit: &&Edit| {
        kept.iter().all(|other| (&other.file, &other.key) != (&edit.file, &edit.key))
    };
    match workspace
        .store
        .stage()?
        .iter()
        .filter(is_dropped)
        .find(|edit| edit.author != workspace.caller.author)
    {
        Some(edit) => Err(Error::new(
            Kind::Conflict,
            format!(
                "a change to {} by {} is staged; nothing was changed",
                edit.name(),
                edit.author
            ),
        )
        .hint("the user has to apply it or drop it first")),
        None => Ok(()),
    }
}
