//! Finding, inspecting and restarting a real server, among a thousand other processes.

use std::io::{Read, Write};
use std::net::{TcpListener, TcpStream};
use std::process::{Child, Stdio};
use std::time::{Duration, Instant};

use crate::project::{Project, is_on_path};
use crate::report::verdict;

const ROUNDS: usize = 21;

/// Kills its processes when it is dropped, also after a panic.
struct ChildProcesses(Vec<Child>);

impl Drop for ChildProcesses {
    fn drop(&mut self) {
        self.0.iter_mut().for_each(|child| _ = child.kill());
        self.0.iter_mut().for_each(|child| _ = child.wait());
    }
}

fn wait_for(port: u16, value: &str) {
    let answer = || {
        let mut stream = TcpStream::connect(("127.0.0.1", port)).ok()?;
        let mut text = String::new();
        stream.write_all(b"GET / HTTP/1.0\r\n\r\n").ok()?;
        stream.read_to_string(&mut text).ok().map(|_| text)
    };
    let began = Instant::now();
    while !answer().is_some_and(|text| text.ends_with(&format!("\n{value}"))) {
        assert!(began.elapsed() < Duration::from_secs(30), "no server answers");
        std::thread::sleep(Duration::from_millis(2));
    }
}

fn median(mut each: impl FnMut(String) -> f64) -> f64 {
    let mut times: Vec<_> = (0..ROUNDS).map(|round| each(format!("v{round}"))).collect();
    times.sort_by(f64::total_cmp);
    times[ROUNDS / 2]
}

fn timed(work: impl FnOnce()) -> f64 {
    let began = Instant::now();
    work();
    began.elapsed().as_secs_f64() * 1000.0
}

pub fn run() -> bool {
    println!("\nServices");
    if !is_on_path("node") {
        println!("not measured: `node` is not on PATH");
        return false;
    }
    let project = Project::new();
    let port = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port();
    project.write(".gitignore", ".env\n");
    project.write(".env", "A=start\n");
    project.write("server.js", format!("require('http').createServer((_, r) => r.end(process.env.A)).listen({port}, '127.0.0.1')"));
    let by_hand = |value: &str| {
        let server = ChildProcesses(vec![
            project
                .command("node server.js")
                .env("A", value)
                .stdout(Stdio::null())
                .spawn()
                .unwrap(),
        ]);
        wait_for(port, value);
        server
    };
    let mut all_met = true;
    let mut row = |what: &str, time: f64, target: Option<(&str, bool)>| {
        println!(
            "{what:<44}{time:>10.1} ms  {}",
            target.map(|(target, met)| verdict(target, met)).unwrap_or_default()
        );
        all_met &= target.is_none_or(|(_, met)| met);
    };

    let mut server = Some(by_hand("start"));
    let other_processes = ChildProcesses(
        (0..1000).map(|_| project.command("sleep 600").current_dir("/").spawn().unwrap()).collect(),
    );
    assert!(project.run("git env service list").contains(&port.to_string()));
    let times = project.time_commands(ROUNDS, &["git env service list", "git env service inspect"]);
    row(
        "service list, among 1,000 processes",
        times[0].median,
        Some(("100 ms", times[0].median <= 100.0)),
    );
    row(
        "service inspect, among 1,000 processes",
        times[1].median,
        Some(("50 ms", times[1].median <= 50.0)),
    );
    drop(other_processes);

    let baseline = median(|value| {
        timed(|| {
            drop(server.take());
            server = Some(by_hand(&value));
        })
    });
    drop(server);
    row("kill, spawn and poll", baseline, None);
    let ready = format!("ready = {{ type = \"http\", url = \"http://127.0.0.1:{port}/\" }}");
    project
        .write(".git-env.toml", format!("[services.web]\ncommand = \"node server.js\"\n{ready}\n"));
    project.run("git env service start");
    let restart = median(|value| {
        let outcome: serde_json::Value =
            serde_json::from_str(&project.run(&format!("git env set A={value} --restart --json")))
                .unwrap();
        outcome["restarts"][0]["elapsed_ms"].as_f64().unwrap()
    });
    let whole =
        median(|value| timed(|| _ = project.run(&format!("git env set A={value} --restart"))));
    project.run("git env service stop");
    row(
        "our restart, from TERM until ready",
        restart,
        Some(("25 ms more", restart <= baseline + 25.0)),
    );

    let pm2 = if is_on_path("pm2") {
        let pm2 = |line: &str, value: &str| {
            let offline = [
                ("PM2_DISCRETE_MODE", "true"),
                ("PM2_DISABLE_VERSION_CHECK", "true"),
                ("A", value),
            ];
            assert!(
                project
                    .command(line)
                    .envs(offline)
                    .stdout(Stdio::null())
                    .status()
                    .unwrap()
                    .success()
            );
        };
        pm2("pm2 start server.js", "start");
        let time = median(|value| {
            timed(|| {
                pm2("pm2 restart server --update-env", &value);
                wait_for(port, &value);
            })
        });
        pm2("pm2 kill", "");
        Some(time)
    } else {
        None
    };
    row("the whole set --restart", whole, pm2.map(|pm2| ("half of pm2", whole * 2.0 <= pm2)));
    if let Some(pm2) = pm2 {
        row("pm2 restart --update-env, until ready", pm2, None);
    }
    all_met
}
