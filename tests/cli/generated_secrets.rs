//! `set --generate` makes random secrets, and never prints them.

use crate::sandbox::Sandbox;

#[test]
fn each_key_gets_its_own_value_which_is_masked_and_scanned_whatever_its_name_is() {
    let project = Sandbox::new("PORT=1\n");
    let mut printed = String::new();
    for command in [
        "set COLOR SHAPE PORT=2 --generate=16",
        "diff",
        "apply --json",
        "set SESSION --generate --apply --json",
        "set BRIEF --generate=16 --temporary",
        "list",
        "show .env",
        "log COLOR",
    ] {
        printed += &project.git_env(Vec::from_iter(command.split(' '))).both_streams();
    }
    let values = ["COLOR", "SHAPE", "SESSION", "BRIEF"].map(|key| project.get(key));
    assert_eq!(values.each_ref().map(String::len), [16, 16, 43, 16]);
    assert!(values[0] != values[1] && project.get("PORT") == "2");
    for value in &values {
        assert!(value.bytes().all(|byte| byte.is_ascii_alphanumeric()));
        assert!(!printed.contains(value), "{printed}");
    }
    project.write("notes.txt", format!("see {}\n", values[0]));
    project.try_git_env(["scan"]).exits(1).stdout_has("COLOR");

    for wrong in ["A --generate=15", "A --generate=4097", "A --generate 32", "A=1 --generate"] {
        project.try_sh(&format!("git env set {wrong}")).exits(2);
    }
}

#[test]
fn every_character_is_equally_likely() {
    let project = Sandbox::new("");
    project.sh("git env set $(seq -f K%g 30) --generate=4096 --apply");
    let mut counts = std::collections::BTreeMap::new();
    for line in project.read(".env").lines() {
        line.split_once('=').unwrap().1.chars().for_each(|c| *counts.entry(c).or_insert(0) += 1);
    }
    // The mean is 1,982, with a deviation of 44. A plain remainder would give 2,400 for some.
    assert_eq!(counts.len(), 62);
    assert!(counts.values().all(|count| (1700..2270).contains(count)), "{counts:?}");
}

#[test]
fn it_works_in_every_kind_of_file_and_keeps_out_of_tracked_files() {
    let project = Sandbox::new("DB_PASSWORD=plum-tree-1\nDB_URL=postgres://a:plum-tree-1@db/a\n");
    project.append(".gitignore", "app.*\n");
    project.write("shared.yaml", "client_id: none\n");
    project.commit_all();
    project.git_env(["set", "DB_PASSWORD", "--generate", "--everywhere", "--apply"]);
    assert_eq!(project.get("DB_URL"), format!("postgres://a:{}@db/a", project.get("DB_PASSWORD")));
    project.git_env(["set", "-e", "staging", "SALT", "--generate", "--apply"]);
    assert!(project.read(".env.staging").starts_with("SALT="));

    project.write("app.json", "{\"a\": {\"pin\": 1}}\n");
    project.write("app.yaml", "a:\n  pin: 1\n");
    project.write("app.ini", "[a]\npin = 1\n");
    project.write("app.properties", "a.pin=1\n");
    for file in ["app.json", "app.yaml", "app.ini", "app.properties", ".env.encrypted"] {
        let keys = if file.starts_with("app") { ["a.pin", "a.id"] } else { ["PIN", "ID"] };
        let set =
            project.git_env(["set", "-f", file, keys[0], keys[1], "--generate=16", "--apply"]);
        let printed = set.both_streams() + &project.git_env(["show", file]).stdout;
        for value in keys.map(|key| project.get_with(["-f", file, key])) {
            assert!(value.len() == 16 && !printed.contains(&value), "{printed}");
        }
    }
    assert!(project.read("app.json").contains("\"pin\": \""));
    project.try_git_env(["set", "-f", "app.json", "a", "--generate"]).exits(1);
    let tracked = project.try_git_env(["set", "-f", "shared.yaml", "client_id", "--generate"]);
    tracked.exits(1).stderr_has("git tracks shared.yaml");
}

#[test]
fn it_follows_the_rules_or_says_why_it_cannot() {
    let project = Sandbox::new("");
    project.write(
        ".git-env.toml",
        r#"[vars]
LONG = { type = "string", min = 200 }
SHORT = { type = "string", max = 20 }
HEX_SECRET = { pattern = "^[0-9a-f]{64}$", required = true }
PORT = { type = "port" }
PUBLIC = { secret = false }
"#,
    );
    assert!(project.try_git_env(["check"]).both_streams().contains("--generate"));
    project.git_env(["set", "LONG", "SHORT", "HEX_SECRET", "--generate", "--apply"]);
    assert_eq!(["LONG", "SHORT", "HEX_SECRET"].map(|key| project.get(key).len()), [200, 20, 64]);
    project.git_env(["check"]);
    project.try_git_env(["set", "LONG", "--generate=20"]).exits(1).stderr_has("at least 200");
    project.try_git_env(["set", "PORT", "--generate"]).exits(1).stderr_has("must be a port");
    project.try_git_env(["set", "PUBLIC", "--generate"]).exits(1).stderr_has("secret = false");
}

#[test]
#[cfg(feature = "mcp")]
fn an_agent_generates_a_value_that_it_never_sees() {
    use serde_json::json;

    use crate::sandbox::McpClient;

    let project = Sandbox::new("");
    let mut agent = McpClient::start(&project, "");
    let set =
        agent.call("environment_modify", json!({"changes": {}, "generate": ["COLOR"]})).exits(0);
    let value = project.get("COLOR");
    assert!(value.len() == 43 && !set.stdout.contains(&value));
}

/// Laravel takes a key without the prefix `base64:` as it is, and AES-256 needs exactly 32 bytes.
#[test]
fn the_key_of_a_laravel_app_has_32_characters() {
    let project = Sandbox::new("");
    let generate = |key| {
        project.git_env(["set", key, "--generate", "--apply"]);
        project.get(key).len()
    };
    assert_eq!(generate("APP_KEY"), 43);
    project.write("composer.json", r#"{"require": {"laravel/framework": "^12"}}"#);
    project.write("artisan", "");
    assert_eq!(["APP_KEY", "OTHER_KEY"].map(generate), [32, 43]);
}
