//! The time that `run` takes with references to a slow secret manager, and from the cache.

use std::path::Path;
use std::time::Instant;

use crate::project::Project;
use crate::report::verdict;

const REFERENCES: usize = 30;

/// Answers `op inject`, or a single path, after half a second.
const PROVIDER: &str = r#"#!/bin/sh
sleep 0.5
if [ "$1" = inject ]; then sed 's|{{ op://dev/\([^ ]*\) }}|value-of-\1|g'; else echo "value-of-$1"; fi
"#;

pub fn run() -> bool {
    println!("\n{REFERENCES} references, 500 ms a call{:>11}{:>22}", "fetched ms", "cached ms");
    [("in one batch", "op://dev/"), ("with a call for each", "ref+slow://")].map(measure)
        == [true; 2]
}

fn measure((label, prefix): (&str, &str)) -> bool {
    let project = Project::new();
    project.write("../bin/op", PROVIDER);
    project.run("chmod +x ../bin/op");
    project.run("git config --global env.provider.slow.command op");
    project.write(".gitignore", ".env\n");
    let lines = (0..REFERENCES).map(|n| format!("SERVICE_{n}_TOKEN={prefix}item{n}/token\n"));
    project.write(".env", lines.collect::<String>());
    let path = format!("{}/bin:{}", project.home.path().display(), std::env::var("PATH").unwrap());
    let programs = Path::new(env!("CARGO_BIN_EXE_git-env")).parent().unwrap();
    let median = |rounds: usize| {
        let mut times = Vec::new();
        for _ in 0..rounds {
            let mut command = project.command("git env run -- printenv SERVICE_7_TOKEN");
            command.env("PATH", format!("{}:{path}", programs.display()));
            let start = Instant::now();
            let output = command.output().unwrap();
            times.push(start.elapsed().as_secs_f64() * 1000.0);
            assert_eq!(output.stdout, b"value-of-item7/token\n");
        }
        times.sort_by(f64::total_cmp);
        times[rounds / 2]
    };

    let fetched = median(9);
    project.write(".git-env.toml", "[references]\ncache = \"8h\"\n");
    let cached = median(101);
    let are_met = [fetched < 1200.0, cached < 20.0];
    println!(
        "{label:<28}{fetched:>11.0}  {}{cached:>10.2}  {}",
        verdict("1.2 s", are_met[0]),
        verdict("20 ms", are_met[1])
    );
    are_met == [true; 2]
}
