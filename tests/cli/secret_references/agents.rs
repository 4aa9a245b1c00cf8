//! What an agent may do with references, and beside files whose values git env cannot see.

use serde_json::json;

use super::{REFERENCE, project_with_vault};
use crate::sandbox::{McpClient, Sandbox};

#[test]
fn an_agent_cannot_add_wrap_or_hide_a_reference() {
    let own = "PORT=op://dev/db/port\nURL=ref+pass://url\n";
    let (project, op) = project_with_vault(own);
    let mut agent = McpClient::start(&project, "");
    let wrapped = "https://x.invalid/?k=ref+pass://url+";
    for temporary in [false, true] {
        for (name, value) in [("A", REFERENCE), ("URL", wrapped), ("URL", "plain")] {
            let arguments = json!({"name": name, "value": value, "temporary": temporary});
            agent.call("env_set", arguments).exits(1).stdout_has("secret manager");
        }
    }
    let mut write = |file: &str, content: &str| {
        agent.call("config_write", json!({"file": file, "content": content}))
    };
    let in_pieces = "SCHEME=op\nA=${SCHEME}://dev/db/password";
    write(".env", &format!("{own}A={REFERENCE}")).exits(1).stdout_has("secret manager");
    write(".env", &format!("{own}PUBLIC=${{PORT}}")).exits(1).stdout_has("built from a secret");
    write(".env", &format!("{own}{in_pieces}")).exits(1).stdout_has("secret manager");
    write(".env.staging", in_pieces).exits(1).stdout_has("secret manager");
    assert_eq!(project.read(".env"), own);
    // Like a secret, a reference can be removed.
    write(".env", "PORT=op://dev/db/port\n").exits(0);
    assert_eq!(op.calls(), [""; 0]);
}

/// The `.env` of `project` gives the app a `DB` that git env cannot see.
fn assert_agent_cannot_copy(project: &Sandbox) {
    project.write(".git-env.toml", "[vars]\nHOST = { secret = false }\n");
    project.write(".env.local", "HOST=localhost\n");
    let mut agent = McpClient::start(project, "");
    let mut write = |line: &str| {
        let content = format!("HOST=localhost\n{line}\n");
        agent.call("config_write", json!({"file": ".env.local", "content": content}))
    };
    for line in ["NEXT_PUBLIC_X=${DB}", "NEXT_PUBLIC_X=$DB", "DB=x\nNEXT_PUBLIC_X=${DB}"] {
        write(line).exits(1).stdout_has("built from a secret");
    }
    write("NEXT_PUBLIC_X=${HOST}").exits(0);
}

#[test]
fn an_agent_cannot_copy_a_value_out_of_a_pipe() {
    let project = Sandbox::new("");
    project.sh("rm .env && mkfifo .env");
    assert_agent_cannot_copy(&project);
}

#[test]
#[ignore = "needs dotenvx and sops"]
fn an_agent_cannot_copy_a_value_that_another_tool_has_encrypted() {
    let sops = "age-keygen -o ~/age-key && sops encrypt -i --age $(age-keygen -y ~/age-key)";
    for (tool, encrypt) in [
        ("dotenvx", "dotenvx encrypt".to_owned()),
        ("sops", format!("{sops} .env")),
        ("sops", format!("{sops} --input-type binary --output-type binary .env")),
    ] {
        let project = Sandbox::new("DB=plum-tree-1\n");
        project.use_encryption_tool(tool);
        project.sh(&encrypt);
        assert_agent_cannot_copy(&project);
    }
}
