//! Fetches from AWS Secrets Manager and Parameter Store, in batches for each region.
//!
//! What a batch does not answer is asked for alone. That gives the exact cause, and it serves an
//! older program, or a policy that allows only the single call.

use std::collections::BTreeMap;

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::Value as Json;

use super::calls::Calls;
use super::failure::Failure;
use super::reference::{Reference, Request, invalid, is_region};
use super::secret::{Answer, Secret};
use crate::error::Result;

/// The limits of the two batch calls.
const SECRETS_IN_BATCH: usize = 20;
const PARAMETERS_IN_BATCH: usize = 10;

fn is_parameter(request: &Request) -> bool {
    request.scheme == "awsssm"
}

/// Makes the path the name that AWS knows.
pub fn prepare(reference: &mut Reference) -> Result<()> {
    let Reference { request, pointer, .. } = reference;
    if is_parameter(request) {
        // As in vals, a pointer goes on through the hierarchy of parameters, unless this mode says
        // that it leads into one parameter.
        if request.options.remove("mode").is_none() {
            for key in pointer.drain(..) {
                request.path = format!("{}/{key}", request.path.trim_end_matches('/'));
            }
        }
        request.options.remove("recursive");
        if !request.path.starts_with('/') && !request.path.starts_with("arn:") {
            request.path.insert(0, '/');
        }
        if let Some(version) = request.options.remove("version") {
            request.path = format!("{}:{version}", request.path);
        }
    }
    // The program would read `[` and `{` as the start of JSON.
    if !request.path.chars().all(|c| c.is_ascii_alphanumeric() || "/_+=.@-!:".contains(c)) {
        return Err(invalid("the name has a character that AWS does not allow"));
    }
    if request.path.starts_with("arn:") {
        let region = request.path.split(':').nth(3).filter(|region| is_region(region));
        let region = region.ok_or_else(|| invalid("the ARN has no valid region"))?.to_owned();
        request.options.entry("region".into()).or_insert(region);
    }
    Ok(())
}

pub fn fetch(calls: &Calls, requests: &[&Request]) -> Vec<Answer> {
    let mut groups = BTreeMap::<_, Vec<&Request>>::new();
    // The batch call for secrets gives only their current versions.
    for request in requests.iter().filter(|it| it.options.keys().all(|name| name == "region")) {
        groups.entry((is_parameter(request), request.option("region"))).or_default().push(request);
    }
    let batches = groups.iter().flat_map(|((is_parameter, _), group)| {
        group.chunks(if *is_parameter { PARAMETERS_IN_BATCH } else { SECRETS_IN_BATCH })
    });
    let mut batches: Vec<_> = batches.collect();
    let alone = requests.iter().filter(|it| it.options.keys().any(|name| name != "region"));
    batches.extend(alone.map(std::slice::from_ref));
    let results = calls.for_each(&batches, |batch| match batch {
        [request] => vec![Some(fetch_one(calls, request))],
        _ => fetch_batch(calls, batch),
    });
    let mut answers: BTreeMap<&Request, _> =
        batches.concat().into_iter().zip(results.into_iter().flatten()).collect();
    let answers = requests.iter().map(|request| answers.remove(request).flatten()).collect();
    calls.for_each_unanswered(requests, answers, |request| fetch_one(calls, request))
}

/// One element for each request.
fn fetch_batch(calls: &Calls, batch: &[&Request]) -> Vec<Option<Answer>> {
    let (command, list): (&[&str], _) = if is_parameter(batch[0]) {
        (&["ssm", "get-parameters", "--with-decryption", "--names"], "Parameters")
    } else {
        (&["secretsmanager", "batch-get-secret-value", "--secret-id-list"], "SecretValues")
    };
    let mut arguments = command.to_vec();
    arguments.extend(batch.iter().map(|request| request.path.as_str()));
    let output = match run(calls, batch[0], &arguments) {
        Err(failure @ (Failure::Unreachable | Failure::NoRegion)) => {
            return batch.iter().map(|_| Some(Err(failure))).collect();
        }
        output => output.unwrap_or_default(),
    };
    let found = output[list].as_array().map_or(&[][..], Vec::as_slice);
    let answer = |request: &&Request| {
        let is_wanted = |item: &&Json| {
            let selector = item["Selector"].as_str().unwrap_or_default();
            let mut names = ["Name", "ARN"].into_iter().filter_map(|field| item[field].as_str());
            names.any(|name| request.path.strip_prefix(name) == Some(selector))
        };
        // Two versions of a parameter must not be mixed up if the server leaves out the selector.
        let mut matches = found.iter().filter(is_wanted);
        matches.next().filter(|_| matches.next().is_none()).map(secret_in)
    };
    batch.iter().map(answer).collect()
}

fn fetch_one(calls: &Calls, request: &Request) -> Answer {
    if !is_parameter(request) {
        let id = format!("--secret-id={}", request.path);
        return secret_in(&run(calls, request, &["secretsmanager", "get-secret-value", &id])?);
    }
    let get = |name: &str| {
        let name = format!("--name={name}");
        let output = run(calls, request, &["ssm", "get-parameter", "--with-decryption", &name])?;
        secret_in(&output["Parameter"])
    };
    // A parameter outside any hierarchy may have been stored without the slash.
    let plain_name = request.path.strip_prefix('/').filter(|name| !name.contains('/'));
    match (get(&request.path), plain_name) {
        (Err(Failure::Missing), Some(name)) => get(name),
        (answer, _) => answer,
    }
}

pub fn by_hand(request: &Request) -> Vec<String> {
    let command = if is_parameter(request) {
        "ssm get-parameter --with-decryption --name"
    } else {
        "secretsmanager get-secret-value --secret-id"
    };
    let words = command.split(' ').chain([request.path.as_str()]);
    words.map(str::to_owned).chain(flags(request)).collect()
}

/// Each option of a request has a flag of the same name.
fn flags(request: &Request) -> Vec<String> {
    let flag = |(name, value): (&String, _)| format!("--{}={value}", name.replace('_', "-"));
    request.options.iter().map(flag).collect()
}

fn run(calls: &Calls, request: &Request, command: &[&str]) -> Result<Json, Failure> {
    let flags = flags(request);
    let mut arguments = command.to_vec();
    arguments.extend(flags.iter().map(String::as_str).chain(["--output=json"]));
    serde_json::from_slice(calls.run(&arguments)?.expose()).map_err(|_| Failure::UnexpectedOutput)
}

fn secret_in(item: &Json) -> Answer {
    if let Some(text) = item["SecretString"].as_str().or(item["Value"].as_str()) {
        return Secret::new(text);
    }
    let binary = item["SecretBinary"].as_str().and_then(|text| BASE64_STANDARD.decode(text).ok());
    Secret::new(binary.ok_or(Failure::UnexpectedOutput)?)
}
