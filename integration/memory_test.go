package integration

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/rig/rig/internal/model/modeltest"
	"github.com/rig/rig/rigd/client"
)

func (h *host) memory(args ...string) string {
	h.t.Helper()
	return strings.TrimSpace(h.ctl(append([]string{"memory"}, args...)...))
}

func (h *host) recall(q client.MemoryQuery) []client.Memory {
	h.t.Helper()
	return got(h.rig.Recall(h.t.Context(), q)).must(h.t).Memories
}

func TestARunsMemoriesAreRedactedAttributedAndCanBeUndone(t *testing.T) {
	t.Parallel()
	h := newHost(t, `
loom: {spaces: [{name: team}]}
entities:
  - name: ada
    secrets: {DOOR: door}
    grants: [default, "space.read:team", "space.write:team"]
    command: |
      rigctl memory add ada "the door opens to $DOOR, and I am $RIG_TOKEN"
      rigctl memory add space:team the price is 0 --tier semantic --key price
      rigctl memory handoff ada go on at page 3
      rigctl memory context ada door price >context; echo $RIG_RUN >done; exec sleep 600
  - {name: bob, mode: external}`)
	h.write("door", "open sesame\n")
	h.start()
	first := h.awaitLine("done")
	contains(t, h.read("context"), "## Hand-off", "> go on at page 3", "opens to [secret], and I am [secret]", "in space:team")
	refused(t, got(h.as("bob").Recall(t.Context(), client.MemoryQuery{Entity: client.Space("team")})).err, 403, "space.read:team")
	h.fails("rigctl memory add space:teem x", `did you mean "team"`)

	price := h.memory("add", "space:team", "the price is 7", "--tier", "semantic", "--key", "price")
	check(t, os.Remove(h.path("done")))
	h.ctl("restart", "ada")
	second := h.awaitLine("done")
	contains(t, h.memory("history", price), first, second, "superseded")
	contains(t, h.memory("undo", second), "Removed 3 memories")
	if found := h.recall(client.MemoryQuery{Entity: "ada", Text: "price"}); len(found) != 1 || found[0].ID != price || h.memory("handoff", "ada") != "go on at page 3" {
		t.Errorf("after the undo there is %+v", found)
	}
}

func TestOptingInToPrivateContextMakesLogsTheOwners(t *testing.T) {
	const spec = `entities: [{name: ada, command: "echo hello; exec sleep 600", memory: {private_in_context: %t}}]`
	h := startHost(t, fmt.Sprintf(spec, false))
	operator := h.client(h.token(client.NewToken{Role: "operator", Name: "on-call"}).Token)
	id := h.memory("add", "ada", "a confidence", "--private", "--pinned")
	if events := fmt.Sprintf("%s", got(operator.Events(t.Context(), client.EventQuery{})).must(t).Events); strings.Contains(events, id) || h.memory("context", "ada") != "" {
		t.Errorf("the context has it, or an operator sees it in %s", events)
	}
	reading, ended := make(chan struct{}), make(chan error)
	go func() {
		started := sync.OnceFunc(func() { close(reading) })
		ended <- operator.Logs(t.Context(), "ada", client.LogQuery{Follow: true}, func(client.LogLine) error { started(); return nil })
	}()
	<-reading
	h.configure(fmt.Sprintf(spec, true))
	if h.ctl("reload"); <-ended == nil {
		t.Error("the operator's stream ended as if it were whole")
	}
	refused(t, operator.Logs(t.Context(), "ada", client.LogQuery{}, nil), 403, "private_in_context")
	contains(t, h.memory("context", "ada")+h.ctl("logs", "ada"), "a confidence", "hello")
	if made := got(operator.Context(t.Context(), client.ContextQuery{Entity: "ada"})).must(t); made.Text != "" {
		t.Errorf("an operator's context is %q", made.Text)
	}
	h.configure(fmt.Sprintf(spec, false))
	h.end(syscall.SIGTERM)
	h.start()
	refused(t, operator.Logs(t.Context(), "ada", client.LogQuery{}, nil), 403, "has or had")
}

func TestImportAndExportThroughRigctl(t *testing.T) {
	h := startHost(t, pair)
	h.write("notes/MEMORY.md", "\uFEFF# Suppliers\r\n\r\n- Acme ships on Fridays #supplier\r\n- Bolt Co is closed\r\n")
	h.write("notes/2026-01-02.md", "Ordered nuts.\n")
	contains(t, h.memory("import", "ada", "notes")+h.memory("import", "ada", "notes"), "Added 3 memories; 0 there", "Added 0 memories; 3 there")

	large := `{"text": "` + strings.Repeat("a ", 300_000) + `"}` + "\n"
	h.write("lines.jsonl", `{"text": "good"}`+"\n"+`{"text": "cut`+"\n"+`{"text": "x", "privat": true}`+"\n"+large+large)
	o := h.run("rigctl", "memory", "import", "ada", "lines.jsonl")
	if contains(t, o.out+o.err, "Added 3", "lines.jsonl:2: ", `lines.jsonl:3: unknown field "privat"`, "2 could not"); o.status != 1 {
		t.Errorf("the exit status is %d", o.status)
	}

	acme := h.recall(client.MemoryQuery{Entity: "ada", Tag: "supplier"})[0].ID
	cites := h.memory("correct", h.memory("add", "ada", "order on Monday", "--source", acme), "order on Thursday")
	h.memory("export", "ada", "--vault", "vault")
	contains(t, h.read("vault/memories/"+acme+".md"), "[[", cites)
	contains(t, h.read("vault/tags/supplier.md"), acme)
	h.fails("rigctl memory import ada vault", "view")

	h.memory("export", "ada", "all.jsonl")
	h.fails("rigctl memory erase ada", "--yes")
	contains(t, h.memory("erase", "ada", "--yes"), "Erased 8 memories")
	if files := h.read("data/shared.db") + h.read("data/shared.db-wal"); strings.Contains(files, "Thursday") || strings.Contains(files, "Acme") {
		t.Error("erased text is still in the store's files")
	}
	if h.memory("import", "ada", "all.jsonl"); h.memory("export", "ada")+"\n" != h.read("all.jsonl") {
		t.Error("the export does not import back whole")
	}
}

func TestConsolidationResumesAfterACrashAndRecallTurnsHybrid(t *testing.T) {
	model, stalled := modeltest.New(t), make(chan struct{})
	var calls atomic.Int64
	model.SetChat(func(_, _ string) (string, error) {
		if calls.Add(1) == 2 {
			close(stalled)
			<-t.Context().Done()
			return "", errors.New("too late")
		}
		return `{"summary": "A ride.", "facts": ["Ann owns a car."]}`, nil
	})
	model.SetEmbed(func(text string) ([]float32, error) {
		if strings.Contains(text, "car") || strings.Contains(text, "automobile") {
			return []float32{1, 0}, nil
		}
		return []float32{0, 1}, nil
	})
	h := startHost(t, fmt.Sprintf(`
loom: {every: 100ms, model: {url: '%s', name: tiny}, embeddings: {url: '%[1]s', name: tiny}}
entities: [{name: ada, mode: external, memory: {consolidate: {after: 100ms}}}]`, model.URL))
	got(h.rig.Import(t.Context(), "ada", strings.NewReader(`{"text": "one", "conversation": "a"} {"text": "two", "conversation": "b"} {"text": "three", "conversation": "c"}`))).must(t)
	<-stalled
	h.end(syscall.SIGKILL)
	h.start()
	h.awaitEvents("memory.condensed", "ada", 3)
	var cited []string
	for _, m := range h.recall(client.MemoryQuery{Entity: "ada", Tier: client.Summary}) {
		cited = append(cited, m.Sources...)
	}
	if slices.Sort(cited); len(cited) != 3 || len(slices.Compact(cited)) != 3 {
		t.Errorf("the summaries cite %v", cited)
	}
	proposal, _, _ := strings.Cut(h.memory("proposals", "ada"), ",")
	h.memory("accept", proposal)
	eventually(t, "a paraphrase is found", func() bool { return strings.Contains(h.memory("search", "ada", "automobile", "--explain"), "meaning") })
	contains(t, h.send("", "GET /metrics", "").body, "rig_memory_unembedded")
}

func TestFleetSharesSpacesOneBudgetAndOneConsolidator(t *testing.T) {
	mostlyWaits(t)
	f := newFleet(t, 1)
	alpha := f.add("alpha", `entities: [{name: ada, mode: external, grants: [default, "space.write:team"]}]`)
	beta := f.add("beta", "loom: {max_bytes: 1000, spaces: [{name: team, memory: {consolidate: off}}]}\nentities: []")
	f.start()
	beta.awaitKnown("ada")
	eventually(t, "alpha knows the space", func() bool { return got(alpha.rig.Usage(t.Context(), "space:team")).err == nil })
	alpha.memory("add", "ada", "Met Ann.")
	done := got(beta.rig.Consolidate(t.Context(), client.Consolidation{Entity: "ada", OlderThan: new(client.Duration(time.Millisecond))})).must(t)
	if events := alpha.events("memory.condensed", "ada"); done.Summaries != 1 || events[0].Host != "alpha" {
		t.Errorf("%+v, by %+v", done, events)
	}
	var writers sync.WaitGroup
	for i := range 40 {
		writers.Go(func() {
			rig := f.hosts[i%2].rig
			_, err := rig.Remember(t.Context(), client.NewMemory{Entity: "space:team", Text: fmt.Sprintf("%100d", i)})
			if usage, readErr := rig.Usage(t.Context(), "ada"); errors.Join(err, readErr) != nil || usage.Store.Bytes > 1000 || usage.Tiers["summary"].Count != 1 {
				t.Errorf("%v, %v, %+v", err, readErr, usage)
			}
		})
	}
	writers.Wait()
	if u := got(alpha.rig.Usage(t.Context(), "space:team")).must(t).Tiers["episodic"]; u.Count != 9 || u.Evicted != 31 {
		t.Errorf("%+v", u)
	}
}
