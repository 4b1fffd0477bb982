package modeltest

import (
	"cmp"
	"fmt"
)

// Conversation is a request for the next message.
type Conversation struct {
	Model    string
	Messages []Message
	Tools    []struct{ Function struct{ Name string } }
	Input    []string // of embeddings
}

// Message is one of a conversation.
type Message struct {
	Role, Content string
	CallID        string                `json:"tool_call_id"`
	Calls         []struct{ ID string } `json:"tool_calls"`
}

// Said returns the contents of the messages that have a role.
func (c Conversation) Said(role string) (texts []string) {
	for _, m := range c.Messages {
		if m.Role == role {
			texts = append(texts, m.Content)
		}
	}
	return texts
}

// Offered returns the names of the tools.
func (c Conversation) Offered() (names []string) {
	for _, t := range c.Tools {
		names = append(names, t.Function.Name)
	}
	return names
}

// Turn is a scripted reply. Each takes 100 tokens in, and 10 out.
type Turn struct {
	Text, Refusal string
	Calls         []Call
	Finish        string // as in length; empty for stop
	Err           error
}

// Call is a call of a tool. Without an id it is given one of its own.
type Call struct{ ID, Name, Arguments string }

// Calls returns a turn that calls one tool.
func Calls(name, arguments string) Turn {
	return Turn{Calls: []Call{{Name: name, Arguments: arguments}}}
}

// SetTurns scripts the reply to each chat, in place of [Server.SetChat].
func (s *Server) SetTurns(script func(Conversation) Turn) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.turns = script
}

// wellFormed reports whether each call has its result right after it, as real endpoints insist.
func (c Conversation) wellFormed() bool {
	var open []struct{ ID string }
	for _, m := range c.Messages {
		switch {
		case m.Role != "tool" && len(open) == 0:
			open = m.Calls
		case len(open) > 0 && open[0].ID == m.CallID:
			open = open[1:]
		default:
			return false
		}
	}
	return len(open) == 0
}

func (t Turn) completion(c Conversation) (object, error) {
	var calls []object
	for i, call := range t.Calls {
		id := cmp.Or(call.ID, fmt.Sprintf("call_%d_%d", len(c.Messages), i))
		calls = append(calls, object{"id": id, "type": "function", "function": object{"name": call.Name, "arguments": call.Arguments}})
	}
	message := object{"role": "assistant", "content": t.Text, "refusal": t.Refusal, "tool_calls": calls}
	return object{
		"choices": []object{{"finish_reason": cmp.Or(t.Finish, "stop"), "message": message}},
		"usage":   object{"prompt_tokens": 100, "completion_tokens": 10},
	}, t.Err
}
