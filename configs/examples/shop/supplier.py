"""A supplier that writes each order in orders.jsonl, as often as it is sent, and then hangs up without a reply."""
import json
from http.server import BaseHTTPRequestHandler, HTTPServer


class Supplier(BaseHTTPRequestHandler):
    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        with open("orders.jsonl", "a+") as ledger:
            ledger.seek(0)
            orders = [json.loads(line) for line in ledger]
            if self.path == "/order":
                print(json.dumps({"number": len(orders) + 1, **request}), file=ledger)
                return
        found = [order for order in orders if order["operation"] == request["operation"]]
        self.send_response(200)
        self.end_headers()
        self.wfile.write(json.dumps(found[0] if found else None).encode())


HTTPServer(("127.0.0.1", 8091), Supplier).serve_forever()
