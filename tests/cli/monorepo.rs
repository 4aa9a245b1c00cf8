//! Packages with files and services of their own, seen from the root.

use crate::sandbox::{Sandbox, ask, free_port, wait_until};

#[test]
fn the_root_says_where_the_packages_files_are() {
    let project = Sandbox::new("");
    project.ok("rm .env");
    project.write("apps/api/.env", "A=1\n");
    project.write(".git-env.toml", "[services.api]\ndir = \"apps/api\"\ncommand = \"true\"\n");
    for command in
        ["status", "list", "export", "run -- true", "get A", "explain A", "encrypt", "set A=2"]
    {
        project
            .sh(&format!("git env {command}"))
            .says("apps/api/.env")
            .says("go to apps/api first, or add `-s api`");
    }
    assert_eq!(
        project.ok("git env reset 2>/dev/null && git env list -s api").all(),
        "apps/api/.env  A=1\n"
    );
}

#[test]
fn commands_before_a_start_run_one_at_a_time() {
    let project = Sandbox::new("");
    let service = "command = \"true\"\nready = { type = \"none\" }\nbefore_start = \"mkdir busy && sleep 0.2 && rmdir busy && echo >> ran\"";
    project.write(".git-env.toml", format!("[services.a]\n{service}\n[services.b]\n{service}\n"));
    project.sh("git env service start");
    assert_eq!(project.read("ran"), "\n\n");
}

#[test]
fn a_server_that_is_only_reloading_still_rolls_a_bad_change_back() {
    let (project, port) = Sandbox::with_server("");
    let settings = project.read(".git-env.toml");
    let reloader = "python3 server.py || [ -e saved ] || exit; rm saved; DELAY=2 python3 server.py & touch again; wait";
    project.write(".git-env.toml", settings.replace("python3 server.py; exit $?", reloader));
    project.ok("git env service start");
    project.ok(&format!("touch saved && kill {}", ask(port, "pid").unwrap()));
    wait_until("it reloads", || project.has("again"));
    project.sh("git env set MODE=crash --apply").exits(1).says("rolled back .env");
}

#[test]
fn a_check_that_names_the_old_port_is_pointed_out() {
    let (project, port) = Sandbox::with_server("");
    project.declare(&format!("ready = {{ type = \"tcp\", port = {port}, timeout = \"4s\" }}"));
    let new = free_port();
    project
        .sh(&format!("git env service start && git env set PORT={new} --apply"))
        .exits(1)
        .says(&format!("it listens on {new}, which is not what `ready`"));
}

#[test]
fn a_service_whose_port_another_holds_is_not_started() {
    let (project, _) = Sandbox::with_server("");
    let other = project
        .read(".git-env.toml")
        .replace("services.web", "services.other")
        .replace("python3", "touch started; python3");
    project.write(".git-env.toml", project.read(".git-env.toml") + &other);
    project.ok("git env service start web");
    project.sh("git env service start other").exits(1).says("web already listens on its port");
    assert!(!project.has("started"));
}
