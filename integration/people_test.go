package integration

import (
	"slices"
	"strings"
	"testing"

	"github.com/rig/rig/rigd/client"
)

// startAsker starts a scribe that asks bea or the owner a question, or adds a task, when its work says so.
func startAsker(t *testing.T) (_ *host, bea *client.Client) {
	t.Helper()
	h := startScribe(t, "queues: [q]}, {name: bot, mode: external")
	h.write("scribe.sh", scribe+`
case $(sed -n '/^<rig-mail>/,$p' prompt.$n) in
*"> ask bea"*) rigctl send bea "which day?" --thread plan >/dev/null;;
*"> ask both"*) for who in bea owner; do rigctl send $who "any news?" --thread news >/dev/null; done;;
*"> delegate"*) rigctl tasks add q "book the clinic" >/dev/null;;
esac`)
	return h, h.client(h.token(client.NewToken{Role: "operator", Name: "bea"}).Token)
}

func (h *host) wantMail(name string, want ...string) {
	h.t.Helper()
	mail := h.texts(name, "mail")
	if slices.Reverse(mail); !slices.Equal(mail, want) {
		h.t.Errorf("%s has %q, want %q", name, mail, want)
	}
}

func TestAQuestionForAnotherDoesNotTakeOverAPersonsOwnThread(t *testing.T) {
	h, bea := startAsker(t)
	send := func(m client.NewMessage, jobs int) {
		got(bea.Send(t.Context(), m)).must(t)
		h.jobs("ada", jobs)
	}
	send(client.NewMessage{To: "ada", Thread: "plan", Body: "I mean to resign"}, 1)
	h.ctl("send", "ada", "ask bea about my holiday", "--wait")
	question := got(bea.Inbox(t.Context(), client.InboxQuery{})).must(t).Messages[1]
	send(client.NewMessage{To: "ada", Thread: "plan", Body: "draft the letter"}, 3)
	lacks(t, h.prompt(3), "holiday")

	send(client.NewMessage{ReplyTo: question.ID, Body: "Friday"}, 4)
	contains(t, h.prompt(4), "holiday", "> which day?", "> Friday")
	lacks(t, h.prompt(4), "resign", "letter")
	h.wantMail("bea", "answer 1", "which day?", "answer 3")
	h.wantMail("owner", "answer 4")
}

func TestOnlyMailSentAfterAQuestionAnswersIt(t *testing.T) {
	h, bea := startAsker(t)
	h.ctl("stop", "ada")
	h.ctl("send", "ada", "ask bea about my holiday")
	got(bea.Send(t.Context(), client.NewMessage{To: "ada", Thread: "plan", Body: "I mean to resign"})).must(t)
	h.ctl("start", "ada")
	h.jobs("ada", 2)
	lacks(t, h.prompt(2), "holiday")
	h.wantMail("bea", "which day?", "answer 2")
	h.wantMail("owner", "answer 1")
}

func TestAPersonsAnswerAndTheTasksDoneForThemAreTheirs(t *testing.T) {
	h, bea := startAsker(t)
	h.ctl("send", "ada", "delegate my sick leave", "--wait")
	h.jobs("ada", 2)
	contains(t, h.prompt(2), "> book the clinic", "sick leave")
	got(bea.Send(t.Context(), client.NewMessage{To: "ada", Body: "any clinic or sick leave?"})).must(t)
	h.jobs("ada", 3)
	lacks(t, h.prompt(3), "book the", "delegate")

	got(h.client(h.token(client.NewToken{Entity: "bot"}).Token).Send(t.Context(), client.NewMessage{To: "ada", Body: "ask bea for her pay"})).must(t)
	h.jobs("ada", 4)
	got(bea.Send(t.Context(), client.NewMessage{To: "ada", Thread: "plan", Body: "my salary is 90k"})).must(t)
	h.jobs("ada", 5)
	h.wantMail("bot", "answer 4", "answer 5")
	h.ctl("send", "ada", "what is her salary?", "--wait")
	lacks(t, h.prompt(6), "90k")
}

func TestTwoPeopleWhoAnswerOneRunAreKeptApart(t *testing.T) {
	for _, begunBy := range []string{"an agent", "a schedule"} {
		t.Run(begunBy, func(t *testing.T) {
			h, bea := startAsker(t)
			h.ctl("send", "ada", "my hobby is chess", "--wait")
			if begunBy == "an agent" {
				got(h.client(h.token(client.NewToken{Entity: "bot"}).Token).Send(t.Context(), client.NewMessage{To: "ada", Body: "ask both"})).must(t)
			} else {
				h.ctl("schedules", "set", "ada", "once", "--at", "0s", "ask both")
			}
			h.jobs("ada", 2)
			h.ctl("stop", "ada")
			got(bea.Send(t.Context(), client.NewMessage{To: "ada", Thread: "news", Body: "delegate my surgery"})).must(t)
			h.ctl("send", "ada", "I won a prize", "--thread", "news")
			h.ctl("start", "ada")
			h.jobs("ada", 5)
			if lacks(t, h.prompt(4), "surgery"); strings.Contains(h.prompt(4), "chess") == (begunBy == "an agent") {
				t.Errorf("the owner's memories are for runs that answer the owner:\n%s", h.prompt(4))
			}
			contains(t, h.prompt(5), "> book the clinic", "surgery")
			lacks(t, h.prompt(5), "prize", "chess")
			h.ctl("send", "ada", "any clinic or surgery?", "--wait")
			lacks(t, h.prompt(6), "book the", "delegate")
		})
	}
}
