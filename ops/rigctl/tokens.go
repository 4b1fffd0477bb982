package main

import (
	"context"
	"fmt"
	"os"
	"time"

	"github.com/spf13/cobra"

	"github.com/rig/rig/rigd/client"
)

func (a *app) tokens() *cobra.Command {
	command := a.listTokens("tokens")
	command.AddCommand(a.listTokens("list"), a.createToken(),
		a.command("revoke ID", "End a token at once, with any request that is using it", cobra.ExactArgs(1),
			func(ctx context.Context, rig *client.Client, args []string) error {
				token, err := rig.RevokeToken(ctx, args[0])
				if err != nil {
					return err
				}
				return a.show(token, func() {
					a.say("Revoked the token of %s.%s", token.Name, choose(token.Local, " owner.token holds a new one.", ""))
				})
			}))
	return command
}

func (a *app) listTokens(use string) *cobra.Command {
	return a.command(use, "List the tokens", cobra.NoArgs, func(ctx context.Context, rig *client.Client, _ []string) error {
		list, err := rig.Tokens(ctx, client.Page{})
		if err != nil {
			return err
		}
		return a.show(list, func() {
			table(a, list.Tokens, "No tokens.", "ID,NAME,ROLE,CREATED,BY,STATE", func(t client.Token) []string {
				return []string{t.ID, t.Name, t.Role, clock(t.CreatedAt), t.Creator, tokenState(t)}
			})
		})
	})
}

func tokenState(t client.Token) string {
	switch {
	case t.RevokedAt != nil:
		return "revoked " + clock(*t.RevokedAt)
	case t.ExpiresAt != nil:
		return choose(t.ExpiresAt.After(time.Now()), "expires ", "expired ") + clock(*t.ExpiresAt)
	case t.Local:
		return "in owner.token"
	}
	return "valid"
}

func (a *app) createToken() *cobra.Command {
	var request client.NewToken
	command := a.command("create (--entity NAME | --role ROLE --name NAME)", "Mint a token and print it, this once", cobra.NoArgs,
		func(ctx context.Context, rig *client.Client, _ []string) error {
			token, err := rig.CreateToken(ctx, request)
			if err != nil {
				return err
			}
			if token.Token == "" {
				return fmt.Errorf("token %s was made, but the reply with its secret was lost; revoke it, and create another", token.ID)
			}
			return a.show(token, func() {
				fmt.Fprintf(os.Stderr, "Token %s, for %s. It is shown only now:\n", token.ID, token.Name)
				a.say("%s", token.Token)
			})
		})
	flags := command.Flags()
	flags.StringVar(&request.Entity, "entity", "", "the entity whose grants it has")
	flags.StringVar(&request.Role, "role", "", "a person's role: owner, operator or watcher")
	flags.StringVar(&request.Name, "name", "", "the person's name, as events will show it")
	flags.Var((*duration)(&request.ExpiresIn), "expires-in", "how long it lasts (default, or 0: until it is revoked)")
	return command
}
