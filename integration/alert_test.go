package integration

import (
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"

	"github.com/rig/rig/internal/botapi/bottest"
	"github.com/rig/rig/rigd/client"
)

const quickAlerts = "every: 100ms, for: 0s, group: 0s"

type notice struct {
	From             string
	Firing, Resolved []client.Alert
}

// pager is a webhook at /hook, and takes heartbeats at /beat.
type pager struct {
	t   *testing.T
	url string

	mu      sync.Mutex
	notices []notice
	beats   int
	broken  bool
}

func newPager(t *testing.T) *pager {
	p := &pager{t: t}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		var n notice
		body, _ := io.ReadAll(r.Body)
		p.mu.Lock()
		defer p.mu.Unlock()
		switch {
		case r.URL.Path == "/beat":
			p.beats++
		case p.broken:
			http.Redirect(w, r, "/beat", http.StatusFound)
		case json.Unmarshal(body, &n) == nil:
			p.notices = append(p.notices, n)
		}
	}))
	t.Cleanup(server.Close)
	p.url = server.URL
	return p
}

// told returns the senders of the notices that had an alert, written as "+KIND NAME" if it fired and "-KIND NAME" if it was over.
func (p *pager) told(what string) (senders []string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, n := range p.notices {
		if slices.ContainsFunc(map[byte][]client.Alert{'+': n.Firing, '-': n.Resolved}[what[0]], func(a client.Alert) bool {
			return what[1:] == strings.TrimSpace(a.Kind+" "+cmp.Or(a.Entity, a.Host))
		}) {
			senders = append(senders, n.From)
		}
	}
	return senders
}

func (p *pager) await(what string, times int) {
	p.t.Helper()
	eventually(p.t, fmt.Sprintf("the webhook has had %q %d times", what, times), func() bool { return len(p.told(what)) >= times })
}

func (p *pager) beaten() int {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.beats
}

func (p *pager) awaitBeats(more int) {
	p.t.Helper()
	before := p.beaten()
	eventually(p.t, "heartbeats arrive", func() bool { return p.beaten() >= before+more })
}

func (p *pager) breaks(broken bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.broken = broken
}

// alert waits for that of an entity's lost capability.
func (h *host) alert(entity string) (found client.Alert) {
	const kind = "capability_down"
	h.t.Helper()
	eventually(h.t, "an alert fires for "+kind+" "+entity, func() bool {
		list, _ := h.rig.Alerts(h.t.Context())
		i := slices.IndexFunc(list.Alerts, func(a client.Alert) bool { return a.Kind == kind && a.Entity == entity })
		if i >= 0 {
			found = list.Alerts[i]
		}
		return i >= 0
	})
	return found
}

const twoSilent = `
entities:
  - {name: ada, mode: external, capabilities: [{name: fetch, within: 1h}, {name: brief, within: 1h, needs: [fetch]}]}
  - {name: bob, mode: external, capabilities: [{name: fetch, within: 1h}]}`

func TestAnAlertIsRepeatedUntilAcknowledgedAndOutlastsARestart(t *testing.T) {
	p := newPager(t)
	h := startHost(t, `alerts: {`+quickAlerts+`, repeat: 200ms, to: [{webhook: "`+p.url+`/hook"}, {command: 'cat >> notices; echo "$RIG_TITLE" > title'}]}`+twoSilent)
	p.await("+capability_down ada", 3)
	eventually(t, "the command has it too", func() bool { return strings.Contains(h.read("title"), "Rig on alpha: ") })
	contains(t, h.read("notices"), "ada/fetch on alpha is unproven: never proven")
	if strings.Contains(h.read("notices"), "ada/brief") {
		t.Error("what follows from another alert has one of its own")
	}
	contains(t, h.ctl("alerts", "ack", h.alert("ada").ID), "Acknowledged 1 alert.")
	h.fails("rigctl alerts ack nothing", "no alert")
	h.end(syscall.SIGKILL)
	h.start()
	// Bob's repeats are the clock.
	p.await("+capability_down bob", len(p.told("+capability_down bob"))+2)
	before := len(p.told("+capability_down ada"))
	if p.await("+capability_down bob", len(p.told("+capability_down bob"))+3); len(p.told("+capability_down ada")) > before {
		t.Error("it is repeated after it was acknowledged")
	}
	contains(t, h.ctl("alerts"), "acknowledged by owner", "FIRING")
	check(t, h.as("ada").Prove(t.Context(), "brief"))
	check(t, h.as("ada").Prove(t.Context(), "fetch"))
	p.await("-capability_down ada", 1)
	if by := h.awaitEvents("alert.acknowledged", "ada", 1)[0].Actor; by != "owner" {
		t.Errorf("the event names %q", by)
	}
}

func TestAReceiverThatFailsIsShownWithoutItsURLAndCatchesUp(t *testing.T) {
	t.Parallel()
	p, bot := newPager(t), bottest.New(t)
	p.breaks(true)
	h := newHost(t, fmt.Sprintf(`telegram: {url: %q, token_file: %q, people: [{id: 7, name: on-call, role: operator}]}
alerts: {%s, to: [{webhook_file: hook.url}, {telegram: 7}]}
entities: [{name: ada, mode: external, capabilities: [{name: fetch, within: 1h}]}]`, bot.URL, bot.TokenFile, quickAlerts))
	if out := h.run("rigd", "--check"); out.status == 0 || !strings.Contains(out.err, "alerts.to[0].webhook_file: cannot read") {
		t.Errorf("without the file: %+v", out)
	}
	h.write("hook.url", "\uFEFF"+p.url+"/hook?key=hush\r\n")
	h.start()
	h.awaitEvents("alert.undelivered", "", 1)
	shown := h.ctl("alerts") + h.ctl("events", "--json") + h.read("rigd.log")
	if contains(t, shown, "Cannot deliver to webhook 1: HTTP status 302"); strings.Contains(shown, "hush") || p.beaten() > 0 {
		t.Error("the URL is shown, or a redirect was followed")
	}
	if out := h.run("rigctl", "alerts", "test"); out.status != 1 || !strings.Contains(out.out, "HTTP status 302") {
		t.Errorf("a test of the receivers gives %+v", out)
	}
	bot.Await(7, "this is a test")
	p.breaks(false)
	p.await("+capability_down ada", 1)

	m := bot.Await(7, "ada/fetch on alpha is unproven")
	bot.Press(7, m, m.Buttons[0].Data)
	eventually(t, "the press acknowledges it", func() bool { return h.alert("ada").AcknowledgedBy == "on-call" })
}

func TestWhatWaitsTooLongOrCannotRunIsASymptom(t *testing.T) {
	h := startHost(t, `
alerts: {mail_age: 100ms, task_age: 100ms, approval_age: 100ms}
entities:
  - {name: ada, mode: external, policy: {mode: propose}}
  - {name: resting, command: [puppet]}
  - {name: broken, command: "exit 1", restart: {cooldown: 0s, limit: 0}, capabilities: [{name: fetch, within: 1h}]}
  - {name: stuck, command: [sleep, "600"], wedge: {grace: 0s, silent_for: 500ms, action: report}}`)
	h.ctl("stop", "resting")
	h.ctl("send", "resting", "it may wait")
	h.ctl("send", "ada", "hello")
	got(h.as("ada").Send(t.Context(), client.NewMessage{To: "owner", Body: "so may this"})).must(t)
	got(h.rig.AddTask(t.Context(), client.NewTask{Queue: "chores", Title: "x"})).must(t)
	got(h.as("ada").Propose(t.Context(), client.Proposal{Action: []byte(`{"type": "pay"}`)})).must(t)
	want := []string{"approval_waiting ada", "capability_down broken fetch quarantined", "mail_waiting ada", "quarantined broken", "task_waiting chores", "wedged stuck"}
	eventually(t, fmt.Sprint("the symptoms are ", want), func() bool {
		var seen []string
		for _, s := range got(h.rig.Symptoms(t.Context())).must(t).Symptoms {
			if s.Kind != "disk_low" {
				seen = append(seen, strings.Join(strings.Fields(s.Kind+" "+s.Entity+" "+s.Subject+" "+s.Cause), " "))
			}
		}
		return slices.Equal(slices.Sorted(slices.Values(seen)), want)
	})
	if out := h.run("rigctl", "watch", "--once"); out.status != 1 || !strings.Contains(out.out, "a task in chores has waited") {
		t.Errorf("one look gives %+v", out)
	}
	if h.storedMetric("rig_tasks_oldest_age_seconds", "chores") == "0" || h.storedMetric("rig_approvals_oldest_age_seconds", "ada") == "0" {
		t.Error("the gauges do not show it")
	}
	eventually(t, "a gauge shows the wedge", func() bool { return h.metric("rig_entity_wedged", "stuck") == "1" })
}

func TestTheHeartbeatIsSentOnlyOnProof(t *testing.T) {
	p := newPager(t)
	h := startHost(t, `alerts: {heartbeat: {url: "`+p.url+`/beat", every: 100ms, capabilities: [/supervise, bob/fetch]}}`+twoSilent)
	withheld := func(state string) {
		eventually(t, "it is withheld", func() bool { return strings.Contains(h.read("rigd.log"), "bob/fetch on alpha is "+state) })
	}
	if withheld("unproven"); p.beaten() > 0 {
		t.Error("it was sent before any proof")
	}
	bob := h.as("bob")
	check(t, bob.Prove(t.Context(), "fetch"))
	p.awaitBeats(2)
	check(t, bob.ReportProof(t.Context(), "fetch", client.Proof{Failure: "no"}))
	withheld("failing")
	check(t, bob.Prove(t.Context(), "fetch"))
	p.awaitBeats(1)
}

// watcher starts rigctl watch with a watcher's token, in a directory of its own.
func (h *host) watcher(settings string) (outside *host, stop func()) {
	outside = &host{t: h.t, dir: h.t.TempDir()}
	outside.env = []string{"HOME=" + outside.dir, "RIG_URL=" + h.url, "RIG_TOKEN=" + h.token(client.NewToken{Role: "watcher", Name: "outside"}).Token}
	outside.write("watch.yaml", settings)
	return outside, outside.watch()
}

func (h *host) watch() (stop func()) {
	c := h.command("rigctl", "watch", "watch.yaml", "--timeout", "2s")
	c.Stdout = got(os.Create(h.path("out"))).must(h.t)
	check(h.t, c.Start())
	stop = sync.OnceFunc(func() {
		_ = c.Process.Kill()
		_ = c.Wait()
	})
	h.t.Cleanup(stop)
	return stop
}

func TestAWatcherOutsideSeesAFrozenDaemonAndIsAcknowledgedWithoutIt(t *testing.T) {
	p := newPager(t)
	h := startHost(t, `alerts: {`+quickAlerts+`}`+twoSilent)
	outside, stop := h.watcher(`alerts: {` + quickAlerts + `, to: [{webhook: "` + p.url + `/hook"}], heartbeat: {url: "` + p.url + `/beat", every: 100ms}}`)
	p.await("+capability_down bob", 1)
	p.awaitBeats(1)
	own := func(parts ...string) {
		t.Helper()
		eventually(t, fmt.Sprint("the watcher lists ", parts), func() bool {
			list := outside.run("rigctl", "alerts", "--watcher", "watch.yaml").out
			return !slices.ContainsFunc(parts, func(part string) bool { return !strings.Contains(list, part) })
		})
	}
	h.ctl("alerts", "ack", h.alert("bob").ID)
	h.ctl("alerts", "silence", "1h", "--entity", "ada", "--reason", "being rebuilt")
	own("acknowledged by owner", "silenced", "being rebuilt")

	stalls := len(p.told("+unreachable")) // of a busy machine
	h.signal(syscall.SIGSTOP)
	defer h.signal(syscall.SIGCONT)
	p.await("+unreachable", stalls+1)
	beats := p.beaten()
	own("unreachable")
	contains(t, outside.ctl("alerts", "ack", "--watcher", "watch.yaml"), "Acknowledged ")
	eventually(t, "the watcher has taken that in", func() bool { return len(got(os.ReadDir(outside.path("watch.state.json.orders"))).must(t)) == 0 })
	contains(t, outside.read("out"), "the fleet cannot be asked")
	stop()
	if list := outside.ctl("alerts", "--watcher", "watch.yaml"); strings.Contains(list, "FIRING") || p.beaten() > beats || len(p.told("-capability_down bob")) > 0 {
		t.Errorf("an alert is not acknowledged, or silence passed for health:\n%s", list)
	}
	h.signal(syscall.SIGCONT)
	outside.watch()
	p.await("-unreachable", stalls+1)
}
