//! `status`, snapshots and `log` in projects that have grown. `SCALE=10` makes each ten times the size.

use crate::commands::small_project;
use crate::project::Project;
use crate::verdict;

fn scale() -> usize {
    std::env::var("SCALE").map_or(1, |scale| scale.parse().unwrap())
}

/// The target grows with the size. `lines` take turns, and `git status` with them.
fn report(title: &str, project: &Project, lines: &[&str], target: usize) -> bool {
    let (times, most) = (project.race(21, &[&["git status"], lines].concat()), target * scale());
    println!("\n{title}; git status takes {:.1} ms", times[0].0);
    let fails = |(line, (median, _)): &(&&str, &(f64, f64))| {
        let met = *median <= most as f64;
        println!("{line:<52}{median:>8.1} ms  {}", verdict(&format!("{most} ms"), met));
        !met
    };
    lines.iter().zip(&times[1..]).filter(fails).count() == 0
}

pub fn status() -> bool {
    let (project, files) = (small_project(), 50_000 * scale());
    project.write(".gitignore", ".env\nnode_modules\n");
    for n in 0..files {
        project.write(&format!("src/p{}/m{}/f{n}.ts", n / 500, n / 25), "text\n");
        project.write(&format!("node_modules/p{}/f{n}.js", n / 25), "text\n");
    }
    for line in ["git add .", "git commit -qm b", "git env snapshot create", "git env set A=1"] {
        project.run(line);
    }
    report(
        &format!("{files} files, and as many in node_modules"),
        &project,
        &["git env status"],
        50,
    )
}

pub fn snapshots() -> bool {
    let (project, files, kept) = (small_project(), 100, 1_000 * scale());
    let text = std::fs::read(project.root().join(".env")).unwrap();
    (1..files).for_each(|n| project.write(&format!("apps/a{n}/.env"), &text));
    (0..kept).for_each(|n| _ = project.run(&format!("git env snapshot create kept-{n}")));
    // So that each restore has every file to write.
    (1..files)
        .for_each(|n| project.write(&format!("apps/a{n}/.env"), [&text[..], b"MORE=1\n"].concat()));
    project.run("git env snapshot create other");
    let lines = [
        "git env snapshot create new-{}",
        "git env snapshot restore kept-7 --yes",
        "git env snapshot restore other --yes",
    ];
    lines.iter().for_each(|line| _ = project.run(line));
    report(&format!("{files} files, {kept} snapshots"), &project, &lines, 500)
}

/// A hundred real entries, repeated. `log` does not follow the chain, which only `--verify` does.
pub fn log() -> bool {
    let (project, entries) = (small_project(), 10_000 * scale());
    (0..100).for_each(|n| {
        _ = project.run(&format!("git env set KEY_{n}=1 --apply --correlation-id job-{n}"))
    });
    let path = ".git/env/audit.jsonl";
    let real = std::fs::read_to_string(project.root().join(path)).unwrap();
    project.write(path, real.split_inclusive('\n').cycle().take(entries).collect::<String>());
    let lines =
        ["git env log KEY_77", "git env log --correlation-id job-77", "git env log -f .env -n 20"];
    lines.iter().for_each(|line| assert!(project.run(line).contains("KEY_")));
    report(&format!("{entries} log entries"), &project, &lines, 50)
}
