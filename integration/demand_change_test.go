package integration

import (
	"fmt"
	"sync/atomic"
	"testing"
	"time"

	"github.com/rig/rig/internal/model/modeltest"
	"github.com/rig/rig/rigd/client"
)

const instructed = `loom: {every: 100ms, embeddings: {url: '%s', name: tiny}}
entities: [{name: ada, mode: on-demand, command: [sh, scribe.sh], instructions: %s}, {name: %s, mode: external}]`

// whileWorkIsRead sends ada mail, and makes a change while the search of her memory for its prompt waits for the model.
// It also returns the count of such searches.
func whileWorkIsRead(t *testing.T, change func(h *host, modelURL string)) (*host, *atomic.Int64) {
	t.Helper()
	model, asked, changed := modeltest.New(t), make(chan struct{}), make(chan struct{})
	searches := new(atomic.Int64)
	model.SetEmbed(func(text string) ([]float32, error) {
		if text == "marzipan" && searches.Add(1) == 1 {
			close(asked)
			<-changed
		}
		return []float32{1, 0}, nil
	})
	h := startHost(t, fmt.Sprintf(instructed, model.URL, "Be brief.", "bob"))
	h.write("scribe.sh", scribe)
	got(h.rig.Remember(t.Context(), client.NewMemory{Entity: "ada", Text: "almonds"})).must(t)
	eventually(t, "she is searched by meaning", func() bool { return len(h.recall(client.MemoryQuery{Entity: "ada", Text: "nuts"})) > 0 })

	defer close(changed)
	sent := time.Now()
	got(h.rig.Send(t.Context(), client.NewMessage{To: "ada", Body: "marzipan"})).must(t)
	select {
	case <-asked:
	case <-time.After(patience):
		t.Fatal("the model was not asked")
	}
	if change(h, model.URL); time.Since(sent) > 2*time.Second {
		t.Skip("this machine took longer than a search waits for the model")
	}
	return h, searches
}

func TestAJobHasTheSpecThatWasLoadedWhileItsWorkWasRead(t *testing.T) {
	h, _ := whileWorkIsRead(t, func(h *host, modelURL string) {
		h.configure(fmt.Sprintf(instructed, modelURL, "Be thorough.", "bob"))
		got(h.rig.Reload(t.Context())).must(t)
	})
	contains(t, h.prompt(1), "Be thorough.")
	h.outcomes("ada", "succeeded")
}

func TestAnInstanceThatIsStoppedWhileItsWorkIsReadGetsNoJob(t *testing.T) {
	h, _ := whileWorkIsRead(t, func(h *host, _ string) { h.ctl("stop", "ada") })
	h.ctl("start", "ada")
	h.outcomes("ada", "succeeded")
}

func TestAChangeToAnotherEntityHoldsNoJobUp(t *testing.T) {
	h, searches := whileWorkIsRead(t, func(h *host, modelURL string) {
		h.configure(fmt.Sprintf(instructed, modelURL, "Be brief.", "cy"))
		got(h.rig.Reload(t.Context())).must(t)
	})
	if h.outcomes("ada", "succeeded"); searches.Load() != 1 {
		t.Errorf("her work was read %d times", searches.Load())
	}
}
