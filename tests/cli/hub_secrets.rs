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
    feature.0.write(".env", format!("MAIL_PASSWORD={}\nPG_SECRET={old}\n", password("own")));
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
    assert!(main.has(".git/env/purged.age"));
    for command in purged.stderr.split('`').skip(1).step_by(2) {
        let run = main.sh(&format!("{command} --yes"));
        assert!(!run.stderr.contains("removed 0"), "{run}");
    }
    assert_eq!(all_files(feature), before.replace(&old, &new));
    assert!(!main.has(".git/env/purged.age"));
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

const SYNC: [&str; 6] = ["hub", "sync", "API_KEY", "--to", "feature", "--everywhere"];

#[test]
fn a_synced_value_is_old_after_a_manual_edit_and_under_a_new_layer() {
    let [a, b, c, d] = ["a", "b", "c", "d"].map(password);
    let with_copy = |secret: &str| format!("API_KEY={secret}\nCOPY_TOKEN={secret}\n");
    let main = Sandbox::new(&format!("API_KEY={a}\n"));
    let Linked(feature) = &add_feature(&main, &[]);
    feature.git_env(["hub", "sync"]);
    feature.write(".env", with_copy(&a));
    main.write(".env", format!("API_KEY={b}\n"));
    main.git_env(SYNC);
    assert_eq!(feature.read(".env"), with_copy(&b));

    let set =
        |secret| main.git_env(["set", "-f", ".env.local", &format!("API_KEY={secret}"), "--apply"]);
    let places = "feature still has the old value of API_KEY in .env (API_KEY), .env (COPY_TOKEN)";
    set(&c).stderr_has(places);
    // The other work tree has now missed two changes.
    set(&d).stderr_has(places);
    main.git_env(SYNC);
    assert_eq!(feature.read(".env"), with_copy(&d));

    // A default that both work trees hide stays.
    feature.write(".env", main.read(".env"));
    feature.write(".env.local", format!("API_KEY={c}\n"));
    main.git_env(SYNC);
    assert_eq!((feature.read(".env"), feature.get("API_KEY")), (main.read(".env"), d));
}

#[test]
fn a_secret_that_the_source_never_had_is_replaced_only_by_its_name() {
    let [old, new, own, own_web, web] = ["1", "2", "3", "4", "5"].map(password);
    let url = |password: &str| format!("DATABASE_URL=postgres://app:{password}@localhost/a");
    let main = Sandbox::new(&format!("{}\nAPI_KEY={old}\n", url(&old)));
    main.write("api/.env", format!("API_KEY={old}\n"));
    main.write("web/.env", format!("API_KEY={web}\n"));
    let Linked(feature) = &add_feature(&main, &["api/.env"]);
    let own_file = format!(
        "DATABASE_URL=postgres://branch:{own}@db.example.com/b\nAPI_KEY={own}\nVENDOR_KEY={own}\n"
    );
    feature.write(".env", &own_file);
    feature.write("web/.env", format!("API_KEY={own_web}\n"));

    let rotated = main.git_env(["set", &url(&password("url")), "--apply"]);
    assert!(!rotated.stderr.contains("(DATABASE_URL)"), "{rotated}");
    main.try_git_env(["hub", "sync", "DATABASE_URL", "--to", "feature", "--everywhere"])
        .exits(1)
        .stderr_has("feature has a different value of DATABASE_URL in .env")
        .stderr_has("`git env hub sync DATABASE_URL --to feature` replaces it");

    main.at("api").git_env(["set", &format!("API_KEY={new}"), "--apply"]);
    let synced = main.try_git_env(SYNC).exits(1);
    assert_eq!(feature.read(".env"), own_file);
    assert_eq!(["api", "web"].map(|it| feature.at(it).get("API_KEY")), [new, own_web]);
    main.sh(&printed_command(&synced, "web env hub sync"));
    assert_eq!((feature.read(".env"), feature.at("web").get("API_KEY")), (own_file, web));
}

#[test]
fn an_old_secret_that_the_source_still_has_fails_the_sync_until_the_source_changes() {
    let (old, new) = (password("old"), password("new"));
    let url = |password: &str| format!("postgres://app:{password}@localhost/a");
    let main = Sandbox::new(&format!("API_KEY={old}\nDATABASE_URL={}\n", url(&old)));
    let Linked(feature) = &add_feature(&main, &[".env"]);
    main.git_env(["set", &format!("API_KEY={new}"), "--apply"]);
    let synced = main.try_git_env(SYNC).exits(1);
    assert!(!synced.stderr.contains("--reveal"), "{synced}");
    main.sh(&format!("echo {} | {}", url(&new), printed_command(&synced, "env set")));
    main.sh(&printed_command(&synced, "hub sync"));
    assert_eq!(feature.read(".env"), format!("API_KEY={new}\nDATABASE_URL={}\n", url(&new)));
}

#[test]
fn a_new_secret_never_reaches_a_file_of_another_environment() {
    let [dev, live, new_dev, new_live] = ["1", "2", "3", "4"].map(password);
    let main = Sandbox::new(&format!("API_KEY={dev}\n"));
    main.write(".gitignore", ".env*\n*.json\n");
    main.write(".env.production", format!("API_KEY={live}\n"));
    let Linked(feature) = &add_feature(&main, &[]);
    let files = [
        (".env", format!("COPY_TOKEN={live}\n")),
        (".env.staging", format!("API_KEY={dev}\n")),
        ("config/prod.json", format!("{{\"key\": \"{dev}\"}}\n")),
    ];
    files.iter().for_each(|(file, text)| feature.write(file, text));
    main.git_env(["set", "-f", ".env", &format!("API_KEY={new_dev}"), "--apply"]);
    main.git_env(["set", "-e", "production", &format!("API_KEY={new_live}"), "--apply"]);
    let synced = main.try_git_env(SYNC).exits(1);
    for (file, text) in files {
        assert_eq!(feature.read(file), text);
        assert!(synced.stderr.contains(&format!("env edit ./{file} ")), "{synced}");
    }
}

#[test]
fn an_override_or_a_staged_edit_with_the_old_secret_fails_the_sync() {
    let (old, new) = (password("old"), password("new"));
    let main = Sandbox::new(&format!("API_KEY={old}\n"));
    let Linked(feature) = &add_feature(&main, &[".env"]);
    feature.git_env(["set", &format!("OTHER_TOKEN={old}")]);
    let staged = "the staged changes to .env";
    main.git_env(["set", &format!("API_KEY={new}"), "--apply"]).stderr_has(staged);
    let edit = printed_command(&main.try_git_env(SYNC).exits(1).stderr_has(staged), "env edit");
    main.sh(&format!("GIT_EDITOR='sed -i.bak s/{old}/{new}/' {edit}"));
    main.git_env(SYNC);
    feature.git_env(["apply"]);
    assert_eq!(feature.read(".env"), format!("API_KEY={new}\nOTHER_TOKEN={new}\n"));

    feature.git_env(["set", "--temporary", &format!("API_KEY={old}")]);
    main.try_git_env(SYNC).exits(1).stderr_has("the temporary override of API_KEY");
}

#[test]
fn a_sync_that_replaces_a_secret_names_only_the_work_trees_that_it_leaves_out() {
    let [a, b, c] = ["a", "b", "c"].map(password);
    let main = Sandbox::new(&format!("API_KEY={a}\n"));
    let Linked(feature) = &add_feature(&main, &[]);
    feature.write(".env", format!("API_KEY={b}\n"));
    main.git(["worktree", "add", "-q", "../third"]);
    main.write("../third/.env", format!("COPY_TOKEN={a}\nAPI_KEY={a}\n"));
    let synced = feature.git_env(["hub", "sync", "API_KEY", "--to", "main"]);
    feature.sh(&printed_command(&synced.stderr_has("third still has"), "--everywhere"));
    assert_eq!(main.read("../third/.env"), format!("COPY_TOKEN={b}\nAPI_KEY={b}\n"));

    feature.write(".env", format!("API_KEY={c}\n"));
    let synced = feature.git_env(["hub", "sync", "API_KEY", "--all", "--everywhere"]);
    assert!(!synced.stderr.contains("still has"), "{synced}");
}
