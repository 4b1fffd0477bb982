package agentcli

import "time"

const (
	// idlePercent of a core is more than a waiting CLI's timers and collector use, which is under 1.
	idlePercent = 3
	// leastCPU is several of the kernel's ticks, so that rounding is not taken for work.
	leastCPU       = 50 * time.Millisecond
	samplesInLimit = 10
)

// A sample is a reading of the CLI's process tree.
type sample struct {
	cpu     time.Duration // used so far
	working bool          // a tool is at work, perhaps without any CPU
}

// silence decides when a run has stalled.
type silence struct {
	limit     time.Duration // zero: never
	since     time.Time     // the last sign of life
	sampledAt time.Time
	measuring bool // cpu was read after since
	cpu       time.Duration
}

func (s *silence) broken(now time.Time) { s.since, s.measuring = now, false }

// due reports whether to take a sample. That reads the whole process table, so a run that talks is not sampled.
func (s *silence) due(now time.Time) bool {
	every := s.limit / samplesInLimit
	return s.limit > 0 && now.Sub(s.since) >= every && now.Sub(s.sampledAt) >= every
}

func (s *silence) stalled(now time.Time, tree sample) bool {
	s.sampledAt = now
	switch {
	case tree.working || s.measuring && tree.cpu-s.cpu > max(s.limit/100*idlePercent, leastCPU):
		s.since, s.cpu, s.measuring = now, tree.cpu, true
	case !s.measuring || tree.cpu < s.cpu: // an orphan takes its CPU out of the tree
		s.cpu, s.measuring = tree.cpu, true
	default:
		return now.Sub(s.since) >= s.limit
	}
	return false
}
