package textfile

import (
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/google/go-cmp/cmp"
)

func readEnv(t *testing.T, text string) (map[string]string, error) {
	t.Helper()
	path := filepath.Join(t.TempDir(), "a.env")
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return ReadEnv(path)
}

func TestEnvFilesAreTakenLiterally(t *testing.T) {
	t.Setenv("DAEMON_KEY", "private")
	const text = `# a comment
export A = plain value  # and a comment
B=pa$$#word${DAEMON_KEY}
C="say \"hi\"\n" # quoted
D='C:\new # kept'

E={"json": "café"}
F=
G="two
lines"
`
	want := map[string]string{
		"A": "plain value", "B": "pa$$#word${DAEMON_KEY}", "C": "say \"hi\"\n", "D": `C:\new # kept`,
		"E": `{"json": "café"}`, "F": "", "G": "two\nlines",
	}
	for _, variant := range []string{text, "\ufeff" + text, strings.ReplaceAll(text, "\n", "\r\n"), strings.TrimSpace(text)} {
		got, err := readEnv(t, variant)
		if diff := cmp.Diff(want, got); diff != "" || err != nil {
			t.Error(err, diff)
		}
	}
}

func TestErrorsNameTheLineAndDoNotQuoteIt(t *testing.T) {
	for _, line := range []string{"hunter2", `A="hunter2`, `A="x" hunter2`, "hunter2 x=1", "RIG_TOKEN=hunter2"} {
		_, err := readEnv(t, "OK=1\n"+line+"\n")
		if err == nil || !strings.Contains(err.Error(), "a.env:2: ") || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%s: %v", line, err)
		}
	}
}

func TestAPipeIsRefusedRatherThanWaitedFor(t *testing.T) {
	path := filepath.Join(t.TempDir(), "pipe")
	if err := syscall.Mkfifo(path, 0o600); err != nil {
		t.Fatal(err)
	}
	if _, err := Read(path, 1); err == nil || !strings.Contains(err.Error(), "not a regular file") {
		t.Errorf("got %v", err)
	}
}
