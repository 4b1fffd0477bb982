package integration

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"math/rand/v2"
	"net"
	"net/http"
	"net/http/httptest"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/rig/rig/rigd/client"
)

const (
	orderEvery = 2 * time.Second
	hookSecret = "the secret of the clerk's webhook"
	// readAfter is how old a memory is when the world looks whether it is still there, and then forgets it.
	readAfter = 20 * time.Second
)

// world is what surrounds the fleet: a model, a supplier, a person who approves, and callers who say everything twice.
type world struct {
	*soak
	url                                     string
	modelDown, supplierMute, nobodyApproves atomic.Bool
	expired                                 atomic.Int64

	mu       sync.Mutex
	ledger   []order
	open     map[string]int // the numbers of the orders that were accepted and are unfinished, by task
	outcomes map[int]string
	hooked   []string
	refunds  map[string]bool     // the reservations whose refund was asked for
	memories map[string][]string // the ids that each text was found under
}

type order struct {
	Operation string
	Arguments struct{ N int }
}

func newWorld(s *soak, address string) *world {
	w := &world{soak: s, open: map[string]int{}, outcomes: map[int]string{}, refunds: map[string]bool{}, memories: map[string][]string{}}
	mux := http.NewServeMux()
	mux.HandleFunc("/v1/", func(rw http.ResponseWriter, _ *http.Request) {
		if w.modelDown.Load() {
			rw.WriteHeader(http.StatusServiceUnavailable)
		}
		_, _ = io.WriteString(rw, `{"data": [{"id": "tiny"}], "choices": [{"message": {"content": "yes"}}]}`)
	})
	mux.HandleFunc("/execute", w.takeOrder)
	mux.HandleFunc("/find", func(rw http.ResponseWriter, r *http.Request) {
		w.mu.Lock()
		defer w.mu.Unlock()
		if w.supplierMute.Load() {
			rw.WriteHeader(http.StatusServiceUnavailable)
		} else if !slices.ContainsFunc(w.ledger, func(o order) bool { return o.Operation == r.FormValue("operation") }) {
			rw.WriteHeader(http.StatusNotFound)
		}
	})
	server := &httptest.Server{Listener: got(net.Listen("tcp", address+":0")).must(s.t), Config: &http.Server{Handler: mux}}
	server.Start()
	s.t.Cleanup(server.Close)
	w.url = server.URL
	return w
}

// takeOrder takes an order as often as it is sent. While it is mute it takes only some, and never says which.
func (w *world) takeOrder(_ http.ResponseWriter, r *http.Request) {
	var o order
	mute := w.supplierMute.Load()
	if json.NewDecoder(r.Body).Decode(&o) == nil && (!mute || o.Arguments.N%2 == 0) {
		w.mu.Lock()
		w.ledger = append(w.ledger, o)
		w.mu.Unlock()
	}
	if mute {
		panic(http.ErrAbortHandler)
	}
}

func (w *world) orders() int {
	w.mu.Lock()
	defer w.mu.Unlock()
	return len(w.ledger)
}

// start returns a function that ends the intake, and waits until all that was accepted has been dealt with.
func (w *world) start() (stop func()) {
	var rigs []*client.Client
	for _, h := range w.hosts {
		rigs = append(rigs, h.client(h.read("data/owner.token")))
	}
	all, endAll := context.WithCancel(context.Background())
	intake, endIntake := context.WithCancel(all)
	var loops, taking sync.WaitGroup
	every := func(ctx context.Context, group *sync.WaitGroup, pause time.Duration, do func(n int, rig func() *client.Client)) {
		group.Go(func() {
			for n := 0; ctx.Err() == nil; n++ {
				do(n, func() *client.Client { return rigs[rand.IntN(len(rigs))] })
				time.Sleep(pause)
			}
		})
	}
	every(intake, &taking, orderEvery, func(n int, rig func() *client.Client) { w.placeOrder(all, n, rig) })
	every(intake, &taking, time.Second, func(n int, _ func() *client.Client) { w.callHook(n) })
	every(all, &loops, 300*time.Millisecond, func(_ int, rig func() *client.Client) { w.approve(all, rig()) })
	every(all, &loops, time.Second, func(_ int, rig func() *client.Client) { w.follow(all, rig()) })
	every(intake, &taking, 2*time.Second, func(_ int, rig func() *client.Client) { w.refund(all, rig()) })
	every(all, &loops, 3*time.Second, func(_ int, rig func() *client.Client) { w.readMemories(all, rig(), readAfter) })
	end := func() { endAll(); taking.Wait(); loops.Wait() }
	w.t.Cleanup(func() { endIntake(); end() })
	return func() {
		endIntake()
		taking.Wait()
		eventually(w.t, "every order is finished", func() bool {
			_ = rigs[0].ResumeAccount(all, "buyer") // there may be no hold
			w.mu.Lock()
			defer w.mu.Unlock()
			return len(w.open) == 0
		})
		end()
	}
}

// placeOrder asks until it has been answered twice.
func (w *world) placeOrder(ctx context.Context, n int, rig func() *client.Client) {
	for answers := 0; answers < 2 && ctx.Err() == nil; time.Sleep(50 * time.Millisecond) {
		if id, err := rig().RunWorkflow(client.WithIdempotencyKey(ctx, fmt.Sprint("order-", n)), "buyer", "buy", fmt.Appendf(nil, `{"n": %d}`, n)); err == nil {
			w.mu.Lock()
			w.open[id], answers = n, answers+1
			w.mu.Unlock()
		}
	}
}

func (w *world) callHook(n int) {
	for text := fmt.Sprint("hook-", n); ; n++ {
		if w.hosts[n%len(w.hosts)].send(hookSecret, "POST /hooks/clerk/in", text).status == http.StatusOK {
			w.hosts[(n+1)%len(w.hosts)].send(hookSecret, "POST /hooks/clerk/in", text)
			w.mu.Lock()
			defer w.mu.Unlock()
			w.hooked = append(w.hooked, text)
			return
		} else if time.Sleep(100 * time.Millisecond); w.t.Context().Err() != nil {
			return
		}
	}
}

func (w *world) approve(ctx context.Context, rig *client.Client) {
	ctx, cancel := context.WithTimeout(ctx, time.Second)
	defer cancel()
	page, _ := rig.Approvals(ctx, client.RecordQuery{State: "pending"})
	for _, p := range page.Approvals {
		if !w.nobodyApproves.Load() {
			_, _ = rig.Approve(ctx, p.ID, client.Verdict{Digest: p.Digest}) // or it expires
		}
	}
}

// refund gives the spenders a little more, so that they meet their limit under every fault.
func (w *world) refund(ctx context.Context, rig *client.Client) {
	ctx, cancel := context.WithTimeout(ctx, 2*time.Second)
	defer cancel()
	page, _ := rig.Reservations(ctx, client.RecordQuery{Entity: "spender", State: "settled", Page: client.Page{Limit: 3}})
	for _, r := range page.Reservations {
		w.mu.Lock()
		w.refunds[r.ID] = true
		w.mu.Unlock()
		_, _ = rig.Refund(ctx, r.ID) // or it is asked for again
	}
}

// follow notes how each order has ended.
func (w *world) follow(ctx context.Context, rig *client.Client) {
	page, _ := rig.Tasks(ctx, client.TaskQuery{Queue: "buyer", Newest: true, Page: client.Page{Limit: 200}})
	w.mu.Lock()
	defer w.mu.Unlock()
	for _, task := range page.Tasks {
		if n, open := w.open[task.ID]; open && !task.ClosedAt.IsZero() {
			if w.outcomes[n] = task.State + " " + task.Reason; task.State == "failed" {
				w.expired.Add(1)
			}
			delete(w.open, task.ID)
		}
	}
}

// readMemories notes those that have lasted for a time, and forgets them, so that the store does not grow.
func (w *world) readMemories(ctx context.Context, rig *client.Client, age time.Duration) {
	page, _ := rig.Recall(ctx, client.MemoryQuery{Entity: "notebook", Tier: client.Episodic, Until: time.Now().Add(-age), Oldest: true, Page: client.Page{Limit: 1000}})
	for _, m := range page.Memories {
		w.mu.Lock()
		if !slices.Contains(w.memories[m.Text], m.ID) {
			w.memories[m.Text] = append(w.memories[m.Text], m.ID)
		}
		w.mu.Unlock()
		if _, err := rig.Forget(ctx, m.ID); err != nil {
			break
		}
	}
}
