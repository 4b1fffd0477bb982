package watchdog

import (
	"errors"
	"testing"
	"time"

	"github.com/rig/rig/configs"
)

func TestTheStateFollowsFromWhatIsKnownAndItsAge(t *testing.T) {
	now, broken := time.Now(), errors.New("broken")
	fresh, old := now.Add(-time.Minute), now.Add(-2*time.Hour)
	for name, c := range map[string]struct {
		seen   Observation
		readAt time.Time
		paused bool
		state  State
		due    bool
	}{
		"nothing":                     {state: Unproven, due: true},
		"a fresh proof":               {seen: Observation{ProvenAt: fresh}, state: Proven, due: true},
		"an old proof":                {seen: Observation{ProvenAt: old}, state: Stale, due: true},
		"one failed check":            {seen: Observation{ProvenAt: fresh, Failure: broken}, state: Proven, due: true},
		"checks that go on failing":   {seen: Observation{ProvenAt: old, Failure: broken}, state: Failing, due: true},
		"a failure that voids":        {seen: Observation{ProvenAt: fresh, Failure: broken, voids: true}, state: Failing, due: true},
		"no work":                     {seen: Observation{ProvenAt: old, Idle: "none"}, readAt: fresh, state: Idle},
		"work done, and none overdue": {seen: Observation{ProvenAt: fresh, Idle: "none"}, readAt: fresh, state: Proven},
		"no news of work":             {seen: Observation{ProvenAt: old, Idle: "none"}, readAt: old, state: Stale, due: true},
		"a stop":                      {seen: Observation{ProvenAt: fresh}, paused: true, state: Paused},
	} {
		p := proof{Observation: c.seen, readAt: c.readAt, declared: configs.Capability{Within: configs.Duration(time.Hour)}}
		if is := p.judge(now, c.paused); is.State != c.state || is.Due != c.due {
			t.Errorf("with %s it is %s, and due is %v: %s", name, is.State, is.Due, is.Reason)
		}
	}
}

func TestAProofFromTheFutureHasNoAge(t *testing.T) {
	now := time.Now()
	if at := dated(now.Add(time.Hour), now); !at.IsZero() {
		t.Errorf("it is dated %s", at)
	}
	if at := dated(now.Add(time.Second), now); !at.Equal(now) {
		t.Errorf("one from a clock that is a little ahead is dated %s", at)
	}
}
