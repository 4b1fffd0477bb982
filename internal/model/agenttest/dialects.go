package agenttest

import (
	"cmp"
	"encoding/json"
	"fmt"
	"io"
)

// messages writes a reply as Anthropic's Messages API streams it.
func messages(w io.Writer, id, model string, reply Reply) {
	tool, input := reply.Tool, cmp.Or(reply.Input, "{}")
	if reply.Shell != "" {
		tool, input = "Bash", `{"command":`+quote(reply.Shell)+`}`
	} else if reply.RigTool != "" {
		tool = "mcp__rig__" + reply.RigTool
	}
	block, delta, stop := `{"type":"text","text":""}`, `{"type":"text_delta","text":`+quote(reply.Text)+`}`, "end_turn"
	if tool != "" {
		block = fmt.Sprintf(`{"type":"tool_use","id":"toolu_%s","name":%s,"input":{}}`, id, quote(tool))
		delta, stop = `{"type":"input_json_delta","partial_json":`+quote(input)+`}`, "tool_use"
	}
	event(w, "message_start", `,"message":{"id":"msg_%s","type":"message","role":"assistant","model":%s,"content":[],`+
		`"usage":{"input_tokens":%d,"cache_read_input_tokens":%d,"cache_creation_input_tokens":0,"output_tokens":1}}`,
		id, quote(model), InputTokens, CachedTokens)
	event(w, "content_block_start", `,"index":0,"content_block":%s`, block)
	event(w, "content_block_delta", `,"index":0,"delta":%s`, delta)
	event(w, "content_block_stop", `,"index":0`)
	event(w, "message_delta", `,"delta":{"stop_reason":%q},"usage":{"output_tokens":%d}`, stop, OutputTokens)
	event(w, "message_stop", "")
}

// responses writes a reply as OpenAI's Responses API streams it.
func responses(w io.Writer, id, _ string, reply Reply) {
	tool, input, namespace := reply.Tool, cmp.Or(reply.Input, "{}"), ""
	if reply.Shell != "" {
		tool, input = "exec_command", `{"cmd":`+quote(reply.Shell)+`,"login":false,"yield_time_ms":30000}`
	} else if reply.RigTool != "" {
		tool, namespace = reply.RigTool, `"namespace":"mcp__rig",`
	}
	item := fmt.Sprintf(`{"type":"message","id":"msg_%s","role":"assistant","content":[{"type":"output_text","text":%s}]}`, id, quote(reply.Text))
	if tool != "" {
		item = fmt.Sprintf(`{"type":"function_call","call_id":"call_%s",%s"name":%s,"arguments":%s}`, id, namespace, quote(tool), quote(input))
	}
	event(w, "response.created", `,"response":{"id":"resp_%s"}`, id)
	event(w, "response.output_item.done", `,"output_index":0,"item":%s`, item)
	event(w, "response.completed", `,"response":{"id":"resp_%s","usage":{"input_tokens":%d,"input_tokens_details":{"cached_tokens":%d},`+
		`"output_tokens":%d,"output_tokens_details":{"reasoning_tokens":0},"total_tokens":%d}}`,
		id, InputTokens+CachedTokens, CachedTokens, OutputTokens, InputTokens+CachedTokens+OutputTokens)
}

func event(w io.Writer, kind, members string, values ...any) {
	fmt.Fprintf(w, "event: %s\ndata: {\"type\":%q%s}\n\n", kind, kind, fmt.Sprintf(members, values...))
}

func quote(text string) string {
	quoted, _ := json.Marshal(text) // cannot fail for a string
	return string(quoted)
}
