package loom

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/rig/rig/internal/ident"
	"github.com/rig/rig/internal/model"
	"github.com/rig/rig/internal/redact"
	"github.com/rig/rig/internal/store"
	"github.com/rig/rig/loom/internal/vectors"
	"github.com/rig/rig/loom/internal/words"
)

const (
	// A search waits this long for the endpoint, and for vectors to be loaded. After a failure, none asks for embedRest.
	embedWait = 2 * time.Second
	loadWait  = time.Second
	embedRest = 5 * time.Second
	// The nearest memories in view are blended with the matches by words. They are looked for among the
	// nearFirst nearest vectors, and among nearAtMost if a filter or a long history leaves too few.
	blended, nearFirst, nearAtMost = 50, 200, 5000
)

// Method says how a search was made. It is empty without a query.
type Method struct {
	Mode   string // "lexical" or "hybrid"
	Notice string // why it was lexical, or partly so, although embeddings are configured
}

// blend adds the matches by meaning, if there can be any. Only a failure of the store is an error.
func (s *search) blend(ctx context.Context, text string) (Method, error) {
	if s.directory.Loom().Embedders() == nil || ident.IsSelfCheck(s.entities[0]) {
		return Method{Mode: "lexical"}, nil
	}
	e, err := s.embedder(ctx)
	if err != nil {
		return Method{}, err
	}
	asked, stored, notice, err := s.comparables(ctx, e, text)
	if err != nil {
		return Method{"lexical", err.Error()}, ctx.Err()
	}
	near, err := s.nearest(ctx, asked, stored)
	if len(near) > 0 {
		// What the last of them scores, anything would.
		s.matches.Blend(near, max(0, min(near[len(near)-1].Cosine, near[0].Cosine*0.9)))
	}
	return Method{"hybrid", notice}, err
}

// nearest returns the memories in view that are nearest to a vector.
func (s *search) nearest(ctx context.Context, asked vectors.Vector, stored [][]vectors.Entry) (near []vectors.Near, err error) {
	for _, n := range []int{nearFirst, nearAtMost} {
		all := vectors.Nearest(asked, n, stored...)
		seqs, cosines := make([]int64, len(all)), map[int64]float64{}
		for i, one := range all {
			seqs[i], cosines[one.Seq] = one.Seq, one.Cosine
		}
		visible, err := s.candidates(ctx, seqs)
		near = nil
		for _, c := range visible[:min(len(visible), blended)] {
			near = append(near, vectors.Near{Seq: c.Seq, Cosine: cosines[c.Seq]})
		}
		if len(near) == blended || len(all) < n || err != nil {
			return near, err
		}
	}
	return near, nil
}

// comparables returns the vectors of a text and of the memories, or an error that says why recall stays lexical.
func (s *search) comparables(ctx context.Context, e embedder, text string) (asked vectors.Vector, stored [][]vectors.Entry, notice string, err error) {
	switch name := s.directory.Loom().Embedders().Name(); {
	case e.generation == 0:
		err = errors.Join(errors.New("no memory is embedded yet"), s.meanings.failure(s.now()))
	case e.name != name:
		err = fmt.Errorf("the model has changed from %s to %s, and the memories have to be embedded again", e.name, name)
	case e.rebuilding:
		err = errors.Join(fmt.Errorf("the memories are still being embedded with %s", name), s.meanings.failure(s.now()))
	default:
		asked, err = s.embedQuery(ctx, e, text)
	}
	for i := 0; i < len(s.entities) && err == nil; i++ {
		var entries []vectors.Entry
		var cut bool
		if entries, cut, err = s.vectorsOf(ctx, s.entities[i], e); cut {
			notice = fmt.Sprintf("only the newest %d memories of %s were searched by meaning", len(entries), s.entities[i])
		}
		stored = append(stored, entries)
	}
	return asked, stored, notice, err
}

func (s *search) embedQuery(ctx context.Context, e embedder, text string) (vectors.Vector, error) {
	if err := s.meanings.failure(s.now()); err != nil {
		return vectors.Vector{}, err
	}
	service := s.models(s.directory.Loom().Embedders())
	service.Timeout = embedWait
	text, _ = redact.Text(text, s.directory.Secrets(s.entities[0]))
	probe, asked, err := embed(ctx, service, []string{words.Head(text, maxEmbedded)})
	if err == nil && !e.made(service, probe) {
		err = fmt.Errorf("%s no longer gives the vectors that it gave, and the memories have to be embedded again", service.Name())
		_ = s.store.CommitRepeatable(ctx, store.SQL(`UPDATE memory_embedder SET doubted = 1 WHERE generation = ?`, e.generation)) // or the next search does
	}
	if err != nil {
		if ctx.Err() == nil && !model.Refused(err) {
			s.meanings.fail(err, s.now())
		}
		return vectors.Vector{}, err
	}
	return asked[0], nil
}
