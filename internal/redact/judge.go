package redact

import (
	"slices"
	"strings"
	"unicode"
)

var (
	// reference says where a secret is, or shows its place.
	reference = lazy(`^(?:` + strings.Join([]string{
		`\$(?:[{(].*|[A-Z_][A-Z0-9_]*|[a-z_]+|env:\w+)`, `%\w+%`, `%[sqv]`, // variables
		`<[\w -]+>?`, `\{\{.*`, `\{[\w.]*\}?`, `[*xX.•…]+`, `(?i:\[?redacted\]?|your[_-].*)`, // blanks
		`(?:~|\.\.?)/\S*`, `/(?:[a-z.][a-z0-9_.-]*|Users)(?:/[\w.-]+)+/?`, `[a-z]+://\S*`, // places
		`[A-Za-z_][A-Za-z_.]*[(\[][\w.,(]*`, `(?:os|env|process|self|this|cfg|config|settings|var)\.[\w.]+`, // code
	}, "|") + `)$`)
	// identifier is words, or words and small numbers with something between them.
	identifier = lazy(`^[*&]?(?:[A-Z]?[a-z]+(?:[A-Z][a-z]{2,})*|[A-Z]+)(?:[-_./:](?:[A-Z]?[a-z]+(?:[A-Z][a-z]{2,})*|[A-Z]+|[a-z]?\d{1,4}))*[!?:]?$`)
	// expression starts as a call, an index or a composite value does in source code.
	expression = lazy(`^(?:&?[A-Za-z_][\w.]*[(\[{]|\[\d*\]\w)`)
	// variable is the name of an environment variable, or an error code.
	variable = lazy(`^[A-Z]+(?:_[A-Z]+)+$`)
)

// standIn reports whether a value holds no secret, wherever it stands.
func standIn(value string) bool {
	return value == "" || strings.HasPrefix(value, Mark) || slices.Contains([]string{
		"true", "false", "null", "none", "undefined", "empty", "unset", "string", "password", "required", "optional",
		"expired", "invalid", "incorrect", "wrong", "missing", "revoked", "rotated", "changed", "unchanged", "reset",
		"unknown", "hidden", "enabled", "disabled",
	}, strings.ToLower(value)) || reference().MatchString(value)
}

// isSecret judges the value of a name. It is literal if its syntax rules out prose.
func isSecret(value string, r role, literal bool) bool {
	switch {
	case len(value) < minPasswordBytes, r == token && len(value) < minTokenBytes, standIn(value), variable().MatchString(value):
		return false
	case r == password && literal:
		return true
	case strings.Contains(value, " "), !strings.ContainsFunc(value, func(c rune) bool { return c <= unicode.MaxASCII }):
		return false // a sentence, perhaps in a script that has no spaces
	}
	return literal || !identifier().MatchString(value) && !expression().MatchString(value)
}
