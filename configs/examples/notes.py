"""Stores what it is told to remember, and answers any other message from its memory.

Rig starts it for each message, which is on stdin. What it prints is the reply.
"""

import json
import os
import sys
import urllib.parse
import urllib.request


def rig(path, body=None):
    request = urllib.request.Request(
        os.environ["RIG_URL"] + "/v1/" + path,
        data=None if body is None else json.dumps(body).encode(),
        headers={"Authorization": "Bearer " + os.environ["RIG_TOKEN"]},
    )
    with urllib.request.urlopen(request, timeout=30) as response:
        return json.load(response)


message = sys.stdin.buffer.read().decode()
verb, _, fact = message.partition(":")
if verb.strip().lower() == "remember" and fact.strip():
    # The same fact twice is one entry, so a retry of this run does no harm.
    rig("memories", {"tier": "semantic", "text": fact.strip(), "author": os.environ["RIG_FROM"]})
    reply = "Noted."
else:
    query = urllib.parse.urlencode({"q": message[:1000], "tier": "semantic", "limit": 3})
    reply = "\n".join(m["text"] for m in rig("memories?" + query)["memories"]) or "I know nothing of that."
sys.stdout.buffer.write(reply.encode())
