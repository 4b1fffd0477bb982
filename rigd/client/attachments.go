package client

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"io"
)

// MaxAttachment is the size of the largest attachment.
const MaxAttachment = 16 << 20

// Attachment is stored content, as mail, a task or an approval carries it.
type Attachment struct {
	Hash  string `json:"hash" doc:"SHA-256 in hex, as an upload returns it."`
	Name  string `json:"name,omitempty" doc:"A file's name, without a directory."`
	Bytes int64  `json:"bytes,omitempty" doc:"Rig fills it in."`
}

// Upload stores content, which the caller can then attach under a name for a day.
func (c *Client) Upload(ctx context.Context, name string, content []byte) (Attachment, error) {
	r := post(nil, "attachments")
	r.content, r.repeatable = append([]byte{}, content...), true
	stored, err := call[Attachment](ctx, c, r)
	stored.Name = name
	return stored, err
}

// Download returns an attachment's content, having checked it against its hash.
func (c *Client) Download(ctx context.Context, hash string) (content []byte, err error) {
	err = c.do(ctx, get(nil, "attachments", hash), func(body io.Reader) (err error) {
		if content, err = io.ReadAll(io.LimitReader(body, MaxAttachment)); err != nil {
			return unreachable{err}
		} else if sum := sha256.Sum256(content); hex.EncodeToString(sum[:]) != hash {
			return errors.New("the attachment does not match its hash, so the store is damaged; have it uploaded again")
		}
		return nil
	})
	return content, err
}
