//! A minimal MCP client, for tests that check the exact messages. `third_party_tools.rs` tests
//! with the official client.

use std::io::{BufRead, BufReader, Read, Write};
use std::process::{Child, ChildStdout, Stdio};

use serde_json::{Value, json};

use super::output::{Run, column};
use super::project::Sandbox;

/// A connection to `git env mcp`. Dropping it checks that the server exits successfully.
pub struct McpClient {
    server: Child,
    replies: BufReader<ChildStdout>,
}

impl McpClient {
    pub fn start(project: &Sandbox, flags: &str) -> Self {
        Self::named(project, flags, "Test Agent")
    }

    pub fn named(project: &Sandbox, flags: &str, name: &str) -> Self {
        let mut git = project.command("git");
        git.args(["env", "mcp"])
            .args(flags.split_whitespace())
            .stdin(Stdio::piped())
            .stdout(Stdio::piped());
        let mut server = git.spawn().unwrap();
        let mut client = Self { replies: BufReader::new(server.stdout.take().unwrap()), server };
        let info = json!({"name": name, "version": "1"});
        client.request(
            "initialize",
            json!({"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": info}),
        );
        client.send(&json!({"jsonrpc": "2.0", "method": "notifications/initialized"}).to_string());
        client
    }

    pub fn send(&mut self, line: &str) {
        writeln!(self.server.stdin.as_ref().unwrap(), "{line}").unwrap();
    }

    /// Sends a request and returns its result. Fails if a line on stdout is not a JSON message.
    pub fn request(&mut self, method: &str, params: Value) -> Value {
        self.send(
            &json!({"jsonrpc": "2.0", "id": 1, "method": method, "params": params}).to_string(),
        );
        let mut replies = self
            .replies
            .by_ref()
            .lines()
            .map(|line| serde_json::from_str::<Value>(&line.unwrap()).unwrap());
        replies.find(|reply| reply["id"] == 1).unwrap()["result"].take()
    }

    pub fn tools(&mut self) -> Value {
        self.request("tools/list", json!({}))["tools"].take()
    }

    pub fn tool_names(&mut self) -> Vec<String> {
        column(&self.tools(), "name").iter().map(|name| name.as_str().unwrap().to_owned()).collect()
    }

    /// Calls a tool. The result's text becomes stdout, and a tool error becomes exit status 1.
    pub fn call(&mut self, tool: &str, arguments: Value) -> Run {
        let result = self.request("tools/call", json!({"name": tool, "arguments": arguments}));
        let stdout = result["content"][0]["text"].as_str().unwrap().to_owned();
        let structured = &result["structuredContent"];
        assert!(
            structured.is_null() || *structured == serde_json::from_str::<Value>(&stdout).unwrap()
        );
        Run { code: (result["isError"] == true).into(), stdout, stderr: String::new() }
    }

    /// Calls a tool that must succeed, and parses its result.
    #[track_caller]
    pub fn ok(&mut self, tool: &str, arguments: Value) -> Value {
        self.call(tool, arguments).exits(0).json()
    }
}

impl Drop for McpClient {
    fn drop(&mut self) {
        drop(self.server.stdin.take());
        assert!(self.server.wait().unwrap().success() || std::thread::panicking());
    }
}
