//! Tells from their names what Compose files and services are for.

/// Whether one of `words` is a word of `text`, as "dev" is in `compose.dev.yaml`.
fn has_word(text: &str, words: &[&str]) -> bool {
    text.split(['/', '-', '_', '.'])
        .any(|part| words.iter().any(|word| part.eq_ignore_ascii_case(word)))
}

/// Whether a path says that it is for development, as `docker/dev` and `compose.local.yml` do.
pub fn is_for_development(path: &str) -> bool {
    has_word(path, &["dev", "develop", "development", "local"])
}

/// Whether only tests use the service or the variable `name`, such as `db-test`.
pub fn is_for_tests(name: &str) -> bool {
    // Laravel calls the app's container `laravel.test`, after its host name.
    let is_other_word = [".test", "latest"].iter().any(|ending| name.ends_with(ending));
    let is_joined = name.starts_with("testdb") || name.ends_with("test");
    (is_joined || has_word(name, &["cypress", "e2e", "playwright", "test", "testing", "tests"]))
        && !is_other_word
}
