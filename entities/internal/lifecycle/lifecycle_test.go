package lifecycle

import (
	"encoding/json"
	"flag"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/rig/rig/configs"
)

func TestMain(m *testing.M) {
	_ = flag.Set("rapid.seed", "1") // the command line can still change it
	os.Exit(m.Run())
}

func policy() configs.Restart {
	return configs.Restart{
		Cooldown: configs.Duration(time.Second), MaxCooldown: configs.Duration(time.Minute), Limit: 3, Within: configs.Duration(time.Hour),
	}
}

func at(d time.Duration) Moment { return Moment{Now: time.Unix(1e9, 0).Add(d), Policy: policy()} }

func TestEveryPhaseMeetsEveryEvent(t *testing.T) {
	phases := []Phase{Waiting, Launching, Running, Stopping, Cooling, Quarantined, Stopped}
	// Each cell is the next phase and the action; "." is no change.
	for kind, row := range map[Kind]string{
		//             waiting          launching     running            stopping     cooling          quarantined      stopped
		Clear:        "launching+launch .             .                  .            .                .                .",
		Start:        "launching+launch .             .                  .            launching+launch launching+launch launching+launch",
		Restart:      "launching+launch .             stopping+terminate .            launching+launch launching+launch launching+launch",
		Stop:         "stopped          .             stopping+terminate .            stopped          stopped          .",
		Change:       ".                .             stopping+terminate .            launching+launch launching+launch .",
		Retire:       ".                .             stopping+terminate .            .                .                .",
		Offer:        ".                .             .                  .            .                .                .",
		Launched:     ".                running       .                  .            .                .                .",
		LaunchFailed: ".                cooling+cool  .                  .            .                .                .",
		Condemn:      ".                .             stopping+terminate .            .                .                .",
		End:          ".                .             cooling+cool       cooling+cool .                .                .",
		Tick:         ".                .             .                  .            launching+launch launching+launch .",
	} {
		for i, want := range strings.Fields(row) {
			s := State{Phase: phases[i], Since: at(0).Now, Due: at(time.Second).Now, Cleared: phases[i] != Waiting, Halted: phases[i] == Stopped}
			if s.Phase == Running || s.Phase == Stopping {
				s.Run = "current"
			}
			next, actions := Step(s, Event{Kind: kind, Run: "current"}, at(time.Minute))
			got := string(next.Phase)
			if next.Phase == s.Phase {
				got = "."
			}
			for _, a := range actions {
				got += "+" + [...]string{Launch: "launch", Terminate: "terminate", ReportCooling: "cool"}[a.Verb]
			}
			if got != want {
				t.Errorf("event %d in phase %s: got %s, want %s", kind, s.Phase, got, want)
			}
			if stale, actions := Step(s, Event{Kind: kind, Run: "earlier"}, at(0)); (kind == End || kind == Condemn) && (stale.Phase != s.Phase || actions != nil) {
				t.Errorf("event %d in phase %s acted on another run", kind, s.Phase)
			}
		}
	}
}

func TestAnOnDemandInstanceRunsOnlyOnAnOfferAndASuccessForgivesIt(t *testing.T) {
	s, m := State{Phase: Waiting}, at(0)
	m.OnDemand = true
	job := []Event{{Kind: Offer}, {Kind: Launched, Run: "r"}}
	failure := append(slices.Clone(job), Event{Kind: End, Run: "r"})
	for i, step := range []struct {
		events   []Event
		barred   bool
		phase    Phase
		failures int
	}{
		{[]Event{{Kind: Clear}, {Kind: Tick}, {Kind: Start}, {Kind: Restart}, {Kind: Change}}, false, Idle, 0},
		{job, true, Idle, 0},
		{failure, false, Cooling, 1},
		{append(slices.Clone(job), Event{Kind: Tick}), false, Idle, 1}, // the offer comes in the cooldown
		{append(slices.Clone(job), Event{Kind: End, Run: "r", Blameless: true}), false, Idle, 1},
		{slices.Concat(slices.Repeat(append(slices.Clone(failure), Event{Kind: Tick}), 2), failure), false, Quarantined, 4},
		{slices.Concat([]Event{{Kind: Tick}}, job, []Event{{Kind: End, Run: "r", Succeeded: true}}), false, Idle, 0},
		{append([]Event{{Kind: Stop}}, job...), false, Stopped, 0},
	} {
		for _, e := range step.events {
			m.Now, m.Barred = m.Now.Add(time.Minute), step.barred
			var actions []Action
			if s, actions = Step(s, e, m); e.Kind != Offer && slices.Contains(actions, Action{Verb: Launch}) {
				t.Fatalf("step %d: event %d launched a run", i, e.Kind)
			}
		}
		if s.Phase != step.phase || len(s.Failures) != step.failures || s.OnTrial != (s.Phase == Quarantined) {
			t.Fatalf("step %d: the state is %+v", i, s)
		}
	}
}

// crash launches a run and has it exit at once.
func crash(s State, m Moment) (State, []Action) {
	s, _ = Step(s, Event{Kind: Launched, Run: "r"}, m)
	return Step(s, Event{Kind: End, Run: "r"}, m)
}

func TestTheCooldownDoublesAndThenQuarantinesOnce(t *testing.T) {
	for random, want := range map[float64]string{0: "1s 2s 4s !48s 48s 48s", 0.5: "1.125s 2.25s 4.5s !54s 54s 54s"} {
		s, m := State{Phase: Launching, Cleared: true}, at(0)
		var waits []string
		for m.Random = random; len(waits) < 6; {
			var actions []Action
			s, actions = crash(s, m)
			mark := map[bool]string{true: "!"}[slices.Contains(actions, Action{Verb: ReportQuarantine})]
			waits = append(waits, mark+s.Due.Sub(m.Now).String())
			m.Now = s.Due
			s, _ = Step(s, Event{Kind: Tick}, m)
		}
		if got := strings.Join(waits, " "); got != want {
			t.Errorf("the waits are %s, want %s", got, want)
		}
	}
}

func TestAClockThatWasSetBackDoesNotStretchACooldown(t *testing.T) {
	s, _ := crash(State{Phase: Launching}, at(0))
	m := at(-24 * time.Hour)
	if wait := Resume(s, "", time.Time{}, m).Deadline(m.Policy).Sub(m.Now); wait != time.Second {
		t.Errorf("it waits %s", wait)
	}
}

// world plays the supervisor, and keeps its own account of what is alive.
type world struct {
	*rapid.T
	state  State
	moment Moment
	alive  string
	halted bool
	runs   int
}

func (w *world) apply(e Event) {
	before := w.state
	var actions []Action
	w.state, actions = Step(w.state, e, w.moment)
	for _, action := range actions {
		if action.Verb != Launch {
			continue
		}
		if w.alive != "" || w.halted {
			w.Fatalf("a launch while run %q is alive, or the instance is stopped (%t)", w.alive, w.halted)
		}
		if e.Kind == Tick && w.moment.Now.Sub(before.Since) < policy().Cooldown.Duration() || e.Kind == End && !before.Relaunch {
			w.Fatal("a failure was not followed by a cooldown")
		}
		if w.runs++; rapid.Bool().Draw(w.T, "launches") {
			w.alive = fmt.Sprint(w.runs)
			w.apply(Event{Kind: Launched, Run: w.alive})
		} else {
			w.apply(Event{Kind: LaunchFailed})
		}
	}
}

func TestNoHistoryOverlapsRunsOrStrandsAnInstance(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		w := &world{T: t, state: State{Phase: Waiting}, moment: at(0)}
		w.apply(Event{Kind: Clear})
		t.Repeat(map[string]func(*rapid.T){
			"start":   func(*rapid.T) { w.halted = false; w.apply(Event{Kind: Start}) },
			"restart": func(*rapid.T) { w.halted = false; w.apply(Event{Kind: Restart}) },
			"stop":    func(*rapid.T) { w.halted = true; w.apply(Event{Kind: Stop}) },
			"change":  func(*rapid.T) { w.apply(Event{Kind: Change}) },
			"wedge":   func(*rapid.T) { w.apply(Event{Kind: Condemn, Run: w.alive, Cause: Wedged}) },
			"exit":    func(*rapid.T) { run := w.alive; w.alive = ""; w.apply(Event{Kind: End, Run: run}) },
			"wait": func(t *rapid.T) {
				w.moment.Now = w.moment.Now.Add(time.Duration(rapid.IntRange(0, 90_000).Draw(t, "ms")) * time.Millisecond)
				w.moment.Random = rapid.Float64Range(0, 0.999).Draw(t, "random")
				w.apply(Event{Kind: Tick})
			},
			"new rigd": func(t *rapid.T) {
				var stored State
				if text, _ := json.Marshal(w.state); json.Unmarshal(text, &stored) != nil {
					t.Fatal("the state cannot be stored")
				}
				w.state = Resume(stored, w.alive, stored.Since, w.moment)
				w.apply(Event{Kind: Clear})
			},
			"": func(t *rapid.T) {
				deadline := w.state.Deadline(policy())
				if w.alive == "" && !w.halted && (deadline.IsZero() || deadline.Sub(w.moment.Now) > policy().MaxCooldown.Duration()) {
					t.Fatalf("nothing will start it in time: %+v", w.state)
				}
			},
		})
	})
}
