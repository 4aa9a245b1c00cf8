"""A small web server that takes its settings from the environment, as most do."""

import os
from http.server import BaseHTTPRequestHandler, HTTPServer

GREETING = os.environ["GREETING"]
API_TOKEN = os.environ["API_TOKEN"]

# A careless log line, of the kind that real programs have.
print(f"signing in with {API_TOKEN}")
WORKERS = int(os.environ["WORKERS"])


class Handler(BaseHTTPRequestHandler):
    def do_GET(self) -> None:
        self.send_response(200)
        self.end_headers()
        self.wfile.write(f"{GREETING} from {WORKERS} workers\n".encode())


HTTPServer(("127.0.0.1", int(os.environ.get("PORT", "8765"))), Handler).serve_forever()
