package api

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/danielgtaylor/huma/v2"

	"github.com/rig/rig/internal/fault"
	"github.com/rig/rig/internal/grant"
	"github.com/rig/rig/internal/jsonl"
	"github.com/rig/rig/internal/unit"
	"github.com/rig/rig/loom"
	"github.com/rig/rig/rigd/client"
)

const (
	importPath = "/v1/memories/import"
	// maxLine holds the largest memory even if JSON has to escape every byte.
	maxLine = 8 << 20
)

func (a *API) routeTransfer() {
	export := operation("GET /v1/memories/export", "export", "Stream every memory of an entity, current or not, one JSON object a line")
	export.Responses = map[string]*huma.Response{"200": {Description: "OK", Content: content[client.Memory](a, ndjson)}}
	huma.Register(a.huma, export, a.export)

	imports := operation("POST "+importPath, "import", "Store the memories in JSON Lines that are not there yet; the body may be of any size")
	imports.Parameters = nil // it needs no key
	handle(a, imports, a.importLines)
	a.huma.OpenAPI().Paths[importPath].Post.RequestBody = &huma.RequestBody{Required: true, Content: content[client.NewMemory](a, ndjson)}
}

func (a *API) export(ctx context.Context, in *Whose) (*huma.StreamResponse, error) {
	c := callerOf(ctx)
	entity, err := c.whose(grant.MemoryRead, in.Entity)
	if err != nil {
		return nil, a.problem(ctx, err)
	}
	memories, err := a.Loom.Export(ctx, c.Holder, entity)
	if err != nil {
		return nil, a.problem(ctx, err)
	}
	return streamOf(func(line func(client.Memory) error, _ func()) error {
		return memories(func(m loom.Memory) error {
			out := wireMemory(m)
			out.Origins = mapValues(m.Origins, func(o loom.Origin) client.Origin { return client.Origin(o) })
			return line(out)
		})
	}), nil
}

func (a *API) importLines(ctx context.Context, c caller, in *Whose) (client.Imported, error) {
	entity, err := c.whose(grant.MemoryWrite, in.Entity)
	if err != nil {
		return client.Imported{}, err
	}
	stream, _ := ctx.Value(streamKey{}).(io.Reader)
	done, err := a.Loom.Import(ctx, c.Holder, entity, func(yield func(loom.Line, error) bool) {
		for record, err := range jsonl.Records(stream, maxLine) {
			if err != nil {
				err = fault.Malformed.Errorf("cannot read the body: %w", err)
			}
			if !yield(lineOf(record), err) {
				return
			}
		}
	})
	return client.Imported{
		Added: done.Added, Known: done.Known, Redacted: done.Redacted, Evicted: done.Evicted, Refused: done.Refused,
		Problems: convert(done.Problems, func(l loom.Line) client.BadLine { return client.BadLine{Line: l.Number, Reason: l.Err.Error()} }),
	}, err
}

func mapValues[From, To any](from map[string]From, f func(From) To) map[string]To {
	to := make(map[string]To, len(from))
	for key, value := range from {
		to[key] = f(value)
	}
	return to
}

// looseTime is a time as [unit.ParseTime] reads it.
type looseTime time.Time

func (t *looseTime) UnmarshalText(text []byte) error {
	parsed, err := unit.ParseTime(string(text))
	*t = looseTime(parsed)
	return err
}

func lineOf(record jsonl.Record) loom.Line {
	if record.Err != nil {
		return loom.Line{Number: record.Line, Err: record.Err}
	}
	var line struct {
		client.Memory
		At looseTime `json:"at"`
	}
	decoder := json.NewDecoder(bytes.NewReader(record.JSON))
	decoder.DisallowUnknownFields() // a misspelt "private" must not pass
	err := decoder.Decode(&line)
	m := line.Memory
	m.At = time.Time(line.At)
	if wrong, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		err = fmt.Errorf("%s cannot be a JSON %s", strings.TrimPrefix(strings.TrimPrefix(wrong.Field, "Memory."), "NewMemory."), wrong.Value)
	} else if _, ok := errors.AsType[*time.ParseError](err); ok {
		err = errors.New("a time is not RFC 3339; write it as in 2026-01-02T15:04:05Z")
	} else if err != nil {
		err = fmt.Errorf("%.100s", strings.TrimPrefix(err.Error(), "json: "))
	}
	return loom.Line{Number: record.Line, Err: err, Memory: loom.Memory{
		Draft: draftOf(m.NewMemory), ID: m.ID, Actor: m.Actor, Run: m.Run, CreatedAt: m.CreatedAt, State: loom.State(m.State),
		CurrentFrom: m.CurrentFrom, CurrentUntil: m.CurrentUntil, Supersedes: m.Supersedes, FirstVersion: m.FirstVersion,
		Uses: m.Uses, UsedAt: m.UsedAt, Condensed: m.Condensed,
		Origins: mapValues(m.Origins, func(o client.Origin) loom.Origin { return loom.Origin(o) }),
	}}
}
