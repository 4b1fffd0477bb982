package agentcli

import (
	"cmp"
	"fmt"
	"path"
	"slices"
	"strings"
)

const (
	codexMCP = `mcp_servers.rig={url=%s,bearer_token_env_var="RIG_TOKEN",default_tools_approval_mode="approve"}`
	// Codex leaves a server that is slow to start out of the turn. To mark it as
	// required instead would fail every run that starts while rigd is down.
	codexMCPGrace = "mcp_optional_startup_grace_ms=10000"
)

// codex speaks the events of "codex exec --json".
type codex struct {
	*turn
	job Job

	rollout rollout
	earlier *codexUsage // of the session's earlier runs; nil: unknown
	total   *codexUsage // of the session, once this run has added to it
	acted   bool        // the model has answered at least once
}

// newCodex must come before the CLI starts, while the rollout holds only the earlier runs.
func newCodex(t *turn, job Job) *codex {
	c := &codex{turn: t, job: job, earlier: &codexUsage{}}
	if job.Session != "" {
		c.rollout.read(job.Session)
		if c.earlier = c.rollout.total; c.earlier == nil && c.rollout.path != "" && !c.rollout.answered {
			c.earlier = &codexUsage{}
		}
	}
	return c
}

func (c *codex) command(rig string) []string {
	args := withExec(c.job.program())
	args = append(args, "--json")
	if !slices.Contains(args, "--skip-git-repo-check") { // a repeat is an error
		args = append(args, "--skip-git-repo-check")
	}
	if rig != "" {
		args = append(args, "-c", fmt.Sprintf(codexMCP, quote(rig+"/mcp")), "-c", codexMCPGrace)
	}
	if c.job.ownChecks() == "" {
		sandbox := "read-only"
		if c.job.autonomous() {
			sandbox = "workspace-write"
		}
		// It cannot ask anyone in this form, so what its sandbox forbids just fails.
		args = append(args, "--sandbox="+sandbox, "-c", `approval_policy="never"`)
	}
	if c.job.Model != "" {
		args = append(args, "--model="+c.job.Model)
	}
	if c.job.Session != "" {
		return append(args, "resume", "--", c.job.Session, "-")
	}
	return append(args, "-")
}

// withExec puts the subcommand before the user's own flags, some of which are
// only its own, and after any launcher such as npx.
func withExec(program []string) []string {
	if slices.Contains(program, "exec") {
		return program
	}
	at := slices.IndexFunc(program, func(word string) bool {
		return strings.HasPrefix(path.Base(word), "codex") && !strings.Contains(word, "=")
	})
	if at < 0 {
		return append(program, "exec")
	}
	return slices.Insert(program, at+1, "exec")
}

// begin closes stdin, since Codex does nothing until then.
func (c *codex) begin(to *input, prompt string) {
	to.send([]byte(prompt))
	to.close()
}

func (c *codex) interrupt() bool { return false }

func (c *codex) refresh() {
	if c.Session == "" {
		return
	}
	before := c.rollout.total
	c.rollout.read(c.Session)
	c.Model = cmp.Or(c.job.Model, c.rollout.model)
	if c.rollout.total != before {
		c.used(*c.rollout.total)
	}
}

func (c *codex) used(total codexUsage) {
	if c.total != nil && total.Input <= c.total.Input {
		return // the rollout can lag behind the events
	}
	c.total = &total
	if c.earlier != nil {
		c.Tokens = total.since(*c.earlier)
	}
}

func (c *codex) close() {
	c.refresh()
	if c.job.Session != "" && c.Session == "" && c.Class == Failed && strings.Contains(c.complaint, "thread/resume") {
		c.ResumeFailed = true
	}
	if refused := c.Class == RateLimited || c.Class == NeedsLogin; c.Tokens == nil && !c.acted && (refused || c.ResumeFailed) {
		c.Tokens = &Tokens{}
	}
}
