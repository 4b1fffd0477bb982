package telegram

import (
	"context"
	"encoding/json"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/rig/rig/internal/botapi"
	"github.com/rig/rig/internal/ident"
	"github.com/rig/rig/internal/store"
	"github.com/rig/rig/internal/store/storetest"
	"github.com/rig/rig/rigd/client"
)

func TestTheOffsetIsStoredWithTheWorkOrNotAtAll(t *testing.T) {
	s := storetest.Embedded(t, Schema())
	held := &tenure{Relay: &Relay{Options: Options{Store: s}}, setup: setup{bot: &botapi.Bot{ID: 1}}, fence: store.Fence{Counter: "epoch"}}
	for id, step := range []struct {
		name string
		also store.Statement
	}{
		{"work that succeeds, and then the bot passes on", store.Increment("epoch")},
		{"a former poller's work", store.Statement{}},
	} {
		v := &visit{tenure: held, update: botapi.Update{ID: int64(id)}}
		err := v.once(t.Context(), func(ctx context.Context) error {
			_, err := store.Once(ctx, s, func() (bool, []store.Statement, error) {
				return true, []store.Statement{store.Increment("work"), step.also}, nil
			})
			return err
		})
		work, _ := s.Counter(t.Context(), "work")
		next, _ := store.Value[int64](t.Context(), s, store.Current, store.SQL(`SELECT next FROM telegram_offsets`))
		if work != 1 || next != 1 || v.stored != (id == 0) {
			t.Errorf("after %s (%v), the work was done %d times and the offset is %d", step.name, err, work, next)
		}
	}
}

func TestAPromptFitsAndOffersApproveOnlyIfItShowsAll(t *testing.T) {
	filler := func(t *rapid.T, what string) string {
		return strings.Repeat(rapid.SampledFrom([]string{"x", "😀", "a b", "line\n"}).Draw(t, what), rapid.IntRange(0, 5000).Draw(t, what+" length"))
	}
	rapid.Check(t, func(t *rapid.T) {
		action, _ := json.Marshal(filler(t, "action"))
		a := client.Approval{
			ID: ident.New(), Entity: strings.Repeat("e", 63), State: "pending", Digest: strings.Repeat("0", 64), Action: action, Preview: filler(t, "preview"),
		}
		drafts, _ := prompt(a)
		shown := map[botapi.Style]string{}
		for i, d := range drafts {
			length := 0
			for _, s := range d.Spans {
				shown[s.Style], length = shown[s.Style]+s.Text, length+botapi.Length(s.Text)
			}
			if length > botapi.MaxText || (d.Buttons != nil) != (i == len(drafts)-1) {
				t.Fatalf("page %d has the length %d and the buttons %v", i, length, d.Buttons)
			}
		}
		first := drafts[len(drafts)-1].Buttons[0]
		if all := shown[botapi.Verbatim] == string(action) && shown[botapi.Quoted] == a.Preview; all != (first.Label == "Approve") || len(first.Data) > botapi.MaxData {
			t.Fatalf("all is shown: %v; the first button is %v", all, first)
		}
	})
}
