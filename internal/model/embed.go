package model

import (
	"context"
	"errors"
	"fmt"
	"slices"

	openai "github.com/sashabaranov/go-openai"
)

// Embed returns a vector for each text, in the same order. All are finite and of one length.
func (e Endpoint) Embed(ctx context.Context, texts []string) ([][]float32, error) {
	if len(texts) == 0 {
		return nil, nil
	}
	var vectors [][]float32
	var reply openai.EmbeddingResponse
	err := e.call(ctx, func(ctx context.Context, client *openai.Client) (err error) {
		reply, err = client.CreateEmbeddings(ctx, openai.EmbeddingRequestStrings{
			Model: openai.EmbeddingModel(e.Name), Input: texts, EncodingFormat: openai.EmbeddingEncodingFormatFloat,
		})
		return err
	})
	if err == nil {
		vectors, err = inOrder(reply, len(texts))
	}
	if err != nil {
		return nil, e.failed("embed", err)
	}
	return vectors, nil
}

func inOrder(r openai.EmbeddingResponse, count int) ([][]float32, error) {
	if len(r.Data) != count {
		return nil, fmt.Errorf("the reply holds %d vectors for %d texts", len(r.Data), count)
	}
	vectors := make([][]float32, count)
	numbered := slices.ContainsFunc(r.Data, func(item openai.Embedding) bool { return item.Index != 0 })
	for at, item := range r.Data {
		if numbered {
			at = item.Index
		}
		switch n := len(item.Embedding); {
		case at < 0, at >= count, vectors[at] != nil:
			return nil, errors.New("an index in the reply is repeated or out of range")
		case n == 0, n > MaxDimensions:
			return nil, fmt.Errorf("a vector has %d dimensions; use an embedding model with 1 to %d", n, MaxDimensions)
		case n != len(r.Data[0].Embedding):
			return nil, errors.New("the vectors differ in length")
		}
		vectors[at] = item.Embedding
	}
	return vectors, nil
}
