package mcp

import (
	"context"
	"encoding/json"
	"maps"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"

	"github.com/rs/zerolog"
	"pgregory.net/rapid"

	"github.com/rig/rig/rigd/client"
)

func checkFields[In input](t *testing.T, tl tool[In]) {
	t.Helper()
	named := strings.Fields(verbField + " " + tl.shared)
	for _, v := range tl.verbs {
		named = append(named, strings.Fields(v.needs+" "+v.takes)...)
	}
	slices.Sort(named)
	if named, has := slices.Compact(named), slices.Sorted(maps.Keys(tl.schema().Properties)); !slices.Equal(named, has) {
		t.Errorf("the verbs of %s name %v, and its schema has %v", tl.name, named, has)
	}
	if n := len(tl.description()); n > 2048 { // some clients cut it there
		t.Errorf("the description of %s has %d bytes", tl.name, n)
	}
}

func TestVerbsAndSchemasNameTheSameFields(t *testing.T) {
	checkFields(t, memoryWrite())
	checkFields(t, memoryRecall())
	checkFields(t, memoryForget())
	checkFields(t, look())
	checkFields(t, mail())
	checkFields(t, task())
	checkFields(t, lock())
	checkFields(t, action())
	checkFields(t, budget())
	checkFields(t, prove())
}

func TestACutResultKeepsEveryReceiptAndItsPartsMakeUpTheRest(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var page client.Messages
		for range rapid.IntRange(1, maxItems).Draw(t, "messages") {
			unit := rapid.SampledFrom([]string{"a", "é", "語", "\x01", `"`, "<\n"}).Draw(t, "unit")
			page.Messages = append(page.Messages, client.Message{Body: strings.Repeat(unit, rapid.IntRange(0, 20_000).Draw(t, "length")), Receipt: strings.Repeat("r", 64)})
		}
		whole, _ := answer(page, nil)
		texts := whole.bounded()
		var shown client.Messages
		if err := json.Unmarshal([]byte(texts[0]), &shown); err != nil || len(texts[0]) > maxResultBytes || len(shown.Messages) != len(page.Messages) {
			t.Fatalf("%d bytes show %d messages: %v", len(texts[0]), len(shown.Messages), err)
		}
		for i, m := range shown.Messages {
			if cut := m.Body != page.Messages[i].Body; m.Receipt != page.Messages[i].Receipt || cut && (len(texts) != 2 || !strings.HasSuffix(m.Body, " bytes in all]")) {
				t.Fatalf("message %d is shown as %.200v", i, m)
			}
		}
		whole, _ = answer(client.Messages{Messages: page.Messages[:1]}, nil)
		for body := ""; ; {
			var p piece
			text, err := whole.part("/messages/0/body", len(body))
			if err != nil || len(text) > maxResultBytes || json.Unmarshal([]byte(text), &p) != nil {
				t.Fatalf("a part of %d bytes: %v", len(text), err)
			}
			if body += p.Text; p.NextOffset == 0 && body == page.Messages[0].Body {
				return
			} else if p.NextOffset != len(body) {
				t.Fatalf("after %d bytes the next offset is %d", len(body), p.NextOffset)
			}
		}
	})
}

func TestAWideValueIsCutAsOneAndLeavesTheClaim(t *testing.T) {
	wide := json.RawMessage("[" + strings.Repeat("1,", maxResultBytes) + "1]")
	for _, whole := range []result{
		must(answer(client.Claim{Task: client.Task{Checkpoint: wide}, Claim: "kept"}, nil)),
		must(answer(client.Task{Result: wide, Trace: "kept"}, nil)),
	} {
		if text := whole.bounded()[0]; len(text) > maxResultBytes || !json.Valid([]byte(text)) || !strings.Contains(text, `"kept"`) {
			t.Errorf("it ends %s", text[len(text)-200:])
		}
	}
}

func must(r result, _ error) result { return r }

func TestAPanicInTheAPIFailsOneCallAndNotTheDaemon(t *testing.T) {
	server := New(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) }), zerolog.Nop())
	if _, err := look().call(&visit{server: server}, []byte(`{"do": "inbox"}`)); err == nil || !strings.Contains(err.Error(), "outcome is unknown") {
		t.Errorf("the call ended with %v", err)
	}
}

func TestANoticeCancelsOnlyTheOneCallThatItCanMean(t *testing.T) {
	var c calls
	start := func(id callID) (context.Context, func()) {
		ctx, cancel := context.WithCancel(t.Context())
		return ctx, c.add(id, cancel)
	}
	id := callID{"ada", "1"}
	first, _ := start(id)
	second, remove := start(id)
	other, _ := start(callID{"bob", "1"})
	if c.cancel(id); first.Err() != nil || second.Err() != nil {
		t.Error("it guessed")
	}
	remove()
	if c.cancel(id); first.Err() == nil || other.Err() != nil {
		t.Errorf("the calls ended with %v and %v", first.Err(), other.Err())
	}
}

func TestOnlyAPageOfTheDaemonItselfMayCall(t *testing.T) {
	for _, c := range []struct {
		url, from, origin string
		allowed           bool
	}{
		{"http://127.0.0.1:7420", "127.0.0.1:9", "", true},
		{"http://[::1]:7420", "[::1]:9", "", true},
		{"http://localhost:7420", "127.0.0.1:9", "http://localhost:7420", true},
		{"http://rigd", "@", "", true},
		{"https://alpha.example:7443", "127.0.0.1:9", "", true},
		{"https://alpha.example:7443", "192.0.2.1:9", "https://other.example", false},
		{"http://localhost:7420", "127.0.0.1:9", "http://localhost:3000", false},
		{"http://localhost:7420", "127.0.0.1:9", "null", false},
		{"http://rebound.example:7420", "127.0.0.1:9", "http://rebound.example:7420", false},
	} {
		r := httptest.NewRequestWithContext(t.Context(), http.MethodPost, c.url+"/mcp", nil)
		if r.RemoteAddr = c.from; c.origin != "" {
			r.Header.Set("Origin", c.origin)
		}
		if err := CheckOrigin(r); (err == nil) != c.allowed {
			t.Errorf("%+v: %v", c, err)
		}
	}
}
