package integration

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/rig/rig/internal/model/modeltest"
	"github.com/rig/rig/rigd/client"
)

type (
	turn         = modeltest.Turn
	conversation = modeltest.Conversation
)

var calls = modeltest.Calls

func nativeRoutes() []routeAccess {
	return []routeAccess{
		{"GET /v1/transcripts", "?entity=bob", "", people, "logs:bob"},
		{"GET /v1/transcripts/{id}", "", "", people, "logs:bob"},
		{"POST /v1/transcripts/{id}", "", `{"number": 1, "key": "x", "data": 1}`, all, ""}, // holding the work is the authority
		{"GET /v1/versions", "?entity=bob", "", people, "improve:bob"},
		{"POST /v1/versions", "", `{"entity": "bob", "name": "x", "text": "x"}`, people, "improve:bob"},
		{"POST /v1/versions/rollback", "", `{"entity": "bob", "name": "x"}`, people, "approve"},
		{"POST /v1/evals", "", `{"entity": "bob", "name": "x"}`, people, "approve"},
	}
}

// nativeHost runs the native entity ada, on a scripted model.
type nativeHost struct {
	*host
	model *modeltest.Server

	mu    sync.Mutex
	asked []conversation
}

// peekAndPay are a tool that reads and one that writes.
const peekAndPay = `http: [
	{name: peek, description: x, class: read, command: [toolbox, http], schema: &do {type: object, properties: {do: {type: string}, n: {type: integer}}, additionalProperties: false}},
	{name: pay, description: x, command: [toolbox, http], schema: *do}]`

func newNative(t *testing.T) *nativeHost {
	t.Parallel()
	return &nativeHost{model: modeltest.New(t), host: newHost(t, "")}
}

// declare gives ada these keys. Her model is $MODEL, unless they name one.
func (h *nativeHost) declare(keys string, others ...string) {
	entities := strings.Join(append([]string{"{name: ada, runtime: native, " + strings.ReplaceAll(keys, "\t", " ") + "}"}, others...), ", ")
	h.configure(strings.ReplaceAll("defaults: {model: {url: $MODEL, name: tiny}, loop: {reflect: off}, restart: {cooldown: 0s}}\nentities: ["+entities+"]", "$MODEL", h.model.URL))
}

func startNative(t *testing.T, keys string, others ...string) *nativeHost {
	t.Helper()
	h := newNative(t)
	h.declare(keys, others...)
	h.start()
	return h
}

func (h *nativeHost) script(script func(conversation) turn) {
	h.model.SetTurns(func(c conversation) turn {
		h.mu.Lock()
		h.asked = append(h.asked, c)
		h.mu.Unlock()
		return script(c)
	})
}

// play has the model take these turns in every conversation, and then answer with the results of its calls, a line each.
func (h *nativeHost) play(turns ...turn) {
	h.script(func(c conversation) turn {
		if n := len(c.Said("assistant")); n < len(turns) {
			return turns[n]
		}
		var lines []string
		for _, result := range c.Said("tool") {
			lines = append(lines, strings.ReplaceAll(result, "\n", " "))
		}
		return turn{Text: "Results:\n" + strings.Join(lines, "\n")}
	})
}

func (h *nativeHost) requests() []conversation {
	h.mu.Lock()
	defer h.mu.Unlock()
	return slices.Clone(h.asked)
}

// results has the model make some calls at once, and returns what each gave.
func (h *nativeHost) results(made ...modeltest.Call) []string {
	h.t.Helper()
	h.play(turn{Calls: made})
	return strings.Split(strings.TrimSpace(h.ctl("send", "ada", "go", "--wait")), "\n")[1:]
}

func call(name, arguments string) modeltest.Call {
	return modeltest.Call{Name: name, Arguments: arguments}
}

// handled checks the calls that have reached the tool servers.
func (h *host) handled(want ...string) {
	h.t.Helper()
	is := slices.DeleteFunc(strings.Split(h.read("calls"), "\n"), func(line string) bool { return !strings.Contains(line, "{") })
	if !slices.Equal(is, want) {
		h.t.Fatalf("the tools were called with %q, want %q", is, want)
	}
}

func each(t *testing.T, texts []string, parts ...string) {
	t.Helper()
	if len(texts) != len(parts) {
		t.Fatalf("got %q, want %d", texts, len(parts))
	}
	for i, part := range parts {
		contains(t, texts[i], part)
	}
}

func (h *host) pending() (p client.Approval) {
	h.t.Helper()
	eventually(h.t, "an approval is pending", func() bool {
		page, _ := h.rig.Approvals(h.t.Context(), client.RecordQuery{State: "pending"})
		if len(page.Approvals) > 0 {
			p = page.Approvals[0]
		}
		return p.ID != ""
	})
	return p
}

func (h *host) parked(message, subject string) {
	h.t.Helper()
	eventually(h.t, "the mail awaits "+subject, func() bool {
		m, _ := h.rig.Message(h.t.Context(), message)
		return strings.HasPrefix(m.Awaits, subject)
	})
}

func (h *host) replyTo(message string) (body string) {
	h.t.Helper()
	eventually(h.t, "the reply comes", func() bool {
		sent, _ := h.rig.TakeReply(h.t.Context(), message, 0)
		if sent.Reply != nil {
			body = sent.Reply.Body
		}
		return sent.Reply != nil
	})
	return body
}

func (h *host) givesUp(why string) {
	h.t.Helper()
	if o := h.run("rigctl", "send", "ada", "go", "--wait"); o.status != 1 || !strings.Contains(o.out, "ada gave up") || !strings.Contains(o.out, why) {
		h.t.Fatalf("got %+v, want it to give up with %q", o, why)
	}
}

func (h *host) replay(transcript string) outcome {
	c := h.command("rig-agent", "replay")
	c.Stdin = strings.NewReader(transcript)
	return h.finish(c)
}

func TestANativeAgentLearnsAndItsTranscriptReplaysWithoutAModel(t *testing.T) {
	h := startNative(t, `instructions: Be brief., loop: {reflect: on}, prices: {input: 1, output: 10}`)
	h.script(func(c conversation) turn {
		switch {
		case strings.Contains(c.Said("system")[0], "lessons"):
			return turn{Text: "<think>hm</think>```json\n" + `{"lessons": ["For invoices, search by the number."]}` + "\n```"}
		case c.Said("tool") == nil && strings.Contains(c.Said("user")[0], "> file"):
			return calls("memory_write", `{"text": "The door code is 4711."}`)
		}
		return turn{Text: "Done."}
	})
	id := h.id("send", "ada", "file the invoices")
	if reply := h.replyTo(id); reply != "Done." {
		t.Errorf("the reply is %q", reply)
	}
	if job := h.jobs("ada", 1)[0]; *job.CostUSD != 0.0006 || job.Tokens.Input != 300 || job.Model != "tiny" {
		t.Errorf("the job is %+v", job)
	}
	h.ctl("send", "ada", "what about invoices and the door?", "--wait")
	last := h.requests()[3]
	contains(t, last.Said("system")[0], "Be brief.")
	contains(t, last.Said("user")[0], "For invoices, search by the number.", "4711")
	h.awaitState("ada", "idle")
	h.awaitGauge("ada", "model", "1")

	transcript := h.ctl("transcripts", "show", id, "--json")
	contains(t, h.ctl("transcripts", "ada"), id, "handled")
	h.end(syscall.SIGINT)
	contains(t, h.replay(transcript).out, "turn-1/call-1", "reflection/lesson-1", "The answer:\n> Done.")
	contains(t, h.replay(strings.Replace(transcript, "4711", "1234", 1)).err, "at turn-2 the model was asked something else")
	contains(t, h.replay("{}").err, "not a transcript")
	if len(h.requests()) != 4 {
		t.Errorf("the model was asked %d times", len(h.requests()))
	}
}

func TestNoBadCallReachesAHandler(t *testing.T) {
	h := startNative(t, `policy: {rules: [{action: tool.pay, decision: allow}]}, loop: {max_result: 1KiB}, tools: {`+peekAndPay+`}`)
	paid := modeltest.Call{ID: "same", Name: "pay", Arguments: `{"n": 1}`}
	h.play(
		turn{Calls: []modeltest.Call{
			call("rm -rf", `{}`), call("pay", `{"n": 1`), call("pay", `[1]`), call("pay", `{"n": "1"}`), call("pay", `{"m": 1}`), call("pay", `{"n": 1} {"n": 2}`),
			paid, paid, {ID: "same", Name: "pay", Arguments: `{"n": 2}`}, call("peek", ``), call("peek", `{"do": "big"}`),
		}},
		turn{Calls: []modeltest.Call{paid, {ID: "other", Name: "peek", Arguments: `{"n": 3, "n": 4}`}}},
		turn{Calls: []modeltest.Call{call("pay", `{"n": 5}`)}, Finish: "length"},
		turn{},
		turn{Calls: slices.Repeat([]modeltest.Call{call("nothing", `{}`)}, 1000)},
	)
	results := strings.Split(strings.TrimSpace(h.ctl("send", "ada", "go", "--wait")), "\n")[1:]
	each(t, results[:13], "no tool", "not a JSON object", "not a JSON object", "do not fit", "do not fit", "not a JSON object",
		`{"got":{"n":1}}`, "made already", "has this id", `{"got":{}}`, "[cut: 500000 bytes in all]", "made already", `{"got":{"n":4}}`)
	if contains(t, results[len(results)-1], "at most 16 calls"); len(results[10]) > 1<<10 || len(results) != 13+17 {
		t.Errorf("there are %d results, and one has %d bytes", len(results), len(results[10]))
	}
	h.handled(`pay {"n":1}`, `peek {}`, `peek {"do":"big"}`, `peek {"n":4}`)
	var ids []string
	for _, m := range h.requests()[5].Messages {
		if slices.Contains(ids, m.CallID) {
			t.Errorf("the model is shown the id %s twice", m.CallID)
		} else if m.CallID != "" {
			ids = append(ids, m.CallID)
		}
	}

	h.play(turn{Refusal: "No.", Calls: []modeltest.Call{call("pay", `{"n": 6}`)}})
	h.givesUp("the model declined")
	h.declare(`grants: [inbox], tools: {` + peekAndPay + `}`)
	h.ctl("reload")
	each(t, h.results(call("pay", `{"n": 7}`), call("peek", `{}`), call("memory_recall", `{"query": "x"}`)), "no tool", "no tool", "no tool")
	if last := h.model.Requests()[len(h.model.Requests())-1]; strings.Contains(last, `"tools"`) {
		t.Errorf("with no tools, the request is %s", last)
	}
	h.handled(`pay {"n":1}`, `peek {}`, `peek {"do":"big"}`, `peek {"n":4}`)
}

func TestAnApprovalEndsTheRunAndItsDecisionResumesIt(t *testing.T) {
	h := startNative(t, `inbox: {max_attempts: 1}, tools: {`+peekAndPay+`}`)
	h.play(turn{Calls: []modeltest.Call{call("peek", `{}`), call("pay", `{"n": 1}`), call("pay", `{"n": 2}`)}})
	id := h.id("send", "ada", "pay both")
	first := h.pending()
	h.parked(id, "approval/"+first.ID)
	if h.awaitState("ada", "idle"); len(h.processes()) > 0 || string(first.Action) != `{"arguments":{"n":1},"type":"tool.pay"}` {
		t.Errorf("while %s waits there are %d processes", first.Action, len(h.processes()))
	}
	h.end(syscall.SIGKILL)
	h.start()
	h.ctl("approvals", "approve", first.ID)
	h.ctl("approvals", "deny", h.pending().ID, "too dear")
	each(t, strings.Split(h.replyTo(id), "\n")[1:], `"got"`, `{"got":{"n":1}}`, "is denied (too dear)")
	h.handled(`peek {}`, `pay {"n":1}`)
	if len(h.requests()) != 2 || len(h.events("entity.cooling", "ada")) > 0 {
		t.Errorf("the model was asked %d times, or a wait counted as a failure", len(h.requests()))
	}
}

func TestAKilledRunResumesAndRepeatsNoEffect(t *testing.T) {
	h := startNative(t, `policy: {rules: [{action: "*", decision: allow}]}, budgets: [{unit: tokens, limit: 100000}], tools: {`+peekAndPay+`}`)
	h.write("hold", "")
	thinking, killed := make(chan struct{}), make(chan struct{})
	first := sync.OnceFunc(func() { close(thinking); <-killed })
	h.script(func(c conversation) turn {
		switch len(c.Said("tool")) {
		case 0:
			return turn{Calls: []modeltest.Call{call("pay", `{"n": 1}`), call("mail_send", `{"to": "owner", "body": "paid"}`)}}
		case 2:
			first()
			return calls("pay", `{"do": "hold"}`)
		}
		return turn{Text: c.Said("tool")[2]}
	})
	id := h.id("send", "ada", "pay")
	<-thinking
	check(t, identify(t, h.pid("ada")).Signal(syscall.SIGKILL))
	close(killed)
	eventually(t, "the second call is under way", func() bool { return strings.Contains(h.read("calls"), "hold") })
	check(t, identify(t, h.pid("ada")).Signal(syscall.SIGKILL))
	h.parked(id, "effect/")
	effect := h.awaitEvents("effect.unknown", "ada", 1)[0]
	got(h.rig.SettleEffect(t.Context(), decode[client.Created](t, effect.Data).ID, client.EffectOutcome{State: "done", Receipt: []byte(`"by phone"`)})).must(t)
	contains(t, h.replyTo(id), "by phone")
	h.handled(`pay {"n":1}`, `pay {"do":"hold"}`)
	h.outcomes("ada", "failed", "failed", "waiting", "succeeded")
	open := got(h.rig.Reservations(t.Context(), client.RecordQuery{State: "reserved"})).must(t).Reservations
	if mail := h.texts("owner", "mail"); len(mail) != 1 || len(h.requests()) != 4 || len(open) > 0 {
		t.Errorf("the owner has %q, the model was asked %d times, and %d reservations are open", mail, len(h.requests()), len(open))
	}
}

func TestTheLoopIsBoundedAndGoesOnWhenItIsAskedAgain(t *testing.T) {
	h := startNative(t, `loop: {max_turns: 3}, tools: {`+peekAndPay+`}`)
	h.play(calls("peek", `{"n": 1}`), calls("peek", `{"n": 2}`), calls("peek", `{"n": 3}`), calls("peek", `{"n": 4}`))
	h.givesUp("loop.max_turns")
	h.handled(`peek {"n":1}`, `peek {"n":2}`, `peek {"n":3}`)
	h.ctl("inbox", "requeue", got(h.rig.Inbox(t.Context(), client.InboxQuery{Entity: "ada", Dead: true})).must(t).Messages[0].ID)
	h.outcomes("ada", "gave_up", "succeeded")
	h.handled(`peek {"n":1}`, `peek {"n":2}`, `peek {"n":3}`, `peek {"n":4}`)

	asks := func(keys string, want int, then func()) {
		t.Helper()
		before := len(h.requests())
		h.declare(keys)
		h.ctl("reload")
		if then(); len(h.requests())-before != want {
			t.Errorf("with %s the model was asked %d times, want %d", keys, len(h.requests())-before, want)
		}
	}
	asks(`loop: {max_tokens: 200}`, 2, func() { h.givesUp("loop.max_tokens") })
	asks(`budgets: [{unit: tokens, limit: 0}]`, 0, func() { h.givesUp("no model was called") })
	asks(`loop: {max_context: 4KiB}, context_bytes: off, instructions: `+strings.Repeat("x", 4000), 0, func() { h.givesUp("loop.max_context") })
	awayFromMidnight()
	asks(`loop: {reply_tokens: 16}, budgets: [{unit: tokens, limit: 5000, per: month}]`, 0, func() {
		got(h.rig.Reserve(t.Context(), client.Spending{Entity: "ada", Money: client.Money{Amount: 4990, Unit: "tokens"}})).must(t)
		h.parked(h.id("send", "ada", "go"), "time")
	})
	asks(`prices: {input: 10000, output: 0}, caps: {usd_per_month: 1.5}`, 2, func() {
		h.id("send", "ada", "go")
		h.awaitState("ada", "held")
	})
}

func TestALongConversationIsSummarisedByTheModelOfThatRole(t *testing.T) {
	h := startNative(t, `loop: {max_context: 8KiB, max_turns: 30}, context_bytes: off, tools: {`+peekAndPay+`},
		model: [{url: $MODEL, name: tiny, roles: [reply]}, {url: $MODEL, name: small, roles: [summarise]}]`)
	h.script(func(c conversation) turn {
		if c.Model == "small" {
			return turn{Text: "I have peeked a lot."}
		} else if len(h.requests()) > 12 {
			return turn{Text: c.Said("user")[0]}
		}
		return calls("peek", `{"do": "big"}`)
	})
	contains(t, h.ctl("send", "ada", "go", "--wait"), "> I have peeked a lot.")
	for i, c := range h.requests() {
		if size := len(strings.Join(slices.Concat(c.Said("system"), c.Said("user"), c.Said("tool")), "")); size > 8<<10 {
			t.Errorf("request %d has %d bytes", i, size)
		}
	}
}

func TestModelsAreTriedInOrderAndAnOutageLosesNoWork(t *testing.T) {
	h := newNative(t)
	second := modeltest.New(t)
	h.write("key", "sk-the-key-of-the-second\n")
	h.declare(`inbox: {max_attempts: 1}, capabilities: [{name: model, within: 1s, probe: {model: on, every: 100ms}}],
		model: [{url: $MODEL, name: tiny, timeout: 200ms}, {url: ` + second.URL + `, name: tiny, key_file: key}]`)
	h.start()
	down := func(conversation) turn { return turn{Err: errors.New("down")} }
	h.script(func(c conversation) turn {
		<-t.Context().Done()
		return down(c)
	})
	second.SetTurns(func(conversation) turn { return turn{Text: "from the second"} })
	for range 2 {
		contains(t, h.ctl("send", "ada", "go", "--wait"), "from the second")
	}
	if len(h.requests()) > 1 {
		t.Errorf("the model that failed was asked %d times", len(h.requests()))
	}
	h.model.Unlisted.Store(true)
	h.awaitGauge("ada", "model", "1")
	second.Unlisted.Store(true)
	h.awaitGauge("ada", "model", "0")

	second.SetTurns(down)
	id := h.id("send", "ada", "go")
	contains(t, h.awaitState("ada", "held").Reason, "no model of account ada answers")
	second.SetTurns(func(conversation) turn { return turn{Text: "back"} })
	h.ctl("accounts", "resume", "ada")
	contains(t, h.replyTo(id), "back")
}

func jsonOf(t *testing.T, format string, texts ...string) string {
	quoted := make([]any, len(texts))
	for i, text := range texts {
		quoted[i] = got(json.Marshal(text)).must(t)
	}
	return fmt.Sprintf(format, quoted...)
}

func TestAWriteThatHasBegunOutlastsItsMailsExpiryAndAChangeOfItsTool(t *testing.T) {
	h := startNative(t, `tools: {`+peekAndPay+`}`)
	h.play(turn{Calls: []modeltest.Call{call("pay", `{"do": "die"}`), call("pay", `{"n": 2}`)}})
	id, expiry := h.id("send", "ada", "go", "--expires-in", "8s"), time.After(8*time.Second)
	h.ctl("approvals", "approve", h.pending().ID)
	h.parked(id, "effect/")
	h.declare(`tools: {http: [{name: pay, description: x, command: [toolbox, http], cost: {argument: n, unit: eur}, schema: {type: object, required: [n]}}]}`)
	h.ctl("reload")
	<-expiry
	h.ctl("effects", "settle", got(h.rig.Effects(t.Context(), client.RecordQuery{}, "")).must(t).Effects[0].ID, "done")
	p := h.pending()
	h.parked(id, "approval/")
	h.declare(`tools: {http: [{name: pay, description: x, class: read, command: [toolbox, http], schema: {type: object}}]}`)
	h.ctl("reload")
	h.ctl("approvals", "deny", p.ID)
	each(t, strings.Split(h.replyTo(id), "\n")[1:], "It is done.", "is denied")
	h.handled(`pay {"do":"die"}`)
}

func TestACallThatIsCutShortIsChargedInFull(t *testing.T) {
	h := newNative(t)
	free := modeltest.New(t)
	free.SetTurns(func(conversation) turn { return turn{Text: "from the free one"} })
	h.script(func(conversation) turn {
		<-t.Context().Done()
		return turn{}
	})
	h.declare(`budgets: [{unit: usd, limit: 5}], loop: {reply_tokens: 1000},
		model: [{url: $MODEL, name: dear, timeout: 1s, prices: {input: 0, output: 1000}}, {url: ` + free.URL + `, name: tiny}]`)
	h.start()
	contains(t, h.ctl("send", "ada", "go", "--wait"), "from the free one")
	if job, used := h.jobs("ada", 1)[0], got(h.rig.Budgets(t.Context(), "ada", client.Page{})).must(t).Budgets[0].Used; job.CostUSD != nil || used != 1 {
		t.Errorf("%v usd are used, and the job is %+v", used, job)
	}
}
