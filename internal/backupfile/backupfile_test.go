package backupfile

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"errors"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"
)

const database = "the pages of a store, the pages of a store"

func pack(w io.Writer) error {
	return Write(w, Manifest{Host: "alpha", At: time.Unix(1, 0).UTC()}, strings.NewReader(database))
}

func extract(t *testing.T, file []byte) (Manifest, string, error) {
	t.Helper()
	path := filepath.Join(t.TempDir(), "backup")
	if err := os.WriteFile(path, file, 0o600); err != nil {
		t.Fatal(err)
	}
	var out strings.Builder
	m, err := Extract(path, &out)
	return m, out.String(), err
}

func TestNoCutOrFlippedBitGoesUnnoticed(t *testing.T) {
	var packed bytes.Buffer
	if err := pack(&packed); err != nil {
		t.Fatal(err)
	}
	want, text, err := extract(t, packed.Bytes())
	if err != nil || text != database || want.Host != "alpha" {
		t.Fatalf("%+v %q %v", want, text, err)
	}
	for i := range packed.Len() {
		if _, _, err := extract(t, packed.Bytes()[:i]); err == nil {
			t.Errorf("the first %d bytes pass for a backup", i)
		}
		flipped := bytes.Clone(packed.Bytes())
		flipped[i] ^= 1 << (i % 8)
		if m, text, err := extract(t, flipped); err == nil && (m != want || text != database) { // some bits of gzip's mean nothing
			t.Errorf("a change of byte %d gives %+v and %q", i, m, text)
		}
	}
}

func TestAnArchiveThatIsNoBackupOfThisRigIsRefused(t *testing.T) {
	for cause, files := range map[string][]string{
		"not a backup of Rig":    {"notes.txt", "hello"},
		"has format 2, from Rig": {manifestName, `{"format": 2, "bytes": "another type"}`},
		"what its manifest":      {manifestName, `{"format": 1, "bytes": 1}`, storeName, "more"},
		"checksum":               {manifestName, `{"format": 1, "bytes": 4}`, storeName, "else"},
	} {
		var packed bytes.Buffer
		zipped := gzip.NewWriter(&packed)
		archive := tar.NewWriter(zipped)
		for i := 0; i < len(files); i += 2 {
			_ = archive.WriteHeader(&tar.Header{Name: files[i], Size: int64(len(files[i+1]))})
			_, _ = io.WriteString(archive, files[i+1])
		}
		if err := errors.Join(archive.Close(), zipped.Close()); err != nil {
			t.Fatal(err)
		}
		if _, _, err := extract(t, packed.Bytes()); err == nil || !strings.Contains(err.Error(), cause) {
			t.Errorf("got %v, want %q", err, cause)
		}
	}
}

func TestSaveLeavesNothingOfAFailureAndReplacesNothing(t *testing.T) {
	path := filepath.Join(t.TempDir(), "backup")
	if _, err := Save(path, func(w io.Writer) error { _, err := w.Write([]byte("half")); return err }); err == nil {
		t.Error("what is no backup was saved")
	}
	_, err := Save(path, func(w io.Writer) error { return errors.Join(pack(w), os.WriteFile(path, []byte("another's"), 0o600)) })
	text, _ := os.ReadFile(path)
	if left, _ := os.ReadDir(filepath.Dir(path)); err == nil || string(text) != "another's" || len(left) != 1 {
		t.Errorf("a file that came meanwhile holds %q, beside %v; the error is %v", text, left, err)
	}
}
