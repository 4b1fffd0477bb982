package alert

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/rig/rig/configs"
	"github.com/rig/rig/rigd/client"
)

// reporter is a fleet that has nothing but reports.
type reporter struct{ Fleet }

func (reporter) ReportSince(_ context.Context, since time.Time) (client.Report, error) {
	return client.Report{Since: since, Until: time.Now()}, nil
}

func TestReportsLeaveNoGapThroughAFailureAndARestart(t *testing.T) {
	synctest.Test(t, func(t *testing.T) { // its clock starts at midnight on 1 January
		var spans []string
		var saved []byte
		var failure error
		var failures int
		start := func() *Alerter {
			a := &Alerter{Save: func(book []byte) bool { saved = book; return true }, Failing: func(client.Receiver) { failures++ }}
			if saved != nil && a.Load(saved) != nil {
				t.Fatal("the saved book cannot be loaded")
			}
			a.Configure(configs.Notices{Report: &configs.Report{Cron: "0 8 * * *"}}, []Receiver{{Name: "r", Send: func(_ context.Context, n Notice) error {
				if failure == nil {
					spans = append(spans, n.Report.Since.UTC().Format("2.15")+"-"+n.Report.Until.UTC().Format("2.15"))
				}
				return failure
			}}})
			return a
		}
		run := func(a *Alerter, hours int) int {
			for range hours {
				a.Deliver(t.Context(), reporter{})
				time.Sleep(time.Hour)
				synctest.Wait()
			}
			return failures
		}
		a := start()
		run(a, 24)
		if failure = errors.New("down"); run(a, 12) != 1 {
			t.Error("a receiver's failure is not told exactly once")
		}
		failure = nil
		run(a, 1)
		time.Sleep(72 * time.Hour)
		run(start(), 2)
		if is := strings.Join(spans, " "); is != "1.00-1.08 1.08-2.12 2.12-5.13" {
			t.Errorf("the reports were of %s", is)
		}
	})
}

func TestACommandThatHangsIsEndedWithItsChildren(t *testing.T) {
	dir := t.TempDir()
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	pipe := filepath.Join(dir, "pipe")
	if err := exec.Command("mkfifo", pipe).Run(); err != nil {
		t.Skip("there is no mkfifo")
	}
	ended := make(chan error)
	go func() {
		ended <- command(configs.Receiver{Command: []string{"sh", "-c", "sleep 600 > pipe & wait"}, Dir: configs.Path(dir)})(ctx, Notice{})
	}()
	held, err := os.Open(pipe) // it returns once the child has the other end, and reads empty once the child is gone
	if err != nil {
		t.Fatal(err)
	}
	defer held.Close()
	cancel()
	if _, err := io.ReadAll(held); err != nil || <-ended == nil {
		t.Errorf("it counts as delivered, or its child was not seen to end: %v", err)
	}
}

func TestAReceiverThatHangsHoldsUpNoOther(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var a Alerter
		var tries, told int
		a.Configure(configs.Notices{Repeat: configs.Duration(time.Second)}, []Receiver{
			{Name: "deaf", Send: func(ctx context.Context, _ Notice) error { tries++; <-ctx.Done(); return ctx.Err() }},
			{Name: "sound", Send: func(context.Context, Notice) error { told++; return nil }},
		})
		a.Change(func(b *Book) { b.Observe([]client.Symptom{symptom("a")}, time.Now(), 0) })
		began := time.Now()
		for range 10 {
			a.Deliver(t.Context(), nil)
			time.Sleep(time.Second)
		}
		took := time.Since(began)
		if a.Wait(); tries != 1 || told != 10 || took != 10*time.Second {
			t.Errorf("in %s one was tried %d times, and the other told %d", took, tries, told)
		}
	})
}

func TestOnlyABookIsLoadedAsOne(t *testing.T) {
	empty, _ := json.Marshal(Book{})
	for text, isBook := range map[string]bool{string(empty): true, `{"mine": 1}`: false, `{"entries": {}}`: false, `null`: false} {
		if err := new(Alerter).Load([]byte(text)); (err == nil) != isBook {
			t.Errorf("%s: %v", text, err)
		}
	}
}

func TestAWebhookThatHangsUpIsSaidTo(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) }))
	defer server.Close()
	if err := call(t.Context(), http.MethodGet, server.URL, "", nil); err == nil || !strings.Contains(err.Error(), "closed the connection") {
		t.Errorf("the error is %v", err)
	}
}

func TestAWebhooksAnswerIsNotQuoted(t *testing.T) {
	for _, answer := range []string{"%s\r\n", "HTTP/1.1 200 OK\r\n%s\r\n\r\n", "HTTP/1.1 302 Found\r\nLocation: :%s\r\n\r\n"} {
		server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if conn, _, err := http.NewResponseController(w).Hijack(); err == nil {
				_, _ = fmt.Fprintf(conn, answer, r.URL)
				_ = conn.Close()
			}
		}))
		if err := call(t.Context(), http.MethodGet, server.URL+"/hush", "", nil); err == nil || strings.Contains(err.Error(), "hush") {
			t.Errorf("for %q the error is %v", answer, err)
		}
		server.Close()
	}
}
