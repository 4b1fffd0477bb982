package wire

import (
	"strconv"

	"golang.org/x/sys/unix"
)

// DescribeExit puts a wait status in words, as in "exit status 3" or "killed by SIGKILL".
func DescribeExit(status unix.WaitStatus) string {
	if status.Signaled() {
		return "killed by " + SignalName(status.Signal())
	}
	return "exit status " + strconv.Itoa(status.ExitStatus())
}

// SignalName returns a name such as "SIGTERM".
func SignalName(s unix.Signal) string {
	if name := unix.SignalName(s); name != "" {
		return name
	}
	return "signal " + strconv.Itoa(int(s))
}
