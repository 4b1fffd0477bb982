//go:build unix

package alert

import (
	"os/exec"
	"syscall"
)

// endAsGroup makes a command that runs out of time take its children with it.
func endAsGroup(c *exec.Cmd) {
	c.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	c.Cancel = func() error { return syscall.Kill(-c.Process.Pid, syscall.SIGKILL) }
}
