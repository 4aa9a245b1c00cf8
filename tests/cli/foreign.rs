
#[test]
fn a_dotenvx_file_with_no_encrypted_value_yet_is_left_to_dotenvx() {
    let env = format!("DOTENV_PUBLIC_KEY=\"02{}\"\n", crate::sandbox::noise("key", "0123456789abcdef", 64));
    let project = project_with(&env);
    project.commit_all();
    assert!(!project.sh("git env check; git env init --dry-run").all().contains("git rm --cached"));
    project.sh("git env set API_TOKEN=plum-tree-1 --apply").exits(1).says("dotenvx");
    assert!(project.read(".env") == env && !project.has(".env.local"));
}
