//! The MCP server: its tools, the options that limit an agent, and the actions that no agent may
//! take.

use serde_json::{Value, json};

use crate::sandbox::{McpClient, Sandbox, column, server_variable, wait_until};

#[test]
fn every_tool_is_listed_with_schemas_and_hints() {
    let tools = McpClient::start(&Sandbox::empty(), "").tools();
    let line = |tool: &Value| {
        assert!(
            tool["outputSchema"]["type"] == "object"
                && tool["description"].as_str().unwrap().len() > 60
        );
        let hints = &tool["annotations"];
        let input = &tool["inputSchema"];
        let is_required =
            |name: &str| input["required"].as_array().is_some_and(|all| all.contains(&json!(name)));
        let marked = |name: &String| format!("{name}{}", if is_required(name) { "!" } else { "" });
        let arguments: Vec<_> =
            input["properties"].as_object().unwrap().keys().map(marked).collect();
        let effect = if hints["readOnlyHint"] == true {
            "reads"
        } else if hints["destructiveHint"] == true {
            "replaces"
        } else {
            "adds"
        };
        format!("{} {effect}: {}\n", tool["name"].as_str().unwrap(), arguments.join(" "))
    };
    insta::assert_snapshot!(tools.as_array().unwrap().iter().map(line).collect::<String>(), @r"
    env_list reads: file filter include_secrets service
    env_get reads: file include_secrets name! service
    environment_inspect reads: filter redact_secrets service
    config_read reads: file! redact_secrets
    environment_audit reads: correlation_id limit name service
    env_blame reads: file pattern service
    env_check reads: code service strict
    env_scan reads: scope
    service_logs reads: lines service
    hub_env_diff reads: a b revisions
    env_set replaces: correlation_id file name! service temporary value!
    environment_modify replaces: changes! correlation_id file generate permanent restart_service service timeout_ms
    config_write replaces: content! correlation_id file! git_add restart_service
    snapshot replaces: name operation! service snapshot_id
    env_export adds: format include_secrets output_file service
    env_request adds: name! reason! replace service
    service_restart replaces: correlation_id service timeout_ms
    hub_env_sync replaces: all correlation_id dry_run everywhere from keys to
    env_undo replaces: correlation_id
    ");
}

#[test]
fn a_failure_is_a_tool_error_with_a_hint_and_the_server_keeps_running() {
    McpClient::start(&Sandbox::empty(), "")
        .call("env_list", json!({}))
        .exits(1)
        .stdout_has("not inside a git repository");
    let project = Sandbox::new("DB_HOST=a\n");
    project.write(".env.local", "DB_HOST=b\n");
    let mut agent = McpClient::start(&project, "");
    agent.call("env_get", json!({"name": "DB_HSOT"})).exits(1).stdout_has("did you mean DB_HOST?");
    agent.call("env_lsit", json!({})).exits(1).stdout_has("did you mean env_list?");
    agent
        .call("env_set", json!({"name": "A", "value": "1", "force": true}))
        .exits(1)
        .stdout_has("unknown field `force`");
    agent
        .call("env_set", json!({"name": "A", "value": []}))
        .exits(1)
        .stdout_has("expected a string, a number or a boolean");
    agent.send("not JSON");
    assert_eq!(
        agent.ok("env_list", json!({"filter": "db"}))["variables"],
        json!([{"name": "DB_HOST", "value": "b", "source": ".env.local", "line": 1, "is_secret": false, "overrides": [".env"]}])
    );
}

#[test]
fn a_change_restarts_the_service_or_is_rolled_back_and_leaves_no_zombie() {
    let (project, port) = Sandbox::with_server("MODE=fine\nGONE=1\n");
    let mut agent = McpClient::start(&project, "");
    let first =
        agent.ok("service_restart", json!({"service": "web"}))["services"][0]["pid_new"].take();
    let outcome = agent
        .ok("environment_modify", json!({"service": "web", "changes": {"A": 1, "GONE": null}}));
    assert_eq!(column(&outcome["changes"], "action"), ["added", "removed"]);
    assert_eq!(
        (&outcome["restarts"][0]["pid_old"], server_variable(port, "A").unwrap().as_str()),
        (&first, "1")
    );
    wait_until("the old process is gone", || project.try_sh(&format!("kill -0 {first}")).code != 0);

    let slow = json!({"changes": {"A": 2}, "timeout_ms": 1});
    assert_eq!(agent.call("environment_modify", slow).exits(1).json()["status"], "rolled_back");
    assert_eq!(server_variable(port, "A").unwrap(), "1");
    agent.ok(
        "environment_modify",
        json!({"changes": {"A": 3}, "permanent": false, "restart_service": false}),
    );
    assert_eq!(
        (
            server_variable(port, "A").unwrap(),
            project.get("A"),
            project.read(".env").contains("A=1")
        ),
        ("1".into(), "3".into(), true)
    );
}

#[test]
fn a_server_that_was_started_by_hand_is_never_taken_over() {
    let (project, port) = Sandbox::with_server("A=1\n");
    let mut server = project
        .command("python3")
        .arg("server.py")
        .env("PORT", port.to_string())
        .env("A", "1")
        .stdout(std::process::Stdio::null())
        .stderr(std::process::Stdio::null())
        .spawn()
        .unwrap();
    wait_until("it answers", || server_variable(port, "A").is_some());
    let mut agent = McpClient::start(&project, "--yes");
    let runs = [
        agent.call("environment_modify", json!({"changes": {"A": 2}, "restart_service": true})),
        agent.call("service_restart", json!({"service": "web"})),
    ];
    let still_runs = server.try_wait().unwrap().is_none();
    server.kill().and_then(|()| server.wait()).unwrap();
    assert!(still_runs);
    runs.into_iter().for_each(|run| _ = run.exits(1).stdout_has("started manually"));
}

#[test]
fn the_user_chooses_whether_changes_apply_and_whether_secrets_show() {
    let project = Sandbox::new("TOKEN=plum-tree-1\n");
    project.git_env(["snapshot", "create", "first"]);
    let mut staging = McpClient::start(&project, "--stage-only");
    assert_eq!(staging.ok("env_set", json!({"name": "A", "value": "1"}))["status"], "staged");
    for (tool, arguments) in [
        ("env_set", json!({"name": "A", "value": "1", "temporary": true})),
        ("snapshot", json!({"operation": "restore", "name": "first"})),
        ("hub_env_sync", json!({})),
        ("env_undo", json!({})),
    ] {
        staging.call(tool, arguments).exits(1).stdout_has("stage");
    }
    assert_eq!(project.read(".env"), "TOKEN=plum-tree-1\n");
    assert_eq!(project.sh("git env apply > /dev/null; git env get A").stdout, "1\n");

    let mut reading = McpClient::start(&project, "--read-only");
    assert!(
        column(&reading.tools(), "annotations").iter().all(|hints| hints["readOnlyHint"] == true)
    );
    reading.call("env_set", json!({"name": "A", "value": "2"})).exits(1);
    reading.call("snapshot", json!({"operation": "create"})).exits(1);
    reading.call("env_export", json!({"output_file": "a.env"})).exits(1);
    assert_eq!(reading.ok("env_export", json!({}))["withheld"], json!(["TOKEN"]));

    let mut revealing = McpClient::start(&project, "--allow-reveal");
    for (tool, arguments) in [
        ("config_read", json!({"file": ".env", "redact_secrets": false})),
        ("env_list", json!({"include_secrets": true})),
    ] {
        staging.call(tool, arguments.clone()).exits(1).stdout_has("has not allowed");
        revealing.call(tool, arguments).stdout_has("plum-tree-1");
    }
    assert!(!revealing.call("env_list", json!({})).stdout.contains("plum"));
    let log = project.git_env_json(["log", "-n", "2"]);
    assert_eq!(
        [column(&log["entries"], "operation"), column(&log["entries"], "author")],
        [["reveal"; 2], ["mcp:Test-Agent"; 2]]
    );
}

#[test]
fn tools_reach_only_the_projects_config_files() {
    let project = Sandbox::new("A=1\n");
    project.write(
        ".git-env.toml",
        "files = [\"app.yaml\", \".git-env.toml\"]\nread_only = [\"production\"]\n",
    );
    for file in ["app.yaml", "package.json", "../outside.env"] {
        project.write(file, "{}\n");
    }
    project.run("ln", ["-s", "../outside.env", ".env.outside"]);
    project.run("ln", ["-s", ".git-env.toml", ".env.settings"]);
    project.run("ln", ["-s", ".git/config", ".env.git"]);
    let mut agent = McpClient::start(&project, "");
    for file in [
        ".git-env.toml",
        ".git/config",
        "../outside.env",
        "/etc/hostname",
        "package.json",
        ".envrc",
        ".env.outside",
        ".env.settings",
        ".env.git",
    ] {
        agent.call("config_read", json!({"file": file})).exits(1);
        agent.call("config_write", json!({"file": file, "content": "a = 1\n"})).exits(1);
        agent.call("env_set", json!({"file": file, "name": "a", "value": "1"})).exits(1);
    }
    for file in [
        "app.yaml",
        ".env.local",
        ".envrc",
        ".git/x.env",
        "../x.env",
        ".husky/x.sh",
        "conftest.py",
        ".env.staging.local",
        ".env.example",
        "tsconfig.json",
    ] {
        agent.call("env_export", json!({"output_file": file})).exits(1);
    }
    agent
        .call("env_set", json!({"file": ".env.production", "name": "A", "value": "1"}))
        .exits(1)
        .stdout_has("only the user can pass that flag");
    agent.ok("env_set", json!({"file": "app.yaml", "name": "pool", "value": 5}));
    agent.ok("env_export", json!({"output_file": "out.json", "format": "json"}));
    project.git(["check-ignore", "out.json"]);
    project.run("grep", ["-q", "pool: 5", "app.yaml"]);
    project.run("grep", ["-qx", "{}", "package.json", "../outside.env"]);
}

#[test]
fn no_tool_can_set_a_variable_that_loads_code() {
    let text = "EXTRA=\nNODE_OPTIONS=--trace-warnings ${EXTRA}\n";
    let project = Sandbox::new(text);
    let mut agent = McpClient::start(&project, "");
    for name in [
        "LD_PRELOAD",
        "NODE_OPTIONS",
        "PATH",
        "npm_config_script_shell",
        "DYLD_INSERT_LIBRARIES",
        "EXTRA",
    ] {
        for (tool, arguments) in [
            ("env_set", json!({"name": name, "value": "x"})),
            ("env_set", json!({"name": name, "value": "x", "temporary": true})),
            (
                "config_write",
                json!({"file": ".env.local", "content": format!("export {name}=x\n")}),
            ),
        ] {
            agent.call(tool, arguments).exits(1).stdout_has("decides which code is loaded");
        }
    }
    agent
        .call("environment_modify", json!({"changes": {"NODE_OPTIONS": null}}))
        .exits(1)
        .stdout_has("decides which code");
    agent.ok("config_write", json!({"file": ".env", "content": format!("{text}LD_SDK_URL=x\n")}));
}

#[test]
fn a_secret_cannot_be_copied_to_an_unmasked_variable() {
    let project =
        Sandbox::new("DB_PASSWORD=plum\nURL=postgres://a:${DB_PASSWORD}@old/a\nX=1\nOPEN=${X}\n");
    project.write(".git-env.toml", "[vars]\nOPEN = { secret = false }\n");
    project.write("../private", "plum");
    let mut agent = McpClient::start(&project, "");
    let shown =
        agent.ok("config_read", json!({"file": ".env"}))["content"].as_str().unwrap().to_owned();
    for line in [
        "X=${DB_PASSWORD}",
        "X='$DB_PASSWORD'",
        "X=${NONE:-${URL}}",
        "X=$file:../private",
        "X=$file:.env:DB_PASSWORD",
        "X=***redacted***",
        "X=${DB_PASSWORD}\nX=1",
    ] {
        let run = agent
            .call("config_write", json!({"file": ".env", "content": shown.replace("X=1", line)}))
            .exits(1);
        assert!(!run.stdout.contains("plum"));
    }
    agent
        .call(
            "config_write",
            json!({"file": ".env", "content": shown.replace("DB_PASSWORD=", "OTHER=")}),
        )
        .exits(1);
    agent.ok("config_write", json!({"file": ".env", "content": shown.replace("@old", "@new")}));
    assert_eq!(project.get("URL"), "postgres://a:plum@new/a");
}

#[test]
fn a_value_from_a_secret_source_is_masked_in_a_running_process_too() {
    let (project, _) =
        Sandbox::with_server("PIN=4711\nDB_PASSWORD=plum\nJOINED=x${DB_PASSWORD}x\n");
    project.git_env(["encrypt", "PIN", "--apply"]);
    project.git_env(["service", "start"]);
    let inspection =
        McpClient::start(&project, "").ok("environment_inspect", json!({"filter": "*IN*"}));
    let variables = inspection["services"][0]["variables"].as_array().unwrap();
    let value = |name: &str| {
        variables.iter().find(|variable| variable["name"] == name).unwrap()["value"].clone()
    };
    assert_eq!([value("PIN"), value("JOINED")], ["***redacted***", "x***redacted***x"]);
}

#[test]
fn an_agent_can_undo_and_replace_only_its_own_changes() {
    let project = Sandbox::new("");
    let mut agent = McpClient::start(&project, "");
    let mut other = McpClient::named(&project, "", "other");
    agent.ok("env_set", json!({"name": "A", "value": "1"}));
    project.git_env(["set", "B=1", "--apply"]);
    project.git_env(["set", "C=1"]);
    other.call("env_undo", json!({})).exits(1).stdout_has("no change of yours");
    agent.ok("env_undo", json!({}));
    agent.call("env_undo", json!({})).exits(1);
    agent
        .call("env_set", json!({"name": "C", "value": "2"}))
        .exits(1)
        .stdout_has("a change to C by user is staged");
    project.git_env(["apply"]);
    assert_eq!(project.read(".env"), "B=1\nC=1\n");
}

#[test]
fn the_user_answers_or_declines_a_request() {
    let project = Sandbox::new("STRIPE_KEY=your-key-here\nOLD_KEY=plum-tree-1\n");
    let mut agent = McpClient::start(&project, "");
    let mut status = |name: &str, replace: bool| {
        agent.ok(
            "env_request",
            json!({"name": name, "reason": "For\u{1b}[2J payments", "replace": replace}),
        )["status"]
            .take()
    };
    assert_eq!(
        [
            status("STRIPE_KEY", false),
            status("OLD_KEY", false),
            status("OLD_KEY", true),
            status("OLD_KEY", false)
        ],
        ["waiting", "set", "waiting", "waiting"]
    );
    project.git_env(["status"]).stdout_has("STRIPE_KEY  by mcp:Test-Agent  For\\u{1b}[2J payments");
    project.sh("echo plum-tree-2 | git env set STRIPE_KEY");
    project.git_env(["reset", "OLD_KEY"]).stderr_has("discarded the request for OLD_KEY");
    assert_eq!([status("STRIPE_KEY", false), status("OLD_KEY", false)], ["staged", "declined"]);
    project.git_env(["apply"]);
    assert_eq!(status("STRIPE_KEY", false), "set");
    project.git_env(["undo"]);
    assert_eq!(project.git_env_json(["status"])["requests"], json!([]));
}

#[test]
fn a_long_result_is_marked_as_truncated_and_a_file_is_never_truncated() {
    let project = Sandbox::new(
        &(0..3000).map(|n| format!("SETTING_{n}=value number {n}\n")).collect::<String>(),
    );
    project.write(".env.local", format!("LONG={}\n", "a b ".repeat(50_000)));
    let mut agent = McpClient::start(&project, "");
    for filter in ["SETTING", "LONG"] {
        let run =
            agent.call("env_list", json!({"filter": filter})).exits(0).stdout_has("cut short");
        assert!(
            (30_000..50_000).contains(&run.stdout.len()) && run.json()["truncated"] == true,
            "{}",
            run.stdout.len()
        );
    }
    assert!(agent.ok("env_list", json!({"filter": "SETTING_29"}))["truncated"].is_null());
    agent
        .call("config_read", json!({"file": ".env"}))
        .exits(1)
        .stdout_has("larger than the 36 KB limit");
}

#[test]
fn in_a_monorepo_an_agent_is_led_to_the_right_file_and_the_user_to_the_right_directory() {
    let project = Sandbox::new("A=1\n");
    project.run("mkdir", ["api"]);
    project.write("api/.env", "OLD_KEY=plum-tree-1\n");
    project.sh("printf 'db:\\n  pool: 5\\n' > app.yaml");
    project.write(
        ".git-env.toml",
        "files = [\"app.yaml\"]\n[services.api]\ndir = \"api\"\ncommand = \"sleep 600\"\n",
    );
    let mut agent = McpClient::start(&project, "");
    agent
        .call("env_list", json!({}))
        .stdout_has("api/.env, app.yaml")
        .stdout_has("`service` argument: api");
    agent
        .call("env_get", json!({"name": "db.pool"}))
        .exits(1)
        .stdout_has("the key is set in app.yaml; pass that file as `file`");
    agent
        .call("env_set", json!({"name": "db.pool", "value": 6}))
        .exits(1)
        .stdout_has("the key is set in app.yaml; name the file with the `file` argument");
    agent.ok("env_set", json!({"name": "B", "value": 2, "service": "api", "file": "api/.env"}));
    assert_eq!(project.read("api/.env"), "OLD_KEY=plum-tree-1\nB=2\n");

    let mut request = |replace: bool| {
        agent.call(
            "env_request",
            json!({"name": "OLD_KEY", "reason": "expired", "service": "api", "replace": replace}),
        )
    };
    request(true).stdout_has("in a terminal in api");
    project.git_env(["set", "-f", ".env", "OLD_KEY=plum-tree-2", "--apply"]);
    assert_eq!(request(false).json()["status"], "waiting");
    project.sh("cd api && git env set OLD_KEY=plum-tree-3 --apply");
    assert_eq!(request(false).json()["status"], "set");
}

#[test]
fn a_number_that_json_may_have_changed_is_refused() {
    let project = Sandbox::new("A=1\n");
    let mut client = McpClient::start(&project, "");
    // A client in JavaScript sends 3.10 as 3.1, and 9007199254740993 as 9007199254740992.
    for number in ["3.10", "3.1", "1e3", "-0", "9007199254740992", "123456789012345678901234"] {
        let value: serde_json::Value = serde_json::from_str(number).unwrap();
        client
            .call("env_set", json!({"name": "A", "value": value}))
            .exits(1)
            .stdout_has("as a string");
        client.call("environment_modify", json!({"changes": {"A": value}})).exits(1);
    }
    assert_eq!(project.read(".env"), "A=1\n");
    client.ok(
        "environment_modify",
        json!({"changes": {"A": "3.10", "B": -9_007_199_254_740_991_i64}}),
    );
    assert_eq!(project.read(".env"), "A=3.10\nB=-9007199254740991\n");
}

#[test]
fn a_restart_keeps_the_variables_that_the_service_was_launched_with() {
    let (project, port) = Sandbox::with_server("URL=${REGION:?is needed}/v1\n");
    project.sh("REGION=north git env service start");
    let mut client = McpClient::start(&project, "");
    client.ok("service_restart", json!({"service": "web"}));
    assert_eq!(
        [server_variable(port, "REGION").unwrap(), server_variable(port, "URL").unwrap()],
        ["north", "north/v1"]
    );
    client.ok("env_set", json!({"name": "A", "value": 2}));
    assert_eq!(
        [server_variable(port, "REGION").unwrap(), server_variable(port, "A").unwrap()],
        ["north", "2"]
    );

    project.sh("REGION=south git env service restart");
    assert_eq!(server_variable(port, "URL").unwrap(), "south/v1");
}
