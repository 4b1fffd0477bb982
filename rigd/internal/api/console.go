package api

import (
	"context"
	"encoding/json"
	"net/http"
	"net/netip"
	"slices"
	"strings"
	"time"

	"github.com/danielgtaylor/huma/v2"
	"github.com/danielgtaylor/huma/v2/adapters/humago"

	"github.com/rig/rig/configs"
	"github.com/rig/rig/internal/fault"
	"github.com/rig/rig/internal/grant"
	"github.com/rig/rig/internal/journal"
	"github.com/rig/rig/rigd/client"
	"github.com/rig/rig/rigd/internal/console"
	"github.com/rig/rig/rigd/internal/signin"
)

type linkInput struct {
	Body   client.NewLink
	called string // the origin, unless it was the Unix socket
}

// Resolve implements [huma.Resolver].
func (in *linkInput) Resolve(ctx huma.Context) []error {
	if r, _ := humago.Unwrap(ctx); r.TLS != nil {
		in.called = "https://" + r.Host
	} else if console.NamesLoopback(r.Host) {
		in.called = "http://" + r.Host
	}
	return nil
}

func (a *API) routeConsole() {
	handle(a, creating(operation("POST /v1/console/links", "console-link", "Make a link that signs a browser in once, as the caller; people only")), a.link)
	handle(a, operation("GET /v1/console/session", "session", "Say who the caller is, and what it may do"),
		func(_ context.Context, c caller, _ *struct{}) (client.Session, error) {
			return client.Session{
				Name: c.Name, Role: string(c.Role), Host: a.Roster.Config().Host, Grants: convert(c.Grants, grant.Grant.String), ExpiresAt: known(c.expires),
			}, nil
		})
	handle(a, operation("DELETE /v1/console/session", "sign-out", "End the calling session, or all that the calling token has opened on this host"),
		func(ctx context.Context, c caller, _ *struct{}) (client.SignedOut, error) {
			defer a.Recheck()
			ended, err := a.Sessions.End(ctx, c.hash)
			return client.SignedOut{Sessions: ended}, err
		})

	a.mux.Handle("GET /{$}", http.RedirectHandler(console.Path, http.StatusFound))
	a.mux.HandleFunc("GET "+console.Path, func(w http.ResponseWriter, r *http.Request) {
		if err := console.CheckHost(r, a.Roster.Config().Console.URLs); err != nil {
			a.problem(r.Context(), err).write(w)
		} else if !console.Serve(w, r) {
			a.problem(r.Context(), fault.NotFound.Errorf("the console has no file %.200q; it begins at %s", r.URL.Path, console.Path)).write(w)
		}
	})
	a.mux.HandleFunc("POST "+console.Path+"sign-in", func(w http.ResponseWriter, r *http.Request) {
		secret, err := a.signIn(r)
		if err != nil {
			a.problem(r.Context(), err).write(w)
			return
		}
		w.Header().Set("Content-Type", "application/json")
		_ = json.NewEncoder(w).Encode(map[string]string{"session": secret}) // the caller has gone if this fails
	})
}

// forConsole reports whether a path is one of those that a browser asks for before it has a session.
func forConsole(path string) bool { return strings.HasPrefix(path+"/", console.Path) || path == "/" }

func (a *API) link(_ context.Context, c caller, in *linkInput) (out client.Link, err error) {
	switch {
	case c.Role == grant.Entity:
		return out, fault.Denied.Errorf("the console is for people, and %s is an entity; use a person's token", c.Name)
	case c.session || c.forwarded:
		return out, fault.Denied.Errorf(`a session cannot make a link, or it would never end; run "rigctl console" with a token`)
	}
	origin, err := a.linkOrigin(in)
	if err != nil {
		return out, err
	}
	secret, link := a.Sessions.Invite(c.hash, time.Now())
	// A browser sends the fragment to no server, so neither a log nor a preview of the link sees the secret.
	return client.Link{URL: origin + console.Path + "#sign-in=" + secret, Name: c.Name, Role: string(c.Role), ExpiresAt: link.ExpiresAt}, nil
}

func (a *API) linkOrigin(in *linkInput) (string, error) {
	config := a.Roster.Config()
	switch {
	case in.Body.URL != "":
	case len(config.Console.URLs) > 0:
		return config.Console.URLs[0], nil
	case in.called != "":
		return in.called, nil
	default:
		return "http://" + config.Listen, nil
	}
	origin, err := configs.ConsoleOrigin(in.Body.URL)
	if err != nil {
		return "", fault.Invalid.Errorf("url: %w", err)
	} else if strings.HasPrefix(origin, "https:") && config.TLS == nil && !slices.Contains(config.Console.URLs, origin) {
		return "", fault.Invalid.Errorf("this host has no tls.listen, and would refuse a proxy at %s; add that to console.urls", origin)
	}
	return origin, nil
}

// signIn trades the secret of a link, which comes as a bearer token, for that of a session.
func (a *API) signIn(r *http.Request) (string, error) {
	config, now := a.Roster.Config(), time.Now()
	if err := console.CheckCall(r, config.Console.URLs); err != nil {
		return "", err
	}
	secret, err := bearer(r)
	if err != nil {
		return "", err
	}
	hash, err := a.Sessions.Redeem(secret, now)
	if err != nil {
		return "", err
	}
	c, err := a.identify(hash)
	if err != nil {
		return "", err
	}
	token, _ := a.Tokens.Find(hash) // only a person's token has links, and it has just been found
	arrival := signin.Arrival{Token: token.ID, Role: string(c.Role)}
	if from, err := netip.ParseAddrPort(r.RemoteAddr); err == nil {
		arrival.From = from.Addr().String()
	}
	ctx := journal.WithOrigin(r.Context(), journal.Origin{Host: config.Host, Actor: c.Name, Trace: journal.TraceFrom("")})
	return a.Sessions.Begin(ctx, hash, now, config.Console.SessionLife(), arrival), nil
}

// inSession returns who a session stands for. Of an owner's own grants it has only that to read private memory,
// since most of the others would let a lost phone make itself a way in that outlasts the session. So would a schedule.
func (a *API) inSession(s signin.Pass) (caller, error) {
	c, err := a.identify(s.Token)
	if c.session = true; c.expires.IsZero() || s.ExpiresAt.Before(c.expires) {
		c.expires = s.ExpiresAt
	}
	kept := grant.Operator.Grants()
	c.Grants = slices.DeleteFunc(slices.Clone(c.Grants), func(g grant.Grant) bool {
		return g.Verb == grant.Schedules || g.Verb != grant.MemoryPrivate && !slices.Contains(kept, g)
	})
	return c, err
}

func errNotInSession() error {
	return fault.Denied.Errorf("a session of the console cannot do this; use rigctl")
}
