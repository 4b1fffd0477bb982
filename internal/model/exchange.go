package model

import (
	"bytes"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptrace"
	"strings"
	"sync/atomic"
	"syscall"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/rig/rig/internal/unit"
)

// exchange is the SDK's HTTP client for one request. It hands on only a whole, successful reply.
type exchange struct {
	failure   error // fit to show
	connected atomic.Bool
	chose     bool // the reply has choices
}

func (x *exchange) Do(request *http.Request) (reply *http.Response, err error) {
	trace := &httptrace.ClientTrace{GotConn: func(httptrace.GotConnInfo) { x.connected.Store(true) }}
	var body []byte
	if body, x.failure = send(request.WithContext(httptrace.WithClientTrace(request.Context(), trace))); x.failure != nil {
		return nil, x.failure
	}
	if x.chose = bytes.Contains(body, []byte(`"choices"`)); x.chose {
		body = quoteArguments(body)
	}
	return &http.Response{StatusCode: http.StatusOK, Body: io.NopCloser(bytes.NewReader(body)), Request: request}, nil
}

// quoteArguments mends a reply in which the arguments of a call are an object, and not the text of one, as some servers have it.
func quoteArguments(body []byte) []byte {
	var mended []byte
	from, decoder := int64(0), jsontext.NewDecoder(bytes.NewBuffer(body))
	for {
		name, err := decoder.ReadToken()
		if err != nil {
			return append(mended, body[from:]...)
		} else if name.Kind() != '"' || name.String() != "arguments" || !strings.HasSuffix(string(decoder.StackPointer()), "/function/arguments") || decoder.PeekKind() != '{' {
			continue
		}
		if value, err := decoder.ReadValue(); err == nil {
			mended = append(mended, body[from:decoder.InputOffset()-int64(len(value))]...)
			mended, _ = jsontext.AppendQuote(mended, value) // the decoder has checked it
			from = decoder.InputOffset()
		}
	}
}

func send(request *http.Request) ([]byte, error) {
	// A bare transport uses no proxy and follows no redirect.
	transport := &http.Transport{DisableKeepAlives: true, MaxResponseHeaderBytes: maxHeaderBytes}
	defer transport.CloseIdleConnections() // also ends a dial that outlives its request
	reply, err := transport.RoundTrip(request)
	if err != nil {
		return nil, networkCause(err)
	}
	defer reply.Body.Close()
	if reply.StatusCode != http.StatusOK {
		return nil, status(reply.StatusCode)
	}
	body, err := io.ReadAll(io.LimitReader(reply.Body, maxReplyBytes+1))
	if err != nil {
		return nil, networkCause(err)
	}
	if len(body) > maxReplyBytes {
		return nil, fmt.Errorf("the reply is larger than %s", unit.Bytes(maxReplyBytes))
	}
	return body, nil
}

// networkCause rewords an error, since net/http quotes the bytes that it cannot parse.
func networkCause(err error) error {
	if errno, ok := errors.AsType[syscall.Errno](err); ok {
		return fmt.Errorf("%w; check that the endpoint is running", errno)
	}
	switch {
	case errors.As(err, new(*net.DNSError)):
		return errors.New("the endpoint's host name does not resolve")
	case errors.As(err, new(*tls.CertificateVerificationError)):
		return errors.New("the endpoint's certificate is untrusted, expired or for another name")
	case errors.As(err, new(tls.RecordHeaderError)):
		return errors.New("the endpoint does not speak TLS; try http:// in the URL")
	}
	return errors.New("the endpoint closed the connection early, or does not speak HTTP")
}

// status is an HTTP status other than 200.
type status int

func (s status) Error() string {
	remedy := "see its log"
	switch {
	case s.refused():
		remedy = "the input may be too long for the model"
	case s == http.StatusUnauthorized, s == http.StatusForbidden:
		remedy = "check the key file"
	case s == http.StatusNotFound:
		remedy = "check the model's name, and the URL, which usually ends in /v1"
	case s == http.StatusTooManyRequests:
		remedy = "check its rate limit and quota"
	case s >= http.StatusMultipleChoices && s < http.StatusBadRequest:
		remedy = "redirects are not followed, so give the final URL"
	}
	return fmt.Sprintf("the endpoint answered HTTP %d; %s", int(s), remedy)
}

func (s status) refused() bool {
	return s == http.StatusBadRequest || s == http.StatusRequestEntityTooLarge || s == http.StatusUnprocessableEntity
}

// Refused reports whether the endpoint rejected the input, so that sending it again cannot help.
func Refused(err error) bool {
	s, ok := errors.AsType[status](err)
	return ok && s.refused() || errors.Is(err, errUnreadable)
}
