package integration

import (
	"crypto/rand"
	"maps"
	"os"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/rig/rig/internal/golden"
	"github.com/rig/rig/rigd/client"
)

const pair = `entities: [{name: ada, mode: external}, {name: bob, command: [puppet]}]`

func TestTheOpenAPIDocumentIsCurrent(t *testing.T) {
	h := startHost(t, `entities: []`)
	golden.Check(t, "../docs/openapi.yaml", []byte(h.send("", "GET /openapi.yaml", "").body))
}

// Each request is aimed at bob, and ada is another entity with the default grants.
// routeAccess says who may call a route, and what the refusal of the others names.
type routeAccess struct{ route, query, body, allowed, lacks string }

const people, all = "owner operator", "owner operator watcher ada"

func TestEveryRouteHoldsEveryRoleToItsGrants(t *testing.T) {
	h := startHost(t, `entities: [{name: ada, mode: external}, {name: bob, command: [puppet], file_roots: [.], budgets: [{unit: usd, limit: 9}]}]`)
	tokens := map[string]string{"owner": h.read("data/owner.token"), "ada": h.token(client.NewToken{Entity: "ada"}).Token}
	for _, role := range []string{"operator", "watcher"} {
		tokens[role] = h.token(client.NewToken{Role: role, Name: "the-" + role}).Token
	}
	routes := []routeAccess{
		{"GET /v1/entities", "", "", people + " watcher", "status"},
		{"GET /v1/capabilities", "", "", people + " watcher", "status"},
		{"GET /v1/symptoms", "", "", people + " watcher", "status"},
		{"GET /v1/alerts", "", "", people + " watcher", "status"},
		{"POST /v1/alerts/test", "", "", people, "alerts"},
		{"POST /v1/alerts/ack", "", "", people, "alerts"},
		{"POST /v1/silences", "", `{"for": "1s"}`, people, "alerts"},
		{"DELETE /v1/silences/{id}", "", "", people, "alerts"},
		{"GET /v1/entities/{name}/runs", "", "", people + " watcher", "status:bob"},
		{"GET /v1/entities/{name}/logs", "", "", people, "logs:bob"},
		{"POST /v1/entities/{name}/stop", "", "", people, "control:bob"},
		{"POST /v1/entities/{name}/start", "", "", people, "control:bob"},
		{"POST /v1/entities/{name}/restart", "", "", people, "control:bob"},
		{"GET /v1/entities/{name}/prompt", "", "", "owner", ":bob"},
		{"POST /v1/entities/{name}/exec", "", `{"command": ["true"], "boot": "another"}`, "owner", "exec:bob"},
		{"GET /v1/jobs", "?entity=bob", "", people + " watcher", "status:bob"},
		{"GET /v1/costs", "?entity=bob", "", people + " watcher", "status:bob"},
		{"GET /v1/accounts", "", "", all, ""},
		{"POST /v1/accounts/{name}/resume", "", "", people, "control"},
		{"GET /v1/events", "?entity=bob", "", people, "events:bob"},
		{"POST /v1/beat", "", "", "ada", "only a run"},
		{"POST /v1/capabilities/{name}/proof", "", "", "ada", "only the entity"},
		{"POST /v1/memories", "", `{"entity": "bob", "text": "x"}`, people, "memory.write:bob"},
		{"GET /v1/memories", "?entity=bob", "", people, "memory.read:bob"},
		{"GET /v1/memories/usage", "?entity=bob", "", people, "memory.read:bob"},
		{"GET /v1/memories/{id}", "", "", people, "memory.read:bob"},
		{"DELETE /v1/memories/{id}", "", "", people, "memory.write:bob"},
		{"GET /v1/memories/context", "?entity=bob", "", people, "memory.read:bob"},
		{"GET /v1/memories/dry-run", "?entity=bob&max_bytes=1", "", people, "memory.read:bob"},
		{"GET /v1/memories/export", "?entity=bob", "", people, "memory.read:bob"},
		{"GET /v1/memories/{id}/history", "", "", people, "memory.read:bob"},
		{"POST /v1/memories/import", "?entity=bob", `{"text": "x"}`, people, "memory.write:bob"},
		{"POST /v1/memories/consolidate", "", `{"entity": "bob"}`, people, "memory.write:bob"},
		{"POST /v1/memories/{id}/correct", "", `{"text": "y"}`, people, "memory.write:bob"},
		{"POST /v1/memories/{id}/accept", "", "", people, "memory.write:bob"},
		{"POST /v1/memories/{id}/reject", "", "", people, "memory.write:bob"},
		{"POST /v1/memories/undo", "", `{"run": "none"}`, people + " ada", "memory.write"}, // ada may undo her own
		{"POST /v1/memories/erase", "", `{"entity": "bob"}`, "owner", ":bob"},
		{"POST /v1/messages", "", `{"to": "bob", "body": "x"}`, people + " ada", "mail:bob"},
		{"GET /v1/messages/{id}", "", "", people, "inbox:bob"},
		{"POST /v1/messages/{id}/handled", "", "", people, "inbox:bob"},
		{"POST /v1/messages/{id}/requeue", "", "", people, "inbox:bob"},
		{"DELETE /v1/messages/{id}", "", "", people, "inbox:bob"},
		{"GET /v1/inbox", "?entity=bob", "", people, "inbox:bob"},
		{"POST /v1/inbox/receive", "", `{"entity": "bob"}`, people, "inbox:bob"},
		{"POST /v1/inbox/ack", "", `{"entity": "bob", "receipts": ["a.b"]}`, people, "inbox:bob"},
		{"POST /v1/inbox/release", "", `{"entity": "bob", "receipts": ["a.b"]}`, people, "inbox:bob"},
		{"GET /v1/board", "", "", all, ""},
		{"GET /v1/board/{topic}", "", "", people + " ada", "topic.read:ops"},
		{"POST /v1/board/{topic}", "", `{"body": "x"}`, people + " ada", "topic.post:ops"},
		{"GET /v1/messages", "", "", all, ""},
		{"GET /v1/messages/{id}/reply", "", "", people, "inbox:bob"},
		{"POST /v1/messages/{id}/reply", "", "", people, "inbox:bob"},
		{"GET /v1/inbox/stream", "?entity=nobody", "", people, "inbox:nobody"}, // which ends at once
		{"GET /v1/subscriptions", "?entity=bob", "", people, "inbox:bob"},
		{"POST /v1/subscriptions/{topic}", "?entity=bob", "", people, "inbox:bob"},
		{"DELETE /v1/subscriptions/{topic}", "?entity=bob", "", people, "inbox:bob"},
		{"POST /v1/attachments", "", "x", people + " ada", "operator"},
		{"GET /v1/attachments/{hash}", "", "", all, ""}, // what one may not read is not found
		{"POST /v1/tasks", "", `{"queue": "q", "title": "x"}`, people + " ada", "task.add:q"},
		{"GET /v1/tasks", "?queue=q", "", people + " ada", "task.read:q"},
		{"GET /v1/tasks/{id}", "", "", people + " ada", "task.read:q"},
		{"GET /v1/queues", "", "", all, ""},
		{"POST /v1/tasks/claim", "", `{"queue": "q"}`, people + " ada", "task.claim:q"},
		{"POST /v1/tasks/{id}/renew", "", `{"claim": "x"}`, all, ""}, // the claim is the authority
		{"POST /v1/tasks/{id}/complete", "", `{"claim": "x"}`, all, ""},
		{"POST /v1/tasks/{id}/fail", "", `{"claim": "x"}`, all, ""},
		{"POST /v1/tasks/{id}/release", "", `{"claim": "x"}`, all, ""},
		{"POST /v1/tasks/{id}/accept", "", "", people, "task.manage:q"},
		{"POST /v1/tasks/{id}/reject", "", "", people, "task.manage:q"},
		{"POST /v1/tasks/{id}/cancel", "", "", people, "task.manage:q"},
		{"POST /v1/tasks/{id}/retry", "", "", people, "task.manage:q"},
		{"GET /v1/locks", "", "", people + " ada", "locks"},
		{"POST /v1/locks", "", `{"name": "x"}`, people + " ada", "locks"},
		{"POST /v1/locks/{id}/renew", "", "", all, ""}, // another's lock is one that is lost
		{"POST /v1/locks/{id}/release", "", "", all, ""},
		{"GET /v1/schedules", "?entity=bob", "", people, "schedules:bob"},
		{"POST /v1/schedules", "", `{"entity": "bob", "name": "s", "cron": "@yearly"}`, people, "schedules:bob"},
		{"DELETE /v1/schedules/{name}", "?entity=bob", "", people, "schedules:bob"},
		{"POST /v1/approvals", "", `{"entity": "bob", "action": {}}`, people, "actions:bob"},
		{"GET /v1/approvals", "?entity=bob", "", people, "actions:bob"},
		{"GET /v1/approvals/{id}", "", "", people, "actions:bob"},
		{"POST /v1/approvals/{id}/approve", "", `{"digest": "x"}`, people, "approve"},
		{"POST /v1/approvals/{id}/deny", "", "", people, "approve"},
		{"POST /v1/approvals/{id}/revoke", "", "", people, "actions:bob"},
		{"POST /v1/approvals/{id}/redeem", "", `{"action": {}}`, people, "actions:bob"},
		{"POST /v1/plans", "", `{"entity": "bob", "steps": []}`, people, "actions:bob"},
		{"POST /v1/plans/dry-run", "", `{"entity": "bob", "steps": []}`, people, "actions:bob"},
		{"POST /v1/plans/{id}/apply", "", "", people, "actions:bob"},
		{"POST /v1/plans/{id}/rollback", "", "", people, "approve"},
		{"POST /v1/effects", "", `{"entity": "bob", "operation": "x"}`, people, "actions:bob"},
		{"GET /v1/effects", "?entity=bob", "", people, "actions:bob"},
		{"GET /v1/effects/{id}", "", "", people, "actions:bob"},
		{"POST /v1/effects/{id}/receipt", "", `{"state": "done"}`, people, "actions:bob"},
		{"POST /v1/effects/{id}/settle", "", `{"state": "done"}`, people, "approve"},
		{"GET /v1/budgets", "?entity=bob", "", people, "actions:bob"},
		{"GET /v1/reservations", "?entity=bob", "", people, "actions:bob"},
		{"POST /v1/reservations", "", `{"entity": "bob", "amount": 1, "unit": "usd"}`, people, "actions:bob"},
		{"POST /v1/reservations/{id}/settle", "", "", people, "actions:bob"},
		{"POST /v1/reservations/{id}/refund", "", "", people, "actions:bob"},
		{"GET /v1/traces/{id}", "", "", all, ""},
		{"GET /v1/audit", "", "", people, "audit"},
		{"GET /v1/audit/verify", "", "", people, "audit"},
		{"GET /v1/halts", "", "", people + " watcher", "status"},
		{"POST /v1/halt", "", `{"entity": "ada"}`, people, "halt"},
		{"POST /v1/resume", "", `{"entity": "ada"}`, people, "halt"},
		{"GET /v1/tokens", "", "", "owner", "tokens"},
		{"POST /v1/tokens", "", `{"entity": "bob"}`, "owner", "tokens"},
		{"DELETE /v1/tokens/{id}", "", "", "owner", "tokens"},
		{"GET /v1/memories/spool", "?entity=bob", "", people, "memory.read:bob"},
		{"POST /v1/entities/{name}/move", "", "", people, "control:bob"},
		{"GET /v1/fleet", "", "", people + " watcher", "status"},
		{"GET /v1/hosts", "", "", people + " watcher", "status"},
		{"GET /v1/specs", "", "", people + " watcher", "status"},
		{"POST /v1/specs", "", `{"text": "entities: []"}`, "owner", "apply"},
		{"DELETE /v1/specs/{name}", "", "", "owner", "apply"},
		{"POST /v1/hosts/{name}/drain", "", "", people, "drain"},
		{"POST /v1/hosts/{name}/undrain", "", "", people, "drain"},
		{"DELETE /v1/hosts/{name}", "", "", "owner", "fleet"},
		{"POST /v1/fleet/init", "", `{"listen": "nowhere"}`, "owner", "fleet"},
		{"POST /v1/fleet/invite", "", "", "owner", "fleet"},
		{"POST /v1/fleet/join", "", `{"token": "x"}`, "owner", "fleet"},
		{"POST /v1/fleet/leave", "", "", "owner", "fleet"},
		{"POST /v1/fleet/rotate", "", "", "owner", "fleet"},
		{"POST /v1/reload", "", "", "owner", "reload"},
		{"POST /v1/shutdown", "", "", "-", "shutdown"}, // those who may would end the test
	}
	routes = slices.Concat(routes, consoleRoutes(), backupRoutes(), doctorRoutes(), reportRoutes(), nativeRoutes())
	type paths map[string]map[string]struct{}
	untested := map[string]bool{}
	for path, methods := range decode[struct{ Paths paths }](t, []byte(h.send("", "GET /openapi.json", "").body)).Paths {
		for method := range methods {
			if strings.HasPrefix(path, "/v1/") {
				untested[strings.ToUpper(method)+" "+path] = true
			}
		}
	}
	for _, r := range routes {
		delete(untested, r.route)
		for who, token := range tokens {
			if r.allowed == "-" && strings.Contains(people, who) {
				continue
			}
			target := strings.NewReplacer("{name}", "bob", "{topic}", "ops", "{id}", h.somethingOfBobs(r.route)).Replace(r.route) + r.query
			answer := h.send(token, target, r.body)
			if denied := answer.status == 403; denied == strings.Contains(r.allowed, who) || answer.status == 401 || answer.status >= 500 ||
				denied && !strings.Contains(answer.body, r.lacks) {
				t.Errorf("%s as %s: %d %s", r.route, who, answer.status, answer.body)
			}
			for _, token := range []string{"", "rig_unknown"} {
				if answer := h.send(token, target, r.body); answer.status != 401 {
					t.Errorf("%s with the token %q: %d", r.route, token, answer.status)
				}
			}
		}
	}
	if len(untested) > 0 {
		t.Errorf("these routes are missing from this test: %v", slices.Sorted(maps.Keys(untested)))
	}
}

// somethingOfBobs makes what a route is about, if it takes an id, and returns that.
func (h *host) somethingOfBobs(route string) string {
	t, ctx := h.t, h.t.Context()
	if !strings.Contains(route, "{id}") {
		return ""
	}
	switch strings.Split(route, "/")[2] {
	case "memories":
		return got(h.rig.Remember(ctx, client.NewMemory{Entity: "bob", Text: "x"})).must(t)
	case "tasks":
		return got(h.rig.AddTask(ctx, client.NewTask{Queue: "q", Title: "x"})).must(t)
	case "approvals", "plans":
		return got(h.rig.Propose(ctx, client.Proposal{Entity: "bob", Action: []byte("{}")})).must(t).ID
	case "transcripts":
		id := got(h.rig.Send(ctx, client.NewMessage{To: "bob", Body: "x", Thread: rand.Text(), Priority: 1})).must(t)
		bob := h.as("bob")
		got(bob.Receive(ctx, client.Pickup{Limit: 1})).must(t)
		check(t, bob.Record(ctx, id, client.NewStep{Key: "start", Data: []byte("1")}))
		return id
	case "effects":
		return got(h.rig.Intend(ctx, client.Intent{Entity: "bob", Operation: rand.Text()})).must(t).ID
	case "reservations":
		return got(h.rig.Reserve(ctx, client.Spending{Entity: "bob", Money: client.Money{Unit: "usd"}})).must(t).ID
	}
	return got(h.rig.Send(ctx, client.NewMessage{To: "bob", Body: "x"})).must(t)
}

func TestPrivateMemoryIsForTheEntityAndTheOwner(t *testing.T) {
	h := startHost(t, pair)
	id := got(h.as("ada").Remember(t.Context(), client.NewMemory{Text: "a confidence", Private: true, Author: "somebody"})).must(t)
	operator := h.client(h.token(client.NewToken{Role: "operator", Name: "on-call"}).Token)
	refused(t, got(operator.Memory(t.Context(), id)).err, 403, "memory.private:ada")
	if found := got(operator.Recall(t.Context(), client.MemoryQuery{Entity: "ada", Text: "confidence"})).must(t); len(found.Memories) > 0 {
		t.Error("an operator's search finds it")
	}
	if m := got(h.rig.Memory(t.Context(), id)).must(t); m.Actor != "ada" || m.Author != "somebody" {
		t.Errorf("the owner sees %+v", m)
	}
	if got(operator.Stop(t.Context(), "bob", nil)).must(t); h.events("entity.commanded", "bob")[0].Actor != "on-call" {
		t.Error("the event does not name the person")
	}
}

func TestRevokingATokenOrAGrantTakesEffectAtOnce(t *testing.T) {
	h := startHost(t, pair)
	token := h.token(client.NewToken{Entity: "ada"})
	ada, waiting := h.client(token.Token), make(chan error)
	go func() {
		waiting <- got(ada.Receive(t.Context(), client.Pickup{Wait: client.Duration(5 * time.Minute)})).err
	}()
	eventually(t, "the long poll has arrived", func() bool { return h.instance("ada").LastSeen != nil })
	contains(t, h.ctl("tokens", "revoke", token.ID), "Revoked the token of ada")
	refused(t, <-waiting, 401, "revoked")

	ada = h.as("ada")
	h.configure(`entities: [{name: ada, mode: external, grants: ["mail:owner"]}, {name: bob, command: [puppet]}]`)
	h.ctl("reload")
	refused(t, got(ada.Send(t.Context(), client.NewMessage{To: "bob", Body: "x"})).err, 403, `"mail:bob"`, "add it to the entity's grants")
	got(ada.Send(t.Context(), client.NewMessage{To: "owner", Body: "x"})).must(t)

	brief, old := h.client(h.token(client.NewToken{Role: "watcher", Name: "guest", ExpiresIn: client.Duration(time.Second)}).Token), h.rig
	eventually(t, "a token expires", func() bool { return client.StatusOf(got(brief.Status(t.Context(), "", client.Page{})).err) == 401 })
	h.ctl("tokens", "revoke", got(h.rig.Tokens(t.Context(), client.Page{})).must(t).Tokens[0].ID)
	h.end(syscall.SIGKILL)
	h.start()
	refused(t, old.Beat(t.Context()), 401, "revoked")
	refused(t, h.client(token.Token).Beat(t.Context()), 401, "revoked")
	list := h.ctl("tokens", "--json")
	if info := got(os.Stat(h.path("data/owner.token"))).must(t); info.Mode() != 0o600 || strings.Contains(list+h.read("data/shared.db")+h.read("data/shared.db-wal"), token.Token) {
		t.Errorf("owner.token has mode %s, or a secret was kept", info.Mode())
	}
}

func TestARetryIsAppliedOnce(t *testing.T) {
	h := startHost(t, pair)
	owner, ada := h.read("data/owner.token"), h.token(client.NewToken{Entity: "ada"}).Token
	h.pid("bob")
	requests := map[string]string{
		"POST /v1/memories": `{"entity": "ada", "text": "once"}`, "POST /v1/messages": `{"to": "ada", "body": "once"}`,
		"POST /v1/board/news": `{"body": "once"}`, "POST /v1/entities/bob/restart": ``,
	}
	first := map[string]string{}
	for route, body := range requests {
		var twins sync.WaitGroup
		var answers [8]response
		for i := range answers {
			twins.Go(func() { answers[i] = h.send(owner, route, body, "Idempotency-Key", "k") })
		}
		twins.Wait()
		if first[route] = answers[0].body; slices.ContainsFunc(answers[:], func(a response) bool { return a.status > 201 || a.body != first[route] }) {
			t.Errorf("%s: twins got %+v", route, answers)
		}
	}
	h.end(syscall.SIGKILL)
	h.start()
	for route, body := range requests {
		if again := h.send(owner, route, " "+body+"\n", "Idempotency-Key", "k"); again.body != first[route] {
			t.Errorf("%s: after a crash, the retry got %s", route, again.body)
		}
	}
	for _, kind := range []string{"memory.written", "message.sent", "topic.posted", "entity.commanded"} {
		if n := len(h.events(kind, "")); n != 1 {
			t.Errorf("there are %d events %s", n, kind)
		}
	}
	if other := h.send(owner, "POST /v1/memories", `{"entity": "ada", "text": "twice"}`, "Idempotency-Key", "k"); other.status != 422 {
		t.Errorf("another body under the same key got %d", other.status)
	}
	if own := h.send(ada, "POST /v1/memories", requests["POST /v1/memories"], "Idempotency-Key", "k"); own.status != 201 || own.body == first["POST /v1/memories"] {
		t.Errorf("another caller's use of the key got %d %s", own.status, own.body)
	}
	mint := func() client.Token {
		return got(h.rig.CreateToken(client.WithIdempotencyKey(t.Context(), "k"), client.NewToken{Entity: "ada"})).must(t)
	}
	if made, replayed := mint(), mint(); made.Token == "" || replayed.Token != "" || replayed.ID != made.ID {
		t.Errorf("minting gave %+v, and its replay %+v", made, replayed)
	}
}

func TestBadRequestsAreRefusedAndChangeNothing(t *testing.T) {
	h := startHost(t, `entities: [{name: ada, mode: external, memory: {working: {max_bytes: 16}}}]`)
	h.awaitEvents("host.started", "", 1)
	owner, before := h.read("data/owner.token"), len(h.events("", ""))
	for _, c := range []struct {
		route, body string
		status      int
		cause       string
	}{
		{"POST /v1/memories", `{"entity": "ada", "text": `, 400, "not valid JSON"},
		{"POST /v1/memories", `[]`, 400, "not a JSON object"},
		{"POST /v1/memories", `{"entity": "ada", "text": "a"} {}`, 400, "one object"},
		{"POST /v1/memories", `{"entity": "ada", "text": "a", "text": "b"}`, 400, "duplicate"},
		{"POST /v1/memories", `{"entity": "ada", "text": "` + "\xff" + `"}`, 400, "UTF-8"},
		{"POST /v1/memories", `{"text": ` + strings.Repeat("[", 100_000), 400, "deep"},
		{"POST /v1/memories", `{"entity": "ada", "text": "` + strings.Repeat("x", 1<<20) + `"}`, 413, "1MiB"},
		{"POST /v1/memories", `{"entity": "ada"}`, 422, "text"},
		{"POST /v1/memories", `{"entity": "ada", "text": " "}`, 422, "empty"},
		{"POST /v1/memories", `{"entity": "ada", "text": "a\u0000"}`, 422, "NUL"},
		{"POST /v1/memories", `{"entity": "ada", "text": 7}`, 422, "text"},
		{"POST /v1/memories", `{"entity": "ada", "text": "a", "pined": true}`, 422, "pined"},
		{"POST /v1/memories", `{"entity": "ada", "text": "a", "tier": "long"}`, 422, "not a tier"},
		{"POST /v1/memories", `{"entity": "ada", "text": "a", "at": "yesterday"}`, 422, "at"},
		{"POST /v1/memories", `{"entity": "ada", "text": "more than sixteen bytes", "tier": "working"}`, 409, "budget"},
		{"POST /v1/memories", `{"text": "a"}`, 422, "entity is missing"},
		{"POST /v1/memories", `{"entity": "adda", "text": "a"}`, 404, `did you mean \"ada\"`},
		{"GET /v1/memories?entity=ada&limit=0", "", 422, "limit"},
		{"GET /v1/memories?entity=ada&limit=many", "", 422, "limit"},
		{"GET /v1/memories?entity=ada&cursor=%27", "", 422, "cursor"},
		{"GET /v1/memories?entity=ada&query=x", "", 422, "query"},
		{"GET /v1/memories?entity=ada&q=%ff", "", 400, "UTF-8"},
		{"GET /v1/memories?entity=ada&q=x&cursor=-1", "", 422, "cursor"},
		{"GET /v1/memories?entity=ada&as_of=yesterday", "", 422, "as_of"},
		{"GET /v1/memories/context?entity=ada&max_bytes=5", "", 422, "max_bytes"},
		{"GET /v1/memories/dry-run?entity=ada", "", 422, "no budget"},
		{"GET /v1/memories/dry-run?entity=ada&tier=episodic&max_age=30", "", 422, "ambiguous"},
		{"GET /v1/memories/export?entity=adda", "", 404, "no entity"},
		{"POST /v1/memories/erase", `{"entity": ""}`, 422, "name it"},
		{"POST /v1/memories/undo", `{"run": ""}`, 422, "not the id of a run"},
		{"GET /v1/memories/nothing", "", 404, "no memory"},
		{"POST /v1/messages", `{"to": "nobody", "body": "a"}`, 404, "nobody"},
		{"POST /v1/messages", `{"to": "@alpha", "body": "a"}`, 403, "host's own"},
		{"POST /v1/messages", `{"to": "ada", "body": "a", "priority": 1e99}`, 422, "priority"},
		{"POST /v1/inbox/receive", `{"wait": 30}`, 422, "wait"},
		{"POST /v1/inbox/receive", `{"wait": "30"}`, 422, "ambiguous"},
		{"POST /v1/inbox/receive", `{"wait": "1h"}`, 422, "limit is 5m"},
		{"POST /v1/inbox/ack", `{"receipts": ["made.up"]}`, 409, "made.up"},
		{"POST /v1/board/Not%20A%20Name", `{"body": "a"}`, 422, "not a valid name"},
		{"GET /v1/entities/..%2F..%2Fowner.token/logs", "", 404, "no entity"},
		{"POST /v1/entities/ada/stop", "", 409, "external"},
		{"POST /v1/entities/ada/stop", `{"instance": 1}`, 422, "takes no body"},
		{"GET /v1/entities/ada/logs", "", 409, "external"},
		{"POST /v1/memories", `{"entity": "ada", "text": "a", "TEXT": "b"}`, 422, "TEXT"},
		{"POST /v1/memories", `{"entity": "ada", "text": "a", "at": "0000-01-01T00:00:00+23:00"}`, 422, "year 1"},
		{"GET /v1/events?type=entity.wedge", "", 422, "entity.wedged"},
		{"POST /v1/tokens", `{"role": "root", "name": "x"}`, 422, "role"},
		{"POST /v1/tokens", `{"role": "operator", "name": "ada"}`, 409, "choose another"},
		{"PUT /v1/memories", "", 405, "GET or POST"},
		{"GET /v2/entities", "", 404, "no route"},
	} {
		r := h.send(owner, c.route, c.body)
		if r.status != c.status || !strings.Contains(r.body, c.cause) || r.header.Get("Content-Type") != "application/problem+json" || len(r.body) > 1000 {
			t.Errorf("%s %.60s: want a problem %d about %q, got %d %.300s", c.route, c.body, c.status, c.cause, r.status, r.body)
		}
	}
	for route, allowed := range map[string]string{"HEAD /v1/backup": "GET, POST", "HEAD /v1/inbox/stream?entity=ada": "GET"} {
		if r := h.send(owner, route, ""); r.status != 405 || r.header.Get("Allow") != allowed {
			t.Errorf("%s: got %d, which allows %q", route, r.status, r.header.Get("Allow"))
		}
	}
	if after := h.events("", ""); len(after) != before {
		t.Errorf("something changed: %+v", after[before:])
	}
}
