package stdio

import (
	"cmp"
	"encoding/json"
	"net/http"
	"strings"
)

// JSON-RPC's codes.
const (
	parseError     = -32700
	invalidRequest = -32600
	internalError  = -32603
)

// message is what the relay reads of a client's message. The daemon gets all of it, as it was written.
type message struct {
	ID     json.RawMessage `json:"id"`
	Method string          `json:"method"`
	Params struct {
		Name      string          `json:"name"`
		URI       string          `json:"uri"`
		RequestID json.RawMessage `json:"requestId"`
		Meta      struct {
			Version string `json:"io.modelcontextprotocol/protocolVersion"`
		} `json:"_meta"`
	} `json:"params"`
}

// parse returns a message, or the answer to a line that is none.
func parse(line []byte) (m message, refusal json.RawMessage) {
	if !json.Valid(line) {
		return m, rpcError(nil, parseError, "the line is not JSON; send one message on each line")
	}
	var response struct{ Result, Error json.RawMessage }
	if _ = json.Unmarshal(line, &m); m.Method != "" { // if its params are wrong, the daemon says how
		return m, nil
	} else if json.Unmarshal(line, &response) == nil && (response.Result != nil || response.Error != nil) {
		return m, nil
	}
	return m, rpcError(m.ID, invalidRequest, "the line is not a JSON-RPC message; send one object with a method, and no batch")
}

// header returns what the HTTP transport repeats of a message. From the protocol of 2026-07-28 on, each message names its own version.
func (m message) header(agreed string) http.Header {
	header := http.Header{}
	for name, value := range map[string]string{
		"Mcp-Protocol-Version": cmp.Or(m.Params.Meta.Version, agreed), "Mcp-Method": m.Method, "Mcp-Name": cmp.Or(m.Params.Name, m.Params.URI),
	} {
		// A header that cannot be sent would pass for a daemon that is away.
		if value != "" && !strings.ContainsFunc(value, func(r rune) bool { return r < ' ' || r > '~' }) {
			header.Set(name, value)
		}
	}
	return header
}

func agreedVersion(answer json.RawMessage) string {
	var initialized struct {
		Result struct{ ProtocolVersion string }
	}
	_ = json.Unmarshal(answer, &initialized) // a refusal settles none
	return initialized.Result.ProtocolVersion
}

type response struct {
	Version string          `json:"jsonrpc"`
	ID      json.RawMessage `json:"id"`
	Result  *toolError      `json:"result,omitempty"`
	Error   *wireError      `json:"error,omitempty"`
}

type wireError struct {
	Code    int    `json:"code"`
	Message string `json:"message"`
}

type toolError struct {
	Content    []text `json:"content"`
	IsError    bool   `json:"isError"`
	ResultType string `json:"resultType,omitempty"`
}

type text struct {
	Type string `json:"type"`
	Text string `json:"text"`
}

// failure answers a request that the daemon did not. A tool's failure is a result, so that the model sees it.
func (m message) failure(err error) json.RawMessage {
	if m.Method != "tools/call" {
		return rpcError(m.ID, internalError, err.Error())
	}
	failed := &toolError{Content: []text{{"text", err.Error()}}, IsError: true}
	if m.Params.Meta.Version != "" {
		failed.ResultType = "complete"
	}
	return response{ID: m.ID, Result: failed}.encode()
}

func rpcError(id json.RawMessage, code int, why string) json.RawMessage {
	return response{ID: id, Error: &wireError{code, why}}.encode()
}

func (r response) encode() json.RawMessage {
	r.Version = "2.0"
	line, _ := json.Marshal(r) // plain data always marshals
	return line
}
