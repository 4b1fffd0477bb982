package work

import (
	"context"
	"fmt"
	"math"
	"time"

	"github.com/rig/rig/configs"
	"github.com/rig/rig/entities"
	"github.com/rig/rig/internal/event"
	"github.com/rig/rig/internal/journal"
	"github.com/rig/rig/internal/store"
	"github.com/rig/rig/internal/unit"
)

// A run that may have spent something, and whose cost is not known, counts against a cap as much as the entity's
// dearest run, and at least for the cap divided by one of these. So a period has no more such runs than that.
const suspectsPerDay, suspectsPerMonth = 10, 100

// moneyCap is one cap on money, in its present period.
type moneyCap struct {
	key         string
	limit, used unit.Amount
	maxSuspects unit.Amount
	suspects    int64
	from, until time.Time
}

// purse is where an entity stands against its caps.
type purse struct {
	spec  *configs.Entity
	now   time.Time
	money []moneyCap
	// oldest is the start of the run that has to leave the hour before another may start. It is zero below the cap.
	oldest time.Time
}

func newPurse(spec *configs.Entity, now time.Time) purse {
	p, caps, today := purse{spec: spec, now: now}, spec.Work.Caps, now.UTC().Truncate(day)
	if month := today.AddDate(0, 0, 1-today.Day()); caps.USDPerMonth > 0 {
		p.money = append(p.money, moneyCap{key: "usd_per_month", limit: caps.USDPerMonth.Exact(), maxSuspects: suspectsPerMonth, from: month, until: month.AddDate(0, 1, 0)})
	}
	if caps.USDPerDay > 0 {
		p.money = append(p.money, moneyCap{key: "usd_per_day", limit: caps.USDPerDay.Exact(), maxSuspects: suspectsPerDay, from: today, until: today.Add(day)})
	}
	return p
}

func (c moneyCap) usage(entity string) store.Statement {
	return store.SQL(`(SELECT coalesce(sum(cost) + iif(sum(suspect) > 0, sum(suspect) * max(coalesce((SELECT max(j.cost) FROM jobs j WHERE j.entity = ?), 0), ?), 0), 0)
		FROM spend WHERE entity = ? AND day >= ?)`, entity, (c.limit+c.maxSuspects-1)/c.maxSuspects, entity, c.from)
}

// lastOfHour is SQL for the value of [purse.oldest].
func (p purse) lastOfHour() store.Statement {
	if p.spec.Work.Caps.RunsPerHour == 0 {
		return store.SQL(`NULL`)
	}
	return store.SQL(`(SELECT started_at FROM jobs WHERE entity = ? AND started_at > ? AND outcome IS NOT ? ORDER BY started_at DESC LIMIT 1 OFFSET ?)`,
		p.spec.Name, p.now.Add(-time.Hour), notStarted, p.spec.Work.Caps.RunsPerHour-1)
}

func readPurse(ctx context.Context, s *store.Store, spec *configs.Entity, now time.Time) (purse, error) {
	p := newPurse(spec, now)
	query, columns := store.SQL(`SELECT`).Join(p.lastOfHour()), []any{&p.oldest}
	for i, c := range p.money {
		query = query.Append(`,`).Join(c.usage(spec.Name)).Append(`, (SELECT sum(suspect) FROM spend WHERE entity = ? AND day >= ?)`, spec.Name, c.from)
		columns = append(columns, &p.money[i].used, &p.money[i].suspects)
	}
	_, _, err := store.First(ctx, s, store.Current, query, func(*struct{}) []any { return columns })
	return p, err
}

// wait returns the hold that lasts longest, or the zero Wait below every cap.
func (p purse) wait() entities.Wait {
	var w entities.Wait
	if !p.oldest.IsZero() {
		w = entities.Wait{Reason: fmt.Sprintf("it has had %d runs within an hour, which is its caps.runs_per_hour", p.spec.Work.Caps.RunsPerHour), Until: p.oldest.Add(time.Hour)}
	}
	for _, c := range p.money {
		if c.used >= c.limit && c.until.After(w.Until) {
			w = entities.Wait{Reason: fmt.Sprintf("it has used $%s of its caps.%s of $%s", c.used, c.key, c.limit), Until: c.until}
			if c.suspects > 0 {
				w.Reason += fmt.Sprintf(", with a guess for each run whose cost is unknown (%d)", c.suspects)
			}
		}
	}
	if w.Held = w.Reason != ""; w.Held {
		w.Next = "its work waits until " + w.Until.UTC().Format("2006-01-02 15:04 UTC") + ", or until the cap is raised"
	}
	return w
}

// share returns what the next run may spend: an even part, for each instance without a job, of what is neither spent nor
// promised to an open job. It is zero without a cap on money, and negative if nothing is left.
func (p purse) share(open []Job) unit.Amount {
	if len(p.money) == 0 {
		return 0
	}
	left, idle := unit.Amount(math.MaxInt64), unit.Amount(p.spec.Instances)
	for _, c := range p.money {
		left = min(left, c.limit-c.used)
	}
	for _, j := range open {
		if j.Entity == p.spec.Name {
			left, idle = left-j.allowance, idle-1
		}
	}
	if left <= 0 {
		return -1
	}
	return max(1, left/max(1, idle))
}

// guard keeps other hosts' jobs from taking the entity over a cap between the read and the start.
func (p purse) guard(allowance unit.Amount) store.Statement {
	within := p.lastOfHour().Append(`IS NULL`)
	for _, c := range p.money {
		within = within.Append(`AND`).Join(c.usage(p.spec.Name)).
			Append(`+ (SELECT coalesce(sum(allowance), 0) FROM jobs WHERE outcome IS NULL AND +entity = ?) + ? <= ?`, p.spec.Name, allowance, c.limit)
	}
	return store.GuardThat(guardCap, within)
}

// checkCaps reads the purses that may have changed, and reports each entity that has come to a cap.
func (d *Dispatcher) checkCaps(ctx context.Context, s *scene) error {
	for _, spec := range s.specs {
		d.mu.Lock()
		st := d.of(spec.Name)
		current := st.checked && st.caps == spec.Work.Caps && (!st.capped.Held || st.capped.Until.After(s.now))
		st.checked, st.caps = true, spec.Work.Caps // first, so that a settlement during the read is not missed
		d.mu.Unlock()
		if current {
			continue
		}
		p, err := readPurse(ctx, d.Store, spec, s.now)
		d.mu.Lock()
		if err != nil {
			st.checked = false
		} else if st.capped = p.wait(); st.noteHold(s.now) {
			d.Recorder.Emit(journal.New(ctx, event.EntityHeld, spec.Name, struct {
				Reason string    `json:"reason"`
				Until  time.Time `json:"until"`
			}{st.capped.Reason + "; " + st.capped.Next, st.capped.Until.UTC()}))
		}
		if d.mu.Unlock(); err != nil {
			return err
		}
	}
	return nil
}

// noteHold reports whether the entity's hold is news. A busy entity at its cap of runs is let go and held again
// with every run, so holds that follow each other within an hour are one.
func (st *standing) noteHold(now time.Time) (news bool) {
	news = st.capped.Held && st.looked && now.Sub(st.heldUntil) > time.Hour
	if st.looked = true; st.capped.Held {
		st.heldUntil = st.capped.Until
	} else if st.heldUntil.After(now) { // the cap was raised
		st.heldUntil = time.Time{}
	}
	return news
}
