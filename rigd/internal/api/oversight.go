package api

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/rig/rig/agora"
	"github.com/rig/rig/internal/event"
	"github.com/rig/rig/internal/fault"
	"github.com/rig/rig/internal/grant"
	"github.com/rig/rig/internal/journal"
	"github.com/rig/rig/internal/ledger"
	"github.com/rig/rig/internal/store"
	"github.com/rig/rig/rigd/client"
)

const (
	maxTracedMemories = 100
	maxTracedPages    = 10 // of events
)

type ledgerInput struct {
	Entity string `query:"entity"`
	Ordering
}

type verifyInput struct {
	Head string `query:"head" doc:"That of an earlier verification, which the chain must still pass through."`
}

func (a *API) routeOversight() {
	handle(a, operation("GET /v1/traces/{id}", "trace", "Show the mail, tasks, runs, memories and cost of one chain of causes"), a.trace)
	handle(a, operation("GET /v1/audit", "ledger", "List the ledger"), needing(grant.Audit, func(ctx context.Context, in *ledgerInput) (client.Ledger, error) {
		entries, next, err := ledger.List(ctx, a.Fleet.Shared, in.Entity, in.page())
		return client.Ledger{Entries: convert(entries, func(e ledger.Entry) client.LedgerEntry { return client.LedgerEntry(e) }), Paging: client.Paging{NextCursor: next}}, err
	}))
	handle(a, operation("GET /v1/audit/verify", "verify", "Follow the ledger's chain, and name each entry that was edited or is missing"), needing(grant.Audit, a.verify))
}

// headForm keeps a head that was cut short from passing for a sign of tampering.
var headForm = regexp.MustCompile(`^([1-9][0-9]{0,14}):([0-9a-f]{64})$`)

func (a *API) verify(ctx context.Context, in *verifyInput) (client.Audit, error) {
	var witness ledger.Mark
	if parts := headForm.FindStringSubmatch(strings.ToLower(strings.TrimSpace(in.Head))); parts != nil {
		witness.Seq, _ = strconv.ParseInt(parts[1], 10, 64) // the form bounds it
		witness.Hash = parts[2]
	} else if in.Head != "" && in.Head != "0:" {
		return client.Audit{}, fault.Invalid.Errorf("%.100q is not a head; pass all of SEQ:HASH as an earlier verification gave it", in.Head)
	}
	v, err := ledger.Verify(ctx, a.Fleet.Shared, witness, time.Now())
	if err == nil && in.Head != "" && witness.Seq < v.Checkpoint.Seq {
		err = fault.Conflict.Errorf("entry %d is before the checkpoint at %d, so that head cannot be checked; retention drops only what is over 400 days or a million entries old",
			witness.Seq, v.Checkpoint.Seq)
	}
	return client.Audit{Entries: v.Entries, Pruned: v.Checkpoint.Seq, Head: fmt.Sprintf("%d:%s", v.Head.Seq, v.Head.Hash), Problems: append([]string{}, v.Problems...)}, err
}

// trace asks each service for what the caller may see, so it shows nothing that their own lists would not.
func (a *API) trace(ctx context.Context, c caller, in *byID) (client.Trace, error) {
	if !journal.IsTrace(in.ID) {
		return client.Trace{}, fault.Invalid.Errorf("%.40q is not a trace id, which is 32 lower-case hex digits", in.ID)
	}
	page, filter := store.Page{Limit: store.MaxPage}, agora.Filter{Trace: in.ID}
	mail, moreMail, mailErr := a.Agora.Search(ctx, c.Holder, agora.Search{Trace: in.ID}, page)
	tasks, moreTasks, tasksErr := a.Agora.Tasks(ctx, c.Holder, agora.TaskFilter{Trace: in.ID}, page)
	approvals, moreApprovals, approvalsErr := a.Agora.Approvals(ctx, c.Holder, filter, page)
	effects, moreEffects, effectsErr := a.Agora.Effects(ctx, c.Holder, filter, "", page)
	costs, costsErr := a.Agora.Costs(ctx, c.Holder, in.ID)
	out := client.Trace{
		ID: in.ID, Messages: convert(mail, wireMessage), Tasks: convert(tasks, wireTask), Approvals: convert(approvals, wireApproval), Effects: convert(effects, wireEffect),
		Cost: convert(costs, func(c agora.Cost) client.Cost { return client.Cost(c) }), Runs: []client.TracedRun{}, Memories: []client.Memory{},
		Cut: cmp.Or(moreMail, moreTasks, moreApprovals, moreEffects) != "",
	}
	err := cmp.Or(mailErr, tasksErr, approvalsErr, effectsErr, costsErr, a.traceJobs(ctx, c, &out))
	for range maxTracedPages {
		if err != nil {
			return out, err
		}
		var events journal.Events
		events, err = a.Events.List(ctx, journal.Filter{Trace: in.ID}, page)
		for _, e := range events.Events {
			err = errors.Join(err, a.traceEvent(ctx, c, e, &out))
		}
		if page.Cursor = events.Next; page.Cursor == "" {
			return out, err
		}
	}
	out.Cut = true
	return out, err
}

// traceEvent adds the run that made an event, and the memory that it is about.
func (a *API) traceEvent(ctx context.Context, c caller, e journal.Event, out *client.Trace) error {
	if e.Run != "" && (c.Name == e.Actor || c.Has(grant.Events, e.Actor)) && !slices.ContainsFunc(out.Runs, func(r client.TracedRun) bool { return r.ID == e.Run }) {
		out.Runs = append(out.Runs, client.TracedRun{ID: e.Run, Entity: e.Actor, Host: e.Host, At: e.At})
	}
	var data struct{ ID string }
	if e.Type == event.MemoryWritten || e.Type == event.MemoryRestated {
		_ = json.Unmarshal(e.Data, &data) // without an id there is nothing to show
	}
	if data.ID == "" || slices.ContainsFunc(out.Memories, func(m client.Memory) bool { return m.ID == data.ID }) {
		return nil
	} else if len(out.Memories) == maxTracedMemories {
		out.Cut = true
		return nil
	}
	m, err := a.Loom.Get(ctx, c.Holder, data.ID)
	if err == nil {
		out.Memories = append(out.Memories, wireMemory(m))
	} else if kind := fault.KindOf(err); kind != fault.NotFound && kind != fault.Denied {
		return err
	}
	return nil
}
