package store_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/rig/rig/internal/fault"
	"github.com/rig/rig/internal/store"
	"github.com/rig/rig/internal/store/storetest"
)

func TestLostAnswersDoNotRepeatWrites(t *testing.T) {
	target, err := url.Parse(engines.Follower(t))
	must(t, err)
	var writes, lost atomic.Int32
	transport := &http.Transport{}
	defer transport.CloseIdleConnections()
	proxy := httputil.NewSingleHostReverseProxy(target)
	proxy.Transport, proxy.ErrorLog = transport, log.New(io.Discard, "", 0)
	proxy.ModifyResponse = func(r *http.Response) error {
		if r.Request.URL.Path == "/db/execute" && writes.Add(1)%3 == 0 {
			lost.Add(1)
			return errors.New("dropped")
		}
		return nil
	}
	server := httptest.NewServer(proxy)
	defer server.Close()
	s := storetest.Rqlite(t, server.URL, notes())

	together(4, func(writer int) {
		for i := range 10 {
			if err := s.Commit(t.Context(), note(fmt.Sprint(writer, i))); err != nil {
				t.Error(err)
			}
		}
	})
	if got := texts(t, s); len(got) != 40 || lost.Load() == 0 {
		t.Errorf("%d rows for 40 writes, with %d answers lost", len(got), lost.Load())
	}
}

// A scrape that has run out of time on a dead node still makes its other queries. They must not lead back to that node.
func TestACallerWithoutTimeDoesNotChangeTheNode(t *testing.T) {
	var asked atomic.Int32
	broken := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		asked.Add(1)
		w.WriteHeader(http.StatusBadGateway)
	}))
	defer broken.Close()
	s, err := store.OpenRqlite("test", storetest.At(broken.URL, engines.Follower(t)))
	must(t, err)
	defer s.Close()
	read := func(ctx context.Context) error {
		_, err := store.Value[int](ctx, s, store.Local, store.SQL(`SELECT 1`))
		return err
	}
	must(t, read(store.Patiently(t.Context())))
	before := asked.Load()

	late, cancel := context.WithDeadline(t.Context(), time.Now())
	defer cancel()
	if read(late) == nil {
		t.Error("a read succeeded after its deadline")
	}
	if must(t, read(store.Patiently(t.Context()))); before == 0 || asked.Load() != before {
		t.Errorf("the broken node was asked %d times, and then %d more", before, asked.Load()-before)
	}
}

func TestCallersWithLittleTimeLeaveASilentNode(t *testing.T) {
	silent, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	defer silent.Close()
	s, err := store.OpenRqlite("test", storetest.At("http://"+silent.Addr().String(), engines.Follower(t)))
	must(t, err)
	defer s.Close()
	for range 20 {
		brief, cancel := context.WithTimeout(t.Context(), 250*time.Millisecond)
		_, err = store.Value[int](brief, s, store.Local, store.SQL(`SELECT 1`))
		if cancel(); err == nil {
			break
		}
	}
	must(t, err)
}

func TestTheServerDoesNotRewriteSQL(t *testing.T) {
	s := storetest.Rqlite(t, engines.Follower(t))
	must(t, s.Commit(t.Context(), store.SQL(`CREATE TABLE kept (time INTEGER, at TEXT DEFAULT (date('now'))) STRICT`)))
	got, err := store.Value[string](t.Context(), s, store.Current, store.SQL(`SELECT sql FROM sqlite_schema WHERE name = 'kept'`))
	if err != nil || !strings.HasSuffix(got, "(date('now'))) STRICT") {
		t.Errorf("got %q, %v", got, err)
	}
}

func TestErrorsDoNotShowThePassword(t *testing.T) {
	_, err := store.OpenRqlite("test", storetest.At("http://rig:hunter2@bad host"))
	if err == nil || strings.Contains(err.Error(), "hunter2") {
		t.Errorf("got %v", err)
	}
	s, err := store.OpenRqlite("test", storetest.At("http://rig:hunter2@"+storetest.Loopback()+":24001"))
	must(t, err)
	defer s.Close()
	if err := s.Commit(t.Context(), note("a")); fault.KindOf(err) != fault.Unavailable || strings.Contains(err.Error(), "hunter2") {
		t.Errorf("got %v", err)
	}
}
