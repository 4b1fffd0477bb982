package tools

import (
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/rig/rig/internal/formula"
	"github.com/rig/rig/internal/redact"
)

// secrets returns the values that must not reach a model or a transcript.
func (b *Box) secrets() (values []string) {
	for name, value := range variables() {
		if _, declared := b.job.Spec.Process.Secrets[name]; value != "" && (declared || redact.LooksSecret(name, value)) {
			values = append(values, value)
		}
	}
	return values
}

func variables() map[string]string {
	all := map[string]string{}
	for _, assignment := range os.Environ() {
		name, value, _ := strings.Cut(assignment, "=")
		all[name] = value
	}
	return all
}

// clean takes the secrets out of a value. One that has a secret as a number or a key becomes a text.
func (b *Box) clean(v formula.Value) formula.Value {
	secrets := b.secrets()
	without := func(text string) string {
		text, _ = redact.Text(strings.ReplaceAll(text, "\x00", "\uFFFD"), secrets)
		return text
	}
	whole, _ := formula.Encode(v) // a handler gives only what JSON can hold
	v = formula.MapTexts(formula.Decode(whole), without)
	if text := formula.Text(v); slices.ContainsFunc(secrets, func(secret string) bool { return strings.Contains(text, secret) }) {
		return without(text)
	}
	return v
}

// fit cleans a result, and cuts one that is too large down to a text.
func (b *Box) fit(output formula.Value, limit int) formula.Value {
	output = b.clean(output)
	text := formula.Text(output)
	for kept := limit; ; kept /= 2 { // escapes can make a text several times as long
		if len(text) > kept {
			note := fmt.Sprintf("\n[cut: %d bytes in all]", len(text))
			output = strings.ToValidUTF8(text[:max(0, kept-len(note))], "") + note
		}
		if encoded, _ := formula.Encode(output); len(encoded) <= maxReceipt {
			return output
		}
	}
}
