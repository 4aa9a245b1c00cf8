use std::collections::BTreeSet;
use std::path::Path;

use serde_json::{Value as Json, json};
use tempfile::TempDir;

use super::yaml::{one_or_more, text_of};
use super::*;
use crate::config::ComposeOptions;
use crate::fs::TreePath;
use crate::value::{Value, Variables};

type Files<'a> = &'a [(&'a str, &'a str)];

const PROJECTS: &[Files] = &[
    &[
        ("docker-compose.yaml", "services: {wrong: {image: a}}"),
        ("docker-compose.yml", "services: {right: {image: a, ports: ['80:80']}}"),
        ("compose.override.yml", "services: {right: {ports: ['81:80', '80:80/tcp']}}"),
        ("docker-compose.override.yml", "services: {wrong: {image: a}}"),
    ],
    &[
        (
            "compose.yaml",
            "name: Shop-${TAG}
x-base: &base {image: 'app:${TAG:-0}', environment: {A: a, B: b, C: c, D: d}}
services:
  web:
    <<: *base
    ports: ['8000:80', {target: 9, published: '${PORT:-90}', host_ip: 127.0.0.1}, 53:53/udp]
    env_file: one.env
    command: [a, b]
    depends_on: [db]
  db: {<<: *base, ports: ['5432:5432'], env_file: [one.env], profiles: [off]}
  gone: {image: a}
  debug: {image: a, profiles: [debug]}
  tool: {image: a, profiles: [off]}
  whole: {image: a, ports: ['1:1']}",
        ),
        (
            "compose.override.yaml",
            "services:
  web:
    environment: [B=over, C, 'E=$$x ${NONE-${TAG}} ${EMPTY:-y}${EMPTY-z}${TAG:+w} $TAG']
    env_file: [{path: two.env}, {path: none.env, required: false}, {path: raw.env, format: raw}]
    command: [c]
    depends_on: {debug: {condition: service_started}}
  db:
    ports: !override ['5433:5432']
    env_file: !reset []
    profiles: !reset []
    environment: {A: !reset null, B: null, F: 1.10, G: 010, H: yes, I: True, J: '1.10'}
  gone: !reset null
  whole: !override {image: b}",
        ),
        (".env", "TAG=7\nEMPTY=\nC=host\nCOMPOSE_PROFILES=x,debug\n"),
        ("one.env", "A=file\nX=1\nY='$TAG'\nZ=${TAG}a$$b # c\nTAG\n"),
        ("two.env", "X=\"2\\n${Y}\"\n"),
        ("raw.env", "# c\nR=\"$TAG\" # d\n"),
    ],
    &[
        (".env", "COMPOSE_FILE=deploy/a.yml:b.yml\nROOT=root\n"),
        ("compose.yaml", "services: {wrong: {image: a}}"),
        ("deploy/.env", "ROOT=deploy\nOWN=own\n"),
        ("deploy/a.yml", "services: {a: {build: .., environment: [ROOT, OWN]}}"),
        ("b.yml", "services: {a: {env_file: x.env}}\n---\nservices: {b: {build: {target: t}}}"),
        ("deploy/x.env", "X=1\n"),
    ],
    &[
        (
            "compose.yaml",
            "include:
  - db/compose.yaml
  - {path: [q/a.yaml, q/b.yaml], env_file: q/q.env, project_directory: db}
services:
  web: {extends: {file: base/base.yaml, service: app}, environment: {A: web}, ports: ['2:2']}
  worker: {extends: web, ports: !reset [], command: [work]}",
        ),
        ("compose.override.yaml", "services: {db: {ports: ['5555:5432']}}"),
        (".env", "BOTH=root\n"),
        (
            "base/base.yaml",
            "services:
  root: {build: ., env_file: base.env, environment: [A=base, B=base]}
  app: {extends: {service: root}, ports: ['1:1']}",
        ),
        ("base/base.env", "BASE=1\n"),
        (
            "db/compose.yaml",
            "include: [../cache.yaml]\nservices: {db: {image: 'pg:$V$BOTH', env_file: .env}}",
        ),
        ("db/.env", "V=17\nBOTH=db\n"),
        ("cache.yaml", "services: {cache: {image: 'redis:$V'}}"),
        ("q/a.yaml", "services: {queue: {image: a, env_file: .env}}"),
        ("q/b.yaml", "services: {queue: {image: 'mq:$Q'}}"),
        ("q/q.env", "Q=4\n"),
    ],
];

fn write(files: Files) -> TempDir {
    let home = tempfile::tempdir().unwrap();
    for (path, text) in files {
        let path = home.path().join("My.App").join(path);
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::fs::write(path, text).unwrap();
    }
    home
}

fn load(root: &Path) -> Model {
    let read = &|path: &_| read_from_disk(root, path);
    let sources = Sources { root, read, variables: &Variables::new(), budget: &Budget::default() };
    Model::load(sources, &TreePath::default(), &ComposeOptions::default())
}

fn exposed(variables: &Variables) -> Json {
    variables.iter().map(|(name, value)| (name, value.expose())).collect()
}

fn describe_ours(root: &Path, service: &Definition) -> Json {
    let service = service.resolve(&|name| service.defaults.get(name).cloned(), &Budget::default());
    let mut environment = Variables::new();
    for file in service.env_files() {
        let text = read_from_disk(root, &file.path.unwrap()).unwrap_or_default();
        let lookup = |name: &str| service.defaults.get(name).or(environment.get(name)).cloned();
        let values = read_env_file(&text, file.is_raw, &lookup, &Budget::default());
        environment.extend(values);
    }
    for (name, value) in service.environment() {
        environment.remove(&name);
        environment.extend(value.map(|value| (name, Value::new(value))));
    }
    json!({
        "image": service.get("image"),
        "command": service.get("command"),
        "context": service.build_context().map(|path| root.join(path.as_str()).join("")),
        "ports": service.published_ports(),
        "profiles": service.list("profiles"),
        "depends_on": service.dependencies(),
        "environment": exposed(&environment),
    })
}

fn describe_theirs(config: &Json, name: &str) -> Json {
    let service = &config["services"][name];
    let ports = one_or_more(&service["ports"]).iter().filter_map(|it| text_of(&it["published"]));
    let dependencies = service["depends_on"].as_object().into_iter().flat_map(|it| it.keys());
    json!({
        "image": service["image"],
        "command": service["command"],
        "context": service["build"]["context"].as_str().map(|path| Path::new(path).join("")),
        "ports": ports.map(|port| port.parse().unwrap()).collect::<BTreeSet<u16>>(),
        "profiles": one_or_more(&service["profiles"]),
        "depends_on": dependencies.collect::<Vec<_>>(),
        "environment": exposed(&resolved_environment(config, name)),
    })
}

#[test]
#[ignore = "needs docker-compose"]
fn the_model_agrees_with_compose() {
    let mut differences = Vec::new();
    for files in PROJECTS {
        let home = write(files);
        let root = home.path().canonicalize().unwrap().join("My.App");
        let variables = [
            ("PATH", std::env::var("PATH").unwrap()),
            ("HOME", home.path().display().to_string()),
            ("DOCKER_HOST", format!("unix://{}/docker.sock", home.path().display())),
        ];
        let variables = variables.map(|(name, value)| (name.to_owned(), Value::new(value))).into();
        let config = Compose::Standalone.config(&[], &[], &root, &variables);
        let config = config.unwrap_or_else(|error| panic!("{}", error.expose()));

        let model = load(&root);
        assert_eq!(model.problems, [""; 0]);
        let name = default_project_name(&model.directory.to_path(&root));
        assert_eq!(config["name"], model.name.clone().unwrap_or(name));
        let enabled: Vec<_> =
            model.services.iter().filter(|(_, it)| model.is_enabled(it)).collect();
        let names: Vec<_> = config["services"].as_object().unwrap().keys().collect();
        assert_eq!(Vec::from_iter(enabled.iter().map(|(name, _)| *name)), names);
        for (name, service) in enabled {
            let (ours, theirs) = (describe_ours(&root, service), describe_theirs(&config, name));
            if ours != theirs {
                differences.push(format!("{name}:\n  ours   {ours}\n  theirs {theirs}"));
            }
        }
    }
    assert!(differences.is_empty(), "\n{}", differences.join("\n"));
}

#[test]
fn cycles_long_chains_and_outside_paths_end_with_a_problem() {
    let link = |n: usize| format!("  s{n}: {{extends: s{}}}\n", n + 1);
    let chain = format!("services:\n{}  s99: {{image: a}}", (0..99).map(link).collect::<String>());
    let nested = format!("x: {}{}", "[".repeat(100_000), "]".repeat(100_000));
    for (text, problem) in [
        ("include: [other.yaml]", "other.yaml: `include` forms a cycle"),
        ("include: [wide0.yaml]", "names too many files"),
        ("services: {a: {extends: b}, b: {extends: a}}", "`extends` forms a cycle"),
        ("services: {a: {extends: b}}", "names a service that does not exist"),
        (&chain, "`extends` is nested too deeply"),
        (&nested, "compose.yaml:1"),
        ("x: &a [*a]", "compose.yaml:1"),
        ("include: [../outside.yaml]", "outside the work tree"),
        ("include: [link.yaml]", "outside the work tree"),
        ("include: ['oci://127.0.0.1:1/a']", "outside the work tree"),
        (
            "services: {a: {extends: {file: ../outside.yaml, service: out}}}",
            "outside the work tree",
        ),
    ] {
        let home = write(&[
            ("compose.yaml", text),
            ("other.yaml", "include: [compose.yaml]"),
            ("../outside.yaml", "services: {out: {image: outside}}"),
        ]);
        let root = home.path().canonicalize().unwrap().join("My.App");
        std::os::unix::fs::symlink("../outside.yaml", root.join("link.yaml")).unwrap();
        for n in 0..30 {
            let twice = format!("include: [wide{0}.yaml, wide{0}.yaml]", n + 1);
            std::fs::write(root.join(format!("wide{n}.yaml")), twice).unwrap();
        }
        let model = load(&root);
        assert!(model.problems.iter().any(|it| it.contains(problem)), "{:?}", model.problems);
        assert!(model.services.values().all(|service| service.get("image") != "outside"));
    }
}

/// With a search for the end of each brace, this would take hours.
#[test]
fn unclosed_braces_are_kept_as_they_are() {
    let unclosed = "${".repeat(1_000_000);
    let expanded = interpolate::interpolate(&format!("{unclosed}${{A:-b}}"), &|_| None);
    assert!(expanded == unclosed + "b");
}
