package bottest

import (
	"context"
	"encoding/json"
	"net/http"
	"slices"
	"strings"
	"time"
	"unicode/utf16"
)

// params is those of every method. Any other, such as parse_mode, is refused.
type params struct {
	Offset   int64    `json:"offset"`
	Timeout  int      `json:"timeout"`
	Kinds    []string `json:"allowed_updates"`
	Press    string   `json:"callback_query_id"`
	Chat     int64    `json:"chat_id"`
	Message  int64    `json:"message_id"`
	Text     string   `json:"text"`
	Entities []struct {
		Type           string
		Offset, Length int
	} `json:"entities"`
	Markup struct {
		Rows [][]Button `json:"inline_keyboard"`
	} `json:"reply_markup"`
	Preview struct {
		Disabled bool `json:"is_disabled"`
	} `json:"link_preview_options"`
}

func units(text string) []uint16 { return utf16.Encode([]rune(text)) }

func (s *Server) carryOut(ctx context.Context, method string, p params) (result any, refusal *Refusal) {
	switch method {
	case "getUpdates":
		return s.getUpdates(ctx, p)
	case "sendMessage", "editMessageText":
		s.change(func() { result, refusal = s.write(p) })
	case "answerCallbackQuery":
		s.change(func() { result, refusal = true, s.answerPress(p) })
	default:
		refusal = &Refusal{Code: http.StatusNotFound, Description: "Not Found"}
	}
	return result, refusal
}

func (s *Server) getUpdates(ctx context.Context, p params) (updates []object, refusal *Refusal) {
	var mine int
	s.change(func() {
		s.poller++
		mine = s.poller
		s.updates = slices.DeleteFunc(s.updates, func(u object) bool { return idOf(u) < p.Offset })
	})
	s.until(ctx.Done(), time.After(time.Duration(p.Timeout)*time.Second), func() bool {
		if s.poller != mine {
			refusal = &Refusal{Code: http.StatusConflict, Description: "Conflict: terminated by other getUpdates request"}
		}
		updates = append([]object{}, s.updates[:min(len(s.updates), 100)]...)
		return refusal != nil || len(updates) > 0
	})
	return updates, refusal
}

func (s *Server) write(p params) (object, *Refusal) {
	m, refusal := read(p)
	if refusal == nil {
		refusal = s.spend(p.Chat)
	}
	if refusal != nil {
		return nil, refusal
	}
	bot, _, _ := strings.Cut(s.token, ":")
	m.from = json.Number(bot)
	switch i := slices.IndexFunc(s.messages, func(old Message) bool { return old.Chat == m.Chat && old.ID == m.ID }); {
	case m.ID == 0:
		s.lastID++
		m.ID = s.lastID
		s.messages = append(s.messages, m)
	case i < 0:
		return nil, bad("message to edit not found")
	case s.messages[i].Text == m.Text && slices.Equal(s.messages[i].Buttons, m.Buttons):
		return nil, bad("message is not modified")
	default:
		s.messages[i] = m
	}
	return m.wire(), nil
}

func read(p params) (Message, *Refusal) {
	m := Message{ID: p.Message, Chat: p.Chat, Text: p.Text, Buttons: slices.Concat(p.Markup.Rows...), Styled: map[string]string{}, Previewed: !p.Preview.Disabled}
	text := units(p.Text)
	switch {
	case p.Chat == 0:
		return m, bad("chat not found")
	case strings.TrimSpace(p.Text) == "":
		return m, bad("message text is empty")
	case len(text) > 4096:
		return m, bad("message is too long")
	case slices.ContainsFunc(m.Buttons, func(b Button) bool { return b.Label == "" || b.Data == "" || len(b.Data) > 64 }):
		return m, bad("BUTTON_DATA_INVALID")
	}
	for _, e := range p.Entities {
		if e.Offset < 0 || e.Length < 1 || e.Offset+e.Length > len(text) {
			return m, bad("entity ends after the end of the text")
		}
		m.Styled[e.Type] += string(utf16.Decode(text[e.Offset : e.Offset+e.Length]))
	}
	return m, nil
}

// spend allows a chat one message a second, or a group twenty a minute, after a short burst.
func (s *Server) spend(chat int64) *Refusal {
	const burst = 5
	every, now := time.Second, time.Now()
	if chat < 0 {
		every = time.Minute / 20
	}
	owed := max(s.credit[chat].Sub(now), 0) + every
	if owed > burst*every {
		return Flood(int(every.Seconds()))
	}
	s.credit[chat] = now.Add(owed)
	return nil
}

func (s *Server) answerPress(p params) *Refusal {
	switch answer, ok := s.presses[p.Press]; {
	case !ok || answer != nil:
		return bad("query is too old or query ID is invalid")
	case len(units(p.Text)) > 200:
		return bad("MESSAGE_TOO_LONG")
	}
	s.presses[p.Press] = &p.Text
	return nil
}
