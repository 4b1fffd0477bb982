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
// a header that is absent or malformed starts a new trace.
func TraceFrom(traceparent string) string {
	if parts := strings.SplitN(traceparent, "-", 4); len(parts) == 4 {
		id := parts[1]
		if len(id) == 2*traceBytes && strings.Trim(id, "0123456789abcdef") == "" && strings.Trim(id, "0") != "" {
			return id
		}
	}
	return NewTrace()
}
