package integration

import (
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime/debug"
	"syscall"
	"testing"
	"time"
)

// patience is how long a test waits for something that should take a moment. It
// is long because only a failing test uses it up, and a loaded machine must not.
const patience = 60 * time.Second

// bin holds the binaries under test.
var bin = os.Getenv("RIG_TEST_BIN")

func TestMain(m *testing.M) {
	_ = flag.Set("test.parallel", "4") // the tests mostly wait; the command line can still change it
	if bin != "" {
		os.Exit(m.Run()) // a test that runs again inside a namespace
	}
	status, err := 1, build()
	if err == nil {
		status = m.Run()
	} else {
		fmt.Fprintln(os.Stderr, err)
	}
	_ = os.RemoveAll(bin)
	os.Exit(status)
}

// build gives rigd the race detector as the tests have it.
func build() (err error) {
	if bin, err = os.MkdirTemp("", "rig-bin-"); err != nil {
		return err
	}
	if err := os.Chmod(bin, 0o755); err != nil { // some agents run as another user
		return err
	}
	var flags []string
	if info, ok := debug.ReadBuildInfo(); ok {
		for _, s := range info.Settings {
			if s.Key == "-race" || s.Key == "-gcflags" {
				flags = append(flags, s.Key+"="+s.Value)
			}
		}
	}
	for _, targets := range [][]string{append(flags, "../rigd", "../rigd/rig-agent"), {"../ops/rigctl", "../ops/rig-demo", "../entities/rig-keeper", "./internal/puppet", "./internal/supplier", "./internal/toolbox", "./internal/drudge"}} {
		if out, err := exec.Command("go", append([]string{"build", "-o", bin + "/"}, targets...)...).CombinedOutput(); err != nil {
			return fmt.Errorf("cannot build %s: %w\n%s", targets, err, out)
		}
	}
	// For the tests with many daemons, which would starve each other under the race detector.
	if out, err := exec.Command("go", "build", "-o", bin+"/plain/", "../rigd", "../rigd/rig-agent", "../entities/rig-keeper").CombinedOutput(); err != nil {
		return fmt.Errorf("cannot build rigd: %w\n%s", err, out)
	}
	return nil
}

func binary(name string) string { return filepath.Join(bin, name) }

// writeFile is os.WriteFile for what may be executed, which fails with "text file busy" while another test's fork has the file open.
func writeFile(path string, content []byte, mode os.FileMode) error {
	syscall.ForkLock.RLock()
	defer syscall.ForkLock.RUnlock()
	return os.WriteFile(path, content, mode)
}

// eventually polls until the condition holds.
func eventually(t *testing.T, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(patience); !holds(); time.Sleep(25 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("waited in vain until %s", what)
		}
	}
}

// awayFromMidnight keeps a test that spends from the turn of a day or a month, when caps and budgets start afresh.
func awayFromMidnight() {
	const day = 24 * time.Hour
	if left := time.Until(time.Now().Truncate(day).Add(day)); left < patience {
		time.Sleep(left)
	}
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// result lets a call's two results be checked in one expression: got(call()).must(t).
type result[T any] struct {
	value T
	err   error
}

func got[T any](value T, err error) result[T] { return result[T]{value, err} }

func (r result[T]) must(t *testing.T) T {
	t.Helper()
	check(t, r.err)
	return r.value
}
