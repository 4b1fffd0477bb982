"""Sends the body of each POST to an agent, and returns its reply. Usage: gateway.py HOST:PORT AGENT"""

import http.server
import json
import os
import sys
import urllib.error
import urllib.request

MAX_BODY = 64 * 1024
address, agent = sys.argv[1:]


def rig(path, body=None):
    request = urllib.request.Request(
        os.environ["RIG_URL"] + "/v1/" + path,
        data=None if body is None else json.dumps(body).encode(),
        headers={"Authorization": "Bearer " + os.environ["RIG_TOKEN"]},
    )
    with urllib.request.urlopen(request, timeout=90) as response:
        return json.load(response)


class Gateway(http.server.BaseHTTPRequestHandler):
    timeout = 30

    def do_GET(self):
        try:
            if self.path == "/ready":
                rig("inbox?limit=1")
        except OSError as error:
            return self.answer(503, f"cannot reach Rig: {error}")
        self.answer(200 if self.path in ("/alive", "/ready") else 404, self.path)

    def do_POST(self):
        size = self.headers.get("Content-Length", "")
        if "Origin" in self.headers:  # a web page must not speak to the agent
            return self.answer(403, "not from a browser")
        if not size.isdecimal() or not 0 < int(size) <= MAX_BODY:
            return self.answer(400, f"send from 1 to {MAX_BODY} bytes")
        try:
            text = self.rfile.read(int(size)).decode(errors="replace")
            reply = rig("messages", {"to": agent, "body": text, "wait": "1m"}).get("reply")
        except urllib.error.HTTPError as error:
            status = 400 if error.code in (400, 422) else 502
            return self.answer(status, json.load(error).get("detail", error.reason))
        except OSError as error:
            return self.answer(502, f"cannot ask {agent}: {error}")
        if not reply:
            return self.answer(504, f"{agent} did not answer within a minute")
        self.answer(200, reply["body"])

    def answer(self, status, text):
        self.send_response(status)
        self.send_header("Content-Type", "text/plain; charset=utf-8")
        self.end_headers()
        self.wfile.write(text.encode() + b"\n")


host, _, port = address.rpartition(":")
http.server.ThreadingHTTPServer((host, int(port)), Gateway).serve_forever()
