package agora_test

import (
	"testing"
	"time"

	"github.com/rig/rig/agora"
	"github.com/rig/rig/configs"
	"github.com/rig/rig/internal/fault"
)

func (f *fixture) record(entity, source string) agora.TrackRecord {
	f.t.Helper()
	for _, r := range got(f.TrackRecords(f.t.Context(), []string{entity})).must(f) {
		if r.Source == source {
			return r
		}
	}
	return agora.TrackRecord{}
}

// hours is how long ago a time was, on the fixture's clock.
func (f *fixture) hours(t time.Time) float64 { return f.now().Sub(t).Round(time.Hour).Hours() }

func TestMailWaitsFromTheEndOfItsDelayUntilItIsHandled(t *testing.T) {
	each(t, func(t *testing.T, f *fixture) {
		id := f.send(agora.Letter{Body: "later", Delay: 10 * time.Hour})
		f.same("true", got(f.Depths(t.Context())).must(f)[0].MailSince.IsZero())
		f.after(10 * time.Hour)
		f.after(2 * time.Hour)
		f.send(agora.Letter{Body: "urgent", Priority: 5})
		receipts := f.receive(agora.Pickup{}, "urgent/1 later/1")
		f.same("2 2", f.hours(got(f.Depths(t.Context())).must(f)[0].MailSince), f.hours(f.record("bob", "mail").Waiting))
		f.must(f.ack(receipts[1]))
		r := f.record("bob", "mail")
		f.same(id+" 2h0m0s 0", r.ID, r.Took.Round(time.Hour), f.hours(r.Waiting))
	})
}

func TestADeadLetterStandsAgainstItsInboxUntilItIsDealtWith(t *testing.T) {
	each(t, func(t *testing.T, f *fixture) {
		f.limits.MaxAttempts = 1
		id := f.send(agora.Letter{Body: "poison"})
		f.receive(agora.Pickup{}, "poison/1")
		f.after(time.Hour)
		f.same(id, f.record("bob", "mail").Failed)
		f.must(f.Discard(t.Context(), operator(), id))
		f.same("", f.record("bob", "mail").Failed)
	})
}

func TestMailThatExpiresUnreadStandsAgainstItsInbox(t *testing.T) {
	each(t, func(_ *testing.T, f *fixture) {
		id := f.send(agora.Letter{Body: "brief", ExpiresIn: time.Minute})
		f.after(time.Hour)
		f.same(id, f.record("bob", "mail").Failed)
		f.send(agora.Letter{Body: "next"})
		f.must(f.ack(f.receive(agora.Pickup{}, "next/1")[0]))
		f.same("", f.record("bob", "mail").Failed)
	})
}

func TestATaskWaitsFromWhenItCouldBeClaimed(t *testing.T) {
	each(t, func(t *testing.T, f *fixture) {
		first := f.add("ann", agora.NewTask{})
		f.add("ann", agora.NewTask{Needs: []string{first}})
		f.after(5 * time.Hour)
		f.same("5", f.hours(got(f.Backlogs(t.Context())).must(f)[0].Since))
		f.must(f.complete("bob", f.claim("bob", first)))
		f.after(time.Hour)
		f.same("1", f.hours(got(f.Backlogs(t.Context())).must(f)[0].Since))
	})
}

func TestChallengesDoNotPileUpAndAnAnswerCountsOnce(t *testing.T) {
	each(t, func(t *testing.T, f *fixture) {
		c := configs.Capability{Name: "reads", Within: configs.Duration(10 * time.Hour), Challenge: &configs.Challenge{Every: configs.Duration(time.Hour)}}
		f.ann.Capabilities = []configs.Capability{c}
		challenge := func(after time.Duration) {
			f.after(after)
			f.must(f.another().Challenge(t.Context(), &f.Entities()[0], c))
		}
		answer := func(m agora.Message) error {
			isAnswer, err := f.Answer(t.Context(), entity("ann"), agora.Letter{ReplyTo: m.ID, Body: m.Body})
			f.same("true", isAnswer)
			return err
		}
		challenge(0)
		challenge(2 * time.Hour) // the first has not been read
		mail := f.mailOf("ann")
		f.same("1", len(mail))
		f.must(answer(mail[0]))
		f.after(3 * time.Hour)
		f.must(answer(mail[0]))
		f.same("3", f.hours(f.record("ann", "challenge/reads").At))

		challenge(0)
		f.refused(answer(mail[0]), fault.Conflict, "nonce")
		second := f.mailOf("ann")[0]
		challenge(time.Minute) // too soon
		f.same("0", len(f.mailOf("ann")))
		f.after(10 * time.Hour)
		f.refused(answer(second), fault.Conflict, "nonce")
	})
}
