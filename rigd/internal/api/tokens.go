package api

import (
	"context"
	"time"

	"github.com/rig/rig/internal/fault"
	"github.com/rig/rig/internal/grant"
	"github.com/rig/rig/internal/ident"
	"github.com/rig/rig/internal/identity"
	"github.com/rig/rig/internal/journal"
	"github.com/rig/rig/rigd/client"
)

func (a *API) routeTokens() {
	handle(a, creating(operation("POST /v1/tokens", "create-token", "Mint a token for an entity, or for a person in a role")), needing(grant.Tokens, a.mint))
	handle(a, operation("GET /v1/tokens", "tokens", "List the tokens, with what each allows"),
		needing(grant.Tokens, func(_ context.Context, in *Paging) (out client.Tokens, err error) {
			out.Tokens, out.Paging, err = pageOf(convert(a.Tokens.List(), a.wireToken), *in, func(t client.Token) string { return t.ID })
			return out, err
		}))
	handle(a, operation("DELETE /v1/tokens/{id}", "revoke-token", "End a token at once, with any request that is using it"),
		needing(grant.Tokens, func(ctx context.Context, in *byID) (client.Token, error) {
			if err := a.requireQuorum(callerOf(ctx)); err != nil {
				return client.Token{}, err
			}
			defer a.Recheck()
			token, err := a.Tokens.Revoke(ctx, in.ID)
			if err == nil {
				a.Fleet.Announce(context.WithoutCancel(ctx))
			}
			return a.wireToken(token), err
		}))
}

func (a *API) mint(ctx context.Context, in *body[client.NewToken]) (client.Token, error) {
	name, role, err := a.holderOf(in.Body)
	if err != nil {
		return client.Token{}, err
	}
	token, secret, err := a.Tokens.Mint(ctx, name, role, time.Duration(in.Body.ExpiresIn))
	if err == nil {
		a.Fleet.Announce(ctx)
	}
	out := a.wireToken(token)
	out.Token = secret
	return out, err
}

func (a *API) holderOf(t client.NewToken) (name string, role grant.Role, err error) {
	switch {
	case t.Entity != "" && t.Role == "" && t.Name == "":
		if err = ident.CheckName(t.Entity); err == nil {
			_, err = a.Roster.Spec(t.Entity)
		}
		return t.Entity, grant.Entity, err
	case t.Entity != "" || t.Role == "" || t.Name == "":
		return "", "", fault.Invalid.Errorf("give either entity, or both role and name")
	}
	_, absent := a.Roster.Spec(t.Name)
	if absent == nil || t.Name == journal.Daemon || t.Name == ident.Owner && grant.Role(t.Role) != grant.Owner {
		return "", "", fault.Conflict.Errorf("the name %.80q is an entity's, or Rig's own; choose another", t.Name)
	}
	return t.Name, grant.Role(t.Role), ident.CheckName(t.Name)
}

func (a *API) wireToken(t identity.Token) client.Token {
	var holder grant.Holder
	if t.Usable(time.Now()) == nil {
		holder, _ = a.Roster.Holder(t.Name, t.Role) // a token that would be refused allows nothing
	}
	return client.Token{
		ID: t.ID, Name: t.Name, Role: string(t.Role), Grants: convert(holder.Grants, grant.Grant.String), Local: t.Local,
		Creator: t.Creator, CreatedAt: t.CreatedAt, ExpiresAt: known(t.ExpiresAt), RevokedAt: known(t.RevokedAt),
	}
}
