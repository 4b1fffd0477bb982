package agentcli

import (
	"cmp"
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"
)

// longestRetry is the longest pause after a rate limit that a run sits out.
const longestRetry = 20 * time.Second

type claudeEvent struct {
	Type, Subtype, Model, Error string
	Session                     string `json:"session_id"`
	Message                     claudeMessage

	// Of type system.
	Servers      []struct{ Name, Status string } `json:"mcp_servers"`
	Tasks        []claudeTask
	ErrorStatus  int     `json:"error_status"`
	RetryDelayMS float64 `json:"retry_delay_ms"`

	// Of type stream_event.
	MessageID string `json:"api_message_id"`
	Event     struct {
		Message claudeMessage
		Usage   *claudeUsage
	}

	// Of type rate_limit_event.
	Limit struct {
		Status   string
		ResetsAt int64
	} `json:"rate_limit_info"`

	// Of type control_request.
	RequestID string `json:"request_id"`
	Request   struct {
		Subtype  string
		ToolName string `json:"tool_name"`
		Input    json.RawMessage
	}

	// Of type result.
	IsError   bool `json:"is_error"`
	Result    string
	Errors    []string
	APIStatus int `json:"api_error_status"`
	claudeBill
}

type claudeTask struct {
	Type string `json:"task_type"`
}

type claudeMessage struct {
	ID      string
	Usage   *claudeUsage
	Content []struct {
		Type, Text, ID, Name string
		Input, Content       json.RawMessage
		ToolUseID            string `json:"tool_use_id"`
		IsError              bool   `json:"is_error"`
	}
}

func (c *claude) event(line []byte) bool {
	e, ok := decode[claudeEvent](line)
	if !ok {
		return false
	}
	switch e.Type {
	case "system":
		c.system(e)
	case "stream_event":
		c.served()
		c.spend.observe(cmp.Or(e.Event.Message.ID, e.MessageID), cmp.Or(e.Event.Message.Usage, e.Event.Usage))
	case "assistant":
		c.assistant(e)
	case "user":
		c.toolResults(e.Message)
	case "rate_limit_event":
		if e.Limit.Status == "rejected" {
			c.RetryAt = plausible(time.Unix(e.Limit.ResetsAt, 0))
		}
	case "control_request":
		c.control(e)
	case "control_cancel_request":
		c.approvals.withdraw(e.RequestID)
	case "result":
		c.finish(e)
		var verdict struct { // the two fields that cannot be done without
			IsError bool `json:"is_error"`
			Result  string
		}
		if err := json.Unmarshal(line, &verdict); err != nil && c.result.class == Succeeded {
			c.result, c.background = outcome{Failed, "cannot read the result: " + err.Error()}, false
		}
	}
	c.Tokens, c.CostUSD = c.spend.total()
	return true
}

// plausible drops a time in some other unit, which could hold an account for ever.
func plausible(retryAt time.Time) time.Time {
	if retryAt.Unix() <= 0 || retryAt.Unix() > time.Now().AddDate(1, 0, 1).Unix() { // as seconds, since a time this far off can wrap
		return time.Time{}
	}
	return retryAt
}

func (c *claude) system(e claudeEvent) {
	switch e.Subtype {
	case "init": // also of each turn that the end of a background task begins
		c.Session, c.Model, c.result, c.returning = e.Session, e.Model, outcome{}, false
		c.log.note("session", e.Session+" "+e.Model)
		for _, server := range e.Servers {
			if server.Status != "connected" {
				c.log.note("warning", fmt.Sprintf("the MCP server %s is not connected: %s", server.Name, server.Status))
			}
		}
	case "background_tasks_changed":
		// A command or a monitor in the background is not waited for: it may never end.
		working := slices.ContainsFunc(e.Tasks, func(t claudeTask) bool {
			return strings.HasSuffix(t.Type, "_agent") || strings.HasSuffix(t.Type, "_workflow")
		})
		c.returning = c.returning || c.background && !working
		c.background, c.delegated = working, c.delegated || working
	case "api_retry":
		class, reason := claudeClass(e.Error, e.ErrorStatus), "the model's API failed: "+e.Error
		if e.ErrorStatus != 0 {
			reason = fmt.Sprintf("the model's API answered %d: %s", e.ErrorStatus, e.Error)
		}
		c.log.note("retry", reason)
		c.refused(class, reason)
		if delay := time.Duration(e.RetryDelayMS) * time.Millisecond; class == RateLimited && delay > longestRetry && !c.finished() {
			c.RetryAt = cmp.Or(c.RetryAt, plausible(time.Now().Add(delay)))
			c.end(class, reason)
		}
	}
}

func (c *claude) assistant(e claudeEvent) {
	if c.apiError = e.Error; e.Error != "" {
		return // it is the CLI's own text, which the result repeats
	}
	c.served()
	c.spend.observe(e.Message.ID, e.Message.Usage)
	for _, block := range e.Message.Content {
		switch block.Type {
		case "text":
			c.log.say(block.Text)
		case "tool_use":
			c.log.note("tool", block.Name+" "+string(block.Input))
			// The other tools are quick, or are subagents, which can stall as their parent can.
			if remote := strings.HasPrefix(block.Name, "mcp__") || block.Name == "TaskOutput"; remote || block.Name == "Bash" {
				c.called(block.ID, remote)
			}
		}
	}
}

func (c *claude) toolResults(m claudeMessage) {
	for _, block := range m.Content {
		if block.Type != "tool_result" {
			continue
		}
		delete(c.calls, block.ToolUseID)
		if block.IsError {
			c.log.note("tool failed", contentText(block.Content))
		} else {
			c.log.note("result", contentText(block.Content))
		}
	}
}

// contentText reads a tool's result, which is a string or a list of blocks.
func contentText(content json.RawMessage) (text string) {
	if json.Unmarshal(content, &text) == nil {
		return text
	}
	var blocks []struct{ Type, Text string }
	_ = json.Unmarshal(content, &blocks) // what cannot be read is not logged
	words := make([]string, len(blocks))
	for i, block := range blocks {
		words[i] = cmp.Or(block.Text, "("+block.Type+")")
	}
	return strings.Join(words, " ")
}

// finish goes by the result's fields, never by the words of its text.
func (c *claude) finish(e claudeEvent) {
	c.spend.settle(e.claudeBill, c.job.Session != "")
	reason := cmp.Or(strings.Join(e.Errors, "; "), e.Result, e.Subtype, "the result names no cause")
	switch {
	case e.Subtype == "success" && !e.IsError:
		c.result, c.answer = outcome{class: Succeeded}, e.Result
	case e.Subtype == "error_max_budget_usd":
		c.result = outcome{OverBudget, reason}
	default:
		c.result = outcome{claudeClass(c.apiError, e.APIStatus), reason}
		c.ResumeFailed = c.job.Session != "" && c.Session == "" && c.result.class == Failed && c.Class == ""
	}
	if c.result.class != Succeeded {
		c.background = false
	}
	// A subagent's end can begin another turn, whose prompts need an answer.
	if !c.delegated {
		c.to.close()
	}
}

func claudeClass(kind string, status int) string {
	switch {
	case kind == "rate_limit" || kind == "billing_error" || status == http.StatusTooManyRequests:
		return RateLimited
	case kind == "authentication_failed" || status == http.StatusUnauthorized:
		return NeedsLogin
	}
	return Failed
}
