package main

import (
	"math/rand/v2"
	"strings"
	"testing"
)

func TestASecretIsMaskedHoweverTheOutputIsCut(t *testing.T) {
	m, random := newMasker([]string{"sk-short", "sk-short-and-long", "", "pässword"}), rand.New(rand.NewPCG(1, 2))
	words := []string{"sk-short", "sk-short-and-long", "pässword", "sk-", "sk-short-and", "päss", " ", "x"}
	for range 2000 {
		var text string
		for range random.IntN(8) {
			text += words[random.IntN(len(words))]
		}
		var written, held []byte
		for rest := text; rest != ""; {
			n := 1 + random.IntN(len(rest))
			held, rest = append(held, rest[:n]...), rest[n:]
			cut := m.safeCut(held)
			written, held = append(written, m.mask(held[:cut])...), held[cut:]
		}
		got := string(append(written, m.mask(held)...))
		if want := strings.NewReplacer("sk-short-and-long", masked, "sk-short", masked, "pässword", masked).Replace(text); got != want {
			t.Fatalf("%q became %q, not %q", text, got, want)
		}
	}
}
