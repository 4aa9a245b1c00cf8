//! Which saves a watch notices, and what it prints about them.

use std::fs;
use std::os::unix::fs::symlink;
use std::time::{Duration, Instant};

use nix::sys::signal::Signal;
use serde_json::Value;

use super::{Watcher, hold_lock, logged_operations};
use crate::sandbox::{Sandbox, column, github_token, wait_until};

#[test]
fn each_way_of_saving_is_recorded_and_printed_without_secrets() {
    let project = Sandbox::new("A=1\nDB_PASSWORD=plum-tree-1\n");
    let mut watch = Watcher::start(&project);
    let token = github_token("watch");
    project.write(".env", format!("A=2\nDB_PASSWORD=plum-tree-2\nX={token}\nCOPY=plum-tree-1\n"));
    assert!(watch.expect("1 -> 2").contains("manual edit"));

    for leftover in [".env.swp", ".env~", ".env.tmp", "4913", ".#.env"] {
        project.write(leftover, "A=leftover\n");
    }
    project.write(".env.tmp", "A=3\n");
    fs::rename(project.dir.join(".env.tmp"), project.dir.join(".env")).unwrap();
    watch.expect("2 -> 3");
    // With the lock held, the watch cannot record the missing file, however slow this test is.
    let lock = hold_lock(&project);
    project.remove(".env");
    project.write(".env", "A=4\n");
    drop(lock);
    watch.expect("3 -> 4");
    project.write(".env", "A=4\nAPI_KEY='plum-tree-3\n");
    watch.expect(".env:2: error");
    project.remove(".env");
    watch.expect("removed");

    let output = watch.stop(Signal::SIGTERM);
    assert!(output.contains("DB_PASSWORD") && output.contains("***redacted***"), "{output}");
    assert!(!output.contains("plum") && !output.contains(&token), "{output}");
    assert!(!output.contains("leftover"), "{output}");
    assert_eq!(logged_operations(&project), ["hand_edit"; 5]);
}

#[test]
fn a_file_that_is_missing_for_a_moment_is_not_recorded_as_removed() {
    let project = Sandbox::new("A=0\n");
    let mut watch = Watcher::start(&project);
    let mut count = 0;
    // On a busy machine the pause can get too long. Such a try proves nothing, and is repeated.
    wait_until("a save is quick enough", || {
        count += 1;
        let start = Instant::now();
        project.remove(".env");
        std::thread::sleep(Duration::from_millis(200));
        project.write(".env", format!("A=try{count}\n"));
        let was_quick = start.elapsed() < Duration::from_millis(400);
        let output = watch.expect(&format!("try{count}"));
        assert!(!was_quick || !output.contains("removed"), "{output}");
        was_quick
    });
}

#[test]
fn the_password_of_a_half_typed_url_is_not_printed() {
    let project = Sandbox::new("A=1\n");
    let mut watch = Watcher::start(&project);
    project.write(".env", "A=1\nDB_URL=postgres://u:plum7733");
    watch.expect("postgres://u:***redacted***");
    project.append(".env", "\n# OLD_URL=postgres://u:plum8844\n");
    let shown = project.sh("git env log; git env diff; git env list").both_streams();
    assert!(!shown.contains("plum") && !watch.output().contains("plum"), "{shown}");
}

#[test]
fn an_endless_burst_of_saves_is_still_recorded() {
    let project = Sandbox::new("A=0\n");
    let mut watch = Watcher::start(&project);
    let mut count = 0;
    wait_until("two saves are recorded", || {
        count += 1;
        project.write(".env.new", format!("A={count}\n"));
        fs::rename(project.dir.join(".env.new"), project.dir.join(".env")).unwrap();
        logged_operations(&project).len() >= 2
    });
    project.write(".env", "A=last\n");
    watch.expect("-> last");
    assert!(logged_operations(&project).len() < count);
}

#[test]
fn new_moved_and_recreated_directories_are_watched() {
    let project = Sandbox::new("A=1\n");
    let mut watch = Watcher::start(&project);
    project.write(".env.local", "LOCAL=first\n");
    watch.expect("first");
    project.write("apps/api/.env", "B=1\n");
    watch.expect("apps/api/.env");
    project.write("apps/api/.env", "B=2\n");
    watch.expect("1 -> 2");

    fs::remove_dir_all(project.dir.join("apps")).unwrap();
    project.write("apps/api/.env", "B=third\n");
    watch.expect("third");
    project.write("apps/api/.env", "B=4\n");
    watch.expect("third -> 4");

    fs::rename(project.dir.join("apps"), project.dir.join("moved")).unwrap();
    watch.expect("moved/api/.env");
    project.write("moved/api/.env", "B=5\n");
    watch.expect("4 -> 5");
}

#[test]
fn a_symlink_is_followed_out_of_the_work_tree() {
    let project = Sandbox::new("A=1\n");
    project.write("../outside/env", "B=1\n");
    project.write("../other/env", "B=3\n");
    symlink("../outside/env", project.dir.join(".env.local")).unwrap();
    let mut watch = Watcher::start(&project);
    project.write("../outside/env", "B=2\n");
    watch.expect("1 -> 2");
    project.remove(".env.local");
    symlink("../other/env", project.dir.join(".env.local")).unwrap();
    watch.expect("2 -> 3");
    project.write("../other/env", "B=4\n");
    watch.expect("3 -> 4");
}

#[test]
fn the_settings_and_the_ignore_rules_decide_what_is_watched() {
    let project = Sandbox::new("A=1\n");
    project.append(".gitignore", "build/\nvendor/\n");
    project.write("vendor/.env", "VENDORED=1\n");
    project.write("build/app.json", r#"{"size": 1}"#);
    let mut watch = Watcher::start(&project);

    project.write(".git-env.toml", "files = [");
    watch.expect("error: .git-env.toml");
    project.write(".env", "A=hidden\n");
    watch.expect(".env  A\n");
    project.write(".git-env.toml", "files = [\"build/app.json\", \"build/later/app.json\"]\n");
    project.write(".env", "A=3\n");
    watch.expect("-> 3");
    project.write("build/app.json", r#"{"size": 2}"#);
    watch.expect("1 -> 2");
    project.write("build/later/app.json", r#"{"color": "green"}"#);
    watch.expect("green");

    assert!(!watch.output().contains("VENDORED"));
    project.write(".gitignore", ".env\nbuild/\n");
    project.write("vendor/.env", "VENDORED=2\n");
    watch.expect("VENDORED");
}

#[test]
fn a_checkout_is_gits_change_and_json_has_a_line_for_each_event() {
    let project = Sandbox::new("A=1\n");
    project.write(".env.development", "B=1\n");
    project.commit_all();
    project.git(["checkout", "-qb", "other"]);
    project.write(".env.development", "B=2\n");
    project.commit_all();
    let mut watch = Watcher::with_arguments(&project, &["watch", "--json"]);
    project.git(["checkout", "-q", "main"]);
    watch.expect(r#""event":"edit""#);
    project.write(".env", "A='\n");
    watch.expect(r#""event":"check""#);

    let output = watch.stop(Signal::SIGINT);
    let events: Value = output.lines().map(|line| line.parse::<Value>().unwrap()).collect();
    assert_eq!(column(&events, "event"), ["watching", "edit", "edit", "check"]);
    assert_eq!(events[1]["operation"], "git");
    assert_eq!(events[1]["commit"], project.git(["rev-parse", "HEAD"]).stdout.trim());
    assert_eq!(column(&events[1]["changes"], "current"), ["1"]);
    assert_eq!(events[2]["operation"], "hand_edit");
    assert_eq!(column(&events[3]["problems"], "rule"), ["syntax"]);
}

#[test]
fn only_new_errors_are_printed() {
    let project = Sandbox::new("OLD=x\nNEW=1\n");
    let rules = "[vars]\nOLD = { type = \"number\" }\nNEW = { type = \"number\" }\n";
    project.write(".git-env.toml", rules);
    let mut watch = Watcher::start(&project);
    project.write(".env", "OLD=x\nNEW=y\n");
    watch.expect(".env:2: error: NEW");
    project.write(".env", "# moved down\nOLD=x\nNEW=y\nC=added\n");
    watch.expect("added  .env  C");
    project.write(".env", "OLD=1\nNEW=2\n");
    watch.expect("all errors are fixed");
    assert_eq!(watch.output().matches("error:").count(), 1);
}

#[test]
fn a_save_is_recorded_once_another_command_has_released_the_lock() {
    let project = Sandbox::new("A=1\n");
    let mut watch = Watcher::start(&project);
    let lock = hold_lock(&project);
    project.write(".env", "A=2\n");
    watch.expect("waiting for another git env");
    assert!(logged_operations(&project).is_empty());
    drop(lock);
    watch.expect("1 -> 2");

    let _lock = hold_lock(&project);
    project.write(".env", "A=3\n");
    watch.expect("waiting for another git env");
    watch.stop(Signal::SIGINT);
}

#[test]
#[cfg(target_os = "linux")]
fn an_idle_watch_sleeps_and_leaves_out_ignored_directories() {
    let project = Sandbox::new("A=1\n");
    project.append(".gitignore", "node_modules/\n");
    project.write("node_modules/left/pad/index.js", "");
    project.write("src/main.js", "");
    let mut watch = Watcher::start(&project);
    project.write(".env", "A=2\n");
    watch.expect("1 -> 2");

    let read_all = |directory: &str, file: &str| -> String {
        let entries = fs::read_dir(format!("/proc/{}/{directory}", watch.child.id())).unwrap();
        let paths = entries.map(|entry| format!("{}{file}", entry.unwrap().path().display()));
        paths.filter_map(|path| fs::read_to_string(path).ok()).collect()
    };
    assert_eq!(read_all("fdinfo", "").matches("inotify wd:").count(), 2);

    // A thread's count of context switches grows whenever the thread wakes up.
    let mut last = String::new();
    let mut unchanged_rounds = 0;
    wait_until("no thread wakes up", || {
        project.read(".env");
        project.write("node_modules/left/.env", "A=1\n");
        let status = read_all("task", "/status");
        let switches: String = status.lines().filter(|line| line.contains("ctxt")).collect();
        unchanged_rounds = if switches == last { unchanged_rounds + 1 } else { 0 };
        last = switches;
        unchanged_rounds == 100
    });
}
