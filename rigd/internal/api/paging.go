package api

import (
	"encoding/base64"
	"slices"

	"github.com/rig/rig/internal/store"
	"github.com/rig/rig/rigd/client"
)

// Paging holds the parameters of every list. It is exported because huma reads only exported fields.
type Paging struct {
	Cursor string `query:"cursor" doc:"The next_cursor of the page before."`
	Limit  int    `query:"limit" minimum:"1" maximum:"1000" doc:"Default: 100, or everything for status, capabilities and tokens."`
}

func (p Paging) page() store.Page { return store.Page{Cursor: p.Cursor, Limit: p.Limit} }

// Ordering is Paging for a list that can be read from either end.
type Ordering struct {
	Paging
	Order string `query:"order" enum:"oldest,newest" doc:"Which come first. Default: oldest."`
}

func (o Ordering) page() store.Page {
	return store.Page{Cursor: o.Cursor, Limit: o.Limit, Newest: o.Order == "newest"}
}

// pageOf pages a list that is held in memory and sorted by key.
func pageOf[T any](list []T, p Paging, key func(T) string) ([]T, client.Paging, error) {
	if p.Cursor != "" {
		last, err := base64.RawURLEncoding.DecodeString(p.Cursor)
		if err != nil {
			return nil, client.Paging{}, store.BadCursor(p.Cursor)
		}
		list = slices.DeleteFunc(list, func(item T) bool { return key(item) <= string(last) })
	}
	if p.Limit == 0 || len(list) <= p.Limit {
		return list, client.Paging{}, nil
	}
	return list[:p.Limit], client.Paging{NextCursor: base64.RawURLEncoding.EncodeToString([]byte(key(list[p.Limit-1])))}, nil
}
