package proc

import (
	"bufio"
	"os"
	"os/exec"
	"slices"
	"syscall"
	"testing"
	"time"
)

func TestANameCannotForgeTheFieldsAfterIt(t *testing.T) {
	got, ok := parseStat([]byte("42 (a) Z 1 (b) T 7 8 9 0 -1 4194304 1 2 3 4 100 50 30 20 20 0 3 0 12345 999 10 18446744073709551615 0\n"))
	want := Process{
		ID: ID{42, 12345}, Name: "a) Z 1 (b", State: 'T', Parent: 7, Session: 9, Threads: 3,
		CPU: 1500 * time.Millisecond, ChildCPU: 500 * time.Millisecond, RSS: 10 * int64(os.Getpagesize()),
	}
	if !ok || got != want {
		t.Errorf("got %+v", got)
	}
	for _, line := range []string{"", "42", "42 (a)", "42 (a) S 1 2 3", "x (a) S"} {
		if _, ok := parseStat([]byte(line)); ok {
			t.Errorf("%q was accepted", line)
		}
	}
}

// family starts a shell that has a child and a grandchild.
func family(t *testing.T) (*exec.Cmd, Process) {
	t.Helper()
	shell := exec.Command("/bin/sh", "-c", "(sleep 600 & echo; wait) & wait")
	shell.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	out, err := shell.StdoutPipe()
	if err != nil || shell.Start() != nil {
		t.Fatal("cannot start a shell")
	}
	t.Cleanup(func() { _, _ = syscall.Kill(-shell.Process.Pid, syscall.SIGKILL), shell.Wait() })
	_, _ = bufio.NewReader(out).ReadByte()
	p, _ := Read(shell.Process.Pid)
	return shell, p
}

func TestBothWaysOfFindingChildrenAgree(t *testing.T) {
	_, root := family(t)
	ids := func(tree Tree) (ids []ID) {
		for _, p := range tree.Processes {
			ids = append(ids, p.ID)
		}
		return ids
	}
	below, _ := Below(root.ID)
	if scanned := walk(root, scannedChildren()); len(below.Processes) != 2 || !slices.Equal(ids(below), ids(scanned)) {
		t.Errorf("one finds %v and the other %v", ids(below), ids(scanned))
	}
}

func TestAReusedPidIsNotSignalled(t *testing.T) {
	shell, p := family(t)
	earlier := ID{p.PID, p.Start - 1}
	if earlier.Signal(syscall.SIGKILL) != nil || earlier.Alive() || p.Signal(syscall.SIGUSR1) != nil {
		t.Fatal("a signal failed, or the earlier process counts as alive")
	}
	if err := shell.Wait(); err == nil || err.Error() != "signal: user defined signal 1" {
		t.Errorf("the shell ended by %v", err)
	}
}
