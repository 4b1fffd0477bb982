package model

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"os"
	"slices"
	"sync"
	"time"

	openai "github.com/sashabaranov/go-openai"

	"github.com/rig/rig/configs"
)

// A model that fails is passed over for firstPause, and twice as long after each try that fails again.
const firstPause, longestPause = 30 * time.Second, 10 * time.Minute

// Circuit is the record of a model that is failing.
type Circuit struct {
	Failures int
	Until    time.Time
}

// Circuits are those of the failing models, by URL and name.
type Circuits map[string]Circuit

// Breakers remembers which models fail. The zero value is ready to use.
type Breakers struct {
	mu       sync.Mutex
	circuits Circuits
}

// Circuits returns what is known, for another process to go on from.
func (b *Breakers) Circuits() Circuits {
	b.mu.Lock()
	defer b.mu.Unlock()
	return maps.Clone(b.circuits)
}

// Resume returns breakers that know what others did.
func Resume(c Circuits) *Breakers { return &Breakers{circuits: maps.Clone(c)} }

func (b *Breakers) note(m configs.Model, worked bool) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.circuits == nil {
		b.circuits = Circuits{}
	}
	if failures := b.circuits[keyOf(m)].Failures; worked {
		delete(b.circuits, keyOf(m))
	} else {
		b.circuits[keyOf(m)] = Circuit{failures + 1, time.Now().Add(min(firstPause<<min(max(failures, 0), 10), longestPause))}
	}
}

func keyOf(m configs.Model) string { return m.URL + " " + m.Name }

// List is the models of one role, in order of preference.
type List struct {
	Models   configs.Models
	Breakers *Breakers
	Timeout  time.Duration // if it is set and less than a model's own
	InRun    bool          // the keys are in the environment, as a run has them
}

// Name returns that of the first model.
func (l List) Name() string { return l.Models.Name() }

func (l List) endpoint(m configs.Model) Endpoint {
	e := Endpoint{URL: m.URL, Name: m.Name, KeyFile: string(m.KeyFile), Timeout: m.Timeout.Duration()}
	if l.Timeout > 0 {
		e.Timeout = min(e.Timeout, l.Timeout)
	}
	if l.InRun && m.KeyFile != "" {
		e.KeyFile, e.Key = "", os.Getenv(m.KeyVariable)
	}
	return e
}

// ErrSkipped is for a call to say that it did not ask its model.
var ErrSkipped = errors.New("the model was not asked")

// Try calls each model until one answers. Those whose circuits are open come last, since a late answer is better than
// none. The error is [Refused] only if every model that was asked refused the input, and [ErrSkipped] only if none was.
func Try[T any](ctx context.Context, l List, call func(configs.Model, Endpoint) (T, error)) (answer T, used configs.Model, failure error) {
	if len(l.Models) == 0 {
		return answer, used, errors.New("no model is configured")
	}
	var closed, open configs.Models
	circuits := l.Breakers.Circuits()
	for _, m := range l.Models {
		if time.Now().Before(circuits[keyOf(m)].Until) {
			open = append(open, m)
		} else {
			closed = append(closed, m)
		}
	}
	for _, m := range slices.Concat(closed, open) {
		answer, err := call(m, l.endpoint(m))
		if errors.Is(err, ErrSkipped) {
			failure = cmp.Or(failure, err)
			continue
		} else if err != nil && ctx.Err() != nil {
			return answer, m, err
		}
		if l.Breakers.note(m, err == nil || Refused(err)); err == nil {
			return answer, m, nil
		} else if failure == nil || Refused(failure) || errors.Is(failure, ErrSkipped) {
			failure = err
		}
	}
	return answer, used, failure
}

// Chat is [Endpoint.Chat], and says which model answered.
func (l List) Chat(ctx context.Context, system, user string) (string, configs.Model, error) {
	reply, used, err := Try(ctx, l, func(_ configs.Model, e Endpoint) (Reply, error) { return e.Complete(ctx, Ask(system, user)) })
	if flaw := reply.Flaw(); err == nil && flaw != nil {
		return "", used, l.endpoint(used).failed("chat", flaw)
	}
	return reply.Text, used, err
}

// Embed is [Endpoint.Embed].
func (l List) Embed(ctx context.Context, texts []string) ([][]float32, error) {
	vectors, _, err := Try(ctx, l, func(_ configs.Model, e Endpoint) ([][]float32, error) { return e.Embed(ctx, texts) })
	return vectors, err
}

// Available returns nil if some endpoint offers its model now. It spends no tokens, and asks all
// at once, so that one which hangs does not hide the next.
func (l List) Available(ctx context.Context) error {
	ctx, cancel := context.WithCancel(ctx)
	var asking sync.WaitGroup
	defer asking.Wait()
	defer cancel()
	failures := make([]error, len(l.Models))
	for i, m := range l.Models {
		asking.Go(func() {
			if failures[i] = l.endpoint(m).offered(ctx); failures[i] == nil {
				cancel()
			}
		})
	}
	if asking.Wait(); slices.Contains(failures, nil) {
		return nil
	}
	return failures[0]
}

func (e Endpoint) offered(ctx context.Context) error {
	var list openai.ModelsList
	err := e.call(ctx, func(ctx context.Context, client *openai.Client) (err error) {
		list, err = client.ListModels(ctx)
		return err
	})
	// Ollama adds the default tag, Gemini a prefix, and llama.cpp serves its one model under any name.
	if err == nil && !slices.ContainsFunc(list.Models, func(m openai.Model) bool {
		return slices.Contains([]string{e.Name, e.Name + ":latest", "models/" + e.Name}, m.ID) || m.OwnedBy == "llamacpp"
	}) {
		err = errors.New("the endpoint does not list it; check the name, or pull the model")
	}
	if err != nil {
		return e.failed("work", err)
	}
	return nil
}
