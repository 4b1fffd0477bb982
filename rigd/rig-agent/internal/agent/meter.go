package agent

import (
	"context"
	"errors"
	"math"
	"net/http"
	"slices"
	"time"

	"github.com/rig/rig/configs"
	"github.com/rig/rig/internal/model"
	"github.com/rig/rig/rigd/client"
	"github.com/rig/rig/rigd/internal/agentcli"
	"github.com/rig/rig/rigd/internal/nativejob"
	"github.com/rig/rig/rigd/rig-agent/internal/transcript"
)

const (
	bytesPerToken = 3 // errs on the high side for most text
	// budgetRecheck bounds a wait for a budget's next period, so that a limit which is raised takes effect.
	budgetRecheck = time.Hour
)

// spending is what some calls of models have used. Where it is unsure, it is a guess.
type spending struct {
	tokens              agentcli.Tokens
	usd                 float64
	uncounted, unpriced bool
}

func (s spending) total() int64 { return s.tokens.Input + s.tokens.CachedInput + s.tokens.Output }

func (s spending) in(unit string) float64 {
	return map[string]float64{"tokens": float64(s.total()), "usd": math.Ceil(s.usd*1e6) / 1e6}[unit]
}

func (s *spending) add(u model.Usage, prices *configs.Prices) {
	s.tokens.Input, s.tokens.CachedInput, s.tokens.Output = s.tokens.Input+u.Input, s.tokens.CachedInput+u.CachedInput, s.tokens.Output+u.Output
	if s.unpriced = s.unpriced || prices == nil; prices != nil {
		s.usd += (float64(u.Input)*float64(prices.Input) + float64(u.CachedInput)*float64(prices.CachedInput) + float64(u.Output)*float64(prices.Output)) / 1e6
	}
}

// meter makes every call of a model in a run: within the run's cap, and charged to the budgets in tokens and usd.
type meter struct {
	job      *nativejob.Job
	rig      *client.Client
	breakers *model.Breakers
	spent    spending
	report   *agentcli.Report
	changed  func()
	// rehearsed is what is left of a workflow's budget in an evaluation, where no task holds it.
	rehearsed map[string]float64
}

func newMeter(job *nativejob.Job, rig *client.Client, report *agentcli.Report, changed func()) *meter {
	m := &meter{job: job, rig: rig, breakers: model.Resume(job.Circuits), report: report, changed: changed}
	m.publish(m.spent)
	return m
}

func (m *meter) publish(s spending) {
	m.report.Tokens, m.report.CostUSD, m.report.Circuits = &s.tokens, &s.usd, m.breakers.Circuits()
	if s.uncounted {
		m.report.Tokens = nil
	}
	if s.unpriced {
		m.report.CostUSD = nil
	}
	m.changed()
}

// guess returns what a request may use, or what it has if there is a reply.
func guess(r model.Request, reply *model.Reply) model.Usage {
	bytes := sizeOf(r.Messages...)
	for _, t := range r.Tools {
		bytes += len(t.Name) + len(t.Description) + len(t.Schema)
	}
	if reply == nil {
		return model.Usage{Input: int64(bytes / bytesPerToken), Output: int64(r.MaxTokens)}
	}
	return model.Usage{Input: int64(bytes / bytesPerToken), Output: int64(sizeOf(model.Message{Text: reply.Text, Calls: reply.Calls}) / bytesPerToken)}
}

// complete returns a reply, the model that gave it and the tokens that it took.
func (m *meter) complete(ctx context.Context, role configs.Role, r model.Request) (_ model.Reply, name string, tokens int64, err error) {
	if m.job.MaxCostUSD > 0 && m.spent.usd >= m.job.MaxCostUSD {
		return model.Reply{}, "", 0, &transcript.Stop{Class: agentcli.OverBudget, Reason: "it has spent what its caps left for this run"}
	}
	list, before := model.List{Models: m.job.Spec.Work.Model.For(role), Breakers: m.breakers, InRun: true}, m.spent.total()
	reply, answering, err := model.Try(ctx, list, func(candidate configs.Model, e model.Endpoint) (model.Reply, error) {
		return m.call(ctx, e, m.job.Spec.Work.PricesOf(candidate), r)
	})
	if err == nil {
		m.report.Model = answering.Name
	} else if ctx.Err() == nil && !model.Refused(err) && !errors.Is(err, model.ErrSkipped) {
		err = &transcript.Stop{Class: agentcli.Unavailable, Reason: err.Error()}
	}
	m.publish(m.spent)
	return reply, answering.Name, m.spent.total() - before, err
}

// call asks one model. A call that may be billed, and does not say for what, is charged the most that it could take.
func (m *meter) call(ctx context.Context, e model.Endpoint, prices *configs.Prices, r model.Request) (model.Reply, error) {
	var most, used spending
	most.add(guess(r, nil), prices)
	held, err := m.reserve(ctx, most)
	defer func() { m.settle(context.WithoutCancel(ctx), held, used) }()
	if err != nil {
		return model.Reply{}, errors.Join(err, model.ErrSkipped)
	}
	unsure := m.spent // which stands if the run dies meanwhile
	unsure.uncounted, unsure.unpriced = true, unsure.unpriced || most.unpriced || most.usd > 0
	m.publish(unsure)
	reply, err := e.Complete(ctx, r)
	usage := reply.Usage
	switch {
	case err == nil && usage == nil:
		m.spent, usage = unsure, new(guess(r, &reply))
	case model.MayBeBilled(err):
		m.spent, usage = unsure, new(guess(r, nil))
	case err != nil:
		return reply, err
	}
	used.add(*usage, prices)
	m.spent.add(*usage, prices)
	for unit := range m.rehearsed {
		m.rehearsed[unit] -= used.in(unit)
	}
	return reply, err
}

func (m *meter) note() string { return "model/" + m.job.ID }

// reserve sets aside the most that a call can take, in each unit that has a budget.
func (m *meter) reserve(ctx context.Context, most spending) (held []client.Reservation, _ error) {
	for _, unit := range []string{"tokens", "usd"} {
		amount := client.Money{Amount: most.in(unit), Unit: unit}
		if left, limited := m.rehearsed[unit]; limited && amount.Amount > left {
			return held, transcript.GiveUp("no model was called: its budget has %v %s left, and a call may take %v with loop.reply_tokens", left, unit, amount.Amount)
		} else if amount.Amount == 0 || !slices.Contains(m.job.Budgeted, unit) {
			continue
		}
		r, err := m.rig.Reserve(ctx, client.Spending{Money: amount, Note: m.note()})
		if problem, ok := errors.AsType[*client.Problem](err); ok && (problem.Type == "urn:rig:over_budget" || problem.Status == http.StatusForbidden) {
			return held, m.lacking(ctx, amount, err)
		} else if err != nil {
			return held, err
		}
		held = append(held, r)
	}
	return held, nil
}

// budgets returns the task's in a unit if it has one, and otherwise the entity's. What cannot be read is left out.
func (m *meter) budgets(ctx context.Context, unit string) []client.Budget {
	if m.job.Claim != "" {
		task, _ := m.rig.Task(ctx, m.job.ID, 0)
		if i := slices.IndexFunc(task.Budget, func(b client.TaskBudget) bool { return b.Unit == unit }); i >= 0 {
			return []client.Budget{{Unit: unit, Limit: task.Budget[i].Limit, Used: task.Budget[i].Used}}
		}
	}
	page, _ := m.rig.Budgets(ctx, m.job.Spec.Name, client.Page{})
	return slices.DeleteFunc(page.Budgets, func(b client.Budget) bool { return b.Unit != unit })
}

// lacking has the work wait for a budget that starts afresh. A task's never does.
func (m *meter) lacking(ctx context.Context, amount client.Money, refusal error) error {
	short := slices.DeleteFunc(m.budgets(ctx, amount.Unit), func(b client.Budget) bool { return b.Limit-b.Used >= amount.Amount })
	if len(short) == 0 || slices.ContainsFunc(short, func(b client.Budget) bool { return b.ResetsAt.IsZero() || b.Limit < amount.Amount }) {
		return transcript.GiveUp("no model was called: %v; a call reserves its prompt and loop.reply_tokens", refusal)
	}
	return transcript.AwaitTime(time.Now().Add(min(time.Until(short[0].ResetsAt), budgetRecheck)), refusal.Error())
}

// settle charges what was used, or all that is left if that does not fit.
func (m *meter) settle(ctx context.Context, held []client.Reservation, used spending) {
	for _, r := range held {
		amount := used.in(r.Unit)
		if _, err := m.rig.Settle(ctx, r.ID, client.Settlement{Amount: &amount}); err == nil {
			continue
		}
		for _, b := range m.budgets(ctx, r.Unit) {
			amount = min(amount, math.Round((r.Amount+b.Limit-b.Used)*1e6)/1e6)
		}
		if _, err := m.rig.Settle(ctx, r.ID, client.Settlement{Amount: &amount}); err != nil {
			_, _ = m.rig.Settle(ctx, r.ID, client.Settlement{}) // otherwise it stays reserved, which counts the same
		}
	}
}

// settleLeftovers charges in full what an earlier run had reserved when it died, since the model may have billed that.
func (m *meter) settleLeftovers(ctx context.Context) {
	if len(m.job.Budgeted) == 0 {
		return
	}
	open, _ := m.rig.Reservations(ctx, client.RecordQuery{Entity: m.job.Spec.Name, State: "reserved", Newest: true})
	for _, r := range open.Reservations {
		if r.Note == m.note() {
			_, _ = m.rig.Settle(ctx, r.ID, client.Settlement{}) // as in settle
		}
	}
}
