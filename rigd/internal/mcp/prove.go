package mcp

import (
	"context"

	"github.com/rig/rig/rigd/client"
)

type proveInput struct {
	Capability string `json:"capability,omitempty" jsonschema:"One that your spec declares."`
	Text       string `json:"text,omitempty" jsonschema:"What you did, or what went wrong, in a line."`
	unkeyed
}

func prove() tool[proveInput] {
	return tool[proveInput]{
		name: "prove", title: "Report progress and proof", impact: adds,
		about: "Tell Rig's watchdog that you are working.",
		verbs: []verb[proveInput]{
			{"beat", "", "", "this run is making progress, and is not stuck",
				func(ctx context.Context, rig *client.Client, _ proveInput) (result, error) {
					return done(rig.Beat(ctx))
				}},
			{"proof", "capability", "text", "you have just done what the capability stands for, from end to end; say so only if you have",
				func(ctx context.Context, rig *client.Client, in proveInput) (result, error) {
					return done(rig.ReportProof(ctx, in.Capability, client.Proof{Evidence: in.Text}))
				}},
			{"failure", "capability text", "", "you tried, and the capability does not work",
				func(ctx context.Context, rig *client.Client, in proveInput) (result, error) {
					return done(rig.ReportProof(ctx, in.Capability, client.Proof{Failure: in.Text}))
				}},
		},
	}
}
