package lifecycle

import (
	"math"
	"slices"
	"time"

	"github.com/rig/rig/configs"
)

// jitter is the widest that a wait is stretched, so that instances which failed
// together do not return together.
const jitter = 1.25

// fail is where every unasked-for end of a run leads.
//
// Failures are forgotten by age alone. How long the run lasted does not matter,
// so a run that crashes just after some threshold backs off like any other.
func (s State) fail(why string, m Moment) (State, []Action) {
	window := m.Now.Add(-m.Policy.Within.Duration())
	s.Failures = append(slices.DeleteFunc(slices.Clone(s.Failures), func(t time.Time) bool { return !t.After(window) }), m.Now)
	s.Failures = s.Failures[max(0, len(s.Failures)-m.Policy.Limit-1):]

	var actions []Action
	if len(s.Failures) > m.Policy.Limit && !s.OnTrial {
		s.OnTrial, actions = true, []Action{{Verb: ReportQuarantine}}
	}
	if s.OnTrial {
		s = s.enter(Quarantined, why, m)
		s.Due = m.Now.Add(spread(m.Policy.MaxCooldown.Duration(), m))
		return s, actions
	}
	s = s.enter(Cooling, why, m)
	s.Due = m.Now.Add(spread(doubled(m.Policy, len(s.Failures)-1), m))
	return s, []Action{{Verb: ReportCooling}}
}

func doubled(p configs.Restart, times int) time.Duration {
	return time.Duration(min(math.Ldexp(float64(p.Cooldown), times), float64(p.MaxCooldown)))
}

// spread adds jitter to a wait, keeping it between the policy's bounds.
func spread(wait time.Duration, m Moment) time.Duration {
	least, most := float64(m.Policy.Cooldown), float64(m.Policy.MaxCooldown)
	low := max(least, min(float64(wait), most/jitter))
	return time.Duration(low + (min(low*jitter, most)-low)*m.Random)
}

// Resume returns a stored state as a new rigd should take it up: with the run that
// was found, if there is one, and with no time in the future if the clock was set back.
func Resume(s State, run string, since time.Time, m Moment) State {
	if ahead := s.Since.Sub(m.Now); ahead > 0 {
		s.Since, s.Due, s.Failures = m.Now, s.Due.Add(-ahead), slices.Clone(s.Failures)
		for i := range s.Failures {
			s.Failures[i] = s.Failures[i].Add(-ahead)
		}
	}
	switch {
	case run != "":
		s = s.enter(Running, s.Why, m)
		s.Run, s.Since = run, since
	case s.Halted && s.Phase != Stopped:
		s = s.enter(Stopped, s.Why, m)
	case !s.Halted && s.Phase != Cooling && s.Phase != Quarantined:
		s = s.enter(Waiting, "", m)
	}
	return s
}
