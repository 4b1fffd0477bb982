package botapi_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/rig/rig/internal/botapi"
	"github.com/rig/rig/internal/botapi/bottest"
)

func open(t *testing.T) (*botapi.Bot, *bottest.Server) {
	t.Parallel()
	server := bottest.New(t)
	bot, err := botapi.Open(server.URL, server.TokenFile)
	if err != nil {
		t.Fatal(err)
	}
	return bot, server
}

func TestALongTextArrivesWholeAndAtAPaceThatIsNotRefused(t *testing.T) {
	bot, server := open(t)
	text := strings.Repeat("😀", 6*botapi.MaxText/2-1) + "*_"
	if err := bot.Send(t.Context(), 1, text, botapi.Button{Label: "Seen", Data: "ack:"}); err != nil {
		t.Fatal(err)
	}
	got, messages := "", server.Messages(1, "")
	for i, m := range messages {
		if got += m.Text; (len(m.Buttons) > 0) != (i == len(messages)-1) || m.Previewed {
			t.Errorf("part %d has the buttons %v, previewed: %v", i, m.Buttons, m.Previewed)
		}
	}
	if got != text || len(server.Calls()) != 6 {
		t.Errorf("%d of %d bytes arrived, in %d calls", len(got), len(text), len(server.Calls()))
	}
}

func TestSplitLosesNothing(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		text, limit := rapid.StringOf(rapid.RuneFrom([]rune("a é😀\n"))).Draw(t, "text"), rapid.IntRange(2, 20).Draw(t, "limit")
		parts := botapi.Split(text, limit)
		for _, part := range parts {
			if n := botapi.Length(part); n == 0 || n > limit {
				t.Fatalf("the part %q has the length %d", part, n)
			}
		}
		if strings.Join(parts, "") != text {
			t.Fatalf("the parts are %q", parts)
		}
	})
}

func TestAStyleCoversExactlyItsSpan(t *testing.T) {
	bot, server := open(t)
	if _, err := bot.Post(t.Context(), 1, botapi.Draft{Spans: []botapi.Span{{Text: "😀\n"}, {Style: botapi.Quoted, Text: "</b>😀"}, {Text: "\nend"}}}); err != nil {
		t.Fatal(err)
	}
	if got := server.Await(1, "end").Styled["blockquote"]; got != "</b>😀" {
		t.Errorf("the quote is %q", got)
	}
}

func TestRetryAfterIsObeyed(t *testing.T) {
	bot, server := open(t)
	var refused atomic.Bool
	server.Script(func(c bottest.Call) *bottest.Refusal {
		if c.Chat == 2 {
			return bottest.Flood(3600)
		}
		if !refused.Swap(true) {
			return bottest.Flood(2)
		}
		return nil
	})
	if err := bot.Send(t.Context(), 1, "hello"); err != nil {
		t.Fatal(err)
	}
	if calls := server.Calls(); len(calls) != 2 || calls[1].At.Sub(calls[0].At) < 2*time.Second {
		t.Errorf("the calls were %+v", calls)
	}
	for range 2 {
		if err := bot.Send(t.Context(), 2, "hello"); botapi.Code(err) != http.StatusTooManyRequests {
			t.Errorf("a chat that is held for an hour: %v", err)
		}
	}
	if calls := server.Calls(); len(calls) != 3 {
		t.Errorf("a held chat was called again: %+v", calls)
	}
}

func TestNoErrorHoldsTheToken(t *testing.T) {
	bot, server := open(t)
	for name, handler := range map[string]http.HandlerFunc{
		"quoted in a refusal": func(w http.ResponseWriter, r *http.Request) {
			w.WriteHeader(http.StatusBadRequest)
			fmt.Fprintf(w, `{"description": %q}`, r.URL.Path)
		},
		"quoted in a page": func(w http.ResponseWriter, r *http.Request) { fmt.Fprint(w, r.URL.Path) },
		"redirected": func(w http.ResponseWriter, r *http.Request) {
			http.Redirect(w, r, server.URL+r.URL.Path, http.StatusTemporaryRedirect)
		},
		"hung up on": func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) },
	} {
		other := httptest.NewServer(handler)
		bot, _ := botapi.Open(other.URL, server.TokenFile)
		if err := bot.Send(t.Context(), 1, "hello"); err == nil || strings.Contains(err.Error(), bottest.Secret) {
			t.Errorf("%s: %v", name, err)
		}
		other.Close()
	}
	_, err := botapi.Open(server.URL, "/etc/rig/4242:"+bottest.Secret)
	if shown := fmt.Sprintf("%v %+v", err, bot); err == nil || strings.Contains(shown, bottest.Secret) {
		t.Error(shown)
	}
}

func TestOpenReadsATokenAsEditorsSaveIt(t *testing.T) {
	first, server := open(t)
	for text, good := range map[string]bool{"\ufeff4242:" + bottest.Secret + " \r\n\r\n": true, "": false, bottest.Secret: false, "1:a/../b": false, "1:a\n2:b": false} {
		if err := os.WriteFile(server.TokenFile, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
		if bot, err := botapi.Open(server.URL, server.TokenFile); good != (err == nil) || good && !bot.Same(first) {
			t.Errorf("%q: %v", text, err)
		}
	}
}

func TestTheTokenTravelsOnlyByTLSOrLoopback(t *testing.T) {
	for url, good := range map[string]bool{
		"https://bots.example": true, "http://127.0.0.1:8081/": true, "http://[::1]:8081": true, "http://localhost": true,
		"http://bots.example": false, "http://127.0.0.1.example": false, "bots.example": false, "https://a:b@bots.example": false, "https://bots.example/?": false, "": false,
	} {
		if err := botapi.CheckURL(url); good != (err == nil) {
			t.Errorf("%q: %v", url, err)
		}
	}
}
