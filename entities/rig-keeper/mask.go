package main

import (
	"bytes"
	"slices"
)

const masked = "[secret]"

// masker holds the secrets to hide, longest first so that one which contains
// another is hidden whole.
type masker [][]byte

func newMasker(secrets []string) (m masker) {
	for _, secret := range secrets {
		if secret != "" {
			m = append(m, []byte(secret))
		}
	}
	slices.SortFunc(m, func(a, b []byte) int { return len(b) - len(a) })
	return m
}

func (m masker) longest() int {
	if len(m) == 0 {
		return 0
	}
	return len(m[0])
}

func (m masker) mask(text []byte) []byte {
	for _, secret := range m {
		if bytes.Contains(text, secret) {
			text = bytes.ReplaceAll(text, secret, []byte(masked))
		}
	}
	return text
}

// safeCut returns how much of text can be masked and written now: the cut splits
// no secret, whole or still to be finished by later output.
func (m masker) safeCut(text []byte) int {
	cut := len(text)
	for at := len(text) - 1; at >= 0 && at > cut-m.longest(); at-- {
		for _, secret := range m {
			if at+len(secret) > cut && bytes.HasPrefix(secret, text[at:min(len(text), at+len(secret))]) {
				cut = at
			}
		}
	}
	return cut
}
