package telegram

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/rig/rig/internal/botapi"
	"github.com/rig/rig/internal/grant"
	"github.com/rig/rig/internal/term"
	"github.com/rig/rig/rigd/client"
)

// What fits a phone.
const (
	maxListed   = 30
	maxLineText = 300
)

// list puts each item on one line, whatever an agent has written into it.
func list[T any](none string, items []T, describe func(T) string) []botapi.Span {
	var lines []string
	for _, item := range items[:min(len(items), maxListed)] {
		lines = append(lines, brief(describe(item)))
	}
	if len(items) > maxListed {
		lines = append(lines, fmt.Sprintf("And %d more.", len(items)-maxListed))
	}
	return say("%s", cmp.Or(strings.Join(lines, "\n"), none))
}

func brief(text string) string {
	if runes := []rune(text); len(runes) > maxLineText {
		text = string(runes[:maxLineText]) + "…"
	}
	return term.Line(text)
}

// phrase joins the parts that are not empty.
func phrase(between string, parts ...string) string {
	return strings.Join(slices.DeleteFunc(parts, func(part string) bool { return part == "" }), between)
}

func clock(t time.Time) string { return t.UTC().Format("2 Jan 15:04 UTC") }

func working(i client.Instance) bool {
	return slices.Contains([]string{"starting", "running", "idle"}, i.State)
}

func describe(i client.Instance) string {
	name := i.Name
	if i.Instance > 0 {
		name += fmt.Sprint("/", i.Instance)
	}
	return phrase(": ", phrase(" on ", name, i.Host)+" is "+i.State, phrase("; ", i.Reason, local(i.Next)))
}

// local puts the commands that a text names as they are said here.
func local(text string) string {
	return strings.NewReplacer("rigctl start", "/run", `"rigctl resume"`, `"/resume *"`, "rigctl resume", "/resume", `"rigctl alerts"`, "/alerts").Replace(text)
}

func describeCapability(c client.Capability) string {
	text := phrase(": ", fmt.Sprintf("%s/%s is %s", cmp.Or(c.Entity, c.Host), c.Name, c.State), c.Reason)
	if c.Cause != "" {
		text += "; the cause is " + c.Cause
	}
	return text
}

func describeHalt(h client.Halt) string {
	return phrase(": ", cmp.Or(h.Entity, "The fleet")+" is halted by "+h.Actor, h.Reason)
}

func describeAlert(a client.Alert) string {
	text := fmt.Sprintf("%s, since %s", a.ID, clock(a.Since))
	if a.AcknowledgedBy != "" {
		text += ", acknowledged by " + a.AcknowledgedBy
	}
	if a.SilencedBy != "" {
		text += ", silenced"
	}
	return text + ": " + a.Summary
}

func describeSilence(s client.Silence) string {
	return fmt.Sprintf("Silence %s, by %s until %s: %s", s.ID, s.Actor, clock(s.Until), cmp.Or(phrase(" ", s.Kind, s.Host, s.Entity, s.Subject), everything))
}

// status shows all of one entity. Of the fleet it shows the counts, and what is not well.
func (v *visit) status(ctx context.Context, args string) ([]botapi.Span, error) {
	name, _ := word(args)
	status, err := v.rig.Status(ctx, name, client.Page{})
	if err != nil {
		return nil, err
	}
	proofs, err := v.rig.Capabilities(ctx, name, client.Page{})
	if name != "" || err != nil {
		return slices.Concat(list("", status.Entities, describe), list("", proofs.Capabilities, describeCapability)), err
	}
	halts, err := v.rig.Halts(ctx)
	return slices.Concat(
		[]botapi.Span{{Style: botapi.Bold, Text: tally(status.Entities)}},
		list("", halts.Halts, describeHalt),
		list("", proofs.Silent, func(note string) string { return "Unknown: " + note }),
		list("", slices.DeleteFunc(status.Entities, working), describe),
		list("No capability is down.", slices.DeleteFunc(proofs.Capabilities, func(c client.Capability) bool { return c.Up || !c.Due }), describeCapability)), err
}

func tally(rows []client.Instance) string {
	counts := map[string]int{}
	for _, i := range rows {
		counts[i.State]++
	}
	var parts []string
	for _, state := range slices.Sorted(maps.Keys(counts)) {
		parts = append(parts, fmt.Sprint(counts[state], " ", state))
	}
	return cmp.Or(strings.Join(parts, ", "), "No entities")
}

func (v *visit) logs(ctx context.Context, args string) ([]botapi.Span, error) {
	name, _ := word(args)
	var lines []string
	err := v.rig.Logs(ctx, name, client.LogQuery{Tail: new(maxListed)}, func(line client.LogLine) error {
		lines = append(lines, line.At.UTC().Format(time.TimeOnly)+" "+brief(line.Text))
		return nil
	})
	if lines == nil {
		return say("%s has written nothing.", name), err
	}
	return append(say("The last lines of %s:", name), botapi.Span{Style: botapi.Verbatim, Text: strings.Join(lines, "\n")}), err
}

func (v *visit) alerts(ctx context.Context, _ string) ([]botapi.Span, error) {
	all, err := v.rig.Alerts(ctx)
	return slices.Concat(list("No alert fires.", all.Alerts, describeAlert), list("", all.Silences, describeSilence)), err
}

func (v *visit) approvals(ctx context.Context, _ string) ([]botapi.Span, error) {
	if v.person.Role == grant.Watcher { // whose list is always empty
		return nil, errors.New("a watcher may not see approvals")
	}
	page, err := v.rig.Approvals(ctx, client.RecordQuery{State: "pending", Page: client.Page{Limit: maxListed}})
	answer := list("No approval waits.", page.Approvals, func(a client.Approval) string {
		return fmt.Sprintf("%s, for %s until %s: %q", a.ID, a.Entity, clock(a.ExpiresAt), a.Type)
	})
	if page.NextCursor != "" {
		answer = append(answer, say("And more.")...)
	}
	return answer, err
}
