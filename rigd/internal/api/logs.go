package api

import (
	"cmp"
	"context"
	"slices"
	"sync"
	"time"

	"github.com/danielgtaylor/huma/v2"

	"github.com/rig/rig/configs"
	"github.com/rig/rig/entities"
	"github.com/rig/rig/internal/fault"
	"github.com/rig/rig/internal/grant"
	"github.com/rig/rig/rigd/client"
	"github.com/rig/rig/rigd/internal/fleet"
)

const (
	// maxMergedTail bounds the lines that are held to find the end of several hosts' logs.
	maxMergedTail = 10_000
	redialEvery   = time.Second
	// caughtUp is the instance of the line by which a host tells another that the rest is new output.
	caughtUp = -1
)

type logsInput struct {
	Selection
	Tail   int  `query:"tail" default:"-1" minimum:"-1" doc:"Lines from the end. Default: all that is kept."`
	Follow bool `query:"follow" doc:"Keep the stream open for more."`
}

// logSink takes lines, and is told whenever there are no more for now.
type logSink struct {
	line  func(client.LogLine) error
	pause func()
}

func (a *API) logs(ctx context.Context, in *logsInput) (*huma.StreamResponse, error) {
	hosts, err := a.logHosts(ctx, in)
	if err != nil {
		return nil, a.problem(ctx, err)
	}
	return streamOf(func(line func(client.LogLine) error, pause func()) error {
		switch sink := (logSink{line, pause}); {
		case callerOf(ctx).forwarded:
			return a.ownLogs(ctx, in, sink.marking())
		case hosts == nil:
			return a.ownLogs(ctx, in, sink)
		default:
			return a.mergeLogs(ctx, hosts, in, sink)
		}
	}), nil
}

// logHosts returns the hosts that may have an entity's output, or nil if this one alone may.
func (a *API) logHosts(ctx context.Context, in *logsInput) ([]fleet.Host, error) {
	c := callerOf(ctx)
	if err := a.reach(c, grant.Logs, in.Name); err != nil {
		return nil, err
	}
	spec, _ := a.Roster.Spec(in.Name)
	hosts := a.pastHostsOf(in.Name)
	switch {
	case spec.Mode == configs.External:
		return nil, fault.Conflict.Errorf("%s is external, so Rig has none of its output", in.Name)
	case in.Instance >= max(spec.Instances, 1):
		return nil, fault.NotFound.Errorf("%s has no instance %d; they are numbered from 0", in.Name, in.Instance)
	case c.forwarded || !slices.ContainsFunc(hosts, func(h fleet.Host) bool { return h.ID != a.Fleet.ID() }):
		return nil, nil
	case len(hosts) == 1:
		return hosts, a.Fleet.Reach(ctx, hosts[0])
	case in.Tail > maxMergedTail:
		return nil, fault.Invalid.Errorf("tail is %d; across hosts the limit is %d, so ask for all that is kept", in.Tail, maxMergedTail)
	}
	return hosts, nil
}

// marking returns a sink that adds the line which says that the host has caught up.
func (s logSink) marking() logSink {
	mark := sync.OnceFunc(func() { _ = s.line(client.LogLine{Instance: caughtUp, Stream: "rig"}) }) // the next line reports a failure
	return logSink{s.line, func() { mark(); s.pause() }}
}

func (a *API) ownLogs(ctx context.Context, in *logsInput, sink logSink) error {
	host := ""
	if spec, _ := a.Roster.Spec(in.Name); spec.Movable() {
		host = a.Roster.Config().Host
	}
	query := entities.LogQuery{Entity: in.Name, Instance: optional(in.Instance), Tail: optional(in.Tail), Follow: in.Follow}
	return a.Entities.Logs(ctx, query, func(l entities.Line) error {
		return sink.line(client.LogLine{At: l.At, Host: host, Instance: l.Instance, Stream: l.Stream, Text: l.Text, Partial: l.Partial})
	}, sink.pause)
}

// mergeLogs sends what the hosts have kept in the order of its times, and then what is new as it comes.
func (a *API) mergeLogs(ctx context.Context, hosts []fleet.Host, in *logsInput, sink logSink) error {
	var readers sync.WaitGroup
	defer readers.Wait()
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	kept, fresh := make([]chan client.LogLine, len(hosts)), make(chan client.LogLine, 64)
	for i, h := range hosts {
		kept[i] = make(chan client.LogLine, 64)
		readers.Go(func() { a.readLogs(ctx, h, *in, kept[i], fresh) })
	}
	tail := in.Tail
	if len(hosts) == 1 {
		tail = -1 // it sends no more than was asked for
	}
	err := mergeByTime(kept, tail, sink.line)
	for sink.pause(); err == nil && in.Follow; {
		select {
		case <-ctx.Done():
			return context.Cause(ctx)
		case line := <-fresh:
			if err = sink.line(line); len(fresh) == 0 {
				sink.pause()
			}
		}
	}
	return cmp.Or(err, context.Cause(ctx))
}

// mergeByTime emits the lines of the sources until all are closed: the last tail of them, or all if tail is negative.
func mergeByTime(sources []chan client.LogLine, tail int, emit func(client.LogLine) error) error {
	type head struct {
		client.LogLine
		source chan client.LogLine
	}
	var heads []head
	var last []client.LogLine
	pull := func(source chan client.LogLine) {
		if line, ok := <-source; ok {
			heads = append(heads, head{line, source})
		}
	}
	for _, source := range sources {
		pull(source)
	}
	for len(heads) > 0 {
		slices.SortStableFunc(heads, func(a, b head) int { return a.At.Compare(b.At) })
		first := heads[0]
		if heads = heads[1:]; tail >= 0 {
			last = append(last, first.LogLine)
			last = last[max(0, len(last)-tail):]
		} else if err := emit(first.LogLine); err != nil {
			return err
		}
		pull(first.source)
	}
	for _, line := range last {
		if err := emit(line); err != nil {
			return err
		}
	}
	return nil
}

// readLogs sends one host's kept lines to kept, closes it, and sends the later ones to fresh.
// If the host does not answer, a line says so; when following, it is tried again.
func (a *API) readLogs(ctx context.Context, h fleet.Host, in logsInput, kept, fresh chan<- client.LogLine) {
	out := kept
	catchUp := sync.OnceFunc(func() { close(kept); out = fresh })
	defer catchUp()
	reported := false
	send := func(line client.LogLine) error {
		if line.Instance == caughtUp {
			reported = false
			catchUp()
			return nil
		}
		select {
		case out <- line:
			return nil
		case <-ctx.Done():
			return ctx.Err()
		}
	}
	if h.ID == a.Fleet.ID() {
		_ = a.ownLogs(ctx, &in, logSink{send, catchUp}) // it fails only when ctx ends
		return
	}
	for ctx.Err() == nil {
		_, err := forward(ctx, a, h, func(ctx context.Context, rig *client.Client) (struct{}, error) {
			return struct{}{}, rig.Logs(ctx, in.Name, client.LogQuery{Instance: optional(in.Instance), Tail: optional(in.Tail), Follow: in.Follow}, send)
		})
		if err != nil && !reported {
			reported = true
			_ = send(client.LogLine{At: time.Now().UTC(), Host: h.Name, Stream: "rig", Text: "lines may be missing: " + a.Fleet.Silence(h)})
		}
		if catchUp(); !in.Follow {
			return
		}
		in.Tail = 0
		select {
		case <-ctx.Done():
		case <-time.After(redialEvery):
		}
	}
}
