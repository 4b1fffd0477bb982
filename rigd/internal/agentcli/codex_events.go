package agentcli

import (
	"cmp"
	"encoding/json"
	"fmt"
	"regexp"
	"strings"
	"time"
)

type codexEvent struct {
	Type, Message string
	Thread        string `json:"thread_id"`
	Error         struct{ Message string }
	Usage         *codexUsage // of the whole session
	Item          codexItem
}

type codexItem struct {
	ID, Type, Text, Message, Status string
	Command, Server, Tool, Query    string
	Output                          string `json:"aggregated_output"`
	ExitCode                        int    `json:"exit_code"`
	Arguments                       json.RawMessage
	Result                          struct{ Content json.RawMessage }
	Error                           struct{ Message string }
	Changes                         []struct{ Path, Kind string }
}

func (c *codex) event(line []byte) bool {
	e, ok := decode[codexEvent](line)
	if !ok {
		return false
	}
	switch e.Type {
	case "thread.started":
		// Given a session that it takes for a name, Codex starts afresh without a word.
		if c.job.Session != "" && e.Thread != c.job.Session {
			c.ResumeFailed = true
			c.end(Failed, "codex does not know the session "+c.job.Session)
			break
		}
		c.Session = e.Thread
		c.log.note("session", e.Thread)
	case "item.started":
		c.itemStarted(e.Item)
	case "item.completed":
		c.itemCompleted(e.Item)
	case "error":
		c.log.note("error", e.Message)
		c.RetryAt = codexRetryAt(e.Message, time.Now())
		c.refused(codexClass(e.Message), e.Message)
	case "turn.failed":
		c.result = outcome{codexClass(e.Error.Message), cmp.Or(e.Error.Message, "the turn failed, and names no cause")}
		c.RetryAt = codexRetryAt(e.Error.Message, time.Now())
	case "turn.completed":
		if c.result = (outcome{class: Succeeded}); e.Usage != nil {
			c.used(*e.Usage)
		}
	}
	return true
}

func (c *codex) itemStarted(item codexItem) {
	c.served()
	// What it said before a tool call was no answer.
	switch c.acted = true; item.Type {
	case "command_execution":
		c.answer = ""
		c.called(item.ID, false)
		c.log.note("tool", item.Command)
	case "mcp_tool_call":
		c.answer = ""
		c.called(item.ID, true)
		c.log.note("tool", fmt.Sprintf("%s.%s %s", item.Server, item.Tool, item.Arguments))
	}
}

func (c *codex) itemCompleted(item codexItem) {
	if item.Type == "error" {
		c.log.note("warning", item.Message) // the turn goes on
		return
	}
	c.served()
	delete(c.calls, item.ID)
	label := "result"
	if item.Status == "failed" || item.Status == "declined" {
		label = "tool failed"
	}
	switch c.acted = true; item.Type {
	case "agent_message":
		c.answer = item.Text
		c.log.say(item.Text)
	case "command_execution":
		c.log.note(label, fmt.Sprintf("exit %d: %s", item.ExitCode, item.Output))
	case "mcp_tool_call":
		c.log.note(label, cmp.Or(item.Error.Message, contentText(item.Result.Content)))
	case "file_change":
		for _, change := range item.Changes {
			c.log.note(label, change.Kind+" "+change.Path)
		}
	case "web_search":
		c.log.note("tool", "search "+item.Query)
	}
}

// Codex gives its errors only as words. These never see the model's own.
var (
	codexLimit = regexp.MustCompile(`(?i)status:? 429\b|usage limit|\brate.limit|quota exceeded|out of credits`)
	codexLogin = regexp.MustCompile(`(?i)status:? 401\b|missing environment variable|(sign|log) in again|not logged in|token could not be refreshed`)
	codexRetry = regexp.MustCompile(`(?i)try again at (?:(\w+ \d+)\w*(, \d{4} ))?(\d+:\d\d [AP]M)`)
)

func codexClass(message string) string {
	switch {
	case codexLogin.MatchString(message):
		return NeedsLogin
	case codexLimit.MatchString(message):
		return RateLimited
	}
	return Failed
}

// codexRetryAt reads a local time, whose date is left out if it is today's and whose seconds are dropped.
func codexRetryAt(message string, now time.Time) time.Time {
	found := codexRetry.FindStringSubmatch(message)
	if found == nil {
		return time.Time{}
	}
	day := cmp.Or(found[1]+found[2], now.Format("Jan 2, 2006 "))
	at, err := time.ParseInLocation("Jan 2, 2006 3:04 PM", day+strings.ToUpper(found[3]), now.Location())
	if err != nil {
		return time.Time{}
	}
	return plausible(at.Add(time.Minute))
}
