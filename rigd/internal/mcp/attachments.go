package mcp

import (
	"context"
	"fmt"
	"unicode/utf8"

	"github.com/rig/rig/rigd/client"
)

// maxAttachments is Agora's own limit. It is checked here too, since the uploads come first.
const maxAttachments = 20

// attaching is part of the input of a tool that can attach files.
type attaching struct {
	Attachments []attachment `json:"attachments,omitempty"`
}

type attachment struct {
	Name string `json:"name" jsonschema:"A file's name, without a directory."`
	Text string `json:"text,omitempty" jsonschema:"Its content."`
	Hash string `json:"hash,omitempty" jsonschema:"In place of text: of an attachment that you may read."`
}

// upload stores the attachments that are given as text. They are stored by hash, so a retry adds nothing.
func (a attaching) upload(ctx context.Context, rig *client.Client) (all []client.Attachment, err error) {
	if len(a.Attachments) > maxAttachments {
		return nil, fmt.Errorf("cannot attach %d files; the limit is %d", len(a.Attachments), maxAttachments)
	}
	for _, given := range a.Attachments {
		stored := client.Attachment{Name: given.Name, Hash: given.Hash}
		if given.Hash == "" {
			stored, err = rig.Upload(ctx, given.Name, []byte(given.Text))
		} else if given.Text != "" {
			err = fmt.Errorf("cannot attach %.100q: it has both text and a hash; give one", given.Name)
		}
		if err != nil {
			return nil, err
		}
		all = append(all, stored)
	}
	return all, nil
}

func download(ctx context.Context, rig *client.Client, hash string) (result, error) {
	content, err := rig.Download(ctx, hash)
	if err == nil && !utf8.Valid(content) {
		err = fmt.Errorf(`cannot show the attachment: its %d bytes are not text; save it with "rigctl attachments get %s"`, len(content), hash)
	}
	return answer(piece{Text: string(content), Bytes: len(content)}, err)
}
