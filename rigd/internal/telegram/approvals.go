package telegram

import (
	"context"
	"maps"
	"net/http"
	"slices"
	"time"

	"github.com/rig/rig/agora"
	"github.com/rig/rig/internal/grant"
	"github.com/rig/rig/internal/store"
	"github.com/rig/rig/rigd/client"
)

const (
	// maxPrompts is how many of one entity's approvals are shown at a time, so that it cannot bury the others'.
	maxPrompts = 5
	// lookPause is the least time between looks for approvals, so that a burst of commits shares one.
	lookPause = 500 * time.Millisecond
)

// watchApprovals tells the prompters of each change to what is pending.
func (t *tenure) watchApprovals(ctx context.Context, prompters []*prompter) error {
	var known []string
	for first := true; ; first = false {
		committed := t.Store.Committed()
		pending, err := t.Agora.Undecided(ctx, maxPrompts)
		if err != nil {
			return err
		}
		if first || !slices.Equal(pending, known) {
			for _, p := range prompters {
				p.tell(pending)
			}
		}
		var elsewhere <-chan time.Time
		if known = pending; t.Store.Remote() {
			elsewhere = time.After(agora.PollEvery)
		}
		sleep(ctx, lookPause)
		select {
		case <-ctx.Done():
			return nil
		case <-committed:
		case <-elsewhere:
		}
	}
}

// prompter keeps one person's chat true to the pending approvals.
type prompter struct {
	courier
	pending chan []string // holds the latest
}

func (p *prompter) tell(pending []string) {
	select {
	case <-p.pending:
	default:
	}
	p.pending <- pending
}

func (p *prompter) run(ctx context.Context) {
	var pending []string
	for err := error(nil); ctx.Err() == nil; p.settle(ctx, err) {
		if err == nil || len(p.pending) > 0 {
			select {
			case <-ctx.Done():
				return
			case pending = <-p.pending:
			}
		}
		err = p.pass(ctx, pending)
	}
}

// pass closes the prompts that are no longer pending, and sends those that are missing.
func (p *prompter) pass(ctx context.Context, pending []string) error {
	holder, err := p.holder(p.person)
	if err != nil {
		return err
	}
	shown, err := p.shown(ctx)
	if err != nil {
		return err
	}
	for _, id := range slices.Sorted(maps.Keys(shown)) {
		if !slices.Contains(pending, id) {
			if err := p.close(ctx, holder, id, shown[id]); err != nil {
				return err
			}
		}
	}
	for _, id := range pending {
		if shown[id] == 0 {
			if err := p.open(ctx, holder, id); err != nil {
				return err
			}
		}
	}
	return nil
}

// shown returns the ids of the messages that have buttons, by approval.
func (p *prompter) shown(ctx context.Context) (shown map[string]int64, err error) {
	_, _, err = store.First(ctx, p.Store, store.Current,
		store.SQL(`SELECT json_group_object(approval, message) FROM telegram_prompts WHERE bot = ? AND chat = ?`, p.bot.ID, p.person.ID),
		func(*struct{}) []any { return []any{store.JSON(&shown)} })
	return shown, err
}

func (p *prompter) open(ctx context.Context, holder grant.Holder, id string) error {
	a, err := p.Client(holder).Approval(ctx, id, 0)
	if err != nil || a.State != "pending" {
		return err
	}
	drafts, _ := prompt(a)
	message, err := p.send(ctx, id, drafts, "to read and approve it: rigctl approvals approve "+id)
	if err != nil {
		return err
	}
	return p.Store.CommitRepeatable(context.WithoutCancel(ctx), store.SQL(`INSERT OR REPLACE INTO telegram_prompts VALUES (?, ?, ?, ?)`, p.bot.ID, p.person.ID, id, message))
}

func (p *prompter) close(ctx context.Context, holder grant.Holder, id string, message int64) error {
	a, err := p.Client(holder).Approval(ctx, id, 0)
	if err == nil && a.State == "pending" {
		return nil // hosts have joined their data, and it is no longer among the first
	} else if err == nil {
		drafts, _ := prompt(a)
		err = p.bot.Edit(ctx, int64(p.person.ID), message, drafts[len(drafts)-1])
	}
	// If the message or the approval is gone, a press is refused all the same.
	if err != nil && !refusedOutright(err) && client.StatusOf(err) != http.StatusNotFound {
		return err
	}
	return p.Store.CommitRepeatable(ctx, store.SQL(`DELETE FROM telegram_prompts WHERE bot = ? AND chat = ? AND approval = ?`, p.bot.ID, p.person.ID, id))
}
