package api

import (
	"context"
	"io"
	"net/http"
	"strconv"
	"time"

	"github.com/danielgtaylor/huma/v2"
	"github.com/danielgtaylor/huma/v2/adapters/humago"

	"github.com/rig/rig/agora"
	"github.com/rig/rig/internal/fault"
	"github.com/rig/rig/rigd/client"
)

const (
	attachmentsPath = "/v1/attachments"
	maxHeavy        = 4
	uploadTimeout   = 2 * time.Minute
)

type byHash struct {
	Hash string `path:"hash"`
}

func (a *API) routeAttachments() {
	binary := map[string]*huma.MediaType{octets: {Schema: &huma.Schema{Type: huma.TypeString, Format: "binary"}}}
	upload := creating(operation("POST "+attachmentsPath, "upload", "Store a body of up to 16 MiB under its hash, to be attached within a day"))
	upload.Parameters = nil // it needs no key
	handle(a, upload, a.upload)
	a.huma.OpenAPI().Paths[attachmentsPath].Post.RequestBody = &huma.RequestBody{Required: true, Content: binary}

	download := operation("GET "+attachmentsPath+"/{hash}", "download", "Get an attachment's content")
	download.Responses = map[string]*huma.Response{"200": {Description: "OK", Content: binary}}
	huma.Register(a.huma, download, a.download)
}

// weigh bounds the requests that hold many megabytes. The others wait, and one caller has one place at most.
func (a *API) weigh(ctx context.Context, c caller) (leave func(), err error) {
	unlock, err := a.actions.lock(ctx, "heavy/"+c.Name)
	if err != nil {
		return nil, err
	}
	select {
	case a.heavy <- struct{}{}:
		return func() { <-a.heavy; unlock() }, nil
	case <-ctx.Done():
		unlock()
		return nil, ctx.Err()
	}
}

func (a *API) upload(ctx context.Context, c caller, _ *struct{}) (client.Attachment, error) {
	leave, err := a.weigh(ctx, c)
	if err != nil {
		return client.Attachment{}, err
	}
	defer leave()
	stream, _ := ctx.Value(streamKey{}).(patientReader)
	_ = stream.control.SetReadDeadline(time.Now().Add(uploadTimeout)) // for the whole of it, since others wait for its place
	content, err := io.ReadAll(io.LimitReader(stream.Reader, agora.MaxAttachment+1))
	if err != nil {
		return client.Attachment{}, fault.Malformed.Errorf("cannot read the body: %w", err)
	} else if len(content) <= agora.MaxAttachment { // or net/http will read on, and needs the deadline
		_ = stream.control.SetReadDeadline(time.Time{})
	}
	stored, err := a.Agora.Upload(ctx, c.Holder, content)
	return client.Attachment(stored), err
}

func (a *API) download(ctx context.Context, in *byHash) (*huma.StreamResponse, error) {
	stored, err := a.Agora.Stored(ctx, callerOf(ctx).Holder, in.Hash)
	if err != nil {
		return nil, a.problem(ctx, err)
	}
	return &huma.StreamResponse{Body: func(stream huma.Context) {
		_, w := humago.Unwrap(stream)
		w.Header().Set("Content-Type", octets)
		w.Header().Set("Content-Disposition", "attachment")
		w.Header().Set("Content-Length", strconv.FormatInt(stored.Bytes, 10))
		if a.Agora.Download(ctx, stored, patientWriter{w}) != nil {
			panic(http.ErrAbortHandler) // see streamOf
		}
	}}, nil
}

func attachmentsOf(list []client.Attachment) []agora.Attachment {
	return convert(list, func(a client.Attachment) agora.Attachment { return agora.Attachment(a) })
}

func wireAttachments(list []agora.Attachment) []client.Attachment {
	return convert(list, func(a agora.Attachment) client.Attachment { return client.Attachment(a) })
}
