package agentcli

import (
	"bufio"
	"bytes"
	"cmp"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
)

// codexUsage counts the cached tokens among the input.
type codexUsage struct {
	Input       int64 `json:"input_tokens"`
	CachedInput int64 `json:"cached_input_tokens"`
	CacheWrite  int64 `json:"cache_write_input_tokens"`
	Output      int64 `json:"output_tokens"`
}

// since returns nil if u cannot be a later total than earlier.
func (u codexUsage) since(earlier codexUsage) *Tokens {
	t := Tokens{u.Input - earlier.Input, u.CachedInput - earlier.CachedInput, u.CacheWrite - earlier.CacheWrite, u.Output - earlier.Output}
	if t.Input -= t.CachedInput + t.CacheWrite; min(t.Input, t.CachedInput, t.CacheWrite, t.Output) < 0 {
		return nil
	}
	return &t
}

// rollout follows Codex's own record of a session. The events name no model, and
// give tokens only if the turn succeeds, and then those of all its runs together.
type rollout struct {
	path   string
	offset int64

	model    string
	total    *codexUsage // the last one
	answered bool        // the model has said something, so a nil total is unknown and not zero
}

type rolloutRecord struct {
	Type    string
	Payload struct {
		Type, Model, Role string
		Total             *codexUsage `json:"thread_token_usage"`
		Info              struct {
			Total *codexUsage `json:"total_token_usage"`
		}
	}
}

// read takes in the whole lines that were added since the last call. A file that cannot be read adds nothing.
func (r *rollout) read(session string) {
	if r.path == "" {
		r.path = findRollout(session)
	}
	file, err := os.Open(r.path)
	if err != nil {
		return
	}
	defer file.Close()
	if _, err := file.Seek(r.offset, io.SeekStart); err != nil {
		return
	}
	// The records that matter are short, so one that overflows the buffer is skipped.
	reader, length := bufio.NewReaderSize(file, 256<<10), 0
	for {
		part, err := reader.ReadSlice('\n')
		if length += len(part); errors.Is(err, bufio.ErrBufferFull) {
			continue
		} else if err != nil {
			return
		}
		if length == len(part) {
			r.record(part)
		}
		r.offset, length = r.offset+int64(length), 0
	}
}

func (r *rollout) record(line []byte) {
	if r.total != nil && !bytes.Contains(line, []byte("_token_usage")) && !bytes.Contains(line, []byte("turn_context")) {
		return
	}
	record, _ := decode[rolloutRecord](line)
	p := record.Payload
	if record.Type == "turn_context" {
		r.model = p.Model
	}
	r.answered = r.answered || p.Role == "assistant" || strings.HasSuffix(p.Type, "_call")
	r.total = cmp.Or(p.Total, p.Info.Total, r.total)
}

func findRollout(session string) string {
	home := cmp.Or(os.Getenv("CODEX_HOME"), filepath.Join(os.Getenv("HOME"), ".codex"))
	if strings.ContainsAny(session, `/\*?[`) {
		return ""
	}
	found, _ := fs.Glob(os.DirFS(home), "sessions/*/*/*/rollout-*-"+session+".jsonl") // the pattern is well formed
	if len(found) == 0 {
		return ""
	}
	return filepath.Join(home, found[len(found)-1])
}
