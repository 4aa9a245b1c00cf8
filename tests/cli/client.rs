//! The least that an MCP client is, for tests that look at every byte. `peers` has the official one.

use std::io::{BufRead, BufReader, Read, Write};
use std::process::{Child, ChildStdout, Stdio};

use serde_json::{Value, json};

use crate::sandbox::{Run, Sandbox, column};

pub struct Client {
    server: Child,
    replies: BufReader<ChildStdout>,
}

impl Client {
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
        client.ask(
            "initialize",
            json!({"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": info}),
        );
        client.send(&json!({"jsonrpc": "2.0", "method": "notifications/initialized"}).to_string());
        client
    }

    pub fn send(&mut self, line: &str) {
        writeln!(self.server.stdin.as_ref().unwrap(), "{line}").unwrap();
    }

    /// Every line on stdout has to be a message.
    pub fn ask(&mut self, method: &str, params: Value) -> Value {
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
        self.ask("tools/list", json!({}))["tools"].take()
    }

    pub fn tool_names(&mut self) -> Vec<String> {
        column(&self.tools(), "name").iter().map(|name| name.as_str().unwrap().to_owned()).collect()
    }

    /// As if it were a command: 1 for a tool error, and the result's text on stdout.
    pub fn call(&mut self, tool: &str, arguments: Value) -> Run {
        let result = self.ask("tools/call", json!({"name": tool, "arguments": arguments}));
        let stdout = result["content"][0]["text"].as_str().unwrap().to_owned();
        let structured = &result["structuredContent"];
        assert!(
            structured.is_null() || *structured == serde_json::from_str::<Value>(&stdout).unwrap()
        );
        Run { code: (result["isError"] == true).into(), stdout, stderr: String::new() }
    }

    #[track_caller]
    pub fn ok(&mut self, tool: &str, arguments: Value) -> Value {
        self.call(tool, arguments).exits(0).json()
    }
}

impl Drop for Client {
    fn drop(&mut self) {
        drop(self.server.stdin.take());
        assert!(self.server.wait().unwrap().success() || std::thread::panicking());
    }
}
