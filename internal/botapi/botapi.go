// Package botapi calls the four methods of Telegram's Bot API that Rig needs, within its documented limits.
//
// The token is part of every URL, so no error quotes a URL, and whatever the server says is searched for the token first.
package botapi

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/netip"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/rig/rig/internal/term"
	"github.com/rig/rig/internal/textfile"
	"github.com/rig/rig/internal/weburl"
)

// DefaultURL is Telegram's own server.
const DefaultURL = "https://api.telegram.org"

const (
	maxTokenBytes = 4 << 10
	maxReplyBytes = 16 << 20 // a hundred updates, each with the message that it answers
	patience      = 15 * time.Second
)

// Bot is one bot on one server. It is safe for concurrent use, and keeps its pace only for as long as it is kept.
type Bot struct {
	// ID is the bot's own user id, which stays when its token is replaced.
	ID int64

	server string
	secret func() string // out of reach of %v
	pace   *pace
	http   *http.Transport
}

// Open reads the token. It does not call the server.
func Open(server, tokenFile string) (*Bot, error) {
	if err := CheckURL(server); err != nil {
		return nil, fmt.Errorf("cannot use the Bot API's URL: %w", err)
	}
	text, err := textfile.Read(tokenFile, maxTokenBytes)
	if err != nil {
		if token := regexp.MustCompile(`\d+:[\w-]{30,}`); token.MatchString(tokenFile) {
			return nil, errors.New("cannot read the bot's token: a token was given in place of its file; save it in a file, and name that")
		}
		return nil, fmt.Errorf("cannot get the bot's token: %w", err)
	}
	parts := regexp.MustCompile(`^([1-9]\d{0,15}):([\w-]+)$`).FindStringSubmatch(strings.TrimSpace(string(text)))
	if parts == nil {
		return nil, fmt.Errorf("cannot get the bot's token: %s must hold it alone, as @BotFather gave it: a number, a colon and a secret", tokenFile)
	}
	id, _ := strconv.ParseInt(parts[1], 10, 64)
	// A bare transport follows no redirect. It keeps no connection, so a Bot need not be closed.
	transport := &http.Transport{Proxy: http.ProxyFromEnvironment, DisableKeepAlives: true}
	return &Bot{ID: id, server: strings.TrimRight(server, "/"), secret: func() string { return parts[2] }, pace: newPace(), http: transport}, nil
}

// CheckURL refuses a server to which the token would travel in the clear.
func CheckURL(server string) error {
	u, err := weburl.Parse(server, DefaultURL)
	if err != nil {
		return err
	} else if u.User != nil || strings.ContainsAny(server, "?#") {
		return errors.New("it is not of the form " + DefaultURL)
	}
	if address, _ := netip.ParseAddr(u.Hostname()); u.Scheme == "http" && !address.IsLoopback() && u.Hostname() != "localhost" {
		return errors.New("it would carry the token in the clear; use https, or a server on loopback")
	}
	return nil
}

// Same reports whether other has the same server and token.
func (b *Bot) Same(other *Bot) bool {
	return b.ID == other.ID && b.server == other.server && b.secret() == other.secret()
}

// Refusal is the server's answer to a call that it did not carry out.
type Refusal struct {
	Code        int // as in HTTP
	Description string
	RetryAfter  time.Duration // with 429
}

func (r *Refusal) Error() string {
	remedy := ""
	switch {
	case r.Code == http.StatusUnauthorized, r.Code == http.StatusNotFound:
		remedy = "; check the token and the URL"
	case r.Code == http.StatusForbidden, strings.Contains(r.Description, "chat not found"):
		remedy = "; the person has to open the bot and press Start"
	case r.Code == http.StatusConflict:
		remedy = "; another program polls this bot, or it has a webhook, so give Rig a bot of its own"
	}
	return fmt.Sprintf("the Bot API answered %d, %s%s", r.Code, r.Description, remedy)
}

// Code returns that of the refusal in err, or 0 if the server gave none.
func Code(err error) int {
	if refusal, ok := errors.AsType[*Refusal](err); ok {
		return refusal.Code
	}
	return 0
}

// call makes one request, which the server may keep open for wait.
func call[Result, Params any](ctx context.Context, b *Bot, method string, params Params, wait time.Duration) (Result, error) {
	var reply struct {
		OK          bool   `json:"ok"`
		Result      Result `json:"result"`
		Description string `json:"description"`
		Parameters  struct {
			RetryAfter int32 `json:"retry_after"`
		} `json:"parameters"`
	}
	body, err := json.Marshal(params)
	if err != nil {
		return reply.Result, err
	}
	limited, cancel := context.WithTimeout(ctx, wait+patience)
	defer cancel()
	status, body, err := b.exchange(limited, method, body)
	switch {
	case err != nil && ctx.Err() != nil:
		return reply.Result, ctx.Err()
	case err != nil && limited.Err() != nil:
		return reply.Result, fmt.Errorf("the Bot API gave no answer within %s", wait+patience)
	case err != nil:
		return reply.Result, errors.New("the Bot API cannot be reached: " + b.shown(err.Error()))
	case json.Unmarshal(body, &reply) != nil, status == http.StatusOK && !reply.OK:
		return reply.Result, fmt.Errorf("the server answered %d, and not in the JSON of the Bot API; check the URL", status)
	case status != http.StatusOK:
		return reply.Result, &Refusal{status, b.shown(cmp.Or(reply.Description, http.StatusText(status))), time.Duration(reply.Parameters.RetryAfter) * time.Second}
	}
	return reply.Result, nil
}

func (b *Bot) exchange(ctx context.Context, method string, body []byte) (int, []byte, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, fmt.Sprintf("%s/bot%d:%s/%s", b.server, b.ID, b.secret(), method), bytes.NewReader(body))
	if err != nil {
		return 0, nil, err
	}
	request.Header.Set("Content-Type", "application/json")
	response, err := b.http.RoundTrip(request)
	if err != nil {
		return 0, nil, err
	}
	defer response.Body.Close()
	body, err = io.ReadAll(io.LimitReader(response.Body, maxReplyBytes))
	return response.StatusCode, body, err
}

// shown makes a server's words fit for an error.
func (b *Bot) shown(text string) string {
	return fmt.Sprintf("%.200s", term.Line(strings.ReplaceAll(text, b.secret(), "…")))
}
