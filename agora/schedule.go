package agora

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"github.com/rig/rig/configs"
	"github.com/rig/rig/internal/event"
	"github.com/rig/rig/internal/fault"
	"github.com/rig/rig/internal/grant"
	"github.com/rig/rig/internal/ident"
	"github.com/rig/rig/internal/journal"
	"github.com/rig/rig/internal/ledger"
	"github.com/rig/rig/internal/store"
)

const (
	maxSetSchedules = 200 // of one entity, with slots to come
	minSetInterval  = configs.Duration(time.Second)
	slotsShown      = 5
	// wrongClock is how far the clock must go back for its earlier reading to count as wrong.
	// After less, a schedule waits for the slot that it was waiting for, and so repeats none.
	wrongClock = 3 * time.Hour
)

// schedule is a row of schedules: where one stands.
type schedule struct {
	entity, name string
	stamp        string // changes with each save; empty before the first
	timing       string // the digest of its times; empty once it has left its spec
	revision     string // the digest of its whole definition
	next         time.Time
	wake         time.Time // next, or later while it backs off
	last, saved  time.Time
	work         string // the id of the mail or the task whose outcome is awaited
	skips        int    // slots in a row that gave no work
	failures     int
	failure      string
	definition   *configs.Schedule // nil if that is in the spec
}

const scheduleColumns = "entity, name, stamp, timing, revision, next_at, wake_at, last_at, saved_at, work, skips, failures, failure, definition"

func (s *schedule) columns() []any {
	return []any{&s.entity, &s.name, &s.stamp, &s.timing, &s.revision, &s.next, &s.wake, &s.last, &s.saved, &s.work, &s.skips, &s.failures, &s.failure, store.JSON(&s.definition)}
}

// save returns the statements that store the row, and trip the guard "unchanged" if another has since it was read.
func (s schedule) save(now time.Time) []store.Statement {
	read := s.stamp
	s.stamp, s.saved = ident.New(), now
	return []store.Statement{
		store.Guard("unchanged", `coalesce((SELECT stamp FROM schedules WHERE entity = ? AND name = ?), '') = ?`, s.entity, s.name, read),
		store.SQL(`INSERT OR REPLACE INTO schedules (`+scheduleColumns+`) VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)`, s.columns()...),
	}
}

// definedAs returns the row in line with its definition, and with the clock. Any change ends a backoff, since it may be the cure.
func (s schedule) definedAs(d configs.Schedule, now time.Time) schedule {
	timing, revision, wrong := ledger.Digest([]any{d.Cron, d.Timezone, d.Every, d.At}), ledger.Digest(d), s.saved.Sub(now) > wrongClock
	if timing != s.timing || wrong {
		from := now
		if !wrong && d.Cron != "" && s.last.After(now) {
			from = s.last
		}
		s.next = timetableOf(d).first(from, s.last)
	}
	if timing != s.timing || revision != s.revision || wrong {
		s.timing, s.revision, s.wake, s.failures, s.failure, s.saved = timing, revision, s.next, 0, "", now
	}
	return s
}

// definitionIn returns the row's definition. The spec's comes first.
func (s schedule) definitionIn(spec *configs.Entity) *configs.Schedule {
	if i := slices.IndexFunc(spec.Schedules, func(d configs.Schedule) bool { return d.Name == s.name }); i >= 0 {
		return &spec.Schedules[i]
	}
	return s.definition
}

// schedulesOf returns a row for each schedule that the wanted entities have or had. One that is new has no stamp.
func (a *Agora) schedulesOf(ctx context.Context, wanted func(entity string) bool) ([]schedule, error) {
	var names []string
	var declared []schedule
	for _, spec := range a.host.Entities() {
		if wanted(spec.Name) {
			names = append(names, spec.Name)
			for _, d := range spec.Schedules {
				declared = append(declared, schedule{entity: spec.Name, name: d.Name})
			}
		}
	}
	rows, err := store.Select(ctx, a.store, store.Current, store.SQL(`SELECT `+scheduleColumns+` FROM schedules WHERE`).Join(store.Among("entity", names)), (*schedule).columns)
	stored := map[[2]string]bool{}
	for _, s := range rows {
		stored[[2]string{s.entity, s.name}] = true
	}
	for _, s := range declared {
		if !stored[[2]string{s.entity, s.name}] {
			rows = append(rows, s)
		}
	}
	if err != nil {
		return nil, err
	}
	return rows, nil
}

// adoptSchedules brings the rows of the entities that this host tends in line with their specs.
func (a *Agora) adoptSchedules(ctx context.Context) error {
	rows, err := a.schedulesOf(ctx, a.host.Tends)
	var changes [][]store.Statement
	for _, s := range rows {
		spec, specErr := a.host.Spec(s.entity)
		want := s
		if d := s.definitionIn(&spec); d != nil {
			want = s.definedAs(*d, a.now())
		} else { // the row stays a while, so that a one-off time that comes back is not used again
			want.timing, want.next, want.wake = "", time.Time{}, time.Time{}
		}
		if specErr == nil && want != s {
			changes = append(changes, want.save(a.now()))
		}
	}
	for some := range slices.Chunk(changes, atOnce) {
		err = errors.Join(err, a.store.Commit(ctx, slices.Concat(some...)...))
	}
	return err
}

// Schedule is an entity's schedule, and where it stands.
type Schedule struct {
	configs.Schedule
	Entity      string
	InSpec      bool
	Next        []time.Time
	Last        time.Time // the latest slot that was used
	Skipped     int       // slots in a row
	Awaits      string    // the id of the work that the last of them was skipped for
	Failures    int       // in a row
	Failure     string
	PausedUntil time.Time
}

// Schedules returns those of one entity, or of all that the caller may see, by entity and name.
func (a *Agora) Schedules(ctx context.Context, caller grant.Holder, entity string) (list []Schedule, err error) {
	if entity != "" {
		if _, err := a.host.Spec(entity); cmp.Or(caller.Require(grant.Schedules, entity), err) != nil {
			return nil, cmp.Or(caller.Require(grant.Schedules, entity), err)
		}
	}
	rows, err := a.schedulesOf(ctx, func(name string) bool { return cmp.Or(entity, name) == name && caller.Has(grant.Schedules, name) })
	for _, s := range rows {
		spec, _ := a.host.Spec(s.entity)
		d := s.definitionIn(&spec)
		if d == nil {
			continue
		}
		out := Schedule{Schedule: *d, Entity: s.entity, InSpec: d != s.definition, Last: s.last, Failures: s.failures, Failure: s.failure}
		if out.Skipped = s.skips; s.skips > 0 && d.Overlap != "allow" && d.Missed != "all" {
			out.Awaits = s.work
		}
		if s.wake.After(s.next) {
			out.PausedUntil = s.wake
		}
		for times, next := timetableOf(*d), s.definedAs(*d, a.now()).next; !next.IsZero() && len(out.Next) < slotsShown; next = times.after(next) {
			out.Next = append(out.Next, next)
		}
		list = append(list, out)
	}
	slices.SortFunc(list, func(a, b Schedule) int { return cmp.Or(cmp.Compare(a.Entity, b.Entity), cmp.Compare(a.Name, b.Name)) })
	return list, err
}

// SetSchedule gives an entity a schedule beside those of its spec, or changes one that was given this way.
func (a *Agora) SetSchedule(ctx context.Context, caller grant.Holder, entity string, d configs.Schedule) error {
	err := cmp.Or(a.checkSettable(caller, entity, d.Name), checkSet(caller, d))
	for err == nil {
		err = a.change(ctx, func() ([]store.Statement, error) {
			s, _, err := a.schedule(ctx, entity, d.Name)
			s.entity, s.name, s.definition = entity, d.Name, &d
			return append(s.definedAs(d, a.now()).save(a.now()),
				store.Guard("few", `(SELECT count(*) FROM schedules WHERE entity = ? AND definition != 'null' AND next_at IS NOT NULL) <= ?`, entity, maxSetSchedules),
				store.SQL(`DELETE FROM schedules WHERE rowid IN (SELECT rowid FROM schedules WHERE entity = ? AND definition != 'null' AND next_at IS NULL
					ORDER BY saved_at DESC LIMIT -1 OFFSET ?)`, entity, maxSetSchedules),
				journal.New(ctx, event.ScheduleSet, entity, note{Name: d.Name}).Statement()), err
		})
		if !store.Tripped(err, "unchanged") {
			a.announce(Hint{Subjects: []string{duties}})
			break
		}
		err = ctx.Err() // it has just fired
	}
	return refusals{"few": fault.Conflict.Errorf("%s has been given %d schedules, which is the limit; remove some", entity, maxSetSchedules)}.of(err)
}

func checkSet(caller grant.Holder, d configs.Schedule) error {
	switch err := d.Check(); {
	case err != nil:
		return fault.Invalid.Errorf("%w", err)
	case d.Every != 0 && d.Every < minSetInterval:
		return fault.Invalid.Errorf("every is too short; the least is %s", minSetInterval)
	case d.Queue == "":
		return nil
	case caller.Ceilings != nil:
		return fault.Denied.Errorf("%s has claimed a task that limits its grants, and the tasks of a schedule would not inherit that; add the task itself", caller.Name)
	}
	return caller.Require(grant.TaskAdd, d.Queue)
}

// RemoveSchedule removes one that [Agora.SetSchedule] gave.
func (a *Agora) RemoveSchedule(ctx context.Context, caller grant.Holder, entity, name string) error {
	if err := a.checkSettable(caller, entity, name); err != nil {
		return err
	}
	return refusals{"there": fault.NotFound.Errorf("%s has no schedule %q", entity, name)}.of(a.store.Commit(ctx,
		store.SQL(`DELETE FROM schedules WHERE entity = ? AND name = ? AND definition != 'null'`, entity, name), store.Changed("there"),
		journal.New(ctx, event.ScheduleRemoved, entity, note{Name: name}).Statement()))
}

func (a *Agora) checkSettable(caller grant.Holder, entity, name string) error {
	spec, err := a.host.Spec(entity)
	if err = cmp.Or(caller.Require(grant.Schedules, entity), err, ident.CheckName(name)); err == nil && (schedule{name: name}).definitionIn(&spec) != nil {
		err = fault.Conflict.Errorf("the schedule %s is in the spec of %s; change it there", name, entity)
	}
	return err
}

func (a *Agora) schedule(ctx context.Context, entity, name string) (schedule, bool, error) {
	return store.First(ctx, a.store, store.Current, store.SQL(`SELECT `+scheduleColumns+` FROM schedules WHERE entity = ? AND name = ?`, entity, name), (*schedule).columns)
}
