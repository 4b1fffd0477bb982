// Package proc reads Linux's process table and signals processes without ever
// hitting a reused pid. The keeper imports it, so it stays small.
package proc

import (
	"bytes"
	"errors"
	"os"
	"strconv"
	"strings"
	"time"

	"golang.org/x/sys/unix"
)

// tick is the kernel's USER_HZ, which is 100 on every architecture that Go supports.
const tick = 10 * time.Millisecond

// ID names one process for as long as the machine stays up.
type ID struct {
	PID   int
	Start int64 // ticks from boot to its start
}

// Process is a reading of /proc/PID/stat.
type Process struct {
	ID
	Name     string
	State    byte
	Parent   int
	Session  int
	Threads  int
	CPU      time.Duration // its own
	ChildCPU time.Duration // of the children that it has reaped
	RSS      int64         // bytes
}

// Stopped reports whether a signal has stopped p. A debugger's stop does not count.
func (p Process) Stopped() bool { return p.State == 'T' }

// Dead reports whether p has ended and only waits to be reaped.
func (p Process) Dead() bool { return (p.State == 'Z' || p.State == 'X') && p.Threads <= 1 }

// Read returns the process that has the pid now.
func Read(pid int) (Process, bool) {
	var buffer [1024]byte
	return parseStat(readFile(path(pid, "stat"), buffer[:0]))
}

func parseStat(line []byte) (p Process, ok bool) {
	// The name is the process's to choose, and may hold spaces and parentheses.
	open, closing := bytes.IndexByte(line, '('), bytes.LastIndexByte(line, ')')
	if open < 2 || closing < open || len(line) < closing+3 {
		return p, false
	}
	var field [25]int64 // numbered as in proc(5)
	n := 3
	for _, c := range line[closing+3:] {
		if c == ' ' {
			if n++; n == len(field) {
				break
			}
		} else if c >= '0' && c <= '9' {
			field[n] = field[n]*10 + int64(c-'0')
		}
	}
	pid, err := strconv.Atoi(string(line[:open-1]))
	return Process{
		ID: ID{pid, field[22]}, Name: string(line[open+1 : closing]), State: line[closing+2],
		Parent: int(field[4]), Session: int(field[6]), Threads: int(field[20]),
		CPU: time.Duration(field[14]+field[15]) * tick, ChildCPU: time.Duration(field[16]+field[17]) * tick,
		RSS: field[24] * int64(os.Getpagesize()),
	}, err == nil && n == len(field)
}

// Read returns the process, if its pid is still its own.
func (id ID) Read() (Process, bool) {
	p, ok := Read(id.PID)
	return p, ok && p.ID == id
}

// Alive reports whether the process still runs.
func (id ID) Alive() bool {
	p, ok := id.Read()
	return ok && !p.Dead()
}

// Signal sends signals to the process, unless it is gone. The pidfd pins whoever
// has the pid, and only then is the start time compared, so there is no window
// in which the pid could pass to another.
func (id ID) Signal(signals ...unix.Signal) error {
	fd, err := unix.PidfdOpen(id.PID, 0)
	if errors.Is(err, unix.ESRCH) {
		return nil
	} else if err != nil {
		return err
	}
	defer unix.Close(fd)
	if _, same := id.Read(); !same {
		return nil
	}
	for _, s := range signals {
		if err := unix.PidfdSendSignal(fd, s, nil, 0); err != nil && !errors.Is(err, unix.ESRCH) {
			return err
		}
	}
	return nil
}

// HasEnv reports whether the process was started with this NAME=value.
func (id ID) HasEnv(assignment string) bool {
	return bytes.Contains(readFile(path(id.PID, "environ"), []byte{0}), []byte("\x00"+assignment+"\x00"))
}

// HasArguments reports whether the process's command line ends with these.
func (id ID) HasArguments(arguments ...string) bool {
	return bytes.HasSuffix(readFile(path(id.PID, "cmdline"), nil), []byte("\x00"+strings.Join(arguments, "\x00")+"\x00"))
}

// Boot returns the id of this boot. An [ID] from another boot means nothing.
func Boot() string {
	return string(bytes.TrimSpace(readFile("/proc/sys/kernel/random/boot_id", nil)))
}

// Uptime reads the boot clock, which every process shares and nobody can set.
func Uptime() time.Duration {
	var now unix.Timespec
	_ = unix.ClockGettime(unix.CLOCK_BOOTTIME, &now) // cannot fail for this clock
	return time.Duration(now.Nano())
}

func path(pid int, file string) string { return "/proc/" + strconv.Itoa(pid) + "/" + file }

// readFile appends a file's contents to buffer, or as much as could be read. It
// costs half of os.ReadFile, and sampling a fleet is little else.
func readFile(path string, buffer []byte) []byte {
	fd, err := unix.Open(path, unix.O_RDONLY|unix.O_CLOEXEC, 0)
	if err != nil {
		return buffer
	}
	defer unix.Close(fd)
	for {
		if len(buffer) == cap(buffer) {
			buffer = append(buffer, make([]byte, 256)...)[:len(buffer)]
		}
		n, err := unix.Read(fd, buffer[len(buffer):cap(buffer)])
		if n > 0 {
			buffer = buffer[:len(buffer)+n]
		} else if !errors.Is(err, unix.EINTR) {
			return buffer
		}
	}
}
