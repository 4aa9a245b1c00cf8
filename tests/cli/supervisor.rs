//! A service is recorded before it runs, and its supervisor keeps its log masked and small.

use std::io::{BufRead, BufReader};
use std::process::Child;
use std::time::Instant;

use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;
use serde_json::{Value, json};

use crate::sandbox::{McpClient, Sandbox, files_under, is_alive, random_text, wait_until};

const MASK: &str = "***redacted***";
const READY_WHEN_UP: &str = r#"ready = { type = "log_pattern", pattern = "^up" }"#;

/// Runs each `N.sh` in turn as soon as it exists, and then creates `N.done`.
const OBEDIENT: &str = r#"echo up; n=1
while [ -d ~/project ]; do
    if [ -f $n.sh ]; then . ./$n.sh; touch $n.done; n=$((n + 1)); else sleep 0.02; fi
done"#;

fn project_with_job(script: &str, settings: &str) -> Sandbox {
    let project = Sandbox::new("TOKEN=plum-tree-71\n");
    project.write("job.sh", script);
    project.write(
        ".git-env.toml",
        format!("[services.job]\ncommand = \"exec sh job.sh\"\n{settings}\n"),
    );
    project
}

/// Makes the service that runs `OBEDIENT` run its next script, and waits until it has.
fn run_in_service(project: &Sandbox, script: &str) {
    let number = (1..).find(|number| !project.has(&format!("{number}.done"))).unwrap();
    project.write("next", script);
    project.run("mv", ["next", &format!("{number}.sh")]);
    wait_until("the service has run the script", || project.has(&format!("{number}.done")));
}

fn log_path(project: &Sandbox) -> String {
    let mut files = files_under(&project.home.join(".local/state")).into_iter();
    files.find(|file| file.ends_with("logs/job.log")).unwrap().to_str().unwrap().to_owned()
}

#[track_caller]
fn wait_for_log(log: &str, text: &str) {
    wait_until(text, || std::fs::read_to_string(log).is_ok_and(|log| log.contains(text)));
}

fn record(project: &Sandbox) -> Value {
    serde_json::from_str(&project.read(".git/env/services/job.json")).unwrap()
}

fn supervisor_pid(project: &Sandbox) -> String {
    record(project)["supervisor"]["pid"].as_i64().unwrap().to_string()
}

fn signal(pid: &str, signal: Signal) {
    kill(Pid::from_raw(pid.trim().parse().unwrap()), signal).unwrap();
}

/// A running `git env` and the lines of its stdout. Dropping it kills the process.
struct Reader {
    child: Child,
    lines: std::sync::mpsc::Receiver<String>,
}

impl Reader {
    fn start(project: &Sandbox, arguments: &[&str]) -> Self {
        let mut child = project.spawn(arguments);
        let mut stdout = BufReader::new(child.stdout.take().unwrap()).lines().map(Result::unwrap);
        let (sender, lines) = std::sync::mpsc::channel();
        std::thread::spawn(move || stdout.try_for_each(|line| sender.send(line)));
        Self { child, lines }
    }

    #[track_caller]
    fn next(&self) -> String {
        self.lines.recv_timeout(std::time::Duration::from_secs(60)).unwrap()
    }
}

impl Drop for Reader {
    fn drop(&mut self) {
        _ = self.child.kill().and_then(|()| self.child.wait());
    }
}

/// Each run of its services adds its pid to `../ran`.
fn project_that_lists_its_runs() -> Sandbox {
    let script = "echo $$ >> ../ran; echo up; while [ -d ~/project ]; do sleep 0.2; done";
    let external = r#"
[services.external]
start = "sh job.sh & echo $! > ../external"
stop = "kill $(cat ../external) && rm ../external"
status = "test -s ../external""#;
    let project = project_with_job(script, &format!("{READY_WHEN_UP}{external}\n{READY_WHEN_UP}"));
    project.write("../ran", "");
    project
}

#[track_caller]
fn assert_stop_ends_every_run(project: &Sandbox, context: &str) {
    project.git_env(["service", "stop"]);
    for pid in project.read("../ran").lines() {
        wait_until(&format!("{pid} has ended, after {context}"), || !is_alive(project, pid));
    }
    project.write("../ran", "");
}

#[test]
#[cfg(debug_assertions)]
fn a_service_can_be_stopped_after_a_kill_at_any_step() {
    for is_restart in [false, true] {
        let project = project_that_lists_its_runs();
        // The first start has more steps, so the count would skip the last steps of a later one.
        project.git_env(["service", "start"]);
        assert_stop_ends_every_run(&project, "the first start");
        let mut kills_after_a_start = 0;
        for step in 1.. {
            let mut command = "service start".to_owned();
            if is_restart {
                project.git_env(["service", "start"]);
                command = format!("set A={step} --apply");
            }
            let runs_before = project.read("../ran");
            let run = project.try_sh(&format!("GIT_ENV_FAULT=kill:{step} git env {command}"));
            let has_started = project.read("../ran") != runs_before;
            assert_stop_ends_every_run(&project, &format!("step {step} of {command}"));
            if run.code != 137 {
                run.exits(0);
                break;
            }
            kills_after_a_start += usize::from(has_started);
        }
        assert!(kills_after_a_start > 0);
    }
}

#[test]
fn a_service_can_be_stopped_after_a_kill_at_a_random_time() {
    let script = "echo $$ >> ../ran; echo up; while [ -d ~/project ]; do sleep 0.2; done";
    let project = project_with_job(script, READY_WHEN_UP);
    project.git_env(["service", "start"]);
    let began = Instant::now();
    project.git_env(["set", "A=0", "--apply"]);
    let duration = began.elapsed();
    for seed in 1..=30 {
        project.git_env(["service", "start"]);
        let thousandths: u32 = random_text(&seed.to_string(), "0123456789", 3).parse().unwrap();
        let mut change = project.spawn(&["set", &format!("A={seed}"), "--apply"]);
        std::thread::sleep(duration * thousandths / 1000);
        change.kill().and_then(|()| change.wait()).unwrap();
        assert_stop_ends_every_run(&project, &format!("seed {seed}"));
    }
}

#[test]
fn the_log_is_masked_on_disk() {
    let script = r#"printf 'plum-\033[31mtree\033[0m-71\n'
printf 'plum-t'; sleep 0.4; printf 'ree-71\n'
printf '\033]0;a title that never ends\n'
echo "custom acme_123456, later quince-pear"
cat app.json
echo "up with $TOKEN"
printf 'cut off at plum-tree'
exec sleep 600"#;
    let settings = r#"before_start = "echo before $TOKEN"
files = ["app.json"]
ready = { type = "log_pattern", pattern = "^up with plum-tree-71$" }
[[scan.rules]]
id = "acme"
pattern = "acme_[0-9]{6}""#;
    let project = project_with_job(script, settings);
    project.write("app.json", "{\"password\": \"damson-jam-42\"}\n");
    project.git_env(["service", "start"]);
    let supervisor = supervisor_pid(&project);
    let shown = project.run("ps", ["eww", "-p", &supervisor]).stdout;
    assert!(shown.contains("--supervise-service job") && !shown.contains("plum"), "{shown}");
    assert_eq!(project.git_env_json(["service", "list"])["services"].as_array().unwrap().len(), 1);

    project.git_env(["service", "stop"]);
    assert!(!is_alive(&project, &supervisor));
    assert_eq!(
        project.read(&log_path(&project)).replace(MASK, "*"),
        "before *\n*\n*\n\ncustom *, later quince-pear\n{\"password\": \"*\"}\nup with *\ncut off at *\n"
    );
    project.git_env(["set", "PASSWORD=quince-pear", "--apply"]);
    project.git_env(["service", "logs"]).stdout_has(&format!("later {MASK}"));
}

#[test]
fn the_output_of_external_commands_is_masked_on_disk() {
    let project = Sandbox::new("TOKEN=plum-tree-71\n");
    let settings = r#"[services.job]
start = "echo start $TOKEN; touch running"
restart = "echo restart $TOKEN"
stop = "echo stop $TOKEN; rm running"
status = "test -f running"
ready = { type = "log_pattern", pattern = "start plum" }"#;
    project.write(".git-env.toml", settings);
    for action in ["start", "restart", "stop"] {
        project.git_env(["service", action]);
    }
    let log = project.read(&log_path(&project));
    assert_eq!(log.replace(MASK, "*"), "start *\nrestart *\nstop *\n");
}

#[test]
fn a_flood_keeps_the_log_small_and_readers_lose_nothing_at_a_rotation() {
    let project = project_with_job(OBEDIENT, READY_WHEN_UP);
    project.git_env(["service", "start"]);
    let log = log_path(&project);
    project.append(&log, "filler line\n".repeat(335_000) + "last\n");
    let follower = Reader::start(&project, &["service", "logs", "-n", "1", "--follow"]);
    assert_eq!(follower.next(), "last");
    run_in_service(&project, "seq 30000");
    for number in 1..=30_000 {
        assert_eq!(follower.next(), number.to_string());
    }
    drop(follower);
    assert!(project.has(&format!("{log}.old")) && !project.read(&log).starts_with("up"));
    let expected = project.run("seq", ["30000"]).stdout;
    assert!(project.git_env(["service", "logs", "-n", "30000"]).stdout == expected);

    run_in_service(&project, "head -c 9000000 /dev/zero | tr '\\0' '#'; echo; echo $TOKEN end");
    wait_for_log(&log, &format!("\n{MASK} end\n"));
    for file in [log.clone(), log + ".old"] {
        assert!(project.mode(&file) == 0o600 && project.read(&file).len() <= 4 << 20);
    }
}

#[test]
fn a_failure_is_shown_although_its_log_was_rotated() {
    let project = project_with_job("exit 1", READY_WHEN_UP);
    project.try_git_env(["service", "start"]).exits(1);
    project.append(&log_path(&project), "earlier run\n".repeat(345_000));
    project.write("job.sh", "echo before the rotation; printf 'after it'; exit 3");
    let report = project.try_git_env(["--json", "service", "start"]).exits(1).json();
    assert_eq!(report["services"][0]["log"], json!(["before the rotation", "after it"]));
    assert_eq!(project.read(&log_path(&project)), "after it\n");
}

#[test]
fn a_service_outlives_trouble_with_its_log_and_its_supervisor() {
    let project = project_with_job(OBEDIENT, READY_WHEN_UP);
    let pid = project.git_env_json(["service", "start"])["services"][0]["pid_new"].to_string();
    let log = log_path(&project);
    let supervisor = supervisor_pid(&project);
    run_in_service(&project, "echo $$ > pid");
    assert_eq!(project.read("pid").trim(), pid);

    project.remove(&log);
    signal(&supervisor, Signal::SIGTERM);
    run_in_service(&project, "echo in a new log");
    wait_for_log(&log, "in a new log");

    // No write to the log succeeds while it is a directory.
    project.remove(&log);
    project.run("mkdir", [&*log]);
    run_in_service(&project, "seq 100000 || exit");
    project.run("rmdir", [&*log]);
    run_in_service(&project, "echo writable again");
    wait_for_log(&log, "writable again");

    signal(&supervisor, Signal::SIGKILL);
    wait_for_log(&log, "the supervisor was killed");
    run_in_service(&project, "seq 100000 || exit");
    project.git_env(["service", "stop"]).stderr_has("stopped job");
    assert!(!is_alive(&project, &pid));
}

#[test]
fn a_detached_daemon_keeps_its_output_until_it_ends() {
    let project = project_with_job(OBEDIENT, READY_WHEN_UP);
    project.git_env(["service", "start"]);
    let daemon = project.at("daemon");
    daemon.write(
        "detach.py",
        "import os\nos.setsid()\nos.fork() or os.execlp('sh', 'sh', '../job.sh')",
    );
    run_in_service(&project, "(cd daemon && python3 detach.py)");
    let supervisor = supervisor_pid(&project);
    project.git_env(["service", "stop"]).stderr_has("detached itself");
    run_in_service(&daemon, "echo still here with $TOKEN");
    wait_for_log(&log_path(&project), &format!("still here with {MASK}"));
    run_in_service(&daemon, "touch 2.done; exit");
    wait_until("the supervisor has ended", || !is_alive(&project, &supervisor));
}

#[test]
fn a_record_without_a_supervisor_is_listed_and_stopped() {
    let project = project_with_job(OBEDIENT, READY_WHEN_UP);
    let pid = project.git_env_json(["service", "start"])["services"][0]["pid_new"].to_string();
    let mut older = record(&project);
    older.as_object_mut().unwrap().retain(|key, _| key != "supervisor" && key != "start_command");
    project.write(".git/env/services/job.json", older.to_string());
    assert_eq!(project.git_env_json(["service", "list"])["services"][0]["state"], "running");
    project.git_env(["service", "stop"]);
    assert!(!is_alive(&project, &pid));
}

#[test]
#[cfg(all(target_os = "linux", feature = "mcp"))]
fn a_server_whose_program_was_deleted_still_restarts_services() {
    let project = project_with_job(OBEDIENT, READY_WHEN_UP);
    project.git_env(["service", "start"]);
    project.remove("../bin/git-env");
    project.run("cp", [env!("CARGO_BIN_EXE_git-env"), "../bin/git-env"]);
    let mut agent = McpClient::start(&project, "");
    project.run("ln", ["-sf", env!("CARGO_BIN_EXE_git-env"), "../bin/git-env"]);
    agent.call("service_restart", json!({"service": "job"})).exits(0);
    assert_eq!(project.read(&log_path(&project)), "up\nup\n");
}

#[test]
fn attach_and_follow_show_output_from_the_start_and_without_a_line_break() {
    let wait = "until [ -f go ] || [ ! -d ~/project ]; do sleep 0.02; done";
    let script = format!("printf compiling; {wait}; printf '\\nit failed'; exit 1");
    let project =
        project_with_job(&script, &format!("before_start = \"echo first\"\n{READY_WHEN_UP}"));
    let mut attached = Reader::start(&project, &["service", "start", "--attach"]);
    assert_eq!([attached.next(), attached.next()], ["job | first", "job | compiling"]);
    let follower = Reader::start(&project, &["service", "logs", "--follow"]);
    assert_eq!([follower.next(), follower.next()], ["first", "compiling"]);
    project.write("go", "");
    assert_eq!([attached.next(), follower.next()], ["job | it failed", "it failed"]);
    assert_eq!(attached.child.wait().unwrap().code(), Some(1));

    project.write("job.sh", "echo up; printf 'still listening'; exec sleep 600");
    project.git_env(["service", "start"]);
    assert_eq!([(); 3].map(|()| follower.next()), ["first", "up", "still listening"]);
}

#[test]
fn the_before_start_command_of_a_killed_git_env_is_stopped() {
    let settings = "before_start = 'echo $$ > next; mv next pid; sleep 120'";
    let project = project_with_job(OBEDIENT, settings);
    let mut start = project.spawn(&["service", "start"]);
    wait_until("before_start runs", || project.has("pid"));
    start.kill().and_then(|()| start.wait()).unwrap();
    project.git_env(["service", "stop"]).stderr_has("stopped job");
    assert!(!is_alive(&project, project.read("pid").trim()));
}

#[test]
#[cfg(target_os = "linux")]
fn a_burst_of_output_fits_into_a_pipe_that_does_not_block() {
    let project = project_with_job(OBEDIENT, READY_WHEN_UP);
    project.git_env(["service", "start"]);
    let log = log_path(&project);
    // Node does this to its stdout, and so to every process that shares the pipe.
    let burst =
        "import os; os.set_blocking(1, False); os.write(1, b'a line\\n' * 100000 + b'the end\\n')";
    project.write("burst.py", burst);
    run_in_service(&project, "python3 burst.py");
    wait_for_log(&log, "the end");

    // A FIFO that nobody reads blocks the writing of the log, and the pipe is emptied all the same.
    project.write("burst.py", "import os; os.set_blocking(1, True); print('a line\\n' * 400000)");
    project.sh(&format!("rm '{log}' && mkfifo '{log}'"));
    run_in_service(&project, "python3 burst.py");
    signal(&supervisor_pid(&project), Signal::SIGKILL);
    project.sh(&format!("exec 3<> '{log}'; rm '{log}'"));
}
