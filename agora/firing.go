package agora

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/rig/rig/configs"
	"github.com/rig/rig/internal/event"
	"github.com/rig/rig/internal/fault"
	"github.com/rig/rig/internal/ident"
	"github.com/rig/rig/internal/journal"
	"github.com/rig/rig/internal/store"
)

const (
	onTime     = time.Minute // a slot that is later than this was missed
	maxCatchUp = 100         // slots, for missed: all
	// failingAfter failures in a row are reported.
	failingAfter = 3
	// nothingToDo is the exit status by which a precheck skips a slot.
	nothingToDo = 1
	// precheckFailed leads the failures that a precheck's next answer clears.
	precheckFailed = "its precheck failed: "
)

// firing is a schedule at a slot that is due. Its methods change the row, and gather the events for the batch that saves it.
type firing struct {
	schedule
	configs.Schedule
	times  timetable
	now    time.Time
	events []journal.Event
}

func (f *firing) say(ctx context.Context, what event.Type, id, format string, args ...any) {
	f.events = append(f.events, journal.New(ctx, what, f.entity, note{ID: id, Name: f.name, Reason: f.name + ": " + fmt.Sprintf(format, args...)}))
}

func (f *firing) consume(slot time.Time) {
	f.last, f.next = slot, f.times.after(slot)
	f.wake = f.next
}

// skip says why the first of a run of slots gives no work. An event for each would flood the journal.
func (f *firing) skip(ctx context.Context, why string) {
	if f.skips++; f.skips == 1 {
		f.say(ctx, event.ScheduleSkipped, f.work, "%s", why)
	}
}

// fail counts a failure, and returns how long to back off for.
func (f *firing) fail(ctx context.Context, why string) time.Duration {
	if f.failures, f.failure = f.failures+1, why; f.failures == failingAfter {
		f.say(ctx, event.ScheduleFailing, "", "%d failures in a row, so it backs off; %s", f.failures, why)
	}
	return backoff(min(f.times.gap(f.next), time.Minute), f.failures)
}

func (f *firing) succeed(ctx context.Context) {
	if f.failures >= failingAfter {
		f.say(ctx, event.ScheduleRecovered, "", "it works again, after %d failures", f.failures)
	}
	f.failures, f.failure = 0, ""
}

// choose applies the rules for earlier work, missed slots and overlap. It returns the slot to
// work for, or zero. before is the state of the work of an earlier slot.
func (f *firing) choose(ctx context.Context, before string) time.Time {
	switch before {
	case string(Handled), string(Done):
		f.succeed(ctx)
		fallthrough
	case "", string(Cancelled):
		f.work = ""
	case string(Dead), string(Expired), string(Failed):
		pause := f.fail(ctx, fmt.Sprintf("its work %s is %s", f.work, before))
		if f.work = ""; f.failures >= failingAfter && pause > f.times.gap(f.next) {
			f.wake = f.now.Add(pause)
			return time.Time{}
		}
	}
	keep := 1
	if f.Missed == "all" {
		keep = maxCatchUp
	}
	slots, missed := f.times.due(f.next, f.now, keep)
	slot := slots[0]
	late := f.Missed == "skip" && f.now.Sub(slot) > onTime
	if late {
		missed++
	}
	if missed > 0 {
		f.say(ctx, event.ScheduleSkipped, "", "slots missed since %s: %d", f.next.UTC().Format(time.RFC3339), missed)
	}
	overlaps := f.work != "" && f.Overlap != "allow" && f.Missed != "all" && f.At == ""
	if !late && overlaps {
		f.skip(ctx, "the work of an earlier slot is unfinished")
	}
	if f.next = slot; late || overlaps {
		f.consume(slot)
		return time.Time{}
	}
	return slot
}

// fire handles a slot that is due. The row, the work and the events are one batch, which is guarded on
// the row as it was read, so neither a crash nor a second host can lose the slot or double it.
func (a *Agora) fire(ctx context.Context, spec *configs.Entity, name string) error {
	row, _, err := a.schedule(ctx, spec.Name, name)
	d := row.definitionIn(spec)
	if err != nil || row.wake.IsZero() || row.wake.After(a.now()) {
		return err
	} else if d == nil || row.definedAs(*d, a.now()) != row {
		return a.adoptSchedules(ctx)
	}
	before, err := store.Value[string](ctx, a.store, store.Current, store.SQL(`SELECT state FROM messages WHERE id = ? UNION ALL SELECT state FROM tasks WHERE id = ?`, row.work, row.work))
	if err != nil {
		return err
	}
	ctx = within(ctx, journal.NewTrace())
	f := firing{schedule: row, Schedule: *d, times: timetableOf(*d), now: a.now()}
	slot := f.choose(ctx, before)
	if slot.IsZero() || !a.precheck(ctx, spec, &f, slot) {
		return a.commitFiring(ctx, f, nil)
	}
	fired := f
	id, work, refused, err := a.workFor(ctx, spec, *d, "")
	fired.consume(slot)
	fired.work, fired.skips, fired.events = cmp.Or(f.work, id), 0, slices.Clone(f.events)
	fired.say(ctx, event.ScheduleFired, id, "for %s", slot.UTC().Format(time.RFC3339Nano))
	if err == nil {
		err = refused.of(a.commitFiring(ctx, fired, work))
	}
	if slices.Contains([]fault.Kind{fault.Busy, fault.OverBudget, fault.Invalid, fault.NotFound}, fault.KindOf(err)) { // the slot stays due
		f.wake = a.now().Add(f.fail(ctx, err.Error()))
		return a.commitFiring(ctx, f, nil)
	}
	a.announceWork(spec, *d)
	return err
}

// precheck reports whether to go on with a slot. A failure leaves the slot due.
func (a *Agora) precheck(ctx context.Context, spec *configs.Entity, f *firing, slot time.Time) bool {
	if f.Precheck == nil {
		return true
	}
	status, _, trouble := a.exec(ctx, spec, f.Precheck)
	if status != 0 && status != nothingToDo {
		f.wake = a.now().Add(f.fail(ctx, precheckFailed+trouble))
		return false
	}
	if strings.HasPrefix(f.failure, precheckFailed) {
		f.succeed(ctx)
	}
	if status == nothingToDo {
		f.consume(slot)
		f.skip(ctx, "its precheck found nothing to do")
	}
	return status == 0
}

func (a *Agora) commitFiring(ctx context.Context, f firing, work []store.Statement) error {
	statements := f.save(a.now())
	for _, e := range f.events {
		statements = append(statements, e.Statement())
	}
	if err := a.store.Commit(ctx, append(statements, work...)...); !store.Tripped(err, "unchanged") { // if it is, another host was first
		return err
	}
	return nil
}

// workFor returns the mail or the task that a schedule gives. payload follows the schedule's own body.
func (a *Agora) workFor(ctx context.Context, spec *configs.Entity, d configs.Schedule, payload string) (id string, statements []store.Statement, refused refusals, err error) {
	id, trace, body := ident.New(), journal.OriginOf(ctx).Trace, cmp.Or(d.Body, d.Name)
	if payload != "" {
		body = strings.TrimPrefix(d.Body+"\n\n"+payload, "\n\n")
	}
	about := "schedule/" + d.Name
	if d.Webhook != nil {
		about = "webhook/" + d.Name
	}
	if queue := queueOf(spec, d); queue != "" {
		t := Task{ID: id, About: about, Queue: queue, Title: d.Name, Body: body, Workflow: d.Workflow, Creator: spec.Name, Trace: trace, hops: 1}
		if t.Workflow != "" {
			t.Body = payload
			err = a.asWorkflow(ctx, &t, &d.Inputs)
		}
		return id, a.insertTask(ctx, t, defaultBackoff), a.taskRefusals(t), err
	}
	m := Message{Letter: Letter{To: spec.Name, Kind: "request", Body: body}, ID: id, From: journal.Daemon, About: about, Trace: trace, Hops: 1}
	return id, append(a.deliver(ctx, m, spec.Inbox), hasRoom(spec.Name, spec.Inbox)), refusals{"room": noRoom(spec.Name, spec.Inbox)}, nil
}

// queueOf returns the queue in which a schedule adds a task, or "" if it sends mail.
func queueOf(spec *configs.Entity, d configs.Schedule) string {
	if d.Workflow != "" {
		return spec.Name
	}
	return d.Queue
}

func (a *Agora) announceWork(spec *configs.Entity, d configs.Schedule) {
	if queue := queueOf(spec, d); queue != "" {
		a.announce(Hint{Queues: []string{queue}})
	} else {
		a.announce(Hint{Inboxes: []string{spec.Name}})
	}
}

// Hook gives an entity the work of a webhook whose caller has been authenticated. A delivery that
// was seen in the last day gives none, and returns the id of the first one's mail or task.
func (a *Agora) Hook(ctx context.Context, spec *configs.Entity, d configs.Schedule, delivery, payload string) (id string, repeated bool, err error) {
	if err := ident.CheckText("the body", payload, maxBody); err != nil {
		return "", false, err
	}
	fresh, work, refused, unfit := a.workFor(ctx, spec, d, strings.TrimSpace(strings.TrimPrefix(payload, "\uFEFF")))
	id, err = store.OnceAs(ctx, a.store, store.Operation{ID: "hook/" + spec.Name + "/" + d.Name + "/" + delivery}, true, func() (string, []store.Statement, error) {
		return fresh, append(work, journal.New(ctx, event.ScheduleFired, spec.Name, note{ID: fresh, Name: d.Name, Reason: d.Name + ": its webhook was called"}).Statement()), unfit
	})
	a.announceWork(spec, d)
	return id, id != fresh, refused.of(err)
}
