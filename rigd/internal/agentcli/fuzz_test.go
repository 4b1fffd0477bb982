package agentcli

import (
	"bytes"
	"encoding/json"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

type nowhere struct{ io.Writer }

func (nowhere) Close() error { return nil }

// Any stream leaves a report that rigd can read, and a log without secrets or a terminal's controls.
func FuzzEvents(f *testing.F) {
	const secret = "hunter2-hunter2"
	recorded, _ := filepath.Glob("testdata/*.jsonl")
	for _, file := range recorded {
		stream, _ := os.ReadFile(file)
		f.Add(stream[:min(len(stream), 16<<10)])
	}
	f.Add([]byte(`{"type":"result","modelUsage":{"a":{"costUSD":1e308},"b":{"costUSD":1e308}}}` + "\n\n" + `{"type":"error","message":"\u001b[2J ` + secret + `"}`))
	f.Add([]byte(`{"type":"rate_limit_event","rate_limit_info":{"status":"rejected","resetsAt":9223372036854775807}}`))
	f.Setenv("RIG_URL", "") // so that a permission prompt asks nobody
	f.Setenv("CODEX_HOME", f.TempDir())
	f.Fuzz(func(t *testing.T, stream []byte) {
		for _, runtime := range []string{"claude", "codex"} {
			written, _ := os.Create(filepath.Join(t.TempDir(), "log"))
			defer written.Close()
			r := run{turn: &turn{log: newLog(written, []string{"KEY=" + secret})}, job: Job{Runtime: runtime}}
			if r.cli = newCodex(r.turn, r.job); runtime == "claude" {
				r.cli = &claude{turn: r.turn, job: r.job, to: &input{to: nowhere{io.Discard}}}
			}
			for text := range bytes.Lines(stream) {
				r.read(line{text: text}, true)
			}
			r.conclude(Failed, "it has ended")
			r.approvals.close()
			r.cli.close()
			report, err := json.Marshal(r.Report)
			if again, ok := ReadReport(append(report, '\n')); !ok || again.Class == "" {
				t.Errorf("%s leaves the report %+v: %v", runtime, r.Report, err)
			}
			if log, _ := os.ReadFile(written.Name()); strings.ContainsAny(string(log), "\x1b\r\x00") || strings.Contains(string(log), secret) {
				t.Errorf("%s logs %q", runtime, log)
			}
		}
	})
}
