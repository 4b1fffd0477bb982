package work

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/rig/rig/agora"
	"github.com/rig/rig/configs"
	"github.com/rig/rig/entities"
	"github.com/rig/rig/internal/event"
	"github.com/rig/rig/internal/fault"
	"github.com/rig/rig/internal/grant"
	"github.com/rig/rig/internal/ident"
	"github.com/rig/rig/internal/journal"
	"github.com/rig/rig/internal/store"
	"github.com/rig/rig/rigd/internal/agentcli"
)

const (
	// A hold lasts for firstHold, and twice as long after each try that fails, unless the CLI names a time.
	firstHold, longestHold = time.Minute, 30 * time.Minute
	leastNamed, mostNamed  = time.Second, 8 * day
	// After a hold, and for rampTime after a run has got through, each start waits for the last to end or to have run for rampStep.
	rampTime, rampStep = 5 * time.Minute, 10 * time.Second
	// A place in an account's line lapses after placeLife, so that an entity that can no longer start holds up nobody.
	placeLife = 10 * time.Second
)

// Account is a model login or key, as the whole fleet sees it.
type Account struct {
	Name          string
	Entities      []string
	MaxRuns, Runs int
	Line          []string // the entities that wait for a run, in order
	Cause, Reason string   // of its hold; empty without one
	Since, Until  time.Time
	ramping       bool
}

func limitOf(c *configs.Config, account string) int {
	if i := slices.IndexFunc(c.Accounts, func(a configs.Account) bool { return a.Name == account }); i >= 0 {
		return c.Accounts[i].MaxRuns
	}
	return 0
}

// readAccounts returns those that have a hold, a run or a line.
func readAccounts(ctx context.Context, s *store.Store, now time.Time) (map[string]Account, error) {
	rows, err := store.Select(ctx, s, store.Current, store.SQL(`SELECT name, cause, reason, iif(cause = '', NULL, since), nullif(until, 0), cause != '' OR ramp_ends > ?,
		(SELECT count(*) FROM jobs WHERE outcome IS NULL AND account = name),
		(SELECT json_group_array(entity) FROM (SELECT entity FROM account_lines l WHERE account = name AND l.until > ? ORDER BY l.since, entity))
		FROM (SELECT name FROM accounts UNION SELECT account FROM jobs WHERE outcome IS NULL UNION SELECT account FROM account_lines) LEFT JOIN accounts USING (name)`, now, now),
		func(a *Account) []any {
			return []any{&a.Name, &a.Cause, &a.Reason, &a.Since, &a.Until, &a.ramping, &a.Runs, store.JSON(&a.Line)}
		})
	accounts := map[string]Account{}
	for _, a := range rows {
		accounts[a.Name] = a
	}
	return accounts, err
}

// hasRoom reports whether there is a run for the entity after those ahead of it in the line have had theirs.
func (a Account) hasRoom(entity string, limit int) bool {
	ahead := slices.Index(a.Line, entity)
	if ahead < 0 {
		ahead = len(a.Line)
	}
	return a.Runs+ahead < limit
}

// starting returns the account as it will be once the entity has started a run.
func (a Account) starting(entity string, now time.Time) Account {
	a.Runs, a.Line = a.Runs+1, slices.DeleteFunc(slices.Clone(a.Line), func(name string) bool { return name == entity })
	if a.ramping {
		a.Until = now.Add(rampStep)
	}
	return a
}

func (a Account) wait() entities.Wait {
	w := entities.Wait{Held: true, Until: a.Until, Reason: fmt.Sprintf("account %s is rate-limited: %s", a.Name, a.Reason)}
	if w.Next = "one run tries again at " + a.Until.UTC().Format("2006-01-02 15:04:05 UTC"); a.Cause == agentcli.NeedsLogin {
		w.Reason = fmt.Sprintf("account %s needs a login: %s", a.Name, a.Reason)
		w.Next += fmt.Sprintf(`; log in with "rigctl exec", and then run "rigctl accounts resume %s"`, a.Name)
	} else if a.Cause == agentcli.Unavailable {
		w.Reason = fmt.Sprintf("no model of account %s answers: %s", a.Name, a.Reason)
		w.Next += fmt.Sprintf(`, or at once after "rigctl accounts resume %s"`, a.Name)
	}
	return w
}

// admit returns the statements that let a job start under its account.
func admit(j Job, limit int) []store.Statement {
	statements := []store.Statement{
		store.Guard(guardAccount, `NOT EXISTS (SELECT 1 FROM accounts WHERE name = ? AND until > ?)`, j.Account, j.StartedAt),
		store.SQL(`UPDATE accounts SET until = ? WHERE name = ? AND (cause != '' OR ramp_ends > ?)`, j.StartedAt.Add(rampStep), j.Account, j.StartedAt),
	}
	if limit == 0 {
		return statements
	}
	return append(statements, store.Guard(guardAccount, `(SELECT count(*) FROM jobs WHERE outcome IS NULL AND account = ?) < ?`, j.Account, limit),
		store.SQL(`DELETE FROM account_lines WHERE entity = ?`, j.Entity))
}

// joinLine takes a place in the line of a full account, or keeps it. Without a line, the host whose run
// has just ended would always be first to start the next. It needs d.mu.
func (d *Dispatcher) joinLine(ctx context.Context, s *scene, spec *configs.Entity) {
	if st := d.of(spec.Name); s.now.Sub(st.inLine) >= placeLife/2 {
		now := time.Now()
		st.inLine, st.joining = now, true
		d.beside(ctx, "cannot queue "+spec.Name+" for its account", func() error {
			return d.Store.CommitRepeatable(ctx, store.SQL(`INSERT INTO account_lines VALUES (?, ?, ?, ?) ON CONFLICT DO UPDATE
				SET since = iif(until > excluded.since, since, excluded.since), until = excluded.until, account = excluded.account`, spec.Name, spec.Work.Account, now, now.Add(placeLife)))
		}, func(error) { st.joining = false })
	}
	s.wakeAt(s.now.Add(placeLife / 2))
}

// heedAccount returns the statements that hold the job's account, or let it go on, by the job's outcome.
// A run that was under way when the account was last struck tells nothing new.
func (j Job) heedAccount(ctx context.Context, retryAt, now time.Time) []store.Statement {
	switch j.Outcome {
	case agentcli.RateLimited, agentcli.NeedsLogin, agentcli.Unavailable:
		return j.strike(ctx, retryAt, now)
	case agentcli.Succeeded, agentcli.Waiting, agentcli.GaveUp:
		recovered := journal.New(ctx, event.AccountRecovered, "", accountNews{j.Account, "", "account " + j.Account + " works again; its entities resume one by one"})
		return []store.Statement{
			store.SQL(`UPDATE accounts SET cause = '', reason = '', strikes = 0, ramp_ends = ? WHERE name = ? AND cause != '' AND struck_at <= ?`, now.Add(rampTime), j.Account, j.StartedAt),
			recovered.From(store.SQL(`? WHERE changes() > 0`, string(recovered.Data))),
			j.letNextStart(),
		}
	}
	return []store.Statement{j.letNextStart()}
}

func (j Job) letNextStart() store.Statement {
	return store.SQL(`UPDATE accounts SET until = 0 WHERE name = ? AND until = ?`, j.Account, j.StartedAt.Add(rampStep))
}

type accountNews struct {
	Account string `json:"account"`
	Cause   string `json:"cause,omitempty"`
	Reason  string `json:"reason"`
}

func (j Job) strike(ctx context.Context, retryAt, now time.Time) []store.Statement {
	until := store.SQL(`? + min(? << min(strikes, 20), ?)`, now, firstHold, longestHold)
	if retryAt.After(now) { // the least doubles too, for a time that keeps proving wrong
		until = store.SQL(`? + max(?, min(? << min(strikes, 20), ?))`, now, min(retryAt.Sub(now), mostNamed), leastNamed, longestHold)
	}
	why := Account{Name: j.Account, Cause: j.Outcome, Reason: j.Reason}.wait().Reason + "; its entities are held, and their work waits"
	held := journal.New(ctx, event.AccountHeld, j.Entity, accountNews{j.Account, j.Outcome, why})
	return []store.Statement{
		store.SQL(`INSERT INTO accounts VALUES (?, '', '', 0, 0, 0, 0, 0) ON CONFLICT DO NOTHING`, j.Account),
		store.SQL(`UPDATE accounts SET cause = ?, since = ?, strikes = 0, struck_at = 0 WHERE name = ? AND cause != ? AND (cause = '' OR struck_at <= ?)`,
			j.Outcome, now, j.Account, j.Outcome, j.StartedAt),
		held.From(store.SQL(`? WHERE changes() > 0`, string(held.Data))),
		store.SQL(`UPDATE accounts SET reason = ?, struck_at = ?, strikes = strikes + 1, until =`, j.Reason, now).Join(until).Append(`WHERE name = ? AND struck_at <= ?`, j.Account, j.StartedAt),
	}
}

// Accounts returns, by name, the accounts of the on-demand entities whose status the caller may see.
func (d *Dispatcher) Accounts(ctx context.Context, caller grant.Holder) ([]Account, error) {
	known, err := readAccounts(ctx, d.Store, time.Now())
	shown := map[string]Account{}
	for _, spec := range d.Roster.Entities() {
		if name := spec.Work.Account; spec.Mode == configs.OnDemand && caller.Has(grant.Status, spec.Name) {
			a := known[name]
			a.Name, a.MaxRuns, a.Entities = name, limitOf(d.Roster.Config(), name), shown[name].Entities
			a.Entities = append(a.Entities, spec.Name)
			a.Line = slices.DeleteFunc(slices.Clone(a.Line), func(entity string) bool { return !caller.Has(grant.Status, entity) })
			shown[name] = a
		}
	}
	var list []Account
	for _, name := range slices.Sorted(maps.Keys(shown)) {
		list = append(list, shown[name])
	}
	return list, err
}

// Resume lets one run of a held account try at once. The others follow if it gets through.
func (d *Dispatcher) Resume(ctx context.Context, caller grant.Holder, name string) error {
	if err := caller.Require(grant.Control, grant.Everything); err != nil {
		return err
	}
	accounts, err := d.Accounts(ctx, caller)
	var names []string
	for _, a := range accounts {
		names = append(names, a.Name)
	}
	if err == nil && !slices.Contains(names, name) {
		err = fault.NotFound.Errorf("no entity has the account %.80q%s", name, ident.Suggest(name, names))
	}
	if err != nil {
		return err
	}
	resumed := journal.New(ctx, event.AccountResumed, "", accountNews{name, "", caller.Name + " let account " + name + " try again"})
	_, err = store.Once(ctx, d.Store, func() (bool, []store.Statement, error) {
		return true, []store.Statement{store.SQL(`UPDATE accounts SET until = 0, strikes = 0 WHERE name = ? AND cause != ''`, name), store.Changed("held"), resumed.Statement()}, nil
	})
	if store.Tripped(err, "held") {
		return fault.Conflict.Errorf("account %s is not held", name)
	}
	d.Bell.Heed(agora.Hint{Subjects: []string{Subject}})
	d.Hint()
	return err
}
