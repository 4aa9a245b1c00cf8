//! The scanner's speed and memory, in generated repositories.
//!
//! gitleaks is called by its older command names, the only ones that Debian's build knows.

use std::io::Write;
use std::process::Stdio;

use crate::project::{Project, Timing, is_on_path};
use crate::random::{BASE62, Random};
use crate::report::verdict;

#[rustfmt::skip]
const WORDS: &[&str] = &[
    "account", "add", "args", "buffer", "build", "cache", "client", "config", "context", "count", "create",
    "data", "default", "error", "event", "field", "file", "filter", "format", "get", "handle", "header", "id",
    "index", "input", "item", "key", "length", "line", "list", "load", "map", "message", "model", "name",
    "node", "object", "options", "order", "output", "page", "parse", "path", "query", "read", "record",
    "request", "response", "result", "row", "self", "set", "size", "source", "state", "status", "string",
    "table", "target", "text", "time", "type", "update", "user", "value", "view", "write",
];

/// A line that looks like source code. About one line in ten has a word such as "token".
fn line(random: &mut Random) -> String {
    let shape = random.pick(&[
        "    const @ = @.@(@, @);\n",
        "    if (@.@ !== @) { return @; }\n",
        "function @(@, @) {\n",
        "    @: \"@ @\",\n",
        "    // The @ of each @ is kept in the @.\n",
        "    @.@ = await @(@);\n",
        "}\n\n",
    ]);
    let rare = ["token", "auth", "password", "https://example.com/docs"];
    let mut name = || match random.below(120) {
        0 => random.pick(&rare).to_owned(),
        1..40 => format!("{}_{}", random.pick(WORDS), random.pick(WORDS)),
        _ => random.pick(WORDS).to_owned(),
    };
    shape
        .split_inclusive('@')
        .map(|piece| piece.strip_suffix('@').map_or(piece.into(), |text| text.to_owned() + &name()))
        .collect()
}

fn source(random: &mut Random, lines: usize) -> Vec<String> {
    (0..lines).map(|_| line(random)).collect()
}

fn path(file: usize) -> String {
    format!("src/part{}/module{}/file{file}.js", file / 500, file / 25)
}

/// `files` files of about `lines` lines, then `commits` that each edit three, packed as in a clone.
fn repository(files: usize, lines: usize, commits: usize) -> Project {
    let project = Project::new();
    let mut random = Random(1);
    let mut import =
        project.command("git fast-import --quiet").stdin(Stdio::piped()).spawn().unwrap();
    let mut stream = std::io::BufWriter::new(import.stdin.take().unwrap());
    let mut edited = Vec::new();
    for commit in 0..=commits {
        let time = 1_700_000_000 + commit * 600;
        write!(
            stream,
            "commit refs/heads/main\ncommitter b <b@example.com> {time} +0000\ndata 4\nwork\n"
        )
        .unwrap();
        for turn in 0..if commit == 0 { files } else { 3 } {
            let file = if commit == 0 { turn } else { random.below(files) };
            let text = if commit == 0 {
                let length = lines / 5 + random.below(lines * 8 / 5);
                let text = source(&mut random, length);
                if commits > 0 {
                    edited.push(text.clone());
                }
                text.concat()
            } else {
                let at = random.below(edited[file].len() - 3);
                edited[file].splice(at..at + 3, source(&mut random, 5));
                edited[file].concat()
            };
            write!(stream, "M 100644 inline {}\ndata {}\n{text}\n", path(file), text.len())
                .unwrap();
        }
    }
    drop(stream);
    assert!(import.wait().unwrap().success());
    if commits > 0 {
        project.run("git repack -adfq");
    }
    project.run("git reset -q --hard");
    add_secrets(&project);
    project
}

fn add_secrets(project: &Project) {
    let mut random = Random(2);
    project.write(".git/info/exclude", ".env\n");
    project.write(
        ".env",
        (0..10)
            .map(|n| format!("SERVICE_{n}_TOKEN={}\n", random.text(BASE62, 32)))
            .collect::<String>(),
    );
    project.run("git env hook install");
}

/// `lines` are the baseline command and our command. Ours may take `max_ratio` times as long.
fn compare(
    title: &str,
    project: &Project,
    rounds: usize,
    lines: [&str; 2],
    peers: &[&str],
    max_ratio: f64,
) -> bool {
    println!("\n{title}");
    if !is_on_path(lines[0]) {
        println!("not measured: `{}` is not on PATH", lines[0]);
        return false;
    }
    let peers: Vec<_> = peers.iter().copied().filter(|peer| is_on_path(peer)).collect();
    let times = [project.time_commands(rounds, &lines), project.time_commands(3, &peers)].concat();
    let met = times[1].median <= max_ratio * times[0].median;
    for (index, (line, Timing { median, .. })) in lines.iter().chain(&peers).zip(&times).enumerate()
    {
        let verdict =
            if index == 1 { verdict(&format!("{max_ratio}x"), met) } else { String::new() };
        println!("{:<44.44}{median:>10.1} ms{:>8.2}x  {verdict}", line, median / times[0].median);
    }
    met
}

fn stage_three_files(project: &Project) -> String {
    let files = [7, 1500, 4000].map(path);
    files.iter().for_each(|file| project.write(file, source(&mut Random(3), 300).concat()));
    project.run(&format!("git add {}", files.join(" ")));
    files.join(" ")
}

pub fn hook() -> bool {
    let at_size = |files: usize| {
        let project = repository(files, 10, 0);
        let staged = stage_three_files(&project);
        let peers = [
            &format!("ripsecrets {staged}"),
            &format!("detect-secrets-hook --no-verify {staged}"),
            "kingfisher --no-update-check scan . --staged --no-validate",
            "gitleaks protect --staged",
            "betterleaks git --staged",
        ];
        let title = format!("The whole hook, 3 staged files of {files}");
        compare(&title, &project, 100, ["git diff --cached", ".git/hooks/pre-commit"], &peers, 2.0)
    };
    at_size(5_000) & at_size(50_000)
}

/// Scans a generated tree, or a copy of the directory that SCAN_TREE names.
pub fn tree() -> bool {
    let project = match std::env::var("SCAN_TREE") {
        Ok(directory) => {
            let project = Project::new();
            assert!(
                project
                    .command("cp -R")
                    .args([&format!("{directory}/."), "."])
                    .status()
                    .unwrap()
                    .success()
            );
            project.run("git add .");
            add_secrets(&project);
            project
        }
        Err(_) => repository(5_000, 270, 0),
    };
    let files = project.run("git ls-files -z");
    let sizes: Vec<_> = files
        .split_terminator('\0')
        .map(|file| project.root().join(file).metadata().map_or(0, |metadata| metadata.len()))
        .collect();
    let title =
        format!("A tree of {} MB in {} files", sizes.iter().sum::<u64>() / 1_000_000, sizes.len());
    let peers = [
        "ripsecrets",
        "kingfisher --no-update-check scan . --git-history none --no-validate",
        "gitleaks detect --no-git",
        "betterleaks dir",
    ];
    compare(&title, &project, 21, ["rg ghp_[0-9A-Za-z]{36} .", "git env scan"], &peers, 2.0)
}

pub fn history() -> bool {
    let peers =
        ["kingfisher --no-update-check scan . --no-validate", "gitleaks detect", "betterleaks git"];
    let lines = ["git log -p --all", "git env scan --history"];
    compare("History of 5,000 commits", &repository(500, 270, 5_000), 7, lines, &peers, 0.5)
}

pub fn memory() -> bool {
    println!("\nPeak memory of git env and its git processes, without mapped files");
    let mut all_met = true;
    let mut measure = |what: &str, project: &Project, line: &str| {
        let peak = project.peak_memory(line);
        println!("{what:<44}{peak:>10.0} MB  {}", verdict("200 MB", (1.0..=200.0).contains(&peak)));
        all_met &= (1.0..=200.0).contains(&peak);
    };
    // The hook reads only the index, so these files are not written to the work tree.
    let project = repository(5_000, 10, 0);
    let blob = project.run(&format!("git rev-parse HEAD:{}", path(0)));
    let mut index =
        project.command("git update-index --index-info").stdin(Stdio::piped()).spawn().unwrap();
    let entries: String =
        (5_000..500_000).map(|file| format!("100644 {}\t{}\n", blob.trim(), path(file))).collect();
    index.stdin.take().unwrap().write_all(entries.as_bytes()).unwrap();
    assert!(index.wait().unwrap().success());
    let commit =
        project.run(&format!("git commit-tree -m b {}", project.run("git write-tree").trim()));
    project.run(&format!("git update-ref HEAD {}", commit.trim()));
    stage_three_files(&project);
    measure("The hook, in 500,000 files", &project, ".git/hooks/pre-commit");
    measure("A tree of 500 MB", &repository(50_000, 270, 0), "git env scan");
    measure("History of 50,000 commits", &repository(5_000, 270, 50_000), "git env scan --history");

    let project = repository(5, 10, 0);
    let block = source(&mut Random(4), 30_000).concat();
    let mut file = std::fs::File::create(project.root().join("dump.sql")).unwrap();
    (0..=1_000_000_000 / block.len()).for_each(|_| file.write_all(block.as_bytes()).unwrap());
    measure("A file of 1 GB", &project, "git env scan");
    project.run("git -c core.compression=1 add dump.sql");
    measure("The same file, staged", &project, ".git/hooks/pre-commit");
    all_met
}
