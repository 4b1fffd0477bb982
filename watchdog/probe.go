package watchdog

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"reflect"
	"time"

	"github.com/rig/rig/configs"
	"github.com/rig/rig/internal/model"
)

// eagerProbe is the time between checks of a starting run, since others may be waiting for it to be up.
const eagerProbe = 500 * time.Millisecond

// check makes one probe. The error is safe to show to anyone who may see status;
// the output is as private as the entity's logs.
func check(ctx context.Context, p configs.Probe, executor Executor, spec *configs.Entity, instance int) (output string, err error) {
	ctx, cancel := context.WithTimeout(ctx, p.Timeout.Duration())
	defer cancel()
	switch {
	case p.HTTP != "":
		err = checkHTTP(ctx, p.HTTP)
	case p.Model:
		err = model.List{Models: spec.Work.Model.For(configs.Reply)}.Available(ctx)
	case p.TCP != "":
		var conn net.Conn
		if conn, err = new(net.Dialer).DialContext(ctx, "tcp", p.TCP); err == nil {
			_ = conn.Close()
		}
	default:
		output, err = executor.Exec(ctx, spec, instance, p.Exec)
	}
	if err != nil && errors.Is(ctx.Err(), context.DeadlineExceeded) {
		err = fmt.Errorf("no answer within %s", p.Timeout)
	}
	return output, err
}

// checkHTTP uses a fresh connection, no proxy and no redirect: it is the agent that must answer.
func checkHTTP(ctx context.Context, address string) error {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, address, nil)
	if err != nil {
		return errors.New("the URL is malformed")
	}
	request.Header.Set("User-Agent", "rig-probe")
	client := http.Client{
		Transport:     &http.Transport{DisableKeepAlives: true},
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}
	response, err := client.Do(request)
	if failure, ok := errors.AsType[*url.Error](err); ok {
		return failure.Err // without the URL, which may hold a key
	} else if err != nil {
		return err
	}
	if _ = response.Body.Close(); response.StatusCode >= http.StatusBadRequest {
		return fmt.Errorf("HTTP status %d", response.StatusCode)
	}
	return nil
}

func sameProbe[P configs.Probe | configs.WedgeProbe](a, b *P) bool { return reflect.DeepEqual(a, b) }

// probeRun applies the probe rule to a run until ctx ends. Failures during the grace do not count.
func (w *Watchdog) probeRun(ctx context.Context, v *watch, rule configs.WedgeProbe, executor Executor) {
	for failures, passed := 0, false; ; {
		began, spec := time.Now(), v.run.Spec()
		output, err := check(ctx, rule.Probe, executor, spec, v.run.Instance())
		if ctx.Err() != nil {
			return
		}
		every, inGrace := rule.Probe.Every.Duration(), began.Sub(v.run.StartedAt()) < spec.Wedge.Grace.Duration()
		switch {
		case err == nil:
			failures, passed = 0, true
			v.run.PassedProbe()
		case !inGrace:
			failures++
		case !passed:
			every = min(every, eagerProbe)
		}
		var findings []finding
		if failures >= rule.Failures {
			if tree, _ := v.run.Tree(); len(tree.Processes) > 0 { // otherwise it has exited, which is no wedge
				findings = []finding{{configs.Probed, fmt.Sprintf("its probe failed %d times in a row: %v", failures, err), tree.Processes[0]}}
			}
		}
		w.conclude(ctx, v, findings, []configs.Rule{configs.Probed}, output)
		if !sleepUntil(ctx, began.Add(every)) {
			return
		}
	}
}

// sleepUntil reports false if ctx ends first.
func sleepUntil(ctx context.Context, t time.Time) bool {
	timer := time.NewTimer(time.Until(t))
	defer timer.Stop()
	select {
	case <-ctx.Done():
		return false
	case <-timer.C:
		return true
	}
}
