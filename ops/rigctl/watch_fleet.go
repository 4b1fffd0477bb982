package main

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/rig/rig/rigd/client"
)

// waysIn are hosts of one fleet, each of which can speak for all. It is an [alert.Fleet].
type waysIn struct {
	wait time.Duration // for one host's answer

	mu    sync.Mutex
	hosts []*client.Client // the last that answered comes first
}

func (a *app) waysIn(contexts []string) (*waysIn, error) {
	w, targets := &waysIn{wait: cmp.Or(time.Duration(a.timeout), answerWait)}, []target{a.target}
	if len(contexts) > 0 {
		targets = nil
	}
	for _, name := range contexts {
		targets = append(targets, target{context: name})
	}
	for _, t := range targets {
		rig, err := t.connect()
		if err != nil {
			return nil, err
		}
		rig.Patience, w.hosts = 0, append(w.hosts, rig)
	}
	return w, nil
}

// ask returns the first answer, or why each host gave none.
func ask[T any](ctx context.Context, w *waysIn, call func(*client.Client, context.Context) (T, error)) (answer T, failures error) {
	w.mu.Lock()
	hosts := w.hosts
	w.mu.Unlock()
	for i, rig := range hosts {
		ctx, cancel := context.WithTimeout(ctx, w.wait)
		answer, err := call(rig, ctx)
		if cancel(); err == nil {
			w.mu.Lock()
			defer w.mu.Unlock()
			w.hosts = slices.Concat(hosts[i:], hosts[:i])
			return answer, nil
		} else if failures != nil {
			err = fmt.Errorf("%w; %w", failures, err)
		}
		failures = err
	}
	return answer, failures
}

func (w *waysIn) Symptoms(ctx context.Context) (client.Symptoms, error) {
	return ask(ctx, w, (*client.Client).Symptoms)
}

func (w *waysIn) Capabilities(ctx context.Context, entity string, page client.Page) (client.Capabilities, error) {
	return ask(ctx, w, func(rig *client.Client, ctx context.Context) (client.Capabilities, error) {
		return rig.Capabilities(ctx, entity, page)
	})
}

func (w *waysIn) ReportSince(ctx context.Context, since time.Time) (client.Report, error) {
	return ask(ctx, w, func(rig *client.Client, ctx context.Context) (client.Report, error) {
		return rig.ReportSince(ctx, since)
	})
}
