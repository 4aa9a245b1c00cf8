//! Tells from its name whether a directory holds something other than an app of the project.

use crate::fs::TreePath;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum DirectoryKind {
    /// Tests, examples, benchmarks and helper scripts, and any hidden directory.
    Supporting,
    Documentation,
    Deployment,
    /// Files for Docker, which can be for development or for deployment.
    Containers,
    /// Libraries and the output of builds.
    Generated,
}

#[rustfmt::skip]
const NAMES: [(DirectoryKind, &[&str]); 5] = [
    (DirectoryKind::Supporting, &[
        "bench", "benches", "benchmark", "benchmarks", "contrib", "demo", "demos", "example", "fixture", "mocks", "sample",
        "samples", "scripts", "spec", "test-data", "test_data", "testdata", "testing",
    ]),
    (DirectoryKind::Documentation, &["doc", "docs", "documentation", "website"]),
    (DirectoryKind::Deployment, &[
        "ansible", "charts", "ci", "deploy", "deployment", "deployments", "helm", "k8s", "kubernetes", "prod", "production",
        "staging", "terraform",
    ]),
    (DirectoryKind::Containers, &["docker"]),
    (DirectoryKind::Generated, &["dist", "node_modules", "pycache", "target", "vendor", "venv"]),
];
/// These also count as a word of a name, as in `integration-tests`.
const TEST_WORDS: [&str; 6] = ["cypress", "e2e", "examples", "fixtures", "playwright", "tests"];
/// A directory in one of these is a package unless it is for tests, as `apps/docs` is.
const PACKAGE_PARENTS: [&str; 3] = ["apps", "packages", "services"];

impl DirectoryKind {
    /// The kind that the last part of `directory` shows.
    pub fn of(directory: &TreePath) -> Option<Self> {
        let name = directory.file_name().trim_matches('_').to_ascii_lowercase();
        let mut words = name.split(['-', '_', '.']);
        if name.starts_with('.')
            || words.clone().any(|word| TEST_WORDS.contains(&word))
            || words.next_back() == Some("test")
        {
            return Some(Self::Supporting);
        }
        let (kind, _) = NAMES.iter().find(|(_, names)| names.contains(&name.as_str()))?;
        let is_package = PACKAGE_PARENTS.contains(&directory.parent().file_name());
        (!is_package || *kind == Self::Generated).then_some(*kind)
    }

    /// Whether `directory` is of this kind, or is inside such a directory.
    pub fn contains(self, directory: &TreePath) -> bool {
        // The directories below `src/main` are Java packages, such as `com/example`.
        let ancestors = directory.ancestors().into_iter();
        let mut outside_java = ancestors.take_while(|it| !it.as_str().ends_with("src/main"));
        outside_java.any(|ancestor| Self::of(&ancestor) == Some(self))
    }
}

#[cfg(test)]
mod tests {
    use super::DirectoryKind::{Documentation, Supporting};
    use super::*;

    #[test]
    fn a_name_gives_the_kind_unless_the_directory_is_a_package() {
        for (path, kind) in [
            ("", None),
            ("api/integration-tests", Some(Supporting)),
            ("apps/web-e2e", Some(Supporting)),
            ("__mocks__", Some(Supporting)),
            ("docs", Some(Documentation)),
            ("apps/docs", None),
            ("services/test-runner", None),
            ("docs-service", None),
        ] {
            assert_eq!(DirectoryKind::of(&TreePath::new(path).unwrap()), kind, "{path}");
        }
        assert!(!Supporting.contains(&TreePath::new("src/main/java/com/example").unwrap()));
    }
}
