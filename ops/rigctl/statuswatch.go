package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/jedib0t/go-pretty/v6/text"
	tty "golang.org/x/term"

	"github.com/rig/rig/internal/term"
	"github.com/rig/rig/internal/unit"
	"github.com/rig/rig/rigd/client"
)

const (
	minWatchEvery = 100 * time.Millisecond
	// watchWait is how long rigd may take to answer before what is shown counts as old.
	watchWait = 5 * time.Second
	// resizeEvery is how often the terminal is measured, since not every system has a signal for that.
	resizeEvery = 200 * time.Millisecond
	// reasonRoom is what the figures have to leave of a line, or they are left out.
	reasonRoom = 24
)

// What a terminal is told.
const (
	takeScreen    = "\x1b[?1049h\x1b[?25l"
	releaseScreen = "\x1b[?25h\x1b[?1049l"
	cursorHome    = "\x1b[H"
	clearLine     = "\x1b[2K"
	clearBelow    = "\x1b[J"
	plain         = "\x1b[0m"
	bold          = "\x1b[1m"
	faint         = "\x1b[2m"
	red           = "\x1b[31m"
	yellow        = "\x1b[33m"
)

// glance is the last status that rigd gave, and why it has given none since.
type glance struct {
	status client.Instances
	at     time.Time
	lost   error
}

// watchStatus shows the status until ctx ends. It outlasts the daemon, but not a refusal, which asking again would not mend.
func (a *app) watchStatus(ctx context.Context, rig *client.Client, entity string, every time.Duration) error {
	if every < minWatchEvery {
		return fmt.Errorf("--every is %s; use %s or more", every, minWatchEvery)
	}
	show := a.printChanges()
	if !a.json && isTerminal(os.Stdout) && os.Getenv("TERM") != "dumb" {
		_, _ = a.out.WriteString(takeScreen)
		defer func() { _, _ = a.out.WriteString(releaseScreen); _ = a.out.Flush() }()
		show = a.drawStatus
	}
	for g := (glance{}); ctx.Err() == nil; {
		asking, cancel := context.WithTimeout(ctx, watchWait)
		status, err := rig.Status(asking, entity, client.Page{})
		switch cancel(); {
		case ctx.Err() != nil:
			return nil
		case err == nil:
			g = glance{status: status, at: time.Now()}
		case client.StatusOf(err)/100 == 4 && client.StatusOf(err) != http.StatusTooManyRequests:
			return err
		case errors.Is(err, context.DeadlineExceeded):
			g.lost = fmt.Errorf("rigd did not answer within %s", watchWait)
		default:
			g.lost = err
		}
		waiting, cancel := context.WithTimeout(ctx, every)
		err = cmp.Or(show(waiting, g), a.out.Flush())
		<-waiting.Done()
		if cancel(); err != nil {
			return err
		}
	}
	return nil
}

// printChanges returns what a pipe gets in place of a screen: each status as JSON, or else the table whenever an instance has changed.
func (a *app) printChanges() func(context.Context, glance) error {
	last := "nothing"
	return func(_ context.Context, g glance) error {
		var now strings.Builder
		for _, i := range g.status.Entities {
			fmt.Fprintln(&now, i.Name, i.Host, i.State, i.Run, concernOf(i))
		}
		fmt.Fprint(&now, g.lost != nil)
		changed := now.String() != last
		switch last = now.String(); {
		case g.lost != nil:
			warn(changed, fmt.Sprintf("%s  unknown: %s; trying again", clock(time.Now()), g.lost))
		case a.json:
			return a.showInstances(g.status)
		case changed:
			a.say("%s  %s", clock(g.at), tally(g.status.Entities))
			defer a.say("")
			return a.showInstances(g.status)
		}
		return nil
	}
}

// drawStatus fills the terminal, and again if that changes its size before ctx ends.
func (a *app) drawStatus(ctx context.Context, g glance) error {
	for drawn := [2]int{}; ; {
		width, height, _ := tty.GetSize(int(os.Stdout.Fd())) // a serial line has none
		if size := [2]int{cmp.Or(width, 80), cmp.Or(height, 24)}; size != drawn {
			lines := g.frame(size[0]-1, size[1], os.Getenv("NO_COLOR") == "") // terminals differ on what the last column does
			_, _ = a.out.WriteString(cursorHome + clearLine + strings.Join(lines, "\n"+clearLine) + clearBelow)
			drawn = size
		}
		if err := a.out.Flush(); err != nil {
			return err
		}
		select {
		case <-ctx.Done():
			return nil
		case <-time.After(resizeEvery):
		}
	}
}

// frame returns the lines of a screen.
func (g glance) frame(width, height int, coloured bool) (lines []string) {
	add := func(colour, line string) {
		if line = text.Snip(term.Line(line), width, "…"); coloured && colour != "" {
			line = colour + line + plain
		}
		lines = append(lines, line)
	}
	rows := slices.Clone(g.status.Entities)
	switch {
	case g.lost == nil:
		add(bold, g.at.Format(time.TimeOnly)+"  "+tally(rows))
		add("", "")
	case g.at.IsZero():
		add(bold+red, "UNKNOWN: rigd has not answered yet; trying again")
		add(red, g.lost.Error())
	default:
		add(bold+red, "UNKNOWN: this is from "+unit.Duration(time.Since(g.at).Round(time.Second))+" ago; trying again")
		add(red, g.lost.Error())
	}
	cells, room := instanceCells(rows), max(height-len(lines)-1, 0)
	var hidden []client.Instance
	if len(rows) > room {
		slices.SortStableFunc(rows, func(a, b client.Instance) int { return cmp.Compare(concernOf(b), concernOf(a)) })
		rows, hidden = rows[:max(room-1, 0)], rows[max(room-1, 0):]
	}
	for n, line := range narrowed(rows, cells, width) {
		switch {
		case n == 0 || g.lost != nil:
			add(faint, line)
		default:
			add([...]string{fine: "", resting: faint, unsettled: yellow, broken: red}[concernOf(rows[n-1])], line)
		}
	}
	if hidden != nil {
		add(faint, fmt.Sprintf("and %d more: %s", len(hidden), tally(hidden)))
	}
	return lines[:min(len(lines), height)]
}

// narrowed returns the lines of the table, without as many of its columns as it takes to leave room for the reasons.
func narrowed(instances []client.Instance, cells func(client.Instance) []string, width int) []string {
	if len(instances) == 0 {
		return nil
	}
	rows := [][]string{strings.Split(instanceHeadings, ",")}
	for _, i := range instances {
		rows = append(rows, cells(i))
	}
	cramped := func(heading string) bool { return strings.Index(aligned(rows)[0], heading)+reasonRoom > width }
	drop := func(heading string) {
		column := slices.Index(rows[0], heading)
		for n := range rows {
			rows[n] = slices.Delete(rows[n], column, column+1)
		}
	}
	for _, heading := range []string{"PID", "RESTARTS", "HOST", "RSS", "CPU"} {
		if cramped("WHY") {
			drop(heading)
		}
	}
	if cramped("NEXT") {
		drop("NEXT")
	}
	return aligned(rows)
}

// concern is how much an instance needs a person.
type concern int

const (
	resting concern = iota
	fine
	unsettled
	broken
)

func concernOf(i client.Instance) concern {
	switch {
	case i.State == "quarantined" || i.State == "unknown" || i.Wedged:
		return broken
	case i.State == "running":
		return fine
	case i.State == "idle" || i.State == "stopped":
		return resting
	}
	return unsettled
}

// tally counts instances by state, the worst first.
func tally(rows []client.Instance) string {
	counts := map[string]int{}
	for _, i := range rows {
		counts[choose(i.Wedged, "wedged", i.State)]++
	}
	var parts []string
	for _, state := range []string{"quarantined", "wedged", "unknown", "held", "cooling", "starting", "stopping", "running", "idle", "stopped"} {
		if counts[state] > 0 {
			parts = append(parts, fmt.Sprint(counts[state], " ", state))
		}
	}
	return cmp.Or(strings.Join(parts, ", "), "No entities.")
}
