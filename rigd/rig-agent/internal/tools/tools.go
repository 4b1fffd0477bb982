// Package tools is all that a native agent can do.
//
// Every call passes [Box.Call], and reaches a handler only if the tool is granted and the arguments fit
// its schema. What is granted, and whether a tool writes, comes from the spec alone. A write outside
// Rig is an effect: it is approved first, and made once.
package tools

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"regexp"
	"slices"
	"strings"

	"github.com/google/jsonschema-go/jsonschema"

	"github.com/rig/rig/configs"
	"github.com/rig/rig/internal/formula"
	"github.com/rig/rig/internal/grant"
	"github.com/rig/rig/internal/ident"
	"github.com/rig/rig/internal/model"
	"github.com/rig/rig/rigd/client"
	"github.com/rig/rig/rigd/internal/agentcli"
	"github.com/rig/rig/rigd/internal/nativejob"
	"github.com/rig/rig/rigd/rig-agent/internal/transcript"
)

const (
	maxArguments = 48 << 10 // an effect's action has to hold them
	maxRead      = 1 << 20  // of any one answer, before it is cut to size
	maxReceipt   = 60 << 10
)

// Tool is one thing that can be done.
type Tool struct {
	model.Tool
	Class configs.ToolClass

	schema  configs.Schema
	outside bool // it takes the grant tool:NAME, and if it writes it is an effect
	cost    *configs.ToolCost
	check   func(Call) error // before a person is asked; may be nil
	run     func(context.Context, Call) (formula.Value, error)
}

// Call is one use of a tool.
type Call struct {
	Name      string
	Arguments json.RawMessage
	Key       string // of its step
	Operation string // the same for each attempt; empty: the key
	MaxResult int
}

// Result is what a call gave. It has an error, or else an output.
type Result struct {
	Output  json.RawMessage `json:"output,omitempty"`
	Error   string          `json:"error,omitempty"`
	Refused bool            `json:"refused,omitempty"` // no such tool is granted
	Denied  bool            `json:"denied,omitempty"`  // by a person or the policy, who are not to be asked again
	Wrote   bool            `json:"wrote,omitempty"`   // a tool that writes has succeeded
}

// Value returns the output.
func (r Result) Value() formula.Value { return formula.Decode(r.Output) }

// Cut reports whether the output is only the start of one.
func (r Result) Cut() bool { return cutNote.Match(r.Output) }

var cutNote = regexp.MustCompile(`\[cut: \d+ bytes in all[^\]]*\]"$`)

// Box holds the tools of one job.
type Box struct {
	Steps *transcript.Transcript
	// Rehearse, if it is set, takes the place of every handler that could reach anything.
	Rehearse func(Call, *Action) (formula.Value, error)

	job     *nativejob.Job
	rig     *client.Client
	log     io.Writer
	holder  grant.Holder
	tools   []Tool
	servers []*server
	unasked []*mcpServer     // whose tools are not known yet
	broken  map[string]error // those that could not say, by name
}

// Open starts nothing. Servers are started when they are needed, and end with [Box.Close].
func Open(job *nativejob.Job, rig *client.Client, steps *transcript.Transcript, log io.Writer) *Box {
	b := &Box{Steps: steps, job: job, rig: rig, log: log, holder: grant.Holder{Name: job.Spec.Name, Grants: job.Grants}, broken: map[string]error{}}
	b.addRigs()
	b.addRoutines()
	b.addFiles()
	b.addWeb()
	b.addCommand()
	b.addHTTPTools()
	for _, spec := range job.Spec.Native.Tools.MCP {
		b.unasked = append(b.unasked, b.newMCPServer(spec))
	}
	return b
}

// Close stops the servers.
func (b *Box) Close() {
	for _, s := range b.servers {
		s.stop()
	}
}

// may reports whether the entity holds a verb for any target.
func (b *Box) may(verb grant.Verb) bool {
	return slices.ContainsFunc(b.job.Grants, func(g grant.Grant) bool { return g.Verb == verb })
}

func (b *Box) mayOwn(verb grant.Verb) bool { return b.holder.Has(verb, b.holder.Name) }

// add keeps a tool if it is granted. The first with a name wins, so a server cannot stand in for a tool of Rig's.
func (b *Box) add(t Tool) {
	if t.outside && (!b.holder.Has(grant.Tool, t.Name) || t.Class == configs.WriteTool && !b.mayOwn(grant.Actions)) {
		return
	}
	var err error
	if t.schema, err = configs.ParseSchema(t.Schema); err == nil && slices.Contains(names(b.tools), t.Name) {
		err = errors.New("another has that name")
	}
	if err != nil {
		fmt.Fprintf(b.log, "the tool %s is left out: %q\n", t.Name, err)
		return
	}
	b.tools = append(b.tools, t)
}

func names(tools []Tool) (all []string) {
	for _, t := range tools {
		all = append(all, t.Name)
	}
	return all
}

// All returns the tools that are granted. It has to ask each MCP server.
func (b *Box) All(ctx context.Context) []Tool {
	b.askServers(ctx, func(string) bool { return true })
	return b.tools
}

// unavailable marks the error of a tool that may be there the next time.
type unavailable struct{ error }

// Find returns a tool that is granted. It asks only a server that could have it.
func (b *Box) Find(ctx context.Context, name string) (Tool, error) {
	its := func(server string) bool { return strings.HasPrefix(name, server+"_") }
	if !slices.Contains(names(b.tools), name) {
		b.askServers(ctx, its)
	}
	if i := slices.Index(names(b.tools), name); i >= 0 {
		return b.tools[i], nil
	}
	for server, err := range b.broken {
		if its(server) {
			return Tool{}, unavailable{err}
		}
	}
	return Tool{}, fmt.Errorf("no tool %.80q is granted%s", name, ident.Suggest(name, names(b.tools)))
}

// Lacks returns an error for the first of some tools that is not granted.
func (b *Box) Lacks(ctx context.Context, needs []string) error {
	for _, name := range needs {
		if _, err := b.Find(ctx, name); err != nil {
			return err
		}
	}
	return nil
}

// Call makes a call as one step. What goes wrong with the call is in the result; an error ends the run.
func (b *Box) Call(ctx context.Context, c Call) (Result, error) {
	return transcript.Step(ctx, b.Steps, c.Key, func() (result Result, err error) {
		tool, output := Tool{Class: configs.WriteTool}, formula.Value(nil)
		switch { // a write that has begun is finished from its record, whatever has become of its tool
		case b.Steps.Has(c.Key + approvalStep):
			output, err = b.govern(ctx, c, nil)
		case b.Steps.Has(c.taskStep()):
			output, err = b.subtask(ctx, c, client.NewTask{})
		default:
			if tool, err = b.Find(ctx, c.Name); err != nil {
				result, err = b.result(ctx, nil, err, c.MaxResult)
				result.Refused = true
				return result, err
			} else if c.Arguments, err = tool.admit(c); err == nil {
				output, err = b.dispatch(ctx, tool, c)
			}
		}
		result, err = b.result(ctx, output, err, c.MaxResult)
		result.Wrote = result.Error == "" && tool.Class == configs.WriteTool
		return result, err
	})
}

// result tells a failure of the call, which is recorded, from one of the run.
func (b *Box) result(ctx context.Context, output formula.Value, err error, limit int) (Result, error) {
	switch _, stops := errors.AsType[*transcript.Stop](err); {
	case stops:
		return Result{}, err
	case err != nil:
		return Result{Error: formula.Text(b.fit(err.Error(), limit)), Denied: errors.As(err, new(denied))}, context.Cause(ctx)
	}
	text, err := formula.Encode(b.fit(output, limit))
	return Result{Output: text}, err
}

// admit returns the arguments in the one form that is checked, approved and sent.
func (t Tool) admit(c Call) (json.RawMessage, error) {
	text := strings.TrimSpace(string(c.Arguments))
	if text == "" { // as some models write it for a tool that takes none
		text = "{}"
	}
	arguments := configs.Data(text).Object()
	if len(text) > maxArguments {
		return nil, fmt.Errorf("the arguments are larger than %s", configs.Bytes(maxArguments))
	} else if arguments == nil {
		return nil, errors.New("the arguments are not a JSON object")
	} else if err := t.schema.Check(arguments); err != nil {
		return nil, fmt.Errorf("the arguments do not fit the schema: %w", err)
	}
	var err error
	if c.Arguments, err = formula.Encode(arguments); err == nil && t.check != nil {
		err = t.check(c)
	}
	return c.Arguments, err
}

// Takes returns what is wrong with a set of argument names, whatever their values will be.
func (t Tool) Takes(arguments map[string]formula.Value) error {
	schema := t.schema.Schema()
	for _, name := range schema.Required {
		if _, given := arguments[name]; !given {
			return fmt.Errorf("%s needs the argument %s", t.Name, name)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(arguments)) {
		if closed := schema.AdditionalProperties != nil && schema.AdditionalProperties.Not != nil; closed && schema.Properties[name] == nil {
			return fmt.Errorf("%s has no argument %.80q%s", t.Name, name, ident.Suggest(name, slices.Collect(maps.Keys(schema.Properties))))
		}
	}
	return nil
}

func (b *Box) dispatch(ctx context.Context, t Tool, c Call) (formula.Value, error) {
	switch {
	case b.Rehearse != nil && t.Name != routineRead:
		return b.Rehearse(c, t.action(c))
	case t.outside && t.Class == configs.WriteTool:
		return b.propose(ctx, t, c)
	case t.outside:
		return b.timed(ctx, t, c)
	}
	return t.run(b.Steps.Once(ctx, c.Key), c)
}

func (b *Box) timed(ctx context.Context, t Tool, c Call) (formula.Value, error) {
	limit := b.job.Spec.Native.Tools.Timeout
	ctx, cancel := context.WithTimeout(ctx, limit.Duration())
	defer cancel()
	output, err := t.run(ctx, c)
	if err != nil && errors.Is(ctx.Err(), context.DeadlineExceeded) && !errors.As(err, new(notDone)) {
		err = fmt.Errorf("%s gave no answer within %s", t.Name, limit)
	}
	return output, err
}

// ofRig passes on Rig's refusal as the failure of a call. Any other error says nothing of the call, and so ends the run.
func ofRig[T any](value T, err error) (T, error) {
	if status := client.StatusOf(err); err != nil && (status == 0 || status == http.StatusUnauthorized || status >= http.StatusInternalServerError) {
		err = &transcript.Stop{Class: agentcli.Failed, Reason: err.Error()}
	}
	return value, err
}

// known is [ofRig] for a look at a write that has begun. If that is refused, the call has not failed, and the model must not be told so.
func known[T any](value T, err error) (T, error) {
	if _, err = ofRig(value, err); err != nil && !errors.As(err, new(*transcript.Stop)) {
		err = transcript.GiveUp("cannot find out what became of a write: %v", err)
	}
	return value, err
}

// builtin returns a tool whose schema is that of its arguments' type.
func builtin[In any](name string, class configs.ToolClass, description string, run func(context.Context, Call, In) (formula.Value, error)) Tool {
	schema, _ := jsonschema.For[In](nil) // a test offers every tool
	text, _ := json.Marshal(schema)
	return Tool{Tool: model.Tool{Name: name, Description: description, Schema: text}, Class: class, run: func(ctx context.Context, c Call) (formula.Value, error) {
		var in In
		if err := json.Unmarshal(c.Arguments, &in); err != nil {
			return nil, notDone{fmt.Errorf("the arguments do not fit the schema: %w", err)}
		}
		return run(ctx, c, in)
	}}
}

func (t Tool) beyondRig() Tool {
	t.outside = true
	return t
}

// parsed returns a text as the object or the list that it is, or else as it is.
func parsed(text string) formula.Value {
	if trimmed := strings.TrimSpace(text); json.Valid([]byte(trimmed)) && strings.ContainsAny(trimmed[:1], "{[") {
		return formula.Decode([]byte(trimmed))
	}
	return text
}
