package integration

import (
	"context"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/anishathalye/porcupine"

	"github.com/rig/rig/rigd/client"
)

// A task, a lock and an approval are all checked against one model: a thing that has one holder at a time.
// An approval is never given back.

// use is a call on a thing: taking it, or giving back what a token stands for.
type use struct{ thing, token string }

// usage is the answer. A fence of zero stands for a thing that has none.
type usage struct {
	ok    bool
	token string
	fence int64
}

// typed recovers what porcupine holds as any.
func typed[T use | usage](value any) T {
	t, _ := value.(T)
	return t
}

func oneHolder() porcupine.Model {
	return porcupine.Model{
		Init: func() any { return usage{} },
		Partition: func(history []porcupine.Operation) [][]porcupine.Operation {
			byThing := map[string][]porcupine.Operation{}
			for _, op := range history {
				byThing[typed[use](op.Input).thing] = append(byThing[typed[use](op.Input).thing], op)
			}
			return slices.Collect(maps.Values(byThing))
		},
		Step: func(state, input, output any) (bool, any) {
			held, in, out := typed[usage](state), typed[use](input), typed[usage](output)
			switch {
			case in.token != "" && held.token == in.token:
				return out.ok, usage{fence: held.fence}
			case in.token != "" || held.token != "":
				return !out.ok, held
			}
			return out.ok && (out.fence == 0 || out.fence > held.fence), out
		},
	}
}

func TestTheModelOfOneHolderCanFail(t *testing.T) {
	take := func(at int64, out usage) porcupine.Operation {
		return porcupine.Operation{Input: use{}, Output: out, Call: at, Return: at + 1}
	}
	give := func(at int64, token string) porcupine.Operation {
		return porcupine.Operation{Input: use{token: token}, Output: usage{ok: true}, Call: at, Return: at + 1}
	}
	for name, history := range map[string][]porcupine.Operation{
		"two holders":       {take(0, usage{true, "a", 1}), take(0, usage{true, "b", 2})},
		"refused when free": {take(0, usage{true, "a", 1}), give(2, "a"), take(4, usage{})},
		"a fence that fell": {take(0, usage{true, "a", 2}), give(2, "a"), take(4, usage{true, "b", 1})},
		"a former holder":   {take(0, usage{true, "a", 1}), give(2, "a"), take(4, usage{true, "b", 2}), give(6, "a")},
	} {
		if porcupine.CheckOperations(oneHolder(), history) {
			t.Errorf("%s passes", name)
		}
	}
}

// contender is a client that retries each call under its key until it has an answer, and keeps a record.
type contender struct {
	t       *testing.T
	rig     *client.Client
	began   time.Time
	history []porcupine.Operation
}

func (c *contender) do(in use, call func(context.Context) (usage, error)) usage {
	called := time.Since(c.began)
	out, err := call(context.Background())
	if err != nil && client.StatusOf(err) != 409 {
		c.t.Errorf("%+v: %v", in, err)
	} else if err != nil {
		out = usage{}
	}
	c.history = append(c.history, porcupine.Operation{Input: in, Output: out, Call: int64(called), Return: int64(time.Since(c.began))})
	return out
}

// hold takes a thing, and if it gets it gives it back twice: the second time as a former holder.
func (c *contender) hold(thing string, take func(context.Context) (usage, error), give func(context.Context, string) error) {
	if out := c.do(use{thing: thing}, take); out.ok {
		for range 2 {
			c.do(use{thing, out.token}, func(ctx context.Context) (usage, error) { return usage{ok: true}, give(ctx, out.token) })
		}
	}
}

func (c *contender) claim(task string) {
	c.hold("task "+task, func(ctx context.Context) (usage, error) {
		claim, err := c.rig.Claim(ctx, client.Bid{Task: task, Lease: client.Duration(time.Hour)})
		if claim == nil {
			return usage{}, err
		}
		return usage{true, claim.Claim, int64(claim.Task.Attempt)}, err
	}, func(ctx context.Context, claim string) error {
		return got(c.rig.ReleaseTask(ctx, task, client.Handback{Claim: claim})).err
	})
}

func (c *contender) lock(name string) {
	c.hold("lock "+name, func(ctx context.Context) (usage, error) {
		l, err := c.rig.Lock(ctx, client.NewLock{Name: name, LockTerm: client.LockTerm{Lease: client.Duration(time.Hour)}})
		return usage{true, l.ID, l.Fence}, err
	}, c.rig.Unlock)
}

func (c *contender) redeem(id string) {
	c.do(use{thing: "approval " + id}, func(ctx context.Context) (usage, error) {
		return usage{ok: true, token: "spent"}, got(c.rig.Redeem(ctx, id, []byte("{}"))).err
	})
}

func TestFleetClaimsLocksAndRedemptionsAreLinearizableWhileLeadersAreKilled(t *testing.T) {
	const seed, contenders, kills, callsBetween = 1, 9, 3, 150
	f := newFleet(t, 3)
	alpha := f.add("alpha", `entities: [{name: ada, mode: external, policy: {rules: [{action: "*", decision: allow}]}}]`)
	f.add("beta", `entities: []`)
	f.add("gamma", `entities: []`)
	f.start()
	tasks := []string{alpha.id("tasks", "add", "q", "one"), alpha.id("tasks", "add", "q", "two")}

	var approval atomic.Pointer[string]
	propose := func(rig *client.Client) {
		p, err := rig.Propose(context.Background(), client.Proposal{Entity: "ada", Action: []byte("{}")})
		if approval.Store(&p.ID); err != nil {
			t.Error(err)
		}
	}
	propose(alpha.rig)
	ctx, stop := context.WithCancel(t.Context())
	var all []*contender
	var group sync.WaitGroup
	defer group.Wait()
	defer stop()
	var rounds atomic.Int64
	for i, began := 0, time.Now(); i < contenders; i++ {
		h, random := f.hosts[i%3], rand.New(rand.NewPCG(seed, uint64(i)))
		h.awaitKnown("ada")
		c := &contender{t: t, rig: h.client(h.read("data/owner.token")), began: began}
		c.rig.Patience, all = patience, append(all, c)
		group.Go(func() {
			for ; ctx.Err() == nil; rounds.Add(1) {
				switch n := random.IntN(7); n {
				case 0, 1:
					c.claim(tasks[n])
				case 2, 3:
					c.lock(fmt.Sprint(n))
				case 4:
					propose(c.rig)
					fallthrough
				default:
					c.redeem(*approval.Load())
				}
			}
		})
	}
	goOn := func() {
		goal := rounds.Load() + callsBetween
		eventually(t, "the calls go on", func() bool { return rounds.Load() >= goal })
	}
	for range kills {
		goOn()
		leader := f.cluster.Leader(t)
		leader.Kill()
		goOn()
		check(t, leader.Start())
		leader.Await(t)
	}
	stop()
	group.Wait()

	var history []porcupine.Operation
	outcomes := map[string]int{}
	for _, c := range all {
		history = append(history, c.history...)
		for _, op := range c.history {
			if in := typed[use](op.Input); in.token == "" {
				outcomes[fmt.Sprint(in.thing[:4], " ", typed[usage](op.Output).ok)]++
			}
		}
	}
	t.Logf("seed %d: %d calls, of which those that take were %v", seed, len(history), outcomes)
	if len(outcomes) != 6 {
		t.Error("something was never won, or never contested")
	}
	if verdict := porcupine.CheckOperationsTimeout(oneHolder(), history, patience); verdict != porcupine.Ok {
		t.Errorf("the history is %s", verdict)
	}
	contains(t, alpha.ctl("audit", "verify"), "is whole")
}
