package agora_test

import (
	"bytes"
	"errors"
	"math/rand/v2"
	"sync"
	"testing"
	"time"

	"github.com/rig/rig/agora"
	"github.com/rig/rig/internal/event"
	"github.com/rig/rig/internal/fault"
	"github.com/rig/rig/internal/journal"
	"github.com/rig/rig/internal/store"
)

func bodies(mail []agora.Message) (texts []string) {
	for _, m := range mail {
		texts = append(texts, m.Body)
	}
	return texts
}

func TestDelayedMailWaitsAndExpiredMailIsNotDelivered(t *testing.T) {
	each(t, func(t *testing.T, f *fixture) {
		later, brief := f.send(agora.Letter{Body: "later", Delay: time.Hour}), f.send(agora.Letter{Body: "brief", Delay: time.Hour, ExpiresIn: time.Hour})
		withdrawn, taken := f.send(agora.Letter{Body: "withdrawn", Delay: time.Hour}), f.send(agora.Letter{Body: "taken", ExpiresIn: time.Minute})
		receipts := f.receive(agora.Pickup{}, "taken/1")
		f.expectState(later, agora.Delayed)
		f.must(f.Discard(t.Context(), entity("ann"), withdrawn))
		f.after(2 * time.Minute)
		f.expectState(taken, agora.Delivered)
		f.must(f.ack(receipts...))
		f.after(time.Hour)
		f.expectState(brief, agora.Queued)
		f.ahead += time.Hour // before any chore has run
		f.must(f.ack(f.receive(agora.Pickup{}, "later/1")...))
		f.after(0)
		f.expectState(brief, agora.Expired)
		f.same("1 [0]", f.count(event.MessageExpired), f.column(`SELECT open + dead + bytes FROM inboxes`))
	})
}

func TestARetryOfWhatWentThroughIsNoLoop(t *testing.T) {
	each(t, func(t *testing.T, f *fixture) {
		f.caps.MaxHops = 1
		send := func() string {
			ctx, ann := f.as("ann")
			return got(f.Send(keyed(ctx), ann, agora.Letter{To: "ann", Body: "go"})).must(f)
		}
		first := send()
		got(f.Receive(t.Context(), entity("ann"), agora.Pickup{Inbox: "ann"})).must(f)
		f.same(first+" 0", send(), f.count(event.MessageLooped))
	})
}

// Whether an agent acknowledges before it passes the mail on or after, and whether or not rigd restarts between.
func TestALoopStopsAtTheHopLimitWithOneReport(t *testing.T) {
	each(t, func(t *testing.T, f *fixture) {
		f.caps.MaxHops = 7
		ring := []string{"ann/1", "bob", "cy/1"}
		first := got(f.Send(t.Context(), operator(), agora.Letter{To: "ann", Body: "go"})).must(f)
		trace := got(f.Message(t.Context(), operator(), first)).must(f).Trace
		for hop := 1; hop <= 7; hop++ {
			who := ring[(hop-1)%3]
			ctx, reader := f.as(who)
			m := got(f.Receive(ctx, reader, agora.Pickup{Inbox: reader.Name})).must(f)[0]
			if m.Hops != hop || m.Trace != trace {
				t.Fatalf("hop %d is %+v", hop, m)
			}
			if hop%2 == 0 {
				f.must(f.Acknowledge(ctx, reader, reader.Name, []string{m.Receipt}))
			} else {
				f.Agora = f.another()
			}
			ctx, reader = f.as(who)
			_, err := f.Send(ctx, reader, agora.Letter{To: []string{"ann", "bob", "cy"}[hop%3], Body: "go"})
			if hop < 7 {
				f.must(errors.Join(err, f.Acknowledge(ctx, reader, reader.Name, []string{m.Receipt})))
				continue
			}
			f.refused(err, fault.Conflict, "7 hops", trace)
			f.refused(got(f.Post(ctx, reader, "news", "go")).err, fault.Conflict)
			f.refused(got(f.AddTask(ctx, reader, agora.NewTask{Queue: "q", Title: "go"})).err, fault.Conflict)
			for range 3 { // naming a fresh trace neither escapes the limit nor makes another report
				origin := journal.OriginOf(ctx)
				origin.Trace = journal.NewTrace()
				ctx, reader := f.Enter(t.Context(), reader, origin, agora.Runner{})
				f.refused(got(f.Send(ctx, reader, agora.Letter{To: "bob", Body: "go"})).err, fault.Conflict, "7 hops")
			}
			got(f.Send(ctx, reader, agora.Letter{To: "on-call", Body: "help"})).must(f)
			f.must(f.Acknowledge(ctx, reader, reader.Name, []string{m.Receipt}))
		}
		f.mailOf("ann/1") // she comes back for more, and so is done with that chain
		ctx, ann := f.as("ann/1")
		fresh := got(f.Message(ctx, ann, got(f.Send(ctx, ann, agora.Letter{To: "bob", Body: "new"})).must(f))).must(f)
		f.same("1 false 1", fresh.Hops, fresh.Trace == trace, f.count(event.MessageLooped))
	})
}

func TestAReplyFollowsItsOwnMessageOutOfABatch(t *testing.T) {
	each(t, func(t *testing.T, f *fixture) {
		var asking sync.WaitGroup
		ask := func() {
			_, reply, err := f.Ask(keyed(t.Context()), entity("ann"), agora.Letter{To: "bob", Body: "ping"}, time.Minute)
			if err != nil || reply == nil || reply.Body != "pong" || reply.Kind != "response" || reply.State != agora.Handled {
				t.Errorf("the reply is %+v, %v", reply, err)
			}
		}
		asking.Go(ask)
		ctx, bob := f.as("bob/1")
		ping := got(f.Receive(ctx, bob, agora.Pickup{Inbox: "bob", Wait: time.Minute})).must(f)[0]
		f.send(agora.Letter{Body: "another matter"})
		got(f.Receive(ctx, bob, agora.Pickup{Inbox: "bob"})).must(f)
		ctx, bob = f.as("bob/1")
		got(f.Send(ctx, bob, agora.Letter{To: "ann", Body: "not the reply"})).must(f)
		got(f.Send(t.Context(), entity("cy"), agora.Letter{To: "ann", Body: "nor this", Thread: ping.Thread})).must(f)
		pong := got(f.Message(ctx, bob, got(f.Send(ctx, bob, agora.Letter{ReplyTo: ping.ID, Body: "pong"})).must(f))).must(f)
		asking.Wait()
		ask() // a retry
		f.same("true true 2 [not the reply nor this]", pong.Trace == ping.Trace, pong.Thread == ping.Thread, pong.Hops, bodies(f.mailOf("ann")))
		late := got(f.another().Send(t.Context(), bob, agora.Letter{ReplyTo: ping.ID, Body: "long after"})).must(f)
		f.same("2", got(f.Message(ctx, bob, late)).must(f).Hops)
		f.refused(got(f.Send(ctx, entity("cy"), agora.Letter{ReplyTo: ping.ID, Body: "me too"})).err, fault.Denied)
	})
}

func TestAStreamResumesAfterItsLastIDAndMissesNoDelayedMail(t *testing.T) {
	each(t, func(t *testing.T, f *fixture) {
		follow := func(after string) (seen []agora.Message) {
			quiet := errors.New("quiet")
			err := got(f.Follow(t.Context(), entity("bob"), "bob", after)).must(f)(
				func(m agora.Message) error { seen = append(seen, m); return nil }, func() error { return quiet })
			if !errors.Is(err, quiet) {
				t.Fatal(err)
			}
			return seen
		}
		f.send(agora.Letter{Body: "old"})
		f.mailOf("bob")
		f.send(agora.Letter{Body: "delayed", Delay: time.Hour})
		last := f.send(agora.Letter{Body: "waiting"})
		f.same("[waiting]", bodies(follow("")))
		f.send(agora.Letter{Body: "missed"})
		f.mailOf("bob")
		f.after(time.Hour)
		f.send(agora.Letter{Body: "new"})
		f.same("[missed delayed new] [delayed new]", bodies(follow(last)), bodies(follow("no longer kept")))
	})
}

func TestSearchFindsAnyTextInAnyCaseAndOnlyOnesOwn(t *testing.T) {
	each(t, func(t *testing.T, f *fixture) {
		for _, body := range []string{"ÉCOLE closed", "a[0]* = 100%?", "東京の天気", "école open"} {
			f.send(agora.Letter{Body: body})
		}
		f.mailOf("bob")
		for words, want := range map[string]string{
			"École": "[ÉCOLE closed école open]", "OPEN éc": "[école open]", "[0]*": "[a[0]* = 100%?]", "?": "[a[0]* = 100%?]", "天気": "[東京の天気]", "_": "[]", "[^x]": "[]", "' OR 1 --": "[]",
		} {
			for reader, want := range map[string]string{"ann": want, "bob": want, "cy": "[]"} {
				found, _, err := f.Search(t.Context(), entity(reader), agora.Search{Words: words}, store.Page{})
				f.same(want+" <nil>", bodies(found), err)
			}
		}
	})
}

func TestASubscriberGetsEachPostOnceAndAFullInboxDropsNone(t *testing.T) {
	each(t, func(t *testing.T, f *fixture) {
		post := func(who, body string) { got(f.Post(t.Context(), entity(who), "news", body)).must(f) }
		f.limits.MaxMessages = 2
		post("ann", "before")
		f.must(f.Subscribe(t.Context(), entity("bob"), "bob", "news"))
		for _, body := range []string{"1", "2", "3"} {
			post("ann", body)
		}
		post("bob", "his own")
		f.race(3, "", func(a *agora.Agora) error { return got(a.Pass(t.Context())).err })
		f.after(0)
		f.same("2", got(f.Subscriptions(t.Context(), entity("bob"), "")).must(f)[0].Behind)
		mail := f.mailOf("bob")
		f.after(time.Minute)
		f.same("[1 2] topic/news ann [3]", bodies(mail), mail[0].About, mail[0].From, bodies(f.mailOf("bob")))
		f.must(f.Unsubscribe(t.Context(), entity("bob"), "bob", "news"))
		post("ann", "after")
		f.after(time.Minute)
		f.same("[]", bodies(f.mailOf("bob")))
	})
}

func TestAnAttachmentIsForThoseWhoCanReadItsCarrierAndGoesWithIt(t *testing.T) {
	each(t, func(t *testing.T, f *fixture) {
		ctx, content := t.Context(), make([]byte, 800<<10)
		_, _ = rand.NewChaCha8([32]byte{1}).Read(content)
		f.caps.Attachments = 1 << 20
		stored := got(f.Upload(ctx, entity("ann"), content)).must(f)
		got(f.Upload(ctx, entity("ann"), content)).must(f)
		f.refused(got(f.Upload(ctx, entity("cy"), content[1:])).err, fault.OverBudget, "all of agora.attachments")
		f.refused(got(f.Upload(ctx, entity("ann"), nil)).err, fault.OverBudget, "a quarter")
		f.refused(got(f.Upload(ctx, entity("ann"), make([]byte, agora.MaxAttachment+1))).err, fault.TooLarge)
		f.refused(got(f.Stored(ctx, entity("bob"), stored.Hash)).err, fault.NotFound)
		f.refused(got(f.Send(ctx, entity("cy"), agora.Letter{To: "cy", Body: "a guess", Attachments: []agora.Attachment{stored}})).err, fault.NotFound)
		f.refused(got(f.Send(ctx, entity("ann"), agora.Letter{To: "bob", Body: "x", Attachments: []agora.Attachment{{Hash: stored.Hash, Name: "../x"}}})).err, fault.Invalid)
		f.send(agora.Letter{Body: "the diff", Attachments: []agora.Attachment{{Hash: stored.Hash, Name: "a.diff"}}})

		f.ahead += 48 * time.Hour
		f.must(f.Prune(ctx))
		var read bytes.Buffer
		f.must(f.another().Download(ctx, got(f.Stored(ctx, entity("bob"), f.mailOf("bob")[0].Attachments[0].Hash)).must(f), &read))
		f.same("true", bytes.Equal(read.Bytes(), content))
		f.ahead += 8 * 24 * time.Hour
		f.must(f.Prune(ctx))
		f.same("[]", f.column(`SELECT hash FROM attachments UNION ALL SELECT hash FROM attachment_parts UNION ALL SELECT hash FROM attachment_links`))
	})
}
