#!/bin/sh
# Starts the corpus from the project's own tests and docs: each string of the unit tests, and each
# block of the docs, under each file name that the target knows.
set -eu
cd "$(dirname "$0")/.."
mkdir -p fuzz/corpus/parsers
python3 - <<'END'
import glob, hashlib, re

ESCAPES = {"n": "\n", "r": "\r", "t": "\t"}
texts: set[str] = set()
for path in glob.glob("src/**/tests.rs", recursive=True) + ["tests/cli/structured_files.rs", "tests/cli/flat_files.rs", "tests/cli/whole_files.rs"]:
    for literal in re.findall(r'"((?:[^"\\]|\\.)*)"', open(path).read(), re.S):
        plain = re.sub(r"\\(.)", lambda found: ESCAPES.get(found[1], found[1]), literal, flags=re.S)
        texts.add(plain.replace("%", "Falcon2031x"))
for path in glob.glob("docs/*.md"):
    texts.update(re.findall(r"```\w*\n(.*?)```", open(path).read(), re.S))
for text in texts:
    for choice in range(16 if 8 < len(text) < 2000 else 0):
        seed = bytes([choice]) + text.encode()
        open("fuzz/corpus/parsers/" + hashlib.sha1(seed).hexdigest(), "wb").write(seed)
END
