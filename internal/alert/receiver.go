package alert

import (
	"bytes"
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptrace"
	"net/url"
	"os"
	"os/exec"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/rig/rig/configs"
	"github.com/rig/rig/internal/botapi"
	"github.com/rig/rig/internal/textfile"
)

// DeliveryTimeout is how long a receiver has to take a notice.
const DeliveryTimeout = 30 * time.Second

const maxURLBytes = 8 << 10

// Receiver takes notices. Its errors hold no URL, token or output, since whoever may see status reads them.
type Receiver struct {
	Name string
	Send func(context.Context, Notice) error

	target string // a digest of where it leads
}

// Receivers returns those of a configuration, or what would keep one from working. With buttons,
// an alert in Telegram can be acknowledged there, which takes a rigd that listens to the bot.
func Receivers(n configs.Notices, telegram *configs.Telegram, buttons bool) (all []Receiver, err error) {
	if h := n.Heartbeat; h != nil && h.URLFile != "" {
		if _, err := readURL("", h.URLFile); err != nil {
			return nil, fmt.Errorf("alerts.heartbeat.url_file: %w", err)
		}
	}
	var bot *botapi.Bot
	for i, r := range n.To {
		kind, send := "webhook", webhook(r)
		switch {
		case r.WebhookFile != "":
			if _, err := readURL("", r.WebhookFile); err != nil {
				return nil, fmt.Errorf("alerts.to[%d].webhook_file: %w", i, err)
			}
		case len(r.Command) > 0:
			kind, send = "command", command(r)
		case r.Telegram != "":
			if bot == nil { // one for all, since it keeps the pace
				if bot, err = botapi.Open(telegram.URL, string(telegram.TokenFile)); err != nil {
					return nil, err
				}
			}
			kind, send = "telegram", chat(r, bot, buttons)
		}
		all = append(all, Receiver{fmt.Sprintf("%s %d", kind, i+1), send, fmt.Sprintf("%.4x", sha256.Sum256(fmt.Appendf(nil, "%q", r)))})
	}
	return all, nil
}

func render(n Notice, format string) (body []byte, contentType string) {
	if format == "json" {
		return n.JSON(), "application/json"
	}
	return []byte(n.Text()), "text/plain; charset=utf-8"
}

func webhook(r configs.Receiver) func(context.Context, Notice) error {
	return func(ctx context.Context, n Notice) error {
		address, err := readURL(r.Webhook, r.WebhookFile)
		if err != nil {
			return err
		}
		body, contentType := render(n, cmp.Or(r.Format, "json"))
		return call(ctx, http.MethodPost, address, contentType, body)
	}
}

// readURL returns the URL that is given, or else that in the file.
func readURL(given string, file configs.Path) (string, error) {
	if given != "" {
		return given, nil
	}
	text, err := textfile.Read(string(file), maxURLBytes)
	if err != nil { // the path is not shown, since it may be the URL itself
		return "", fmt.Errorf("cannot read the file that holds a URL: %w", cmp.Or(errors.Unwrap(err), errors.New("it is too large, or not text")))
	}
	address := strings.TrimSpace(string(text))
	if err := configs.CheckURL(address); err != nil {
		return "", fmt.Errorf("%s: %w", file, err)
	}
	return address, nil
}

// call follows no redirect, which would turn a POST into a GET that succeeds and tells nobody.
func call(ctx context.Context, method, address, contentType string, body []byte) error {
	var answered atomic.Bool
	trace := &httptrace.ClientTrace{GotFirstResponseByte: func() { answered.Store(true) }}
	request, err := http.NewRequestWithContext(httptrace.WithClientTrace(ctx, trace), method, address, bytes.NewReader(body))
	if err != nil {
		return errors.New("the URL is malformed")
	}
	if request.Header.Set("User-Agent", "rig"); contentType != "" {
		request.Header.Set("Content-Type", contentType)
	}
	response, err := (&http.Client{
		Transport:     &http.Transport{Proxy: http.ProxyFromEnvironment, DisableKeepAlives: true},
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}).Do(request)
	if errors.Is(err, io.EOF) {
		return errors.New("it closed the connection without an answer")
	} else if err != nil && answered.Load() && ctx.Err() == nil { // err would quote the answer, which may echo the URL
		return errors.New("its answer is not valid HTTP")
	} else if failure, ok := errors.AsType[*url.Error](err); ok {
		return failure.Err
	} else if err != nil {
		return err
	}
	if _ = response.Body.Close(); response.StatusCode >= http.StatusMultipleChoices {
		return fmt.Errorf("HTTP status %d", response.StatusCode)
	}
	return nil
}

func command(r configs.Receiver) func(context.Context, Notice) error {
	return func(ctx context.Context, n Notice) error {
		body, _ := render(n, r.Format)
		c := exec.CommandContext(ctx, r.Command[0], r.Command[1:]...)
		c.Dir, c.Stdin, c.Stderr, c.WaitDelay = string(r.Dir), bytes.NewReader(body), os.Stderr, time.Second
		c.Env = append(slices.DeleteFunc(os.Environ(), func(v string) bool {
			return strings.HasPrefix(v, "NOTIFY_SOCKET=") || strings.HasPrefix(v, "RIG_TOKEN=")
		}), "RIG_TITLE="+n.Title())
		endAsGroup(c)
		return c.Run()
	}
}

func chat(r configs.Receiver, bot *botapi.Bot, withButton bool) func(context.Context, Notice) error {
	id, _ := r.Chat() // it was checked with the configuration
	return func(ctx context.Context, n Notice) error {
		var buttons []botapi.Button
		if withButton && len(n.Firing) > 0 {
			var ids []string
			for _, a := range n.Firing {
				ids = append(ids, a.ID)
			}
			if buttons = []botapi.Button{{Label: "Acknowledge", Data: "ack:" + strings.Join(ids, ",")}}; len(buttons[0].Data) > botapi.MaxData {
				buttons = []botapi.Button{{Label: "Acknowledge all that fire", Data: "ack:"}}
			}
		}
		return bot.Send(ctx, id, n.Text(), buttons...)
	}
}
