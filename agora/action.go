package agora

import (
	"bytes"
	"cmp"
	"errors"
	"io"
	"math/big"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/rig/rig/internal/fault"
	"github.com/rig/rig/internal/fileplan"
	"github.com/rig/rig/internal/ident"
)

const (
	maxAction = 512 << 10
	maxNumber = 100 // characters
)

// action is something that an entity wants to do outside Rig: any JSON object. Policy and
// budgets read three of its members, if it has them: type, amount and unit.
type action struct {
	text   string // as RFC 8785 has it
	digest string
	kind   string // its type, in lower case
	cost   *Money
}

func parseAction(text string) (act action, err error) {
	canonical := jsontext.Value(text)
	if err := ident.CheckText("action", text, maxAction); err != nil {
		return act, err
	} else if canonical.Kind() != '{' {
		return act, fault.Invalid.Errorf(`action is not a JSON object; write it as in {"type": "pay", "amount": 5, "unit": "usd"}`)
	}
	var read struct {
		Type   jsontext.Value `json:"type"`
		Amount jsontext.Value `json:"amount"`
		Unit   jsontext.Value `json:"unit"`
	}
	if err := cmp.Or(checkNumbers(text), canonical.Canonicalize(), json.Unmarshal(canonical, &read)); err != nil {
		return act, fault.Invalid.Errorf("action: %.300s", strings.TrimPrefix(err.Error(), "jsontext: "))
	}
	act.text, act.digest = string(canonical), fileplan.Hash(canonical)
	if read.Type != nil && (json.Unmarshal(read.Type, &act.kind) != nil || ident.CheckText("", act.kind, maxLabel) != nil) {
		return act, fault.Invalid.Errorf("the action's type is not text of up to %d bytes", maxLabel)
	}
	if act.kind = strings.ToLower(strings.TrimSpace(act.kind)); read.Unit == nil {
		return act, nil
	}
	act.cost = new(Money)
	if read.Amount.Kind() != '0' || json.Unmarshal(read.Amount, &act.cost.Amount) != nil || json.Unmarshal(read.Unit, &act.cost.Unit) != nil {
		return act, fault.Invalid.Errorf(`an action with a unit is charged to a budget, so it needs a number as its amount, as in "amount": 5, "unit": "usd"`)
	}
	_, act.cost.Unit, err = act.cost.exact()
	return act, err
}

// checkNumbers refuses a number that the canonical form would change, since two different actions would then have one digest.
func checkNumbers(text string) error {
	for decoder := jsontext.NewDecoder(bytes.NewBufferString(text)); ; {
		switch token, err := decoder.ReadToken(); {
		case errors.Is(err, io.EOF):
			return nil
		case err != nil:
			return err
		case token.Kind() == '0' && !isExact(token.String()):
			return fault.Invalid.Errorf("the number %.40s does not survive as a 64-bit float; write it as text", token.String())
		}
	}
}

func isExact(number string) bool {
	x, err := strconv.ParseFloat(number, 64)
	if digits, _, _ := strings.Cut(strings.ToLower(number), "e"); err != nil || x == 0 || len(number) > maxNumber { // where the exponent may be too large to work out
		return x == 0 && strings.Trim(digits, "-0.") == ""
	}
	written, _ := new(big.Rat).SetString(number)
	kept, _ := new(big.Rat).SetString(strconv.FormatFloat(x, 'g', -1, 64))
	return written.Cmp(kept) == 0
}
