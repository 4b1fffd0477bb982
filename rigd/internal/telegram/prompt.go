package telegram

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"github.com/rig/rig/internal/botapi"
	"github.com/rig/rig/internal/term"
	"github.com/rig/rig/rigd/client"
)

// A button's data begins with one of these and a colon.
const (
	approve     = "yes"
	deny        = "no"
	acknowledge = "ack" // under an alert, which is sent from elsewhere
)

// binding is the data of an approval's button. Its 64 bytes hold the id, and the first 128 bits of the digest.
func binding(verb string, a client.Approval) string {
	return fmt.Sprintf("%s:%s:%.32s", verb, a.ID, a.Digest)
}

// prompt lays an approval out as it stands. whole is false if any of it is left out, and it then has no button to approve it.
func prompt(a client.Approval) (drafts []botapi.Draft, whole bool) {
	var action bytes.Buffer
	_ = json.Indent(&action, a.Action, "", "  ") // it came as JSON
	spans := []botapi.Span{{Text: "The action:"}, {Style: botapi.Verbatim, Text: term.Visible(action.String())}}
	if a.Plan != nil || a.Type == "rig.version" { // whose previews are Rig's own
		spans = append([]botapi.Span{{Text: "Rig's dry run:"}, {Style: botapi.Verbatim, Text: term.Visible(a.Preview)}}, spans...)
	} else {
		if a.Preview != "" {
			spans = append(spans, botapi.Span{Text: "What " + a.Entity + " says of it:"}, botapi.Span{Style: botapi.Quoted, Text: term.Visible(a.Preview)})
		}
		var attached []string
		for _, file := range a.Attachments {
			attached = append(attached, fmt.Sprintf("%q, %s", file.Name, file.Hash))
		}
		if attached != nil {
			spans = append(spans, botapi.Span{Text: "Attached, and not shown:"}, botapi.Span{Style: botapi.Verbatim, Text: strings.Join(attached, "\n")})
		}
	}
	drafts, whole = pages(fmt.Sprintf("Approval for %s · %s", a.Entity, a.ID), spans...)
	whole = whole && (a.Plan == nil || !strings.Contains(a.Preview, "\nNot shown in full"))
	words, no := "Digest "+a.Digest+"\n", botapi.Button{Label: "Deny", Data: binding(deny, a)}
	switch {
	case a.State != "pending":
		return closing(drafts, words+standing(a)), whole
	case !whole:
		return closing(drafts, words+"Not all of it can be shown here. To read and approve it: rigctl approvals approve "+a.ID, no), false
	}
	return closing(drafts, words+"It expires "+clock(a.ExpiresAt)+".", botapi.Button{Label: "Approve", Data: binding(approve, a)}, no), true
}

func standing(a client.Approval) string {
	switch {
	case a.State == "expired":
		return "It has expired."
	case a.State == "redeemed":
		return "It was approved by " + a.Decider + ", and has been used."
	case a.Decider == "":
		return "It was " + a.State + "."
	}
	return "It was " + a.State + " by " + a.Decider + "."
}

var errNoButton = errors.New("that is not a button of this chat, so nothing was done")

// press acts on a button. Its data is whatever the client chose to send, so all of it is checked against the store.
func (v *visit) press(ctx context.Context, p *botapi.Press) ([]botapi.Span, error) {
	verb, rest, _ := strings.Cut(p.Data, ":")
	switch {
	case verb == acknowledge:
		return v.patiently(ctx, (*visit).acknowledge, strings.ReplaceAll(rest, ",", " "))
	case verb != approve && verb != deny, p.Message.Chat.ID != p.From.ID:
		return nil, errNoButton
	}
	id, _, _ := strings.Cut(rest, ":")
	var a client.Approval
	err := v.once(ctx, func(ctx context.Context) (err error) {
		if a, err = v.rig.Approval(ctx, id, 0); err != nil {
			return err
		}
		switch _, whole := prompt(a); {
		case p.Data != binding(verb, a), verb == approve && !whole:
			err = errNoButton
		case verb == approve:
			a, err = v.rig.Approve(ctx, id, client.Verdict{Digest: a.Digest})
		default:
			a, err = v.rig.Deny(ctx, id, client.Verdict{Digest: a.Digest})
		}
		return err
	})
	return say("%s", standing(a)), err
}
