package loom_test

import (
	"encoding/json"
	"fmt"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/rig/rig/configs"
	"github.com/rig/rig/internal/store"
	"github.com/rig/rig/loom"
)

type locomoSample struct {
	Conversation map[string]json.RawMessage
	QA           []struct {
		Question string
		Evidence []string
		Category int
	}
}

// question is one of LoCoMo's, with the ids of the memories that answer it.
type question struct {
	entity, text string
	evidence     []string
}

// loadLoCoMo stores one memory for each turn, and returns the questions of categories 1 to 4.
func (f *fixture) loadLoCoMo(name string, sample locomoSample) (questions []question) {
	ids := map[string]string{}
	for n := 1; sample.Conversation[fmt.Sprint("session_", n)] != nil; n++ {
		var date string
		var turns []struct {
			Speaker, Text string
			ID            string `json:"dia_id"`
			Caption       string `json:"blip_caption"`
		}
		f.must(json.Unmarshal(sample.Conversation[fmt.Sprint("session_", n)], &turns))
		f.must(json.Unmarshal(sample.Conversation[fmt.Sprint("session_", n, "_date_time")], &date))
		at, err := time.Parse("3:04 pm on 2 January, 2006", date)
		f.must(err)
		for _, turn := range turns {
			ids[turn.ID[1:]] = f.write(loom.Draft{
				Entity: name, Text: strings.TrimSpace(turn.Text + " " + turn.Caption), Author: turn.Speaker, Conversation: fmt.Sprint("talk-", n), At: at,
			})
		}
	}
	cited := regexp.MustCompile(`0*(\d+):0*(\d+)`)
	for _, qa := range sample.QA {
		q := question{entity: name, text: qa.Question}
		for _, match := range cited.FindAllStringSubmatch(strings.Join(qa.Evidence, " "), -1) {
			if id := ids[match[1]+":"+match[2]]; id != "" && !slices.Contains(q.evidence, id) {
				q.evidence = append(q.evidence, id)
			}
		}
		if qa.Category <= 4 && q.evidence != nil {
			questions = append(questions, q)
		}
	}
	return questions
}

// score returns the mean percentage of a question's evidence that is in the first 5 results, and in the first 10.
func (f *fixture) score(questions []question) (at5, at10 float64) {
	for _, q := range questions {
		found := f.recall(loom.Query{Entity: q.entity, Text: q.text, Page: store.Page{Limit: 10}})
		if found.Notice != "" {
			f.tb.Fatal(found.Notice)
		}
		for i, h := range found.Hits {
			if share := 100 / float64(len(q.evidence)*len(questions)); slices.Contains(q.evidence, h.ID) {
				if at10 += share; i < 5 {
					at5 += share
				}
			}
		}
	}
	return at5, at10
}

// BenchmarkLoCoMo scores recall on the file that RIG_LOCOMO names, which its licence keeps out of this repository.
// With RIG_EMBEDDINGS, the URL of an endpoint and a model's name, it scores hybrid recall too.
func BenchmarkLoCoMo(b *testing.B) {
	text, err := os.ReadFile(os.Getenv("RIG_LOCOMO"))
	if err != nil {
		b.Skip("RIG_LOCOMO names no file")
	}
	f := embedded(b)
	var samples []locomoSample
	f.must(json.Unmarshal(text, &samples))
	var questions []question
	for i, sample := range samples {
		questions = append(questions, f.loadLoCoMo(fmt.Sprint("c", i), sample)...)
	}
	report := func(b *testing.B) {
		for b.Loop() {
			at5, at10 := f.score(questions)
			b.ReportMetric(at5, "recall@5")
			b.ReportMetric(at10, "recall@10")
		}
		b.ReportMetric(float64(len(questions)), "questions")
	}
	b.Run("lexical", report)
	if url, name, given := strings.Cut(os.Getenv("RIG_EMBEDDINGS"), " "); given {
		f.settings.Embeddings = configs.Models{{URL: url, Name: name, Timeout: configs.Duration(time.Minute)}}
		f.embedAll()
		b.Run("hybrid", report)
	}
}
