package integration

import (
	"bufio"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"os/exec"
	"slices"
	"testing"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/rig/rig/rigd/client"
)

// tools is the official client, connected to a host.
type tools struct {
	t *testing.T
	*mcp.ClientSession
}

type bearing struct {
	http.RoundTripper
	token string
}

func (b bearing) RoundTrip(r *http.Request) (*http.Response, error) {
	r = r.Clone(r.Context())
	r.Header.Set("Authorization", "Bearer "+b.token)
	r.Close = true
	return b.RoundTripper.RoundTrip(r)
}

func (h *host) tokenOf(entity string) string { return h.token(client.NewToken{Entity: entity}).Token }

func (h *host) overHTTP(token string) tools {
	return h.connect(&mcp.StreamableClientTransport{Endpoint: h.url + "/mcp", HTTPClient: &http.Client{Transport: bearing{h.transport(), token}}})
}

func (h *host) overStdio(token string) tools {
	return h.connect(&mcp.CommandTransport{Command: h.mcpCommand(h.url, token)})
}

func (h *host) mcpCommand(url, token string) *exec.Cmd {
	c := h.command("rigctl", "mcp")
	c.Env = slices.Concat(c.Env, []string{"RIG_URL=" + url, "RIG_TOKEN=" + token})
	return c
}

func (h *host) connect(transport mcp.Transport) tools {
	h.t.Helper()
	session := got(mcp.NewClient(&mcp.Implementation{Name: "test"}, nil).Connect(h.t.Context(), transport, nil)).must(h.t)
	h.t.Cleanup(func() { _ = session.Close() })
	return tools{h.t, session}
}

func (c tools) try(tool, arguments string) (text string, failed bool) {
	c.t.Helper()
	answer := got(c.CallTool(c.t.Context(), &mcp.CallToolParams{Name: tool, Arguments: json.RawMessage(arguments)})).must(c.t)
	first, ok := answer.Content[0].(*mcp.TextContent)
	if !ok {
		c.t.Fatalf("%s answered with %T", tool, answer.Content[0])
	}
	return first.Text, answer.IsError
}

// call returns a tool's result. Each %q in its arguments stands for one of the values.
func (c tools) call(tool, arguments string, values ...any) string {
	c.t.Helper()
	text, failed := c.try(tool, fmt.Sprintf(arguments, values...))
	if failed {
		c.t.Fatalf("%s %.200s: %s", tool, arguments, text)
	}
	return text
}

// id returns the id in a tool's result.
func (c tools) id(tool, arguments string, values ...any) string {
	c.t.Helper()
	return decode[client.Created](c.t, []byte(c.call(tool, arguments, values...))).ID
}

func (c tools) refuses(tool, arguments string, parts ...string) {
	c.t.Helper()
	text, failed := c.try(tool, arguments)
	if !failed {
		c.t.Fatalf("%s %s was not refused: %s", tool, arguments, text)
	}
	contains(c.t, text, parts...)
}

// rpc posts one message as a client of an older protocol does.
func (h *host) rpc(token, message string, headers ...string) response {
	return h.send(token, "POST /mcp", message, append([]string{"Content-Type", "application/json", "Accept", "application/json, text/event-stream"}, headers...)...)
}

func toolCall(id int, tool, arguments string) string {
	return fmt.Sprintf(`{"jsonrpc": "2.0", "id": %d, "method": "tools/call", "params": {"name": %q, "arguments": %s}}`, id, tool, arguments)
}

func cancellation(id int) string {
	return fmt.Sprintf(`{"jsonrpc": "2.0", "method": "notifications/cancelled", "params": {"requestId": %d}}`, id)
}

// pipe is rigctl mcp, spoken to line by line.
type pipe struct {
	t       *testing.T
	command *exec.Cmd
	in      io.WriteCloser
	out     *bufio.Reader
}

func (h *host) pipe(url, token string) pipe {
	c := h.mcpCommand(url, token)
	p := pipe{h.t, c, got(c.StdinPipe()).must(h.t), bufio.NewReader(got(c.StdoutPipe()).must(h.t))}
	check(h.t, c.Start())
	limit := time.AfterFunc(patience, func() { _ = c.Process.Kill() })
	h.t.Cleanup(func() {
		limit.Stop()
		_ = c.Process.Kill()
		_ = c.Wait()
	})
	return p
}

func (p pipe) say(line string) {
	p.t.Helper()
	got(io.WriteString(p.in, line+"\n")).must(p.t)
}

func (p pipe) hear() string {
	p.t.Helper()
	return got(p.out.ReadString('\n')).must(p.t)
}

// end closes the input, and returns what was still to be said.
func (p pipe) end() string {
	p.t.Helper()
	check(p.t, p.in.Close())
	rest := got(io.ReadAll(p.out)).must(p.t)
	check(p.t, p.command.Wait())
	return string(rest)
}
