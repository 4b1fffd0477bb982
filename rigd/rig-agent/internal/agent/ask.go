package agent

import (
	"context"
	"crypto/sha256"
	"fmt"
	"regexp"
	"strings"

	"github.com/rig/rig/configs"
	"github.com/rig/rig/internal/formula"
	"github.com/rig/rig/internal/model"
	"github.com/rig/rig/rigd/rig-agent/internal/transcript"
)

// answered is the step of one call of a model.
type answered struct {
	model.Reply
	Model  string `json:"model"`
	Tokens int64  `json:"tokens"`
	Asked  string `json:"asked"` // the digest of the messages, by which a replay knows that it has come the same way
}

// thinking is what some local models put before their answer.
var thinking = regexp.MustCompile(`(?s)\A\s*<think>.*?</think>`)

// ask calls a model as one step. offer is called only if the step is taken now, and may be nil.
func (a *agent) ask(ctx context.Context, key string, role configs.Role, messages []model.Message, offer func() []model.Tool) (model.Reply, error) {
	if a.tokens >= int64(a.Loop.MaxTokens) {
		if err := a.fail(ctx, key+"/tokens", "it has used %d tokens, and loop.max_tokens is %d", a.tokens, a.Loop.MaxTokens); err != nil {
			return model.Reply{}, err
		}
	}
	text, _ := formula.Encode(messages) // plain data always marshals
	asked := fmt.Sprintf("%.8x", sha256.Sum256(text))
	step, err := transcript.Step(ctx, a.steps, key, func() (step answered, err error) {
		request := model.Request{Messages: messages, MaxTokens: a.Loop.ReplyTokens}
		if offer != nil {
			request.Tools = offer()
		}
		step.Reply, step.Model, step.Tokens, err = a.meter.complete(ctx, role, request)
		step.Asked, step.Text = asked, strings.TrimSpace(thinking.ReplaceAllString(step.Text, ""))
		return step, err
	})
	if a.tokens += step.Tokens; err == nil && a.steps.Replaying() && step.Asked != asked {
		err = fmt.Errorf("at %s the model was asked something else than the steps before it lead to", key)
	}
	return step.Reply, err
}

// sizeOf counts what a model has to read of some messages.
func sizeOf(messages ...model.Message) (bytes int) {
	const framing = 16
	for _, m := range messages {
		bytes += framing + len(m.Text)
		for _, c := range m.Calls {
			bytes += framing + len(c.Name) + len(c.Arguments)
		}
	}
	return bytes
}

// jsonIn returns the object or the list in an answer, which models like to wrap in a fence or in words. It is nil if there is none.
func jsonIn(text string) formula.Value {
	if at := strings.IndexAny(text, "{["); at >= 0 {
		return formula.Decode([]byte(text[at:]))
	}
	return formula.Decode([]byte(text))
}

// cut returns at most n bytes from the start of a text.
func cut(text string, n int) string {
	if len(text) <= n {
		return text
	}
	return strings.ToValidUTF8(text[:max(0, n-len("…"))], "") + "…"
}
