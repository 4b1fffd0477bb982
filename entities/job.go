package entities

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/rig/rig/configs"
	"github.com/rig/rig/entities/internal/keeper"
	"github.com/rig/rig/entities/internal/lifecycle"
	"github.com/rig/rig/entities/internal/wire"
	"github.com/rig/rig/internal/store"
)

// An on-demand instance runs only when it is given a job. What the run leaves (its exit status, its
// answer and its report) is on disk before it counts as ended, and stays until the job is discarded.
// Whichever rigd is running then can settle it.

const (
	// MaxAnswer is how much of a job's standard output is kept apart from its log.
	MaxAnswer = 1<<20 - 1<<10
	// reportTail holds the last of a job's reports.
	reportTail = 64 << 10
)

// The files of a job.
const inputFile, answerFile, reportFile = ".in", ".out", ".report"

// Job is what one run of an on-demand entity is given.
type Job struct {
	Input []byte
	Env   []string
	// Driver, if it is set, are the arguments with which this very program runs in place of the entity's command.
	Driver []string
	// Reports gives the run descriptor 3 for them.
	Reports bool
}

// Vacancy is an instance that is idle, and may be given a job.
type Vacancy struct {
	Spec     *configs.Entity
	Instance int
	Epoch    int64 // of its lease; zero if it needs none
}

// Vacancies returns the on-demand instances that could start now, by entity and number.
func (h *Host) Vacancies() (all []Vacancy) {
	for _, s := range h.snapshot() {
		if p := s.plan.Load(); s.view().state.Phase == lifecycle.Idle && s.retirement.Load() == nil && p.hold == "" && !s.unleased() {
			all = append(all, Vacancy{&p.spec, s.instance, p.epoch})
		}
	}
	return all
}

// OnDemand returns the specs of the on-demand entities that have an instance here, by name.
func (h *Host) OnDemand() (specs []*configs.Entity) {
	for _, s := range h.snapshot() {
		if spec := &s.plan.Load().spec; spec.Mode == configs.OnDemand && s.retirement.Load() == nil && (len(specs) == 0 || specs[len(specs)-1].Name != spec.Name) {
			specs = append(specs, spec)
		}
	}
	return specs
}

// Booking is a run that has its id and no process yet, so that its work can be put in its name first.
type Booking struct {
	Vacancy
	host   *Host
	keeper *keeper.Keeper
	job    Job
	taken  chan bool
}

// Book returns a booking, which must be started or cancelled.
func (h *Host) Book(v Vacancy) (*Booking, error) {
	k, err := h.site.New()
	return &Booking{Vacancy: v, host: h, keeper: k, taken: make(chan bool, 1)}, err
}

// Run returns the id that the run will have.
func (b *Booking) Run() string { return b.keeper.Run }

// Cancel gives the booking up.
func (b *Booking) Cancel() { b.host.site.Discard(b.keeper) }

// Start has the instance run the job, unless it is no longer vacant. [Host.Ending] tells how that went.
func (b *Booking) Start(job Job) {
	b.job = job
	b.host.mu.RLock()
	s := b.host.find(slot{b.Spec.Name, b.Instance})
	b.host.mu.RUnlock()
	if s != nil {
		select {
		case s.bookings <- b:
			if <-b.taken {
				return
			}
		case <-s.done:
		}
	}
	b.Cancel()
}

// accept launches a booking's job, and reports whether it did. It does not if the instance is no longer as it was booked.
func (s *supervisor) accept(ctx context.Context, b *Booking) (taken bool) {
	s.step(func() {
		s.reconsider(ctx)
		if p := s.plan.Load(); p.epoch == b.Epoch && s.host.digest(p.spec) == s.host.digest(*b.Spec) {
			s.booking = b
			s.apply(ctx, lifecycle.Event{Kind: lifecycle.Offer})
			taken, s.booking = s.booking == nil, nil
		}
	})
	return taken
}

func (h *Host) jobFile(run, extension string) string {
	return filepath.Join(h.opts.DataDir, "jobs", run+extension)
}

// give adds a job to the order for its run. The input's file can be removed once the run has started.
func (h *Host) give(order *wire.Order, run string, job Job, limit time.Duration) error {
	order.Input, order.Answer, order.MaxAnswer, order.Limit = h.jobFile(run, inputFile), h.jobFile(run, answerFile), MaxAnswer+1, limit
	if order.Env = append(order.Env, job.Env...); job.Driver != nil {
		order.Path, order.Args = h.opts.Self, append([]string{h.opts.Self}, job.Driver...)
	}
	if job.Reports {
		order.Report, order.Leads = h.jobFile(run, reportFile), true // a CLI that is signalled does not say what it spent
	}
	if err := os.WriteFile(order.Input, job.Input, 0o600); err != nil {
		return fmt.Errorf("cannot save its input: %w", err)
	}
	return nil
}

// Ending is how a job's run ended.
type Ending struct {
	Record
	Started   bool   // a process may have seen the job
	OnPurpose bool   // a person's order ended it
	Answer    []byte // its standard output, with secrets masked; more than MaxAnswer bytes if it was cut
	Report    []byte // the end of what its driver wrote
}

// Succeeded reports whether the run exited by itself with status 0.
func (r Record) Succeeded() bool {
	return r.Cause == string(lifecycle.Exited) && r.ExitCode != nil && *r.ExitCode == 0
}

// Ending returns how the run of a job ended, or false while it lives. A run that this host has never heard of did not start.
func (h *Host) Ending(ctx context.Context, run string) (Ending, bool, error) {
	h.mu.RLock()
	known, here := h.jobs[run]
	h.mu.RUnlock()
	if here && known.record == nil {
		return Ending{}, false, nil
	}
	if !here {
		h.opts.Recorder.Flush(ctx)
		record, found, err := store.First(ctx, h.opts.Store, store.Current, store.SQL(`SELECT `+recordColumns+` FROM runs WHERE id = ?`, run), (*Record).columns)
		if err != nil {
			return Ending{}, false, err
		} else if known.record = &record; !found {
			*known.record = Record{ID: run}.end(lifecycle.FailedToStart, "its run was not started", time.Now())
		}
	}
	e, err := h.collect(*known.record)
	return e, err == nil, err
}

func (h *Host) collect(r Record) (e Ending, err error) {
	cause := lifecycle.Cause(r.Cause)
	e = Ending{Record: r, Started: cause != lifecycle.FailedToStart, OnPurpose: cause.OnPurpose()}
	if e.Report, err = tail(h.jobFile(r.ID, reportFile), reportTail); err == nil {
		e.Answer, err = tail(h.jobFile(r.ID, answerFile), MaxAnswer+1)
	}
	return e, err
}

// tail returns the last n bytes of a file, and nothing if there is none.
func tail(path string, n int64) ([]byte, error) {
	f, err := os.Open(path)
	if errors.Is(err, os.ErrNotExist) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	defer f.Close()
	size, err := f.Seek(0, io.SeekEnd)
	if err != nil {
		return nil, err
	}
	return io.ReadAll(io.NewSectionReader(f, max(0, size-n), n))
}

// trackedJob is a job that this rigd has started or adopted, until it is discarded.
type trackedJob struct {
	slot
	epoch  int64
	record *Record // nil while it runs
}

func (h *Host) track(run string, job trackedJob) {
	h.mu.Lock()
	h.jobs[run] = job
	h.mu.Unlock()
}

// Alive reports whether a job's run has yet to end.
func (h *Host) Alive(run string) bool {
	h.mu.RLock()
	defer h.mu.RUnlock()
	job, here := h.jobs[run]
	return here && job.record == nil
}

// Jobs returns the runs whose jobs have not been discarded, alive or ended.
func (h *Host) Jobs() (runs []string, err error) {
	entries, err := os.ReadDir(filepath.Join(h.opts.DataDir, "jobs"))
	found := map[string]bool{}
	for _, entry := range entries {
		run, _, _ := strings.Cut(entry.Name(), ".")
		found[run] = true
	}
	h.mu.RLock()
	defer h.mu.RUnlock()
	for run := range h.jobs {
		found[run] = true
	}
	for run := range found {
		runs = append(runs, run)
	}
	return runs, err
}

// Discard forgets a job that has ended and been settled.
func (h *Host) Discard(run string) {
	for _, extension := range []string{inputFile, answerFile, reportFile} {
		_ = os.Remove(h.jobFile(run, extension)) // what is left is listed, and discarded, again
	}
	h.mu.Lock()
	job := h.jobs[run]
	delete(h.jobs, run)
	h.mu.Unlock()
	if job.epoch != 0 {
		h.opts.Retired() // its lease may have been waiting to be given up
	}
}

// Wait says why an on-demand entity's idle instances start nothing.
type Wait struct {
	Held         bool // by a cap or by its account; otherwise it waits for its turn
	Reason, Next string
	Until        time.Time
}

// Explain replaces the reasons that the status of idle instances gives, by entity. The map must not be changed afterwards.
func (h *Host) Explain(waits map[string]Wait) { h.waits.Store(&waits) }
