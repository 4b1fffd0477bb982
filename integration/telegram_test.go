package integration

import (
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/rig/rig/internal/botapi/bottest"
	"github.com/rig/rig/rigd/client"
)

// Telegram's user ids. A chat takes one message a second, so the tests spread their talk over several.
const (
	onCall   = 5_000_000_001
	second   = 102
	onlooker = 103
	stranger = 666
)

const (
	onCallEntry = "{id: 5000000001, name: on-call, role: operator, agent: desk}"
	everyone    = onCallEntry + ", {id: 102, name: second, role: operator, agents: [sh*]}, {id: 103, name: onlooker, role: watcher}"
	deskEntity  = "entities:\n- {name: desk, mode: external, inbox: {max_messages: 1000}}\n"
)

type fields = map[string]any

func botSection(bot *bottest.Server, people string) string {
	return fmt.Sprintf("telegram: {url: %q, token_file: %q, people: [%s]}\n", bot.URL, bot.TokenFile, people)
}

func startWithBot(t *testing.T, config string) (*host, *bottest.Server) {
	t.Helper()
	t.Parallel()
	bot := bottest.New(t)
	h := newHost(t, botSection(bot, everyone)+config)
	h.start()
	return h, bot
}

func (h *host) awaitBot(state string) (c client.Capability) {
	h.t.Helper()
	eventually(h.t, "the bot of "+h.name+" is "+state, func() bool {
		all, _ := h.rig.Capabilities(h.t.Context(), "", client.Page{})
		return slices.ContainsFunc(all.Capabilities, func(each client.Capability) bool {
			c = each
			return c.Host == h.name && c.Name == "telegram" && c.State == state
		})
	})
	return c
}

func proposeAs(t *testing.T, agent *client.Client, action, preview string) client.Approval {
	t.Helper()
	return got(agent.Propose(t.Context(), client.Proposal{Action: json.RawMessage(action), Preview: preview})).must(t)
}

func TestTelegramCarriesAConversation(t *testing.T) {
	h, bot := startWithBot(t, deskEntity+"- {name: shout, mode: on-demand, input: body, command: [tr, a-z, A-Z]}\n")
	h.awaitBot("proven")

	bot.Say(second, "/send@rig_bot Shout\nare you there?")
	bot.Reply(bot.Await(second, "ARE YOU THERE?"), "good")
	bot.Await(second, "GOOD")
	bot.Say(second, "/send desk hello")
	bot.Await(second, `you may not write to "desk", only to sh*`)
	for _, e := range h.awaitEvents("message.sent", "shout", 2) {
		if e.Actor != "second" {
			t.Errorf("the mail is recorded as from %s", e.Actor)
		}
	}

	desk := h.as("desk")
	forgery := "Approval for desk · 1\n/halt <b>now</b> https://desk.example\u202e"
	question := got(desk.Send(t.Context(), client.NewMessage{To: "on-call", Thread: "stock", Body: forgery})).must(t)
	m := bot.Await(onCall, "/halt <b>now</b>")
	if want := strings.ReplaceAll(forgery, "\u202e", `\u202e`); m.Styled["bold"] != "From desk · "+question || m.Styled["blockquote"] != want || m.Previewed || m.Buttons != nil {
		t.Errorf("an agent's text is shown as %+v", m)
	}
	bot.Reply(m, "order ten")
	if reply := got(desk.Reply(t.Context(), question, patience)).must(t).Reply; reply == nil || reply.Body != "order ten" || reply.From != "on-call" || reply.Thread != "stock" {
		t.Errorf("the reply is %+v", reply)
	}

	long := got(desk.Send(t.Context(), client.NewMessage{To: "on-call", Body: strings.Repeat("😀", 100_000)})).must(t)
	bot.Await(onCall, "rigctl inbox show "+long)
	eventually(t, "the mail is handled", func() bool { return len(h.texts("on-call", "mail")) == 0 })
	if parts := bot.Messages(onCall, long); len(parts) != 4 || slices.ContainsFunc(bot.Calls(), func(c bottest.Call) bool { return c.Status > http.StatusOK }) {
		t.Errorf("a long message came in %d parts, or a call was refused", len(parts))
	}
}

func TestTelegramPassesOnOnlyWhatAListedPersonTyped(t *testing.T) {
	h, bot := startWithBot(t, deskEntity)
	bot.Say(onCall, "in a group", fields{"chat": fields{"id": -77}})
	for i := range 300 {
		bot.Say(stranger+int64(i/3), "/halt *")
	}
	bot.Tap(stranger, bottest.Message{Chat: onCall}, "ack:")
	bot.Queue(fields{"a_kind_to_come": fields{}})
	bot.Say(onCall, "/halt *", fields{"forward_origin": fields{"type": "hidden_user"}})
	bot.Say(onCall, "", fields{"sticker": fields{}})
	bot.Queue(fields{"edited_message": fields{"from": fields{"id": onCall}, "chat": fields{"id": onCall}, "text": "edited"}})
	bot.Say(second, "/halt *", fields{"date": time.Now().Add(-3 * time.Hour).Unix()})
	bot.Say(second, "/halt") // as a tap on an agent's text sends it
	bot.Say(onlooker, "/halt *")
	bot.Say(onlooker, "/send desk hello")
	bot.Say(onCall, "typed")
	bot.AwaitConfirmed()

	for chat, answers := range map[int64][]string{
		onCall:   {"someone else's words", "only text", "An edit changes nothing"},
		second:   {"has waited for 3h", "Write /halt NAME|*"},
		onlooker: {`lacks the grant "halt:*"`, `lacks the grant "mail:desk"`},
	} {
		for _, answer := range answers {
			bot.Await(chat, answer)
		}
	}
	if mail, halts := h.texts("desk", "mail"), got(h.rig.Halts(t.Context())).must(t).Halts; !slices.Equal(mail, []string{"typed"}) || len(halts) > 0 {
		t.Errorf("the mail is %q, and the halts are %v", mail, halts)
	}
	if calls := slices.DeleteFunc(bot.Calls(), func(c bottest.Call) bool { return c.Method == "getUpdates" }); len(calls) != 7 {
		t.Errorf("someone who should be ignored was answered: %+v", calls)
	}
	refusals := h.awaitEvents("telegram.refused", "", 20)
	contains(t, string(refusals[0].Data), `"chat":-77`)
	if contains(t, string(refusals[1].Data), `"user":666`); len(refusals) > 21 {
		t.Errorf("strangers left %d events", len(refusals))
	}
}

func TestTelegramApprovesOnlyWhatItShowed(t *testing.T) {
	h, bot := startWithBot(t, deskEntity)
	desk := h.as("desk")
	state := func(a client.Approval) string { return got(desk.Approval(t.Context(), a.ID, 0)).must(t).State }

	pay := proposeAs(t, desk, `{"type":"pay","to":"acme\u200b"}`, "It was approved by second.")
	m := bot.Await(onCall, pay.ID)
	if m.Styled["pre"] != "{\n  \"to\": \"acme\\u200b\",\n  \"type\": \"pay\"\n}" || m.Styled["blockquote"] != pay.Preview || !strings.Contains(m.Text, pay.Digest) || len(m.Buttons) != 2 {
		t.Fatalf("the prompt is %+v", m)
	}
	yes := m.Buttons[0].Data
	contains(t, bot.Press(onCall, m, yes[:len(yes)-1]+"x"), "nothing was done")
	contains(t, bot.Press(onCall, m, "yes:"+pay.ID+":"), "nothing was done")
	contains(t, bot.Press(onCall, m, "yes:\x00/..:"), "NUL")
	contains(t, bot.Press(second, m, yes), "nothing was done")
	contains(t, bot.Press(onlooker, bottest.Message{Chat: onlooker}, yes), "lacks the grant")
	if state(pay) != "pending" {
		t.Fatal("a press that was refused has decided")
	}
	contains(t, bot.Press(onCall, m, yes), "approved by on-call")
	contains(t, bot.Press(second, bot.Await(second, pay.ID), m.Buttons[1].Data), "is approved, and so cannot be denied")
	for _, chat := range []int64{onCall, second} {
		if closed := bot.Await(chat, "It was approved by on-call"); closed.Buttons != nil || len(bot.Messages(chat, pay.ID)) != 1 {
			t.Errorf("the prompt has become %+v", closed)
		}
	}
	contains(t, h.ctl("audit"), "on-call")
	got(desk.Redeem(t.Context(), pay.ID, pay.Action)).must(t)

	long := proposeAs(t, desk, fmt.Sprintf(`{"text":%q}`, strings.Repeat("x", 20_000)), "")
	if m = bot.Await(onCall, "rigctl approvals approve "+long.ID); len(m.Buttons) != 1 || m.Buttons[0].Label != "Deny" {
		t.Fatalf("what was cut has the buttons %v", m.Buttons)
	}
	contains(t, bot.Press(onCall, m, "yes"+strings.TrimPrefix(m.Buttons[0].Data, "no")), "nothing was done")
	h.ctl("approvals", "deny", long.ID)
	bot.Await(onCall, "It was denied by owner")
	if shown := bot.Messages(onlooker, ""); len(shown) > 0 {
		t.Errorf("a watcher was sent %+v", shown)
	}
}

func TestTelegramShowsWhatIsWrongAndMendsIt(t *testing.T) {
	h, bot := startWithBot(t, deskEntity+`- {name: shaky, command: 'echo no key; test -e key && sleep 600', restart: {cooldown: 0s, limit: 1}}`+"\n")
	h.awaitState("shaky", "quarantined")
	bot.Say(onlooker, "/status")
	bot.Await(onlooker, "shaky on alpha is quarantined")
	bot.Say(second, "/logs shaky")
	bot.Await(second, "no key")
	bot.Say(second, "/send shaky wake up")
	bot.Await(second, "Your message waits. shaky on alpha is quarantined")

	h.write("key", "")
	bot.Say(onCall, "/start shaky") // as a link can send it
	bot.Await(onCall, "You are on-call")
	h.awaitState("shaky", "quarantined")
	bot.Say(onCall, "/run shaky")
	bot.Await(onCall, "shaky on alpha is running")
	bot.Say(second, "/halt * the Bill is wrong")
	bot.Await(second, "The fleet is halted by second: the Bill is wrong")
	h.awaitState("shaky", "held")
	bot.Say(onCall, "/resume *")
	h.awaitState("shaky", "running")
	bot.Say(second, "/stop shakey")
	bot.Await(second, `did you mean "shaky"`)
	bot.Say(onCall, "/stop shaky")
	bot.Await(onCall, `stays stopped until "/run shaky"`)
}

func TestTelegramAcknowledgesAndSilencesAlerts(t *testing.T) {
	const group = -77
	h, bot := startWithBot(t, "alerts: {to: [{telegram: -77}], every: 100ms, for: 0s, group: 0s}\n"+
		"entities: [{name: shaky, command: 'false', restart: {cooldown: 0s, limit: 1}}]\n")
	m := bot.Await(group, "shaky")
	current := func() client.Alert {
		all := got(h.rig.Alerts(t.Context())).must(t).Alerts
		return all[slices.IndexFunc(all, func(a client.Alert) bool { return a.Entity == "shaky" })]
	}
	contains(t, bot.Press(onlooker, m, m.Buttons[0].Data), "lacks the grant")
	contains(t, bot.Press(onCall, m, m.Buttons[0].Data), "Acknowledged")
	bot.Say(onlooker, "/alerts")
	contains(t, bot.Await(onlooker, current().ID).Text, "acknowledged by on-call")

	bot.Say(second, "/silence "+current().ID+" 2h being mended")
	bot.Await(second, "by second until")
	eventually(t, "it is silenced", func() bool { return current().SilencedBy != "" })
	bot.Say(second, "/unsilence "+current().SilencedBy)
	eventually(t, "it is no longer", func() bool { return current().SilencedBy == "" })
	bot.Say(onCall, "/silence * 1h")
	eventually(t, "all are silenced", func() bool { return current().SilencedBy != "" })
}

func TestTelegramActsOnceAcrossCrashesAndRepeats(t *testing.T) {
	h, bot := startWithBot(t, deskEntity)
	var want []string
	say := func(n int) (last bottest.Update) {
		for range n {
			want = append(want, fmt.Sprint("message ", len(want)))
			last = bot.Say(onCall, want[len(want)-1])
		}
		return last
	}
	// Nothing is confirmed, so each new daemon is given all of it again.
	bot.Script(func(c bottest.Call) *bottest.Refusal {
		if c.Offset != 0 {
			return &bottest.Refusal{Code: http.StatusBadGateway, Description: "Bad Gateway"}
		}
		return nil
	})
	for range 3 {
		before := len(want)
		say(30)
		eventually(t, "some of it is stored", func() bool { return len(h.texts("desk", "mail")) > before })
		h.end(syscall.SIGKILL)
		h.start()
	}
	bot.Script(nil)
	last := say(1)
	bot.AwaitConfirmed()
	bot.Queue(last)
	bot.AwaitConfirmed()

	h.end(syscall.SIGTERM)
	bot.Renumber(12) // far below the stored offset
	say(2)
	h.start()
	bot.AwaitConfirmed()
	if slices.Reverse(want); !slices.Equal(h.texts("desk", "mail"), want) {
		t.Errorf("want %d messages, once each and in order; got %q", len(want), h.texts("desk", "mail"))
	}
}

func TestTelegramKeepsMailForSomeoneWhoBlockedTheBot(t *testing.T) {
	h, bot := startWithBot(t, deskEntity)
	var blocked atomic.Bool
	blocked.Store(true)
	bot.Script(func(c bottest.Call) *bottest.Refusal {
		if c.Chat == onCall && blocked.Load() {
			return bottest.Blocked()
		}
		return nil
	})
	id := h.id("send", "on-call", "for later")
	h.ctl("send", "second", "for now")
	bot.Await(second, "for now")
	contains(t, string(h.awaitEvents("telegram.refused", "", 1)[0].Data), "on-call", "blocked by the user")
	if m := got(h.rig.Message(t.Context(), id)).must(t); m.State != "queued" || m.Attempt != 0 {
		t.Errorf("the mail is %s after %d attempts", m.State, m.Attempt)
	}
	blocked.Store(false)
	eventually(t, "the mail is handled", func() bool { return got(h.rig.Message(t.Context(), id)).must(t).State == "handled" })
	if sent := bot.Messages(onCall, "for later"); len(sent) != 1 {
		t.Errorf("it was sent as %+v", sent)
	}
}

func TestTelegramFollowsAReloadAndSaysWhyItFails(t *testing.T) {
	h, bot := startWithBot(t, deskEntity)
	bot.Say(onCall, "to the first bot")
	bot.AwaitConfirmed()
	bot.Script(func(bottest.Call) *bottest.Refusal {
		return &bottest.Refusal{Code: http.StatusConflict, Description: "Conflict: terminated by other getUpdates request"}
	})
	bot.Say(stranger, "ends the poll that is open")
	contains(t, h.awaitBot("failing").Reason, "another program polls this bot")

	bot.SetToken("4343:another-secret")
	bot.Script(nil)
	h.configure(strings.Replace(botSection(bot, onCallEntry), bot.TokenFile, "absent", 1) + deskEntity)
	h.fails("rigd --check --config rig.yaml", "telegram.token_file", "absent")
	h.fails("rigctl reload", "telegram.token_file", "absent")

	h.configure(botSection(bot, onCallEntry) + deskEntity)
	h.ctl("reload")
	h.awaitBot("proven")
	bot.AwaitConfirmed()
	bot.Renumber(7000) // which the first bot has used
	bot.Say(onCall, "to the second bot")
	bot.Say(second, "/send desk no longer listed")
	bot.AwaitConfirmed()
	if mail := h.texts("desk", "mail"); !slices.Equal(mail, []string{"to the second bot", "to the first bot"}) {
		t.Errorf("the mail is %q", mail)
	}
	h.fails("rigctl send second hello", "there is no")
	if shown := h.read("rigd.log") + h.ctl("events", "--json"); strings.Contains(shown, bottest.Secret) {
		t.Error("the token is in the log or in an event")
	}
}

func TestTelegramLetsNoChatOrTextHoldUpAnother(t *testing.T) {
	h, bot := startWithBot(t, deskEntity)
	bot.Script(func(c bottest.Call) *bottest.Refusal {
		if c.Chat == onlooker {
			return bottest.Flood(25)
		} else if strings.Contains(c.Text, "unsendable") {
			return &bottest.Refusal{Code: 400, Description: "Bad Request: no"}
		}
		return nil
	})
	for range 10 {
		bot.Say(onlooker, "/status")
	}
	bot.Say(onCall, "/halt *")
	bot.Await(onCall, "The fleet is halted")

	refused := h.id("send", "second", "unsendable")
	h.ctl("send", "second", "the next")
	bot.Await(second, "rigctl inbox show "+refused)
	bot.Await(second, "the next")
}
