// Package transcript makes work resumable. Whatever could turn out differently a second time is a
// step, whose result is recorded before it is used. A later run starts from the top, and is given
// the recorded results until it comes to a step that has none. A replay is such a run that stops there.
package transcript

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"time"

	"github.com/rig/rig/internal/formula"
	"github.com/rig/rig/rigd/client"
	"github.com/rig/rig/rigd/internal/agentcli"
)

// ErrEnd is the error of a replay that has come to a step which was never taken.
var ErrEnd = errors.New("the transcript ends here")

// Stop ends a run at the step that it is in, which the next run takes again.
type Stop struct {
	Class  string // as in a run's report
	Reason string
	Awaits string    // the subject of a wait
	Until  time.Time // or its end
}

func (s *Stop) Error() string { return s.Reason }

// Await parks the work until an approval, an effect or a task has an outcome.
func Await(kind, id string) error {
	return &Stop{Class: agentcli.Waiting, Reason: "it waits for " + kind + " " + id, Awaits: kind + "/" + id}
}

// AwaitTime parks the work until a time.
func AwaitTime(until time.Time, why string) error {
	return &Stop{Class: agentcli.Waiting, Reason: "it waits until " + until.UTC().Format(time.RFC3339) + ": " + why, Until: until}
}

// GiveUp sets the work aside until a person has it tried again.
func GiveUp(format string, args ...any) error {
	return &Stop{Class: agentcli.GaveUp, Reason: fmt.Sprintf(format, args...)}
}

// Transcript is the steps of the work on one message or task.
type Transcript struct {
	ID string
	// AskedAgain says that the work was set aside, and that this is the first run since.
	AskedAgain bool
	// Observe is called with each step as it is passed, and told whether it was taken now.
	Observe func(key string, data json.RawMessage, taken bool)

	steps  map[string]json.RawMessage
	save   func(context.Context, client.NewStep) error // nil in a replay
	resume bool
}

func from(recorded client.Transcript) *Transcript {
	t := &Transcript{ID: recorded.ID, Observe: func(string, json.RawMessage, bool) {}, steps: map[string]json.RawMessage{}, resume: len(recorded.Steps) > 0}
	for _, c := range recorded.Steps {
		t.steps[c.Key] = c.Data
	}
	return t
}

// Open returns the transcript of work that this run holds.
func Open(ctx context.Context, rig *client.Client, id string) (*Transcript, error) {
	recorded, err := rig.Transcript(ctx, id)
	if err != nil && client.StatusOf(err) != http.StatusNotFound {
		return nil, err
	}
	recorded.ID = id
	t := from(recorded)
	t.save = func(ctx context.Context, c client.NewStep) error {
		// What has been done is worth keeping, even while the run is stopped. The key of an enclosing step is not this write's.
		err := rig.Record(client.WithIdempotencyKey(context.WithoutCancel(ctx), ""), id, c)
		if client.StatusOf(err) == http.StatusRequestEntityTooLarge {
			return GiveUp("cannot record the step %s: %v", c.Key, err)
		} else if err != nil { // as a Stop, it cannot be taken for the failure of a tool
			return &Stop{Class: agentcli.Failed, Reason: "cannot record a step: " + err.Error()}
		}
		return nil
	}
	return t, nil
}

// Scratch returns a transcript that is kept nowhere.
func Scratch() *Transcript {
	t := from(client.Transcript{})
	t.save = func(context.Context, client.NewStep) error { return nil }
	return t
}

// Replay returns a transcript in which no step can be taken.
func Replay(recorded client.Transcript) *Transcript { return from(recorded) }

// Replaying reports whether the transcript is one of [Replay].
func (t *Transcript) Replaying() bool { return t.save == nil }

// Resumed reports whether an earlier run has worked on it.
func (t *Transcript) Resumed() bool { return t.resume }

// Has reports whether a step is recorded.
func (t *Transcript) Has(key string) bool { return t.steps[key] != nil }

// Step returns the recorded result of a step, or else takes the step and records that. An error is not recorded.
func Step[T any](ctx context.Context, t *Transcript, key string, take func() (T, error)) (result T, err error) {
	taken := !t.Has(key)
	switch {
	case taken && t.Replaying():
		return result, ErrEnd
	case taken && ctx.Err() != nil:
		return result, context.Cause(ctx)
	case taken:
		fresh, err := take()
		if err != nil {
			return result, err
		}
		data, err := formula.Encode(fresh)
		if err == nil {
			err = t.save(ctx, client.NewStep{Number: len(t.steps), Key: key, Data: data})
		}
		if err != nil {
			return result, err
		}
		t.steps[key] = data
	}
	t.Observe(key, t.steps[key], taken)
	// A fresh result is read back too, so that the first run sees what later ones will.
	if err := json.Unmarshal(t.steps[key], &result); err != nil {
		return result, GiveUp("cannot read the step %s of transcript %s: %v", key, t.ID, err)
	}
	return result, nil
}

// Fail gives up at a point that every run would reach. It returns nil if the work has been asked for again since, and goes on.
func (t *Transcript) Fail(ctx context.Context, key, reason string) error {
	again := t.Has(key+"/asked-again") || t.Has(key+"/gave-up") && t.AskedAgain
	if _, err := Step(ctx, t, key+"/gave-up", func() (string, error) { return reason, nil }); err != nil || !again {
		return cmp.Or(err, GiveUp("%s", reason))
	}
	_, err := Step(ctx, t, key+"/asked-again", func() (bool, error) { return true, nil })
	return err
}

// Once returns a context in which a write to Rig is applied once for a step, even if the run dies before it has recorded that.
func (t *Transcript) Once(ctx context.Context, key string) context.Context {
	return client.WithIdempotencyKey(ctx, t.ID+"/"+key)
}
