//! The story that every stack goes through: change a value, switch the environment, encrypt a key.

use serde_json::json;

use crate::sandbox::{ManualServer, Sandbox, column, free_port, wait_until};

pub const TOOLS: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/target/ci-tools");

/// Turns off the telemetry and the update checks of the programs that a script starts.
const OFFLINE: &str = "export NEXT_TELEMETRY_DISABLED=1 TURBO_TELEMETRY_DISABLED=1 \
                       TURBO_NO_UPDATE_NOTIFIER=1 DO_NOT_TRACK=1";

/// One server of a stack. Its page `/` must contain `[[A|B]]`, where A and B are the values of the
/// variables `DB_NAME` and `LICENSE`, each with `prefix` in front of its name.
#[derive(Clone, Copy)]
pub struct App {
    pub dir: &'static str,
    pub prefix: &'static str,
    pub port: u16,
}

impl App {
    pub fn new(dir: &'static str, prefix: &'static str) -> Self {
        Self { dir, prefix, port: free_port() }
    }

    /// The two values that the running app holds, or `None` if it does not answer with them.
    pub fn values(&self) -> Option<String> {
        let client = ureq::Agent::from(ureq::Agent::config_builder().proxy(None).build());
        let mut response = client.get(format!("http://127.0.0.1:{}/", self.port)).call().ok()?;
        let page = response.body_mut().read_to_string().ok()?;
        Some(page.split_once("[[")?.1.split_once("]]")?.0.to_owned())
    }

    /// Writes `.env` and `.env.staging`.
    pub fn write_config(&self, project: &Sandbox) {
        let Self { dir, prefix, .. } = *self;
        let shared = format!("{prefix}DB_NAME=shop_dev\n{prefix}LICENSE=plum-tree-1\n");
        project.at(dir).write(".env", shared);
        project.at(dir).write(".env.staging", format!("{prefix}DB_NAME=shop_staging\n"));
    }
}

/// Runs `script` as a user would, and waits until each of the `apps` answers.
pub fn start_by_hand(project: &Sandbox, script: &str, apps: &[App]) -> ManualServer {
    let server = ManualServer::start(project, &format!("{OFFLINE}; {script}"), apps[0].port);
    wait_until("every app answers", || apps.iter().all(|app| app.values().is_some()));
    server
}

/// Starts the stack with `script`, and checks after each change what each of its `apps` holds.
pub fn assert_apps_get_every_change(project: &Sandbox, script: &str, apps: &[App]) {
    for app in apps {
        app.write_config(project);
    }
    let _server = start_by_hand(project, script, apps);
    let assert_all_hold = |expected: &str| {
        for app in apps {
            assert_eq!(app.values().as_deref(), Some(expected), "in {:?}", app.dir);
        }
        let services = &project.git_env_json(["status"])["services"];
        assert_eq!(column(services, "stale"), [json!(false)]);
    };
    let restart_after = |directory: &str, command: &str| {
        let script = format!("cd ./{directory} && git env {command} --restart --yes");
        project.sh(&script).stderr_has("restarted project: ready");
    };
    let restart_after_each = |command: &str, argument: &str| {
        for app in apps {
            restart_after(app.dir, &format!("{command} {}{argument}", app.prefix));
        }
    };
    assert_all_hold("shop_dev|plum-tree-1");

    restart_after_each("set", "DB_NAME=shop_new");
    assert_all_hold("shop_new|plum-tree-1");

    restart_after("", "use staging");
    assert_all_hold("shop_staging|plum-tree-1");

    restart_after_each("encrypt", "LICENSE");
    let plain_file = |app: &App| project.read(&format!("./{}/.env", app.dir));
    assert!(apps.iter().all(|app| !plain_file(app).contains("plum-tree")));
    assert_all_hold("shop_staging|plum-tree-1");

    restart_after("", "use development");
    project.git_env(["service", "restart"]);
    assert_all_hold("shop_new|plum-tree-1");

    project.git_env(["service", "stop"]);
    assert!(apps.iter().all(|app| app.values().is_none()));
}
