package model

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"strings"

	openai "github.com/sashabaranov/go-openai"
)

// The roles of a message.
const (
	System    = openai.ChatMessageRoleSystem
	User      = openai.ChatMessageRoleUser
	Assistant = openai.ChatMessageRoleAssistant
	Result    = openai.ChatMessageRoleTool
)

// Message is one turn of a conversation.
type Message struct {
	Role, Text string
	Calls      []Call // of the assistant
	CallID     string // that a result answers
}

// Call is a model's wish that a tool be called. Any part of it may be nonsense.
type Call struct {
	ID        string `json:"id"`
	Name      string `json:"name"`
	Arguments string `json:"arguments"`
}

// Tool is what a model is told of one.
type Tool struct {
	Name, Description string
	Schema            json.RawMessage
}

// Request asks for the next message. It sets no temperature, since some models accept only their own.
type Request struct {
	Messages  []Message
	Tools     []Tool
	MaxTokens int // of the reply; zero leaves it to the endpoint
}

// Reply is a model's next message.
type Reply struct {
	Text     string `json:"text,omitempty"`
	Calls    []Call `json:"calls,omitempty"`
	Declined bool   `json:"declined,omitempty"`
	CutOff   bool   `json:"cut_off,omitempty"`
	Usage    *Usage `json:"usage,omitempty"` // nil if the endpoint does not say
}

// Usage counts the tokens of one call. Input excludes the cached ones.
type Usage struct {
	Input       int64 `json:"input"`
	CachedInput int64 `json:"cached_input,omitempty"`
	Output      int64 `json:"output"`
}

// Complete returns the model's next message.
func (e Endpoint) Complete(ctx context.Context, r Request) (Reply, error) {
	var response openai.ChatCompletionResponse
	err := e.call(ctx, func(ctx context.Context, client *openai.Client) (err error) {
		response, err = client.CreateChatCompletion(ctx, e.wire(r))
		return err
	})
	if err == nil && len(response.Choices) == 0 {
		err = errors.New("the reply holds no message")
	} else if s, ok := errors.AsType[status](err); ok && s == http.StatusBadRequest && len(r.Tools) > 0 {
		err = fmt.Errorf("%w, or the model may take no tools", err)
	}
	if err != nil {
		return Reply{}, e.failed("chat", err)
	}
	choice := response.Choices[0]
	reply := Reply{
		Text: choice.Message.Content, Usage: usageOf(response.Usage), CutOff: choice.FinishReason == openai.FinishReasonLength,
		Declined: choice.Message.Refusal != "" || choice.FinishReason == openai.FinishReasonContentFilter,
	}
	for _, part := range choice.Message.MultiContent {
		reply.Text += part.Text
	}
	for _, call := range choice.Message.ToolCalls {
		reply.Calls = append(reply.Calls, Call{call.ID, call.Function.Name, call.Function.Arguments})
	}
	return reply, nil
}

//nolint:staticcheck // MaxTokens is the only name that local servers all know
func (e Endpoint) wire(r Request) openai.ChatCompletionRequest {
	out := openai.ChatCompletionRequest{Model: e.Name, MaxTokens: r.MaxTokens}
	if openai.NewReasoningValidator().Validate(out) != nil { // these models take only the newer name
		out.MaxTokens, out.MaxCompletionTokens = 0, r.MaxTokens
	}
	for _, m := range r.Messages {
		message := openai.ChatCompletionMessage{Role: m.Role, Content: m.Text, ToolCallID: m.CallID}
		for _, call := range m.Calls {
			message.ToolCalls = append(message.ToolCalls,
				openai.ToolCall{ID: call.ID, Type: openai.ToolTypeFunction, Function: openai.FunctionCall{Name: call.Name, Arguments: call.Arguments}})
		}
		out.Messages = append(out.Messages, message)
	}
	for _, t := range r.Tools {
		out.Tools = append(out.Tools, openai.Tool{Type: openai.ToolTypeFunction, Function: &openai.FunctionDefinition{Name: t.Name, Description: t.Description, Parameters: t.Schema}})
	}
	return out
}

func usageOf(u openai.Usage) *Usage {
	const believable = 1 << 32
	if u.PromptTokens <= 0 || u.CompletionTokens < 0 || max(u.PromptTokens, u.CompletionTokens) > believable {
		return nil
	}
	var cached int
	if u.PromptTokensDetails != nil {
		cached = min(max(u.PromptTokensDetails.CachedTokens, 0), u.PromptTokens)
	}
	return &Usage{int64(u.PromptTokens - cached), int64(cached), int64(u.CompletionTokens)}
}

// Ask returns a request for one answer, with no tools.
func Ask(system, user string) Request {
	return Request{Messages: []Message{{Role: System, Text: system}, {Role: User, Text: user}}}
}

// Flaw says why a reply is no answer, or returns nil.
func (r Reply) Flaw() error {
	switch {
	case r.Declined:
		return errors.New("the model declined to answer")
	case r.CutOff:
		return errors.New("the reply was cut off; raise the model's context or output limit")
	case strings.TrimSpace(r.Text) == "":
		return errors.New("the reply holds no text")
	}
	return nil
}
