package agentcli

import (
	"cmp"
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/rig/rig/internal/unit"
)

const (
	// lingerGrace lets a CLI that has given its result save its session.
	lingerGrace = 2 * time.Second
	// returnGrace lets it begin the turn that reads what its subagents found.
	returnGrace = 15 * time.Second
	// interruptGrace lets an interrupted CLI say what it spent.
	interruptGrace = time.Second
	termGrace      = 2 * time.Second
	// drainGrace bounds the wait for the end of the output, which an orphan can hold open.
	drainGrace = 2 * time.Second
	tickEvery  = 100 * time.Millisecond
	// refreshEvery bounds how much a Codex that is killed can have spent unreported.
	refreshEvery = time.Second

	signalled = "stopped by a signal"
)

// run watches one CLI from its start until it has gone.
type run struct {
	*turn
	job     Job
	cli     dialect
	process *process
	reports *Reporter

	silence                 silence
	finishedAt, refreshedAt time.Time
}

func (r *run) watch(ctx context.Context) {
	r.silence = silence{limit: r.job.StallAfter, since: time.Now()}
	ticker := time.NewTicker(tickEvery)
	defer ticker.Stop()
	for r.Class == "" && !r.process.gone() {
		select {
		case l, open := <-r.process.lines:
			r.read(l, open)
		case <-r.process.exited:
		case <-ctx.Done():
			r.conclude(Failed, signalled)
		case now := <-ticker.C:
			r.tick(now)
		}
		r.publish()
	}
	if !r.process.gone() {
		r.stop()
	}
	for r.process.endLines(drainGrace); r.process.lines != nil; r.publish() {
		l, open := <-r.process.lines
		r.read(l, open)
	}
	if ctx.Err() != nil {
		r.conclude(Failed, signalled) // a keeper signals the whole tree, so the CLI may have gone first
	}
	r.conclude(Failed, r.lastWords())
	r.approvals.close()
	r.cli.close()
	if r.Class != RateLimited {
		r.RetryAt = time.Time{}
	}
}

// conclude ends the run as the CLI's result says, and as given only if there is none.
func (r *run) conclude(class, reason string) {
	if r.finished() {
		class, reason = r.result.class, r.result.reason
	} else if r.refusals > 0 && reason != signalled {
		class, reason = r.refusal.class, r.refusal.reason
	}
	r.end(class, reason)
}

func (r *run) lastWords() string {
	reason := fmt.Sprintf("%s ended without a result (%s)", r.job.Runtime, r.process.status())
	if r.complaint != "" {
		reason += ": " + r.complaint
	}
	return reason
}

func (r *run) read(l line, open bool) {
	switch {
	case !open:
		r.process.lines = nil
	case l.tooLong:
		r.log.note("skipped", fmt.Sprintf("a line of over %d MiB", maxLineBytes>>20))
	case l.stderr || !r.cli.event(l.text):
		text := r.log.line(string(l.text))
		r.log.note(r.job.Runtime, text)
		// A usage text or a backtrace follows the line that matters.
		if !isError(r.complaint) || isError(text) {
			r.complaint = cmp.Or(text, r.complaint)
		}
	}
	r.silence.broken(time.Now())
}

func isError(line string) bool { return strings.HasPrefix(strings.ToLower(line), "error") }

func (r *run) tick(now time.Time) {
	if now.Sub(r.refreshedAt) >= refreshEvery {
		r.refreshedAt = now
		r.cli.refresh()
	}
	grace := lingerGrace
	if r.returning {
		grace = returnGrace
	}
	if !r.finished() {
		r.finishedAt = now
	} else if r.finishedAt = cmp.Or(r.finishedAt, now); now.Sub(r.finishedAt) >= grace {
		r.end(r.result.class, r.result.reason)
	}
	if r.approvals.waiting() || r.returning && r.finished() {
		r.silence.broken(now)
	}
	if r.refusals > 0 && now.Sub(r.refusedAt) >= refusalPatience {
		r.conclude(r.refusal.class, r.refusal.reason)
	}
	if r.silence.due(now) && r.silence.stalled(now, r.process.sample(r.calls)) {
		r.conclude(Stalled, fmt.Sprintf("no output, no CPU and no tool at work for %s; raise stall_after if the model is only slow", unit.Duration(r.job.StallAfter)))
	}
}

// publish reports what was spent. The class waits until the CLI has gone, so that it is on the last line only.
func (r *run) publish() {
	r.reports.Write(Report{Session: r.Session, Model: r.Model, Tokens: r.Tokens, CostUSD: r.CostUSD})
}

func (r *run) stop() {
	if !r.finished() && r.cli.interrupt() {
		r.readUntil(interruptGrace, func() bool { return r.finished() || r.process.gone() })
	}
	tree := r.process.terminate()
	r.readUntil(termGrace, r.process.gone)
	r.process.kill(tree)
}

func (r *run) readUntil(limit time.Duration, done func() bool) {
	timeout, exited := time.After(limit), r.process.exited
	for !done() {
		select {
		case l, open := <-r.process.lines:
			r.read(l, open)
			r.publish()
		case <-exited:
			exited = nil
		case <-timeout:
			return
		}
	}
}
