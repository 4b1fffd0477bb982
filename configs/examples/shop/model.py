"""Stands in for a model where there is none. It knows the lines of this one example, at Ollama's address."""
import json
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


def call(name, /, **arguments):
    return {"tool_calls": [{"id": name, "type": "function", "function": {"name": name, "arguments": json.dumps(arguments)}}]}


def brief(messages, results):
    if "stock_levels" not in messages[0]["content"] and "routine_read" not in results:
        return call("routine_read", name="morning-brief")
    if "stock_levels" not in results:
        return call("stock_levels")
    if "mail_send" not in results:
        low = [f"{sku} ({s['left']} left)" for sku, s in json.loads(results["stock_levels"]).items() if s["left"] < s["usual"] / 2]
        return call("mail_send", to="owner", body="Good morning. Running low: " + (", ".join(low) or "nothing") + ".")
    return {"content": "The brief is sent."}


def answer(messages):
    system, asked = messages[0]["content"], messages[1]["content"]
    names = {c["id"]: c["function"]["name"] for m in messages for c in m.get("tool_calls", [])}
    results = {names[m["tool_call_id"]]: m["content"] for m in messages if m["role"] == "tool"}
    said = asked.split("<rig-mail>")[-1].split("> ", 1)[-1].split("\n")[0]
    if "lessons" in system:
        return {"content": '{"lessons": []}'}
    if "Choose the supplier" in system:
        return {"content": "dairyland" if "dairyland" in asked.lower() else "acme"}
    if "brief" in said:
        return brief(messages, results)
    if "prefer" in said:
        return {"content": "Noted."} if results else call("memory_write", text="The owner says of suppliers: " + said)
    return {"content": "I am a script, and know only of briefs and of suppliers that you prefer."}


class Model(BaseHTTPRequestHandler):
    def do_GET(self):
        self.reply({"data": [{"id": "qwen3"}]})

    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.reply({"choices": [{"message": {"role": "assistant", **answer(request["messages"])}}]})

    def reply(self, result):
        self.send_response(200)
        self.end_headers()
        self.wfile.write(json.dumps(result).encode())

    def log_message(self, *_):
        pass


ThreadingHTTPServer(("127.0.0.1", 11434), Model).serve_forever()
