//! `init` in a large repository.

use crate::project::Project;
use crate::random::Random;
use crate::report::verdict;

const FILES: usize = 50_000;

/// A hundred packages with source files of about 2 KB. One file in ten reads a variable.
pub fn run() -> bool {
    let project = Project::new();
    let mut random = Random(6);
    project.write("package.json", r#"{"workspaces": ["packages/*"]}"#);
    for n in 0..FILES {
        let package = n % 100;
        let mut name = || random.text("abcdefghijklmnopqrstuvwxyz", 9);
        let function = |[a, b]: [String; 2]| {
            format!(
                "export function {a}(request, options) {{\n  return {b}.get(request.id, \"{a}\", options);\n}}\n"
            )
        };
        let mut text: String = [format!("import {{ {} }} from \"./{}\";\n", name(), name())]
            .into_iter()
            .chain((0..20).map(|_| function([name(), name()])))
            .collect();
        if n / 100 % 10 == 0 {
            text += &format!("const limit = process.env.LIMIT_{} || 10;\n", n % 200);
        }
        project.write(&format!("packages/p{package}/src/m{}/f{n}.ts", n / 5000), text);
        if n < 100 {
            project.write(
                &format!("packages/p{package}/package.json"),
                r#"{"scripts": {"dev": "node s.js"}, "dependencies": {"express": "5"}}"#,
            );
        }
    }
    project.run("git add .");
    assert!(project.run("git env init --dry-run --json").contains("LIMIT_7"));
    let median = project.time_commands(7, &["git env init --dry-run"])[0].median;
    println!(
        "\ninit --dry-run, {FILES} files: {median:.0} ms  {}",
        verdict("2 s", median < 2000.0)
    );
    median < 2000.0
}
