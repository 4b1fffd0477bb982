package integration

import (
	"errors"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"

	"github.com/rig/rig/rigd/client"
)

const (
	ping = `{"jsonrpc": "2.0", "id": 9, "method": "ping"}`
	// question waits for its reply, and the inbox shows that it does.
	question = `{"do": "send", "to": "bob", "body": "well?", "wait": "5m"}`
)

func (h *host) awaitQuestions(n int) (asked []client.Message) {
	h.t.Helper()
	eventually(h.t, "bob is asked", func() bool {
		asked = got(h.rig.Inbox(h.t.Context(), client.InboxQuery{Entity: "bob"})).must(h.t).Messages
		return len(asked) == n
	})
	return asked
}

func TestTheMCPEndpointNeedsATokenAndKeepsTheAPIsLimits(t *testing.T) {
	h := startColleagues(t)
	ada := h.tokenOf("ada")
	for _, c := range []struct {
		response
		status int
		part   string
	}{
		{h.rpc(ada, ping), 200, `"result"`},
		{h.rpc("", ping), 401, "no token"},
		{h.rpc("wrong", ping), 401, "not known"},
		{h.rpc(ada, ping, "Origin", "https://other.example"), 403, "other.example"},
		{h.send(ada, "GET /mcp", ""), 405, "POST"},
		{h.rpc(ada, ping, "Mcp-Session-Id", "from-another-life"), 200, `"result"`},
		{h.rpc(ada, ping, "Mcp-Protocol-Version", "1999-01-01"), 400, "2025-11-25"},
		{h.rpc(ada, `{"jsonrpc": "2.0", "id": 1, "method": "dance"}`), 200, "-32601"},
		{h.rpc(ada, toolCall(1, "approve", `{}`)), 200, "unknown tool"},
		{h.rpc(ada, "["+ping+"]"), 400, "JSON object"},
		{h.rpc(ada, toolCall(1, "memory_write", `{"text": "a", "text": "b"}`)), 400, "duplicate"},
		{h.rpc(ada, toolCall(1, "memory_write", `{"text": "`+strings.Repeat("a", 1<<20)+`"}`)), 413, "1MiB"},
	} {
		if c.response.status != c.status || !strings.Contains(c.body, c.part) || c.header.Get("Mcp-Session-Id") != "" {
			t.Errorf("want %d with %q, got %+v", c.status, c.part, c.response)
		}
	}

	ended := make(chan response)
	go func() { ended <- h.rpc(ada, toolCall(5, "mail", question)) }()
	h.awaitQuestions(1)
	h.rpc(ada, cancellation(5))
	contains(t, (<-ended).body, `"isError":true`)
}

func TestRigctlMCPAnswersOutOfOrderAndCancels(t *testing.T) {
	h := startColleagues(t)
	p := h.pipe("unix://"+h.path("data/rigd.sock"), h.tokenOf("ada"))
	p.say(`{"jsonrpc": "2.0", "id": "a", "method": "initialize", "params": {"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": {"name": "test", "version": "1"}}}`)
	contains(t, p.hear(), `"id":"a"`, `"protocolVersion":"2025-06-18"`, `"name":"rig"`)
	p.say(`{"jsonrpc": "2.0", "method": "notifications/initialized"}`)
	p.say(toolCall(1, "mail", question))
	h.awaitQuestions(1)
	for _, c := range [][2]string{
		{ping, `"id":9`},
		{toolCall(1, "look", `{}`), "under way"},
		{"hello", "-32700"},
		{"[" + ping + "]", "-32600"},
		{toolCall(2, "memory_write", `{"text": "`+strings.Repeat("a", 1<<20)+`"}`), "1MiB"},
		{`{"jsonrpc": "2.0", "id": 3, "method": "ping", "params": {"_meta": {"io.modelcontextprotocol/protocolVersion": "2099-01-01"}}}`, `"error"`},
	} {
		p.say(c[0])
		contains(t, p.hear(), c[1])
	}
	p.say(cancellation(1))
	eventually(t, "the daemon has dropped the call", func() bool { return h.metric("rig_http_requests_total", `"503"`) == "1" })
	p.say(ping)
	if rest := p.end(); strings.Count(rest, "\n") != 1 || !strings.Contains(rest, `"id":9`) {
		t.Errorf("its last words were %q", rest)
	}
}

func TestMCPClientsOutlastRestartsOfTheDaemon(t *testing.T) {
	h := startColleagues(t)
	token := h.tokenOf("ada")
	direct, relayed, p := h.overHTTP(token), h.overStdio(token), h.pipe(h.url, token)
	direct.call("memory_write", `{"text": "from before"}`)
	for i, signal := range []syscall.Signal{syscall.SIGTERM, syscall.SIGKILL} {
		p.say(toolCall(1, "mail", question))
		asked := h.awaitQuestions(i + 1)[i]
		h.end(signal)
		p.say(toolCall(2, "memory_write", `{"text": "from meanwhile"}`))
		h.start()
		contains(t, p.hear(), `"id":2`, `{\"id\":`)
		got(h.as("bob").Send(t.Context(), client.NewMessage{ReplyTo: asked.ID, Body: "still here"})).must(t)
		contains(t, p.hear(), `"id":1`, "still here")
		h.awaitQuestions(i + 1)
		contains(t, direct.call("memory_recall", `{}`), "from before")
		if n := strings.Count(relayed.call("memory_recall", `{}`), "from meanwhile"); n != i+1 {
			t.Errorf("%d writes left %d memories", i+1, n)
		}
	}
	p.end()
}

func TestRigctlMCPWritesOnceWhenAReplyIsLost(t *testing.T) {
	h := startColleagues(t)
	var replies atomic.Int32
	proxy := httputil.NewSingleHostReverseProxy(got(url.Parse(h.url)).must(t))
	proxy.Transport = h.transport()
	proxy.ErrorHandler = func(http.ResponseWriter, *http.Request, error) { panic(http.ErrAbortHandler) }
	proxy.ModifyResponse = func(*http.Response) error {
		if replies.Add(1) <= 2 {
			return errors.New("lost")
		}
		return nil
	}
	lossy := httptest.NewServer(proxy)
	defer lossy.Close()
	p := h.pipe(lossy.URL, h.tokenOf("ada"))
	p.say(toolCall(1, "memory_write", `{"text": "only once"}`))
	answer := p.hear()
	if stored := got(h.rig.Recall(t.Context(), client.MemoryQuery{Entity: "ada"})).must(t).Memories; len(stored) != 1 || !strings.Contains(answer, stored[0].ID) {
		t.Errorf("it answered %s, and Loom has %+v", answer, stored)
	}
}
