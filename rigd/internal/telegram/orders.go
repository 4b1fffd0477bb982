package telegram

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/rig/rig/internal/botapi"
	"github.com/rig/rig/internal/unit"
	"github.com/rig/rig/rigd/client"
)

func control(do func(*client.Client, context.Context, string, *int) (client.Instances, error)) deed {
	return func(v *visit, ctx context.Context, args string) ([]botapi.Span, error) {
		name, more := word(args)
		if more != "" {
			return nil, fmt.Errorf("nothing was done, because %.40q follows the name; name one entity", more)
		}
		result, err := do(v.rig, ctx, name, nil)
		return list("Done.", result.Entities, describe), err
	}
}

func halt(do func(*client.Client, context.Context, client.HaltOrder) (client.Halts, error)) deed {
	return func(v *visit, ctx context.Context, args string) ([]botapi.Span, error) {
		name, reason := word(args)
		if name == everything {
			name = ""
		}
		result, err := do(v.rig, ctx, client.HaltOrder{Entity: name, Reason: reason})
		return slices.Concat(list("Nothing is halted.", result.Halts, describeHalt),
			list("", result.Silent, func(note string) string { return "Not told yet: " + note }),
			list("", result.Stopping, func(name string) string { return name + " is still stopping." })), err
	}
}

func (v *visit) acknowledge(ctx context.Context, args string) ([]botapi.Span, error) {
	if args == everything {
		args = ""
	}
	result, err := v.rig.AcknowledgeAlerts(ctx, strings.Fields(args)...)
	return list("That no longer fires, or was acknowledged already.", result.Alerts, func(a client.Alert) string { return "Acknowledged: " + a.Summary }), err
}

func (v *visit) silence(ctx context.Context, args string) ([]botapi.Span, error) {
	target, args := word(args)
	span, reason := word(args)
	length, err := unit.ParseDuration(span)
	if err != nil {
		return nil, err
	}
	firing, err := v.rig.Alerts(ctx)
	if err != nil {
		return nil, err
	}
	s := client.NewSilence{Entity: target, For: client.Duration(length), Reason: reason}
	if i := slices.IndexFunc(firing.Alerts, func(a client.Alert) bool { return strings.EqualFold(a.ID, target) }); i >= 0 {
		a := firing.Alerts[i]
		s.Kind, s.Host, s.Entity, s.Subject = a.Kind, a.Host, a.Entity, a.Subject
	} else if _, err := v.Roster.Spec(target); err != nil && !strings.Contains(target, everything) {
		return nil, fmt.Errorf("no alert has that id, and %w", err)
	}
	made, err := v.rig.Silence(ctx, s)
	return say("%s", describeSilence(made)), err
}

func (v *visit) unsilence(ctx context.Context, id string) ([]botapi.Span, error) {
	return say("The silence has ended."), v.rig.Unsilence(ctx, id)
}
