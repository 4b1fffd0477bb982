package integration

import (
	"context"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/rig/rig/rigd/client"
)

// field is shell for the first value of a field in the JSON that rigctl has put in $it.
func field(name string) string {
	return `$(printf %s "$it" | grep -o "\"` + name + `\":\"[^\"]*" | head -1 | cut -d\" -f4)`
}

// id runs rigctl, and returns the id that it printed.
func (h *host) id(args ...string) string { return strings.TrimSpace(h.ctl(args...)) }

func TestALoopAmongThreeAgentsStopsAndItsTraceShowsAll(t *testing.T) {
	relay := func(name, next string) string {
		return fmt.Sprintf(`{name: %s, budgets: [{unit: usd, limit: 9}], command: 'while it=$(rigctl inbox receive --wait 5m --json); do rigctl memory add %[1]s passed it on;
			rigctl memory add %[1]s a confidence --private; rigctl budgets settle $(rigctl budgets reserve 0.25 usd); rigctl send %s again; rigctl inbox ack %s; done'}`, name, next, field("receipt"))
	}
	h := startHost(t, "agora: {max_hops: 5}\nentities: ["+strings.ReplaceAll(relay("a", "b")+", "+relay("b", "c")+", "+relay("c", "a"), "\n\t\t\t", " ")+"]")
	first := h.id("send", "a", "go")
	eventually(t, "the loop is stopped", func() bool { return len(h.events("message.acknowledged", "")) == 5 })
	eventually(t, "it is reported", func() bool { return strings.Count(h.ctl("board", "ops"), "looks like a loop") == 1 })
	trace := decode[client.Trace](t, []byte(h.ctl("trace", first, "--json")))
	if got := fmt.Sprint(len(trace.Messages), len(trace.Runs), len(trace.Memories), trace.Cost); got != "5 3 10 [{usd 1.25 0}]" {
		t.Errorf("the mail, runs, memories and cost are %s", got)
	}
	contains(t, h.ctl("trace", trace.ID), "c > a", "hop 5", "passed it on", "Cost: 1.25 usd")
	seen := got(h.client(h.token(client.NewToken{Role: "operator", Name: "on-call"}).Token).Trace(t.Context(), trace.ID)).must(t)
	if len(seen.Memories) != 5 || slices.ContainsFunc(seen.Memories, func(m client.Memory) bool { return m.Private }) {
		t.Errorf("an operator sees %+v", seen.Memories)
	}
}

func TestADeadRunsTaskAndLockAreFreeAtOnceAndTheNextRunResumes(t *testing.T) {
	h := startHost(t, `
entities:
  - name: worker
    restart: {cooldown: 0s}
    command: |
      it=$(rigctl tasks claim builds --wait 5m --lease 1d --json); rigctl locks take /src/rig --lease 1d --wait 5m
      case "`+field("checkpoint")+`" in
        "") rigctl tasks renew `+field("id")+" "+field("claim")+` --checkpoint halfway; kill -9 $$;;
        *) head -c 3000000 /dev/urandom > a.diff; rigctl tasks complete `+field("id")+" "+field("claim")+` resumed --attach a.diff; exec puppet;;
      esac`)
	id := h.id("tasks", "add", "builds", "build it", "--review", "--notify")
	task := decode[client.Task](t, []byte(h.ctl("tasks", "show", id, "--wait", "1m", "--json")))
	if task.State != "review" || task.Attempt != 2 || string(task.Result) != `"resumed"` || h.ctl("attachments", "get", task.ResultAttachments[0].Hash) != h.read("a.diff") {
		t.Errorf("the task is %+v", task)
	}
	contains(t, h.ctl("tasks", "accept", id)+h.ctl("inbox")+h.ctl("locks"), ": done.", "is ready for review", "is done", "/src/rig")
	var history []string
	for _, e := range decode[client.Events](t, []byte(h.ctl("events", id, "--json"))).Events {
		history = append(history, strings.TrimPrefix(e.Type, "task."))
	}
	if got := strings.Join(history, " "); got != "created claimed checkpointed open claimed review done" {
		t.Errorf("its history is %s", got)
	}
	if answer := h.send(h.read("data/owner.token"), "POST /v1/tasks/claim", `{"queue": "builds", "lease": "30s"}`); answer.status != 204 || answer.body != "" {
		t.Errorf("an empty queue answers %+v", answer)
	}
}

func TestAStreamOfMailGoesOnAcrossARestart(t *testing.T) {
	h := startHost(t, pair)
	ada, seen, ended := h.as("ada"), make(chan string, 10), make(chan struct{})
	ada.Patience = patience
	ctx, stop := context.WithTimeout(t.Context(), patience)
	go func() {
		defer close(ended)
		_ = ada.Follow(ctx, "", "", func(m client.Message) error { seen <- m.Body; return nil })
	}()
	defer func() { stop(); <-ended }()
	expect := func(body string) {
		select {
		case got := <-seen:
			if got != body {
				t.Errorf("got %q, want %q", got, body)
			}
		case <-ctx.Done():
			t.Fatalf("%q did not come", body)
		}
	}
	h.ctl("send", "ada", "one\n\ndata: forged")
	expect("one\n\ndata: forged")
	h.ctl("send", "ada", "two", "--delay", "1s")
	h.end(syscall.SIGKILL)
	h.start()
	expect("two")
	contains(t, h.ctl("inbox", "search", "FORGED"), "queued")
	h.fails("rigctl send adda hello", `did you mean "ada"?`)
}

func TestNoSlotIsLostOrDoubledWhenTheDaemonIsKilled(t *testing.T) {
	h := startHost(t, `
entities:
  - name: ada
    mode: external
    schedules:
      - {name: tick, every: 700ms, missed: all, queue: ticks}
      - {name: picky, every: 200ms, precheck: 'test -e wanted && test "$RIG_ENTITY" = ada'}`)
	fired := func() (slots []time.Time) {
		for _, e := range h.events("schedule.fired", "ada") {
			if slot, ok := strings.CutPrefix(decode[struct{ Reason string }](t, e.Data).Reason, "tick: for "); ok {
				slots = append(slots, got(time.Parse(time.RFC3339, slot)).must(t))
			}
		}
		return slots
	}
	for kill := range 3 {
		eventually(t, "it fires", func() bool { return len(fired()) > kill })
		h.end(syscall.SIGKILL)
		h.start()
	}
	contains(t, h.ctl("inbox", "ada")+h.ctl("schedules"), "No mail.", "every 700ms")
	h.write("wanted", "")
	eventually(t, "the precheck lets a slot through", func() bool { return strings.Contains(h.ctl("inbox", "ada"), "picky") })
	h.ctl("halt")
	eventually(t, "each slot has one task", func() bool {
		return len(fired()) == len(got(h.rig.Tasks(t.Context(), client.TaskQuery{Page: client.Page{Limit: 1000}})).must(t).Tasks)
	})
	slots := fired()
	slices.SortFunc(slots, time.Time.Compare)
	for i := 1; i < len(slots); i++ {
		if slots[i].Sub(slots[i-1]) != 700*time.Millisecond {
			t.Fatalf("the slots were %v", slots)
		}
	}
}

func TestAWebhookNeedsItsSecretAndCountsADeliveryOnce(t *testing.T) {
	const secret, route = "a secret of some length", "POST /hooks/ada/push"
	h := startHost(t, `entities: [{name: ada, mode: external, schedules: [{name: push, webhook: {secret_file: hook.secret}}]}]`)
	h.write("hook.secret", "\uFEFF"+secret+"\r\n")
	mac := hmac.New(sha256.New, []byte(secret))
	mac.Write([]byte("signed"))
	signature := "sha256=" + hex.EncodeToString(mac.Sum(nil))
	for i, call := range []struct {
		answer response
		status int
		has    string
	}{
		{h.send("", route, "x"), 401, ""},
		{h.send(h.read("data/owner.token"), route, "x"), 401, ""},
		{h.send(secret, "POST /hooks/ada/other", "x"), 401, ""},
		{h.send("", route, "altered", "X-Hub-Signature-256", signature), 401, ""},
		{h.send(secret, route, "\xff"), 422, "UTF-8"},
		{h.send(secret, route, strings.Repeat("x", 1<<20+1)), 413, ""},
		{h.send("", route, "signed", "X-Hub-Signature-256", signature), 200, `"repeated":false`},
		{h.send(secret, route, "signed"), 200, `"repeated":true`},
		{h.send(secret, route, "signed", "X-GitHub-Delivery", "1"), 200, `"repeated":false`},
		{h.send(secret, route, "other", "X-GitHub-Delivery", "1"), 200, `"repeated":true`},
	} {
		if call.answer.status != call.status || !strings.Contains(call.answer.body, call.has) {
			t.Errorf("call %d: %+v", i, call.answer)
		}
	}
	if mail := h.texts("ada", "mail"); !slices.Equal(mail, []string{"signed", "signed"}) {
		t.Errorf("the mail is %q", mail)
	}
}

func TestAnAgentCanAskManyQuestionsAndGetsNoOlderMailForAnAnswer(t *testing.T) {
	h := startHost(t, `
agora: {max_hops: 3}
entities:
  - name: oracle
    command: |
      while it=$(rigctl inbox receive --wait 5m --json); do rigctl reply `+field("id")+` "re `+field("body")+`"; rigctl inbox ack `+field("receipt")+`; done
  - name: asker
    command: 'rigctl send asker stale --thread t; for q in 1 2 3 4; do rigctl send oracle $q --thread t --wait; done > answers; echo done > done; exec puppet'`)
	if h.awaitLine("done"); h.read("answers") != "re 1\nre 2\nre 3\nre 4\n" || !slices.Equal(h.texts("asker", "mail"), []string{"stale"}) {
		t.Errorf("the answers are %q", h.read("answers"))
	}
}
