package main

import (
	"fmt"
	"os"
	"time"

	"github.com/schollz/progressbar/v3"
)

// progressEvery is how often progress is shown where standard error is a file or a pipe.
const progressEvery = 2 * time.Second

// meter shows on standard error how far some work has come: as a bar on a terminal, and otherwise as a line now and then.
type meter struct {
	bar         *progressbar.ProgressBar // nil unless there is a terminal
	what        string                   // empty: it shows nothing
	done, total int64
	shown       time.Time
}

// progress returns a meter. total is -1 if it is not known.
func (a *app) progress(what string, total int64) *meter {
	m := &meter{what: choose(a.json, "", what), total: total, shown: time.Now()}
	if m.what != "" && isTerminal(os.Stderr) {
		m.bar = progressbar.NewOptions64(total, progressbar.OptionSetWriter(os.Stderr), progressbar.OptionSetDescription(what),
			progressbar.OptionShowCount(), progressbar.OptionThrottle(100*time.Millisecond), progressbar.OptionClearOnFinish(),
			progressbar.OptionSetSpinnerChangeInterval(0))
	}
	return m
}

func (m *meter) add(n int) {
	if m.done += int64(n); m.bar != nil {
		_ = m.bar.Set64(m.done) // a terminal that has gone changes nothing
	} else if m.what != "" && time.Since(m.shown) >= progressEvery {
		m.shown = time.Now()
		fmt.Fprintf(os.Stderr, "%s: %d%s\n", m.what, m.done, choose(m.total < 0, "", fmt.Sprintf(" of %d", m.total)))
	}
}

// Write counts bytes.
func (m *meter) Write(p []byte) (int, error) {
	m.add(len(p))
	return len(p), nil
}

func (m *meter) end() {
	if m.bar != nil {
		_ = m.bar.Finish()
	}
}
