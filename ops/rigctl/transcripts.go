package main

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/rig/rig/rigd/client"
)

func (a *app) transcripts() *cobra.Command {
	return listing("transcripts NAME", a.listTranscripts,
		answer(a, "show ID", `Print the steps of the work on a message or a task; with --json, as "rig-agent replay" reads them`, cobra.ExactArgs(1),
			func(ctx context.Context, rig *client.Client, args []string) (client.Transcript, error) {
				return rig.Transcript(ctx, args[0])
			}, func(t client.Transcript) {
				for _, c := range t.Steps {
					var data bytes.Buffer
					_ = json.Indent(&data, c.Data, "", "  ") // it has been parsed
					a.say("%s  %s\n%s", clock(c.At), c.Key, quoted(data.String()))
				}
			}))
}

func (a *app) listTranscripts(use string) *cobra.Command {
	var page client.Page
	command := answer(a, use, "List the latest transcripts of a native entity", cobra.ExactArgs(1),
		func(ctx context.Context, rig *client.Client, args []string) (client.Transcripts, error) {
			return rig.Transcripts(ctx, args[0], page)
		}, func(list client.Transcripts) {
			table(a, list.Transcripts, "No transcripts.", "ID,STARTED,STEPS,STATE,AWAITS", func(t client.TranscriptHead) []string {
				return []string{t.ID, ago(t.StartedAt), fmt.Sprint(t.Steps), cmp.Or(t.State, unknown), t.Awaits}
			})
			a.more(list.NextCursor)
		})
	pageFlags(command, &page, 50)
	return command
}
