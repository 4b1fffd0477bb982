package main

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/rig/rig/internal/term"
	"github.com/rig/rig/rigd/client"
)

const (
	defaultTail = 100
	logClock    = "2006-01-02 15:04:05.000"
	// maxJoined bounds a line that is put together from its parts.
	maxJoined = 8 << 20
)

func (a *app) logs() *cobra.Command {
	var tail count
	var all bool
	p := &logPrinter{app: a, unfinished: map[string]client.LogLine{}}
	command := a.waitingCommand("logs NAME[/INSTANCE]", "Print an entity's output", cobra.ExactArgs(1),
		func(ctx context.Context, rig *client.Client, args []string) error {
			entity, instance, err := splitInstance(args[0])
			if err != nil {
				return err
			}
			if tail.value == nil && !all {
				tail.value = new(defaultTail)
			}
			defer p.finish()
			return rig.Logs(ctx, entity, client.LogQuery{Instance: instance, Tail: tail.value, Follow: p.follow}, p.print)
		})
	flags := command.Flags()
	flags.BoolVarP(&p.follow, "follow", "f", false, "keep printing as it writes")
	flags.VarP(&tail, "tail", "n", "start this many lines from the end (default 100)")
	flags.BoolVar(&all, "all", false, "print all that is kept")
	flags.BoolVar(&p.raw, "raw", false, "print only what the agent wrote, control characters included")
	command.MarkFlagsMutuallyExclusive("tail", "all")
	return command
}

// logPrinter joins the parts of long lines, except when following: a prompt has to show before its line ends.
type logPrinter struct {
	*app
	follow, raw bool
	unfinished  map[string]client.LogLine // by label
}

func (p *logPrinter) print(line client.LogLine) (err error) {
	label := strings.TrimSpace(fmt.Sprint(line.Host, " ", line.Instance, " ", line.Stream))
	switch {
	case p.json:
		err = p.show(line, nil)
	case p.raw && line.Stream == "rig":
	case p.raw:
		_, err = p.out.WriteString(line.Text + choose(line.Partial, "", "\n"))
	default:
		if start, continues := p.unfinished[label]; continues {
			line.At, line.Text = start.At, start.Text+line.Text
			delete(p.unfinished, label)
		}
		if line.Partial && !p.follow && len(line.Text) < maxJoined {
			p.unfinished[label] = line
		} else {
			err = p.write(label, line)
		}
	}
	if err == nil && p.follow {
		err = p.out.Flush()
	}
	return err
}

func (p *logPrinter) write(label string, line client.LogLine) error {
	_, err := fmt.Fprintln(p.out, line.At.Local().Format(logClock), label, term.Text(strings.TrimSuffix(line.Text, "\r")))
	return err
}

func (p *logPrinter) finish() {
	for _, label := range slices.Sorted(maps.Keys(p.unfinished)) {
		_ = p.write(label, p.unfinished[label]) // a failure shows at the flush
	}
}
