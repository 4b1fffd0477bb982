package tools

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os/exec"
	"path"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/rig/rig/configs"
	"github.com/rig/rig/internal/formula"
	"github.com/rig/rig/internal/model"
	"github.com/rig/rig/internal/release"
	"github.com/rig/rig/internal/term"
)

// Limits on what a server says of its tools, all of which a model reads in every turn.
const (
	maxListed      = 500
	maxOffered     = 64
	maxDescription = 1000
	maxSchema      = 16 << 10
)

type mcpServer struct {
	*server
	spec    configs.MCPServer
	session *sdk.ClientSession // as it was last started
	pipes   *pipes             // likewise
}

func (b *Box) newMCPServer(spec configs.MCPServer) *mcpServer {
	m := &mcpServer{spec: spec}
	m.server = &server{name: spec.Name, command: spec.Command, box: b, connect: m.connect}
	b.servers = append(b.servers, m.server)
	return m
}

// connect offers the server nothing: no roots, no sampling and no questions to a person.
func (m *mcpServer) connect(ctx context.Context, c *exec.Cmd, start func() error) (leave func(), err error) {
	p, err := startPiped(c, start)
	if err != nil {
		return nil, err
	}
	m.pipes = p
	go func(exited <-chan struct{}) {
		<-exited
		time.AfterFunc(stopGrace, func() { _ = p.Close() }) // a child that has left its group may hold the output open
	}(m.exited)
	client := sdk.NewClient(&sdk.Implementation{Name: configs.NativeProgram, Version: release.Version()}, &sdk.ClientOptions{
		Capabilities:   &sdk.ClientCapabilities{},
		MultiRoundTrip: &sdk.MultiRoundTripOptions{Disabled: true}, // which would send a write again
	})
	defer m.interrupt(ctx)()
	if m.session, err = client.Connect(ctx, p, nil); err != nil {
		return nil, err
	}
	return p.endInput, nil
}

// interrupt ends the input when ctx ends, until stop is called. The session would wait for ever to write to a server that does not read.
func (m *mcpServer) interrupt(ctx context.Context) (stop func() bool) {
	return context.AfterFunc(ctx, m.pipes.endInput)
}

// askServers adds the tools of those servers that are wanted, and have not been asked. The agent works on without one that fails.
func (b *Box) askServers(ctx context.Context, wanted func(name string) bool) {
	b.unasked = slices.DeleteFunc(b.unasked, func(m *mcpServer) bool {
		if !wanted(m.name) {
			return false
		}
		ctx, cancel := context.WithTimeout(ctx, b.job.Spec.Native.Tools.Timeout.Duration())
		defer cancel()
		if err := m.use(ctx, func() error { return m.list(ctx, b) }); err != nil {
			b.broken[m.name] = fmt.Errorf("the tools of %s are not available: %.300s", m.name, formula.Text(b.clean(err.Error())))
			fmt.Fprintln(b.log, term.Line(b.broken[m.name].Error()))
		}
		return true
	})
}

var notInAName = regexp.MustCompile(`[^a-z0-9_]`)

func (m *mcpServer) list(ctx context.Context, b *Box) error {
	defer m.interrupt(ctx)()
	listed, before := 0, len(b.tools)
	for t, err := range m.session.Tools(ctx, nil) {
		if listed++; err != nil || listed > maxListed || len(b.tools)-before == maxOffered {
			return err
		}
		name := m.name + "_" + notInAName.ReplaceAllString(strings.ToLower(t.Name), "_")
		schema, _ := formula.Encode(b.clean(t.InputSchema)) // it came as JSON
		if t.InputSchema == nil {
			schema = []byte(`{"type": "object"}`)
		}
		if class := m.classOf(t.Name); class != "" && len(schema) <= maxSchema && len(name) < 64 && !slices.Contains(configs.BuiltinTools(), name) {
			b.add(Tool{
				Tool: model.Tool{Name: name, Description: fmt.Sprintf("%.*s", maxDescription, formula.Text(b.clean(t.Description))), Schema: schema}, Class: class, outside: true,
				run: func(ctx context.Context, c Call) (output formula.Value, err error) {
					err = m.use(ctx, func() error {
						output, err = m.call(ctx, t.Name, c.Arguments)
						return err
					})
					return output, err
				},
			})
		}
	}
	return nil
}

// classOf goes by the spec, and never by what the server says of itself. The longest pattern that matches decides, and in a tie it writes.
func (m *mcpServer) classOf(name string) configs.ToolClass {
	longest := func(patterns []string) (n int) {
		for _, pattern := range patterns {
			if matched, _ := path.Match(pattern, name); matched { // the configuration has no malformed pattern
				n = max(n, 1+len(strings.ReplaceAll(pattern, "*", "")))
			}
		}
		return n
	}
	if read, write := longest(m.spec.Read), longest(m.spec.Write); read > write {
		return configs.ReadTool
	} else if write > 0 {
		return configs.WriteTool
	}
	return ""
}

func (m *mcpServer) call(ctx context.Context, name string, arguments json.RawMessage) (formula.Value, error) {
	defer m.interrupt(ctx)()
	before := m.pipes.given()
	result, err := m.session.CallTool(ctx, &sdk.CallToolParams{Name: name, Arguments: arguments})
	if ctx.Err() != nil {
		m.pipes.endInput() // which may not have finished
	}
	switch refusal, refused := errors.AsType[*jsonrpc.Error](err); {
	case err != nil && m.pipes.given() <= before:
		return nil, notDone{noConnection{fmt.Errorf("the tool server %s did not read the call: %w", m.name, cmp.Or(ctx.Err(), err))}}
	case refused && (refusal.Code == jsonrpc.CodeInvalidParams || refusal.Code == jsonrpc.CodeMethodNotFound):
		return nil, notDone{err}
	case err != nil:
		return nil, err
	case result.NeedsInput() || result.InputRequests != nil:
		return nil, fmt.Errorf("%s asks for more input, which Rig does not give", name)
	}
	var parts []string
	for _, content := range result.Content {
		if text, isText := content.(*sdk.TextContent); isText {
			parts = append(parts, text.Text)
		} else if embedded, ok := content.(*sdk.EmbeddedResource); ok && embedded.Resource != nil && embedded.Resource.Text != "" {
			parts = append(parts, embedded.Resource.Text)
		} else {
			parts = append(parts, "[content that is not text]")
		}
	}
	if text := strings.Join(parts, "\n"); result.IsError {
		return nil, notDone{errors.New(cmp.Or(text, name+" failed"))}
	} else if result.StructuredContent == nil {
		return parsed(text), nil
	}
	return result.StructuredContent, nil
}
