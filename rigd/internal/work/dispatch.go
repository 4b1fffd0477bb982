package work

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/rig/rig/agora"
	"github.com/rig/rig/configs"
	"github.com/rig/rig/entities"
	"github.com/rig/rig/internal/journal"
	"github.com/rig/rig/internal/store"
	"github.com/rig/rig/rigd/internal/agentcli"
	"github.com/rig/rig/rigd/internal/fleet"
)

// The guards of a job's first batch.
const (
	guardCap          = "cap"
	guardAccount      = "account"
	guardConversation = "conversation"
)

// errNotNow is the result of a start that found nothing that it may take.
var errNotNow = errors.New("no work can be started now")

// errChanged is the result of a start whose instance was stopped, held or given another spec while its work was read.
var errChanged = errors.New("the instance has changed")

// dispatch starts what can be started, the entity that was served longest ago first, and says why the others wait. It needs d.mu.
func (d *Dispatcher) dispatch(ctx context.Context, s *scene) map[string]entities.Wait {
	config, waits, here := d.Roster.Config(), map[string]entities.Wait{}, map[string]bool{}
	vacant, running := d.vacant(s)
	slices.SortStableFunc(s.specs, func(a, b *configs.Entity) int { return d.of(a.Name).served.Compare(d.of(b.Name).served) })
	for _, spec := range s.specs {
		if !d.of(spec.Name).starting {
			continue
		}
		running++
		if !slices.ContainsFunc(s.open, func(j Job) bool { return j.Entity == spec.Name && d.booked[j.Run] }) { // the store does not have it yet
			s.accounts[spec.Work.Account] = s.accounts[spec.Work.Account].starting(spec.Name, s.now)
		}
	}
	for _, spec := range s.specs {
		st, account, due := d.of(spec.Name), s.accounts[spec.Work.Account], s.due.Of(spec)
		here[spec.Name] = true
		for _, t := range []time.Time{due, st.pause, st.capped.Until, account.Until} {
			s.wakeAt(t)
		}
		switch limit := limitOf(config, spec.Work.Account); {
		case st.capped.Held:
			waits[spec.Name] = st.capped
		case account.Cause != "" && account.Until.After(s.now):
			waits[spec.Name] = account.wait()
		case due.IsZero() || due.After(s.now) || len(vacant[spec.Name]) == 0 || st.starting || st.joining:
		case running >= config.MaxRuns:
			waits[spec.Name] = turn(fmt.Sprintf("this host has %d runs, which is its max_runs", running))
		case account.Until.After(s.now):
			waits[spec.Name] = turn("the entities of account " + spec.Work.Account + " are resuming one by one")
		case limit > 0 && !account.hasRoom(spec.Name, limit):
			waits[spec.Name] = turn(fmt.Sprintf("account %s is at its max_runs of %d", spec.Work.Account, limit))
			d.joinLine(ctx, s, spec)
		case st.pause.After(s.now):
		default:
			running++
			s.accounts[spec.Work.Account] = account.starting(spec.Name, s.now)
			d.startBeside(ctx, vacant[spec.Name], s.open, limit)
		}
	}
	d.forgetAllBut(here)
	return waits
}

func turn(why string) entities.Wait {
	return entities.Wait{Reason: "its work waits: " + why, Next: "runs when it is its turn"}
}

// vacant returns the idle instances whose last jobs are settled, by entity, and how many jobs this host has open.
func (d *Dispatcher) vacant(s *scene) (vacant map[string][]entities.Vacancy, running int) {
	host, busy := d.Roster.Config().Host, map[string]bool{}
	for _, j := range s.open {
		if j.Host == host && !d.booked[j.Run] {
			running, busy[fleet.LeaseName(j.Entity, j.Instance)] = running+1, true
		}
	}
	vacant = map[string][]entities.Vacancy{}
	for _, v := range s.vacancies {
		if !busy[fleet.LeaseName(v.Spec.Name, v.Instance)] {
			vacant[v.Spec.Name] = append(vacant[v.Spec.Name], v)
		}
	}
	return vacant, running
}

func (d *Dispatcher) startBeside(ctx context.Context, vacant []entities.Vacancy, open []Job, limit int) {
	st := d.of(vacant[0].Spec.Name)
	st.starting = true
	var pause time.Duration
	d.beside(ctx, "cannot start a job of "+vacant[0].Spec.Name+"; retrying", func() error {
		err := d.start(ctx, vacant, open, limit)
		if _, guarded := errors.AsType[store.GuardError](err); guarded || errors.Is(err, agora.ErrTaken) || errors.Is(err, errChanged) {
			pause, err = racePause, nil
		} else if err != nil {
			pause = retryPause
		}
		if errors.Is(err, errNotNow) {
			return nil
		}
		return err
	}, func(error) {
		if st.starting, st.checked = false, false; pause > 0 { // a start counts against runs_per_hour at once
			st.pause = time.Now().Add(pause) // a settlement ends it
		} else {
			st.served, st.inLine = time.Now(), time.Time{}
		}
	})
}

// plan is a job that is ready to be started.
type plan struct {
	Job
	assignment agora.Assignment
	vacancy    entities.Vacancy
	former     Job // that had the same work before, or zero
}

// choose returns the next job of an entity. It passes over the conversations that other instances have open.
func (d *Dispatcher) choose(ctx context.Context, vacant []entities.Vacancy, open []Job) (p plan, err error) {
	spec, host := vacant[0].Spec, d.Roster.Config().Host
	var last Job
	for passOver := []agora.Message(nil); ; passOver = append(passOver, p.assignment.Mail[0]) {
		if p.assignment, err = d.next(ctx, spec, passOver); err != nil {
			return p, err
		} else if p.assignment.Trace() == "" {
			return p, errNotNow
		} else if p.thread, last, err = d.follow(ctx, &p.assignment); err != nil {
			return p, err
		}
		if !slices.ContainsFunc(open, func(j Job) bool { return j.Entity == spec.Name && j.conversation == p.conversation }) {
			break
		} else if p.assignment.Task != nil || len(passOver) > spec.Instances {
			return p, errNotNow
		}
	}
	p.vacancy = vacant[max(0, slices.IndexFunc(vacant, func(v entities.Vacancy) bool { return last.resumable(host, v) }))]
	if spec.Driven() && last.resumable(host, p.vacancy) {
		p.session, p.setbacks = last.session, last.setbacks
	}
	if p.former = last; p.assignment.Task == nil {
		if p.former, err = lastJob(ctx, d.Store, `run = ?`, p.assignment.Former); err != nil {
			return p, err
		}
	}
	p.fill(host)
	return p, nil
}

// next returns the entity's next work: the oldest, unless that is a retry which should give way to what has been tried less.
func (d *Dispatcher) next(ctx context.Context, spec *configs.Entity, threads []agora.Message) (agora.Assignment, error) {
	oldest, err := d.Agora.Next(ctx, spec, agora.PassOver{Threads: threads})
	if err != nil || oldest.Attempts() == 0 {
		return oldest, err
	} else if yields, err := d.givesWay(ctx, oldest); !yields {
		return oldest, err
	}
	if other, err := d.Agora.Next(ctx, spec, agora.PassOver{Threads: threads, Attempts: oldest.Attempts()}); err != nil || other.Trace() != "" {
		return other, err
	}
	return oldest, nil
}

// givesWay keeps work that always fails, or is always refused, from holding up the rest. A retry gives way after any
// failure, and has its place again after a success. Work that met a rate limit has the first try when that has passed.
func (d *Dispatcher) givesWay(ctx context.Context, retry agora.Assignment) (bool, error) {
	last, err := lastJob(ctx, d.Store, `entity = ? AND outcome IS NOT NULL`, retry.Entity)
	if failed := last.Run != "" && resultOf(last.Outcome) == agora.Botched; failed || err != nil || retry.Attempts() == 1 {
		return failed, err
	} else if retry.Task != nil {
		last, err = lastJob(ctx, d.Store, `entity = ? AND task = ?`, retry.Entity, retry.Task.ID)
	} else {
		last, err = lastJob(ctx, d.Store, `run = ?`, retry.Former)
	}
	return last.Outcome == agentcli.RateLimited, err
}

// fill cuts the batch to size, and makes the job's row. A native entity has a transcript for each message, and so gets one at a time.
func (p *plan) fill(host string) {
	spec, a := p.vacancy.Spec, &p.assignment
	if len(a.Mail) > 1 && (spec.Work.Input == configs.Body || spec.IsNative() || resultOf(p.former.Outcome) == agora.Botched && a.Mail[0].Attempt > 0) {
		if p.replyTo == a.Mail[len(a.Mail)-1].ID { // after a failure each is tried alone, so that only the one at fault is set aside
			p.replyTo = a.Mail[0].ID
		}
		a.Mail = a.Mail[:1]
	}
	p.Entity, p.Instance, p.Host, p.Account, p.driven = spec.Name, p.vacancy.Instance, host, spec.Work.Account, spec.Metered()
	p.Messages, p.Trace, p.claim = len(a.Mail), a.Trace(), a.Claim()
	traces := []string{p.Trace}
	for _, m := range a.Mail {
		traces = append(traces, m.Trace)
	}
	if p.traces = strings.Join(slices.Compact(slices.Sorted(slices.Values(traces))), " "); a.Task != nil {
		p.Task = a.Task.ID
	}
}

// start gives one of an entity's idle instances its next job.
func (d *Dispatcher) start(ctx context.Context, vacant []entities.Vacancy, open []Job, limit int) error {
	spec := vacant[0].Spec
	purse, err := readPurse(ctx, d.Store, spec, time.Now())
	if err != nil || purse.wait().Held {
		return cmp.Or(err, errNotNow)
	}
	p, err := d.choose(ctx, vacant, open)
	if err != nil {
		return err
	}
	if p.allowance = purse.share(open); p.allowance < 0 {
		return errNotNow
	}
	input, err := d.input(ctx, p)
	if err != nil {
		return err
	}
	// Only now, so that work which was sent after a change is never started as if it had come before.
	if !slices.ContainsFunc(d.Entities.Vacancies(), func(now entities.Vacancy) bool { return reflect.DeepEqual(now, p.vacancy) }) {
		return errChanged
	}
	booking, err := d.Entities.Book(p.vacancy)
	if err != nil {
		return err
	}
	p.Run, p.StartedAt = booking.Run(), time.Now()
	defer d.book(p.Run)()
	fence := d.Fleet.Fence()
	if p.vacancy.Epoch != 0 {
		p.lease, fence = fleet.LeaseName(p.Entity, p.Instance), fleet.RunFence(p.Entity, p.Instance, p.vacancy.Epoch)
	}
	// If the outcome is unknown and the batch went through, a later pass finds a job that no run has, and gives its work back.
	err = d.Agora.Assign(d.Store.Fenced(p.origin(ctx, journal.Daemon), fence), p.assignment, p.Run, p.lease, slices.Concat(
		[]store.Statement{
			store.Guard(guardConversation, `NOT EXISTS (SELECT 1 FROM jobs WHERE entity = ? AND conversation = ? AND outcome IS NULL)`, p.Entity, p.conversation),
			purse.guard(p.allowance),
		}, admit(p.Job, limit), []store.Statement{p.insert()})...)
	if err != nil {
		booking.Cancel()
		return err
	}
	booking.Start(entities.Job{Input: input, Env: p.env(), Driver: p.driver(), Reports: p.driven})
	return nil
}

// book keeps passes from taking a job for one that no run has, until the function that it returns is called.
func (d *Dispatcher) book(run string) (done func()) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.booked[run] = true
	return func() {
		d.mu.Lock()
		defer d.mu.Unlock()
		delete(d.booked, run)
		d.changes++
	}
}

func (j Job) origin(ctx context.Context, actor string) context.Context {
	return journal.WithOrigin(ctx, journal.Origin{Host: j.Host, Actor: actor, Run: j.Run, Trace: j.Trace})
}

// env tells a program what its input does not, as with input: body.
func (p plan) env() []string {
	if t := p.assignment.Task; t != nil {
		return []string{"RIG_FROM=" + t.Creator, "RIG_TASK=" + t.ID, "RIG_CLAIM=" + p.claim, "RIG_ATTEMPT=" + strconv.Itoa(t.Attempt+1)}
	}
	m := p.assignment.Mail[len(p.assignment.Mail)-1]
	return []string{"RIG_FROM=" + m.From, "RIG_MESSAGE=" + m.ID, "RIG_THREAD=" + m.Thread, "RIG_ATTEMPT=" + strconv.Itoa(m.Attempt+1)}
}

func (p plan) driver() []string {
	spec := p.vacancy.Spec
	if !spec.Driven() {
		return nil
	}
	text, _ := json.Marshal(agentcli.Job{ // plain data always marshals
		Runtime: spec.Runtime, Program: spec.Process.Command, Model: spec.Work.Model.Name(), Mode: spec.Policy.Mode,
		Session: p.session, MaxCostUSD: p.allowance.Float(), StallAfter: spec.Work.StallAfter.Duration(),
	})
	return []string{agentcli.Argument, string(text)}
}
