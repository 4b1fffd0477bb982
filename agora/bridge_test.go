package agora_test

import (
	"context"
	"fmt"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/rig/rig/agora"
	"github.com/rig/rig/configs"
	"github.com/rig/rig/internal/event"
	"github.com/rig/rig/internal/fault"
	"github.com/rig/rig/internal/grant"
	"github.com/rig/rig/internal/journal"
	"github.com/rig/rig/internal/store"
	"github.com/rig/rig/internal/store/storetest"
)

func rules(patterns ...string) func() []configs.BridgeRule {
	return func() []configs.BridgeRule { return []configs.BridgeRule{{Events: patterns, Topic: "ops"}} }
}

func (f *fixture) bodies(r agora.Reading) (bodies []string) {
	f.t.Helper()
	r.Topic = "ops"
	posts, _, err := f.Posts(f.t.Context(), entity("bob"), r)
	f.must(err)
	for _, p := range posts {
		bodies = append(bodies, p.Body)
	}
	return bodies
}

func emit(ctx context.Context, s *store.Store, t event.Type, reason string) error {
	return s.Commit(ctx, journal.New(ctx, t, "scout", map[string]string{"reason": reason, "output": "its own business"}).Statement())
}

func TestRacingAndRestartedBridgesPostEachEventOnce(t *testing.T) {
	each(t, func(t *testing.T, f *fixture) {
		source := storetest.Embedded(t, journal.Schema())
		selected := rules("entity.wedged", "entity.w*")
		lasting := f.NewBridge(source, "", selected)
		var want []string
		for round := range 10 {
			f.must(emit(t.Context(), source, event.EntityStarted, "not selected"))
			f.must(emit(t.Context(), source, event.EntityWedged, fmt.Sprint(round)))
			want = append(want, fmt.Sprint("entity.wedged scout: ", round))
			var wg sync.WaitGroup
			for _, b := range []*agora.Bridge{lasting, f.NewBridge(source, "", selected), f.NewBridge(source, "", selected)} {
				wg.Go(func() {
					if _, err := b.Pass(t.Context()); err != nil {
						t.Error(err)
					}
				})
			}
			wg.Wait()
		}
		if diff := cmp.Diff(want, f.bodies(agora.Reading{})); diff != "" {
			t.Error(diff)
		}
	})
}

func TestTheBridgeDoesNotFeedItself(t *testing.T) {
	each(t, func(t *testing.T, f *fixture) {
		first, err := f.Post(t.Context(), entity("ann"), "ops", "hello")
		f.must(err)
		b := f.NewBridge(f.store, "", rules("*"))
		for range 3 {
			_, err := b.Pass(t.Context())
			f.must(err)
		}
		if diff := cmp.Diff([]string{"topic.posted ann"}, f.bodies(agora.Reading{After: first})); diff != "" {
			t.Error(diff)
		}
	})
}

func TestABridgedPostShowsOutputOnlyToThoseWhoMayReadLogs(t *testing.T) {
	each(t, func(t *testing.T, f *fixture) {
		f.must(emit(t.Context(), f.store, event.EntityWedged, "spun"))
		_, err := f.NewBridge(f.store, "", rules("entity.*")).Pass(t.Context())
		f.must(err)
		for _, caller := range []grant.Holder{entity("bob"), {Role: grant.Operator, Grants: grant.Operator.Grants()}} {
			posts, _, err := f.Posts(t.Context(), caller, agora.Reading{Topic: "ops"})
			f.must(err)
			if data := string(posts[0].Event.Data); strings.Contains(data, "business") != (caller.Role == grant.Operator) || !strings.Contains(data, "spun") {
				t.Errorf("%s sees %s", caller.Role, data)
			}
		}
	})
}

func TestTopicsNeedGrantsAndForgetOldPosts(t *testing.T) {
	each(t, func(t *testing.T, f *fixture) {
		narrow := grant.Holder{Name: "cat", Role: grant.Entity, Grants: []grant.Grant{{Verb: grant.TopicRead, Target: "ops"}}}
		for _, topic := range []string{"news", "ops"} {
			_, err := f.Post(t.Context(), entity("ann"), topic, "old")
			f.must(err)
		}
		_, err := f.Post(t.Context(), narrow, "ops", "hello")
		f.refused(err, fault.Denied)
		_, err = f.Post(t.Context(), entity("ann"), "Not A Name", "hello")
		f.refused(err, fault.Invalid)
		if topics, _, err := f.Topics(t.Context(), narrow, store.Page{}); len(topics) != 1 || topics[0].Name != "ops" {
			t.Errorf("topics: %+v, %v", topics, err)
		}
		f.ahead = 91 * 24 * time.Hour
		_, err = f.Post(t.Context(), entity("ann"), "ops", "new")
		f.must(err)
		f.must(f.Prune(t.Context()))
		if diff := cmp.Diff([]string{"new"}, f.bodies(agora.Reading{})); diff != "" {
			t.Error(diff)
		}
	})
}
