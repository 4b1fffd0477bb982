package main

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"os"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/mattn/go-isatty"

	"github.com/rig/rig/internal/term"
	"github.com/rig/rig/rigd/client"
)

const (
	poll  = 100 * time.Millisecond
	gauge = `rig_capability_up{capability="analyse",entity="analyst",host="demo"} `
)

// Colours, as a terminal numbers them.
const (
	plain  = 0
	red    = 31
	green  = 32
	yellow = 33
	cyan   = 36
)

// line is something that happened. All of them are read from the daemon; none is scripted.
type line struct {
	colour    int
	who, text string
}

// narrate prints what the fleet does until ctx ends. Once every fault has been
// seen through it prints the status, and from then on leaves out the agents' chatter.
func narrate(ctx context.Context, d *daemon) {
	fmt.Printf("Three agents are starting under rigd, at %s. One will spin and one will leak.\n", d.url)
	d.suggest(suggestions()...)
	lines := make(chan line)
	tell := func(colour int, who, text string) {
		select {
		case lines <- line{colour, who, text}:
		case <-ctx.Done():
		}
	}
	var watchers sync.WaitGroup
	defer watchers.Wait()
	for _, name := range []string{"scout", "analyst", "archivist"} {
		watchers.Go(func() { d.watchOutput(ctx, name, tell) })
	}
	for _, watch := range []func(context.Context, teller){d.watchEvents, d.watchBoard, d.watchGauge} {
		watchers.Go(func() { watch(ctx, tell) })
	}
	awaited := []string{"analyst I remember", "archivist I remember", "gauge recovered", "board ops: entity.wedged analyst", "board ops: entity.wedged archivist"}
	coloured := isatty.IsTerminal(os.Stdout.Fd()) && os.Getenv("NO_COLOR") == ""
	for told := false; ; {
		select {
		case <-ctx.Done():
			return
		case l := <-lines:
			if !told || l.colour != plain {
				l.print(coloured)
			}
			awaited = slices.DeleteFunc(awaited, func(start string) bool { return strings.HasPrefix(l.who+" "+l.text, start) })
		}
		if len(awaited) == 0 && !told {
			told = true
			d.conclude(ctx)
		}
	}
}

func (l line) print(coloured bool) {
	text := fmt.Sprintf("%s  %-9s  %s", time.Now().Format(time.TimeOnly), l.who, term.Line(l.text))
	if coloured {
		text = fmt.Sprintf("\x1b[%dm%s\x1b[0m", l.colour, text)
	}
	fmt.Println(text)
}

func suggestions() []string {
	return []string{
		"status", "runs analyst", "logs scout -f", "memory search archivist load", "board ops", "capabilities",
		`send analyst "all is well" --wait`, "events --type entity.wedged --json",
	}
}

func (d *daemon) conclude(ctx context.Context) {
	fmt.Print("\nBoth were caught, cooled down and restarted, and went on from what they remembered.\n\n")
	_ = d.rigctl(ctx, "status") // it says why
	d.suggest(suggestions()...)
}

type teller func(colour int, who, text string)

func (d *daemon) watchOutput(ctx context.Context, name string, tell teller) {
	_ = d.rig.Logs(ctx, name, client.LogQuery{Follow: true}, func(l client.LogLine) error { // it ends with the demo
		if strings.HasPrefix(l.Text, "I remember") {
			tell(green, name, l.Text)
		} else if l.Stream != "rig" {
			tell(plain, name, l.Text)
		}
		return nil
	})
}

func (d *daemon) watchEvents(ctx context.Context, tell teller) {
	for query := (client.EventQuery{Type: "entity.*"}); ctx.Err() == nil; time.Sleep(poll) {
		page, err := d.rig.Events(ctx, query)
		if err != nil {
			continue
		}
		query.Cursor = page.ResumeCursor
		for _, e := range page.Events {
			var data struct {
				Reason   string
				Cooldown float64 `json:"cooldown_seconds"`
			}
			switch _ = json.Unmarshal(e.Data, &data); e.Type {
			case "entity.started":
				tell(green, "rigd", "started "+e.Entity+" as "+data.Reason)
			case "entity.wedged":
				tell(red, "rigd", "caught "+e.Entity+": "+data.Reason)
			case "entity.cooling":
				tell(yellow, "rigd", fmt.Sprintf("%s cools down for %.1fs", e.Entity, data.Cooldown))
			}
		}
	}
}

func (d *daemon) watchBoard(ctx context.Context, tell teller) {
	for query := (client.PostQuery{Wait: time.Minute}); ctx.Err() == nil; time.Sleep(poll) {
		page, _ := d.rig.Posts(ctx, "ops", query) // asked again after an error
		for _, p := range page.Posts {
			query.After = p.ID
			tell(cyan, "board", "ops: "+p.Body)
		}
	}
}

// watchGauge scrapes /metrics, as Prometheus would.
func (d *daemon) watchGauge(ctx context.Context, tell teller) {
	for last, rise := "0", "rose"; ctx.Err() == nil; time.Sleep(2 * poll) {
		_, rest, found := strings.Cut(d.scrape(ctx), gauge)
		if value, _, _ := strings.Cut(rest, "\n"); found && value != last {
			if last = value; value == "1" {
				tell(green, "gauge", rise+": "+gauge+value)
			} else {
				tell(red, "gauge", "fell: "+gauge+value)
			}
			rise = "recovered"
		}
	}
}

func (d *daemon) scrape(ctx context.Context) string {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, d.url+"/metrics", nil)
	if err != nil {
		return ""
	}
	response, err := d.rig.HTTP.Do(request)
	if err != nil {
		return ""
	}
	defer response.Body.Close()
	text, _ := io.ReadAll(response.Body) // a short page lacks the gauge, and is scraped again
	return string(text)
}
