//! `status`, snapshots and `log` in large projects, and how their cost grows at ten times the size.

use std::io::Write;
use std::process::Stdio;

use serde_json::{Value, json};

use crate::project::Project;
use crate::report::verdict;
use crate::sample_projects::{project_with, small_project};

struct Job {
    title: String,
    project: Project,
    /// The commands to time. Each round runs them in this order.
    lines: &'static [&'static str],
}

impl Job {
    /// Prints each command's time. `limit_ms` computes the target from the time of `git status`.
    fn report(&self, limit_ms: impl Fn(f64) -> f64) -> bool {
        let timings = self.project.time_commands(21, &[&["git status"], self.lines].concat());
        let git_status_ms = timings[0].median;
        println!("\n{}; git status takes {git_status_ms:.1} ms", self.title);
        let limit = limit_ms(git_status_ms);
        let mut all_met = true;
        for (line, timing) in self.lines.iter().zip(&timings[1..]) {
            let met = timing.median <= limit;
            let verdict = verdict(&format!("{limit:.1} ms"), met);
            println!("{line:<52}{:>8.1} ms  {verdict}", timing.median);
            all_met &= met;
        }
        all_met
    }
}

/// In 50,000 files, `git env status` must be no slower than `git status`.
pub fn status() -> bool {
    many_files(1).report(|git_status_ms| git_status_ms)
}

pub fn snapshots() -> bool {
    many_snapshots(100, 1_000).report(|_| 500.0)
}

pub fn log() -> bool {
    many_entries(1).report(|_| 50.0)
}

pub fn growth() -> bool {
    let jobs: [fn(usize) -> Job; 6] = [
        many_services,
        many_variables,
        many_entries,
        |scale| many_snapshots(100 * scale, 1_000),
        |scale| many_snapshots(100, 1_000 * scale),
        many_files,
    ];
    let compare = |job: fn(usize) -> Job| {
        let [small, large] = [1, 10].map(job);
        println!("\n{}, and {}", small.title, large.title);
        // The two sizes alternate too, so that other load on the machine slows both.
        let round = |job: &Job| {
            let times =
                job.project.time_commands(3, job.lines).into_iter().map(|timing| timing.median);
            let peaks =
                job.lines.iter().map(|line| job.project.peak_memory(&line.replace("{}", "x")));
            times.zip(peaks).map(<[f64; 2]>::from).collect::<Vec<_>>()
        };
        let rounds: Vec<_> = (0..5).map(|_| [round(&small), round(&large)]).collect();
        let row = |(at, line): (usize, &&str)| {
            let [[ms, mb], [more_ms, more_mb]] = [0, 1].map(|size| {
                [0, 1].map(|measure| {
                    let mut all: Vec<_> =
                        rounds.iter().map(|round| round[size][at][measure]).collect();
                    all.sort_by(f64::total_cmp);
                    all[all.len() / 2]
                })
            });
            let met = more_ms <= 10.0 * ms && more_mb <= 10.0 * mb;
            println!(
                "{line:<52}{ms:>7.1} ->{more_ms:>7.1} ms ({:.1}x){mb:>7.1} ->{more_mb:>6.1} MB ({:.1}x)  {}",
                more_ms / ms,
                more_mb / mb,
                verdict("10x", met)
            );
            met
        };
        small.lines.iter().enumerate().map(row).filter(|met| !met).count() == 0
    };
    !jobs.map(compare).contains(&false)
}

fn many_variables(scale: usize) -> Job {
    let project = project_with(50 * scale);
    let title = format!("{} variables", 50 * scale);
    project.run("git env snapshot create");
    let lines = &[
        "git env get SERVICE_1_URL",
        "git env list",
        "git env run -- true",
        "git env set SERVICE_0_TOKEN=round-{}-of-them --apply",
    ];
    Job { title, project, lines }
}

/// The last command stops the services. If the benchmark is killed, they exit after ten minutes.
fn many_services(scale: usize) -> Job {
    let project = small_project();
    let count = 20 * scale;
    let service = |n| {
        format!("[services.s{n}]\ncommand = \"exec sleep 600\"\nready = {{ type = \"none\" }}\n")
    };
    project.write(".git-env.toml", (0..count).map(service).collect::<String>());
    let lines = &[
        "git env service start",
        "git env service restart",
        "git env set ROUND={} --apply",
        "git env service stop",
    ];
    Job { title: format!("{count} services"), project, lines }
}

fn many_files(scale: usize) -> Job {
    let project = small_project();
    let files = 50_000 * scale;
    project.write(".gitignore", ".env\nnode_modules\n");
    for n in 0..files {
        project.write(&format!("src/p{}/m{}/f{n}.ts", n / 500, n / 25), "text\n");
        project.write(&format!("node_modules/p{}/f{n}.js", n / 25), "text\n");
    }
    for line in
        ["git add .", "git commit -qm b", "git env snapshot create", "git env set A=1", "sync"]
    {
        project.run(line);
    }
    Job {
        title: format!("{files} files with as many in node_modules"),
        project,
        lines: &["git env status"],
    }
}

fn many_snapshots(files: usize, kept: usize) -> Job {
    let project = small_project();
    let text = std::fs::read(project.root().join(".env")).unwrap();
    let write_all =
        |text: &[u8]| (1..files).for_each(|n| project.write(&format!("apps/a{n}/.env"), text));
    write_all(&text);
    project.run("git env snapshot create kept");
    repeat_snapshot(&project, kept);
    // Change every file, so that each restore must write all of them.
    write_all(&[&text[..], b"MORE=1\n"].concat());
    project.run("git env snapshot create other");
    let lines = &[
        "git env snapshot create new-{}",
        "git env snapshot restore kept --yes",
        "git env snapshot restore other --yes",
    ];
    Job { title: format!("{files} files with {kept} snapshots"), project, lines }
}

/// Copies the only snapshot under more ids, which is faster than creating each snapshot.
fn repeat_snapshot(project: &Project, count: usize) {
    const REF: &str = "refs/env/snapshots";
    let mut index: Value =
        serde_json::from_str(&project.run(&format!("git show {REF}:index.json"))).unwrap();
    let real = index["snapshots"][0].clone();
    let tree = project.run(&format!("git rev-parse {REF}:{}", real["id"].as_str().unwrap()));
    let root = project.run(&format!("git rev-parse {REF}^{{tree}}"));
    let mut stream = format!(
        "commit refs/bench\ncommitter b <b@example.com> 0 +0000\ndata 0\nM 040000 {} \"\"\n",
        root.trim()
    );
    for n in 1..count {
        let mut copy = real.clone();
        let id = format!("env-snap-20200101-000000-{n:04x}");
        stream += &format!("M 040000 {} {id}\n", tree.trim());
        (copy["id"], copy["name"]) = (json!(id), json!(format!("copy-{n}")));
        index["snapshots"].as_array_mut().unwrap().push(copy);
    }
    // The version comes first, as it does when git env writes the index.
    let index = format!("{{\"version\":1,\"snapshots\":{}}}", index["snapshots"]);
    stream += &format!("M 100644 inline index.json\ndata {}\n{index}\n", index.len());
    let mut import =
        project.command("git fast-import --quiet").stdin(Stdio::piped()).spawn().unwrap();
    import.stdin.take().unwrap().write_all(stream.as_bytes()).unwrap();
    assert!(import.wait().unwrap().success());
    project.run(&format!("git update-ref {REF} refs/bench"));
    assert_eq!(project.run("git env snapshot list --all").lines().count(), count);
}

/// Repeats a hundred real entries. This breaks the hash chain, which only `log --verify` checks.
fn many_entries(scale: usize) -> Job {
    let project = small_project();
    let entries = 10_000 * scale;
    (0..100).for_each(|n| {
        _ = project.run(&format!("git env set KEY_{n}=1 --apply --correlation-id job-{n}"))
    });
    let path = ".git/env/audit.jsonl";
    let real = std::fs::read_to_string(project.root().join(path)).unwrap();
    project.write(path, real.split_inclusive('\n').cycle().take(entries).collect::<String>());
    let lines =
        &["git env log KEY_77", "git env log --correlation-id job-77", "git env log -f .env -n 20"];
    lines.iter().for_each(|line| assert!(project.run(line).contains("KEY_")));
    Job { title: format!("{entries} log entries"), project, lines }
}
