package client

import (
	"context"
	"time"
)

// NewLink asks for a link to the web console.
type NewLink struct {
	URL string `json:"url,omitempty" doc:"Where the browser reaches this host. Default: the first of console.urls, or else the address that was called."`
}

// Link signs one browser in, once, as the caller.
type Link struct {
	URL       string    `json:"url" doc:"It holds the secret, and is shown once."`
	Name      string    `json:"name"`
	Role      string    `json:"role"`
	ExpiresAt time.Time `json:"expires_at"`
}

// Session says as whom a browser is signed in.
type Session struct {
	Name      string     `json:"name"`
	Role      string     `json:"role"`
	Host      string     `json:"host"`
	Grants    []string   `json:"grants"`
	ExpiresAt *time.Time `json:"expires_at"`
}

// SignedOut counts the sessions that were ended.
type SignedOut struct {
	Sessions int `json:"sessions"`
}

// ConsoleLink returns a link that signs a browser in to the console of this host. Only a person can have one.
func (c *Client) ConsoleLink(ctx context.Context, l NewLink) (Link, error) {
	r := post(l, "console", "links")
	r.repeatable = true
	return call[Link](ctx, c, r)
}

// SignOut ends every session and link that the caller's token has made on this host.
func (c *Client) SignOut(ctx context.Context) (SignedOut, error) {
	return call[SignedOut](ctx, c, remove("console", "session"))
}
