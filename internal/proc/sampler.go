package proc

import (
	"slices"

	"golang.org/x/sys/unix"
)

// maxReuses bounds how often a reading is used again, since the kernel can take memory from a process that does not run.
const maxReuses = 30

// Sampler is [Below] for a tree that is read again and again. A process has to run to fork, grow, stop or exit.
// So while the CPU clocks of a tree's processes stand still, its last reading holds, at a twentieth of the cost.
// The zero value is ready to use.
type Sampler struct {
	tree   Tree
	clocks []int64 // of its processes, from before it was read; nil if those were others
	reuses int
}

// Below returns a reading whose list of processes must not be changed.
func (s *Sampler) Below(keeper ID) (Tree, bool) {
	clocks := cpuClocks(s.tree.Processes)
	if clocks != nil && slices.Equal(clocks, s.clocks) && s.reuses < maxReuses {
		s.reuses++
		return s.tree, true
	}
	tree, ok := Below(keeper)
	if !slices.EqualFunc(tree.Processes, s.tree.Processes, func(a, b Process) bool { return a.ID == b.ID }) {
		clocks = nil
	}
	*s = Sampler{tree: tree, clocks: clocks}
	return tree, ok
}

// cpuClocks returns the nanoseconds that each process has run for, or nil if one is gone.
func cpuClocks(processes []Process) (clocks []int64) {
	const scheduled = 2 // the kind of clock, as in clock_getcpuclockid(3)
	for _, p := range processes {
		var used unix.Timespec
		if unix.ClockGettime(int32(^p.PID<<3|scheduled), &used) != nil {
			return nil
		}
		clocks = append(clocks, used.Nano())
	}
	return clocks
}
