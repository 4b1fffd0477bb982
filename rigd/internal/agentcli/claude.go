package agentcli

import (
	"encoding/json"
	"fmt"
	"strconv"

	"github.com/rig/rig/configs"
)

// claudeMCP names the token and not its value: Claude Code expands it from its own environment.
const claudeMCP = `{"mcpServers":{"rig":{"type":"http","url":%s,"headers":{"Authorization":"Bearer ${RIG_TOKEN}"}}}}`

// claude speaks Claude Code's stream-json, in both directions: its permission
// prompts come as events, and are answered on its stdin.
type claude struct {
	*turn
	job Job
	to  *input

	spend     claudeSpend
	apiError  string // of the last message that stood for one
	delegated bool   // a subagent has run in the background
}

func (c *claude) command(rig string) []string {
	args := append(c.job.program(), "--print", "--verbose", "--input-format=stream-json", "--output-format=stream-json",
		"--include-partial-messages", // a long answer is then no silence
		"--permission-prompt-tool=stdio",
		"--disallowedTools=AskUserQuestion") // nobody is at a terminal; questions go by mail
	if rig != "" {
		args = append(args, "--mcp-config="+fmt.Sprintf(claudeMCP, quote(rig+"/mcp")), "--allowedTools=mcp__rig")
	}
	switch {
	case c.job.Mode == configs.Observe:
		// Tools that are absent cannot be let in by an allow rule in the user's settings.
		args = append(args, "--permission-mode=dontAsk", "--tools=Read,Glob,Grep", "--strict-mcp-config")
	case c.job.Mode == configs.Propose:
		args = append(args, "--permission-mode=manual")
	case c.job.ownChecks() == "":
		args = append(args, "--permission-mode=acceptEdits")
	}
	if c.job.Model != "" {
		args = append(args, "--model="+c.job.Model)
	}
	if c.job.Session != "" {
		args = append(args, "--resume="+c.job.Session)
	}
	if c.job.MaxCostUSD > 0 {
		args = append(args, "--max-budget-usd="+strconv.FormatFloat(c.job.MaxCostUSD, 'f', -1, 64))
	}
	return args
}

// begin marks the prompt as composed by a program. Otherwise "@path" in anyone's
// mail would attach that file, and a leading "/" would run a command.
func (c *claude) begin(to *input, prompt string) {
	c.to = to
	c.send(`{"type":"user","client_composed":true,"message":{"role":"user","content":` + quote(prompt) + `}}`)
}

func (c *claude) refresh() {}

// interrupt is the only way to learn the cost of a turn that is cut short: on SIGTERM no result is printed.
func (c *claude) interrupt() bool {
	c.send(`{"type":"control_request","request_id":"stop","request":{"subtype":"interrupt"}}`)
	return c.Session != ""
}

func (c *claude) close() {}

// control answers a request of the CLI's, which would otherwise wait for ever.
func (c *claude) control(e claudeEvent) {
	id := quote(e.RequestID)
	if e.Request.Subtype != "can_use_tool" {
		c.send(`{"type":"control_response","response":{"subtype":"error","request_id":` + id + `,"error":"Rig does not answer this request"}}`)
		return
	}
	if c.approvals == nil {
		c.approvals = newApprovals(c.log)
	}
	c.approvals.ask(e.RequestID, e.Request.ToolName, e.Request.Input, func(denial error) {
		decision := `{"behavior":"allow","updatedInput":` + string(e.Request.Input) + `}`
		if denial != nil {
			decision = `{"behavior":"deny","message":` + quote(denial.Error()) + `}`
		}
		c.send(`{"type":"control_response","response":{"subtype":"success","request_id":` + id + `,"response":` + decision + `}}`)
	})
}

func (c *claude) send(message string) { c.to.send([]byte(message + "\n")) }

// quote writes a string as JSON, which TOML reads too.
func quote(text string) string {
	quoted, _ := json.Marshal(text) // cannot fail for a string
	return string(quoted)
}
