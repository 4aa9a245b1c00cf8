//! The scanner's speed and memory, in generated repositories. `hook`, `tree` and `history` also run
//! in a clone of each repository that SCAN_REPOSITORIES names, separated as in PATH.
//!
//! gitleaks is called by its older command names, the only ones that Debian's build knows.

use std::io::Write;
use std::path::Path;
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

/// Calls `measure` with the name and a clone of each real repository. Returns whether all passed.
fn in_real_repositories(measure: impl Fn(&str, &Project) -> bool) -> bool {
    let paths = std::env::var_os("SCAN_REPOSITORIES").unwrap_or_default();
    let paths = std::env::split_paths(&paths).filter(|path| path != Path::new(""));
    let missed = paths.filter(|path| {
        let (project, path) = (Project::new(), path.canonicalize().unwrap());
        std::fs::remove_dir_all(project.root().join(".git")).unwrap();
        let cloned = project.command("git clone -q --shared").arg(&path).arg(".").status();
        assert!(cloned.unwrap().success(), "cannot clone {}", path.display());
        add_secrets(&project);
        !measure(&path.file_name().unwrap().to_string_lossy(), &project)
    });
    missed.count() == 0
}

fn add_secrets(project: &Project) {
    let mut random = Random(2);
    project.write(".git/info/exclude", ".env\n");
    project.write(
        ".env",
        (0..20)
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

/// Adds a few lines to the middle of three source files of ordinary size, and stages them.
fn stage_three_files(project: &Project) -> String {
    let extensions = ["cs", "ex", "go", "java", "js", "kt", "php", "py", "rb", "rs", "ts"];
    let is_ordinary_source = |file: &&str| {
        let size = project.root().join(file).metadata().map_or(0, |metadata| metadata.len());
        (3_000..30_000).contains(&size)
            && !file.contains(' ')
            && file.rsplit_once('.').is_some_and(|(_, extension)| extensions.contains(&extension))
    };
    let files = project.run("git ls-files -z");
    let sources: Vec<_> = files.split_terminator('\0').filter(is_ordinary_source).collect();
    let files = [1, 2, 3].map(|quarter| sources[sources.len() * quarter / 4]);
    for file in files {
        let text = std::fs::read(project.root().join(file)).unwrap();
        let mut lines: Vec<_> = text.split_inclusive(|byte| *byte == b'\n').collect();
        let added = source(&mut Random(3), 10).concat();
        lines.insert(lines.len() / 2, added.as_bytes());
        project.write(file, lines.concat());
    }
    project.run(&format!("git add {}", files.join(" ")));
    files.join(" ")
}

const HOOK: &str = "git hook run pre-commit";

pub fn hook() -> bool {
    let measure = |name: &str, project: &Project| {
        let staged = stage_three_files(project);
        // A hook that fails or finds something would do other work.
        project.run(HOOK);
        let peers = [
            &format!("ripsecrets {staged}"),
            &format!("detect-secrets-hook --no-verify {staged}"),
            "kingfisher --no-update-check scan . --staged --no-validate",
            "gitleaks protect --staged",
            "betterleaks git --staged",
        ];
        let files = project.run("git ls-files").lines().count();
        let title = format!("The whole hook, 3 staged files of {files} ({name})");
        compare(&title, project, 100, ["git diff --cached", HOOK], &peers, 2.0)
    };
    measure("generated", &repository(6_000, 270, 0))
        & measure("generated", &repository(60_000, 70, 0))
        & in_real_repositories(measure)
}

pub fn tree() -> bool {
    let measure = |name: &str, project: &Project| {
        let files = project.run("git ls-files -z");
        let size = |file| project.root().join(file).metadata().map_or(0, |found| found.len());
        let sizes: Vec<_> = files.split_terminator('\0').map(size).collect();
        let megabytes = sizes.iter().sum::<u64>() / 1_000_000;
        let title = format!("A tree of {megabytes} MB in {} files ({name})", sizes.len());
        let peers = [
            "ripsecrets",
            "kingfisher --no-update-check scan . --git-history none --no-validate",
            "gitleaks detect --no-git",
            "betterleaks dir",
        ];
        compare(&title, project, 21, ["rg ghp_[0-9A-Za-z]{36} .", "git env scan"], &peers, 2.0)
    };
    measure("generated", &repository(5_000, 270, 0)) & in_real_repositories(measure)
}

pub fn history() -> bool {
    let measure = |name: &str, project: &Project| {
        let commits = project.run("git rev-list --all --count");
        let title = format!("History of {} commits ({name})", commits.trim());
        let lines = ["git log -p --all", "git env scan --history"];
        let fails = |line: &str| {
            let status = project.command(line).stdout(Stdio::null()).status().unwrap();
            !matches!(status.code(), Some(0 | 1))
        };
        if let Some(line) = lines.iter().find(|line| fails(line)) {
            println!("\n{title}\nnot measured: `{line}` fails, perhaps because blobs are missing");
            return false;
        }
        let peers = [
            "kingfisher --no-update-check scan . --no-validate",
            "gitleaks detect",
            "betterleaks git",
        ];
        compare(&title, project, 7, lines, &peers, 0.4)
    };
    measure("generated", &repository(500, 270, 5_000)) & in_real_repositories(measure)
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
    let project = repository(5_000, 70, 0);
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
    measure("The hook, in 500,000 files", &project, HOOK);
    measure("A tree of 500 MB", &repository(50_000, 270, 0), "git env scan");
    measure("History of 50,000 commits", &repository(5_000, 270, 50_000), "git env scan --history");

    let project = repository(5, 10, 0);
    let block = source(&mut Random(4), 30_000).concat();
    let mut file = std::fs::File::create(project.root().join("dump.sql")).unwrap();
    (0..=1_000_000_000 / block.len()).for_each(|_| file.write_all(block.as_bytes()).unwrap());
    measure("A file of 1 GB", &project, "git env scan");
    project.run("git -c core.compression=1 add dump.sql");
    measure("The same file, staged", &project, HOOK);
    all_met
}
