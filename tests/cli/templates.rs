//! `template fill` and `template update`.

use crate::sandbox::Sandbox;

#[test]
fn fill_stages_the_missing_keys() {
    let project = Sandbox::new("A=mine\n");
    project.write(".env.local", "LOCAL=1\n");
    project.write(
        ".env.example",
        "A=theirs\nLOCAL=\nURL=\"http://${A}/x\"\nFROM=${git:branch}\nAPI_TOKEN=\n",
    );
    project.git(["checkout", "-q", "-b", "it$s"]);
    insta::assert_snapshot!(project.transcript(&["git env template fill"]), @r#"
    $ git env template fill
    [stdout]
    --- a/.env
    +++ b/.env
    @@ -1,1 +1,4 @@
     A=mine
    +URL="http://${A}/x"
    +FROM='it$s'
    +API_TOKEN=
    [stderr]
    note: these variables still need a real value: API_TOKEN
    note: Next.js, Vite would read FROM differently, because its value contains characters that loaders do not all treat the same way (such as `$`, `#`, quotes or backslashes)
    staged 3 changes to .env
    hint: write it with `git env apply`, or discard it with `git env reset`
    hint: set each value with `git env set KEY`, and add `--generate` for a random secret
    hint: name your app's loader with the `loader` setting, so that values are quoted for that loader
    [exit 0]
    "#);
    assert_eq!(project.read(".env"), "A=mine\n");
    project.git_env(["template", "fill"]).stderr_has("nothing to change");
    project.git_env(["apply"]);
    project.git(["checkout", "-q", "-b", "other"]);
    assert_eq!([project.get("URL"), project.get("FROM")], ["http://mine/x", "it$s"]);
}

#[test]
fn update_adds_keys_without_values_to_a_template_that_can_be_committed() {
    let project = Sandbox::new("A=1\nTOKEN=plum-tree-1\n");
    project
        .try_git_env(["template", "fill"])
        .exits(1)
        .stderr_has("no template, such as .env.example, was found");
    project.git_env(["template", "update", "--apply"]);
    project.git(["add", ".env.example"]);
    project.run("chmod", ["600", ".env"]);
    assert_eq!(
        (project.read(".env.example"), project.mode(".env.example")),
        ("A=\nTOKEN=\n".into(), 0o644)
    );
    project.write(".env.example", "# Mine\nA=5\n# B=\nTOKEN=\n");
    project.git_env(["set", "B=1", "NEW_KEY=pear-tree-2", "--apply"]);
    project.git_env(["template", "update", "--apply"]);
    assert_eq!(project.read(".env.example"), "# Mine\nA=5\n# B=\nTOKEN=\nNEW_KEY=\n");
    assert_eq!(project.check_problems(&[]), [""; 0]);
}

#[test]
fn fill_does_not_put_a_placeholder_over_a_value_whose_removal_is_staged() {
    let project = Sandbox::new("API_KEY=plum-tree-1\n");
    project.write(".env.example", "API_KEY=changeme\nB=2\n");
    project.git_env(["unset", "API_KEY"]);
    project.git_env(["template", "fill", "--apply"]);
    assert_eq!(project.read(".env"), "API_KEY=plum-tree-1\nB=2\n");
}
