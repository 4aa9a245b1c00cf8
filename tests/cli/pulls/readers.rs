//! What a pull says about readers whose access is not what it seems.

use super::*;

#[test]
fn a_removed_reader_who_has_another_file_is_reported_until_that_ends() {
    let ada = ada();
    let _bob = reader(&ada, "bob");
    let cy = reader_with_hooks(&ada, "cy");
    cy.git_env(["set", "-f", ".env.staging.encrypted", "S_KEY=plum-tree-8", "--apply"]);
    cy.git_env(["key", "add", "bob", "-f", ".env.staging.encrypted"]);
    cy.commit_all();
    ada.git_env(["key", "remove", "bob"]);
    push(&ada);

    let warning = "bob was removed from .env.encrypted, but can still read .env.staging.encrypted";
    let output = pull(&cy).stderr_has(warning).stderr_has("`git env key remove bob -f ");
    cy.git_env(["status"]).stdout_has(warning);
    cy.sh(r#"sed -i.old 's/"noticed":"2[0-9]*/"noticed":"2001/g' .git/env/pulls.json"#);
    cy.git(["commit", "-q", "--allow-empty", "-m", "later"]);
    cy.git_env(["list"]);
    cy.git_env(["status"]).stdout_has(warning);
    cy.sh(output.stderr.split('`').nth(1).unwrap());
    assert_eq!(cy.git_env_json(["status"])["pulled"], Value::Null);
}

#[test]
fn a_line_that_gives_no_access_is_not_an_added_reader() {
    let ada = ada();
    let bob = reader_with_hooks(&ada, "bob");
    let dan = clone(&ada, "dan");
    let dans_key = dan.git_env(["key", "show"]).stdout;
    bob.git_env(["key", "add", "dan", dans_key.trim()]);
    push(&bob);
    ada.git_env(["key", "rotate"]);
    ada.commit_all();
    pull(&ada);
    ada.git(["push", "-q"]);
    pull(&dan);
    for output in [ada.git_env(["status"]).stdout, dan.try_git_env(["status"]).stdout] {
        assert!(output.contains("run `git env key add dan -f .env.encrypted` again"), "{output}");
        assert!(!output.contains("readers added"), "{output}");
    }
    dan.git_env(["diff", "HEAD~", "HEAD"]).stdout_has("(gives no access");

    pull(&bob);
    ada.git_env(["key", "add", "dan", dans_key.trim()]);
    push(&ada);
    pull(&bob).stderr_has("readers added: dan\n");
}
