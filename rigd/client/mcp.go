package client

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"net/http"
)

// MCP sends one JSON-RPC message to the daemon's MCP endpoint, with the headers that its version of the
// protocol asks for, and returns the messages that answer it. Like any write it is retried under one key.
func (c *Client) MCP(ctx context.Context, message []byte, header http.Header) (answers []json.RawMessage, err error) {
	r := request{method: http.MethodPost, path: "/mcp", content: message, rpc: http.Header{
		"Accept": {"application/json, text/event-stream"}, "Content-Type": {"application/json"},
	}}
	maps.Copy(r.rpc, header)
	err = c.do(ctx, r, func(body io.Reader) error {
		text, err := io.ReadAll(body)
		if err != nil {
			return unreachable{err}
		} else if json.Valid(text) {
			answers = append(answers, bytes.TrimSpace(text))
			return nil
		}
		for line := range bytes.Lines(text) {
			if data, ok := bytes.CutPrefix(line, []byte("data: ")); ok && json.Valid(data) {
				answers = append(answers, bytes.TrimSpace(data))
			}
		}
		if len(text) > 0 && answers == nil {
			return fmt.Errorf("%s did not answer as a Rig daemon does; check the URL", c.shown)
		}
		return nil
	})
	if err != nil && StatusOf(err) == 0 {
		err = fmt.Errorf("%w; the outcome is unknown, so look before you repeat a write", err)
	}
	return answers, err
}
