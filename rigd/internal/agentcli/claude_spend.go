package agentcli

import "math"

// claudeUsage is the use of one message so far.
type claudeUsage struct {
	Input       int64 `json:"input_tokens"`
	CachedInput int64 `json:"cache_read_input_tokens"`
	CacheWrite  int64 `json:"cache_creation_input_tokens"`
	Output      int64 `json:"output_tokens"`
}

// claudeBill is a result's account, by model. Unlike the stream it includes the CLI's own calls, such as to compact.
type claudeBill struct {
	Turn    map[string]claudeCharge `json:"model_usage_since_last_result"`
	Session map[string]claudeCharge `json:"modelUsage"` // with every earlier run of it, as is total_cost_usd
}

type claudeCharge struct {
	InputTokens, CacheReadInputTokens, CacheCreationInputTokens, OutputTokens int64

	CostUSD   *float64
	CostBasis string // "unknown": the CLI has no price for the model, and took another's
}

// claudeSpend adds up one run: the bills so far, and the messages since the last.
type claudeSpend struct {
	known, unpriced bool
	billed          Tokens
	cost            float64
	unbilled        map[string]Tokens // by message, since several events repeat the use of each
}

func (s *claudeSpend) observe(message string, u *claudeUsage) {
	if u == nil || message == "" {
		return
	}
	if s.unbilled == nil {
		s.unbilled = map[string]Tokens{}
	}
	t := s.unbilled[message]
	s.known, s.unbilled[message] = true, Tokens{
		max(t.Input, u.Input), max(t.CachedInput, u.CachedInput), max(t.CacheWrite, u.CacheWrite), max(t.Output, u.Output),
	}
}

func (s *claudeSpend) settle(bill claudeBill, resumed bool) {
	charges := bill.Turn
	if charges == nil {
		if bill.Session == nil || resumed && len(bill.Session) > 0 {
			return // this run's share is unknown
		}
		charges, s.billed, s.cost = bill.Session, Tokens{}, 0
	}
	if len(charges) == 0 && len(s.unbilled) > 0 {
		return // a message was cut short, and is paid for all the same
	}
	s.known, s.unbilled = true, nil
	for _, c := range charges {
		s.billed = s.billed.plus(Tokens{c.InputTokens, c.CacheReadInputTokens, c.CacheCreationInputTokens, c.OutputTokens})
		if c.CostUSD == nil || c.CostBasis == "unknown" {
			s.unpriced = true
		} else {
			s.cost += *c.CostUSD
		}
	}
}

// total gives a cost only if it covers all the tokens.
func (s *claudeSpend) total() (*Tokens, *float64) {
	if !s.known {
		return nil, nil
	}
	tokens := s.billed
	for _, t := range s.unbilled {
		tokens = tokens.plus(t)
	}
	if s.unpriced || len(s.unbilled) > 0 || math.IsInf(s.cost, 0) {
		return &tokens, nil
	}
	return &tokens, new(s.cost)
}
