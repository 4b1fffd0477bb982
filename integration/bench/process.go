package main

import (
	"fmt"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"github.com/rig/rig/internal/proc"
)

func command(dir string, words ...string) *exec.Cmd {
	c := exec.Command(words[0], words[1:]...)
	c.Dir, c.Env = dir, []string{"PATH=" + os.Getenv("PATH"), "HOME=" + dir, "SVDIR=" + dir + "/sv"}
	return c
}

// launch starts a server, which [endAll] ends.
func launch(dir string, words ...string) {
	log := must(os.Create(dir + "/" + strconv.FormatInt(time.Now().UnixNano(), 36) + ".out"))
	defer log.Close()
	c := command(dir, words...)
	c.Stdout, c.Stderr, c.SysProcAttr = log, log, &syscall.SysProcAttr{Setsid: true}
	check(c.Start())
}

func descendants() []proc.Process {
	self, _ := proc.Read(os.Getpid())
	return slices.DeleteFunc(proc.Descendants(self), func(p proc.Process) bool { return p.PID == self.PID || p.Dead() })
}

// endAll kills all that this process has started, and reaps it.
func endAll() {
	for left := descendants(); ; left = descendants() {
		for _, p := range left {
			_ = p.Signal(syscall.SIGKILL) // it may have gone
		}
		for pid := 1; pid > 0; {
			pid, _ = unix.Wait4(-1, nil, unix.WNOHANG, nil)
		}
		if len(left) == 0 {
			return
		}
		time.Sleep(20 * time.Millisecond)
	}
}

// supervising returns the processes that are not agents.
func supervising() []proc.Process {
	return slices.DeleteFunc(descendants(), func(p proc.Process) bool { return slices.Contains([]string{"sleep", "sh", "cat"}, p.Name) })
}

// cpuOf returns the milliseconds that some processes have run for, with the children that they have reaped.
func cpuOf(processes []proc.Process) (total float64) {
	const processClock, tick = 2, 10
	for _, p := range processes {
		var used unix.Timespec
		stat := read(fmt.Sprintf("/proc/%d/stat", p.PID))
		if fields := strings.Fields(stat[strings.LastIndex(stat, ")")+1:]); unix.ClockGettime(int32(^p.PID<<3|processClock), &used) == nil && len(fields) > 14 {
			total += milliseconds(time.Duration(used.Nano())) + tick*(must(strconv.ParseFloat(fields[13], 64))+must(strconv.ParseFloat(fields[14], 64)))
		}
	}
	return total
}

var pssLine = regexp.MustCompile(`(?m)^Pss: +(\d+)`)

// pssOf returns the MiB of the processes that have a name.
func pssOf(processes []proc.Process, name string) (each []float64) {
	for _, p := range processes {
		if found := pssLine.FindStringSubmatch(read(fmt.Sprintf("/proc/%d/smaps_rollup", p.PID))); p.Name == name && found != nil {
			each = append(each, must(strconv.ParseFloat(found[1], 64))/1024)
		}
	}
	return each
}
