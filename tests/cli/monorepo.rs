//! A monorepo whose packages have their own files and services, used from the root directory.

use crate::sandbox::{Sandbox, free_port, server_variable, wait_until};

#[test]
fn commands_that_need_one_package_point_to_the_files_of_the_packages() {
    let project = Sandbox::new("");
    project.remove(".env");
    project.write("apps/api/.env", "A=1\n");
    project.write(".git-env.toml", "[services.api]\ndir = \"apps/api\"\ncommand = \"true\"\n");
    for command in [&["export"][..], &["run", "--", "true"], &["encrypt"]] {
        project
            .try_git_env(command)
            .stderr_has("apps/api/.env")
            .stderr_has("go to apps/api first, or add `-s api`");
    }
    assert_eq!(project.sh("git env list -s api").both_streams(), "apps/api/.env  A=1\n");
}

#[test]
fn before_start_commands_run_one_at_a_time() {
    let project = Sandbox::new("");
    let service = "command = \"true\"\nready = { type = \"none\" }\nbefore_start = \"mkdir busy && sleep 0.2 && rmdir busy && echo >> ran\"";
    project.write(".git-env.toml", format!("[services.a]\n{service}\n[services.b]\n{service}\n"));
    project.try_git_env(["service", "start"]);
    assert_eq!(project.read("ran"), "\n\n");
}

#[test]
fn a_server_that_is_only_reloading_still_rolls_a_bad_change_back() {
    let (project, port) = Sandbox::with_server("");
    let settings = project.read(".git-env.toml");
    let reloader = "python3 server.py || [ -e saved ] || exit; rm saved; DELAY=2 python3 server.py & touch again; wait";
    project.write(".git-env.toml", settings.replace("python3 server.py; exit $?", reloader));
    project.git_env(["service", "start"]);
    project.sh(&format!("touch saved && kill {}", server_variable(port, "pid").unwrap()));
    wait_until("it reloads", || project.has("again"));
    project.try_git_env(["set", "MODE=crash", "--apply"]).exits(1).stderr_has("rolled back .env");
}

#[test]
fn a_check_that_names_the_old_port_is_pointed_out() {
    let (project, port) = Sandbox::with_server("");
    project.declare_web(&format!("ready = {{ type = \"tcp\", port = {port}, timeout = \"4s\" }}"));
    let new = free_port();
    project.git_env(["service", "start"]);
    project
        .try_git_env(["set", &format!("PORT={new}"), "--apply"])
        .exits(1)
        .stderr_has(&format!("it listens on {new}, but `ready`"));
}

#[test]
fn a_service_whose_port_is_in_use_is_not_started() {
    let (project, _) = Sandbox::with_server("");
    let other = project
        .read(".git-env.toml")
        .replace("services.web", "services.other")
        .replace("python3", "touch started; python3");
    project.write(".git-env.toml", project.read(".git-env.toml") + &other);
    project.git_env(["service", "start", "web"]);
    project
        .try_git_env(["service", "start", "other"])
        .exits(1)
        .stderr_has("is already in use by the service web");
    assert!(!project.has("started"));
}
