package api

import (
	"bufio"
	"cmp"
	"encoding/json"
	"io"
	"net/http"
	"time"

	"github.com/danielgtaylor/huma/v2"
	"github.com/danielgtaylor/huma/v2/adapters/humago"
)

const (
	ndjson      = "application/x-ndjson"
	eventStream = "text/event-stream"
	octets      = "application/octet-stream"
	// streamTimeout is how long the other end of a stream may take or give no bytes.
	streamTimeout = time.Minute
)

// streamOf returns a reply of one JSON object a line. send calls pause whenever there are no more for now.
func streamOf[T any](send func(line func(T) error, pause func()) error) *huma.StreamResponse {
	return &huma.StreamResponse{Body: func(stream huma.Context) {
		_, w := humago.Unwrap(stream)
		w.Header().Set("Content-Type", ndjson)
		out := bufio.NewWriterSize(patientWriter{w}, 32<<10)
		encoder := json.NewEncoder(out)
		encoder.SetEscapeHTML(false)
		pause := func() { _ = cmp.Or(out.Flush(), http.NewResponseController(w).Flush()) } // the next Encode reports it
		if err := send(func(line T) error { return encoder.Encode(line) }, pause); err != nil {
			panic(http.ErrAbortHandler) // net/http's way to break a reply off, so that it cannot pass for a whole one
		}
		pause()
	}}
}

// patientWriter gives each write its own deadline, so that a stream may last and a stalled reader may not.
// The deadline is lifted afterwards, since over HTTP/2 it would end a stream that is merely quiet.
type patientWriter struct{ http.ResponseWriter }

func (w patientWriter) Write(p []byte) (n int, err error) {
	control := http.NewResponseController(w.ResponseWriter)
	_ = control.SetWriteDeadline(time.Now().Add(streamTimeout))
	if n, err = w.ResponseWriter.Write(p); err == nil {
		err = control.Flush()
	}
	_ = control.SetWriteDeadline(time.Time{})
	return n, err
}

// streamKey holds the body of a request that is read as it comes.
type streamKey struct{}

// patientReader gives each read its own deadline, so that a stream may last and a stalled writer may not.
type patientReader struct {
	io.Reader
	control *http.ResponseController
}

func (r patientReader) Read(p []byte) (int, error) {
	_ = r.control.SetReadDeadline(time.Now().Add(streamTimeout))
	defer func() {
		_ = r.control.SetReadDeadline(time.Time{})
		_ = r.control.SetWriteDeadline(time.Now().Add(replyTimeout))
	}()
	return r.Reader.Read(p)
}
