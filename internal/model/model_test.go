package model

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"
	"unicode/utf8"

	"go.uber.org/goleak"

	"github.com/rig/rig/internal/model/modeltest"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// private stands for all that an error must not repeat.
const private = "PRIVATE"

func serve(t *testing.T, handler http.HandlerFunc) Endpoint {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		_, _ = io.Copy(io.Discard, r.Body) // closing with it unread would reset the connection
		handler(w, r)
	}))
	t.Cleanup(server.Close)
	return Endpoint{URL: server.URL + "/v1", Name: "tiny"}
}

func replying(t *testing.T, body string) Endpoint {
	return serve(t, func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, body) })
}

func chat(ctx context.Context, e Endpoint) error {
	reply, err := e.Complete(ctx, Ask(private, private))
	if flaw := reply.Flaw(); err == nil && flaw != nil {
		return e.failed("chat", flaw)
	}
	return err
}

func wantError(t *testing.T, err error, cause string) {
	t.Helper()
	text := fmt.Sprint(err)
	if !strings.Contains(text, cause) || !strings.Contains(text, `model "tiny`) || strings.Contains(text, private) ||
		len(text) > 300 || !utf8.ValidString(text) || strings.Contains(text, "\x00") {
		t.Errorf("got %q; want a short, clean error with %q", text, cause)
	}
}

func TestScriptedCalls(t *testing.T) {
	server := modeltest.New(t)
	e := Endpoint{URL: server.URL, Name: "tiny"}
	wantError(t, chat(t.Context(), e), "HTTP 500")
	server.SetChat(func(system, user string) (string, error) { return system + "|" + user, nil })
	server.SetEmbed(func(text string) ([]float32, error) {
		if text == "" {
			return nil, modeltest.ErrRefused
		}
		return []float32{float32(len(text)), 0.1}, nil
	})
	var calls sync.WaitGroup
	for range 4 {
		calls.Go(func() {
			if got, err := e.Complete(t.Context(), Ask("a", "é")); got.Text != "a|é" || err != nil {
				t.Errorf("the reply is %q, %v", got.Text, err)
			}
		})
	}
	calls.Wait()
	if got, err := e.Embed(t.Context(), []string{"a", "bb"}); !reflect.DeepEqual(got, [][]float32{{1, 0.1}, {2, 0.1}}) {
		t.Errorf("Embed = %v, %v", got, err)
	}
	if _, err := e.Embed(t.Context(), []string{""}); !Refused(err) {
		t.Errorf("%v is not a refusal", err)
	}
	if got, err := e.Embed(t.Context(), nil); got != nil || err != nil {
		t.Errorf("Embed of nothing = %v, %v", got, err)
	}
	if seen := server.Requests(); len(seen) != 7 || strings.Contains(seen[0], "temperature") || !strings.Contains(seen[5], `"encoding_format":"float"`) {
		t.Errorf("requests: %q", seen)
	}
}

func TestUnusableChatReplies(t *testing.T) {
	for body, cause := range map[string]string{
		private: "not the JSON", `null`: "no message", `{"choices":[]}`: "no message",
		`{"choices":[{"message":{"content":" "}}]}`:                                "no text",
		`{"choices":[{"message":{"content":{"a":1}}}]}`:                            "cannot be read",
		`{"choices":[{"message":{"refusal":"PRIVATE"}}]}`:                          "declined",
		`{"choices":[{"finish_reason":"length","message":{"content":"PRIVATE"}}]}`: "cut off",
		strings.Repeat(" ", maxReplyBytes+1):                                       "larger than",
	} {
		wantError(t, chat(t.Context(), replying(t, body)), cause)
	}
}

func TestVectorsAreOrderedAndChecked(t *testing.T) {
	embed := func(second string) ([][]float32, error) {
		return replying(t, `{"data":[{"index":1,"embedding":[2]}`+second+`]}`).Embed(t.Context(), []string{private, private})
	}
	if got, err := embed(`,{"index":0,"embedding":[1]}`); !reflect.DeepEqual(got, [][]float32{{1}, {2}}) {
		t.Errorf("Embed = %v, %v", got, err)
	}
	for second, cause := range map[string]string{
		``: "1 vectors for 2", `,{"index":1,"embedding":[1]}`: "repeated", `,{"index":2,"embedding":[1]}`: "out of range",
		`,{"index":0,"embedding":[]}`: "0 dimensions", `,{"index":0,"embedding":[1,2]}`: "differ",
		`,{"index":0,"embedding":[1e39]}`: "not the JSON", `,{"index":0,"embedding":["PRIVATE"]}`: "not the JSON",
		`,{"index":0,"embedding":[` + strings.Repeat("1,", MaxDimensions) + `1]}`: "8193 dimensions",
	} {
		_, err := embed(second)
		wantError(t, err, cause)
	}
}

func TestABadRequestBlamesToolsOnlyIfItHadSome(t *testing.T) {
	e := serve(t, func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusBadRequest) })
	for _, tools := range [][]Tool{nil, {{Name: "look", Schema: []byte(`{}`)}}} {
		_, err := e.Complete(t.Context(), Request{Tools: tools})
		if !Refused(err) || strings.Contains(err.Error(), "may take no tools") != (tools != nil) {
			t.Errorf("with %d tools: %v", len(tools), err)
		}
	}
}

func TestAStatusIsNeitherRetriedNorFollowed(t *testing.T) {
	for code, refused := range map[int]bool{307: false, 400: true, 401: false, 404: false, 413: true, 422: true, 429: false, 503: false} {
		var requests atomic.Int32
		err := chat(t.Context(), serve(t, func(w http.ResponseWriter, _ *http.Request) {
			requests.Add(1)
			w.Header().Set("Location", "/"+private)
			http.Error(w, private, code)
		}))
		wantError(t, err, fmt.Sprint("HTTP ", code))
		if Refused(err) != refused || requests.Load() != 1 {
			t.Errorf("%d: refused %t after %d requests", code, Refused(err), requests.Load())
		}
	}
}

func TestTheKeyComesOnlyFromItsFile(t *testing.T) {
	for _, name := range []string{"API_KEY", "ADMIN_KEY", "ORG_ID", "PROJECT_ID"} {
		t.Setenv("OPENAI_"+name, "ambient")
	}
	t.Setenv("OPENAI_BASE_URL", modeltest.New(t).URL)
	headers := make(chan http.Header, 1)
	e := serve(t, func(_ http.ResponseWriter, r *http.Request) { headers <- r.Header })
	sends := func(want ...string) {
		t.Helper()
		wantError(t, chat(t.Context(), e), "not the JSON")
		select {
		case h := <-headers:
			if !reflect.DeepEqual(h["Authorization"], want) || strings.Contains(fmt.Sprint(h), "ambient") {
				t.Errorf("got %v; want authorization %q", h, want)
			}
		default:
			t.Error("no request came")
		}
	}
	sends()
	e.KeyFile = filepath.Join(t.TempDir(), private)
	wantError(t, chat(t.Context(), e), "key file: no such file")
	write := func(text string) {
		if err := os.WriteFile(e.KeyFile, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	for _, key := range []string{private, "rotated"} {
		write(key + "\r\n")
		sends("Bearer " + key)
	}
	write(private + "\n" + private)
	wantError(t, chat(t.Context(), e), "one line")
}

func TestConnectionFailures(t *testing.T) {
	secure := httptest.NewUnstartedServer(nil)
	secure.Config.ErrorLog = log.New(io.Discard, "", 0)
	secure.StartTLS()
	defer secure.Close()
	garbled := serve(t, func(w http.ResponseWriter, _ *http.Request) {
		if conn, _, err := http.NewResponseController(w).Hijack(); err == nil {
			_, _ = io.WriteString(conn, private+"\r\n\r\n")
			conn.Close()
		}
	}).URL
	closed, err := net.Listen("tcp", "127.0.0.99:0") // where no other test can be given its port
	if err != nil {
		t.Fatal(err)
	}
	closed.Close()
	plain := replying(t, "").URL
	for address, cause := range map[string]string{
		"http://" + closed.Addr().String(): "connection refused", secure.URL: "certificate", garbled: "speak HTTP", "::" + private: "not an HTTP URL",
		strings.Replace(plain, "http", "https", 1):             "speak TLS",
		strings.Replace(garbled, "//", "//bo:"+private+"@", 1): "password",
	} {
		wantError(t, chat(t.Context(), Endpoint{URL: address, Name: "tiny\x00\xff" + strings.Repeat("y", 500)}), cause)
	}
}

func TestASilentEndpointIsLeft(t *testing.T) {
	e := serve(t, func(_ http.ResponseWriter, r *http.Request) {
		<-r.Context().Done()
	})
	e.Timeout = 50 * time.Millisecond
	wantError(t, chat(t.Context(), e), "no reply within 50ms")
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if err := chat(ctx, e); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v after cancelling", err)
	}
}

func TestArgumentsAsAnObjectAndContentInPartsAreRead(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		_, _ = io.WriteString(w, `{"choices": [{"message": {"content": [{"type": "text", "text": "a"}, {"type": "text", "text": "b"}],
			"tool_calls": [{"function": {"name": "f", "arguments": {"arguments": {"n": "1"}}}}, {"function": {"name": "g", "arguments": "{}"}}]}}]}`)
	}))
	defer server.Close()
	reply, err := Endpoint{URL: server.URL, Name: "tiny"}.Complete(t.Context(), Ask("a", "b"))
	if err != nil || reply.Text != "ab" || len(reply.Calls) != 2 || reply.Calls[0].Arguments != `{"arguments": {"n": "1"}}` || reply.Calls[1].Arguments != "{}" {
		t.Errorf("got %+v and %v", reply, err)
	}
}
