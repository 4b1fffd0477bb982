package agora

import (
	"cmp"
	"context"
	"fmt"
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
	defaultApprovalLife = day
	maxApprovalLife     = 30 * day
)

// The states of an approval. It is open while it is pending or approved.
const (
	pending  = "pending"
	approved = "approved"
	denied   = "denied"
	revoked  = "revoked"
	expired  = "expired"
	redeemed = "redeemed"
)

// Approval is the record of an exact action that an entity proposed.
type Approval struct {
	ID, Entity, State string
	Action            string // canonical JSON
	Type, Digest      string
	Preview           string // the entity's own words, unless it is a file plan
	Attachments       []Attachment
	Decider           string // a person; empty where the policy decided
	Reason            string
	Task              string // that the entity had claimed, and whose budget it is charged to
	Trace             string
	CreatedAt         time.Time
	ExpiresAt         time.Time
	Plan              *Plan // if it is a file plan

	hops  int
	quiet bool
}

const approvalColumns = `id, entity, state, type, digest, decider, reason, task, trace, hops, quiet, created_at, expires_at, attachments, preview, action,
	(SELECT json_object('Host', host, 'State', state, 'Reason', reason) FROM plans WHERE plans.id = approvals.id)`

func (p *Approval) columns() []any {
	return []any{
		&p.ID, &p.Entity, &p.State, &p.Type, &p.Digest, &p.Decider, &p.Reason, &p.Task, &p.Trace, &p.hops, &p.quiet, &p.CreatedAt, &p.ExpiresAt,
		store.JSON(&p.Attachments), &p.Preview, &p.Action, store.JSON(&p.Plan),
	}
}

// asOf does not wait for the chores to expire an approval.
func (p Approval) asOf(now time.Time) Approval {
	if (p.State == pending || p.State == approved) && !p.ExpiresAt.After(now) {
		p.State = expired
	}
	return p
}

// Proposal asks for an approval.
type Proposal struct {
	Entity      string
	Action      string // JSON
	Preview     string
	Attachments []Attachment
	ExpiresIn   time.Duration
	Quiet       bool // the entity waits for the decision, and wants no mail of it
}

// Propose records an action. The entity's policy approves or denies it at once, or leaves it pending for a person.
func (a *Agora) Propose(ctx context.Context, caller grant.Holder, p Proposal) (Approval, error) {
	return a.propose(ctx, caller, p.Entity, func(string) (Proposal, []store.Statement, error) {
		if act, err := parseAction(p.Action); err == nil && act.kind == planType {
			return p, nil, fault.Invalid.Errorf("the type %s is that of file plans; propose one at POST /v1/plans", planType)
		} else if err == nil && act.kind == versionType {
			return p, nil, fault.Invalid.Errorf("the type %s is that of a version which has passed its cases; propose one at POST /v1/versions", versionType)
		}
		return p, nil, nil
	})
}

// propose is the common part of an approval and a file plan. build returns the proposal, and more statements
// for the batch of the approval with this id.
func (a *Agora) propose(ctx context.Context, caller grant.Holder, entity string, build func(id string) (Proposal, []store.Statement, error)) (Approval, error) {
	id, err := store.Once(ctx, a.store, func() (string, []store.Statement, error) {
		spec, err := a.acting(caller, entity)
		if err != nil {
			return "", nil, err
		}
		id, next := ident.New(), a.nextLink(ctx, work{})
		p, more, err := build(id)
		if err != nil {
			return "", nil, err
		}
		act, err := parseAction(p.Action)
		if err = cmp.Or(err, ident.CheckText("preview", p.Preview, maxBody), checkSpan("expires_in", p.ExpiresIn, minTerm, maxApprovalLife)); err != nil {
			return "", nil, err
		}
		if p.Attachments, err = a.attachable(ctx, caller, p.Attachments); err != nil {
			return "", nil, err
		}
		decision, why := decide(spec.Policy, act)
		if decision == configs.Ask {
			more = append(more, hasRoom(spec.Name, spec.Inbox))
		}
		more = append(more, store.Guard("few", `(SELECT count(*) FROM approvals WHERE entity = ? AND state IN ('pending', 'approved')) <= ?`, spec.Name, maxUnsettled))
		return id, slices.Concat(a.insertApproval(within(ctx, next.trace), id, spec.Name, p, act, decision, why, next), more), a.checkHops(ctx, caller, next)
	})
	if err != nil {
		return Approval{}, refusals{
			"few":      fault.Busy.Errorf("%s has %d open approvals, which is the limit; redeem or revoke some", entity, maxUnsettled),
			"room":     noRoomForAnswer(entity),
			"attached": errDetached(),
		}.of(err)
	}
	return a.approval(ctx, id)
}

func (a *Agora) insertApproval(ctx context.Context, id, entity string, p Proposal, act action, decision configs.Decision, why string, at link) []store.Statement {
	now, state, what, closed := a.now(), pending, event.ApprovalProposed, time.Time{}
	switch decision {
	case configs.Allow:
		state, what = approved, event.ApprovalApproved
	case configs.Deny:
		state, what, closed = denied, event.ApprovalDenied, now
	case configs.Ask:
	}
	return append([]store.Statement{
		store.SQL(`INSERT INTO approvals (id, entity, state, type, digest, task, trace, hops, quiet, created_at, expires_at, closed_at, bytes, reason, attachments, preview, action)
			VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)`, id, entity, state, act.kind, act.digest, visitOf(ctx).task(), at.trace, at.hops, p.Quiet,
			now, now.Add(cmp.Or(p.ExpiresIn, defaultApprovalLife)), closed, len(p.Preview)+len(act.text), why, listed(p.Attachments), p.Preview, act.text),
	}, append(record(ctx, what, entity, note{ID: id, Reason: fmt.Sprintf("%s, %s: %s", id, act, why)}, act.digest), attach(id, p.Attachments, grant.Grant{Verb: grant.Actions, Target: entity})...)...)
}

// record returns the statements that put a decision or an effect in both the journal and the ledger.
func record(ctx context.Context, what event.Type, entity string, n note, digest string) []store.Statement {
	return []store.Statement{journal.New(ctx, what, entity, n).Statement(), ledger.Add(ctx, string(what), entity, n.ID, digest)}
}

func (a *Agora) approval(ctx context.Context, id string) (Approval, error) {
	p, found, err := store.First(ctx, a.store, store.Current, store.SQL(`SELECT `+approvalColumns+` FROM approvals WHERE id = ?`, id), (*Approval).columns)
	if err == nil && !found {
		err = fault.NotFound.Errorf("there is no approval %.40q", id)
	}
	return p.asOf(a.now()), err
}

// Approval returns one approval. It waits for one that is pending to be decided, and for work on a file plan to end.
func (a *Agora) Approval(ctx context.Context, caller grant.Holder, id string, wait time.Duration) (p Approval, err error) {
	err = cmp.Or(checkWait(wait), ident.CheckText("an approval's id", id, maxID))
	if err == nil {
		err = a.waitFor(ctx, &a.subjects, id, wait, func() (_ bool, _ time.Time, err error) {
			if p, err = a.approval(ctx, id); err == nil {
				err = caller.Require(grant.Actions, p.Entity)
			}
			return p.State != pending && !p.Plan.underWay(), p.ExpiresAt, err
		})
	}
	if err != nil {
		return Approval{}, err
	}
	return p, nil
}

// Approvals returns a page of those that the caller may see.
func (a *Agora) Approvals(ctx context.Context, caller grant.Holder, f Filter, page store.Page) ([]Approval, string, error) {
	where, err := f.where(caller)
	if err != nil {
		return nil, "", err
	}
	list, next, err := store.Listing[Approval]{Table: "approvals", Where: where, Bytes: "bytes", Columns: approvalColumns, Scan: (*Approval).columns}.
		Page(store.Patiently(ctx), a.store, page)
	for i, p := range list {
		list[i] = p.asOf(a.now())
	}
	return list, next, err
}

// Verdict is a person's word on an approval.
type Verdict struct {
	ID     string
	Digest string // of the action that they saw
	Reason string
}

// Approve lets the action be redeemed once, until the approval expires.
func (a *Agora) Approve(ctx context.Context, caller grant.Holder, v Verdict) (Approval, error) {
	return a.rule(ctx, caller, v, approved, pending)
}

// Deny refuses an action that is pending.
func (a *Agora) Deny(ctx context.Context, caller grant.Holder, v Verdict) (Approval, error) {
	return a.rule(ctx, caller, v, denied, pending)
}

// Revoke takes back an approval that has not been redeemed. The entity may do so too.
func (a *Agora) Revoke(ctx context.Context, caller grant.Holder, v Verdict) (Approval, error) {
	return a.rule(ctx, caller, v, revoked, pending, approved)
}

func (a *Agora) rule(ctx context.Context, caller grant.Holder, v Verdict, to string, from ...string) (Approval, error) {
	if to != revoked {
		if err := caller.Require(grant.Approve, grant.Everything); err != nil {
			return Approval{}, err
		}
	}
	p, err := a.Approval(ctx, caller, v.ID, 0)
	switch err = cmp.Or(err, checkReason(v.Reason)); {
	case err != nil:
		return Approval{}, err
	case v.Digest == "" && to == approved:
		return Approval{}, fault.Invalid.Errorf("digest is empty; pass that of the action which you have seen")
	case v.Digest != "" && v.Digest != p.Digest:
		return Approval{}, fault.Conflict.Errorf("that is not the digest of approval %s, so you have seen another action; look at it again", v.ID)
	}
	err = changedMeanwhile().of(a.change(ctx, func() (then []store.Statement, err error) {
		if p.Type == versionType && to == approved && p.State == pending {
			then, err = a.activating(ctx, p)
		}
		return append(a.moveApproval(ctx, p, store.Among("state", from).Append(`AND expires_at > ?`, a.now()), to, caller.Name, v.Reason), then...), err
	}))
	a.announce(Hint{Inboxes: []string{p.Entity}, Subjects: []string{p.ID}})
	p, lookErr := a.approval(ctx, v.ID)
	if store.Tripped(err, "open") && lookErr == nil {
		err = fault.Conflict.Errorf("approval %s is %s, and so cannot be %s", p.ID, p.State, to)
	}
	return p, cmp.Or(err, lookErr)
}

// moveApproval returns the statements that give an approval its next state, and tell its entity. by is empty for the passing of time.
func (a *Agora) moveApproval(ctx context.Context, p Approval, from store.Statement, to, by, reason string) []store.Statement {
	ctx, news := within(ctx, p.Trace), "has expired"
	if by != "" {
		news = "was " + to + " by " + by
	}
	statements := append([]store.Statement{
		store.SQL(`UPDATE approvals SET state = ?, decider = coalesce(?, decider), reason = ?, closed_at = iif(? = 'approved', NULL, ?) WHERE id = ? AND`,
			to, orNull(by), reason, to, a.now(), p.ID).Join(from),
		store.Changed("open"),
	}, record(ctx, event.Type("approval."+to), p.Entity, note{ID: p.ID, Reason: p.ID + " " + news}, p.Digest)...)
	if by == p.Entity || p.quiet {
		return statements
	}
	at, body := link{p.Trace, p.hops + 1}, fmt.Sprintf("Approval %s %s.", p.ID, news)
	if by != "" {
		at.hops = 1 // a person has looked
	}
	if reason != "" {
		body += "\nReason: " + reason
	}
	return append(statements, a.notify(ctx, p.Entity, "approval", p.ID, at, body)...)
}

func (a *Agora) expireApprovals(ctx context.Context, now time.Time) error {
	late, err := store.Select(ctx, a.store, store.Current,
		store.SQL(`SELECT id, entity, digest, trace, hops, quiet FROM approvals WHERE`).Join(first("approvals", `closed_at IS NULL`, "expires_at", now)),
		func(p *Approval) []any { return []any{&p.ID, &p.Entity, &p.Digest, &p.Trace, &p.hops, &p.quiet} })
	var statements []store.Statement
	var news Hint
	for _, p := range late {
		statements, news.Inboxes = append(statements, a.moveApproval(ctx, p, store.SQL(`closed_at IS NULL`), expired, "", "")...), append(news.Inboxes, p.Entity)
	}
	defer a.announce(news)
	if err = cmp.Or(err, a.store.Commit(ctx, statements...)); store.Tripped(err, "open") {
		return nil // another host was first
	}
	return err
}
