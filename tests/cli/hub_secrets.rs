//! A replaced secret that another work tree still holds: the note, and the commands that it gives.

use serde_json::json;

use crate::hub_ports::{Linked, add_feature, printed_command};
use crate::sandbox::{McpClient, Sandbox, contains_text, files_under, random_text};

fn password(seed: &str) -> String {
    random_text(seed, "abcdefghijkmnopqrstuvwxyzABCDEFGHJKLMNPQRSTUVWXYZ23456789", 24)
}

/// The second work tree has `old` only under other keys, in other files and inside other text.
fn with_copies(old: &str) -> (Sandbox, Linked) {
    let main = Sandbox::new(&format!("DB_PASSWORD={old}\n"));
    main.write(".gitignore", ".env*\nlocal.json\n");
    let feature = add_feature(&main, &[]);
    feature.0.write(".env", format!("DB_PASSWORD={}\nPG_SECRET={old}\n", password("own")));
    feature.0.write(
        "api/.env",
        format!(
            "URL=postgres://app:{old}@db/a\nREPLICA=postgres://app:{old}@${{HOST}}/a\nHOST=h\n"
        ),
    );
    feature.0.write("config/local.json", format!("{{\"args\": \"login {old} now\"}}\n"));
    (main, feature)
}

fn all_files(tree: &Sandbox) -> String {
    [".env", "api/.env", "config/local.json"].map(|file| tree.read(file)).concat()
}

#[test]
fn the_printed_command_replaces_every_copy_and_nothing_else() {
    let (old, new) = (password("old"), password("new"));
    let (main, Linked(feature)) = &with_copies(&old);
    let before = all_files(feature);
    main.git(["worktree", "add", "-q", "../gone"]);
    std::fs::remove_dir_all(main.home.join("gone")).unwrap();

    let places = "feature still has the old value of DB_PASSWORD in .env (PG_SECRET), api/.env (URL), \
                  api/.env (REPLICA), config/local.json (args)";
    let staged = main
        .git_env(["set", &format!("DB_PASSWORD={new}"), "--everywhere"])
        .stderr_has(places)
        .stderr_has("after this change is applied")
        .stderr_has("the work tree gone was not checked");
    let applied = main.git_env(["apply", "--json"]).stdout_has(places);
    let synced = main.sh(&printed_command(&applied, "hub sync"));
    assert_eq!(all_files(feature), before.replace(&old, &new));
    for output in [staged, applied, synced].map(|run| run.both_streams()) {
        assert!(!output.contains(&old) && !output.contains(&new), "{output}");
    }

    let mut agent = McpClient::start(main, "");
    let arguments = json!({"name": "DB_PASSWORD", "value": password("third")});
    assert!(agent.ok("env_set", arguments).to_string().contains(places));
    agent.ok("hub_env_sync", json!({"keys": ["DB_PASSWORD"], "to": "feature", "everywhere": true}));
    assert_eq!(all_files(feature), before.replace(&old, &password("third")));
}

#[test]
fn the_commands_of_a_purge_leave_the_old_secret_in_no_file() {
    let (old, new) = (password("old"), password("new"));
    let (main, Linked(feature)) = &with_copies(&old);
    let before = all_files(feature);
    main.git_env(["set", &format!("DB_PASSWORD={new}"), "--apply"]);
    let purged = main.git_env(["backup", "purge", "DB_PASSWORD", "--yes"]);
    assert!(!purged.both_streams().contains(&old));
    for command in purged.stderr.split('`').skip(1).step_by(2) {
        main.sh(&format!("{command} --yes"));
    }
    assert_eq!(all_files(feature), before.replace(&old, &new));
    for file in files_under(&main.home).iter().filter(|file| !file.is_symlink()) {
        assert!(!contains_text(&std::fs::read(file).unwrap(), &old), "{file:?}");
    }
}

#[test]
fn environments_do_not_mix_and_what_cannot_be_replaced_fails_the_sync() {
    let [dev, live, new_dev, new_live] = ["1", "2", "3", "4"].map(password);
    let url = |password: &str, name| format!("postgres://app:{password}@localhost/{name}");
    let main = Sandbox::new(&format!("DATABASE_URL={}\n", url(&dev, "shop")));
    main.write(".env.production.local", format!("DATABASE_URL={}\n", url(&live, "shop")));
    let Linked(feature) = &add_feature(&main, &[".env.production.local"]);
    feature.write(".env", format!("DATABASE_URL={}\n# was {dev}\n", url(&dev, "feature")));
    let set = |file, url: String| {
        main.git_env(["set", "-f", file, &format!("DATABASE_URL={url}"), "--apply"])
    };
    assert!(!set(".env", url(&dev, "renamed")).stderr.contains("work tree"));

    set(".env.production.local", url(&new_live, "shop"));
    let rotated = set(".env", url(&new_dev, "shop")).stderr_has(".env (outside its values)");
    main.try_sh(&printed_command(&rotated, "hub sync")).exits(1).stderr_has("env edit ./.env");
    assert_eq!(feature.get("DATABASE_URL"), url(&new_dev, "feature"));
    assert_eq!(feature.get_with(["DATABASE_URL", "-e", "production"]), url(&new_live, "shop"));

    let edit = printed_command(&rotated, "env edit");
    main.sh(&format!("GIT_EDITOR='sed -i.bak /^#.was/d' {edit}"));
    assert!(!feature.read(".env").contains(&dev));
}

#[test]
fn a_placeholder_under_another_key_never_gets_the_secret() {
    let main = Sandbox::new("STRIPE_KEY=your-key-here\nMAIL_KEY=your-key-here\n");
    let Linked(feature) = &add_feature(&main, &[".env"]);
    let [stripe, mail] = ["1", "2"].map(password);
    main.git_env(["set", &format!("STRIPE_KEY={stripe}"), &format!("MAIL_KEY={mail}"), "--apply"]);
    main.try_git_env(["hub", "sync", "STRIPE_KEY", "--all", "--everywhere"]);
    assert_eq!(feature.read(".env"), format!("STRIPE_KEY={stripe}\nMAIL_KEY=your-key-here\n"));
}
