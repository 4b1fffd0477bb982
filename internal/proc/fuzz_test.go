package proc

import (
	"os"
	"testing"
)

// A process chooses its name, and so any bytes between the parentheses.
func FuzzStat(f *testing.F) {
	const rest = ") S 7 8 9 0 -1 4194304 1 2 3 4 100 50 30 20 20 0 3 0 12345 999 10 18446744073709551615 0\n"
	own, _ := os.ReadFile("/proc/self/stat")
	for _, seed := range []string{"", "a) Z 1 (b", "\n)", "1 ()", "1 (a) ", string(own)} {
		f.Add(seed)
	}
	want, _ := parseStat([]byte("42 (" + rest))
	f.Fuzz(func(t *testing.T, text string) {
		parseStat([]byte(text))
		want.Name = text
		if got, ok := parseStat([]byte("42 (" + text + rest)); !ok || got != want || got.Start != 12345 {
			t.Errorf("got %+v", got)
		}
	})
}
