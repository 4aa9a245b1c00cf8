"""A real HTTP server for the tests. It answers /NAME with that variable, and MODE breaks it."""

import os
import signal
import sys
import time
from http.server import BaseHTTPRequestHandler, HTTPServer

MODE = os.environ.get("MODE", "")

for name in os.environ.get("PRINT", "").split():
    print("starting with", os.environ.get(name))
if MODE == "crash":
    sys.exit("fatal: MODE is crash")
if MODE == "stubborn":
    signal.signal(signal.SIGTERM, signal.SIG_IGN)
if MODE == "hang":
    print("hanging")
    time.sleep(600)


time.sleep(float(os.environ.get("DELAY", "0")))


class Handler(BaseHTTPRequestHandler):
    def do_GET(self) -> None:
        self.send_response(500 if MODE == "sick" or os.path.exists("outage") else 200)
        self.end_headers()
        answer = os.getpid() if self.path == "/pid" else os.environ.get(self.path[1:], "(unset)")
        if self.path == "/.gasoline/env":
            answer = os.environ.get("DESCRIPTION", "")
        print("asked for", answer) if "TALK" in os.environ else None
        self.wfile.write(str(answer).encode())

    def log_message(self, format: str, *args: object) -> None:
        pass


HTTPServer(("127.0.0.1", int(os.environ["PORT"])), Handler).serve_forever()
