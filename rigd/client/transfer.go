package client

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
)

// Imported is the outcome of an import.
type Imported struct {
	Added    int       `json:"added"`
	Known    int       `json:"known" doc:"Lines whose memories were there already."`
	Redacted int       `json:"redacted" doc:"Secrets that were replaced."`
	Evicted  int64     `json:"evicted" doc:"Entries that the budgets evicted meanwhile."`
	Refused  int       `json:"refused"`
	Problems []BadLine `json:"problems" doc:"The first 100 lines that were refused."`
}

// BadLine is a line that an import refused.
type BadLine struct {
	Line   int    `json:"line"`
	Reason string `json:"reason"`
}

// Export calls each for every memory of an entity that the caller may read, current
// or not, in the order in which they were stored.
func (c *Client) Export(ctx context.Context, entity string, each func(Memory) error) error {
	return c.do(ctx, get(query{}.with("entity", entity), "memories", "export"), eachLine("the export", each))
}

// Import stores the memories in JSON Lines, of which each is a [NewMemory] or an exported [Memory].
// It makes one attempt, since it cannot read the lines again. Importing them twice adds nothing.
func (c *Client) Import(ctx context.Context, entity string, lines io.Reader) (Imported, error) {
	r := post(nil, "memories", "import")
	r.query, r.stream, r.repeatable = query{}.with("entity", entity), lines, true
	return call[Imported](ctx, c, r)
}

// eachLine returns a reader of a stream of JSON values.
func eachLine[T any](what string, each func(T) error) func(io.Reader) error {
	return func(body io.Reader) error {
		for decoder := json.NewDecoder(body); ; {
			var line T
			if err := decoder.Decode(&line); errors.Is(err, io.EOF) {
				return nil
			} else if err != nil { // not retried, since lines would be repeated
				return fmt.Errorf("%s broke off; rigd stopped, or the token no longer works: %w", what, err)
			}
			if err := each(line); err != nil {
				return err
			}
		}
	}
}
