package agora

import (
	"cmp"
	"context"
	"encoding/base64"
	"io"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"github.com/rig/rig/internal/event"
	"github.com/rig/rig/internal/fault"
	"github.com/rig/rig/internal/fileplan"
	"github.com/rig/rig/internal/grant"
	"github.com/rig/rig/internal/ident"
	"github.com/rig/rig/internal/journal"
	"github.com/rig/rig/internal/store"
)

// MaxAttachment is the size of the largest attachment.
const MaxAttachment = 16 << 20

const (
	maxAttachments = 20        // on one message, task or approval
	partBytes      = 384 << 10 // one batch, so that other writers keep their turn
	leastCharge    = 16 << 10  // against agora.attachments, which so bounds their number too
)

var hashForm = regexp.MustCompile(`^[0-9a-f]{64}$`)

// Attachment is stored content, as something carries it.
type Attachment struct {
	Hash  string `json:"hash"` // SHA-256, in hex
	Name  string `json:"name,omitempty"`
	Bytes int64  `json:"bytes"`
}

// Upload stores content under its hash. The caller can attach it for a day, and it stays while anything carries it.
func (a *Agora) Upload(ctx context.Context, caller grant.Holder, content []byte) (Attachment, error) {
	if len(content) > MaxAttachment {
		return Attachment{}, fault.TooLarge.Errorf("the attachment is over the limit of 16MiB; compress or split it")
	} else if caller.Role == grant.Watcher {
		return Attachment{}, fault.Denied.Errorf("a watcher has nothing to attach it to; it takes an operator's or owner's token")
	}
	stored, limit := Attachment{Hash: fileplan.Hash(content), Bytes: int64(len(content))}, a.host.Limits().Attachments
	statements := []store.Statement{
		store.SQL(`INSERT INTO attachments VALUES (?, ?, ?) ON CONFLICT DO NOTHING`, stored.Hash, stored.Bytes, a.now()),
		store.Guard("space", `changes() = 0 OR (SELECT sum(max(bytes, ?)) FROM attachments) <= ?`, leastCharge, max(limit, leastCharge)),
		store.Guard("share", `(SELECT total(max(bytes, ?)) FROM attachment_links own JOIN attachments USING (hash) WHERE own.carrier = '' AND own.target = ? AND hash != ?
			AND NOT EXISTS (SELECT 1 FROM attachment_links l WHERE l.hash = own.hash AND l.carrier != '')) <= ?`, leastCharge, caller.Name, stored.Hash, limit/4),
		store.SQL(`UPDATE attachments SET at = ? WHERE hash = ?`, a.now(), stored.Hash),
	}
	for n := 0; ; n, statements = n+1, nil {
		part := content[:min(len(content), partBytes)]
		statements = append(statements,
			store.SQL(`INSERT INTO attachment_parts VALUES (?, ?, ?) ON CONFLICT DO NOTHING`, stored.Hash, n, base64.StdEncoding.EncodeToString(part)))
		if content = content[len(part):]; len(content) == 0 { // without a link, nobody can read or attach it
			statements = append(statements, store.SQL(`INSERT INTO attachment_links VALUES (?, '', '', ?) ON CONFLICT DO NOTHING`, stored.Hash, caller.Name),
				ifChanged(journal.New(ctx, event.AttachmentStored, entityOf(caller), stored)))
		}
		if err := a.store.CommitRepeatable(store.Patiently(ctx), statements...); err != nil || len(content) == 0 {
			return stored, refusals{
				"space": fault.OverBudget.Errorf("attachments take all of agora.attachments (%s); raise it, or wait for old mail and tasks to be dropped", limit),
				"share": fault.OverBudget.Errorf("what %s has uploaded and not attached takes a quarter of agora.attachments (%s); attach it, or wait a day", caller.Name, limit),
			}.of(err)
		}
	}
}

// entityOf returns the caller's name if it is an entity.
func entityOf(caller grant.Holder) string {
	if caller.Role != grant.Entity {
		return ""
	}
	return caller.Name
}

// Stored returns the size of an attachment that the caller has uploaded, or that is carried by something it may read.
func (a *Agora) Stored(ctx context.Context, caller grant.Holder, hash string) (Attachment, error) {
	if !hashForm.MatchString(hash) {
		return Attachment{}, fault.Invalid.Errorf("%.80q is not the hash of an attachment, which is 64 lower-case hex digits", hash)
	}
	type access struct {
		grant.Grant
		bytes int64
	}
	links, err := store.Select(ctx, a.store, store.Current,
		store.SQL(`SELECT DISTINCT verb, target, bytes FROM attachment_links JOIN attachments USING (hash) WHERE hash = ?`, hash),
		func(l *access) []any { return []any{&l.Verb, &l.Target, &l.bytes} })
	if !slices.ContainsFunc(links, func(l access) bool { return l.Verb == "" && l.Target == caller.Name || caller.Has(l.Verb, l.Target) }) {
		return Attachment{}, cmp.Or(err, fault.NotFound.Errorf("there is no attachment %s that %s may read; upload it first", hash, caller.Name))
	}
	return Attachment{Hash: hash, Bytes: links[0].bytes}, nil
}

// Download writes the content of an attachment that [Agora.Stored] has returned.
func (a *Agora) Download(ctx context.Context, stored Attachment, w io.Writer) error {
	for n := int64(0); n*partBytes < stored.Bytes; n++ {
		text, err := store.Value[string](ctx, a.store, store.Current, store.SQL(`SELECT base64 FROM attachment_parts WHERE hash = ? AND n = ?`, stored.Hash, n))
		if err != nil || text == "" {
			return cmp.Or(err, errDetached())
		}
		if _, err := io.Copy(w, base64.NewDecoder(base64.StdEncoding, strings.NewReader(text))); err != nil {
			return err
		}
	}
	return nil
}

// attachable checks a caller's list, and fills in the sizes.
func (a *Agora) attachable(ctx context.Context, caller grant.Holder, list []Attachment) ([]Attachment, error) {
	if len(list) > maxAttachments {
		return nil, fault.Invalid.Errorf("there are %d attachments; the limit is %d, so pack some together", len(list), maxAttachments)
	}
	list = slices.Clone(list)
	for i, given := range list {
		if given.Name == "." || given.Name == ".." || strings.ContainsAny(given.Name, `/\`) || strings.ContainsFunc(given.Name, unicode.IsControl) {
			return nil, fault.Invalid.Errorf("%.80q cannot name an attachment; give a file's name without a directory", given.Name)
		}
		stored, err := a.Stored(ctx, caller, given.Hash)
		if list[i].Bytes, err = stored.Bytes, cmp.Or(err, ident.CheckText("an attachment's name", given.Name, maxLabel)); err != nil {
			return nil, err
		}
	}
	return list, nil
}

// attach returns the statements that keep attachments for as long as their carrier, and let those with some grants read them.
func attach(carrier string, list []Attachment, readers ...grant.Grant) (statements []store.Statement) {
	if len(list) == 0 {
		return nil
	}
	hashes := store.SQL(`(SELECT value ->> 'hash' AS hash FROM json_each(?))`, store.JSON(list))
	for _, g := range readers {
		statements = append(statements, store.SQL(`INSERT OR IGNORE INTO attachment_links SELECT hash, ?, ?, ? FROM`, carrier, g.Verb, g.Target).Join(hashes))
	}
	return append(statements, store.GuardThat("attached",
		store.SQL(`NOT EXISTS (SELECT 1 FROM`).Join(hashes).Append(`WHERE hash NOT IN (SELECT hash FROM attachments))`)))
}

func errDetached() error {
	return fault.NotFound.Errorf("an attachment has just been dropped, since nothing carried it for a day; upload it again")
}

// listed binds a list as JSON, or as NULL if it is empty.
func listed[T any](list []T) *store.JSONValue {
	if len(list) == 0 {
		return nil
	}
	return new(store.JSON(list))
}
