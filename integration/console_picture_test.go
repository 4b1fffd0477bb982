package integration

import (
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/chromedp/chromedp"

	"github.com/rig/rig/rigd/client"
)

var pictures = flag.String("pictures", "", "write screenshots of the console to this `directory`, and remake docs/console.png")

const showcase = `watchdog: {interval: 500ms}
alerts: {every: 1s, for: 5s, to: [{command: ["true"]}]}
entities:
- {name: ada, runtime: claude}
- {name: reviewer, runtime: claude}
- name: scout
  command: 'while :; do echo "fetched $(($(date +%s) % 37)) items from the feed"; sleep 3; done'
  capabilities: [{name: fetch, within: 1m, probe: {exec: ["true"], every: 5s}}]
- name: indexer
  command: 'echo "indexing the archive"; for n in 1 2 3 4 5 6 7 8; do puppet hold=24 & echo "loaded shard $n"; sleep 1; done; echo "retrying shard 9" >&2; puppet spin'
  restart: {cooldown: 2s, max_cooldown: 2s, limit: 100}
  wedge: {grace: 1s, cpu: {above: 10%, for: 3s}}
- name: gateway
  command: [puppet, hold=60]
  capabilities: [{name: login, within: 5s, probe: {exec: ["false"], every: 2s}}]
- name: billing
  command: [puppet, hold=12]
  file_roots: [.]
  capabilities: [{name: invoice, within: 5s, needs: [gateway/login]}]
`

// TestPicturesOfTheConsole is for a person to look at: go test ./integration -run Pictures -pictures DIR.
func TestPicturesOfTheConsole(t *testing.T) {
	if *pictures == "" {
		t.Skip("it runs only with -pictures")
	}
	h := newHost(t, "")
	h.configure(replaying(t, h.dir) + showcase)
	for i, answer := range []string{"It goes out on Tuesday, once the nightly build is green.", "Faster restarts, a web console, and backups on a schedule."} {
		h.write(fmt.Sprint("answer", i), fmt.Sprintf(`{"type": "result", "subtype": "success", "result": %q, "total_cost_usd": 0.42}`+"\n", answer))
	}
	plays(t, h.dir, "ada", "answer0", "answer1")
	plays(t, h.dir, "reviewer", "answer0")
	h.start()
	onCall, _ := h.person("operator", "on-call")
	h.furnish(onCall)
	h.awaitWedges("indexer")

	b := h.signIn()
	save := func(name string, picture []byte) { check(t, os.WriteFile(name, picture, 0o644)) }
	for _, view := range []string{"entity/indexer", "entity/reviewer", "approvals", "chat/ada", "memory", "board/ops", "mail", "tasks", "fleet"} {
		b.visit(view)
		for _, s := range []screen{laptop, phone} {
			for _, scheme := range []string{"light", "dark"} {
				b.become(s, scheme)
				b.become(screen{s.name, s.width, got(strconv.ParseInt(b.value("document.documentElement.scrollHeight"), 10, 64)).must(t)}, scheme)
				save(filepath.Join(*pictures, strings.ReplaceAll(view, "/", "-")+"-"+s.name+"-"+scheme+".png"), act(b, chromedp.CaptureScreenshot()))
			}
		}
	}
	b.become(screen{width: 1280, height: 960}, "light")
	save("../docs/console.png", act(b, chromedp.CaptureScreenshot()))

	b.become(phone, "dark")
	b.visit("approvals")
	b.press("Approve")
	save(filepath.Join(*pictures, "dialog.png"), act(b, chromedp.CaptureScreenshot()))
	b.press("Cancel")
	b.visit("fleet")
	h.signal(syscall.SIGSTOP)
	b.sees("rigd does not answer")
	save(filepath.Join(*pictures, "frozen.png"), act(b, chromedp.CaptureScreenshot()))
	h.signal(syscall.SIGCONT)
	b.press("Sign out")
	b.sees("Sign in")
	save(filepath.Join(*pictures, "signed-out.png"), act(b, chromedp.CaptureScreenshot()))
}

// furnish gives the showcase a morning's work.
func (h *host) furnish(onCall *client.Client) {
	t, ctx, billing := h.t, h.t.Context(), h.as("billing")
	for _, question := range []string{"What did we decide about the release?", "Draft the notes for it, and keep them short."} {
		for _, to := range []string{"ada", "reviewer"} {
			got(onCall.Ask(ctx, client.NewMessage{To: to, Thread: "release", Body: question})).must(t)
		}
	}
	got(billing.Send(ctx, client.NewMessage{To: "on-call", Kind: "escalate", Body: "The gateway refuses my login, so 14 invoices are waiting."})).must(t)
	for key, text := range map[string]string{"release-day": "Releases go out on Tuesdays, after the nightly build is green.", "supplier": "The supplier ships on Fridays."} {
		got(h.as("ada").Remember(ctx, client.NewMemory{Tier: "semantic", Key: key, Text: text, Tags: []string{"ops"}, Pinned: key == "supplier"})).must(t)
	}
	got(billing.Propose(ctx, client.Proposal{
		Action: []byte(`{"type": "pay", "amount": 480, "unit": "usd", "to": "the supplier", "invoice": "0312"}`), Preview: "Pay the March invoice for hosting.",
	})).must(t)
	h.write("rates.txt", "standard 20\nreduced 5\n")
	h.send(h.read("data/owner.token"), "POST /v1/plans", `{"entity": "billing", "steps": [{"op": "write", "path": "rates.txt", "content": "standard 21\nreduced 5\n"}]}`).is(t, 201)
	for _, title := range []string{"Reconcile the March statements", "Chase the overdue invoices", "Archive last year's receipts"} {
		got(onCall.AddTask(ctx, client.NewTask{Queue: "accounts", Title: title, Body: "Use the export from the bank.", Review: true})).must(t)
	}
	claim := decode[client.Claim](t, []byte(h.send(h.token(client.NewToken{Entity: "billing"}).Token, "POST /v1/tasks/claim", `{"queue": "accounts"}`).body))
	got(billing.CompleteTask(ctx, claim.Task.ID, client.Completion{Claim: claim.Claim, Result: []byte(`{"matched": 212, "unmatched": 3}`)})).must(t)
}
