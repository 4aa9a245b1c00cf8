//! `status`, snapshots and `log` in projects that have grown, and each job at ten times the size.

use std::io::Write;
use std::process::Stdio;

use serde_json::{Value, json};

use crate::commands::{project_with, small_project};
use crate::project::Project;
use crate::verdict;

struct Job {
    title: String,
    project: Project,
    /// They take turns, in this order.
    lines: &'static [&'static str],
}

impl Job {
    fn report(&self, most: f64) -> bool {
        let times = self.project.race(21, &[&["git status"], self.lines].concat());
        println!("\n{}; git status takes {:.1} ms", self.title, times[0].0);
        let fails = |(line, (median, _)): &(&&str, &(f64, f64))| {
            println!(
                "{line:<52}{median:>8.1} ms  {}",
                verdict(&format!("{most} ms"), *median <= most)
            );
            *median > most
        };
        self.lines.iter().zip(&times[1..]).filter(fails).count() == 0
    }
}

pub fn status() -> bool {
    many_files(1).report(50.0)
}

pub fn snapshots() -> bool {
    many_snapshots([1, 1]).report(500.0)
}

pub fn log() -> bool {
    many_entries(1).report(50.0)
}

pub fn growth() -> bool {
    let jobs: [fn(usize) -> Job; 6] = [
        many_services,
        many_variables,
        many_entries,
        |times| many_snapshots([times, 1]),
        |times| many_snapshots([1, times]),
        many_files,
    ];
    let compare = |job: fn(usize) -> Job| {
        let [small, large] = [1, 10].map(job);
        println!("\n{}, and {}", small.title, large.title);
        // The two sizes take turns as well.
        let round = |job: &Job| {
            let times = job.project.race(3, job.lines).into_iter().map(|(median, _)| median);
            let peaks =
                job.lines.iter().map(|line| job.project.peak_memory(&line.replace("{}", "x")));
            times.zip(peaks).map(<[f64; 2]>::from).collect::<Vec<_>>()
        };
        let rounds: Vec<_> = (0..5).map(|_| [round(&small), round(&large)]).collect();
        let row = |(at, line): (usize, &&str)| {
            let [[ms, mb], [more_ms, more_mb]] = [0, 1].map(|size| {
                [0, 1].map(|measure| {
                    let mut all: Vec<_> = rounds.iter().map(|it| it[size][at][measure]).collect();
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

fn many_variables(times: usize) -> Job {
    let (project, title) = (project_with(50 * times), format!("{} variables", 50 * times));
    project.run("git env snapshot create");
    let lines = &[
        "git env get SERVICE_1_URL",
        "git env list",
        "git env run -- true",
        "git env set SERVICE_0_TOKEN=round-{}-of-them --apply",
    ];
    Job { title, project, lines }
}

/// The last line stops the services. If the benchmark is killed before that, they end by themselves.
fn many_services(times: usize) -> Job {
    let (project, count) = (small_project(), 20 * times);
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

fn many_files(times: usize) -> Job {
    let (project, files) = (small_project(), 50_000 * times);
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

fn many_snapshots([files, kept]: [usize; 2]) -> Job {
    let (project, files, kept) = (small_project(), 100 * files, 1_000 * kept);
    let text = std::fs::read(project.root().join(".env")).unwrap();
    let write_all =
        |text: &[u8]| (1..files).for_each(|n| project.write(&format!("apps/a{n}/.env"), text));
    write_all(&text);
    project.run("git env snapshot create kept");
    repeat_snapshot(&project, kept);
    // So that each restore has every file to write.
    write_all(&[&text[..], b"MORE=1\n"].concat());
    project.run("git env snapshot create other");
    let lines = &[
        "git env snapshot create new-{}",
        "git env snapshot restore kept --yes",
        "git env snapshot restore other --yes",
    ];
    Job { title: format!("{files} files with {kept} snapshots"), project, lines }
}

/// Files the one snapshot that there is under more ids, which is quicker than taking each.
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
        let (mut copy, id) = (real.clone(), format!("env-snap-20200101-000000-{n:04x}"));
        stream += &format!("M 040000 {} {id}\n", tree.trim());
        (copy["id"], copy["name"]) = (json!(id), json!(format!("copy-{n}")));
        index["snapshots"].as_array_mut().unwrap().push(copy);
    }
    // As git env writes it, with the version first.
    let index = format!("{{\"version\":1,\"snapshots\":{}}}", index["snapshots"]);
    stream += &format!("M 100644 inline index.json\ndata {}\n{index}\n", index.len());
    let mut import =
        project.command("git fast-import --quiet").stdin(Stdio::piped()).spawn().unwrap();
    import.stdin.take().unwrap().write_all(stream.as_bytes()).unwrap();
    assert!(import.wait().unwrap().success());
    project.run(&format!("git update-ref {REF} refs/bench"));
    assert_eq!(project.run("git env snapshot list --all").lines().count(), count);
}

/// A hundred real entries, repeated. `log` does not follow the chain, which only `--verify` does.
fn many_entries(times: usize) -> Job {
    let (project, entries) = (small_project(), 10_000 * times);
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
