//! A crash under a reloader, which outlives its app. The timeouts are long, and the reason of each
//! failure shows that the crash was noticed before the timeout.

use crate::sandbox::{Sandbox, column, free_port, server_variable, wait_until};

const TOOLS: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/target/ci-tools");

const HTTP: &str = "type = 'http', url = 'http://127.0.0.1:${PORT}/MODE',";
const TCP: &str = "type = 'tcp', port = '${PORT}',";
const LOG: &str = "type = 'log_pattern', pattern = 'running on|development server',";
const COMMAND: &str = "type = 'process', command = 'python3 ask.py',";
const PROCESS: &str = "type = 'process',";
const DEFAULT: &str = "";

const NODE_APP: &str = "const {MODE, PORT} = process.env;
if (MODE == 'crash') throw new Error('MODE is crash');
if (MODE == 'silent') process.exit(1);
setTimeout(() => require('http').createServer((q, r) => r.end(MODE))
  .listen(process.argv[2] || PORT, '127.0.0.1', () => console.log(process.argv[2] ? '' : 'running on')),
  MODE == 'slow' ? 3000 : 0);";

const ASGI_APP: &str = "import os
MODE = os.environ['MODE']
if MODE == 'crash': raise RuntimeError('MODE is crash')
async def app(scope, receive, send):
    if scope['type'] == 'http':
        await send({'type': 'http.response.start', 'status': 200, 'headers': [(b'content-length', b'4')]})
        await send({'type': 'http.response.body', 'body': MODE.encode()})
";

const DJANGO_URLS: &str = "import os
from django import http, urls
if os.environ['MODE'] == 'crash': raise RuntimeError('MODE is crash')
urlpatterns = [urls.path('MODE', lambda request: http.HttpResponse(os.environ['MODE']))]
";

/// A project with an app for each language, and the port that each of them would listen on.
fn project() -> (Sandbox, u16) {
    let port = free_port();
    let project = Sandbox::new(&format!("PORT={port}\nOTHER={}\nMODE=fine\n", free_port()));
    project.write("../.npmrc", "update-notifier=false\nfund=false\naudit=false\noffline=true\n");
    project.write("../.config/configstore/update-notifier-nodemon.json", r#"{"optOut": true}"#);
    project.run("ln", ["-s", &format!("{TOOLS}/npm/node_modules"), "node_modules"]);
    project.write("app.js", NODE_APP);
    project.write("main.py", ASGI_APP);
    project.write("urls.py", DJANGO_URLS);
    project.write("settings.py", "DEBUG = True\nSECRET_KEY = 'a'\nROOT_URLCONF = 'urls'\n");
    project.write(
        "ask.py",
        "import os, urllib.request as r; r.urlopen(f\"http://127.0.0.1:{os.environ['PORT']}/MODE\")",
    );
    (project, port)
}

fn declare(project: &Sandbox, command: &str, ready: &str) {
    let path = format!("NO_UPDATE_NOTIFIER=1 PATH=node_modules/.bin:{TOOLS}/venv/bin:$PATH");
    let mut service = format!("command = '''export {path}; {command}'''");
    if ready != DEFAULT {
        service += &format!("\nready = {{ {ready} timeout = '2m' }}");
    }
    project.write(".git-env.toml", format!("[services.web]\n{service}\n"));
}

/// Sets `MODE`, and checks that the change is rolled back for `reason`. Returns the excerpt.
#[track_caller]
fn assert_rolled_back(project: &Sandbox, port: u16, mode: &str, reason: &str) -> String {
    let run = project.try_git_env(["set", &format!("MODE={mode}"), "--restart", "--json"]).exits(1);
    let restarts = &run.json()["restarts"];
    assert_eq!(column(restarts, "status"), ["failed", "restored"], "{run}");
    assert!(restarts[0]["reason"].as_str().unwrap().ends_with(reason), "{run}");
    assert_eq!(server_variable(port, "MODE").unwrap(), "fine");
    restarts[0]["log"].to_string()
}

fn assert_crash_is_noticed(project: &Sandbox, port: u16, cases: &[(&str, &str)], reason: &str) {
    for (command, ready) in cases {
        declare(project, command, ready);
        project.git_env(["service", "start"]);
        // Without a check of the port, the app may not listen yet.
        wait_until("it listens", || server_variable(port, "MODE").is_some());
        let excerpt = assert_rolled_back(project, port, "crash", reason);
        assert!(excerpt.contains("Error: MODE is crash"), "{command} {ready} {excerpt}");
        project.git_env(["service", "stop"]);
    }
}

/// Runs `command` beside an app that never crashes.
fn beside_another_app(command: &str) -> String {
    format!("concurrently '{command}' 'MODE=fine node app.js $OTHER'")
}

#[test]
#[ignore = "needs npm, nodemon and concurrently"]
fn a_crash_under_nodemon_or_node_watch_is_rolled_back() {
    let (project, port) = project();
    project.write("package.json", r#"{"scripts": {"dev": "nodemon app.js"}}"#);
    let two_apps = beside_another_app("nodemon app.js");
    let cases = [
        ("nodemon app.js", HTTP),
        ("npm run dev", PROCESS),
        (&two_apps, DEFAULT),
        ("node --watch app.js", TCP),
        ("node --watch app.js", LOG),
        ("node --watch app.js", COMMAND),
    ];
    assert_crash_is_noticed(&project, port, &cases, "is waiting for a file to change");

    // Here only the process tree shows what has happened.
    declare(&project, "nodemon app.js >/dev/null 2>&1", DEFAULT);
    project.git_env(["service", "start"]);
    assert_rolled_back(
        &project,
        port,
        "silent",
        "the app ended, and nodemon is waiting for a file to change",
    );

    // A service whose app had already crashed keeps the change, which may be part of the fix.
    declare(&project, "nodemon app.js", DEFAULT);
    project.git_env(["service", "restart"]);
    project.write("app.js", "throw new Error('a bug')");
    wait_until("it crashes", || {
        let log = project.git_env(["service", "logs"]).stdout;
        log.split_once("Error: a bug").is_some_and(|(_, after)| after.contains("app crashed"))
    });
    let outcome = project.try_git_env(["set", "A=1", "--restart", "--json"]).exits(1).json();
    assert_eq!(outcome["status"], "applied_not_restarted");
}

#[test]
#[ignore = "needs uvicorn and concurrently"]
fn a_crash_under_uvicorn_is_rolled_back() {
    let (project, port) = project();
    let uvicorn = "uvicorn main:app --reload --port $PORT";
    let from_code =
        "python -c \"import uvicorn; uvicorn.run('main:app', port=$PORT, reload=True)\"";
    let two_apps = beside_another_app(uvicorn);
    // The reloader prints the line that `LOG` waits for, before it starts the worker.
    let cases = [(uvicorn, LOG), (uvicorn, PROCESS), (from_code, TCP), (&two_apps, DEFAULT)];
    assert_crash_is_noticed(&project, port, &cases, "uvicorn is waiting for a file to change");
}

#[test]
#[ignore = "needs uvicorn"]
fn a_socket_that_only_the_reloader_holds_is_not_ready() {
    let (project, port) = project();
    // This worker listens on the reloader's socket and then dies, so a connection gets no answer.
    let crash = "if MODE == 'crash':
    import gc, socket
    assert [found.listen() for found in gc.get_objects() if type(found) is socket.socket and found.family == socket.AF_INET]
    raise";
    project.write("main.py", ASGI_APP.replace("if MODE == 'crash': raise", crash));
    let uvicorn = "uvicorn main:app --reload --port $PORT";
    let cases = [(uvicorn, HTTP), (uvicorn, COMMAND)];
    assert_crash_is_noticed(&project, port, &cases, "uvicorn is waiting for a file to change");

    // The first try comes before the worker listens, and the second after it has died.
    declare(&project, uvicorn, &format!("{TCP} interval = '5s',"));
    project.git_env(["service", "start"]);
    assert_rolled_back(&project, port, "crash", "uvicorn is waiting for a file to change");
}

#[test]
#[ignore = "needs django and concurrently"]
fn a_crash_under_runserver_is_rolled_back() {
    let (project, port) = project();
    let django = "python -m django runserver --settings settings 127.0.0.1:$PORT";
    // This password is masked in the log, where it is also a part of Django's crash message.
    project.append(".env", "DB_PASSWORD=django\n");
    let cases = [(django, HTTP), (django, PROCESS)];
    assert_crash_is_noticed(&project, port, &cases, "runserver is waiting for a file to change");

    // An error in the settings ends runserver, and only concurrently is left.
    project.append(
        "settings.py",
        "import os\nif os.environ['MODE'] == 'crash': raise OSError('MODE is crash')\n",
    );
    let two_apps = beside_another_app(django);
    assert_crash_is_noticed(&project, port, &[(&two_apps, DEFAULT)], "concurrently failed");
}

#[test]
#[ignore = "needs nodemon and concurrently"]
fn a_slow_start_a_helper_or_a_late_build_is_no_crash() {
    let (project, port) = project();
    project.git_env(["set", "MODE=slow", "--apply"]);
    project.write("helper.js", "console.error(new Error('only a warning'))");
    project.write("build.js", "for (const end = Date.now() + 4000; Date.now() < end;);\nconst fs = require('fs'); fs.copyFileSync('app.js', 'built.js'); setInterval(() => {}, 1000)");
    project.write("built.js", "throw new Error('not built yet')");
    project.write("once.js", "const fs = require('fs');\nif (fs.existsSync('mark.json')) require('./app.js'); else setTimeout(() => fs.writeFileSync('mark.json', '1'), 2000), setInterval(() => {}, 1000)");
    for command in [
        "node helper.js && sleep 2 && nodemon app.js",
        "concurrently 'nodemon helper.js' 'node --watch helper.js' 'exit 1' 'node app.js'",
        "concurrently 'node build.js' 'nodemon built.js'",
        "nodemon once.js",
    ] {
        declare(&project, command, HTTP);
        project.git_env(["service", "start"]);
        assert_eq!(server_variable(port, "MODE").unwrap(), "slow");
        project.git_env(["service", "stop"]);
    }
    declare(&project, "nodemon helper.js", DEFAULT);
    project.git_env(["service", "start"]);
}

#[test]
#[ignore = "needs django"]
fn a_runserver_that_never_listens_is_not_ready_at_the_timeout() {
    let (project, _) = project();
    project.write("urls.py", "import time\ntime.sleep(120)\n");
    declare(&project, "python -m django runserver --settings settings 127.0.0.1:$PORT", PROCESS);
    project.write(".git-env.toml", project.read(".git-env.toml").replace("'2m'", "'3s'"));
    project.try_git_env(["service", "start"]).exits(1).stderr_has("did not listen on a port");
}

#[test]
#[ignore = "needs nodemon and tsx"]
fn an_app_without_a_port_that_ends_in_silence_is_rolled_back() {
    let (project, _) = project();
    let job = "if (process.env.MODE == 'silent') process.exit(1); setInterval(() => {}, 1000)";
    project.write("job.js", job);
    let tsx = format!("{TOOLS}/tsx/node_modules/.bin/tsx watch job.js");
    for command in ["nodemon -q job.js", &tsx] {
        declare(&project, command, DEFAULT);
        project.git_env(["service", "start"]);
        let run = project.try_git_env(["set", "MODE=silent", "--restart"]);
        run.exits(1).stderr_has("is waiting for a file to change");
        assert_eq!(project.get("MODE"), "fine");
        project.git_env(["service", "stop"]);
    }
}

#[test]
#[ignore = "needs esbuild"]
fn a_watcher_that_exits_at_the_end_of_its_input_keeps_running() {
    let (project, _) = project();
    project.write("a.js", "first()");
    let watch = format!("{TOOLS}/npm/node_modules/.bin/esbuild a.js --outdir=out --watch");
    declare(&project, &watch, PROCESS);
    project.git_env(["service", "start"]);
    project.write("a.js", "second()");
    wait_until("the second build", || {
        project.has("out/a.js") && project.read("out/a.js").contains("second")
    });
}
