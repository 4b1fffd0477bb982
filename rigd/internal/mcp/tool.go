package mcp

import (
	"context"
	"errors"
	"fmt"
	"strings"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/rig/rig/rigd/client"
)

// impact is what a tool can do to what is stored. Clients decide by it whether to ask before a call.
type impact int

const (
	reads   impact = iota
	adds           // nothing is lost by it
	removes        // something may be
)

// tool is a set of verbs over one input. The input is a flat object, since model APIs refuse a
// schema that is a union. Its fields are described by their jsonschema tags.
type tool[In input] struct {
	name, title, about string
	impact             impact
	usual              string // the verb of a call that names none
	shared             string // the optional fields that every verb takes
	verbs              []verb[In]
}

// verb is one thing that a tool does.
type verb[In input] struct {
	name         string
	needs, takes string // the fields that it requires and those that it allows, with spaces between
	about        string
	run          func(context.Context, *client.Client, In) (result, error)
}

// input is a struct that embeds [reading], [writing] or [unkeyed].
type input interface {
	prepare(context.Context) context.Context
	wanted() reading // zero for the whole result
}

// reading is part of the input of a tool that only reads.
type reading struct {
	Part   string `json:"part,omitempty" jsonschema:"To read a value that was cut: its JSON Pointer in the result, such as /body."`
	Offset int    `json:"offset,omitempty" jsonschema:"With part: the byte to start at."`
}

func (reading) prepare(ctx context.Context) context.Context { return ctx }

func (r reading) wanted() reading { return r }

// writing is part of the input of a tool that changes something.
type writing struct {
	IdempotencyKey string `json:"idempotency_key,omitempty" jsonschema:"A name for this one write. For a day, repeating it with the same key changes nothing."`
}

func (w writing) prepare(ctx context.Context) context.Context {
	if w.IdempotencyKey == "" {
		return ctx
	}
	return client.WithIdempotencyKey(ctx, w.IdempotencyKey)
}

func (writing) wanted() reading { return reading{} }

// unkeyed is part of the input of a tool whose changes are harmless twice. It drops the request's key, so that a beat waits for no store.
type unkeyed struct{}

func (unkeyed) prepare(ctx context.Context) context.Context {
	return client.WithIdempotencyKey(ctx, "")
}

func (unkeyed) wanted() reading { return reading{} }

// add does not use the SDK's typed tools. They pass the arguments through float64, which would
// change a number in an action that the API must either keep exact or refuse.
func (t tool[In]) add(server *sdk.Server) {
	server.AddTool(&sdk.Tool{
		Name: t.name, Title: t.title, Description: t.description(), InputSchema: t.schema(),
		Annotations: &sdk.ToolAnnotations{ReadOnlyHint: t.impact == reads, DestructiveHint: new(t.impact == removes), OpenWorldHint: new(false)},
	}, func(ctx context.Context, request *sdk.CallToolRequest) (*sdk.CallToolResult, error) {
		v, ok := ctx.Value(visitKey{}).(*visit)
		if !ok {
			return nil, errors.New("the call has no caller")
		}
		texts, err := t.call(v, request.Params.Arguments)
		if err != nil {
			texts = []string{head(err.Error(), maxErrorBytes)}
		}
		answer := &sdk.CallToolResult{IsError: err != nil}
		for _, text := range texts {
			answer.Content = append(answer.Content, &sdk.TextContent{Text: text})
		}
		return answer, nil
	})
}

func (t tool[In]) call(v *visit, arguments []byte) ([]string, error) {
	chosen, in, err := t.parse(arguments)
	if err != nil {
		return nil, fmt.Errorf("cannot call %s: %w", t.name, err)
	}
	out, err := v.run(func(ctx context.Context, rig *client.Client) (result, error) {
		return chosen.run(in.prepare(ctx), rig, in)
	})
	if err != nil {
		return nil, err
	}
	if wanted := in.wanted(); wanted != (reading{}) {
		text, err := out.part(wanted.Part, wanted.Offset)
		return []string{text}, err
	}
	return out.bounded(), nil
}

func (t tool[In]) description() string {
	lines := []string{t.about, "", `"do" is one of these, with its fields; ? marks an optional one:`}
	for _, v := range t.verbs {
		lines = append(lines, fmt.Sprintf("- %s: %s", v.signature(), v.about))
	}
	return strings.Join(lines, "\n")
}

func (v verb[In]) signature() string {
	fields := strings.Fields(v.needs)
	for name := range strings.FieldsSeq(v.takes) {
		fields = append(fields, name+"?")
	}
	return v.name + "(" + strings.Join(fields, ", ") + ")"
}

func (t tool[In]) verbNames() (names []string) {
	for _, v := range t.verbs {
		names = append(names, v.name)
	}
	return names
}
