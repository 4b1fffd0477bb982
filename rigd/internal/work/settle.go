package work

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/rig/rig/agora"
	"github.com/rig/rig/configs"
	"github.com/rig/rig/entities"
	"github.com/rig/rig/internal/event"
	"github.com/rig/rig/internal/fault"
	"github.com/rig/rig/internal/grant"
	"github.com/rig/rig/internal/journal"
	"github.com/rig/rig/internal/redact"
	"github.com/rig/rig/internal/store"
	"github.com/rig/rig/internal/unit"
	"github.com/rig/rig/loom"
	"github.com/rig/rig/rigd/internal/agentcli"
)

const (
	guardOpen = "open"
	maxReason = 500
	maxName   = 200 // of a session or a model
	// maxSpent and maxTokens bound what one run is believed, so that sums stay within what both engines hold.
	maxSpent  = 1e6
	maxTokens = 1e11
	// episodePart is how much of the work, and of the answer, an episode holds.
	episodePart = 4 << 10
	cutNote     = "\n[Rig cut this answer at 1MiB; the run's log has the rest.]"
)

// Excused reports whether a run failed for a reason that is neither its entity's nor its work's.
func Excused(e entities.Ending) bool {
	r, _ := agentcli.ReadReport(e.Report)
	return r.ResumeFailed || slices.Contains([]string{agentcli.RateLimited, agentcli.NeedsLogin, agentcli.OverBudget, agentcli.Unavailable}, r.Class)
}

// resultOf returns what an outcome does to the job's work.
func resultOf(outcome string) agora.Result {
	switch outcome {
	case agentcli.Succeeded:
		return agora.Finished
	case notStarted:
		return agora.Untouched
	case agentcli.Waiting:
		return agora.Parked
	case agentcli.GaveUp:
		return agora.GivenUp
	case stopped, agentcli.RateLimited, agentcli.NeedsLogin, agentcli.OverBudget, agentcli.Unavailable:
		return agora.Interrupted
	}
	return agora.Botched
}

// judge returns the job as its run has left it.
func (j Job) judge(e entities.Ending, r agentcli.Report, prices *configs.Prices) Job {
	j.EndedAt, j.Outcome, j.Reason = e.EndedAt, agentcli.Failed, e.Reason
	switch {
	case !e.Started:
		j.Outcome, j.Cost = notStarted, new(unit.Amount)
		return j
	case r.ResumeFailed:
		j.Outcome, j.Reason, j.session, j.setbacks, j.Cost = notStarted, "its conversation could not be resumed, so the next run starts a fresh one", "", 0, new(unit.Amount)
		return j
	case e.Succeeded() && (!j.driven || r.Class == agentcli.Succeeded):
		j.Outcome, j.Reason = agentcli.Succeeded, ""
	case e.Succeeded() && (r.Class == agentcli.Waiting || r.Class == agentcli.GaveUp):
		j.Outcome, j.Reason = r.Class, r.Reason
	case e.Succeeded():
		j.Reason = "how it ended could not be written down; check the disk, and sandbox.limits.file_size"
	case e.OnPurpose:
		j.Outcome = stopped
	case e.Cause == timedOut:
		j.Outcome = timedOut
	case e.Cause == "wedged":
		j.Outcome = agentcli.Stalled
	case e.Cause != "exited":
		j.Outcome = lost
	case slices.Contains([]string{agentcli.Failed, agentcli.Stalled, agentcli.RateLimited, agentcli.NeedsLogin, agentcli.OverBudget, agentcli.Unavailable}, r.Class):
		j.Outcome, j.Reason = r.Class, cmp.Or(r.Reason, e.Reason)
	}
	j.Model, j.Tokens, j.Cost = head(r.Model, maxName), believed(r.Tokens), costOf(r, prices)
	if j.Outcome == agentcli.OverBudget && j.allowance == 0 {
		j.Outcome = agentcli.Failed // a limit in its own command line, which waiting would not lift
	}
	switch j.session = cmp.Or(head(r.Session, maxName), j.session); resultOf(j.Outcome) {
	case agora.Finished:
		j.setbacks = 0
	case agora.Botched:
		j.setbacks++
	default:
	}
	return j
}

func believed(t *agentcli.Tokens) *agentcli.Tokens {
	if t == nil || min(t.Input, t.CachedInput, t.CacheWrite, t.Output) < 0 || max(t.Input, t.CachedInput, t.CacheWrite, t.Output) > maxTokens {
		return nil
	}
	return t
}

// costOf prefers the configured prices to the CLI's own, which may not know the model or the contract. It rounds up.
func costOf(r agentcli.Report, prices *configs.Prices) *unit.Amount {
	usd := r.CostUSD
	if t := believed(r.Tokens); t != nil && *t == (agentcli.Tokens{}) && usd == nil {
		usd = new(0.0) // at any price
	} else if t != nil && prices != nil {
		usd = new((float64(t.Input)*float64(prices.Input) + float64(t.CachedInput)*float64(prices.CachedInput) +
			float64(t.CacheWrite)*float64(prices.CacheWrite) + float64(t.Output)*float64(prices.Output)) / 1e6)
	}
	if usd == nil || !(*usd >= 0 && *usd <= maxSpent) {
		return nil
	}
	const roundingError = 1e-3
	return new(unit.Amount(math.Ceil(*usd*1e6 - roundingError)))
}

// head returns at most n bytes from the start of a text, as text that can be stored.
func head(text string, n int) string {
	text = strings.ToValidUTF8(strings.ReplaceAll(text, "\x00", "\uFFFD"), "\uFFFD")
	if len(text) <= n {
		return text
	}
	return strings.ToValidUTF8(text[:n-len("…")], "") + "…"
}

func answerOf(e entities.Ending) string {
	text := strings.TrimRight(string(e.Answer), "\r\n")
	if strings.TrimSpace(text) == "" {
		return ""
	} else if text = head(text, math.MaxInt); len(text) > entities.MaxAnswer || len(e.Answer) > entities.MaxAnswer {
		return head(text, entities.MaxAnswer) + cutNote
	}
	return text
}

// settleEnded settles each of this host's jobs whose run is over, or never was. It needs d.mu.
func (d *Dispatcher) settleEnded(ctx context.Context, s *scene) {
	runs, host := slices.Clone(s.kept), d.Roster.Config().Host
	for _, j := range s.open {
		if j.Host == host {
			runs = append(runs, j.Run)
		}
	}
	for _, run := range runs {
		if again, tried := d.settling[run]; tried && (again.IsZero() || again.After(s.now)) || d.booked[run] || d.Entities.Alive(run) {
			s.wakeAt(again)
			continue
		}
		d.settling[run] = time.Time{}
		var entity string
		d.beside(ctx, "cannot settle the job of run "+run+"; retrying", func() (err error) {
			entity, err = d.settleRun(ctx, run)
			return err
		}, func(err error) {
			if d.settling[run] = time.Now().Add(retryPause); err == nil {
				delete(d.settling, run)
			}
			if st := d.entities[entity]; st != nil {
				st.checked, st.pause = false, time.Time{}
			}
		})
	}
}

func (d *Dispatcher) settleRun(ctx context.Context, run string) (entity string, err error) {
	e, ended, err := d.Entities.Ending(ctx, run)
	if !ended {
		return "", err
	}
	j, err := lastJob(ctx, d.Store, `run = ?`, run)
	if err == nil && j.Run != "" {
		err = d.settle(ctx, j, e)
	}
	if err == nil {
		d.Entities.Discard(run)
		d.Settled(run, e.OnPurpose)
	}
	return j.Entity, err
}

// settleAbandoned gives back the work of the hosts that have left the fleet.
func (d *Dispatcher) settleAbandoned(ctx context.Context) error {
	open, err := openJobs(ctx, d.Store)
	for _, j := range open {
		if _, member := d.Fleet.View().Named(j.Host); member || j.Host == d.Roster.Config().Host || d.Entities.Alive(j.Run) {
			continue
		}
		j, readErr := lastJob(ctx, d.Store, `run = ?`, j.Run)
		if err = errors.Join(err, readErr); readErr == nil && j.Run != "" {
			gone := entities.Record{ID: j.Run, Cause: lost, Reason: "its host has left the fleet", EndedAt: time.Now()}
			err = errors.Join(err, d.settle(ctx, j, entities.Ending{Record: gone, Started: true}))
			d.Settled(j.Run, false)
		}
	}
	return err
}

// settle commits all that follows from the end of a job's run. Of a job that is closed already, only the cost is still taken.
func (d *Dispatcher) settle(ctx context.Context, j Job, e entities.Ending) error {
	spec, _ := d.Roster.Spec(j.Entity) // one that is no longer declared still answers
	ctx = d.Store.Fenced(j.origin(ctx, j.Entity), d.Fleet.Fence())
	report, _ := agentcli.ReadReport(e.Report)
	if spec.IsNative() { // which has applied those of each model
		spec.Work.Prices = nil
		d.keepCircuits(j.Entity, report)
	}
	ended := j.judge(e, report, spec.Work.Prices)
	reason, _ := redact.Text(ended.Reason, d.Secrets(j.Entity))
	if ended.Reason = head(reason, maxReason); j.Outcome != "" {
		return d.Store.CommitRepeatable(ctx, ended.recount()...)
	}
	a, err := d.Agora.Assigned(ctx, j.Entity, j.Run, j.claim)
	if err != nil {
		return err
	}
	c := agora.Conclusion{
		Run: j.Run, Claim: j.claim, Began: j.StartedAt, Result: resultOf(ended.Outcome), Reason: ended.Reason, Answer: answerOf(e),
		Wait:  agora.Wait{Subject: head(report.Awaits, maxName), Until: report.RetryAt},
		Reply: agora.Letter{To: j.requester, Thread: j.label, ReplyTo: j.replyTo},
	}
	concluded, announce, err := d.Agora.Conclude(ctx, a, c)
	if err != nil {
		return err
	}
	batch := slices.Concat(ended.close(ctx), concluded, ended.heedAccount(ctx, report.RetryAt, time.Now()))
	defer d.Hint()
	defer announce()
	if c.Result == agora.Finished && a.Trace() != "" && !a.IsEval() {
		err = d.remember(ctx, ended.episode(a, c.Answer, spec.Memory), batch)
	} else {
		err = d.Store.Commit(ctx, batch...)
	}
	if store.Tripped(err, guardOpen) { // it was fenced meanwhile, or an earlier try got through
		return d.Store.CommitRepeatable(ctx, ended.recount()...)
	}
	return err
}

// remember commits a batch with an episode, or without it if the entity may not store it or has no room.
func (d *Dispatcher) remember(ctx context.Context, episode loom.Draft, batch []store.Statement) error {
	holder, err := d.Roster.Holder(episode.Entity, grant.Entity)
	if err == nil {
		err = d.Loom.WriteWith(ctx, holder, episode, batch)
	}
	if kind := fault.KindOf(err); err == nil || !slices.Contains([]fault.Kind{fault.Unauthenticated, fault.NotFound, fault.Denied, fault.OverBudget, fault.Invalid}, kind) {
		return err
	} else if kind == fault.OverBudget {
		d.Log.Warn().Err(err).Str("entity", episode.Entity).Msg("a job left no episode")
	}
	return d.Store.Commit(ctx, batch...)
}

func (j Job) episode(a agora.Assignment, answer string, budgets configs.Memory) loom.Draft {
	d := loom.Draft{Entity: j.Entity, Tier: loom.Episodic, Tags: []string{"job"}, Conversation: loom.ConversationWith(j.person), Private: budgets.PrivateInContext}
	var asked []string
	if t := a.Task; t != nil {
		asked, d.Sources = []string{fmt.Sprintf("Task from %s: %s", t.Creator, strings.TrimSpace(t.Title+"\n"+t.Body))}, []string{"task/" + t.ID}
	}
	for _, m := range a.Mail {
		asked, d.Sources = append(asked, cmp.Or(originOf(m), m.From)+": "+m.Body), append(d.Sources, "message/"+m.ID)
	}
	// Secrets are taken out before the cut, which could leave a part of one that is no longer recognised.
	part := func(text string) string {
		text, _ = redact.Text(text, nil)
		return head(text, min(episodePart, max(int(budgets.Episodic.MaxBytes)/8, 64)))
	}
	if d.Text = part(strings.Join(asked, "\n")); answer != "" {
		d.Text += "\n" + j.Entity + ": " + part(answer)
	}
	return d
}

// originOf names the schedule or the record that Rig's own mail is about, and is empty for other mail.
func originOf(m agora.Message) string {
	if m.From != journal.Daemon {
		return ""
	}
	return m.About
}

func (j Job) close(ctx context.Context) []store.Statement {
	var usd *float64
	if j.Cost != nil {
		usd = new(j.Cost.Float())
	}
	return []store.Statement{
		store.SQL(`UPDATE jobs SET outcome = ?, reason = ?, ended_at = ?, session = ?, setbacks = ?, model = ?, cost = ?, tokens = nullif(?, 'null')
			WHERE run = ? AND outcome IS NULL`, j.Outcome, j.Reason, j.EndedAt, j.session, j.setbacks, j.Model, j.Cost, store.JSON(j.Tokens), j.Run),
		store.Changed(guardOpen),
		count(store.SQL(`run = ? AND outcome != ?`, j.Run, notStarted), "+"),
		journal.New(ctx, event.JobSettled, j.Entity, struct {
			Run     string   `json:"run"`
			Outcome string   `json:"outcome"`
			Reason  string   `json:"reason"`
			Cost    *float64 `json:"cost_usd"`
		}{j.Run, j.Outcome, cmp.Or(j.Reason, j.Outcome), usd}).Statement(),
	}
}

// recount gives a job that was fenced the cost that has since become known.
func (j Job) recount() []store.Statement {
	if j.Cost == nil && j.Tokens == nil {
		return nil
	}
	its := store.SQL(`run = ? AND outcome = ?`, j.Run, lost)
	return []store.Statement{
		count(its, "-"),
		store.SQL(`UPDATE jobs SET model = ?, cost = ?, tokens = nullif(?, 'null') WHERE`, j.Model, j.Cost, store.JSON(j.Tokens)).Join(its),
		count(its, "+"),
	}
}
