#!/usr/bin/env python3
"""A stand-in for 1Password's `op`, with `read` and `inject`. It records its calls.

Its data is in `op/`, beside the directory of the link that started it. A secret is a file under
`secrets/`. The files `signed-out`, `declined` and `down` make every call fail, and a call waits
while `held` exists.
"""

import os
import re
import stat
import sys
import time
from pathlib import Path
from typing import NoReturn

DATA = Path(sys.argv[0]).absolute().parent.parent / "op"
FAILURES = {
    "signed-out": "You are not currently signed in. Please run `op signin --help` for instructions",
    "declined": "error initializing client: authorization prompt dismissed, please try again",
    "down": "error initializing client: dial tcp 127.0.0.1:1: connect: connection refused",
}


def fail(message: str) -> NoReturn:
    sys.exit(f"[ERROR] 2026/01/01 00:00:00 {message}")


def secret(reference: str) -> bytes:
    path = reference.removeprefix("op://")
    if not (DATA / "secrets" / path).is_file():
        vault, item, *_ = path.split("/")
        fail(f'could not get item {vault}/{item}: "{item}" isn\'t an item in the "{vault}" vault.')
    return (DATA / "secrets" / path).read_bytes()


def main(command: str, *arguments: str) -> bytes:
    if command == "inject" and not stat.S_ISFIFO(os.fstat(0).st_mode):
        fail("expected data on stdin but none found")
    template = sys.stdin.buffer.read() if command == "inject" else b""
    enclosed = re.compile(rb"\{\{ *(op://.*?) *\}\}")
    references = [found.decode() for found in enclosed.findall(template)] or [arguments[-1]]
    with (DATA / "calls").open("a") as calls:
        calls.write(" ".join([command, *references]) + "\n")
    while (DATA / "held").exists():
        time.sleep(0.01)
    for switch, message in FAILURES.items():
        if (DATA / switch).exists():
            fail(message)
    if command == "inject":
        return enclosed.sub(lambda found: secret(found[1].decode()), template)
    return secret(references[0]) + (b"" if "--no-newline" in arguments else b"\n")


sys.stdout.buffer.write(main(*sys.argv[1:]))
