//! What happens to a work tree's own values and borrowed settings after it was first filled.

use crate::hub_ports::printed_command;
use crate::sandbox::{Sandbox, is_alive, wait_until};
use crate::worktree_values::{PORTS, add_tree, assert_clean, project, spaced_port};

const DERIVED: &str = "[vars]\nDB_NAME = { local = 'shop_${git:worktree}' }\n";

#[test]
fn setting_a_port_moves_the_values_that_point_at_it() {
    let files = [("api/a", ""), ("web/.gitignore", "local.*\n")];
    let main = project("", PORTS, &files);
    main.write("web/.env.development", "DOCS=http://localhost:32100/docs\n");
    main.git(["add", "-f", "web/.env.development"]);
    main.commit_all();
    main.write("api/.env", "PORT=32100\n");
    main.write("web/.env", "API=http://localhost:32100/v1\n");
    main.write("web/local.json", "{\"api\": \"localhost:32100\"}");
    let (two, _) = add_tree(&main, "two");
    let assert_points_at = |tree: &Sandbox, port: u16| {
        let url = |path| format!("http://localhost:{port}/{path}");
        assert_eq!(["API", "DOCS"].map(|key| tree.at("web").get(key)), ["v1", "docs"].map(url));
        assert_eq!(tree.read("web/local.json"), format!("{{\"api\": \"localhost:{port}\"}}"));
    };

    two.at("api").git_env(["set", "PORT=32140"]).stdout_has("+API=http://localhost:32140/v1");
    two.at("api").git_env(["set", "PORT=32150"]);
    two.git_env(["apply"]);
    assert_points_at(&two, 32150);
    two.git_env(["hub", "sync"]).stderr_has("nothing to change");
    two.git_env(["hub", "sync", "--to", "main"]).stderr_has("nothing to change");

    // An editor moves only the port, so the main tree's values point at nothing.
    main.write("api/.env", "PORT=32110\n");
    main.write("web/.env.local", "API=http://localhost:32100/v1\n");
    two.git_env(["hub", "sync"]).stderr_has("were kept");
    assert_points_at(&two, 32150);

    main.write("api/.env", "PORT=32100\n");
    main.at("api").git_env(["set", "PORT=32120", "MINE=localhost:32100", "--apply"]);
    assert_points_at(&main, 32120);
    assert_eq!(main.at("api").get("MINE"), "localhost:32100");
    two.git_env(["hub", "sync"]);
    assert_points_at(&two, 32150);
    assert_clean(&main);
}

#[test]
fn an_address_that_is_only_a_default_in_the_code_follows_its_port() {
    let settings = "from pydantic_settings import BaseSettings\n\
        class Settings(BaseSettings):\n    FRONTEND_HOST: str = \"http://localhost:32250\"\n";
    let files = [
        ("api/settings.py", settings),
        ("api/main.py", "import os\nport = os.getenv(\"PORT\", \"32200\")\n"),
        ("web/package.json", "{\"devDependencies\": {\"vite\": \"6\"}}"),
        ("web/main.js", "fetch(import.meta.env.VITE_API_URL ?? \"http://localhost:32200\");\n"),
    ];
    let services = "[services.api]\ndir = 'api'\ncommand = 'a ${PORT:-32200}'\n\
        [services.web]\ndir = 'web'\ncommand = 'a ${WEB_PORT:-32250}'\n";
    let main = project("", &[PORTS, services].concat(), &files);
    let (two, _) = add_tree(&main, "two");
    for _ in 0..2 {
        let (api, web) = (two.at("api"), two.at("web"));
        assert_eq!(web.get("VITE_API_URL"), format!("http://localhost:{}", api.get("PORT")));
        assert_eq!(api.get("FRONTEND_HOST"), format!("http://localhost:{}", web.get("WEB_PORT")));
        two.git_env(["hub", "sync", "--prune"]).stderr_has("nothing to change");
        two.git_env(["hub", "sync", "--to", "main"]).stderr_has("nothing to change");
        two.git_env(["set", "-s", "api", "PORT=32230", "--apply"]);
    }
    main.git_env(["set", "-s", "api", "PORT=32240", "--apply"]);
    assert_eq!(main.at("web").get("VITE_API_URL"), "http://localhost:32240");
}

#[test]
fn borrowed_settings_are_neither_dropped_nor_replaced_by_another_branch() {
    let main = project("LICENCE=plum-tree-1\nA=1\n", "# settings\n", &[]);
    main.write(".git-env.toml", "[vars]\nLICENCE = { secret = true }\n");
    let (two, _) = add_tree(&main, "two");
    two.git_env(["status"]).stderr_has("borrows its settings from");
    for command in [&["init", "--yes"][..], &["mv", "LICENCE", "B", "--apply"]] {
        two.try_git_env(command).exits(1).stderr_has("would drop them");
    }
    two.git_env(["mv", "A", "B", "--apply"]);

    let (other, _) = add_tree(&main, "other");
    other.append(".git-env.toml", "# more\n");
    other.commit_all();
    other.git_env(["hub", "sync", "--to", "two"]);
    assert!(!two.git_env(["list"]).stdout.contains("plum-tree"));
}

#[test]
fn a_rename_in_a_borrowing_tree_keeps_its_value_and_takes_the_new_settings() {
    let main = project("API_TOKEN=plum-tree-1\n", "# settings\n", &[("apps/api/a", "")]);
    main.write("apps/api/.env", "OLD=1\n");
    main.write(".git-env.toml", "[vars]\nAPI_TOKEN = { required = true }\n");
    let (two, _) = add_tree(&main, "two");
    two.write(".env", "API_TOKEN=pear-tree-2\n");
    let rename = ["mv", "API_TOKEN", "SERVICE_ID", "--apply"];
    let refused = two.try_git_env(rename).exits(1).stderr_has("same rename there first");
    assert!(!refused.stderr.contains("secret = true"), "{refused}");

    let renamed = main.sh(&printed_command(&main.git_env(rename), "git -C"));
    assert_eq!(two.read(".env"), "SERVICE_ID=pear-tree-2\n");
    assert!(!renamed.both_streams().contains("pear-tree"), "{renamed}");
    assert_clean(&two);
    two.git_env(["run", "--", "true"]);
    two.write(".env", "SERVICE_ID=lime-tree-3\n");
    assert!(!two.git_env(["list"]).stdout.contains("lime-tree"));

    two.git_env(["mv", "-s", "apps/api", "OLD", "NEW", "--apply"]);
    assert_eq!(two.read("apps/api/.env"), "NEW=1\n");
}

#[test]
fn the_rules_of_a_branch_write_nothing_unseen_and_their_values_stay_in_their_tree() {
    let main = project("API_SECRET=plum-tree-1\n", "", &[]);
    main.git(["checkout", "-qb", "pr"]);
    main.write(
        ".git-env.toml",
        "[vars]\nNODE_OPTIONS = { local = '--title=${git:worktree}' }\n\
         VITE_X = { local = '${git:worktree}${API_SECRET}' }\n",
    );
    main.commit_all();
    main.git(["checkout", "-q", "main"]);
    main.git(["worktree", "add", "-q", "../pr", "pr"]).stderr_has("was not used");
    let pr = main.at("../pr");
    assert_eq!(pr.read(".env"), main.read(".env"));
    pr.git_env(["hub", "sync"]).stderr_has("VITE_X did not get its own value");
    assert_eq!(pr.read(".env"), "API_SECRET=plum-tree-1\nNODE_OPTIONS=--title=pr\n");
    pr.git(["checkout", "-q", "--detach", "main"]);
    pr.git_env(["hub", "sync", "--to", "main"]).stderr_has("nothing to change");
}

#[test]
fn a_value_is_derived_once_and_a_url_that_keeps_the_old_name_is_named() {
    let main = project("DB_NAME=shop\nDATABASE_URL=postgres://localhost/shop\n", DERIVED, &[]);
    let (two, output) = add_tree(&main, "two");
    assert!(output.contains("DATABASE_URL in .env still ends in"), "{output}");
    two.git_env(["set", "DB_NAME=shop", "--apply"]);
    two.git_env(["hub", "sync"]).stderr_has("nothing to change");
    two.git_env(["unset", "DB_NAME", "--apply"]);
    two.git_env(["hub", "sync"]);
    assert_eq!(two.get("DB_NAME"), "shop_two");
}

#[test]
fn the_header_makes_no_tracked_or_unused_file_a_layer() {
    let settings = format!("loader = 'dotenv'\n{PORTS}");
    let main = project("PORT=32300\nMODE=dev\n", &settings, &[(".gitignore", "*.local\n")]);
    let (two, _) = add_tree(&main, "two");
    two.append(".env.local", "MINE=1\n");
    two.git_env(["hub", "sync", "--to", "main"]).stderr_has("only one of the two");
    assert!(!main.has(".env.local"));
    main.write(".env.local", "MODE=unused\n");
    two.git_env(["hub", "sync"]);
    assert_eq!(two.get("MODE"), "dev");

    main.write(".env.local", two.read(".env.local") + "MODE=tracked\n");
    main.git(["add", "-f", ".env.local"]);
    assert_eq!(main.get("MODE"), "dev");
}

#[test]
fn a_compose_variable_is_written_once_and_its_file_attracts_no_new_key() {
    let vite = "{\"devDependencies\": {\"vite\": \"6\"}}";
    let files = [
        ("compose.yaml", "services:\n  db:\n    image: a\n"),
        ("a/package.json", vite),
        ("b/package.json", vite),
    ];
    let main = project("", &DERIVED.replace("DB_NAME", "COMPOSE_PROJECT_NAME"), &files);
    main.remove(".env");
    ["a/.env", "b/.env"].iter().for_each(|file| main.write(file, "A=1\n"));
    let (two, _) = add_tree(&main, "two");
    assert_eq!(two.read(".env"), "COMPOSE_PROJECT_NAME=shop_two\n");
    assert!(two.read("a/.env") == "A=1\n" && !two.has("a/.env.local"));
    two.try_git_env(["set", "NEW=1"]).exits(1);
}

#[test]
fn a_new_tree_is_offered_only_the_sync_and_a_rename_names_it() {
    let main = Sandbox::new("OLD=1\n");
    main.write(".env.example", "OLD=\n");
    main.write(".git-env.toml", "[vars]\nOLD = { required = true }\n");
    main.commit_all();
    let (two, _) = add_tree(&main, "two");
    let status = two.git_env(["status"]).both_streams();
    assert!(status.contains("hub sync") && !status.contains("template fill"), "{status}");
    two.git_env(["hub", "sync"]);

    let notes = main.git_env(["mv", "OLD", "NEW", "--apply"]).stderr;
    main.commit_all();
    two.git(["merge", "-q", "main"]);
    main.sh(notes.split('`').find(|part| part.starts_with("git -C")).unwrap());
    assert_eq!(two.read(".env"), "NEW=1\n");
}

#[test]
fn hub_list_names_the_services_of_a_removed_tree() {
    let service = "[services.web]\ndir = 'web'\ncommand = 'python3 server.py'\n\
        ready = { type = 'tcp', port = '${PORT}' }\n";
    let files = [("web/server.py", include_str!("../data/server.py"))];
    let main =
        project(&format!("PORT={}\n", spaced_port(2400)), &[PORTS, service].concat(), &files);
    let (two, _) = add_tree(&main, "two");
    two.git_env(["service", "start"]);
    let before = main.git_env(["hub", "list"]).stdout;
    main.git(["worktree", "remove", "--force", "../two"]);
    let list = main.git_env(["hub", "list"]).stdout_has("web of the removed work tree").stdout;
    let command = list.split('`').nth(1).unwrap();

    // A new work tree at the same path has not started that process.
    add_tree(&main, "two");
    let added = main.git_env(["hub", "list"]).stdout;
    two.git_env(["set", &format!("PORT={}", spaced_port(2405)), "--apply", "--no-restart"]);
    let start = two.try_git_env(["service", "start"]);
    let started = main.git_env(["hub", "list"]).stdout;
    two.git_env(["service", "stop"]);
    main.try_sh(command);
    start.exits(0);
    assert!(!added.contains("running"), "{added}");
    for list in [added, started] {
        assert_eq!(list.matches(command).count(), 1, "{list}");
    }
    wait_until("the server has ended", || {
        command.split(' ').skip(1).all(|it| !is_alive(&main, it))
    });
    assert!(!(before + &main.git_env(["hub", "list"]).stdout).contains("removed"));
}
