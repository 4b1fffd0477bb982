package daemon

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/rig/rig/configs"
	"github.com/rig/rig/internal/event"
	"github.com/rig/rig/internal/ident"
	"github.com/rig/rig/internal/journal"
	"github.com/rig/rig/internal/ledger"
	"github.com/rig/rig/internal/model"
	"github.com/rig/rig/internal/store"
	"github.com/rig/rig/rigd/client"
	"github.com/rig/rig/watchdog"
)

// selfCheckWait is one long poll; a check's own deadline is what ends it.
const selfCheckWait = time.Minute

// selfChecks prove the host's own capabilities. Each goes the way that an agent
// goes, through the listener and the API with a token, and looks for a value made
// for that one check, so nothing but the whole path working can pass it.
type selfChecks struct {
	client   *client.Client
	self     string
	recorder *journal.Recorder
	shared   *store.Store
}

func (d *daemon) newSelfChecks(c *configs.Config, token string) (selfChecks, error) {
	api, err := client.New("http://"+c.Listen, token)
	if err != nil {
		return selfChecks{}, err
	}
	api.Patience = 0
	return selfChecks{api, ident.SelfCheck(c.Host), d.recorder, d.shared}, nil
}

func (s selfChecks) list() []watchdog.HostCheck {
	return []watchdog.HostCheck{
		{Name: "loom", Check: s.loom, Outage: s.shared.Outage},
		{Name: "agora", Check: s.agora, Outage: s.shared.Outage},
		{Name: "bridge", Needs: []string{"/agora"}, Check: s.bridge, Outage: s.shared.Outage},
		{Name: "supervise", Check: s.supervise},
	}
}

// modelChecks has the capability "model" of a host whose Loom uses any: each of its roles has one that is offered.
func modelChecks(l configs.Loom) []watchdog.HostCheck {
	if l.Summarisers() == nil && l.Embedders() == nil {
		return nil
	}
	return []watchdog.HostCheck{{Name: "model", Evidence: "its endpoints list Loom's models", Revision: ledger.Digest([]configs.Models{l.Model, l.Embeddings}),
		Check: func(ctx context.Context) (err error) {
			for _, models := range []configs.Models{l.Summarisers(), l.Embedders()} {
				if models != nil {
					err = cmp.Or(err, model.List{Models: models}.Available(ctx))
				}
			}
			return err
		},
	}}
}

// loom stores a memory, finds it by search, and forgets it.
func (s selfChecks) loom(ctx context.Context) error {
	nonce := ident.New()
	id, err := s.client.Remember(ctx, client.NewMemory{Text: nonce})
	if err != nil {
		return err
	}
	found, err := s.client.Recall(ctx, client.MemoryQuery{Text: nonce})
	if err == nil && !slices.ContainsFunc(found.Memories, func(m client.Memory) bool { return m.ID == id }) {
		err = errors.New("a search did not find a memory that was just stored")
	}
	_, forgetErr := s.client.Forget(ctx, id)
	return errors.Join(err, forgetErr)
}

// agora sends a message, receives it and acknowledges it.
func (s selfChecks) agora(ctx context.Context) error {
	nonce := ident.New()
	if _, err := s.client.Send(ctx, client.NewMessage{To: s.self, Body: nonce, Thread: nonce}); err != nil {
		return err
	}
	mail, err := s.client.Receive(ctx, client.Pickup{Thread: nonce})
	if err != nil {
		return err
	}
	if len(mail) != 1 || mail[0].Body != nonce {
		return errors.New("a message that was just sent did not arrive")
	}
	return s.client.Acknowledge(ctx, client.Receipts{Receipts: []string{mail[0].Receipt}})
}

// bridge leaves an event in each journal, and waits for both on the board.
func (s selfChecks) bridge(ctx context.Context) error {
	page, err := s.client.Posts(ctx, s.self, client.PostQuery{Newest: true, Page: client.Page{Limit: 1}})
	if err != nil {
		return err
	}
	local, shared := journal.New(ctx, event.HostPing, "", nil), journal.New(ctx, event.HostPing, "", nil)
	if err := s.shared.Commit(ctx, shared.Statement()); err != nil {
		return err
	}
	s.recorder.Emit(local)
	query := client.PostQuery{Wait: selfCheckWait}
	for awaited := []string{local.ID, shared.ID}; ; {
		for _, post := range page.Posts {
			query.After = post.ID
			awaited = slices.DeleteFunc(awaited, func(id string) bool { return post.Event != nil && post.Event.ID == id })
		}
		if len(awaited) == 0 {
			return nil
		}
		if page, err = s.client.Posts(ctx, s.self, query); err != nil {
			return fmt.Errorf("an event did not reach the board: %w", err)
		}
	}
}

// supervise starts the canary under a keeper, reads its run's id in its log, and stops it.
func (s selfChecks) supervise(ctx context.Context) error {
	started, err := s.client.Restart(ctx, s.self, nil)
	if err == nil && len(started.Entities) == 1 {
		err = s.awaitOutput(ctx, started.Entities[0].Run)
	} else if err == nil {
		err = errors.New("the canary has no status")
	}
	_, stopErr := s.client.Stop(context.WithoutCancel(ctx), s.self, nil)
	return errors.Join(err, stopErr)
}

func (s selfChecks) awaitOutput(ctx context.Context, text string) error {
	printed := errors.New("printed")
	err := s.client.Logs(ctx, s.self, client.LogQuery{Tail: new(2), Follow: true}, func(line client.LogLine) error {
		if line.Text == text {
			return printed
		}
		return nil
	})
	if errors.Is(err, printed) {
		return nil
	}
	return errors.New("the canary's output did not reach its log")
}
