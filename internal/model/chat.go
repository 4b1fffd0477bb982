package model

import (
	"context"
	"errors"
	"strings"

	"github.com/openai/openai-go/v3"
	"github.com/openai/openai-go/v3/option"
)

// Chat returns the model's reply. One that is declined, empty or cut off is an error.
// It sets no temperature, since some models accept only their own.
func (e Endpoint) Chat(ctx context.Context, system, user string) (string, error) {
	var text string
	var reply *openai.ChatCompletion
	err := e.call(ctx, func(ctx context.Context, options ...option.RequestOption) (err error) {
		service := openai.NewChatCompletionService(options...)
		reply, err = service.New(ctx, openai.ChatCompletionNewParams{
			Model:    e.Name,
			Messages: []openai.ChatCompletionMessageParamUnion{openai.SystemMessage(system), openai.UserMessage(user)},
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

func textOf(reply *openai.ChatCompletion) (string, error) {
	if reply == nil || len(reply.Choices) == 0 {
		return "", errors.New("the reply holds no message")
	}
	choice := reply.Choices[0]
	switch {
	case choice.Message.Refusal != "", choice.FinishReason == "content_filter":
		return "", errors.New("the model declined to answer")
	case choice.FinishReason == "length":
		return "", errors.New("the reply was cut off; raise the model's context or output limit")
	// The SDK would give the JSON of any other type as the text.
	case !strings.HasPrefix(choice.Message.JSON.Content.Raw(), `"`), strings.TrimSpace(choice.Message.Content) == "":
		return "", errors.New("the reply holds no text")
	}
	return choice.Message.Content, nil
}
