package integration

import (
	"net/http"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/rig/rig/internal/botapi/bottest"
	"github.com/rig/rig/rigd/client"
)

func TestFleetPollsTheBotFromOneHostAtATime(t *testing.T) {
	mostlyWaits(t)
	f, bot := newFleet(t, 1), bottest.New(t)
	alpha, beta, gamma := f.add("alpha", ""), f.add("beta", ""), f.add("gamma", deskEntity)
	for _, h := range []*host{alpha, beta} {
		h.settings = strings.Replace(h.settings, "secret_file:", "lease: 4s, secret_file:", 1)
		h.configure(botSection(bot, onCallEntry))
	}
	f.start()
	alpha.awaitKnown("desk")
	beta.awaitKnown("desk")
	first, next := alpha, beta
	eventually(t, "a host polls", func() bool { first, next = next, first; return first.gauge("up", "", "telegram") == "1" })
	contains(t, next.awaitBot("idle").Reason, "host "+first.name+" polls")

	// gamma has no bot, and knows the person all the same.
	desk := gamma.as("desk")
	eventually(t, "gamma knows on-call", func() bool {
		return got(desk.Send(t.Context(), client.NewMessage{To: "on-call", Body: "from gamma"})).err == nil
	})
	bot.Reply(bot.Await(onCall, "from gamma"), "one")
	pay := proposeAs(t, desk, `{"type":"pay"}`, "")
	prompt := bot.Await(onCall, pay.ID)
	bot.AwaitConfirmed()
	if slices.ContainsFunc(bot.Calls(), func(c bottest.Call) bool { return c.Status == http.StatusConflict }) {
		t.Errorf("two hosts polled at once: %+v", bot.Calls())
	}

	// A frozen poller is handed these, and wakes when another has dealt with them.
	bot.Say(onCall, "two")
	bot.AwaitConfirmed() // so it has a poll open
	first.signal(syscall.SIGSTOP)
	bot.Say(onCall, "three")
	next.awaitBot("proven")
	bot.AwaitConfirmed()
	first.signal(syscall.SIGCONT)
	contains(t, first.awaitBot("idle").Reason, "host "+next.name+" polls")

	// A host whose polls fail gives way.
	next.write("revoked", "4242:revoked")
	next.configure(strings.Replace(botSection(bot, onCallEntry), bot.TokenFile, "revoked", 1))
	next.ctl("reload")
	first.awaitBot("proven")
	next.awaitBot("idle")
	next.configure(botSection(bot, onCallEntry))
	next.ctl("reload")

	first.end(syscall.SIGKILL)
	bot.Say(onCall, "four")
	contains(t, bot.Press(onCall, prompt, prompt.Buttons[0].Data), "approved by on-call")
	if bot.Await(onCall, "It was approved by on-call"); len(bot.Messages(onCall, pay.ID)) != 1 {
		t.Error("a new poller sent the prompt again")
	}

	f.cluster.Nodes[0].Kill()
	bot.Say(onCall, "five")
	next.awaitBot("failing")
	check(t, f.cluster.Nodes[0].Start())
	bot.AwaitConfirmed()
	mail := slices.DeleteFunc(gamma.texts("desk", "mail"), func(text string) bool { return strings.HasPrefix(text, "Approval") })
	if !slices.Equal(mail, []string{"five", "four", "three", "two", "one"}) {
		t.Errorf("the mail is %q", mail)
	}
}
