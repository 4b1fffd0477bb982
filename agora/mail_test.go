package agora_test

import (
	"fmt"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/rig/rig/agora"
	"github.com/rig/rig/internal/fault"
	"github.com/rig/rig/internal/journal"
	"github.com/rig/rig/internal/store"
)

func (f *fixture) send(l agora.Letter) string {
	f.t.Helper()
	l.To = "bob"
	id, err := f.Send(f.t.Context(), entity("ann"), l)
	f.must(err)
	return id
}

// receive checks what bob gets, written as "body/attempt", and returns the receipts.
func (f *fixture) receive(p agora.Pickup, want string) (receipts []string) {
	f.t.Helper()
	p.Inbox = "bob"
	messages, err := f.Receive(f.t.Context(), entity("bob"), p)
	f.must(err)
	var got []string
	for _, m := range messages {
		got, receipts = append(got, fmt.Sprintf("%s/%d", m.Body, m.Attempt)), append(receipts, m.Receipt)
	}
	if strings.Join(got, " ") != want {
		f.t.Fatalf("received %q, want %q", got, want)
	}
	return receipts
}

func (f *fixture) ack(receipts ...string) error {
	return f.Acknowledge(f.t.Context(), entity("bob"), "bob", receipts)
}

func (f *fixture) expectState(id string, want agora.State) {
	f.t.Helper()
	if m, err := f.Message(f.t.Context(), entity("ann"), id); m.State != want || err != nil {
		f.t.Errorf("state is %q, %v; want %s", m.State, err, want)
	}
}

func TestMailComesByPriorityThenAge(t *testing.T) {
	each(t, func(_ *testing.T, f *fixture) {
		for _, l := range []agora.Letter{{Body: "a"}, {Body: "low", Priority: -1}, {Body: "t", Thread: "x"}, {Body: "b"}, {Body: "high", Priority: 5}} {
			f.send(l)
		}
		f.receive(agora.Pickup{Thread: "x"}, "t/1")
		f.receive(agora.Pickup{Limit: 2}, "high/1 a/1")
		f.receive(agora.Pickup{}, "b/1 low/1")
		f.receive(agora.Pickup{}, "")
	})
}

func TestUnacknowledgedMailComesAgainAndVoidsItsReceipt(t *testing.T) {
	each(t, func(t *testing.T, f *fixture) {
		id := f.send(agora.Letter{Body: "a"})
		other := f.send(agora.Letter{Body: "b"})
		f.expectState(id, agora.Queued)
		first := f.receive(agora.Pickup{}, "a/1 b/1")
		f.expectState(id, agora.Delivered)
		f.ahead = 6 * time.Minute
		second := f.receive(agora.Pickup{Limit: 1}, "a/2")

		err := f.ack(first...)
		if f.refused(err, fault.Conflict); !strings.Contains(err.Error(), first[0]) || strings.Contains(err.Error(), first[1]) {
			t.Errorf("%v does not name just the stale receipt", err)
		}
		f.expectState(other, agora.Queued)
		f.refused(f.Acknowledge(t.Context(), entity("ann"), "ann", second), fault.Conflict)
		f.refused(f.Acknowledge(t.Context(), entity("ann"), "bob", second), fault.Denied)
		f.refused(f.ack(id), fault.Invalid)

		f.must(f.ack(second[0], first[1], first[1]))
		f.must(f.ack(second...))
		f.expectState(id, agora.Handled)
		f.ahead = time.Hour
		f.receive(agora.Pickup{}, "")
	})
}

func TestMailThatAlwaysFailsBecomesADeadLetter(t *testing.T) {
	each(t, func(t *testing.T, f *fixture) {
		f.limits.MaxAttempts = 2
		id := f.send(agora.Letter{Body: "poison"})
		f.refused(f.Requeue(t.Context(), entity("bob"), id), fault.Conflict)
		f.must(f.Release(t.Context(), entity("bob"), "bob", f.receive(agora.Pickup{}, "poison/1")))
		f.receive(agora.Pickup{RedeliverAfter: 30 * time.Second}, "poison/2")
		next, err := f.Pass(t.Context())
		if f.expectState(id, agora.Delivered); next <= 0 || next > 30*time.Second || err != nil {
			t.Errorf("the next pass is in %s, %v", next, err)
		}
		f.ahead = time.Minute
		f.receive(agora.Pickup{}, "")
		_, err = f.Pass(t.Context())
		f.must(err)

		f.ahead = 1000 * time.Hour
		f.must(f.Prune(t.Context()))
		if dead, _, err := f.Peek(t.Context(), entity("bob"), "bob", true, store.Page{}); len(dead) != 1 || dead[0].State != agora.Dead {
			t.Fatalf("dead letters: %+v, %v", dead, err)
		}
		f.refused(f.Requeue(t.Context(), entity("ann"), id), fault.Denied)
		f.must(f.Requeue(t.Context(), entity("bob"), id))
		f.must(f.ack(f.receive(agora.Pickup{}, "poison/1")...))
		f.ahead *= 2
		f.must(f.Prune(t.Context()))
		_, err = f.Message(t.Context(), entity("bob"), id)
		f.refused(err, fault.NotFound)
	})
}

func TestAFullInboxRefusesTheSender(t *testing.T) {
	each(t, func(t *testing.T, f *fixture) {
		f.limits.MaxMessages, f.limits.MaxBytes = 2, 10
		full := func(body string) {
			_, err := f.Send(t.Context(), entity("ann"), agora.Letter{To: "bob", Body: body})
			f.refused(err, fault.Busy)
		}
		f.send(agora.Letter{Body: "a"})
		full("ten bytes.")
		f.send(agora.Letter{Body: "b"})
		full("c")
		f.must(f.ack(f.receive(agora.Pickup{}, "a/1 b/1")...))
		f.send(agora.Letter{Body: "ten bytes."})
	})
}

func TestAWaitingReaderIsWoken(t *testing.T) {
	each(t, func(t *testing.T, f *fixture) {
		var wg sync.WaitGroup
		defer wg.Wait()
		wg.Go(func() {
			time.Sleep(50 * time.Millisecond)
			if _, err := f.Send(t.Context(), entity("ann"), agora.Letter{To: "bob", Body: "a"}); err != nil {
				t.Error(err)
			}
		})
		// Nothing else would end these waits before the test times out.
		f.receive(agora.Pickup{Wait: 5 * time.Minute, RedeliverAfter: 100 * time.Millisecond}, "a/1")
		f.receive(agora.Pickup{Wait: 5 * time.Minute}, "a/2")
		f.receive(agora.Pickup{Wait: 20 * time.Millisecond}, "")
	})
}

func TestRacingReadersShareMailWithoutOverlap(t *testing.T) {
	each(t, func(t *testing.T, f *fixture) {
		for i := range 40 {
			f.send(agora.Letter{Body: fmt.Sprint(i)})
		}
		var wg sync.WaitGroup
		got := make(chan string, 400)
		for range 8 {
			wg.Go(func() {
				for more := true; more; {
					messages, err := f.Receive(t.Context(), entity("bob"), agora.Pickup{Inbox: "bob", Limit: 3})
					if more = len(messages) > 0; err != nil {
						t.Error(err)
					}
					for _, m := range messages {
						got <- m.Body
					}
				}
			})
		}
		wg.Wait()
		close(got)
		deliveries, distinct := len(got), map[string]bool{}
		for body := range got {
			distinct[body] = true
		}
		if deliveries != 40 || len(distinct) != 40 {
			t.Errorf("%d deliveries of %d messages", deliveries, len(distinct))
		}
	})
}

func TestARetriedReceiveGetsTheSameMail(t *testing.T) {
	each(t, func(t *testing.T, f *fixture) {
		f.send(agora.Letter{Body: "a"})
		f.send(agora.Letter{Body: "b"})
		ctx := store.WithOperation(t.Context(), store.Operation{ID: "op"})
		for range 2 {
			if got, err := f.Receive(ctx, entity("bob"), agora.Pickup{Inbox: "bob", Limit: 1}); len(got) != 1 || got[0].Body != "a" {
				t.Errorf("got %+v, %v", got, err)
			}
		}
	})
}

func TestMailHeldByARunThatEndedComesBackAtOnce(t *testing.T) {
	each(t, func(t *testing.T, f *fixture) {
		for _, run := range []string{"dead", "alive"} {
			f.send(agora.Letter{Body: run})
			_, err := f.Receive(journal.WithOrigin(t.Context(), journal.Origin{Run: run}), entity("bob"), agora.Pickup{Inbox: "bob"})
			f.must(err)
		}
		f.must(f.ReleaseRun(t.Context(), "dead", false))
		f.receive(agora.Pickup{}, "dead/2")
	})
}

func TestPassingALeaseOnGivesBackOnlyItsMail(t *testing.T) {
	each(t, func(t *testing.T, f *fixture) {
		for _, lease := range []string{"bob/0", "bob/1"} {
			f.send(agora.Letter{Body: lease})
			ctx, bob := f.Enter(t.Context(), entity("bob"), journal.Origin{Run: "run of " + lease}, agora.Runner{Lease: lease})
			_, err := f.Receive(ctx, bob, agora.Pickup{Inbox: "bob"})
			f.must(err)
		}
		f.must(f.store.Commit(t.Context(), agora.ReleaseLease(t.Context(), "bob/1")...))
		if mail, err := f.Receive(t.Context(), entity("bob"), agora.Pickup{Inbox: "bob"}); len(mail) != 1 || mail[0].Body != "bob/1" {
			t.Errorf("got %+v, %v", mail, err)
		}
	})
}

// Each Agora stands for a host. The readers would wait far longer than a test may take.
func TestAHintOrThePollWakesAReaderOnAnotherHost(t *testing.T) {
	each(t, func(t *testing.T, f *fixture) {
		other := agora.New(f.store, f, time.Now)
		poller := &agora.Poller{Agora: other}
		for _, hinted := range []bool{false, true} {
			if hinted {
				f.SendHints(other.Heed)
			}
			reads, woken := f.store.Stats().Reads, make(chan int)
			go func() {
				mail, _ := other.Receive(t.Context(), entity("bob"), agora.Pickup{Inbox: "bob", Wait: 5 * time.Minute})
				woken <- len(mail)
			}()
			go func() {
				posts, _, _ := other.Posts(t.Context(), entity("bob"), agora.Reading{Topic: fmt.Sprint(hinted), Wait: 5 * time.Minute})
				woken <- len(posts)
			}()
			for f.store.Stats().Reads < reads+2 {
				time.Sleep(time.Millisecond)
			}
			f.send(agora.Letter{Body: "x"})
			_, err := f.Post(t.Context(), entity("ann"), fmt.Sprint(hinted), "x")
			if f.must(err); !hinted {
				f.must(poller.Pass(t.Context()))
			}
			for range 2 {
				select {
				case n := <-woken:
					if n != 1 {
						t.Errorf("a reader got %d items", n)
					}
				case <-time.After(time.Minute):
					t.Fatalf("a reader was not woken (hinted: %t)", hinted)
				}
			}
		}
	})
}
