package unit

import (
	"fmt"
	"math"
	"strconv"
)

// Amount is a quantity of any unit, in millionths, so that sums are exact.
type Amount int64

const (
	perUnit   = 1e6
	maxAmount = 4e9 // two of them still add up to an integer that every store holds
)

// AmountOf refuses a number that an Amount cannot hold exactly.
func AmountOf(x float64) (Amount, error) {
	a := Amount(math.Round(x * perUnit))
	switch {
	case !(x >= 0 && x <= maxAmount):
		return 0, fmt.Errorf("%g is not an amount; give from 0 to %.0f", x, maxAmount)
	case a.Float() != x:
		return 0, fmt.Errorf("%s has more than six decimals; round it", strconv.FormatFloat(x, 'f', -1, 64))
	}
	return a, nil
}

// Float returns the amount in whole units.
func (a Amount) Float() float64 { return float64(a) / perUnit }

func (a Amount) String() string { return strconv.FormatFloat(a.Float(), 'f', -1, 64) }
