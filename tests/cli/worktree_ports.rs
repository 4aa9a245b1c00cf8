//! Changing a local port with `set`, `unset` and `apply`, and the values that follow it.

use crate::sandbox::Sandbox;
use crate::worktree_values::{PORTS, add_tree, assert_clean, project};

fn commit(tree: &Sandbox, file: &str, text: &str) {
    tree.write(file, text);
    tree.git(["add", "-f", file]);
    tree.commit_all();
}

#[test]
fn staged_edits_of_followers_stay_staged_when_the_port_is_applied() {
    let env = |port: u16| format!("PORT={port}\nA=localhost:{port}\nB=localhost:{port}\n");
    let main = project(&env(32400), PORTS, &[]);
    commit(&main, ".env.development", "DOCS=localhost:32400\n");
    main.git_env(["set", "PORT=32410"]);
    main.git_env(["set", "A=https://tunnel.example.com", "B=localhost:32400/b", "DOCS=none"]);
    main.git_env(["set", "PORT=32410", "--apply"]).stderr_has("set or staged them: B");
    assert_eq!(main.read(".env"), env(32410));
    main.git_env(["set", "PORT=32420"]);
    main.git_env(["apply", "PORT"]);
    assert_eq!(main.read(".env"), env(32420));
    main.git_env(["apply"]);
    let values = ["A", "B", "DOCS"].map(|key| main.get(key));
    assert_eq!(values, ["https://tunnel.example.com", "localhost:32400/b", "none"]);
}

#[test]
fn followers_are_applied_and_discarded_only_with_their_port() {
    let settings = format!("loader = 'dotenv'\n{PORTS}");
    let main = project("", &settings, &[(".gitignore", "*.local\n")]);
    commit(&main, ".env", "PORT=32500\nURL=localhost:32500\n");
    let (two, _) = add_tree(&main, "two");
    two.remove(".env.local");
    for discard in [["reset", "PORT"], ["set", "PORT=32500"]] {
        main.git_env(["set", "PORT=32510"]);
        main.git_env(["diff"]).stdout_has("+URL=localhost:32510");
        main.git_env(discard);
        main.git_env(["apply"]).stderr_has("nothing is staged");
    }
    // The new layer needs its first line, and the other edit must not draw URL into its file.
    two.git_env(["set", "PORT=32520"]);
    two.git_env(["set", "PORT=32530", "OTHER=1"]);
    two.git_env(["apply", "PORT", "OTHER"]);
    assert_eq!(["PORT", "URL"].map(|key| two.get(key)), ["32530", "localhost:32530"]);
    assert_eq!(two.read(".env"), "PORT=32500\nURL=localhost:32500\nOTHER=1\n");
    two.git_env(["apply"]).stderr_has("nothing is staged");
}

#[test]
fn nothing_follows_a_number_that_two_ports_had() {
    let code = "cors(process.env.CORS_ORIGIN ?? \"http://localhost:32660\");\n";
    let main = project("", PORTS, &[("api/main.js", code), ("web/a", "")]);
    main.write("api/.env", "PORT=32610\n");
    main.write("web/.env", "PORT=32660\nAPI=localhost:32610\n");
    let api = main.at("api");
    api.git_env(["set", "PORT=32660", "--apply"]).stderr_has("same number as PORT in web/.env");
    api.git_env(["set", "PORT=32610", "--apply"]).stderr_has("had that number: API");
    assert_eq!(main.read("web/.env"), "PORT=32660\nAPI=localhost:32660\n");
    assert!(main.read("api/.env") == "PORT=32610\n" && !main.has("api/.env.local"));
}

#[test]
fn a_linked_tree_sets_its_port_in_an_ignored_layer() {
    let settings = format!("{PORTS}[services.api]\ndir = 'api'\ncommand = 'a'\n");
    let main = project("", &settings, &[("api/.gitignore", "*.local\n")]);
    commit(&main, "api/.env", "PORT=32700\nURL=localhost:32700\n");
    let (two, _) = add_tree(&main, "two");
    two.write("api/.env.local", "MINE=1\n");
    two.git_env(["set", "-s", "api", "PORT=32720", "--apply"]);
    assert_eq!(two.read("api/.env.local"), "MINE=1\nPORT=32720\nURL=localhost:32720\n");
    assert_clean(&two);
    two.git_env(["unset", "-s", "api", "PORT", "--apply"]);
    assert_eq!(two.at("api").get("URL"), "localhost:32700");
    two.git_env(["set", "-f", "api/.env", "PORT=32730", "--apply"]);
    assert_eq!(two.read("api/.env"), "PORT=32730\nURL=localhost:32730\n");
}

#[test]
fn the_followers_of_a_removed_port_go_to_its_default_or_are_named() {
    let service = "[services.api]\ncommand = 'a ${PORT:-32750}'\n";
    let code = [("main.js", "listen(process.env.PORT ?? \"32755\");\n")];
    for (settings, files, port) in [(service, &[][..], 32750), ("", &code, 32755), ("", &[], 32740)]
    {
        let main = project("PORT=32740\nURL=localhost:32740\n", &[PORTS, settings].concat(), files);
        let notes = main.git_env(["unset", "PORT", "--apply"]).stderr;
        assert_eq!(main.read(".env"), format!("URL=localhost:{port}\n"));
        assert_eq!(notes.contains("no number now: URL"), port == 32740, "{notes}");
    }
}
