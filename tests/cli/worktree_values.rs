//! Work trees that run side by side: their own ports, the values that follow them, and derived values.

use std::collections::BTreeSet;
use std::net::TcpListener;

use crate::compose::compose_project;
use crate::sandbox::{Sandbox, free_port, server_variable};

pub const PORTS: &str = "[vars]
PORT = { type = \"port\", local = true }
WEB_PORT = { type = \"port\", local = true }
DB_PORT = { type = \"port\", local = true }
";

/// Stops the services of a linked work tree, also if the test fails.
struct Running<'a>(&'a Sandbox);

impl<'a> Running<'a> {
    fn start(tree: &'a Sandbox) -> Self {
        let running = Self(tree);
        tree.git_env(["service", "start"]);
        running
    }
}

impl Drop for Running<'_> {
    fn drop(&mut self) {
        self.0.try_git_env(["service", "stop"]);
    }
}

/// A free port, above which there are no ports of other tests.
pub fn spaced_port(offset: u16) -> u16 {
    let ports = std::iter::repeat_with(|| 30_100 + offset + free_port() % 20 * 10);
    ports.take(20).find(|port| TcpListener::bind(("127.0.0.1", *port)).is_ok()).unwrap()
}

pub fn add_tree(main: &Sandbox, name: &str) -> (Sandbox, String) {
    let added = main.git(["worktree", "add", "-q", "--detach", &format!("../{name}")]);
    (main.at(format!("../{name}")), added.stderr)
}

/// Commits `files` and the `settings`, and installs the hook that fills new work trees.
pub fn project(env: &str, settings: &str, files: &[(&str, &str)]) -> Sandbox {
    let main = Sandbox::new(env);
    main.write(".git-env.toml", settings);
    files.iter().for_each(|(file, text)| main.write(file, text));
    main.commit_all();
    main.git_env(["hook", "install", "--worktrees"]);
    main
}

fn number(tree: &Sandbox, directory: &str, key: &str) -> u16 {
    tree.at(directory).get(key).parse().unwrap()
}

#[track_caller]
pub fn assert_clean(tree: &Sandbox) {
    assert_eq!(tree.git(["status", "--porcelain"]).stdout, "");
}

#[test]
fn three_trees_run_at_once_with_uncommitted_settings_and_ports_that_are_only_defaults() {
    let [api, web] = [0, 300].map(spaced_port);
    let main = Sandbox::new("");
    main.remove(".env");
    main.remove(".gitignore");
    let server = include_str!("../data/server.py");
    main.write("api/server.py", server.replace("[\"PORT\"]", &format!(".get(\"PORT\", {api})")));
    main.write("web/server.py", server.replace("os.environ[\"PORT\"]", "sys.argv[1]"));
    main.commit_all();
    main.write(".gitignore", ".env\n");
    main.write("web/.env", format!("API_URL=http://localhost:{api}/v1\nTOKEN=plum-tree-1\n"));
    let services = format!(
        "[services.api]\ndir = 'api'\ncommand = 'python3 server.py'\n\
         ready = {{ type = 'http', url = 'http://127.0.0.1:${{PORT:-{api}}}/health' }}\n\
         [services.web]\ndir = 'web'\ncommand = 'python3 server.py ${{WEB_PORT:-{web}}}'\n\
         ready = {{ type = 'tcp', port = '${{WEB_PORT:-{web}}}' }}\n"
    );
    main.write(".git-env.toml", format!("{PORTS}{services}"));
    main.git_env(["hook", "install", "--worktrees"]);
    let (two, output) = add_tree(&main, "two");
    assert!(output.contains("ports: API_URL") && !output.contains("plum-tree"), "{output}");
    let (three, _) = add_tree(&two, "three");
    let _running = [&main, &two, &three].map(Running::start);

    let mut ports = BTreeSet::from([api, web]);
    for tree in [&two, &three] {
        let (api, web) = (number(tree, "api", "PORT"), number(tree, "web", "WEB_PORT"));
        assert!(ports.insert(api) && ports.insert(web));
        assert_eq!(server_variable(api, "PORT"), Some(api.to_string()));
        assert_eq!(server_variable(web, "API_URL"), Some(format!("http://localhost:{api}/v1")));
        assert_clean(tree);
        tree.git_env(["hub", "sync"]).stderr_has("nothing to change");
    }
    two.git_env(["hub", "sync", "--to", "main"]).stderr_has("nothing to change");

    main.append(".git-env.toml", "[vars.NEW]\nrequired = true\n");
    main.commit_all();
    two.git(["merge", "-q", "main"]);
    assert!(two.has(".git-env.toml") && two.check_problems(&[]).concat().contains("NEW"));
}

#[test]
fn trees_that_are_synced_at_the_same_moment_get_different_ports() {
    let main = Sandbox::new("PORT=31000\nWEB_PORT=31001\nOTHER=http://localhost:31002\n");
    main.write(".git-env.toml", PORTS);
    main.commit_all();
    let trees = ["a", "b", "c", "d"].map(|name| add_tree(&main, name).0);
    for mut sync in trees.each_ref().map(|tree| tree.spawn(&["hub", "sync"])) {
        assert!(sync.wait().unwrap().success());
    }
    let mut ports = BTreeSet::from([31000, 31001, 31002]);
    for tree in &trees {
        assert!(["PORT", "WEB_PORT"].iter().all(|key| ports.insert(number(tree, ".", key))));
    }
}

#[test]
fn each_server_gets_its_own_port_even_if_it_is_added_later_or_shares_a_number() {
    let service = |dir: &str, port: u16| {
        format!("[services.s{port}{}]\ndir = '{dir}'\ncommand = 'a ${{PORT:-{port}}}'\n", dir.len())
    };
    let main =
        project("", &[PORTS, &service(".", 31800)].concat(), &[("api/a", ""), ("admin/a", "")]);
    let (two, _) = add_tree(&main, "two");
    let first = number(&two, ".", "PORT");
    main.append(".git-env.toml", service("api", 31850) + &service("admin", 31850));
    two.git_env(["hub", "sync"]);
    let ports = [".", "api", "admin"].map(|directory| number(&two, directory, "PORT"));
    assert!(ports[0] == first && ports[1] != ports[2] && ports[1].min(ports[2]) > 31850);
    two.git_env(["hub", "sync"]).stderr_has("nothing to change");
}

#[test]
fn only_the_digits_of_a_port_on_this_machine_change() {
    let following = "A=http://localhost:@@/api # why\n\
        B='http://localhost:@@,http://127.0.0.1:@@'\n\
        C=\"postgres://u:p31100@localhost:@@/db\"\nD=ws://[::1]:@@\nE=0.0.0.0:@@\n\
        F=https://app.localhost:@@\nG=localhost:@@\nAPI_PORT=@@\nH=Host=localhost;Port=@@\n";
    let staying = "I=https://example.com:31100\nJ=localhost:311001\nK=db:31100\nTIMEOUT=31100\n\
        L=notlocalhost:31100\nM=ftp://localhost:31100@example.com\nCACHE_HOST=cache\n\
        CACHE_PORT=31100\n";
    let files = [
        ("web/.env", format!("{following}{staying}")),
        (
            "web/local.json",
            "{\"url\":  \"http://localhost:@@\", \"port\": @@, \"n\": 31100}".into(),
        ),
        ("web/local.yaml", "api:\n  url: http://localhost:@@ # why\n  b: 'localhost:@@'\n".into()),
        (
            "web/local.toml",
            "url = 'http://localhost:@@'\n[db]\nhost = \"db\"\nport = 31100\n".into(),
        ),
    ];
    let main =
        project("", PORTS, &[("web/.gitignore", "local.*\n"), ("api/a", ""), ("admin/a", "")]);
    main.write("api/.env", "PORT=31100\n");
    main.write("admin/.env", "PORT=31150\n");
    files.iter().for_each(|(file, text)| main.write(file, text.replace("@@", "31100")));
    let (two, _) = add_tree(&main, "two");
    let port = two.at("api").get("PORT");
    assert!(port != "31100" && number(&two, "admin", "PORT") > 31150);
    for (file, text) in &files {
        assert_eq!(two.read(file), text.replace("@@", &port));
    }
    two.git_env(["hub", "sync"]).stderr_has("nothing to change");
    two.git_env(["hub", "sync", "--to", "main"]).stderr_has("nothing to change");
}

#[test]
fn syncs_and_replays_translate_ports_in_both_directions() {
    let url = |password: &str, port: &str| format!("postgres://u:{password}@localhost:{port}/db");
    let main = project(&format!("DB_PORT=31200\nURL={}\n", url("plum-1", "31200")), PORTS, &[]);
    let (two, _) = add_tree(&main, "two");
    let port = &two.get("DB_PORT");
    two.git_env(["hub", "diff"]).stdout_has("local  DB_PORT").stdout_has("local  URL");

    let set = |tree: &Sandbox, value: String, id: &str| {
        tree.git_env(["set", &format!("URL={value}"), "--apply", "--correlation-id", id]);
    };
    set(&main, url("plum-2", "31200"), "a");
    two.git_env(["hub", "diff"]).stdout_has("differs  URL");
    two.git_env(["hub", "sync"]);
    assert_eq!((two.get("URL"), &two.get("DB_PORT")), (url("plum-2", port), port));
    set(&two, url("plum-3", port), "b");
    two.git_env(["hub", "sync", "--to", "main"]);
    assert_eq!(main.read(".env"), format!("DB_PORT=31200\nURL={}\n", url("plum-3", "31200")));
    two.git_env(["replay", "--correlation-id", "a", "--apply"]);
    assert_eq!(two.get("URL"), url("plum-2", port));
    two.git_env(["hub", "sync", "URL", "--to", "main"]);
    assert_eq!(main.get("URL"), url("plum-2", "31200"));

    // A new file does not hide the tree's port, and a new name for that port gets the same number.
    main.write(".env.local", "DB_PORT=31200\nWEB_PORT=31200\n");
    two.git_env(["hub", "sync"]);
    assert_eq!([&two.get("DB_PORT"), &two.get("WEB_PORT")], [port, port]);
}

#[test]
fn committed_and_encrypted_values_are_overridden_and_no_secret_is_written_in_clear() {
    let env = "PORT=31300\nSITE=http://localhost:31300/shop\n\
        DATABASE_URL=postgres://u:plum-tree-1@localhost:31300/db\n";
    let main = project(env, PORTS, &[(".env.development", "API=http://localhost:31300/v1\n")]);
    main.git_env(["encrypt", "SITE", "DATABASE_URL", "--apply"]);
    main.commit_all();
    let (two, output) = add_tree(&main, "two");
    let port = two.get("PORT");
    assert!(output.contains("override them: DATABASE_URL"), "{output}");
    assert_eq!(two.get("SITE"), format!("http://localhost:{port}/shop"));
    assert_eq!(two.get("API"), format!("http://localhost:{port}/v1"));
    assert!(!two.read(".env.local").contains("plum-tree") && !output.contains("plum-tree"));
    assert_clean(&two);
    two.git_env(["hub", "sync", "--to", "main"]).stderr_has("nothing to change");
    two.git_env(["hub", "sync", "--prune"]).stderr_has("nothing to change");

    two.write(".env.development", "API=http://localhost:31300/v2\n");
    two.git_env(["hub", "sync"]);
    assert_eq!(two.get("API"), format!("http://localhost:{port}/v2"));
    two.write(".env.development", "API=https://example.com\n");
    two.git_env(["hub", "sync"]);
    assert_eq!(two.get("API"), "https://example.com");

    two.git_env([
        "set",
        &format!("SITE=http://localhost:{port}/mine"),
        "-f",
        ".env.local",
        "--apply",
    ]);
    two.git_env(["hub", "sync"]);
    assert!(two.get("SITE").ends_with("/mine"));
}

#[test]
fn a_loader_that_reads_only_a_committed_file_still_gets_its_own_port() {
    let port = spaced_port(1300);
    let service = "[services.web]\ncommand = 'python3 server.py'\n\
        ready = { type = 'tcp', port = '${PORT}' }\n";
    let main = project(
        &format!("PORT={port}\nURL=http://localhost:{port}\n"),
        &format!("loader = 'dotenv'\n{PORTS}{service}"),
        &[(".gitignore", ""), ("server.py", include_str!("../data/server.py"))],
    );
    let (two, _) = add_tree(&main, "two");
    let _running = [&main, &two].map(Running::start);
    let own = number(&two, ".", "PORT");
    assert_eq!(server_variable(own, "URL"), Some(format!("http://localhost:{own}")));
    assert_clean(&two);
    two.git_env(["hub", "sync", "--to", "main"]).stderr_has("nothing to change");
}

#[test]
#[ignore = "needs docker-compose"]
fn compose_reads_the_port_and_the_project_name_of_its_work_tree() {
    let main = compose_project("");
    main.write(
        "compose.yaml",
        "services:\n  db:\n    image: a\n    ports: ['${DB_PORT:-31700}:5432']\n",
    );
    let name = "COMPOSE_PROJECT_NAME = { local = 'shop_${git:worktree}' }";
    main.write(".git-env.toml", format!("{PORTS}{name}\n"));
    main.remove(".env");
    main.commit_all();
    let (two, _) = add_tree(&main, "two");
    two.git_env(["hub", "sync"]);
    let port = number(&two, ".", "DB_PORT");
    assert!(port > 31700 && !main.has(".env"));
    two.sh("~/real-compose config").stdout_has("name: shop_two").stdout_has(&format!("\"{port}\""));
}

#[test]
fn each_tree_derives_its_own_value_and_the_main_tree_keeps_what_it_has() {
    let env = "DB_NAME=shop\nDB_PASSWORD=plum-tree-1\nURL=postgres://localhost/${DB_NAME}\n";
    let main = project(&format!("{env}TREE=${{git:worktree}}\n"), "", &[]);
    let (old, _) = add_tree(&main, "old");
    main.write(
        ".git-env.toml",
        "[vars]\nDB_NAME = { local = 'shop_${git:worktree}' }\n\
         DSN = { local = 'postgres://u:${DB_PASSWORD}@localhost/${DB_NAME}' }\n",
    );
    main.commit_all();
    old.git_env(["hub", "sync"]);
    assert_eq!(old.get("URL"), "postgres://localhost/shop_old");
    assert_eq!(old.get("DSN"), "postgres://u:plum-tree-1@localhost/shop_old");
    assert_eq!(old.read(".env").matches("plum-tree").count(), 1);
    old.git_env(["hub", "sync"]).stderr_has("nothing to change");
    old.git_env(["hub", "sync", "--to", "main"]).stderr_has("nothing to change");
    assert_eq!([main.get("DB_NAME"), main.get("TREE")], ["shop", "main"]);

    let mut names = BTreeSet::from([main.get("TREE"), old.get("TREE")]);
    for directory in ["a-b", "a_b", "other/a_b", "main", "Ünï"] {
        let (tree, _) = add_tree(&main, directory);
        let name = tree.get("TREE");
        assert!(name.bytes().all(|it| matches!(it, b'a'..=b'z' | b'0'..=b'9' | b'_')), "{name}");
        assert_eq!(tree.get("DB_NAME"), format!("shop_{name}"));
        assert!(names.insert(name));
    }
    main.git(["worktree", "move", "../old", "../moved"]);
    assert_eq!(main.at("../moved").get("TREE"), "old");
}

#[test]
fn a_derived_value_reads_no_file_and_copies_a_secret_only_where_it_stays_masked() {
    let settings = "loader = 'dotenv'\n[vars]\n\
        DSN = { local = 'postgres://u:${DB_PASSWORD}@localhost/${git:worktree}' }\n\
        TITLE = { local = '${DB_PASSWORD}_${git:worktree}', secret = false }\n";
    let main = project("DB_PASSWORD=plum-tree-1\n", settings, &[]);
    let (two, output) = add_tree(&main, "two");
    assert!(output.contains("TITLE did not get its own value"), "{output}");
    assert!(!(output + &two.git_env(["list"]).stdout).contains("plum-tree"));
    main.write(".env", "DB_PASSWORD=plum-tree-2\n");
    two.git_env(["hub", "sync"]);
    assert_eq!(two.get("DSN"), "postgres://u:plum-tree-2@localhost/two");

    for (text, cause) in [("$file:notes.txt", "cannot read a file"), ("shop", "the same in every")]
    {
        main.write(".git-env.toml", format!("[vars]\nA = {{ local = '{text}' }}\n"));
        main.try_git_env(["list"]).exits(2).stderr_has(cause);
    }
}
