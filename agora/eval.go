package agora

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/rig/rig/configs"
	"github.com/rig/rig/internal/event"
	"github.com/rig/rig/internal/fault"
	"github.com/rig/rig/internal/fileplan"
	"github.com/rig/rig/internal/grant"
	"github.com/rig/rig/internal/ident"
	"github.com/rig/rig/internal/journal"
	"github.com/rig/rig/internal/store"
)

// An evaluation is a job like any other, so it runs where the entity does, and counts against its caps. It is
// started by mail that only Rig can mark as one, and its verdict is taken only from the output of that job.

const (
	evaluated   = "eval/"
	versionType = "rig.version" // of the action by which a version becomes active

	defaultEvalRuns, maxEvalRuns = 3, 20
)

// Eval asks for a routine's cases to be run.
type Eval struct {
	Name    string `json:"name"`
	Version int    `json:"version"` // zero: the latest that is proposed, or else the active one
	Runs    int    `json:"runs"`    // of each case
	Digest  string `json:"digest"`  // of that version, with its cases
}

// IsEval reports whether the message starts an evaluation.
func (m Message) IsEval() bool { return strings.HasPrefix(m.About, evaluated) }

// Evaluate mails an evaluation to an entity, and returns the message's id. The report is the reply.
func (a *Agora) Evaluate(ctx context.Context, caller grant.Holder, entity string, e Eval) (string, error) {
	spec, err := a.host.Spec(entity)
	if err = cmp.Or(caller.Require(grant.Approve, grant.Everything), err); err != nil {
		return "", err
	} else if e.Runs = cmp.Or(e.Runs, defaultEvalRuns); e.Runs < 1 || e.Runs > maxEvalRuns {
		return "", fault.Invalid.Errorf("runs is %d; give from 1 to %d", e.Runs, maxEvalRuns)
	}
	defer a.announce(Hint{Inboxes: []string{entity}})
	id, err := store.Once(ctx, a.store, func() (string, []store.Statement, error) {
		l, err := a.lineage(ctx, &spec, e.Name)
		if err != nil {
			return "", nil, err
		} else if l[0].Cases == "" {
			return "", nil, fault.Conflict.Errorf("%s has no cases; write them in NAME.cases.yaml beside a workflow, or cases.yaml in a skill's folder, and reload", e.Name)
		}
		v, err := l.numbered(cmp.Or(e.Version, l.candidate().Version))
		e.Version, e.Digest = v.Version, v.digest()
		body, _ := json.Marshal(e) // plain data always marshals
		m := Message{
			Letter: Letter{To: entity, Kind: "request", Body: string(body)},
			ID:     ident.New(), From: caller.Name, About: evaluated + e.Name, Trace: journal.OriginOf(ctx).Trace, Hops: 1,
		}
		return m.ID, append(a.deliver(ctx, m, spec.Inbox), hasRoom(entity, spec.Inbox)), err
	})
	return id, refusals{"room": noRoom(entity, spec.Inbox)}.of(err)
}

// candidate returns the latest version that could follow the active one, or else that.
func (l lineage) candidate() Version {
	for _, v := range slices.Backward(l) {
		if l.mayFollow(v) {
			return v
		}
	}
	return l.active()
}

func (l lineage) mayFollow(v Version) bool {
	return v.State == versionProposed && v.Parent == l.active().Version
}

// Evaluation returns what a message asks to have evaluated: how many runs, and the active version, followed by
// the one that is tried if that is another. There are none if the routine has changed since it was sent.
func (a *Agora) Evaluation(ctx context.Context, m Message) (runs int, routines []configs.Routine, err error) {
	e, l, v, err := a.evaluation(ctx, m)
	if l == nil {
		return 0, nil, err
	} else if v.Version == l.active().Version {
		return e.Runs, []configs.Routine{v.Routine}, nil
	}
	return e.Runs, []configs.Routine{l.active().Routine, v.Routine}, nil
}

func (a *Agora) evaluation(ctx context.Context, m Message) (e Eval, l lineage, v Version, err error) {
	_ = json.Unmarshal([]byte(m.Body), &e) // Rig wrote it
	spec, err := a.host.Spec(m.To)
	if err == nil {
		l, err = a.lineage(ctx, &spec, e.Name)
	}
	if err == nil {
		v, err = l.numbered(e.Version)
	}
	if fault.KindOf(err) == fault.NotFound || err == nil && v.digest() != e.Digest {
		return e, nil, v, nil
	} else if err != nil {
		return e, nil, v, err
	}
	return e, l, v, nil
}

// judged returns the statements that record an evaluation's verdict, and ask a person about a version that has passed.
// They have no guard, since they are part of a job's settlement.
func (a *Agora) judged(ctx context.Context, m Message, answer string) ([]store.Statement, error) {
	var report struct{ Passed *bool }
	_, l, v, err := a.evaluation(ctx, m)
	if _ = json.Unmarshal([]byte(answer), &report); l == nil || v.ID == "" || report.Passed == nil { // no verdict, as when no model answered
		return nil, err
	}
	news := map[bool]string{true: "passed its cases", false: "failed its cases"}[*report.Passed]
	statements := append(v.record(ctx, event.VersionEvaluated, news), store.SQL(`UPDATE versions SET passed = ?, tried = ? WHERE id = ?`, *report.Passed, v.digest(), v.ID))
	if !*report.Passed || !l.mayFollow(v) || v.ApprovalState == pending {
		return statements, nil
	}
	text, _ := json.Marshal(versionAction{versionType, v.Kind, v.Name, v.Version, v.Parent, fileplan.Hash([]byte(v.Text))}) // plain data always marshals
	act, err := parseAction(string(text))
	id, p := ident.New(), Proposal{Quiet: true, ExpiresIn: maxApprovalLife}
	p.Preview = fmt.Sprintf("Make %s active, in place of version %d. It has passed its cases.\nProposed by %s: %q\n%s", v, v.Parent, v.Proposer, v.Reason, v.Difference(l.active()))
	return slices.Concat(statements, a.insertApproval(ctx, id, v.Entity, p, act, configs.Ask, "only a person can make a version active", link{m.Trace, 1}),
		[]store.Statement{store.SQL(`UPDATE versions SET approval = ? WHERE id = ?`, id, v.ID)}), err
}

// versionAction is what a person approves.
type versionAction struct {
	Type     string `json:"type"`
	Kind     string `json:"kind"`
	Name     string `json:"name"`
	Version  int    `json:"version"`
	Replaces int    `json:"replaces"`
	SHA256   string `json:"sha256"`
}

// Difference returns how a version's text differs from that of another, as indented unified hunks.
func (v Version) Difference(from Version) string { return fileplan.Diff(from.Text, v.Text) }

// activating returns the statements that follow the approval of a version: it becomes active, and the approval is used up.
func (a *Agora) activating(ctx context.Context, p Approval) ([]store.Statement, error) {
	var act versionAction
	spec, err := a.host.Spec(p.Entity)
	if err = cmp.Or(err, json.Unmarshal([]byte(p.Action), &act)); err != nil {
		return nil, err
	}
	l, err := a.lineage(ctx, &spec, act.Name)
	if err != nil {
		return nil, err
	}
	v, _ := l.numbered(act.Version)
	switch {
	case v.Approval != p.ID || !l.mayFollow(v):
		return nil, fault.Conflict.Errorf("%s has changed since this difference was made; deny it, and have the change proposed anew", act.Name)
	case v.Passed == nil || !*v.Passed:
		return nil, fault.Conflict.Errorf(`%s has failed its cases since, or they have changed; deny it, or run "rigctl eval" again`, v)
	}
	return append([]store.Statement{
		l.unchanged(),
		store.SQL(`UPDATE versions SET state = iif(id = ?, ?, ?) WHERE base = ? AND number IN (?, ?)`, v.ID, versionActive, versionReplaced, l.base(), v.Version, v.Parent),
		store.SQL(`UPDATE approvals SET state = 'redeemed', closed_at = ? WHERE id = ?`, a.now(), p.ID),
	}, v.record(ctx, event.VersionActivated, "is active")...), nil
}
