package model

import (
	"context"
	"errors"
	"fmt"

	"github.com/openai/openai-go/v3"
	"github.com/openai/openai-go/v3/option"
)

// embeddings stands in for the SDK's type, whose decoder lets values of the wrong type pass.
// This one fails on all that is not a finite float32.
type embeddings struct {
	Data []struct {
		Index     *int      `json:"index"`
		Embedding []float32 `json:"embedding"`
	} `json:"data"`
}

// Embed returns a vector for each text, in the same order. All are finite and of one length.
func (e Endpoint) Embed(ctx context.Context, texts []string) ([][]float32, error) {
	if len(texts) == 0 {
		return nil, nil
	}
	var vectors [][]float32
	var reply embeddings
	err := e.call(ctx, func(ctx context.Context, options ...option.RequestOption) error {
		service := openai.NewEmbeddingService(options...)
		_, err := service.New(ctx, openai.EmbeddingNewParams{
			Model:          e.Name,
			Input:          openai.EmbeddingNewParamsInputUnion{OfArrayOfStrings: texts},
			EncodingFormat: openai.EmbeddingNewParamsEncodingFormatFloat,
		}, option.WithResponseBodyInto(&reply))
		return err
	})
	if err == nil {
		vectors, err = reply.inOrder(len(texts))
	}
	if err != nil {
		return nil, e.failed("embed", err)
	}
	return vectors, nil
}

func (r embeddings) inOrder(count int) ([][]float32, error) {
	if len(r.Data) != count {
		return nil, fmt.Errorf("the reply holds %d vectors for %d texts", len(r.Data), count)
	}
	vectors := make([][]float32, count)
	for at, item := range r.Data {
		if item.Index != nil {
			at = *item.Index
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
