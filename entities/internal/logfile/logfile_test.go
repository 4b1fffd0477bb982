package logfile

import (
	"fmt"
	"math/rand/v2"
	"os"
	"strings"
	"testing"
	"time"
	"unicode/utf8"
)

// rest returns what a reader has yet to read, as the agent wrote it.
func rest(t *testing.T, r *Reader) string {
	t.Helper()
	var text strings.Builder
	for record, ok := r.Next(); ok; record, ok = r.Next() {
		if !utf8.ValidString(record.Text) {
			t.Fatal("a character was split between records")
		}
		if text.WriteString(record.Text); !record.Partial {
			text.WriteByte('\n')
		}
	}
	return text.String()
}

func TestAFollowerSeesEveryByteAcrossRotationsAndWriters(t *testing.T) {
	dir, random := t.TempDir(), rand.New(rand.NewPCG(1, 2))
	const budget = 1 << 20
	w, r := NewWriter(dir, 3, budget), NewReader(dir, 3)
	defer func() { w.Close(); r.Close() }()
	for i := range 400 {
		text := fmt.Sprint(i, strings.Repeat("é日", random.IntN(1<<random.IntN(15))), strings.Repeat("\n", random.IntN(3)))
		if i%50 == 0 { // the next run
			w.Close()
			w = NewWriter(dir, 3, budget)
		}
		if w.Write(Stdout, []byte(text), time.Now()); rest(t, r) != text {
			t.Fatalf("write %d was not read back", i)
		}
		var total int64
		for _, sequence := range w.sequences() {
			info, _ := os.Stat(w.path(sequence))
			total += info.Size()
		}
		if total > budget {
			t.Fatalf("the files hold %d bytes", total)
		}
	}
	if w.sequences()[0] == 1 {
		t.Error("the test never filled the budget")
	}
}

func TestATailReachesBackThroughFiles(t *testing.T) {
	w, all := NewWriter(t.TempDir(), 0, 64<<10), []string{}
	defer w.Close()
	for i := range 1000 {
		all = append(all, fmt.Sprintln("line", i))
		w.Write(Stderr, []byte(all[i]), time.Now())
	}
	for _, n := range []int{0, 1, 700, 1000, 5000} {
		r, want := NewReader(w.dir, 0), min(n, 1000)
		if found := r.SeekTail(n); found != want || rest(t, r) != strings.Join(all[1000-want:], "") {
			t.Errorf("a tail of %d found %d lines, or the wrong ones", n, found)
		}
		r.Close()
	}
}

func TestWritingGoesOnAfterTheLogsAreDeletedOrUnwritable(t *testing.T) {
	dir := t.TempDir() + "/logs"
	w, r := NewWriter(dir, 0, 1<<20), NewReader(dir, 0)
	defer func() { w.Close(); r.Close() }()
	w.Write(Stdout, []byte("deleted\n"), time.Now())
	if os.RemoveAll(dir) != nil || os.WriteFile(dir, nil, 0o600) != nil {
		t.Fatal("cannot put a file in the directory's place")
	}
	if w.Write(Stdout, []byte("lost\n"), time.Now()); w.Dropped != 5 || w.Err == nil {
		t.Errorf("it counts %d bytes as dropped, because of %v", w.Dropped, w.Err)
	}
	_ = os.Remove(dir)
	w.Write(Stdout, []byte("kept\n"), time.Now())
	if got := rest(t, r); got != "dropped 5 bytes of output that could not be written\nkept\n" || w.Err != nil {
		t.Errorf("the log holds %q, and the error is %v", got, w.Err)
	}
}

func TestLinesOfAFloodKeepTheirTimeAndStream(t *testing.T) {
	w, at := NewWriter(t.TempDir(), 0, 64<<20), time.Unix(1e9, 0)
	defer w.Close()
	forged := "2001-01-01T00:00:00.000Z rig \tforged"
	w.Write(Stdout, []byte("earlier\n"), at.Add(-time.Hour))
	w.Write(Stderr, []byte(strings.Repeat(forged+"\n", 10_000)), at)
	if info, _ := os.Stat(w.path(1)); info.Size() > int64(len(forged)+4)*10_000 {
		t.Errorf("the file has %d bytes", info.Size())
	}
	for _, n := range []int{1, 3600, 9999} {
		r := NewReader(w.dir, 0)
		for r.SeekTail(n); n > 0; n-- {
			if record, _ := r.Next(); !record.At.Equal(at) || record.Stream != Stderr || record.Text != forged {
				t.Fatalf("%d from the end is %+v", n, record)
			}
		}
		r.Close()
	}
}
