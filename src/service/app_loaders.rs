//! Tells from an app's command lines which of its package's loaders it runs.

use crate::format::Loader;
use crate::resolve::Scope;
use crate::store::AppProcess;

const NODE_PROGRAMS: &[&str] = &["node", "nodemon", "ts-node", "ts-node-dev", "tsx", "bun"];
const PYTHON_PROGRAMS: &[&str] = &["python", "uvicorn", "gunicorn", "flask", "fastapi", "celery"];

/// The programs that run code which can use `loader`.
fn programs_of(loader: Loader) -> &'static [&'static str] {
    match loader {
        Loader::Next => &["next", "next-server"],
        Loader::Vite | Loader::Vite8 => &["vite"],
        Loader::Bun => &["bun"],
        Loader::Dotenv => NODE_PROGRAMS,
        Loader::Python | Loader::Pydantic | Loader::DjangoEnviron => PYTHON_PROGRAMS,
        Loader::Rails => &["rails", "puma", "ruby"],
        Loader::Laravel | Loader::Symfony => &["php", "symfony"],
        Loader::Compose | Loader::Docker => &[],
    }
}

/// Whether a word of the command lines names one of the `programs`, in any version.
fn runs(process: &AppProcess, programs: &[&str]) -> bool {
    process.arguments.iter().any(|word| {
        let name = word.expose().rsplit('/').next().unwrap_or_default();
        let name = name.trim_end_matches(".js");
        programs.contains(&name.trim_end_matches(|c: char| c.is_ascii_digit() || c == '.'))
    })
}

/// Whether the command runs a program that may load dotenv files, or a task runner that hides
/// variables.
pub fn runs_app_code(process: &AppProcess) -> bool {
    process.turbo_arguments.is_some()
        || Loader::ALL.into_iter().any(|loader| runs(process, programs_of(loader)))
}

/// The loaders of the scope's app that `process` is seen to run. A library beside another loader
/// counts only if the app's code calls it, since it may be there for a script.
pub fn running_loaders(scope: &Scope, process: &AppProcess) -> Vec<Loader> {
    let Some(app) = &scope.app else { return Vec::new() };
    let is_used =
        |loader: &&Loader| !loader.is_called_by_code() || scope.named.called().next().is_some();
    let loaders = [&app.loader].into_iter().chain(app.other_loaders.iter().filter(is_used));
    loaders.copied().filter(|loader| runs(process, programs_of(*loader))).collect()
}
