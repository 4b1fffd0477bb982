// Package golden keeps the files that are generated from code in step with it.
package golden

import (
	"bytes"
	"os"
	"testing"
)

// Check fails unless the file holds want. Under "make generate" it writes the file instead.
func Check(t *testing.T, path string, want []byte) {
	t.Helper()
	if os.Getenv("RIG_GENERATE") != "" {
		if err := os.WriteFile(path, want, 0o644); err != nil {
			t.Fatal(err)
		}
	}
	if got, _ := os.ReadFile(path); !bytes.Equal(got, want) {
		t.Errorf(`%s is out of date; run "make generate"`, path)
	}
}
