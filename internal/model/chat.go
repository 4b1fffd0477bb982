package model

import (
	"context"
	"errors"
	"strings"

	openai "github.com/sashabaranov/go-openai"
)

// Chat returns the model's reply. One that is declined, empty or cut off is an error.
// It sets no temperature, since some models accept only their own.
func (e Endpoint) Chat(ctx context.Context, system, user string) (string, error) {
	var text string
	var reply openai.ChatCompletionResponse
	err := e.call(ctx, func(ctx context.Context, client *openai.Client) (err error) {
		reply, err = client.CreateChatCompletion(ctx, openai.ChatCompletionRequest{
			Model:    e.Name,
			Messages: []openai.ChatCompletionMessage{{Role: openai.ChatMessageRoleSystem, Content: system}, {Role: openai.ChatMessageRoleUser, Content: user}},
		})
		return err
	})
	if err == nil {
		text, err = textOf(reply)
	}
	if err != nil {
		return "", e.failed("chat", err)
	}
	return text, nil
}

func textOf(reply openai.ChatCompletionResponse) (string, error) {
	if len(reply.Choices) == 0 {
		return "", errors.New("the reply holds no message")
	}
	choice := reply.Choices[0]
	switch {
	case choice.Message.Refusal != "", choice.FinishReason == "content_filter":
		return "", errors.New("the model declined to answer")
	case choice.FinishReason == "length":
		return "", errors.New("the reply was cut off; raise the model's context or output limit")
	case strings.TrimSpace(choice.Message.Content) == "":
		return "", errors.New("the reply holds no text")
	}
	return choice.Message.Content, nil
}
