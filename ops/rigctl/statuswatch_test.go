package main

import (
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/jedib0t/go-pretty/v6/text"

	"github.com/rig/rig/rigd/client"
)

func crowd() glance {
	g := glance{at: time.Now()}
	for n := range 100 {
		g.status.Entities = append(g.status.Entities, client.Instance{Name: fmt.Sprint("worker-", n), Host: "alpha", State: "running", PID: new(4000 + n), Reason: "up for 3h"})
	}
	g.status.Entities[70].Wedged = true
	g.status.Entities[90].State, g.status.Entities[90].Reason = "quarantined", "said \x1b[2J\n"+strings.Repeat("幅", 80)
	return g
}

func TestAFrameFitsAnyTerminalAndCannotActOnIt(t *testing.T) {
	for _, g := range []glance{crowd(), {at: time.Now()}, {lost: errors.New("away\n\x1b[2J")}} {
		for _, size := range [][2]int{{200, 200}, {79, 24}, {39, 10}, {10, 3}, {1, 1}} {
			lines := g.frame(size[0], size[1], false)
			for _, line := range lines {
				if len(lines) > size[1] || text.StringWidth(line) > size[0] || strings.ContainsAny(line, "\x1b\n") {
					t.Fatalf("at %v there are %d lines, and one is %q", size, len(lines), line)
				}
			}
		}
	}
}

func TestAFrameThatIsTooSmallShowsProblemsFirst(t *testing.T) {
	lines := crowd().frame(60, 8, false)
	for n, want := range []string{"1 quarantined, 1 wedged, 98 running", "", "WHY", "worker-70", "worker-90", "worker-0", "worker-1", "and 96 more: 96 running"} {
		if !strings.Contains(lines[n], want) || strings.Contains(lines[n], "PID") {
			t.Errorf("line %d is %q, want %q and no pid", n, lines[n], want)
		}
	}
}

func TestAnOldFrameDoesNotPassForALiveOne(t *testing.T) {
	g := crowd()
	g.at, g.lost = g.at.Add(-time.Minute), errors.New("cannot reach rigd")
	if lines := g.frame(80, 24, false); !strings.HasPrefix(lines[0], "UNKNOWN: this is from 1m") || lines[1] != "cannot reach rigd" {
		t.Errorf("it begins with %q", lines[:2])
	}
}
