"""Prints .env.encrypted in clear, going only by the format in docs/teams.md."""

import base64
import hashlib
import hmac
import subprocess
from pathlib import Path

from nacl.bindings import crypto_aead_xchacha20poly1305_ietf_decrypt as decrypt


def unpack(text: str) -> bytes:
    return base64.b64decode(text + "=" * (-len(text) % 4))


def derive(key: bytes, info: bytes) -> bytes:
    return hmac.digest(hmac.digest(bytes(32), key, "sha256"), info + b"\x01", "sha256")


def unseal(key: bytes, context: str, sealed: str) -> str:
    data = unpack(sealed)
    clear = decrypt(data[24:], context.encode(), data[:24], derive(key, b"git-env 1 cipher"))
    return clear.rstrip(b"\0").decode()


lines = Path(".env.encrypted").read_text().splitlines()
_, name, public, wrapped, seal = next(line for line in lines if line.startswith("#:access")).split()
command = ["age", "--decrypt", "-i", str(Path.home() / ".local/share/git-env/identity")]
key = subprocess.run(command, input=unpack(wrapped), capture_output=True, check=True).stdout[:32]
assert "#:git-env 1 " + hashlib.sha256(derive(key, b"git-env 1 proof")).hexdigest()[:32] in lines
assert unseal(key, f"access {name} {public} {wrapped}", seal.split(":")[1]) == ""
for line in lines:
    if "=encrypted:" in line:
        name, value = line.split("=")
        print(name + "=" + unseal(key, "value " + name, value.split(":")[2]))
