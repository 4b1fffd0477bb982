package integration

import (
	"fmt"
	"strings"
	"testing"

	"github.com/rig/rig/rigd/client"
)

const colleagues = `
entities:
  - {name: ada, mode: external, budgets: [{unit: usd, limit: 50}], file_roots: [notes], capabilities: [{name: fetch, within: 10m}]}
  - {name: bob, mode: external}
  - {name: eve, mode: external, grants: [memory.read]}`

func startColleagues(t *testing.T) *host {
	t.Helper()
	t.Parallel()
	h := newHost(t, colleagues)
	h.write("notes/old.md", "old")
	h.start()
	return h
}

func TestMCPToolsRememberAndTalk(t *testing.T) {
	h := startColleagues(t)
	ada, bob := h.overHTTP(h.tokenOf("ada")), h.overStdio(h.tokenOf("bob"))
	var listed []string
	for _, tool := range got(bob.ListTools(t.Context(), nil)).must(t).Tools {
		if tool.Annotations.ReadOnlyHint {
			tool.Name += "*"
		}
		listed = append(listed, tool.Name)
	}
	if all := bob.InitializeResult().ServerInfo.Name + ": " + strings.Join(listed, " "); all != "rig: action budget lock look* mail memory_forget memory_recall* memory_write prove task" {
		t.Errorf("it serves %s", all)
	}

	id := ada.id("memory_write", `{"text": "the supplier ships on Fridays", "tier": "semantic", "tags": ["supply"]}`)
	if m := got(h.rig.Memory(t.Context(), id)).must(t); m.Actor != "ada" || m.Tier != client.Semantic {
		t.Errorf("Loom has %+v", m)
	}
	id = ada.id("memory_write", `{"do": "correct", "id": %q, "text": "the supplier ships on Mondays"}`, id)
	contains(t, ada.call("memory_recall", `{"query": "when does the supplier ship?"}`), "Mondays", "supply")
	contains(t, ada.call("memory_recall", `{"do": "context", "query": "supplier"}`), "Mondays")
	contains(t, ada.call("memory_recall", `{"do": "history", "id": %q}`, id), "Fridays")
	contains(t, ada.call("memory_forget", `{"id": %q}`, id), `"removed":2`)

	long := strings.Repeat("é", 100_000) + "the end"
	sent := ada.id("mail", `{"do": "send", "to": "bob", "body": %q, "attachments": [{"name": "a.txt", "text": "enclosed"}]}`, long)
	contains(t, bob.call("look", `{"do": "inbox"}`), `"state":"queued"`)
	shown := bob.call("mail", `{"do": "receive", "wait": "1m"}`)
	if contains(t, shown, "[cut: 200007 bytes in all]"); len(shown) > 48<<10 {
		t.Errorf("the result has %d bytes", len(shown))
	}
	m := decode[client.Messages](t, []byte(shown)).Messages[0]
	contains(t, bob.call("look", `{"do": "message", "id": %q, "part": "/body", "offset": 199998}`, sent), `"éthe end"`)
	contains(t, bob.call("look", `{"do": "attachment", "hash": %q}`, m.Attachments[0].Hash), "enclosed")
	bob.call("mail", `{"do": "send", "reply_to": %q, "body": "noted"}`, sent)
	bob.call("mail", `{"do": "ack", "receipts": [%q]}`, m.Receipt)
	contains(t, ada.call("look", `{"do": "reply", "id": %q}`, sent), "noted", `"hops":2`, m.Trace)
	contains(t, bob.call("look", `{"do": "messages", "state": "handled"}`), sent)

	bob.call("mail", `{"do": "subscribe", "topic": "news"}`)
	ada.call("mail", `{"do": "post", "topic": "news", "body": "we are back"}`)
	contains(t, bob.call("look", `{"do": "posts", "topic": "news"}`), "we are back")
	contains(t, bob.call("mail", `{"do": "receive", "wait": "1m"}`), "topic/news")
	for _, list := range strings.Fields("topics subscriptions queues tasks locks approvals effects budgets reservations") {
		contains(t, ada.call("look", `{"do": %q}`, list), `"`+list+`":[`)
	}
}

func TestMCPToolsWorkAndAskButNeverApprove(t *testing.T) {
	const action = `{"type": "pay", "amount": 40, "unit": "usd"}`
	h := startColleagues(t)
	ada, bob := h.overHTTP(h.tokenOf("ada")), h.overHTTP(h.tokenOf("bob"))
	contains(t, bob.call("task", `{"do": "claim", "queue": "builds"}`), `"task":null`)
	id := ada.id("task", `{"do": "add", "queue": "builds", "title": "build", "review": true, "grants": ["task.claim:*", "task.read:*"]}`)
	claim := decode[client.Claim](t, []byte(bob.call("task", `{"do": "claim", "queue": "builds"}`))).Claim
	bob.refuses("memory_write", `{"text": "beyond the task's grants"}`, "memory.write")
	bob.call("task", `{"do": "renew", "id": %q, "claim": %q, "checkpoint": {"step": 3}}`, id, claim)
	bob.call("task", `{"do": "complete", "id": %q, "claim": %q, "result": [9007199254740993]}`, id, claim)
	contains(t, ada.call("task", `{"do": "accept", "id": %q}`, id), `"state":"done"`, "9007199254740993")

	id = ada.id("lock", `{"do": "take", "name": "/srv"}`)
	bob.refuses("lock", `{"do": "take", "name": "/srv/repo"}`, "ada")
	ada.call("lock", `{"do": "renew", "id": %q, "lease": "1h"}`, id)
	ada.call("lock", `{"do": "release", "id": %q}`, id)

	id = ada.id("action", `{"do": "propose", "action": %s}`, action)
	owner := h.overHTTP(strings.TrimSpace(h.read("data/owner.token")))
	owner.refuses("action", fmt.Sprintf(`{"do": "approve", "id": %q}`, id), `"do" must be one of`)
	ada.refuses("action", fmt.Sprintf(`{"do": "redeem", "id": %q, "action": %s}`, id, action), "pending")
	h.ctl("approvals", "approve", id)
	effect := ada.id("action", `{"do": "intend", "operation": "order-1", "action": %s, "approval": %q}`, action, id)
	ada.call("action", `{"do": "receipt", "id": %q, "state": "done", "receipt": "paid"}`, effect)
	ada.refuses("action", `{"do": "intend", "operation": "order-1"}`, "order-1")
	contains(t, ada.call("look", `{"do": "effect", "id": %q}`, effect), "paid")

	ada.refuses("budget", `{"do": "reserve", "amount": 11, "unit": "usd"}`, "usd")
	ada.call("budget", `{"do": "settle", "id": %q, "amount": 1.5}`, ada.id("budget", `{"do": "reserve", "amount": 2, "unit": "usd"}`))
	contains(t, ada.call("look", `{"do": "budgets"}`), `"used":41.5`)

	const steps = `[{"op": "write", "path": "new.md", "content": "fresh"}, {"op": "delete", "path": "old.md"}]`
	contains(t, ada.call("action", `{"do": "dry_run_plan", "steps": %s}`, steps), "+fresh")
	id = ada.id("action", `{"do": "propose_plan", "steps": %s}`, steps)
	ada.refuses("action", fmt.Sprintf(`{"do": "apply_plan", "id": %q}`, id), "pending")
	h.ctl("approvals", "approve", id)
	if ada.call("action", `{"do": "apply_plan", "id": %q}`, id); h.read("notes/new.md") != "fresh" || h.read("notes/old.md") != "" {
		t.Error("the plan was not applied")
	}

	ada.call("prove", `{"do": "proof", "capability": "fetch"}`)
	eventually(t, "the gauge shows the proof", func() bool { return h.metric("rig_capability_up", "fetch") == "1" })
}

func TestMCPRefusesInTheAPIsWordsAndExplainsBadInput(t *testing.T) {
	h := startColleagues(t)
	token := h.token(client.NewToken{Entity: "eve"})
	ada, eve := h.overHTTP(h.tokenOf("ada")), h.overStdio(token.Token)
	direct := h.client(token.Token)
	eve.refuses("memory_write", `{"text": "x"}`, got(direct.Remember(t.Context(), client.NewMemory{Text: "x"})).err.Error())
	eve.refuses("memory_recall", `{"entity": "ada"}`, got(direct.Recall(t.Context(), client.MemoryQuery{Entity: "ada"})).err.Error())
	eve.refuses("mail", `{"do": "send", "to": "ada", "body": "x"}`, got(direct.Send(t.Context(), client.NewMessage{To: "ada", Body: "x"})).err.Error())
	eve.call("memory_recall", `{}`)
	h.ctl("tokens", "revoke", token.ID)
	eve.refuses("memory_recall", `{}`, "token")

	for _, c := range [][3]string{
		{"memory_write", `{}`, `store needs "text"`},
		{"memory_write", `[]`, "not a JSON object"},
		{"memory_write", `{"Text": "x"}`, `takes no "Text"`},
		{"memory_write", `{"text": 7}`, `"text" has the wrong type`},
		{"memory_write", `{"text": "x", "at": "noon"}`, "must be a time"},
		{"memory_write", `{"text": "x", "tier": "deep"}`, "deep"},
		{"memory_recall", `{"part": "body"}`, "JSON Pointer"},
		{"memory_recall", `{"part": "/memories/9"}`, "no part"},
		{"memory_recall", `{"part": "/memories", "offset": -1}`, "outside"},
		{"memory_recall", `{"limit": -1}`, "limit"},
		{"mail", `{"body": "x"}`, "send, receive"},
		{"mail", `{"do": "post", "topic": "news", "body": "x", "to": "bob"}`, "post(topic, body)"},
		{"mail", `{"do": "receive", "wait": 30}`, "must be a duration"},
		{"mail", `{"do": "receive", "wait": "soon"}`, "must be a duration"},
		{"action", `{"do": "propose", "action": {"n": 9007199254740993}}`, "9007199254740993"},
		{"action", `{"do": "propose", "action": "pay"}`, "object"},
		{"action", `{"do": "dry_run_plan", "steps": [{"op": "delete", "file": "x"}]}`, "steps/0/file"},
		{"prove", `{"do": "proof", "capability": "fly"}`, "fly"},
		{"look", `{"do": "capabilities"}`, "status"},
	} {
		ada.refuses(c[0], c[1], c[2])
	}
	const blanks = `{"do": "post", "topic": "news", "body": "x", "to": "", "wait": null, "priority": 0, "receipts": [], "idempotency_key": "k"}`
	if first := ada.id("mail", blanks); first != ada.id("mail", blanks) {
		t.Error("a write with a key was made twice")
	}
}

func TestARunBeatsThroughRigctlMCP(t *testing.T) {
	t.Parallel()
	h := newHost(t, `entities: [{name: ada, command: '(cat calls; exec puppet) | rigctl mcp >answers'}]`)
	h.write("calls", toolCall(1, "prove", `{"do": "beat"}`)+"\n")
	h.start()
	contains(t, h.awaitLine("answers"), `{\"ok\":true}`)
	h.fails("rigctl mcp", "RIG_URL", "--context local")
	h.ctl("mcp", "--context", "local")
}
