//! The identity in the system's credential store.

use crate::sandbox::{Run, Sandbox, contains_text, files_under};

const IDENTITY: &str = "../.local/share/git-env/identity";

/// Sets a D-Bus address that does not exist, so that a test never uses the machine's own bus.
const NO_BUS: &str = "export DBUS_SESSION_BUS_ADDRESS=unix:path=$HOME/no-bus";

/// Runs `script` on a private D-Bus session that has a real, unlocked Secret Service.
fn with_keychain(project: &Sandbox, script: &str) -> Run {
    let service = "printf made-up | gnome-keyring-daemon --foreground --unlock --components=secrets >/dev/null 2>&1 &\ntrap \"kill $!; wait\" EXIT";
    let wait = "until dbus-send --session --print-reply --dest=org.freedesktop.DBus / org.freedesktop.DBus.ListNames | grep -q freedesktop.secrets; do sleep 0.05; done";
    project.write("../session", format!("{service}\n{wait}\nset -e\n{script}\n"));
    project
        .try_sh("mkdir -p -m 700 ~/run && XDG_RUNTIME_DIR=~/run dbus-run-session -- sh ~/session")
}

#[test]
fn without_a_keychain_the_identity_stays_in_its_file() {
    let project = Sandbox::new("A=1\n");
    project.git_env(["key", "show"]);
    let identity = project.read(IDENTITY);
    project
        .try_sh(&format!("{NO_BUS}; git env key store keychain"))
        .exits(1)
        .stderr_has("no keychain is available")
        .stderr_has("the identity stays in");
    assert_eq!(project.read(IDENTITY), identity);
}

#[test]
#[ignore = "needs gnome-keyring, dbus, secret-tool and age"]
fn the_identity_moves_to_a_real_secret_service_and_back() {
    let project = Sandbox::new("TOKEN=plum-tree-1\n");
    project.git_env(["encrypt", "--apply"]);
    project.git_env(["hook", "install", "--worktrees"]);
    project.commit_all();
    let identity = project.read(IDENTITY);
    let public = project.git_env(["key", "show"]).stdout;
    with_keychain(&project, "git env key store keychain; git env set TOKEN=plum-tree-2 --apply; git env get TOKEN --reveal").exits(0).stdout_has("plum-tree-2");
    let files = files_under(&project.home.join(".local"));
    assert!(
        files.iter().all(|file| !contains_text(&std::fs::read(file).unwrap(), identity.trim()))
    );

    // When the keychain is not reachable, no second identity is created.
    project
        .try_sh(&format!("{NO_BUS}; git env get TOKEN --reveal"))
        .exits(2)
        .stderr_has("kept in the keychain");
    assert_eq!(
        project
            .sh(&format!("{NO_BUS}; git env set A=1 --apply >/dev/null; git env key show"))
            .stdout,
        public
    );

    let mut recipe = include_str!("../../docs/teams.md").split("```sh\n").skip(1);
    let recipe =
        recipe.find(|block| block.contains("secret-tool")).unwrap().split("```").next().unwrap();
    with_keychain(&project, &format!("{recipe}\nage-keygen -y ~/identity"))
        .exits(0)
        .stdout_has(public.trim());

    with_keychain(
        &project,
        "git env key store file; test -z \"$(secret-tool search service git-env 2>&1)\"",
    )
    .exits(0);
    assert_eq!((project.read(IDENTITY), project.mode(IDENTITY)), (identity, 0o600));
}

#[test]
fn hooks_never_connect_to_dbus() {
    let project = Sandbox::new("TOKEN=plum-tree-1\nA=1\n");
    project.git_env(["encrypt", "--apply"]);
    project.git_env(["set", "B=1", "--temporary"]);
    project.git_env(["set", "C=1"]);
    project.git_env(["hook", "install", "--worktrees"]);
    project.sh(&format!("mv {IDENTITY} ../aside && cp {IDENTITY}.pub {IDENTITY}.keychain"));
    let bus = std::os::unix::net::UnixListener::bind(project.home.join("no-bus")).unwrap();
    let (connected, connections) = std::sync::mpsc::channel();
    std::thread::spawn(move || bus.incoming().try_for_each(|_| connected.send(())));

    let git = "git -c user.name=t -c user.email=t@example.com";
    project.sh(&format!("{NO_BUS}; git add -A && {git} commit -qm a && git worktree add -q ../feature && git init -q --bare ../remote && git push -q ../remote main"));
    project.append(".env", "D=1\n");
    project.sh(&format!("{NO_BUS}; git checkout -qb side && echo E= > .env.example && git add -A && {git} commit -qm c && git checkout -q main"));
    project.sh(&format!("{NO_BUS}; git merge -q side")).stderr_has("lacks E from");
    project
        .try_sh(&format!(
            "{NO_BUS}; echo plum-tree-1 > notes && git add notes && {git} commit -qm b"
        ))
        .exits(1);
    assert!(project.has("../feature/.env") && connections.try_recv().is_err());
    project.try_sh(&format!("{NO_BUS}; git env get TOKEN --reveal")).exits(2);
    assert!(connections.try_recv().is_ok());

    // A hook recorded the edit that added D, and could not read the override B at that time.
    project.sh(&format!("mv ../aside {IDENTITY}"));
    project.git_env(["restore"]);
    assert!(!project.read(".env").contains("D=1"));
    assert_eq!(project.get("B"), "1");
}
