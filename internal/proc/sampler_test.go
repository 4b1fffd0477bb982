package proc

import (
	"os"
	"os/exec"
	"slices"
	"syscall"
	"testing"
	"time"
)

func TestASamplerSparesOnlyTheReadingsOfATreeThatHasNotRun(t *testing.T) {
	root := exec.Command("sh", "-c", `sh -c 'read _; sleep 600 & read _'; read _`)
	root.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	input, _ := root.StdinPipe()
	if err := root.Start(); err != nil {
		t.Fatal(err)
	}
	defer func() { _, _ = syscall.Kill(-root.Process.Pid, syscall.SIGKILL), root.Wait() }()
	parent, _ := Read(root.Process.Pid)
	var s Sampler
	// rest waits until the tree is as wanted and its reading is used again. It must never take the reading that is due anyway.
	rest := func(what string, wanted func([]Process) bool) []Process {
		t.Helper()
		for deadline := time.Now().Add(time.Minute); time.Now().Before(deadline); time.Sleep(5 * time.Millisecond) {
			s.reuses = 0
			if tree, _ := s.Below(parent.ID); s.reuses == 1 && wanted(tree.Processes) {
				return tree.Processes
			}
		}
		t.Fatalf("waited in vain for %s: %+v", what, s.tree)
		return nil
	}
	rest("the child", func(all []Process) bool { return len(all) == 1 })
	_, _ = input.Write([]byte("\n"))
	sleeper := rest("the grandchild", func(all []Process) bool { return len(all) == 2 && all[1].Name == "sleep" })[1]
	_ = sleeper.Signal(syscall.SIGSTOP)
	rest("its stop", func(all []Process) bool { return slices.ContainsFunc(all, Process.Stopped) })
	_ = sleeper.Signal(syscall.SIGKILL)
	rest("its end", func(all []Process) bool { return len(all) == 1 })

	s.tree.RSS, s.reuses = -int64(os.Getpagesize()), maxReuses
	if tree, _ := s.Below(parent.ID); tree.RSS <= 0 {
		t.Error("an old reading was used once more")
	}
}
