package integration

import (
	"bufio"
	"bytes"
	"context"
	"crypto/rand"
	"fmt"
	"io"
	"net"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/rig/rig/rigd/client"
)

// crowdedHost has the entity calm, and a0 to a9. Its rigd has no race detector, whose memory would be measured too.
func crowdedHost(t *testing.T) *host {
	t.Helper()
	var files syscall.Rlimit
	if check(t, syscall.Getrlimit(syscall.RLIMIT_NOFILE, &files)); files.Cur < 16_000 {
		t.Skip("this takes 16,000 descriptors")
	}
	config := "defaults: {mode: external}\nentities:\n- name: calm\n"
	for i := range 10 {
		config += fmt.Sprintf("- name: a%d\n", i)
	}
	h := newHost(t, config)
	h.program = binary("plain/rigd")
	h.start()
	return h
}

// begin opens a connection and sends what may be only the start of a request.
func (h *host) begin(format string, args ...any) net.Conn {
	h.t.Helper()
	conn := got(net.Dial("tcp", h.ip+":27420")).must(h.t)
	h.t.Cleanup(func() { _ = conn.Close() })
	check(h.t, conn.SetDeadline(time.Now().Add(patience)))
	got(fmt.Fprintf(conn, format, args...)).must(h.t)
	return conn
}

const postHead = "POST %s HTTP/1.1\r\nHost: localhost\r\nAuthorization: Bearer %s\r\nContent-Length: %d\r\n\r\n%s"

func answerOn(t *testing.T, conn net.Conn) response {
	t.Helper()
	answer, err := http.ReadResponse(bufio.NewReader(conn), nil)
	check(t, err)
	defer answer.Body.Close()
	return response{answer.StatusCode, answer.Header, string(got(io.ReadAll(answer.Body)).must(t))}
}

// servesCalm checks that a newcomer can write, search and get mail, and that rigd is within a size meanwhile.
func (h *host) servesCalm(maxMiB int64) {
	h.t.Helper()
	ctx, cancel := context.WithTimeout(h.t.Context(), patience)
	defer cancel()
	began := time.Now()
	calm, text := h.as("calm"), fmt.Sprint("n", time.Now().UnixNano())
	got(calm.Remember(ctx, client.NewMemory{Text: text})).must(h.t)
	got(calm.Send(ctx, client.NewMessage{To: "calm", Body: text})).must(h.t)
	found, mail := got(calm.Recall(ctx, client.MemoryQuery{Text: text})).must(h.t).Memories, got(calm.Receive(ctx, client.Pickup{})).must(h.t)
	if len(found) == 0 || len(mail) != 1 {
		h.t.Errorf("calm finds %v, and gets %v", found, mail)
	}
	size := identify(h.t, h.daemon.Process.Pid).RSS >> 20
	if h.t.Logf("calm was served in %s, and rigd has %d MiB", time.Since(began).Round(time.Millisecond), size); size > maxMiB {
		h.t.Errorf("that is over %d", maxMiB)
	}
}

func TestTwoThousandLongPollsWaitCheaplyAndAreEachWoken(t *testing.T) {
	h := crowdedHost(t)
	const each, poll = 200, `{"wait": "5m", "thread": "%d"}`
	var polls []net.Conn
	for i := range 10 {
		token := h.token(client.NewToken{Entity: fmt.Sprint("a", i)}).Token
		for thread := range each {
			body := fmt.Sprintf(poll, thread)
			polls = append(polls, h.begin(postHead, "/v1/inbox/receive", token, len(body), body))
		}
	}
	eventually(t, "they all wait", func() bool {
		var goroutines int
		_, line, _ := strings.Cut(h.send("", "GET /metrics", "").body, "\ngo_goroutines ")
		_, _ = fmt.Sscan(line, &goroutines)
		return goroutines > 2*len(polls) // net/http has two for each
	})
	h.servesCalm(200)
	for n := 0; n < len(polls); n += 97 {
		got(h.rig.Send(t.Context(), client.NewMessage{To: fmt.Sprint("a", n/each), Thread: fmt.Sprint(n % each), Body: fmt.Sprint("for ", n)})).must(t)
		contains(t, answerOn(t, polls[n]).body, fmt.Sprintf(`"for %d"`, n))
	}
}

func TestSlowClientsKeepNobodyOut(t *testing.T) {
	h := crowdedHost(t)
	const poll = `{"wait": "5m"}`
	token := h.token(client.NewToken{Entity: "a0"}).Token
	waiting := h.begin(postHead, "/v1/inbox/receive", token, len(poll), poll)
	h.servesCalm(100)
	for range 3000 { // together more than a listener takes
		h.begin("")
		h.begin("GET /healthz HTTP/1.1\r\nHost: local")
		h.begin(postHead, "/v1/memories", "no-token", 1000, "{")
	}
	h.servesCalm(400)
	got(h.rig.Send(t.Context(), client.NewMessage{To: "a0", Body: "still there"})).must(t)
	contains(t, answerOn(t, waiting).body, "still there")

	for range 32 {
		h.begin(postHead, "/v1/memories", token, 1<<20, "{")
	}
	eventually(t, "its slow bodies have used the token's room up", func() bool {
		h.begin(postHead, "/v1/memories", token, 1<<20, "{") // the last probe may have had the room that one of them needed
		return h.send(token, "POST /v1/memories", "{}"+strings.Repeat(" ", 1<<20-2)).status == http.StatusTooManyRequests
	})
	h.servesCalm(400)
}

// flood makes a request and drops the reply, which would cost the race detector more to decode than rigd to make.
func (h *host) flood(ctx context.Context, via *http.Transport, token, route string, body []byte) (status int, err error) {
	method, path, _ := strings.Cut(route, " ")
	request, err := http.NewRequestWithContext(ctx, method, h.url+path, bytes.NewReader(body))
	if err != nil {
		return 0, err
	}
	request.Header = http.Header{"Authorization": {"Bearer " + token}, "Idempotency-Key": {rand.Text()}}
	answer, err := via.RoundTrip(request)
	if err != nil {
		return 0, err
	}
	defer answer.Body.Close()
	_, err = io.Copy(io.Discard, answer.Body)
	return answer.StatusCode, err
}

func TestAnAgentThatFloodsIsRefusedWhileTheOthersAreServed(t *testing.T) {
	h := crowdedHost(t)
	token, via, large := h.token(client.NewToken{Entity: "a0"}).Token, h.transport(), strings.Repeat("many words ", 5000)
	defer via.CloseIdleConnections()
	requests := []struct {
		route string
		body  []byte
	}{
		{"POST /v1/memories", fmt.Appendf(nil, `{"text": %q}`, large)},
		{"GET /v1/memories?q=many+words", nil},
		{"POST /v1/messages", fmt.Appendf(nil, `{"to": "a1", "body": %q}`, large)},
	}
	ctx, stop := context.WithCancel(t.Context())
	var floods sync.WaitGroup
	defer floods.Wait()
	defer stop()
	var served, refused atomic.Int64
	for i := range 400 {
		floods.Go(func() {
			for r := requests[i%len(requests)]; ctx.Err() == nil; {
				switch status, err := h.flood(ctx, via, token, r.route, r.body); {
				case err == nil && status < http.StatusMultipleChoices:
					served.Add(1)
				case err == nil && status == http.StatusTooManyRequests:
					refused.Add(1)
					time.Sleep(100 * time.Millisecond) // or the test itself would have the machine
				case ctx.Err() == nil:
					t.Errorf("%s gives the flooder %d, %v", r.route, status, err)
					return
				}
			}
		})
	}
	eventually(t, "the flood is on", func() bool { return served.Load() > 300 && refused.Load() > 0 })
	for range 3 {
		h.servesCalm(300)
	}
}

func TestAClientThatSendsEverythingBeforeItReadsGetsItsRefusal(t *testing.T) {
	h := startHost(t, "entities: [{name: ada, mode: external}, {name: bob, mode: external}]")
	ada, body := h.token(client.NewToken{Entity: "ada"}).Token, strings.Repeat(" ", 32<<20) // more than the sockets hold
	for _, r := range []struct {
		path, token string
		status      int
	}{
		{"/v1/memories", ada, 413},
		{"/v1/attachments", ada, 413},
		{"/v1/memories/import", "no-token", 401},
		{"/v1/memories/import?entity=bob", ada, 403},
		{"/v1/nowhere", ada, 404},
		{"/mcp", "no-token", 401},
		{"/hooks/ada/none", "no-secret", 401},
	} {
		if answer := answerOn(t, h.begin(postHead, r.path, r.token, len(body), body)); answer.status != r.status {
			t.Errorf("%s: %d %s", r.path, answer.status, answer.body)
		}
	}
}

func TestDeepNestingIsRefusedWhereverItComes(t *testing.T) {
	h := startHost(t, "entities: [{name: ada, mode: external}]")
	const depth = 100_000
	lists, owner := strings.Repeat("[", depth)+strings.Repeat("]", depth), h.read("data/owner.token")
	for _, r := range [][2]string{
		{"/v1/approvals", `{"entity": "ada", "action": {"a": ` + lists + `}}`},
		{"/mcp", `{"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": ` + lists + `}`},
		{"/v1/specs", `{"text": "entities: ` + lists + `"}`},
		{"/v1/specs", `{"text": "` + strings.Repeat("- ", depth) + `"}`},
		{"/v1/memories/import?entity=ada", `{"text": "x", "tags": ` + lists + `}`},
	} {
		answer := h.send(owner, "POST "+r[0], r[1])
		if refusal := answer.status/100 == 4 || strings.Contains(answer.body, `"refused":1`); !refusal || len(answer.body) > 2000 || !strings.Contains(answer.body, "deep") && !strings.Contains(answer.body, "depth") {
			t.Errorf("%s: %d %.300s", r[0], answer.status, answer.body)
		}
	}
	got(h.rig.Recall(t.Context(), client.MemoryQuery{Entity: "ada", Text: strings.Repeat("(", 500) + "x"})).must(t)
}
