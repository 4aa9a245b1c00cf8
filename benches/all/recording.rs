//! What it costs to record manual edits: in each command, while watching, and over a year.

use std::io::{BufRead, BufReader};
use std::process::Stdio;
use std::time::{Duration, Instant};

use crate::project::Project;
use crate::report::verdict;
use crate::sample_projects::{VARIABLES, small_project};

const GET: &str = "git env get SERVICE_1_URL";
const HOOK: &str = "git env scan --staged --quiet";
const EDITS_PER_DAY: usize = 20;

/// Prints one result, and returns whether it is within `limit`.
fn report(label: &str, measured: f64, limit: f64, unit: &str) -> bool {
    let met = measured <= limit;
    println!("{label:<44}{measured:>9.2} {unit:<3}{}", verdict(&format!(" {limit} {unit}"), met));
    met
}

fn median(mut values: Vec<f64>) -> f64 {
    values.sort_by(f64::total_cmp);
    values[values.len() / 2]
}

fn time_once(project: &Project, line: &str) -> f64 {
    project.time_commands(1, &[line])[0].median
}

/// A project with one commit, a staged file, and an index of past secrets.
fn project_in_use() -> Project {
    let project = small_project();
    for line in ["git add .", "git commit -qm first", "git env status"] {
        project.run(line);
    }
    project.write("src/file0.txt", "changed\n");
    project.run("git add .");
    project
}

/// Gives one variable a new value, as an editor would. Every fifth variable is a secret.
fn edit(project: &Project, number: usize) {
    let text = std::fs::read_to_string(project.root().join(".env")).unwrap();
    let mut lines: Vec<_> = text.lines().map(str::to_owned).collect();
    let line = &mut lines[number % VARIABLES];
    let name = line.split('=').next().unwrap().to_owned();
    *line = if name.ends_with("TOKEN") {
        format!("{name}={}", &blake3::hash(number.to_string().as_bytes()).to_hex()[..40])
    } else {
        format!("{name}=edit{number}")
    };
    project.write(".env", lines.join("\n") + "\n");
}

/// Compares a work tree that has a history with an equal work tree that has none.
pub fn overhead() -> bool {
    let with_history = project_in_use();
    let without_history = project_in_use();
    for name in ["worktree.json", "recorded.json"] {
        std::fs::remove_file(without_history.root().join(".git/env").join(name)).unwrap();
    }
    println!("\n{VARIABLES} variables; time with a history, minus time without one");
    let mut all_met = true;
    for line in [GET, HOOK] {
        let difference = |_| time_once(&with_history, line) - time_once(&without_history, line);
        all_met &= report(line, median((0..501).map(difference).collect()), 1.0, "ms");
    }
    let record = |number| {
        edit(&with_history, number);
        time_once(&with_history, GET)
    };
    all_met &=
        report("get, when it records an edit", median((0..101).map(record).collect()), 100.0, "ms");
    all_met & watch(&with_history)
}

/// Measures an idle `watch` while a build writes to an ignored directory. This reads /proc.
fn watch(project: &Project) -> bool {
    project.write(".gitignore", ".env\nnode_modules\n");
    (0..2_000).for_each(|number| project.write(&format!("node_modules/p{number}/index.js"), ""));
    let mut command = project.command("git-env watch");
    let mut child = command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    let mut messages = BufReader::new(child.stderr.take().unwrap()).lines();
    messages.next();
    std::thread::sleep(Duration::from_secs(1));

    let read_all = |directory: &str, name: &str| -> String {
        let entries = std::fs::read_dir(format!("/proc/{}/{directory}", child.id())).unwrap();
        let read = |path: String| std::fs::read_to_string(path).unwrap_or_default();
        entries.flatten().map(|entry| read(format!("{}{name}", entry.path().display()))).collect()
    };
    // The first number in `schedstat` is the thread's CPU time in nanoseconds.
    let cpu_ms = || {
        let nanoseconds = |line: &str| line.split(' ').next().unwrap().parse::<f64>().unwrap();
        read_all("task", "/schedstat").lines().map(nanoseconds).sum::<f64>() / 1e6
    };
    let cpu_before = cpu_ms();
    (0..2_000).for_each(|number| project.write(&format!("node_modules/p{number}/index.js"), "x"));
    std::thread::sleep(Duration::from_secs(10));
    let mut all_met =
        report("watch: CPU time in 10 idle seconds", cpu_ms() - cpu_before, 0.0, "ms");
    let watches = read_all("fdinfo", "").matches("inotify wd").count();
    all_met &= report("watch: directories, with 2,000 ignored", watches as f64, 20.0, "");

    let log = project.root().join(".git/env/audit.jsonl");
    let delay = |number| {
        let size = log.metadata().unwrap().len();
        edit(project, number);
        let start = Instant::now();
        while log.metadata().unwrap().len() == size && start.elapsed().as_secs() < 5 {
            std::thread::sleep(Duration::from_millis(1));
        }
        let elapsed = start.elapsed();
        std::thread::sleep(Duration::from_millis(300));
        elapsed.as_secs_f64() * 1000.0
    };
    let slowest = (200..220).map(delay).fold(0.0, f64::max);
    child.kill().unwrap();
    child.wait().unwrap();
    all_met & report("watch: save to log entry, slowest of 20", slowest, 1000.0, "ms")
}

/// Makes a year's edits in a few minutes. The clock does not move, so two things stand in for it:
/// snapshots expire after a second, which keeps the newest 20, and this function deletes the change
/// records that would be older than 90 days. `git gc` never runs.
pub fn year() -> bool {
    let project = project_in_use();
    project.write(".git-env.toml", "[snapshots]\nttl = \"1s\"\n");
    for number in 0..365 * EDITS_PER_DAY {
        edit(&project, number);
        project.run(GET);
        if number % EDITS_PER_DAY == 0 {
            expire_change_records(&project);
        }
    }
    expire_change_records(&project);

    println!("\na year of {EDITS_PER_DAY} edits a day to {VARIABLES} variables");
    let usage = project.run("du -skc .git ../.local");
    let total = usage.lines().last().unwrap().split('\t').next().unwrap();
    let megabytes = total.parse::<f64>().unwrap() * 1024.0 / 1e6;
    let mut all_met = report("disk space: .git and the state directory", megabytes, 50.0, "MB");
    let lines = ["git env log SETTING_2", "git env blame"];
    for (line, timing) in lines.iter().zip(project.time_commands(21, &lines)) {
        all_met &= report(line, timing.median, 50.0, "ms");
    }
    // Blame reads the whole log if a variable is older than the history.
    project.write("other.json", "{\"old\": 1}");
    let line = "git env blame -f other.json";
    all_met &= report(line, project.time_commands(21, &[line])[0].median, 50.0, "ms");
    println!(
        "git env status takes {:.1} ms",
        project.time_commands(21, &["git env status"])[0].median
    );
    all_met
}

fn expire_change_records(project: &Project) {
    let records = std::fs::read_dir(project.root().join(".git/env/changes")).unwrap();
    let mut paths: Vec<_> = records.map(|entry| entry.unwrap().path()).collect();
    paths.sort_by_cached_key(|path| path.metadata().unwrap().modified().unwrap());
    for path in &paths[..paths.len().saturating_sub(90 * EDITS_PER_DAY)] {
        std::fs::remove_file(path).unwrap();
    }
}
