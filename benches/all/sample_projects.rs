//! The small repository that several benchmarks start from.

use crate::project::Project;

/// The number of variables in [`small_project`].
pub const VARIABLES: usize = 50;

pub fn small_project() -> Project {
    project_with(VARIABLES)
}

/// Twenty files, and an ignored `.env` in which every fifth variable is a secret.
pub fn project_with(variables: usize) -> Project {
    let project = Project::new();
    (0..19).for_each(|n| project.write(&format!("src/file{n}.txt"), "text\n"));
    project.write(".gitignore", ".env\n");
    let variable = |n: usize| match n % 5 {
        0 => format!("SERVICE_{n}_TOKEN={}\n", &blake3::hash(&n.to_le_bytes()).to_hex()[..40]),
        1 => format!("SERVICE_{n}_URL=https://service{n}.example.com/api/v1\n"),
        _ => format!("SETTING_{n}=value{n}\n"),
    };
    project.write(".env", (0..variables).map(variable).collect::<String>());
    project
}
