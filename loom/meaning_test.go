package loom_test

import (
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/rig/rig/configs"
	"github.com/rig/rig/internal/grant"
	"github.com/rig/rig/internal/model/modeltest"
	"github.com/rig/rig/loom"
)

// byTopic is a model that knows which words belong together. Another shift is another model.
func byTopic(shift int) func(string) ([]float32, error) {
	topics := []string{"car automobile", "doctor physician", "supplier"}
	return func(text string) ([]float32, error) {
		if strings.Contains(text, "unspeakable") {
			return nil, modeltest.ErrRefused
		}
		v := []float32{0.1, 0.1, 0.1, 0.1}
		for i, topic := range topics {
			for word := range strings.FieldsSeq(topic) {
				if strings.Contains(text, word) {
					v[(i+shift)%len(v)]++
				}
			}
		}
		return v, nil
	}
}

func (f *fixture) withEmbeddings(embed func(string) ([]float32, error)) *modeltest.Server {
	server := modeltest.New(f.tb)
	server.SetEmbed(embed)
	f.settings.Embeddings = configs.Models{{URL: server.URL, Name: "tiny", Timeout: configs.Duration(time.Minute)}}
	return server
}

func (f *fixture) embedAll() {
	f.tb.Helper()
	for more := true; more; {
		var err error
		more, err = f.Embed(f.ctx())
		f.must(err)
	}
}

// expectMode checks what a search finds first, and how it says that it did.
func (f *fixture) expectMode(q, first, mode, notice string) {
	f.tb.Helper()
	found := f.recall(loom.Query{Text: q})
	if got := texts(found.Hits[:min(1, len(found.Hits))]); got != first || found.Mode != mode || !strings.Contains(found.Notice, notice) || notice == "" && found.Notice != "" {
		f.tb.Errorf("%q finds %q, %+v; want %q, %s, %q", q, got, found.Method, first, mode, notice)
	}
}

func TestHybridRecallFindsAParaphraseAndSaysWhenItCannot(t *testing.T) {
	each(t, func(t *testing.T, f *fixture) {
		const car, doctor = "sold my car", "saw a doctor"
		ids := f.episodes(car, "unspeakable", doctor)
		f.write(loom.Draft{Entity: "other", Text: "my automobile"})
		f.expectMode("automobile", "", "lexical", "")
		server := f.withEmbeddings(byTopic(0))
		if f.episodes("written meanwhile"); len(server.Requests()) > 0 {
			t.Error("a write called the model")
		}
		f.expectMode("automobile", "", "lexical", "no memory is embedded yet")
		f.embedAll()
		f.expectMode("automobile", car, "hybrid", "")

		server.SetEmbed(func(string) ([]float32, error) { return nil, errors.New("down") })
		f.expectMode("doctor", doctor, "lexical", "HTTP 500")
		server.SetEmbed(byTopic(1)) // it comes back as another model, under the same name
		f.now = f.now.Add(time.Minute)
		f.expectMode("physician", "", "lexical", "no longer gives")
		f.must(errOf(f.Embed(t.Context())))
		f.expectMode("physician", "", "lexical", "still being embedded")
		f.embedAll()
		f.now = f.now.Add(time.Minute)
		f.expectMode("physician", doctor, "hybrid", "")

		f.settings.Embeddings[0].Name = "large"
		f.expectMode("physician", "", "lexical", "changed from tiny to large")
		f.embedAll()
		f.expectMode("physician", doctor, "hybrid", "")
		f.correct(ids[2], loom.Correction{Private: true})
		f.must(errOf(f.Forget(t.Context(), entity("scout"), ids[0])))
		f.embedAll()
		found, err := f.Recall(t.Context(), person(grant.Operator), loom.Query{Entity: "scout", Text: "physician automobile"})
		if got := texts(found.Hits); err != nil || found.Mode != "hybrid" || strings.Contains(got, doctor) || strings.Contains(got, car) {
			t.Errorf("what is private or forgotten is found by meaning: %q, %v", got, err)
		}
	})
}
