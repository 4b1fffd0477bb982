//go:build linux

package fileplan

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/rig/rig/internal/fault"
)

const killEnv = "FILEPLAN_TEST_KILL"

func TestMain(m *testing.M) {
	unix.Umask(0o022)
	if order := os.Getenv(killEnv); order != "" {
		var verb string
		var n int
		var p Plan
		_, err := fmt.Sscan(order, &verb, &n)
		if err = errors.Join(err, json.NewDecoder(os.Stdin).Decode(&p)); err == nil {
			call := map[string]func(Plan, hook) error{"apply": apply, "rollback": rollback}[verb]
			err = call(p, atChange(n, func() error { return unix.Kill(os.Getpid(), unix.SIGKILL) }))
		}
		if err != nil {
			panic(err)
		}
		unix.Exit(0) // os.Exit waits a second under the race detector
	}
	// The tests sync thousands of times, and a kill does not need a real disk.
	if unix.Access("/dev/shm", unix.W_OK) == nil && os.Getenv("TMPDIR") == "" {
		_ = os.Setenv("TMPDIR", "/dev/shm")
	}
	m.Run()
}

func atChange(n int, do func() error) hook {
	return func() error {
		if n--; n == -1 {
			return do()
		}
		return nil
	}
}

// killed runs a call in a child that is killed before its nth change, if it has one.
func killed(t *testing.T, verb string, p Plan, n int) bool {
	t.Helper()
	body, err := json.Marshal(p)
	must(t, err)
	child := exec.CommandContext(t.Context(), os.Args[0])
	child.Env, child.Stdin = append(os.Environ(), fmt.Sprintf("%s=%s %d", killEnv, verb, n)), bytes.NewReader(body)
	out, err := child.CombinedOutput()
	if err != nil && !strings.Contains(err.Error(), "killed") {
		t.Fatalf("%s at change %d: %v\n%s", verb, n, err, out)
	}
	return err != nil
}

// sample reuses a name, and ends with content that another name began with.
func sample(t *testing.T) (p Plan, before, after map[string]string) {
	t.Helper()
	p = newPlan(t, map[string]string{"a": "A", "d/b": "B"},
		Step{Op: Move, Path: "a", To: "x/y/a"}, Step{Op: Write, Path: "x/y/a", After: "new"},
		Step{Op: Delete, Path: "d/b"}, Step{Op: Write, Path: "a", After: "B"})
	must(t, os.Chmod(p.at("a"), 0o770))
	pin(t, &p)
	return p, map[string]string{"a": "770 A", "d": "dir", "d/b": "600 B"},
		map[string]string{"a": "644 B", "d": "dir", "x": "dir", "x/y": "dir", "x/y/a": "770 new", plansDir: "dir"}
}

func TestApplyAndRollbackAreIdempotent(t *testing.T) {
	p, before, after := sample(t)
	wantTree(t, p.Root, before)
	must(t, Apply(p), Apply(p))
	wantTree(t, p.Root, after)
	if info, err := os.Stat(p.at(plansDir + "/p1")); err != nil || info.Mode().Perm() != 0o700 {
		t.Errorf("the journal is not private: %v, %v", info, err)
	}
	wantError(t, Apply(Plan{ID: p.ID, Root: p.Root, Steps: p.Steps[:1]}), fault.Conflict, "other steps")
	p.Contents = nil
	must(t, Rollback(p), Rollback(p))
	wantTree(t, p.Root, before)
}

func TestDiscardEndsTheRollback(t *testing.T) {
	p, _, after := sample(t)
	must(t, Apply(p), Discard(p), Discard(p))
	wantError(t, Rollback(p), fault.Conflict, "nothing is kept")
	delete(after, plansDir)
	wantTree(t, p.Root, after)
}

func TestChangedFilesAreRefused(t *testing.T) {
	p, before, after := sample(t)
	must(t, p.put("d/b", "edit"))
	wantError(t, Apply(p), fault.Conflict, "d/b")
	before["d/b"] = "600 edit"
	wantTree(t, p.Root, before)

	must(t, p.put("d/b", "B"), Apply(p), p.put("x/y/a", "edit"), p.put("d/b", "mine"), Apply(p))
	wantError(t, rollback(p, func() error { panic("a refusal changed the disk") }), fault.Conflict, "x/y/a", "d/b")
	after["x/y/a"], after["d/b"] = "770 edit", "600 mine"
	wantTree(t, p.Root, after)

	must(t, p.put("x/y/a", "new"), os.Rename(p.at("d/b"), p.at("x/mine")), Rollback(p))
	before["d/b"], before["x"], before["x/mine"] = "600 B", "dir", "600 mine"
	wantTree(t, p.Root, before)
}

func TestHardLinksKeepTheirContent(t *testing.T) {
	p, _, after := sample(t)
	must(t, os.Link(p.at("a"), p.at("twin")), Apply(p))
	after["twin"] = "770 A"
	wantTree(t, p.Root, after)
}

func TestAKillAtAnyChangeIsRecovered(t *testing.T) {
	for _, first := range []string{"apply", "rollback"} {
		for _, then := range []string{"apply", "rollback"} {
			t.Run(first+" then "+then, func(t *testing.T) {
				t.Parallel()
				n := 0
				for recovers(t, first, then, n) {
					n++
				}
				if n < 30 {
					t.Errorf("only %d changes were tried", n)
				}
			})
		}
	}
}

func recovers(t *testing.T, first, then string, n int) (wasKilled bool) {
	p, before, after := sample(t)
	if first == "rollback" {
		must(t, Apply(p))
	}
	wasKilled = killed(t, first, p, n)
	if then == "apply" {
		must(t, Apply(p))
		wantTree(t, p.Root, after)
	}
	p.Contents = nil
	must(t, Rollback(p))
	wantTree(t, p.Root, before)
	return wasKilled
}

func TestAFailureAtAnyChangeIsUndone(t *testing.T) {
	for n, failed := 0, true; failed; n++ {
		p, before, after := sample(t)
		failed = false
		fail := func() error { failed = true; return unix.ENOSPC }
		if err := apply(p, atChange(n, fail)); err != nil {
			wantError(t, err, fault.Conflict, "no space")
			wantTree(t, p.Root, before)
		}
		must(t, Apply(p))
		if err := rollback(p, atChange(n, fail)); fault.KindOf(err) == fault.Conflict {
			wantTree(t, p.Root, after)
		}
		must(t, Rollback(p))
		wantTree(t, p.Root, before)
	}
}

func TestAFailedUndoIsNotAConflict(t *testing.T) {
	p, _, after := sample(t)
	broken := false
	wantError(t, apply(p, func() error {
		if _, err := os.Stat(p.at("x/y/a")); broken || err == nil {
			broken = true
			return unix.EIO
		}
		return nil
	}), fault.Unavailable, "call again")
	wantError(t, Discard(p), fault.Conflict, "half done")
	p.Contents = nil
	must(t, Apply(p))
	wantTree(t, p.Root, after)
}

func TestAnEditAtAnyChangeIsNotLost(t *testing.T) {
	for n, reached := 0, true; reached; n++ {
		p, before, _ := sample(t)
		reached = false
		err := apply(p, atChange(n, func() error { reached = true; return p.put("d/b", "edit") }))
		if content, _ := os.ReadFile(p.at("d/b")); reached && string(content) != "edit" {
			t.Fatalf("the edit at change %d was lost: %v", n, err)
		}
		if err != nil {
			wantError(t, err, fault.Conflict, "d/b")
			before["d/b"] = "600 edit"
			wantTree(t, p.Root, before)
		}
	}
}

func TestALinkSwappedInAtAnyChangeIsNotFollowed(t *testing.T) {
	for n, reached := 0, true; reached; n++ {
		p := newPlan(t, map[string]string{"d/b": "B"}, Step{Op: Write, Path: "d/b", After: "new"}, Step{Op: Write, Path: "d/e/f"})
		outside := newPlan(t, map[string]string{"b": "B"}).Root
		pin(t, &p)
		reached = false
		_ = apply(p, atChange(n, func() error {
			reached = true
			must(t, os.Rename(p.at("d"), p.at("aside")), os.Symlink(outside, p.at("d")))
			return nil
		}))
		wantTree(t, outside, map[string]string{"b": "600 B"})
		_ = Rollback(p)
		wantTree(t, outside, map[string]string{"b": "600 B"})
	}
}

func TestABadJournalIsRefused(t *testing.T) {
	p, _, after := sample(t)
	outside := t.TempDir()
	must(t, os.Symlink(outside, p.at(plansDir)))
	wantError(t, Apply(p), fault.Conflict, "symbolic link")
	wantTree(t, outside, map[string]string{})

	must(t, os.Remove(p.at(plansDir)), Apply(p))
	const name = plansDir + "/p1/" + journalName
	text, err := os.ReadFile(p.at(name))
	must(t, err, p.put(name, strings.Replace(string(text), `"x/y"`, `"../y"`, 1)))
	wantError(t, Rollback(p), fault.Unavailable, "damaged")
	wantTree(t, p.Root, after)
}

func TestPlansOnOneRootTakeTurns(t *testing.T) {
	p, _, after := sample(t)
	rival, result := p, make(chan error, 1)
	rival.ID = "p2"
	must(t, apply(p, atChange(0, func() error {
		go func() { result <- Apply(rival) }()
		root, err := os.Open(p.Root)
		must(t, err)
		defer root.Close()
		if err := unix.Flock(fd(root), unix.LOCK_SH|unix.LOCK_NB); !errors.Is(err, unix.EWOULDBLOCK) {
			t.Errorf("the root is not locked: %v", err)
		}
		return nil
	})))
	wantError(t, <-result, fault.Conflict, "changed")
	wantTree(t, p.Root, after)
}
