// Command bench measures Rig beside whichever of its peers are installed, and prints a table of ratios.
// Both sides of a row are measured in this one run. It starts nothing but its own children, on loopback.
package main

import (
	"flag"
	"fmt"
	"log"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

type bench struct {
	bin, root string
	rounds    int
}

func main() {
	b := &bench{}
	flag.StringVar(&b.bin, "bin", "bin", "the `directory` of Rig's programs")
	flag.IntVar(&b.rounds, "rounds", 3, "of each measurement, whose median is taken")
	only := flag.String("only", "", "a `pattern` for the parts to run: restart, idle, logs, embedded, nats, rqlite, size")
	flag.Parse()
	b.bin, b.root = must(filepath.Abs(b.bin)), must(os.MkdirTemp("", "bench-"))
	check(unix.Prctl(unix.PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)) // so that a peer's orphans can be found and ended
	tidy := func() { endAll(); _ = os.RemoveAll(b.root) }
	defer tidy()
	signals := make(chan os.Signal, 1)
	signal.Notify(signals, syscall.SIGINT, syscall.SIGTERM)
	go func() { <-signals; tidy(); os.Exit(1) }()

	cpu := regexp.MustCompile(`model name\s*: (.*)`).FindStringSubmatch(read("/proc/cpuinfo"))
	fmt.Printf("%d cores, %s\n\n| Work | Rig | Beside | Ratio | Target | |\n|---|---|---|---|---|---|\n", runtime.NumCPU(), append(cpu, "", runtime.GOARCH)[1])
	for _, part := range []struct {
		name string
		run  func()
	}{{"restart", b.restart}, {"idle", b.idle}, {"logs", b.logs}, {"embedded", b.embedded}, {"nats", b.nats}, {"rqlite", b.rqlite}, {"size", b.size}} {
		if regexp.MustCompile(*only).MatchString(part.name) {
			part.run()
		}
	}
}

func check(err error) {
	if err != nil {
		log.Panic(err)
	}
}

func must[T any](value T, err error) T {
	check(err)
	return value
}

func read(path string) string {
	text, _ := os.ReadFile(path) // a file that is not there yet has nothing
	return string(text)
}

func write(path, text string) {
	check(os.MkdirAll(filepath.Dir(path), 0o700))
	check(os.WriteFile(path, []byte(text), 0o700))
}

func until(what string, holds func() bool) {
	for deadline := time.Now().Add(3 * time.Minute); !holds(); time.Sleep(20 * time.Millisecond) {
		if time.Now().After(deadline) {
			log.Panicf("waited in vain until %s", what)
		}
	}
}

// installed says so of a program that is not.
func installed(programs ...string) bool {
	for _, program := range programs {
		if _, err := exec.LookPath(program); err != nil {
			fmt.Fprintf(os.Stderr, "%s is not on PATH, so its rows are left out\n", program)
			return false
		}
	}
	return true
}

func quantile(values []float64, q float64) float64 {
	return slices.Sorted(slices.Values(values))[int(float64(len(values)-1)*q+0.5)]
}

// inTurns returns the median of each of two measurements, which alternate.
func (b *bench) inTurns(ours, theirs func() float64) (float64, float64) {
	var mine, others []float64
	for range b.rounds {
		mine, others = append(mine, ours()), append(others, theirs())
	}
	return quantile(mine, 0.5), quantile(others, 0.5)
}

func milliseconds(d time.Duration) float64 { return d.Seconds() * 1000 }

// row is one comparison. Its target bounds the ratio from above, or from below if more is better.
type row struct {
	work, unit, peer string
	target           float64
	more             bool
}

func (r row) print(ours, theirs float64) {
	figure := func(x float64) string {
		if x >= 100 {
			return fmt.Sprintf("%.0f%s", x, r.unit)
		}
		return fmt.Sprintf("%.3g%s", x, r.unit)
	}
	ratio, bound, verdict := ours/theirs, "at most", "met"
	if r.more {
		bound = "at least"
	}
	if r.more && ratio < r.target || !r.more && ratio > r.target {
		verdict = "missed"
	}
	fmt.Printf("| %s | %s | %s, %s | %.2f | %s %v | %s |\n", r.work, figure(ours), r.peer, figure(theirs), ratio, bound, r.target, verdict)
}
