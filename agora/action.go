package agora

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"math/big"
	"slices"
	"strconv"
	"strings"
	"unicode"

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
	var members map[string]jsontext.Value
	if err := cmp.Or(checkNumbers(text), canonical.Canonicalize(), json.Unmarshal(canonical, &members)); err != nil {
		return act, fault.Invalid.Errorf("action: %.300s", strings.TrimPrefix(err.Error(), "jsontext: "))
	}
	kind, amount, unitName := members["type"], members["amount"], members["unit"]
	for name := range members { // a reader that ignores case would take another spelling for the real one
		if slices.ContainsFunc([]string{"type", "amount", "unit"}, func(read string) bool { return name != read && strings.EqualFold(name, read) }) {
			return act, fault.Invalid.Errorf("the action has %q, which the policy would not read; write type, amount and unit in lower case", name)
		}
	}
	act.text, act.digest = string(canonical), fileplan.Hash(canonical)
	if kind != nil && (json.Unmarshal(kind, &act.kind) != nil || len(act.kind) > maxLabel || strings.ContainsFunc(act.kind, unseen)) {
		return act, fault.Invalid.Errorf("the action's type is not visible text of up to %d bytes", maxLabel)
	}
	if act.kind = strings.ToLower(strings.TrimSpace(act.kind)); unitName == nil {
		return act, nil
	}
	act.cost = new(Money)
	if amount.Kind() != '0' || json.Unmarshal(amount, &act.cost.Amount) != nil || json.Unmarshal(unitName, &act.cost.Unit) != nil {
		return act, fault.Invalid.Errorf(`an action with a unit is charged to a budget, so it needs a number as its amount, as in "amount": 5, "unit": "usd"`)
	}
	_, act.cost.Unit, err = act.cost.exact()
	return act, err
}

func unseen(r rune) bool { return !unicode.IsPrint(r) }

// String names the action for people.
func (act action) String() string {
	if act.cost == nil {
		return cmp.Or(act.kind, "an action")
	}
	return fmt.Sprintf("%s of %s %s", cmp.Or(act.kind, "an action"), strconv.FormatFloat(act.cost.Amount, 'f', -1, 64), act.cost.Unit)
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
