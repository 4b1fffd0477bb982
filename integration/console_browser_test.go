package integration

import (
	"encoding/json"
	"fmt"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/rig/rig/rigd/client"
)

// signIn opens a browser on an operator's link.
func (h *host) signIn() *browser {
	h.t.Helper()
	onCall, _ := h.person("operator", "on-call")
	link := h.link(onCall)
	origin, _, _ := strings.Cut(link, "/console/")
	b := openBrowser(h.t, origin)
	b.open(link)
	b.sees("on-call", "Entities")
	return b
}

func TestAnOperatorRunsTheFleetFromABrowser(t *testing.T) {
	findChromium(t)
	h := startHost(t, `alerts: {every: 200ms, for: 200ms}
entities:
- {name: ada, mode: on-demand, input: body, command: [tr, a-z, A-Z]}
- {name: bob, command: [puppet, say=hello], capabilities: [{name: login, within: 200ms}, {name: fetch, within: 200ms, needs: [login]}]}
- `+glutton)
	for _, capability := range []string{"loom", "agora", "bridge", "supervise"} {
		h.awaitGauge("", capability, "1")
	}
	eventually(t, "the host has no alert left from its start", func() bool { // it could be acknowledged in place of bob's
		alerts := got(h.rig.Alerts(t.Context())).must(t).Alerts
		return slices.ContainsFunc(alerts, func(a client.Alert) bool { return a.Entity == "bob" }) &&
			!slices.ContainsFunc(alerts, func(a client.Alert) bool { return a.Entity == "" && a.Kind == "capability_down" })
	})
	ctx, b := t.Context(), h.signIn()
	lacks(t, b.value("location.href + document.cookie"), "rig_")

	b.sees("Root cause: bob/login")
	b.press("Acknowledge")
	b.sees("acknowledged by on-call")
	b.press("Silence")
	b.press("Silence")
	b.sees("Silenced: ", "by on-call")
	b.press("End silence")
	eventually(t, "the silence has ended", func() bool { return len(got(h.rig.Alerts(ctx)).must(t).Silences) == 0 })

	b.visit("entity/glutton", "Wedged (rss)", "the limit is 30MiB")
	b.await(`document.querySelector('.rss_bytes line.wedge') && document.querySelector('.rss_bytes .trace').getTotalLength() > 0`)
	b.press("Stop")
	b.press("Stop")
	h.awaitState("glutton", "stopped")
	b.visit("entity/bob", "hello")
	pid := h.pid("bob")
	b.press("Restart")
	b.press("Restart")
	h.awaitReplacement("bob", pid)

	b.visit("chat/ada")
	b.write("textarea", "are you there\r")
	b.sees("ARE YOU THERE")
	eventually(t, "the answer counts as read", func() bool {
		return len(got(h.rig.Inbox(ctx, client.InboxQuery{Entity: "on-call"})).must(t).Messages) == 0
	})
	b.visit("entity/ada", "succeeded", "1 of unknown cost")
	lacks(t, b.text(), "$0.00")

	got(h.rig.Remember(ctx, client.NewMemory{Entity: "ada", Text: "the office is closed in August"})).must(t)
	id := got(h.rig.Remember(ctx, client.NewMemory{Entity: "ada", Tier: "semantic", Text: "the supplier ships on Fridays"})).must(t)
	b.visit("memory", "August")
	b.write("input[name=q]", "supplier\r")
	b.await(`document.querySelectorAll('.list > li').length === 1`)
	b.press("Correct")
	b.write("dialog textarea", " and Mondays")
	b.press("Correct")
	if b.sees("Fridays and Mondays", "History"); got(h.rig.Memory(ctx, id)).must(t).State != "superseded" {
		t.Error("the memory was not superseded")
	}

	first := got(h.rig.Propose(ctx, client.Proposal{Entity: "bob", Action: []byte(`{"type": "pay", "to": "the supplier"}`)})).must(t)
	second := got(h.rig.Propose(ctx, client.Proposal{Entity: "bob", Action: []byte(`{"type": "pay", "to": "a stranger"}`)})).must(t)
	b.visit("approvals", first.Digest, second.Digest)
	b.press("Approve")
	got(h.rig.RevokeApproval(ctx, first.ID, client.Verdict{})).must(t) // so the second takes its place on the page
	b.await(`document.querySelectorAll('.matter').length === 1`)
	b.press("Approve")
	b.await(`document.querySelector('dialog .failure').innerText.includes('revoked')`)
	b.press("Cancel")
	b.press("Approve")
	contains(t, b.value(`document.querySelector('dialog[open]').innerText`), "a stranger", second.Digest)
	b.press("Approve")
	if p := got(h.rig.Approval(ctx, second.ID, patience)).must(t); p.State != "approved" || p.Decider != "on-call" {
		t.Errorf("the approval is %+v", p)
	}

	b.visit("tasks")
	b.press("Add a task")
	b.write("dialog [name=title]", "count the stock")
	b.write("dialog [name=queue]", "No Such Name\r")
	b.await(`document.querySelector('dialog .failure').innerText && document.querySelector('dialog [name=title]').value === 'count the stock'`)
	b.write("dialog [name=queue]", strings.Repeat("\b", 12)+"stock\r")
	b.sees("count the stock", "from on-call")

	// A refresh leaves alone what is typed and what is selected.
	got(h.rig.Post(ctx, "plans", "the first post")).must(t)
	b.visit("board/plans", "the first post")
	b.write("textarea", "half a thou")
	got(h.rig.Post(ctx, "plans", "the second post")).must(t)
	b.sees("the second post")
	act(b, chromedp.KeyEvent("ght\r"))
	b.sees("half a thought")
	b.value(`getSelection().selectAllChildren(document.querySelector('.list li:last-child .prose'))`)
	got(h.rig.Post(ctx, "plans", "the fourth post")).must(t)
	if b.sees("the fourth post"); b.value("getSelection()") != "the first post" {
		t.Errorf("the selection is %q", b.value("getSelection()"))
	}

	b.visit("fleet", "bob")
	h.end(syscall.SIGTERM)
	b.sees("cannot be reached", "Not live")
	h.start()
	b.await(`!document.querySelector('.lost') && document.querySelector('.me')`)
	b.press("Sign out")
	b.sees("You have signed out")
}

func TestTheConsoleKeepsAgentsTextAsTextAndRolesToTheirViews(t *testing.T) {
	const markup = `<img src=x onerror="document.title='run'"><script>document.title='run'</script><a href="javascript:1">x</a>`
	hostile := markup + "\u202egnp.exe\x1b[2J " + strings.Repeat("W", 300)
	findChromium(t)
	t.Parallel()
	h := newHost(t, "")
	proxy := httptest.NewTLSServer(httputil.NewSingleHostReverseProxy(got(url.Parse(h.url)).must(t)))
	t.Cleanup(proxy.Close)
	h.configure("console: {urls: [" + proxy.URL + `]}
entities:
- {name: ada, mode: external}
- {name: bob, command: 'until [ -e hostile ]; do sleep 0.05; done; cat hostile; exec sleep 600'}
- {name: ` + strings.Repeat("m", 63) + `, mode: external}`)
	h.start()
	ctx, ada, b := t.Context(), h.as("ada"), h.signIn()
	file := got(ada.Upload(ctx, "page.html", []byte(markup))).must(t)
	h.write("hostile", hostile+"\n")
	action := got(json.Marshal(map[string]string{"type": "pay", "to": "supp\u200blier", markup: hostile})).must(t)
	got(ada.Propose(ctx, client.Proposal{Action: action, Preview: hostile, Attachments: []client.Attachment{file}})).must(t)
	got(ada.Remember(ctx, client.NewMemory{Text: hostile, Author: "<b>owner</b>"})).must(t)
	got(ada.Remember(ctx, client.NewMemory{Text: "a confidence", Private: true})).must(t)
	got(ada.Send(ctx, client.NewMessage{To: "on-call", Body: hostile})).must(t)
	got(ada.Post(ctx, "plans", hostile)).must(t)
	got(ada.AddTask(ctx, client.NewTask{Queue: "q", Title: markup + "\u202egnp.exe", Body: hostile})).must(t)
	h.ctl("halt", strings.Repeat("m", 63), "--reason", markup+"\u202e")

	b.become(phone, "dark")
	for _, view := range []string{"fleet", "entity/bob", "approvals", "chat/ada", "memory", "board/plans", "mail", "tasks"} {
		b.visit(view, markup, `\u{202e}`)
		lacks(t, b.text(), "\u202e", "\x1b", "a confidence")
		if found := b.value(`document.querySelector('main :is(img, script, a[href^=javascript])')?.outerHTML ?? (document.title === 'run' || '')`); found != "" {
			t.Errorf("in %s, text has become markup: %s", view, found)
		}
		if wide := b.value(fmt.Sprintf(`[...document.querySelectorAll('#app *:not(svg *)')].find(e => e.getBoundingClientRect().right > %d)?.outerHTML ?? ''`, phone.width)); wide != "" {
			t.Errorf("%s is wider than a phone: %.200s", view, wide)
		}
		if nameless := b.value(`[...document.querySelectorAll('a, button, input, select, textarea')].find(e => !e.textContent && !e.ariaLabel)?.outerHTML ?? ''`); nameless != "" {
			t.Errorf("in %s, a screen reader cannot name %s", view, nameless)
		}
	}
	b.visit("fleet", "is halted", "by owner")
	b.visit("approvals", `supp\u{200b}lier`)
	b.saveTo(h.dir)
	b.value(`document.querySelector('button.file').click()`)
	eventually(t, "the attachment is saved", func() bool { return h.read("page.html") == markup })

	guest, id := h.person("watcher", "guest")
	link := h.link(guest)
	b.open(link)
	b.sees("guest", "Entities")
	b.visit("entity/bob", "may not read output")
	lacks(t, b.text(), "Restart\n", "Approvals", "Memory", markup)
	b.visit("approvals", "A watcher may not see this")
	h.ctl("tokens", "revoke", id)
	b.sees("Your session has ended", "rigctl console")
	b.open(link)
	b.sees("This link was used")
}
