package agent

import (
	"cmp"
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
	if unit == "tokens" {
		return float64(s.total())
	}
	return math.Ceil(s.usd*1e6) / 1e6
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
	work := m.job.Spec.Work
	list := model.List{Models: work.Model.For(role), Breakers: m.breakers, InRun: true}
	var most, used spending
	for _, candidate := range list.Models {
		var its spending
		if its.add(guess(r, nil), work.PricesOf(candidate)); its.usd >= most.usd {
			most.tokens, most.usd = its.tokens, its.usd
		}
		most.unpriced = most.unpriced || its.unpriced
	}
	held, err := m.reserve(ctx, most)
	defer func() { m.settle(context.WithoutCancel(ctx), held, used) }()
	if err != nil {
		return model.Reply{}, "", 0, err
	}
	unsure := m.spent // what stands if the run dies during the call, or gives up waiting for it
	unsure.uncounted, unsure.unpriced = true, unsure.unpriced || most.unpriced || most.usd > 0
	m.publish(unsure)
	reply, answering, err := list.Complete(ctx, r)
	if errors.Is(err, context.DeadlineExceeded) || errors.Is(err, context.Canceled) || err == nil && reply.Usage == nil {
		m.spent = unsure
	}
	if err == nil {
		usage := *cmp.Or(reply.Usage, new(guess(r, &reply)))
		used.add(usage, work.PricesOf(answering))
		m.spent.add(usage, work.PricesOf(answering))
		m.report.Model = answering.Name
	} else if ctx.Err() == nil && !model.Refused(err) {
		err = &transcript.Stop{Class: agentcli.Unavailable, Reason: err.Error()}
	}
	m.publish(m.spent)
	return reply, answering.Name, used.total(), err
}

func (m *meter) note() string { return "model/" + m.job.ID }

// reserve sets aside the most that a call can take, in each unit that has a budget.
func (m *meter) reserve(ctx context.Context, most spending) (held []client.Reservation, _ error) {
	for _, unit := range []string{"tokens", "usd"} {
		amount := client.Money{Amount: most.in(unit), Unit: unit}
		if amount.Amount == 0 || !slices.Contains(m.job.Budgeted, unit) {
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

// lacking has the work wait for a budget that starts afresh. A task's never does.
func (m *meter) lacking(ctx context.Context, amount client.Money, refusal error) error {
	var task client.Task
	if m.job.Claim != "" {
		task, _ = m.rig.Task(ctx, m.job.ID, 0) // what cannot be read is no reason to wait
	}
	page, _ := m.rig.Budgets(ctx, m.job.Spec.Name, client.Page{})
	short := slices.DeleteFunc(page.Budgets, func(b client.Budget) bool { return b.Unit != amount.Unit || b.Limit-b.Used >= amount.Amount })
	if len(short) == 0 || slices.ContainsFunc(short, func(b client.Budget) bool { return b.ResetsAt.IsZero() || b.Limit < amount.Amount }) ||
		slices.ContainsFunc(task.Budget, func(b client.TaskBudget) bool { return b.Unit == amount.Unit }) {
		return transcript.GiveUp("no model was called: %v", refusal)
	}
	return transcript.AwaitTime(time.Now().Add(min(time.Until(short[0].ResetsAt), budgetRecheck)), refusal.Error())
}

// settle charges what was used, or all that was reserved if more than that does not fit.
func (m *meter) settle(ctx context.Context, held []client.Reservation, used spending) {
	for _, r := range held {
		if _, err := m.rig.Settle(ctx, r.ID, client.Settlement{Amount: new(used.in(r.Unit))}); err != nil {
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
