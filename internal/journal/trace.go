package journal

import (
	"crypto/rand"
	"encoding/hex"
	"strings"
)

const traceBytes = 16

// NewTrace returns a fresh W3C trace id.
func NewTrace() string {
	var id [traceBytes]byte
	_, _ = rand.Read(id[:]) // never fails
	return hex.EncodeToString(id[:])
}

// TraceFrom returns the trace id in a traceparent header. As the standard asks,
// a header that is malformed counts as absent, and gives "".
func TraceFrom(traceparent string) string {
	if parts := strings.SplitN(traceparent, "-", 4); len(parts) == 4 && IsTrace(parts[1]) {
		return parts[1]
	}
	return ""
}

// IsTrace reports whether id has the form of a trace id.
func IsTrace(id string) bool {
	return len(id) == 2*traceBytes && strings.Trim(id, "0123456789abcdef") == "" && strings.Trim(id, "0") != ""
}
