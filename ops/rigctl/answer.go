package main

import (
	"context"
	"encoding/json"
	"errors"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/rig/rig/rigd/client"
)

// fetch is the part of a command that calls the daemon.
type fetch[T any] func(ctx context.Context, rig *client.Client, args []string) (T, error)

// answer returns a command that prints the result of one call.
func answer[T any](a *app, use, short string, args cobra.PositionalArgs, get fetch[T], forPeople func(T)) *cobra.Command {
	return a.command(use, short, args, printing(a, get, forPeople))
}

func printing[T any](a *app, get fetch[T], forPeople func(T)) action {
	return func(ctx context.Context, rig *client.Client, args []string) error {
		result, err := get(ctx, rig, args)
		if err != nil {
			return err
		}
		return a.show(result, func() { forPeople(result) })
	}
}

// listing returns a command that lists, and holds others. It also holds itself as "list", for a name that is one of theirs.
func listing(use string, list func(use string) *cobra.Command, commands ...*cobra.Command) *cobra.Command {
	name, _, _ := strings.Cut(use, " ")
	parent := list(use)
	parent.AddCommand(append(commands, list("list"+strings.TrimPrefix(use, name)))...)
	return parent
}

// fields prints labels with their values, and leaves out those that are empty.
func (a *app) fields(pairs ...string) {
	for i := 0; i < len(pairs); i += 2 {
		if value := pairs[i+1]; strings.Contains(strings.TrimSuffix(value, "\n"), "\n") {
			a.say("%s:\n%s", pairs[i], quoted(value))
		} else if value != "" {
			a.say("%-12s%s", pairs[i]+":", strings.TrimSuffix(value, "\n"))
		}
	}
}

// when is [clock] for a time that may not be set.
func when(t time.Time) string { return choose(t.IsZero(), "", clock(t)) }

func amount(x float64, unit string) string { return strconv.FormatFloat(x, 'f', -1, 64) + " " + unit }

// readable returns JSON for people: text as itself, and all else as it is.
func readable(value json.RawMessage) string {
	var text string
	if json.Unmarshal(value, &text) != nil {
		return string(value)
	}
	return text
}

// valueOf returns words as JSON: as they are if they are an object or a list, and otherwise as text.
func valueOf(words ...string) (json.RawMessage, error) {
	text, err := textOf(words)
	if trimmed := strings.TrimSpace(text); err != nil || text == "" {
		return nil, err
	} else if json.Valid([]byte(text)) && strings.ContainsAny(trimmed[:1], "{[") {
		return json.RawMessage(text), nil
	}
	return json.Marshal(text)
}

// actionOf reads an action from the command line.
func actionOf(word string) (json.RawMessage, error) {
	text, err := textOf([]string{word})
	if text = strings.TrimPrefix(text, "\uFEFF"); err == nil && !json.Valid([]byte(text)) {
		err = errors.New(`the action is not valid JSON; write it as in '{"type": "pay", "amount": 5, "unit": "usd"}'`)
	}
	return json.RawMessage(text), err
}

// moneyOf reads an amount and its unit.
func moneyOf(number, unit string) (client.Money, error) {
	x, err := strconv.ParseFloat(number, 64)
	if err != nil || !(x >= 0 && x < 1e18) {
		return client.Money{}, errors.New(strconv.Quote(number) + " is not an amount; write digits only, as in 12.50")
	}
	return client.Money{Amount: x, Unit: unit}, nil
}

func entityFlag(command *cobra.Command, entity *string) *cobra.Command {
	command.Flags().StringVar(entity, "entity", "", "for which entity (default your own)")
	return command
}

// recordFlags are those of a list of approvals, effects or reservations, which has the newest first.
func recordFlags(command *cobra.Command, q *client.RecordQuery, states string) *cobra.Command {
	q.Newest = true
	command.Flags().StringVar(&q.State, "state", "", "only those that are "+states)
	pageFlags(command, &q.Page, 50)
	return command
}
