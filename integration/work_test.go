package integration

import (
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/rig/rig/rigd/client"
)

func TestAnExternalEntityNeedsOnlyAToken(t *testing.T) {
	h := startHost(t, `entities: [{name: laptop, mode: external, capabilities: [{name: work, within: 1h}]}]`)
	if i := h.instance("laptop"); i.State != "unknown" || i.LastSeen != nil || i.PID != nil {
		t.Errorf("before its first call it is %+v", i)
	}
	laptop := h.client(h.ctl("tokens", "create", "--entity", "laptop"))
	var answering sync.WaitGroup
	answering.Go(func() {
		mail, err := laptop.Receive(t.Context(), client.Pickup{Wait: client.Duration(patience)})
		for _, m := range mail {
			_, sendErr := laptop.Send(t.Context(), client.NewMessage{To: m.From, Thread: m.Thread, Body: strings.ToUpper(m.Body)})
			_, writeErr := laptop.Remember(t.Context(), client.NewMemory{Text: "was asked: " + m.Body})
			err = errors.Join(sendErr, writeErr, laptop.Prove(t.Context(), "work"), laptop.Acknowledge(t.Context(), client.Receipts{Receipts: []string{m.Receipt}}))
		}
		if err != nil {
			t.Error(err)
		}
	})
	if reply := h.ctl("send", "laptop", "it's", "foo-bar; --", "--wait"); reply != "IT'S FOO-BAR; --\n" {
		t.Errorf("the reply is %q", reply)
	}
	answering.Wait()
	h.end(syscall.SIGTERM)
	h.start()
	contains(t, h.ctl("memory", "search", "laptop", `it's "foo-bar`), "was asked")
	contains(t, h.ctl("status"), "idle", "last seen")
	contains(t, h.ctl("inbox", "laptop")+h.ctl("inbox"), "No mail.\nNo mail.")
	h.awaitGauge("laptop", "work", "1")
}

func TestMailThatKillsItsReaderBecomesADeadLetter(t *testing.T) {
	h := startHost(t, `
entities:
  - name: frail
    command: '[ -e mended ] || { rigctl inbox receive --wait 5m; exit 1; }; exec puppet'
    inbox: {max_attempts: 3, redeliver_after: 1h}
    restart: {cooldown: 0s}`)
	o := h.run("rigctl", "send", "frail", "poison", "--wait")
	if contains(t, o.err, "in 3 attempts", "dead letter"); o.status != 1 {
		t.Errorf("rigctl exited with %d", o.status)
	}
	h.write("mended", "")
	h.ctl("restart", "frail")
	dead := decode[client.Messages](t, []byte(h.ctl("inbox", "frail", "--dead", "--json"))).Messages
	if len(dead) != 1 || h.storedMetric("rig_inbox_dead_letters", "frail") != "1" {
		t.Fatalf("the dead letters are %+v", dead)
	}
	h.ctl("inbox", "requeue", dead[0].ID)
	contains(t, h.ctl("inbox", "receive", "frail"), "attempt 1", "    poison")
}

// The writers keep their own record, and the daemon is killed under them again and again.
func TestWritesAndBridgedEventsSurviveCrashesExactlyOnce(t *testing.T) {
	h := startHost(t, `
bridge: [{events: [entity.exited, memory.written], topic: audit}]
entities:
  - {name: ada, mode: external}
  - {name: crasher, command: "sleep 0.05; exit 3", restart: {cooldown: 0s, limit: 10000}}`)
	ada := h.as("ada")
	ada.Patience = patience
	var mu sync.Mutex
	var acknowledged []string
	written := func() int { mu.Lock(); defer mu.Unlock(); return len(acknowledged) }
	stop := make(chan struct{})
	var writers sync.WaitGroup
	for range 4 {
		writers.Go(func() {
			for {
				id, err := ada.Remember(t.Context(), client.NewMemory{Text: "a write"})
				if err != nil {
					t.Error(err)
					return
				}
				mu.Lock()
				acknowledged = append(acknowledged, id)
				mu.Unlock()
				select {
				case <-stop:
					return
				case <-time.After(5 * time.Millisecond):
				}
			}
		})
	}
	for range 4 {
		before := written()
		eventually(t, "some more writes are acknowledged", func() bool { return written() > before+30 })
		h.end(syscall.SIGKILL)
		h.start()
	}
	close(stop)
	writers.Wait()
	h.ctl("stop", "crasher")

	var stored, happened, posted []string
	for _, e := range h.events("memory.written", "") {
		stored, happened = append(stored, decode[client.Created](t, e.Data).ID), append(happened, e.ID)
	}
	if count := got(ada.Usage(t.Context(), "")).must(t).Tiers["episodic"].Count; !sameSet(stored, acknowledged) || int(count) != len(stored) {
		t.Errorf("%d writes were acknowledged; %d are stored, with %d events", len(acknowledged), count, len(stored))
	}
	exits := h.events("entity.exited", "")
	for _, e := range exits {
		happened = append(happened, e.ID)
	}
	if runs := h.runs("crasher"); len(exits) != len(runs) || slices.ContainsFunc(runs[:len(runs)-1], func(r client.Run) bool { return r.ExitCode == nil || *r.ExitCode != 3 }) {
		t.Errorf("%d runs left %d events, or an exit status was lost: %+v", len(runs), len(exits), runs)
	}
	query := client.PostQuery{}
	eventually(t, "the bridge catches up", func() bool {
		page := got(h.rig.Posts(t.Context(), "audit", query)).must(t)
		for _, p := range page.Posts {
			posted, query.After = append(posted, p.Event.ID), p.ID
		}
		return len(page.Posts) == 0 && len(posted) >= len(happened)
	})
	if !sameSet(posted, happened) {
		t.Errorf("%d events became %d posts", len(happened), len(posted))
	}
}

func sameSet(a, b []string) bool {
	return slices.Equal(slices.Sorted(slices.Values(a)), slices.Sorted(slices.Values(b)))
}

func TestOtherMachinesAreServedOverTLSAndNeedAToken(t *testing.T) {
	t.Parallel()
	h := newHost(t, "tls: {listen: '$IP:27443', cert_file: cert.pem, key_file: key.pem}\nentities: []")
	contains(t, h.run("rigd", "--check").err, "tls.cert_file", "cert.pem")
	h.writeCertificate()
	h.start()
	roots := x509.NewCertPool()
	roots.AppendCertsFromPEM([]byte(h.read("cert.pem")))
	remote := &http.Client{Transport: &http.Transport{DisableKeepAlives: true, TLSClientConfig: &tls.Config{RootCAs: roots}}}
	for token, want := range map[string]int{"": 401, h.token(client.NewToken{Role: "watcher", Name: "prometheus"}).Token: 200} {
		request := got(http.NewRequestWithContext(t.Context(), http.MethodGet, fmt.Sprintf("https://%s:27443/metrics", h.ip), nil)).must(t)
		request.Header.Set("Authorization", "Bearer "+token)
		answer, err := remote.Do(request)
		check(t, err)
		if check(t, answer.Body.Close()); answer.StatusCode != want {
			t.Errorf("a scrape with the token %q got %d", token, answer.StatusCode)
		}
	}
}
