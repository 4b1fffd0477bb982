"""The shop's HTTP tools. With the argument "find", its reconcile command."""
import json
import os
import sys
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from urllib.error import URLError
from urllib.request import urlopen

SUPPLIER = "http://127.0.0.1:8091"


def supplier(path, **body):
    with urlopen(SUPPLIER + path, json.dumps(body).encode(), timeout=10) as reply:
        return json.load(reply)


def execute(call):
    """Returns a status and a result. 4xx says that nothing happened, and 5xx that nobody knows."""
    if call["tool"] == "stock_levels":
        with open("stock.json") as stock:
            return 200, json.load(stock)
    try:
        return 200, supplier("/order", operation=call["operation"], **call["arguments"])
    except OSError as error:
        unsent = isinstance(error, URLError) and isinstance(error.reason, ConnectionRefusedError)
        return 409 if unsent else 502, f"the supplier did not reply: {error}"


class Tool(BaseHTTPRequestHandler):
    def do_GET(self):  # /health
        self.reply(200, "ready")

    def do_POST(self):
        body = self.rfile.read(int(self.headers["Content-Length"] or 0))
        if self.headers["Authorization"] != "Bearer " + os.environ["TOOL_TOKEN"]:
            self.reply(401, "only the agent may call")
        elif self.path == "/shutdown":
            self.reply(200, "bye")
            threading.Thread(target=self.server.shutdown).start()
        else:
            self.reply(*execute(json.loads(body)))

    def reply(self, status, result):
        self.send_response(status)
        self.end_headers()
        self.wfile.write(json.dumps(result).encode())


if sys.argv[1:] == ["find"]:
    order = supplier("/find", operation=os.environ["RIG_OPERATION"])
    print(json.dumps(order))
    sys.exit(0 if order else 3)
server = HTTPServer(("127.0.0.1", int(os.environ["PORT"])), Tool)
server.serve_forever(poll_interval=0.02)
