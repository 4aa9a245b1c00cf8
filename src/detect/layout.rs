//! Tells from its path whether a directory holds the app itself, or only something that supports it.

use crate::fs::TreePath;

#[rustfmt::skip]
const SUPPORTING_WORDS: &[&str] = &[
    "bench", "benches", "benchmark", "benchmarks", "contrib", "cypress", "demo", "e2e", "example", "examples", "fixtures", "mocks",
    "playwright", "samples", "scripts", "spec", "templates", "test", "testdata", "testing", "tests", "tools",
];
const DOCUMENTATION_WORDS: &[&str] = &["doc", "docs", "documentation", "storybook", "website"];
const DEPLOYMENT_WORDS: &[&str] =
    &["ci", "deploy", "deployment", "prod", "production", "release", "staging"];
const DEVELOPMENT_WORDS: &[&str] = &["dev", "develop", "development", "local"];

/// Whether one of `words` is a word of `text`, as "tests" is in `api/integration-tests`.
fn has_word(text: &str, words: &[&str]) -> bool {
    text.split(['/', '-', '_', '.'])
        .any(|part| words.iter().any(|word| part.eq_ignore_ascii_case(word)))
}

/// Whether `dir` is hidden, or is for tests, examples or tools.
pub fn is_supporting(dir: &TreePath) -> bool {
    // The directories below `src/main` are Java packages, such as `com/example`.
    let path = dir.as_str().split("src/main/").next().unwrap_or("");
    path.starts_with('.') || has_word(path, SUPPORTING_WORDS)
}

pub fn is_documentation(dir: &TreePath) -> bool {
    has_word(dir.as_str(), DOCUMENTATION_WORDS)
}

pub fn is_for_deployment(dir: &TreePath) -> bool {
    has_word(dir.as_str(), DEPLOYMENT_WORDS) && !is_for_development(dir.as_str())
}

/// Whether a path says that it is for development, as `docker/dev` and `compose.local.yml` do.
pub fn is_for_development(path: &str) -> bool {
    has_word(path, DEVELOPMENT_WORDS)
}

/// Whether a Compose service is named as one that only tests use, such as `db-test`.
pub fn is_for_tests(service_name: &str) -> bool {
    has_word(service_name, &["cypress", "e2e", "playwright", "test", "testing", "tests"])
        && !service_name.ends_with(".test")
}
