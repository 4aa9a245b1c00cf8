//! Fetches from the key-value stores of Vault and OpenBao, with one call for each secret.

use serde_json::Value as Json;

use super::calls::Calls;
use super::failure::Failure;
use super::reference::{Reference, Request, invalid};
use super::secret::{Answer, Secret};
use crate::error::Result;
use crate::value::Content;

/// Without a pointer, the last part of the path names the field, as in vals.
pub fn prepare(reference: &mut Reference) -> Result<()> {
    let title = reference.provider.title();
    let mut parts: Vec<_> = reference.request.path.split('/').filter(|it| !it.is_empty()).collect();
    if reference.pointer.is_empty() {
        reference.pointer.extend(parts.pop().map(str::to_owned));
    }
    match parts[..] {
        [mount, ..] if mount.contains(':') => {
            return Err(invalid(format!("a reference to {title} cannot choose a server")));
        }
        // These paths would give the user's own token, or act on the server.
        ["auth" | "sys", ..] => {
            return Err(invalid(format!("a reference to {title} cannot read auth/ or sys/")));
        }
        [mount, _, ..] if !mount.starts_with('-') => {}
        _ => return Err(invalid(format!("a reference to {title} needs MOUNT/PATH#/FIELD"))),
    }
    reference.request.path = parts.join("/");
    Ok(())
}

pub fn fetch(calls: &Calls, requests: &[&Request]) -> Vec<Answer> {
    calls.for_each(requests, |request| {
        // People write the API's path, which has `data/` after the mount, and also the path of
        // `kv get`, which adds `data/` itself. A mount's name can have slashes.
        let (first, second): (Call, Option<Call>) =
            match request.path.split('/').skip(1).position(|part| part == "data") {
                None => (kv_get, None),
                Some(0) => (read, Some(kv_get)),
                Some(_) => (kv_get, Some(read)),
            };
        let ask = |call: Call| parse(&call(calls, request)?, request);
        match (ask(first), second) {
            (Err(failure @ (Failure::Missing | Failure::Denied)), Some(second)) => {
                ask(second).map_err(|_| failure)
            }
            (answer, _) => answer,
        }
    })
}

pub fn by_hand(request: &Request) -> Vec<String> {
    let is_api_path = request.path.split('/').nth(1) == Some("data");
    let command: &[&str] = if is_api_path { &["read"] } else { &["kv", "get"] };
    command.iter().map(|word| (*word).to_owned()).chain([request.path.clone()]).collect()
}

type Call = fn(&Calls, &Request) -> Result<Content, Failure>;

fn kv_get(calls: &Calls, request: &Request) -> Result<Content, Failure> {
    let version = request.option("version").map(|version| format!("-version={version}"));
    let mut arguments = vec!["kv", "get", "-format=json"];
    arguments.extend(version.as_deref());
    arguments.extend(["--", &request.path]);
    calls.run(&arguments)
}

fn read(calls: &Calls, request: &Request) -> Result<Content, Failure> {
    let version = request.option("version").map(|version| format!("version={version}"));
    let mut arguments = vec!["read", "-format=json", "--", &request.path];
    arguments.extend(version.as_deref());
    calls.run(&arguments)
}

fn parse(output: &Content, request: &Request) -> Answer {
    let json: Json =
        serde_json::from_slice(output.expose()).map_err(|_| Failure::UnexpectedOutput)?;
    let data = &json["data"];
    let is_versioned = data.get("data").is_some() && data["metadata"]["version"].is_number();
    let (fields, root): (_, &[&str]) =
        if is_versioned { (&data["data"], &["data", "data"]) } else { (data, &["data"]) };
    if !fields.is_object() {
        // A deleted version has its metadata, but no fields.
        return Err(Failure::Missing);
    }
    if !is_versioned && request.option("version").is_some() {
        return Err(Failure::NoVersions);
    }
    Secret::below(root, output.expose())
}
