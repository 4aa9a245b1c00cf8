//! `--everywhere`, which changes a secret in every file and URL that contains it.

use crate::sandbox::Sandbox;

#[test]
fn everywhere_replaces_a_secret_in_other_files_and_in_urls() {
    let project = Sandbox::new("DB_PASSWORD=plum-tree-1\nDB_URL=pg://app:plum-tree-1@db/app\n");
    project.write("worker/.env", "PGPASSWORD=plum-tree-1\nDB_PASSWORD=its-own-1\n");
    project
        .git_env(["set", "DB_PASSWORD=new@pw", "--dry-run"])
        .stderr_has("still in .env (DB_URL), worker/.env (PGPASSWORD)");
    project.git_env(["set", "DB_PASSWORD=new@pw", "--everywhere", "--apply"]);
    assert_eq!(project.read(".env"), "DB_PASSWORD=new@pw\nDB_URL=pg://app:new%40pw@db/app\n");
    assert_eq!(project.read("worker/.env"), "PGPASSWORD=new@pw\nDB_PASSWORD=its-own-1\n");
    project.git_env(["unset", "DB_PASSWORD", "--everywhere", "--apply"]);
    assert!(
        !project.read(".env").contains("DB_PASSWORD")
            && !project.read("worker/.env").contains("DB_PASSWORD")
    );
}

#[test]
fn everywhere_changes_a_word_only_where_it_is_the_secret() {
    let file = |password: &str| {
        format!(
            "DB_PASSWORD={password}\nDB_USER=shop_dev\nURL=pg://shop_dev:{password}@db/shop_dev\n"
        )
    };
    let project = Sandbox::new(&file("shop_dev"));
    project
        .git_env(["set", "DB_PASSWORD=plum-tree-1", "--everywhere", "--apply"])
        .stderr_has("still in .env (DB_USER)");
    assert_eq!(project.read(".env"), file("plum-tree-1"));

    project.write(".env", file("postgres"));
    project
        .git_env(["set", "DB_PASSWORD=plum-tree-2", "--everywhere"])
        .stderr_has("still in .env (URL)");
}

#[test]
fn everywhere_reports_but_does_not_edit_a_value_with_unknown_escaping() {
    let others =
        "A='Endpoint=https://db.test/;Password=plum-tree-1'\nB='{\"password\":\"plum-tree-1\"}'\n";
    let project = Sandbox::new(&format!(
        "DB_PASSWORD=plum-tree-1\n{others}C=u:plum-tree-1@db:5432\nD=db://u:plum-tree-1@db\n"
    ));
    project
        .git_env(["set", "DB_PASSWORD=pear+tree=2", "--everywhere", "--apply"])
        .stderr_has("still in .env (A), .env (B)");
    assert_eq!(
        project.read(".env"),
        format!(
            "DB_PASSWORD=pear+tree=2\n{others}C=u:pear+tree=2@db:5432\nD=db://u:pear%2Btree%3D2@db\n"
        )
    );
}
