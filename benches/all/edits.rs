//! Changes of many keys or many files, and long chains of references, each at ten times the size.

use std::process::Stdio;
use std::time::Instant;

use crate::project::Project;
use crate::report::verdict;

/// The allowed growth at ten times the size.
/// Linear work grows ten times, and sorting adds a little.
const MAX_GROWTH: f64 = 12.0;
const ROUNDS: usize = 3;

/// Commands that run in order, and leave the project in its original state.
struct Scenario {
    title: String,
    project: Project,
    steps: Vec<Step>,
}

struct Step {
    /// The label in the table. A step without a name only prepares the next step.
    name: Option<String>,
    line: String,
    status: i32,
}

fn measured(name: &str, line: impl AsRef<str>) -> Step {
    Step { name: Some(name.into()), ..unmeasured(line) }
}

fn unmeasured(line: impl AsRef<str>) -> Step {
    Step { name: None, line: format!("git env {}", line.as_ref()), status: 0 }
}

impl Scenario {
    /// Runs every step, and returns the milliseconds of each measured step.
    fn times(&self) -> Vec<f64> {
        let time = |step: &Step| {
            let mut command = self.project.command(&step.line);
            let start = Instant::now();
            let status = command.stdout(Stdio::null()).status().unwrap();
            assert_eq!(status.code(), Some(step.status), "{:.80}", step.line);
            step.name.as_ref().map(|_| start.elapsed().as_secs_f64() * 1000.0)
        };
        self.steps.iter().filter_map(time).collect()
    }

    /// Runs every step, and returns the peak memory of each measured step in MB.
    fn peaks(&self) -> Vec<f64> {
        let peak = |step: &Step| {
            let peak = self.project.peak_memory_exiting(&step.line, step.status);
            step.name.as_ref().map(|_| peak)
        };
        self.steps.iter().filter_map(peak).collect()
    }
}

pub fn growth() -> bool {
    let scenarios: [fn(usize) -> Scenario; 9] = [
        dotenv_keys,
        template_keys,
        |scale| nested_keys(scale, "json"),
        |scale| nested_keys(scale, "yaml"),
        |scale| nested_keys(scale, "toml"),
        synced_keys,
        many_files,
        |scale| chain_of_references(1250 * scale),
        file_references,
    ];
    !scenarios.map(compare).contains(&false)
}

fn compare(scenario: fn(usize) -> Scenario) -> bool {
    let sizes = [1, 10].map(scenario);
    println!("\n{}, and {}", sizes[0].title, sizes[1].title);
    let peaks = sizes.each_ref().map(Scenario::peaks);
    // The two sizes alternate, so that other load on the machine slows both.
    let rounds: Vec<_> = (0..ROUNDS).map(|_| sizes.each_ref().map(Scenario::times)).collect();
    let mut all_met = true;
    for (row, name) in sizes[0].steps.iter().filter_map(|step| step.name.as_ref()).enumerate() {
        let [ms, more_ms] = [0, 1].map(|size| {
            let mut times: Vec<_> = rounds.iter().map(|round| round[size][row]).collect();
            times.sort_by(f64::total_cmp);
            times[ROUNDS / 2]
        });
        let [mb, more_mb] = [0, 1].map(|size| peaks[size][row]);
        let met = more_ms <= MAX_GROWTH * ms && more_mb <= MAX_GROWTH * mb;
        println!(
            "{name:<36}{ms:>7.1} ->{more_ms:>7.1} ms ({:.1}x){mb:>7.1} ->{more_mb:>6.1} MB ({:.1}x)  {}",
            more_ms / ms,
            more_mb / mb,
            verdict(&format!("{MAX_GROWTH}x"), met)
        );
        all_met &= met;
    }
    all_met
}

fn project_with_ignored_config() -> Project {
    let project = Project::new();
    project.write(".gitignore", ".env\napp.*\n");
    project
}

fn joined(count: usize, separator: &str, item: impl Fn(usize) -> String) -> String {
    (0..count).map(item).collect::<Vec<_>>().join(separator)
}

fn secret(version: &str, n: usize) -> String {
    blake3::hash(format!("{version}{n}").as_bytes()).to_hex()[..32].to_owned()
}

fn secrets(count: usize, version: &str, separator: &str) -> String {
    joined(count, separator, |n| format!("TOKEN_{n}={}", secret(version, n)))
}

fn dotenv_keys(scale: usize) -> Scenario {
    let project = project_with_ignored_config();
    let count = 500 * scale;
    project.write(".env", secrets(count, "old", "\n") + "\n");
    let names = joined(count, " ", |n| format!("TOKEN_{n}"));
    let rotate = format!("set {}", secrets(count, "new", " "));
    let add = format!("set {} --apply", joined(count, " ", |n| format!("NEW_{n}={n}")));
    let steps = vec![
        measured("set, staged", &rotate),
        measured("reset KEY...", format!("reset {names}")),
        unmeasured(&rotate),
        measured("apply KEY...", format!("apply {names}")),
        measured("undo", "undo"),
        measured("set --apply, new keys", add),
        unmeasured("undo"),
        measured("unset --apply", format!("unset {names} --apply")),
        unmeasured("undo"),
        measured("encrypt --apply", "encrypt --apply"),
        measured("decrypt --remove --apply", "decrypt --remove --apply"),
        unmeasured("undo"),
        unmeasured("undo"),
        measured("set --temporary", format!("{rotate} --temporary")),
        unmeasured("undo"),
        measured("replay --apply", "replay --correlation-id first --apply"),
        unmeasured("undo"),
    ];
    project.run(&format!("git env {rotate} --apply --correlation-id first"));
    project.run("git env undo");
    Scenario { title: format!("{count} keys of a dotenv file"), project, steps }
}

fn template_keys(scale: usize) -> Scenario {
    let project = project_with_ignored_config();
    let count = 500 * scale;
    let line = |n: usize| match n % 2 {
        0 => format!("# What it is for.\nSETTING_{n}=value\n"),
        _ => format!("TOKEN_{n}=\n"),
    };
    project.write(".env.example", joined(count, "", line));
    project.write(".env", joined(count, "", |n| format!("OWN_{n}=value\n")));
    let steps = vec![
        measured("template fill --apply", "template fill --apply"),
        unmeasured("undo"),
        measured("template update --apply", "template update --apply"),
        unmeasured("undo"),
    ];
    Scenario { title: format!("{count} keys of a template"), project, steps }
}

fn nested_keys(scale: usize, extension: &str) -> Scenario {
    let project = project_with_ignored_config();
    let count = 500 * scale;
    let text = match extension {
        "json" => {
            let members = joined(count, ",\n", |n| format!("    \"key_{n}\": {n}"));
            format!("{{\n  \"old\": {{\n{members}\n  }}\n}}\n")
        }
        "yaml" => format!("old:\n{}", joined(count, "", |n| format!("  key_{n}: {n}\n"))),
        _ => format!("[old]\n{}", joined(count, "", |n| format!("key_{n} = {n}\n"))),
    };
    let file = format!("app.{extension}");
    project.write(&file, text);
    let apply = |command: &str, argument: fn(usize) -> String| {
        format!("{command} -f {file} {} --apply", joined(count, " ", argument))
    };
    let steps = vec![
        measured("set --apply", apply("set", |n| format!("old.key_{n}=1{n}"))),
        unmeasured("undo"),
        measured("set --apply, new keys", apply("set", |n| format!("new.key_{n}={n}"))),
        unmeasured("undo"),
        measured("set --apply, new items", apply("set", |n| format!("list[{n}]={n}"))),
        unmeasured(format!("set -f {file} {}", joined(count, " ", |n| format!("list[{n}]=1{n}")))),
        measured("apply, staged items", "apply"),
        unmeasured("undo"),
        unmeasured("undo"),
        measured("unset --apply", apply("unset", |n| format!("old.key_{n}"))),
        unmeasured("undo"),
    ];
    Scenario { title: format!("{count} keys of {file}"), project, steps }
}

fn synced_keys(scale: usize) -> Scenario {
    let project = project_with_ignored_config();
    let count = 500 * scale;
    for line in ["git add .", "git commit -qm b", "git worktree add -q ../main-copy"] {
        project.run(line);
    }
    project.write(".env", secrets(count, "old", "\n") + "\n");
    project.write("../main-copy/.env", secrets(count, "new", "\n") + "\n");
    let sync = "hub sync --from main-copy";
    let steps = vec![
        measured("hub sync", sync),
        unmeasured("undo"),
        measured(
            "hub sync KEY...",
            format!("{sync} {}", joined(count, " ", |n| format!("TOKEN_{n}"))),
        ),
        unmeasured("undo"),
    ];
    Scenario { title: format!("{count} keys of another work tree"), project, steps }
}

fn many_files(scale: usize) -> Scenario {
    let project = project_with_ignored_config();
    let count = 200 * scale;
    let [old, new] = ["old", "new"].map(|version| secret(version, 0));
    project.write(".env", format!("DB_PASSWORD={old}\n"));
    for n in 1..count {
        let url = format!("DB_URL=postgres://app:{old}@db/app{n}");
        project.write(&format!("apps/a{n}/.env"), format!("DB_PASSWORD={old}\n{url}\n"));
    }
    let steps = vec![
        measured("set --everywhere --apply", format!("set DB_PASSWORD={new} --everywhere --apply")),
        measured("undo", "undo"),
        measured("unset --everywhere, staged", "unset DB_PASSWORD --everywhere"),
        unmeasured("reset"),
    ];
    Scenario { title: format!("{count} files"), project, steps }
}

fn chain_of_references(lines: usize) -> Scenario {
    let project = project_with_ignored_config();
    project.write(".env", "A=${A}x\n".repeat(lines));
    let steps = vec![measured("list", "list"), measured("export", "export --no-secrets")];
    Scenario { title: format!("{lines} lines of A=${{A}}x"), project, steps }
}

fn file_references(scale: usize) -> Scenario {
    let project = project_with_ignored_config();
    let count = 500 * scale;
    let lines = |line: fn(usize) -> String| (0..count).map(line).collect::<String>();
    project.write("other.yaml", lines(|n| format!("k{n}: value {n}\n")));
    project.write(".env", lines(|n| format!("K{n}=$file:other.yaml:k{n}\n")));
    let declarations = lines(|n| format!("K{n} = {{ secret = false }}\n"));
    project.write(".git-env.toml", format!("[vars]\n{declarations}"));
    let steps = vec![measured("list", "list"), measured("check", "check")];
    Scenario { title: format!("{count} references to another file"), project, steps }
}
