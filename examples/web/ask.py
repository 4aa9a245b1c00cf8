"""Prints what the server answers."""

import os
from http.client import HTTPConnection

connection = HTTPConnection("127.0.0.1", int(os.environ.get("PORT", "8765")), timeout=5)
connection.request("GET", "/")
print(connection.getresponse().read().decode(), end="")
