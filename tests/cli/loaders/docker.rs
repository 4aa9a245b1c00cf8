//! `docker --env-file` and Compose, compared with the real clients. No engine is needed.

use std::io::{BufRead, BufReader, Read, Write};
use std::os::unix::net::{UnixListener, UnixStream};
use std::path::Path;
use std::{fs, thread};

use serde_json::{Map, Value, json};

use super::comparison::RealLoader;
use crate::sandbox::Sandbox;

const REJECTED: [&str; 3] = ["SPACED", "EXPORTED", "COLON"];
/// `config` prints each `$` twice, so that its output is again a Compose file.
const COMPOSE: &str = r#"set -e; DOCKER_HOST="unix://$HOME/none.sock" docker-compose config --format json > "$HOME/model.json"; node -p 'JSON.stringify(require(process.argv[1]).services.web.environment).split("$$").join("$")' "$HOME/model.json""#;

/// Answers one request as a Docker engine would. The variables of a new container are written to
/// `record` as a JSON object.
fn answer(mut stream: UnixStream, record: &Path) {
    let mut reader = BufReader::new(&stream);
    let headers = reader.by_ref().lines().map(Result::unwrap).take_while(|line| !line.is_empty());
    let lengths =
        headers.filter_map(|line| line.strip_prefix("Content-Length: ")?.parse::<usize>().ok());
    let mut body = vec![0; lengths.sum()];
    reader.read_exact(&mut body).unwrap();
    let mut reply = "";
    if let Ok(container) = serde_json::from_slice::<Value>(&body) {
        let pairs = container["Env"].as_array().unwrap().iter();
        let pairs = pairs.map(|pair| pair.as_str().unwrap().split_once('=').unwrap());
        let variables: Map<_, _> = pairs.map(|(key, value)| (key.into(), json!(value))).collect();
        fs::write(record, json!(variables).to_string()).unwrap();
        reply = r#"{"Id": "1"}"#;
    }
    let length = reply.len();
    write!(
        stream,
        "HTTP/1.1 200 OK\r\nConnection: close\r\nContent-Length: {length}\r\n\r\n{reply}"
    )
    .unwrap();
}

#[test]
#[ignore = "needs the docker client"]
fn the_docker_client_agrees() {
    let script = r#"DOCKER_HOST="unix://$HOME/engine.sock" docker create --env-file .env shop >/dev/null && cat "$HOME/container.json""#;
    let makefile = ("Makefile", "run:\n\t@docker run --rm \\\n\t  --env-file ./.env shop\n");
    let docker = RealLoader::new("docker", makefile, script);
    let engine = UnixListener::bind(docker.project.home.join("engine.sock")).unwrap();
    let record = docker.project.home.join("container.json");
    thread::spawn(move || engine.incoming().for_each(|stream| answer(stream.unwrap(), &record)));
    docker.assert_same_file_order(&[""]);
    docker.assert_same_reading(&REJECTED, &[]);
    docker.assert_reads_what_is_written(&[" a ", "one\ntwo"]);

    // For Docker, adding or removing quotes changes the value.
    docker.project.write(".env", "A=\"x\"\nB=y\n");
    docker.project.git_env(["set", "A=x", "B='y'"]);
    docker.project.git_env(["apply"]);
    assert_eq!(docker.loaded(""), json!({"A": "x", "B": "'y'"}));
    docker.project.git_env(["undo"]);
    assert_eq!(docker.loaded(""), json!({"A": "\"x\"", "B": "y"}));
}

#[test]
#[ignore = "needs docker-compose"]
fn compose_agrees_on_a_raw_file() {
    let compose_file =
        "services:\n  web:\n    image: shop\n    env_file:\n      - {path: .env, format: raw}\n";
    let compose = RealLoader::new("docker", ("compose.yaml", compose_file), COMPOSE);
    compose.assert_same_file_order(&[""]);
    compose.assert_same_reading(&REJECTED, &[]);
    // Compose also reads `.env` by its own rules, so a value must suit both.
    compose
        .project
        .try_git_env(["set", "A=pa$word"])
        .exits(1)
        .stderr_has("read by Docker, Docker Compose");

    compose.project.write("compose.yaml", compose_file.replace(".env", "config/web.env"));
    compose.project.write("config/web.env", "BARE\n");
    compose.project.append(".gitignore", "*.env\n");
    compose.project.git_env(["set", "-f", "config/web.env", "A=pa$word", "B=it's ${x", "--apply"]);
    assert_eq!(compose.loaded(""), json!({"A": "pa$word", "B": "it's ${x"}));
}

#[test]
#[ignore = "needs docker-compose"]
fn compose_agrees() {
    let compose_file = "services:\n  web:\n    image: shop\n    env_file: .env\n";
    let compose = RealLoader::new("compose", ("compose.yaml", compose_file), COMPOSE);
    compose.assert_same_reading(&[], &[]);
    compose.assert_reads_what_is_written(&[]);
    compose.project.write(".env", "BARE\nA=a$$b\n");
    assert_eq!(compose.loaded("BARE=shell"), json!({"BARE": "shell", "A": "a$b"}));
}

#[test]
fn a_bare_name_and_two_dollars_are_valid_for_compose() {
    let project = Sandbox::new("BARE\nA=a$$b\nB=\"5$$ each\"\n");
    project.write(".gitignore", ".env\n");
    project.write("compose.yaml", "services: {}\n");
    project.run("chmod", ["600", ".env"]);
    assert_eq!(project.git_env(["list"]).both_streams().trim_end(), ".env  A=a$b\n.env  B=5$ each");
    assert_eq!(project.check_problems(&[]), [""; 0]);
    project.sh("printf 'OTHER\\nA=1\\n' | git env write .env --apply");
    project.append(".env", "two words\n");
    assert_eq!(project.check_problems(&[]), ["warning .env:3 null loaders"]);
}
