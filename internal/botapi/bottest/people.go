package bottest

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"
)

// Message is one that the bot sent, as it was last edited.
type Message struct {
	ID, Chat  int64
	Text      string
	Styled    map[string]string // by an entity's type, the text that it covers
	Buttons   []Button
	Previewed bool // Telegram would fetch its links

	from json.Number
}

// Button is one under a message.
type Button struct {
	Label string `json:"text"`
	Data  string `json:"callback_data"`
}

func (m Message) wire() object {
	return object{"message_id": m.ID, "from": object{"id": m.from}, "chat": object{"id": m.Chat}, "date": time.Now().Unix(), "text": m.Text}
}

// Update is one as it travels.
type Update = object

func idOf(u Update) int64 {
	id, _ := u["update_id"].(int64)
	return id
}

// Queue adds an update. One that has an id already is a duplicate.
func (s *Server) Queue(u Update) Update {
	s.change(func() {
		if idOf(u) == 0 {
			u["update_id"] = s.nextID
			s.nextID++
		}
		s.updates = append(s.updates, u)
	})
	return u
}

// Renumber sets the next update's id, as Telegram does after a week without any.
func (s *Server) Renumber(next int64) { s.change(func() { s.nextID = next }) }

// Say is a person's message in their private chat. Each of more replaces some of its fields.
func (s *Server) Say(user int64, text string, more ...object) Update {
	m := Message{Chat: user, Text: text}
	s.change(func() { s.lastID++; m.ID = s.lastID })
	fields := m.wire()
	fields["from"] = object{"id": user, "username": fmt.Sprint("user", user)}
	for _, changes := range more {
		maps.Copy(fields, changes)
	}
	return s.Queue(Update{"message": fields})
}

// Reply is a person's reply to one of the bot's messages.
func (s *Server) Reply(to Message, text string) Update {
	return s.Say(to.Chat, text, object{"reply_to_message": to.wire()})
}

// Press sends data as if from a button under m, and returns the bot's answer.
func (s *Server) Press(user int64, m Message, data string) string {
	s.t.Helper()
	id := s.Tap(user, m, data)
	var answer *string
	s.await("the answer to a press", func() bool { answer = s.presses[id]; return answer != nil })
	return *answer
}

// Tap is [Server.Press] without the wait. It returns the press's id.
func (s *Server) Tap(user int64, m Message, data string) (id string) {
	s.change(func() {
		id = fmt.Sprint("press-", len(s.presses))
		s.presses[id] = nil
	})
	s.Queue(Update{"callback_query": object{"id": id, "from": object{"id": user}, "message": m.wire(), "data": data}})
	return id
}

// Messages returns those of a chat that hold some text.
func (s *Server) Messages(chat int64, text string) []Message {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.holding(chat, text)
}

func (s *Server) holding(chat int64, text string) []Message {
	return slices.DeleteFunc(slices.Clone(s.messages), func(m Message) bool { return m.Chat != chat || !strings.Contains(m.Text, text) })
}

// Await returns the last message of a chat that holds some text, once there is one.
func (s *Server) Await(chat int64, text string) Message {
	s.t.Helper()
	var found []Message
	s.await(fmt.Sprintf("%q in chat %d", text, chat), func() bool { found = s.holding(chat, text); return len(found) > 0 })
	return found[len(found)-1]
}

// AwaitConfirmed returns when the bot has confirmed every update.
func (s *Server) AwaitConfirmed() {
	s.t.Helper()
	s.await("all updates to be confirmed", func() bool { return len(s.updates) == 0 })
}
