package agora_test

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/rs/zerolog"

	"github.com/rig/rig/agora"
	"github.com/rig/rig/configs"
	"github.com/rig/rig/internal/event"
	"github.com/rig/rig/internal/fault"
	"github.com/rig/rig/internal/fileplan"
	"github.com/rig/rig/internal/grant"
	"github.com/rig/rig/internal/halt"
	"github.com/rig/rig/internal/journal"
	"github.com/rig/rig/internal/ledger"
	"github.com/rig/rig/internal/store"
	"github.com/rig/rig/internal/store/storetest"
)

var engines storetest.Engines

func TestMain(m *testing.M) { engines.Main(m) }

func schemas() []store.Schema {
	return []store.Schema{journal.Schema(), agora.Schema(), ledger.Schema(), halt.Schema()}
}

func entity(name string) grant.Holder {
	return grant.Holder{Name: name, Role: grant.Entity, Grants: grant.Default()}
}

func operator() grant.Holder {
	return grant.Holder{Name: "on-call", Role: grant.Operator, Grants: grant.Operator.Grants()}
}

// fixture is an Agora and its host, with the entities ann, bob and cy, on a clock that the test can put forward.
type fixture struct {
	*agora.Agora
	t      testing.TB
	store  *store.Store
	limits configs.Inbox
	caps   configs.Agora
	ann    configs.Entity // her spec
	halts  halt.Orders
	exec   func(*configs.Entity) error
	files  func(fileplan.Request) error // before each operation
	ahead  time.Duration
}

func newFixture(t testing.TB, s *store.Store) *fixture {
	f := &fixture{t: t, store: s, limits: configs.DefaultEntity().Inbox, caps: configs.DefaultAgora(), ann: configs.DefaultEntity()}
	f.ann.Name, f.files = "ann", func(fileplan.Request) error { return nil }
	f.Agora = f.another()
	return f
}

func each(t *testing.T, test func(*testing.T, *fixture)) {
	engines.Each(t, schemas(), func(t *testing.T, s *store.Store) { test(t, newFixture(t, s)) })
}

// another returns the Agora of another host on the same store, or of this one after a restart.
func (f *fixture) another() *agora.Agora { return agora.New(f.store, f, f.now) }

func (f *fixture) now() time.Time                      { return time.Now().Add(f.ahead) }
func (f *fixture) Inbox(string) (configs.Inbox, error) { return f.limits, nil }
func (f *fixture) Limits() configs.Agora               { return f.caps }
func (f *fixture) Halts() halt.Orders                  { return f.halts }
func (*fixture) Tends(string) bool                     { return true }

func (f *fixture) Entities() []configs.Entity {
	ann, bob, cy := f.ann, configs.DefaultEntity(), configs.DefaultEntity()
	ann.Inbox, bob.Name, cy.Name = f.limits, "bob", "cy"
	return []configs.Entity{ann, bob, cy}
}

func (f *fixture) Spec(name string) (configs.Entity, error) {
	for _, spec := range f.Entities() {
		if spec.Name == name {
			return spec, nil
		}
	}
	return configs.Entity{}, fault.NotFound.Errorf("there is no entity %s", name)
}

func (f *fixture) Holder(name string, _ grant.Role) (grant.Holder, error) {
	_, err := f.Spec(name)
	return entity(name), err
}

// exit is the status of a command.
type exit int

func (e exit) Error() string { return fmt.Sprint("exit status ", int(e)) }
func (e exit) ExitCode() int { return int(e) }

func (f *fixture) Exec(_ context.Context, spec *configs.Entity, _ configs.Command) (string, error) {
	return "its output", f.exec(spec)
}

func (f *fixture) Files(_ context.Context, _ *configs.Entity, r fileplan.Request) (fileplan.Result, error) {
	if err := f.files(r); err != nil {
		return fileplan.Result{}, err
	}
	result := r.Do()
	return result, result.Err()
}

// as begins a request by an entity, or by one of its runs if it is written as in "ann/1".
func (f *fixture) as(who string) (context.Context, grant.Holder) {
	name, _, isRun := strings.Cut(who, "/")
	origin := journal.Origin{Actor: name, Host: "alpha"}
	if isRun {
		origin.Run = who
	}
	return f.Enter(f.t.Context(), entity(name), origin, agora.Runner{})
}

func (f *fixture) endRun(who string) {
	f.t.Helper()
	f.must(f.ReleaseRun(f.t.Context(), who, false))
}

// after puts the clock forward, and does what has fallen due.
func (f *fixture) after(d time.Duration) {
	f.t.Helper()
	f.ahead += d
	for pause := time.Duration(0); pause == 0; {
		pause = got(f.Pass(f.t.Context())).must(f)
	}
	f.must(f.NewDuties(zerolog.New(f)).Pass(journal.WithOrigin(f.t.Context(), journal.Origin{Host: "alpha"})))
}

// Write takes the log, in which nothing is expected.
func (f *fixture) Write(line []byte) (int, error) {
	f.t.Errorf("logged %s", line)
	return len(line), nil
}

func (f *fixture) must(err error) {
	f.t.Helper()
	if err != nil {
		f.t.Fatal(err)
	}
}

func (f *fixture) refused(err error, kind fault.Kind, words ...string) {
	f.t.Helper()
	if fault.KindOf(err) != kind || slices.ContainsFunc(words, func(w string) bool { return !strings.Contains(err.Error(), w) }) {
		f.t.Errorf("got %v, want %s %q", err, kind, words)
	}
}

// same compares things as they print.
func (f *fixture) same(want string, got ...any) {
	f.t.Helper()
	if text := strings.TrimSpace(fmt.Sprintln(got...)); text != want {
		f.t.Errorf("got %s, want %s", text, want)
	}
}

// column returns the one column of a query, as text.
func (f *fixture) column(query string, args ...any) []string {
	f.t.Helper()
	return got(store.Values[string](f.t.Context(), f.store, store.Current, store.SQL(`WITH q (v) AS (`+query+`) SELECT CAST(v AS TEXT) FROM q`, args...))).must(f)
}

func (f *fixture) count(what event.Type) int {
	f.t.Helper()
	return len(f.column(`SELECT id FROM events WHERE type = ?`, what))
}

// mailOf takes and acknowledges all that waits for an entity.
func (f *fixture) mailOf(who string) []agora.Message {
	f.t.Helper()
	ctx, reader := f.as(who)
	mail := got(f.Receive(ctx, reader, agora.Pickup{Inbox: reader.Name, Limit: 1000})).must(f)
	for _, m := range mail {
		f.must(f.Acknowledge(ctx, reader, reader.Name, []string{m.Receipt}))
	}
	return mail
}

// race makes n attempts at once, from three hosts, and returns how many succeeded. The others must be refused as kind.
func (f *fixture) race(n int, kind fault.Kind, attempt func(*agora.Agora) error) int {
	f.t.Helper()
	hosts := []*agora.Agora{f.another(), f.another(), f.another()}
	var racers sync.WaitGroup
	var won atomic.Int32
	for i := range n {
		racers.Go(func() {
			if err := attempt(hosts[i%len(hosts)]); err == nil {
				won.Add(1)
			} else {
				f.refused(err, kind)
			}
		})
	}
	racers.Wait()
	return int(won.Load())
}

// keyed gives a context an idempotency key.
func keyed(ctx context.Context, key ...string) context.Context {
	return store.WithOperation(ctx, store.Operation{ID: cmp.Or(append(key, "key")...)})
}

// result lets a call's two results be checked in one expression: got(call()).must(f).
type result[T any] struct {
	value T
	err   error
}

func got[T any](value T, err error) result[T] { return result[T]{value, err} }

func (r result[T]) must(f *fixture) T {
	f.t.Helper()
	f.must(r.err)
	return r.value
}
