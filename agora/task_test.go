package agora_test

import (
	"cmp"
	"errors"
	"testing"
	"time"

	"github.com/rig/rig/agora"
	"github.com/rig/rig/internal/event"
	"github.com/rig/rig/internal/fault"
	"github.com/rig/rig/internal/grant"
)

func (f *fixture) tryAdd(who string, n agora.NewTask) (string, error) {
	n.Queue, n.Title = cmp.Or(n.Queue, "q"), cmp.Or(n.Title, "a task")
	ctx, caller := f.as(who)
	return f.AddTask(ctx, caller, n)
}

func (f *fixture) add(who string, n agora.NewTask) string {
	f.t.Helper()
	return got(f.tryAdd(who, n)).must(f)
}

func (f *fixture) tryClaim(who string, b agora.Bid) *agora.Claim {
	f.t.Helper()
	ctx, caller := f.as(who)
	return got(f.Claim(ctx, caller, b)).must(f)
}

// claim takes a certain task.
func (f *fixture) claim(who, id string) agora.Progress {
	f.t.Helper()
	c := f.tryClaim(who, agora.Bid{Task: id})
	if c == nil {
		f.t.Fatalf("cannot claim %+v", f.task(id))
	}
	return agora.Progress{Task: id, Claim: c.Token}
}

func (f *fixture) complete(who string, p agora.Progress) error {
	ctx, caller := f.as(who)
	return got(f.Complete(ctx, caller, p)).err
}

func (f *fixture) task(id string) agora.Task {
	f.t.Helper()
	return got(f.Task(f.t.Context(), operator(), id, 0)).must(f)
}

func (f *fixture) states(ids ...string) (states []agora.TaskState) {
	f.t.Helper()
	for _, id := range ids {
		states = append(states, f.task(id).State)
	}
	return states
}

func (f *fixture) history(id string) []string {
	return f.column(`SELECT substr(type, 6) FROM events WHERE task = ? ORDER BY seq`, id)
}

func TestTwentyClaimantsGiveOneWinnerByPriorityThenAge(t *testing.T) {
	each(t, func(t *testing.T, f *fixture) {
		f.add("ann", agora.NewTask{})
		f.same("1", f.race(20, fault.NotFound, func(a *agora.Agora) error {
			c, err := a.Claim(t.Context(), entity("bob"), agora.Bid{Queue: "q"})
			if c == nil && err == nil {
				err = fault.NotFound.Errorf("none")
			}
			return err
		}))
		for _, n := range []agora.NewTask{{Title: "second"}, {Title: "first", Priority: 1}, {Title: "third"}, {Title: "other", Queue: "other", Priority: 9}} {
			f.add("ann", n)
		}
		next := func() string { return f.tryClaim("bob", agora.Bid{Queue: "q"}).Task.Title }
		f.same("first second third <nil>", next(), next(), next(), f.tryClaim("bob", agora.Bid{Queue: "q"}))
	})
}

func TestALostClaimIsFencedAndTheNextAttemptHasItsCheckpoint(t *testing.T) {
	each(t, func(t *testing.T, f *fixture) {
		id := f.add("ann", agora.NewTask{})
		first := f.claim("bob", id)
		f.ahead += 4 * time.Minute
		first.Checkpoint = `{"page":3}`
		got(f.Renew(t.Context(), entity("bob"), first)).must(f)
		f.after(4 * time.Minute)
		f.same("[claimed]", f.states(id))
		f.refused(f.complete("cy", first), fault.Conflict)

		f.ahead += 2 * time.Minute // before any chore has run
		f.refused(f.complete("bob", first), fault.Conflict, "is over")
		second := f.tryClaim("cy/1", agora.Bid{Queue: "q"})
		f.same(`2 {"page":3} its claim ran out`, second.Task.Attempt, second.Task.Checkpoint, second.Task.Reason)
		f.refused(got(f.Renew(t.Context(), entity("bob"), first)).err, fault.Conflict)

		f.endRun("cy/1")
		f.refused(f.complete("cy/2", agora.Progress{Task: id, Claim: second.Token}), fault.Conflict)
		third := f.claim("cy/2", id)
		third.Result = `"ok"`
		for range 2 {
			got(f.Complete(keyed(t.Context()), entity("cy"), third)).must(f)
		}
		f.refused(f.complete("cy/2", third), fault.Conflict, "is done")
		f.same(`"ok" [created claimed checkpointed open claimed open claimed done] []`, f.task(id).Result, f.history(id), f.column(`SELECT name FROM queues`))
	})
}

func TestARunThatIsStoppedOnPurposeUsesUpNoAttempt(t *testing.T) {
	each(t, func(t *testing.T, f *fixture) {
		f.limits.MaxAttempts = 1
		id := f.add("ann", agora.NewTask{MaxAttempts: 1})
		f.send(agora.Letter{Body: "a"})
		for _, want := range []string{"[open] 0", "[failed] 1"} {
			f.claim("bob/1", id)
			ctx, bob := f.as("bob/1")
			f.same("[a]", bodies(got(f.Receive(ctx, bob, agora.Pickup{Inbox: "bob"})).must(f)))
			f.must(f.ReleaseRun(t.Context(), "bob/1", want == "[open] 0"))
			f.after(0)
			f.same(want, f.states(id), f.count(event.MessageDead))
		}
	})
}

func TestRetriesBackOffAndAreBounded(t *testing.T) {
	each(t, func(t *testing.T, f *fixture) {
		id := f.add("ann", agora.NewTask{MaxAttempts: 3, Backoff: new(time.Hour / 4), Notify: true})
		got(f.Yield(t.Context(), entity("bob"), f.claim("bob", id))).must(f) // which is no failure
		for _, pause := range []time.Duration{15 * time.Minute, 30 * time.Minute, 0} {
			got(f.Fail(t.Context(), entity("bob"), f.claim("bob", id))).must(f)
			f.ahead += pause - time.Minute
			f.same("<nil>", f.tryClaim("bob", agora.Bid{Queue: "q"}))
			f.ahead += time.Minute
		}
		notices := f.mailOf("ann")
		f.same("[failed] 1 true", f.states(id), len(notices), notices[0].About == "task/"+id)
		f.refused(got(f.Retry(t.Context(), entity("bob"), id, "")).err, fault.Denied, "task.manage")
		got(f.Retry(t.Context(), entity("ann"), id, "")).must(f)
		p := f.claim("bob", id)
		p.Final = true
		f.same("failed", got(f.Fail(t.Context(), entity("bob"), p)).must(f).State)
	})
}

func TestAReviewIsByAnotherAndARejectionIsAFailedAttempt(t *testing.T) {
	each(t, func(t *testing.T, f *fixture) {
		id := f.add("ann", agora.NewTask{Review: true})
		next := f.add("ann", agora.NewTask{Needs: []string{id}})
		f.refused(got(f.Accept(t.Context(), operator(), id, "")).err, fault.Conflict, "is open")
		p := f.claim("bob", id)
		p.Result = `"wrong"`
		f.must(f.complete("bob", p))
		rejected := got(f.Reject(t.Context(), entity("ann"), id, "no tests")).must(f)
		f.same("open 1 no tests", rejected.State, rejected.Failures, rejected.Reason)
		f.must(f.complete("ann", f.claim("ann", id)))
		f.refused(got(f.Accept(t.Context(), entity("ann"), id, "")).err, fault.Denied, "another must review")
		f.same("[review blocked]", f.states(id, next))
		got(f.Accept(t.Context(), operator(), id, "")).must(f)
		f.same("[done open] true", f.states(id, next), f.task(id).Result == "")
	})
}

func TestATaskWaitsForWhatItNeedsAndForItsSubtasks(t *testing.T) {
	each(t, func(t *testing.T, f *fixture) {
		objective := f.add("ann", agora.NewTask{})
		p := f.claim("bob", objective)
		a, b := f.add("bob", agora.NewTask{Parent: objective}), f.add("bob", agora.NewTask{Parent: objective})
		both := f.add("bob", agora.NewTask{Parent: objective, Needs: []string{a, b}})
		after := f.add("ann", agora.NewTask{Needs: []string{objective}})
		f.same("[blocked]", f.states(f.add("ann", agora.NewTask{Parent: after})))
		f.refused(got(f.tryAdd("cy", agora.NewTask{Parent: objective})).err, fault.Denied)
		for _, cycle := range []string{objective, after} {
			f.refused(got(f.tryAdd("bob", agora.NewTask{Parent: a, Needs: []string{cycle}})).err, fault.Conflict, "never start")
		}
		f.refused(f.complete("bob", p), fault.Conflict, "unfinished subtasks")
		got(f.Yield(t.Context(), entity("bob"), p)).must(f)
		f.must(f.complete("cy", f.claim("cy", a)))
		f.same("[blocked done open blocked]", f.states(objective, a, b, both))
		f.must(f.complete("cy", f.claim("cy", b)))
		got(f.Cancel(t.Context(), entity("bob"), both, "")).must(f)
		f.same("[open blocked] [created claimed blocked open]", f.states(objective, after), f.history(objective))
	})
}

func TestCancellingAParentCancelsAllThatHangsOnIt(t *testing.T) {
	each(t, func(t *testing.T, f *fixture) {
		top := f.add("ann", agora.NewTask{})
		done, child := f.add("ann", agora.NewTask{Parent: top}), f.add("ann", agora.NewTask{Parent: top})
		grandchild, bystander := f.add("ann", agora.NewTask{Parent: child}), f.add("ann", agora.NewTask{})
		dependent := f.add("ann", agora.NewTask{Needs: []string{grandchild, bystander}})
		itsChild := f.add("ann", agora.NewTask{Parent: dependent})
		f.must(f.complete("bob", f.claim("bob", done)))
		working := f.claim("bob", grandchild)
		got(f.Cancel(t.Context(), operator(), top, "")).must(f)
		f.same("[cancelled done cancelled cancelled open cancelled cancelled]", f.states(top, done, child, grandchild, bystander, dependent, itsChild))
		f.refused(f.complete("bob", working), fault.Conflict, "cancelled")
		f.refused(got(f.tryAdd("ann", agora.NewTask{Parent: top})).err, fault.Conflict, "finished")
		f.refused(got(f.Retry(t.Context(), operator(), child, "")).err, fault.Conflict, "parent")
		f.refused(got(f.Retry(t.Context(), operator(), dependent, "")).err, fault.Conflict, "needs")
		got(f.Retry(t.Context(), operator(), top, "")).must(f)
		got(f.Retry(t.Context(), operator(), child, "")).must(f)
		f.same("[blocked open]", f.states(top, child))
	})
}

func TestDelegationPassesDownADeadlineAndIsCapped(t *testing.T) {
	each(t, func(_ *testing.T, f *fixture) {
		f.caps.MaxDepth, f.caps.MaxChildren, f.caps.MaxQueued = 2, 2, 5
		deadline := f.now().Add(time.Hour).Truncate(time.Second)
		top := f.add("ann", agora.NewTask{Deadline: deadline})
		child, other := f.add("ann", agora.NewTask{Parent: top, Deadline: deadline.Add(time.Hour)}), f.add("ann", agora.NewTask{Parent: top})
		leaf := f.add("ann", agora.NewTask{Parent: child, Deadline: deadline.Add(-time.Minute)})
		f.same("true true", f.task(child).Deadline.Equal(deadline), f.task(other).Deadline.Equal(deadline))
		f.refused(got(f.tryAdd("ann", agora.NewTask{Parent: leaf})).err, fault.Conflict, "max_depth")
		f.refused(got(f.tryAdd("ann", agora.NewTask{Parent: top})).err, fault.Conflict, "max_children")
		free := f.add("ann", agora.NewTask{})
		f.refused(got(f.tryAdd("ann", agora.NewTask{})).err, fault.Busy, "max_queued")
		f.after(time.Hour - 30*time.Second)
		f.same("[open failed]", f.states(child, leaf))
		f.after(time.Minute)
		f.same("[failed failed failed open]", f.states(top, child, other, free))
	})
}

func TestAClaimantHasNoMoreThanItsTasksGrantsAndPassesOnNoMore(t *testing.T) {
	each(t, func(t *testing.T, f *fixture) {
		f.refused(got(f.tryAdd("ann", agora.NewTask{Grants: []string{"control:*"}})).err, fault.Denied, "control:*")
		top := f.add("ann", agora.NewTask{Grants: []string{"mail:ann", "task.add:q*"}})
		p := f.claim("bob/1", top)
		mails := func(who, to string) error {
			ctx, caller := f.as(who)
			return got(f.Send(ctx, caller, agora.Letter{To: to, Body: "x"})).err
		}
		f.must(errors.Join(mails("bob/1", "ann"), mails("bob/2", "cy")))
		f.Agora = f.another()
		f.refused(mails("bob/1", "cy"), fault.Denied, "claimed a task")
		f.refused(got(f.tryAdd("bob/1", agora.NewTask{Parent: top, Grants: []string{"mail:*"}})).err, fault.Denied)
		f.same("[mail:ann task.add:q*]", f.task(f.add("bob/1", agora.NewTask{})).Grants) // leaving out the parent is no way round
		f.must(f.complete("bob/1", p))
		f.must(mails("bob/1", "cy"))

		// An entity cannot get done through a stronger one what it may not do itself.
		weak := grant.Holder{Name: "cy", Role: grant.Entity, Grants: []grant.Grant{{Verb: grant.TaskAdd, Target: "q"}}}
		own := got(f.AddTask(t.Context(), weak, agora.NewTask{Queue: "q", Title: "x"})).must(f)
		f.claim("bob/3", got(f.AddTask(t.Context(), weak, agora.NewTask{Queue: "q", Title: "x", Parent: own})).must(f))
		f.refused(mails("bob/3", "ann"), fault.Denied)
	})
}

func TestFinishedTasksArePrunedWithTheirEventsUnlessStillWanted(t *testing.T) {
	each(t, func(t *testing.T, f *fixture) {
		old, needed := f.add("ann", agora.NewTask{Budget: []agora.Money{{1, "usd"}}}), f.add("ann", agora.NewTask{})
		f.add("ann", agora.NewTask{Needs: []string{needed}})
		f.must(errors.Join(f.complete("bob", f.claim("bob", old)), f.complete("bob", f.claim("bob", needed))))
		f.ahead += 31 * 24 * time.Hour
		f.must(f.Prune(t.Context()))
		f.refused(got(f.Task(t.Context(), operator(), old, 0)).err, fault.NotFound)
		f.same("[] [] [done]", f.history(old), f.column(`SELECT id FROM purses`), f.states(needed))
	})
}

func TestALockExcludesItsPathsAndFencesItsFormerHolder(t *testing.T) {
	each(t, func(t *testing.T, f *fixture) {
		lock := func(who, name string) (agora.Lock, error) {
			ctx, caller := f.as(who)
			return f.Lock(ctx, caller, name, time.Minute, 0)
		}
		f.same("1", f.race(20, fault.Conflict, func(a *agora.Agora) error { return got(a.Lock(t.Context(), entity("cy"), "race", 0, 0)).err }))
		first := got(lock("ann/1", "/src/rig")).must(f)
		for _, name := range []string{"/src/rig", "/src/rig/", "/src", "/", "/src/rig/docs/a.md", "/src/x/../rig"} {
			f.refused(got(lock("bob", name)).err, fault.Conflict, "ann holds")
		}
		for _, name := range []string{"/src/rig2", "/src/rig.old", "src/rig"} {
			got(lock("bob", name)).must(f)
		}
		for _, other := range []string{"bob", "ann/2"} {
			ctx, caller := f.as(other)
			f.refused(f.Unlock(ctx, caller, first.ID), fault.Conflict)
		}
		ctx, ann := f.as("ann/1")
		f.ahead += 50 * time.Second
		got(f.RenewLock(ctx, ann, first.ID, 0)).must(f)
		f.after(50 * time.Second)
		f.refused(got(lock("bob", "/src/rig")).err, fault.Conflict)
		f.ahead += 11 * time.Second
		second := got(lock("bob/1", "/src/rig")).must(f)
		f.refused(got(f.RenewLock(ctx, ann, first.ID, 0)).err, fault.Conflict)
		f.refused(f.Unlock(ctx, ann, first.ID), fault.Conflict)
		f.endRun("bob/1")
		f.ahead -= time.Hour
		third := got(lock("ann/1", "/src/rig")).must(f)
		f.same("true true", first.Fence < second.Fence, second.Fence < third.Fence)
		f.must(f.Unlock(t.Context(), operator(), third.ID))
	})
}
