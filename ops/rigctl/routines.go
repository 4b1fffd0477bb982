package main

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/rig/rig/internal/textfile"
	"github.com/rig/rig/rigd/client"
)

func (a *app) workflows() *cobra.Command { return a.routines("workflow", a.runWorkflow()) }

func (a *app) skills() *cobra.Command { return a.routines("skill") }

// routines returns the commands that workflows and skills share.
func (a *app) routines(kind string, more ...*cobra.Command) *cobra.Command {
	word := strings.ToUpper(kind)
	list := func(use string) *cobra.Command {
		return answer(a, use, "List the "+kind+"s of a native entity, with their versions", cobra.ExactArgs(1),
			func(ctx context.Context, rig *client.Client, args []string) (client.Versions, error) {
				all, err := rig.Versions(ctx, args[0], "")
				return client.Versions{Versions: slices.DeleteFunc(all.Versions, func(v client.Version) bool { return v.Kind != kind })}, err
			}, func(all client.Versions) {
				table(a, all.Versions, "No "+kind+"s.", word+",VERSION,STATE,FROM,DESCRIPTION", func(v client.Version) []string {
					return []string{v.Name, fmt.Sprint(v.Version), versionState(v), cmp.Or(v.Proposer, "its file"), preview(v.Description)}
				})
			})
	}
	return listing(kind+"s NAME", list, append(more, a.showRoutine(word), a.proposeRoutine(word),
		answer(a, "rollback NAME "+word, "Make the version before the active one active again", cobra.ExactArgs(2),
			func(ctx context.Context, rig *client.Client, args []string) (client.Version, error) {
				return rig.RollBack(ctx, client.Routine{Entity: args[0], Name: args[1]})
			}, func(v client.Version) { a.say("Version %d of %s is active.", v.Version, v.Name) }))...)
}

func versionState(v client.Version) string {
	switch {
	case v.State != "proposed" || v.Passed == nil:
		return strings.ReplaceAll(v.State, "_", " ")
	case !*v.Passed:
		return "failed its cases"
	case v.Approval != "":
		return "awaits approval " + v.Approval
	}
	return "passed, and not approved"
}

func (a *app) showRoutine(word string) *cobra.Command {
	var number int
	var text bool
	command := answer(a, "show NAME "+word, "Print a version, and how it differs from the one before", cobra.ExactArgs(2),
		func(ctx context.Context, rig *client.Client, args []string) (client.Version, error) {
			all, err := rig.Versions(ctx, args[0], args[1])
			if i := slices.IndexFunc(all.Versions, func(v client.Version) bool { return v.Version == number || number == 0 && v.State == "active" }); i >= 0 {
				return all.Versions[i], nil
			}
			return client.Version{}, cmp.Or(err, fmt.Errorf("%s has no version %d", args[1], number))
		}, func(v client.Version) {
			if text {
				a.verbatim(v.Text)
				return
			}
			a.fields(v.Kind, v.Name, "version", fmt.Sprint(v.Version), "state", versionState(v), "needs", strings.Join(v.Needs, ", "),
				"proposer", v.Proposer, "reason", v.Reason, "difference", v.Difference, "text", v.Text)
		})
	command.Flags().IntVar(&number, "version", 0, "this one (default the active one)")
	command.Flags().BoolVar(&text, "text", false, "print only its text, as a file would have it")
	return command
}

func (a *app) proposeRoutine(word string) *cobra.Command {
	return answer(a, "propose NAME "+word+" FILE [REASON...]", "Propose a new version, as an agent may", cobra.MinimumNArgs(3),
		func(ctx context.Context, rig *client.Client, args []string) (client.Version, error) {
			text, err := textfile.Read(args[2], 64<<10)
			if err != nil {
				return client.Version{}, err
			}
			return rig.Revise(ctx, client.Revision{Routine: client.Routine{Entity: args[0], Name: args[1]}, Text: string(text), Reason: strings.Join(args[3:], " ")})
		}, func(v client.Version) {
			a.say(`Version %d is proposed. Try it with "rigctl eval %s %s".`, v.Version, v.Entity, v.Name)
		})
}

func (a *app) runWorkflow() *cobra.Command {
	var wait bool
	command := a.command("run NAME WORKFLOW [INPUT=TEXT | INPUT:=JSON]...", "Start a workflow, and print the id of its task", cobra.MinimumNArgs(2),
		func(ctx context.Context, rig *client.Client, args []string) error {
			inputs, err := inputsOf(args[2:])
			if err != nil {
				return err
			}
			id, err := rig.RunWorkflow(ctx, args[0], args[1], inputs)
			if err != nil || !wait {
				return a.created(id, err)
			}
			return a.awaitTask(ctx, rig, id)
		})
	command.Flags().BoolVar(&wait, "wait", false, "print its outputs when it is done")
	return command
}

func inputsOf(words []string) (json.RawMessage, error) {
	inputs := map[string]json.RawMessage{}
	for _, word := range words {
		name, text, assigns := strings.Cut(word, "=")
		name, isJSON := strings.CutSuffix(name, ":")
		if !assigns || isJSON && !json.Valid([]byte(text)) || inputs[name] != nil {
			return nil, fmt.Errorf("%.80q is not an input; give each once, as in sku=oat-milk for text, or quantity:=12 for a number or other JSON", word)
		} else if inputs[name] = []byte(text); !isJSON {
			inputs[name], _ = json.Marshal(text) // text always marshals
		}
	}
	return json.Marshal(inputs)
}

func (a *app) awaitTask(ctx context.Context, rig *client.Client, id string) error {
	rig.Patience = client.DefaultPatience
	for told := ""; ; {
		t, err := rig.Task(ctx, id, replyPoll)
		switch {
		case err != nil:
			return fmt.Errorf(`task %s goes on, and "rigctl tasks show" will have its result: %s`, id, err.Error())
		case t.State == "done":
			return a.show(t, func() { a.say("%s", readable(t.Result)) })
		case !t.ClosedAt.IsZero():
			return fmt.Errorf("task %s is %s: %s", id, t.State, t.Reason)
		}
		told = a.tellWait(told, t.Awaits)
	}
}

// tellWait says what work is parked for, unless that has been told. It returns what has been.
func (a *app) tellWait(told, awaits string) string {
	warn(!a.json && awaits != told && strings.Contains(awaits, "/"), "It waits for "+strings.Replace(awaits, "/", " ", 1)+".")
	return cmp.Or(awaits, told)
}
