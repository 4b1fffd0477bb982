package client

import (
	"context"
	"time"
)

// NewToken asks for a token: for an entity, or for a person in a role.
type NewToken struct {
	Entity    string   `json:"entity,omitempty"`
	Role      string   `json:"role,omitempty" enum:"owner,operator,watcher"`
	Name      string   `json:"name,omitempty" doc:"The person's name, as events will show it."`
	ExpiresIn Duration `json:"expires_in,omitempty" doc:"Absent: it lasts until it is revoked."`
}

// Token describes a token.
type Token struct {
	ID        string     `json:"id"`
	Token     string     `json:"token,omitempty" doc:"The secret. It is shown once, when the token is made."`
	Name      string     `json:"name" doc:"Of the person or entity."`
	Role      string     `json:"role" enum:"owner,operator,watcher,entity"`
	Grants    []string   `json:"grants" doc:"What it allows now."`
	Local     bool       `json:"local,omitempty" doc:"It is the one in the host's owner.token; revoking it writes a new one there."`
	Creator   string     `json:"creator"`
	CreatedAt time.Time  `json:"created_at"`
	ExpiresAt *time.Time `json:"expires_at"`
	RevokedAt *time.Time `json:"revoked_at"`
}

// Tokens is a page of tokens.
type Tokens struct {
	Tokens []Token `json:"tokens"`
	Paging
}

// CreateToken mints a token.
func (c *Client) CreateToken(ctx context.Context, t NewToken) (Token, error) {
	return call[Token](ctx, c, post(t, "tokens"))
}

// Tokens lists the tokens, oldest first. Those of runs are not among them.
func (c *Client) Tokens(ctx context.Context, page Page) (Tokens, error) {
	return call[Tokens](ctx, c, get(page.query(), "tokens"))
}

// RevokeToken ends a token at once, with any call that is using it.
func (c *Client) RevokeToken(ctx context.Context, id string) (Token, error) {
	return call[Token](ctx, c, remove("tokens", id))
}
