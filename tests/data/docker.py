#!/usr/bin/env python3
"""A stand-in for `docker` and `docker-compose`, which records its calls and keeps containers in $HOME.

The real Compose resolves each project. A container whose MODE is `sick` is unhealthy, one whose MODE
is `crash` or `finish` exits, and one whose MODE is `ignored` is not recreated. No image has any program.
"""

import json
import os
import subprocess
import sys
import time
import uuid
from datetime import datetime, timezone
from pathlib import Path
from typing import Any

HOME = Path(os.environ["HOME"])
CONTAINERS = HOME / "containers"
LABEL = "com.docker.compose."
IMAGE: dict[str, Any] = {"Id": "sha256:1", "Config": {"Env": ["PATH=/bin", "LANG=C"]}}


def load() -> list[dict[str, Any]]:
    return [json.loads(path.read_text()) for path in sorted(CONTAINERS.glob("*.json"))]


def save(name: str, container: dict[str, Any]) -> None:
    (CONTAINERS / name).write_text(json.dumps(container))
    (CONTAINERS / name).rename(CONTAINERS / f"{name}.json")


def file_name(name: str, project: str, directory: str) -> str:
    """The name of the service, unless another directory has a container of it in another project."""
    path = CONTAINERS / f"{name}.json"
    labels = json.loads(path.read_text())["Config"]["Labels"] if path.exists() else {}
    is_own = not labels or labels[LABEL + "project"] == project or labels[LABEL + "project.working_dir"] == directory
    return name if is_own else f"{project}-{name}"


def up(name: str, config: dict[str, Any], files: list[str], flags: list[str]) -> bool:
    service = config["services"][name]
    for dependency in [] if "--no-deps" in flags else service.get("depends_on", {}):
        up(dependency, config, files, [])
    given = {k: v.replace("$$", "$") for k, v in service.get("environment", {}).items() if v is not None}
    variables = {"PATH": "/bin", "LANG": "C", **given}
    stored_as = file_name(name, config["name"], os.path.dirname(files[0]))
    path = CONTAINERS / f"{stored_as}.json"
    old = json.loads(path.read_text()) if path.exists() else None
    is_current = old and old["Service"] == service and old["State"]["Status"] == "running"
    mode = variables.get("MODE")
    if mode == "ignored" or (is_current and "--force-recreate" not in flags):
        return True
    state: dict[str, Any] = {"Status": "running", "StartedAt": datetime.now(timezone.utc).isoformat()}
    if mode in ("crash", "finish"):
        state.update(Status="exited", ExitCode=3 if mode == "crash" else 0)
    elif "healthcheck" in service:
        state["Health"] = {"Status": "unhealthy" if mode == "sick" else "healthy"}
        state["Health"]["Log"] = [{"Output": variables.get("DB_PASSWORD", "")}]
    labels = {"project": config["name"], "service": name, "project.config_files": ",".join(files)}
    labels["project.working_dir"] = os.path.dirname(files[0])
    ports = {f"{p['target']}/tcp": [{"HostPort": p["published"]}] for p in service.get("ports", [])}
    save(stored_as, {
        "Name": "/" + service.get("container_name", f"{config['name']}-{name}-1"), "File": stored_as,
        "Id": uuid.uuid4().hex, "Image": IMAGE["Id"], "State": state, "Service": service,
        "HostConfig": {"PortBindings": ports},
        "Config": {
            "Image": service["image"],
            "Env": [f"{key}={value}" for key, value in variables.items()],
            "Labels": {LABEL + key: value for key, value in labels.items()},
        },
    })
    return mode not in ("crash", "sick") or "--wait" not in flags


def compose(words: list[str]) -> int:
    at = next(i for i in range(0, len(words), 2) if not words[i].startswith("-"))
    options, verb, rest = words[:at], words[at], words[at + 1 :]
    real = str(HOME / "real-compose")
    if verb in ("config", "version"):
        os.execv(real, [real, *words])
    config = json.loads(subprocess.check_output([real, *options, "config", "--format", "json"]))
    names = [word for word in rest if word in config["services"]] or list(config["services"])
    files = [path for option, path in zip(options[::2], options[1::2]) if option == "-f"]
    files = files or [path for path in ("compose.yaml", "compose.override.yaml") if os.path.exists(path)]
    if verb == "up":
        if (HOME / "next-up-hangs").exists():
            (HOME / "next-up-hangs").write_text(str(os.getpid()))
            (HOME / "next-up-hangs").rename(HOME / "up-pid")
            time.sleep(120)
        return int(not all([up(name, config, list(map(os.path.abspath, files)), rest) for name in names]))
    for container in load():
        name = container["Config"]["Labels"][LABEL + "service"]
        if container["Config"]["Labels"][LABEL + "project"] != config["name"]:
            continue
        if name in names and verb == "logs":
            print(f"{name}-1 | started with", *container["Config"]["Env"])
        elif name in names and verb == "stop":
            container["State"]["Status"] = "exited"
            save(container["File"], container)
    return 0 if verb in ("logs", "stop") else 127


def main(program: str, words: list[str]) -> int:
    with open(HOME / "calls", "a") as calls:
        calls.write(" ".join([program, *words]) + "\n")
    CONTAINERS.mkdir(exist_ok=True)
    if program == "docker-compose":
        return compose(words)
    if words[0] == "compose":
        return 1 if (HOME / "no-plugin").exists() else compose(words[1:])
    if (HOME / "engine-hangs").exists():
        time.sleep(600)
    if (HOME / "engine-is-down").exists():
        sys.exit("Cannot connect to the Docker daemon")
    if words[0] == "ps":
        for container in load():
            if "--all" in words or container["State"]["Status"] == "running":
                print(container["Id"], container["Config"]["Labels"][LABEL + "project.working_dir"])
    else:
        print(json.dumps([item for item in [*load(), IMAGE] if item["Id"] in words]))
    return 0


sys.exit(main(os.path.basename(sys.argv[0]), sys.argv[1:]))
