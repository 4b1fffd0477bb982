package store

import (
	"context"
	"encoding/json"
	"fmt"
	"reflect"
	"time"
)

// Select runs a query and returns a T for each row. columns gives the pointers
// that a row's columns are scanned into; NULL leaves a target at its zero value.
func Select[T any](ctx context.Context, s *Store, level Level, query Statement, columns func(*T) []any) ([]T, error) {
	if query.err != nil {
		return nil, s.describe("read", query.err)
	}
	rows, err := s.read(ctx, level, query)
	if err != nil {
		return nil, err
	}
	out := make([]T, len(rows))
	for i, row := range rows {
		targets := columns(&out[i])
		if len(targets) != len(row) {
			return nil, s.describe("read", fmt.Errorf("%d columns for %d targets in %.60q", len(row), len(targets), query.text))
		}
		for j, value := range row {
			if err := scan(targets[j], value); err != nil {
				return nil, s.describe("read", fmt.Errorf("column %d of %.60q: %w", j+1, query.text, err))
			}
		}
	}
	return out, nil
}

// First is [Select] for a query of at most one row.
func First[T any](ctx context.Context, s *Store, level Level, query Statement, columns func(*T) []any) (row T, found bool, err error) {
	rows, err := Select(ctx, s, level, query, columns)
	if len(rows) == 0 {
		return row, false, err
	}
	return rows[0], true, nil
}

// Values is [Select] for a query of one column.
func Values[T any](ctx context.Context, s *Store, level Level, query Statement) ([]T, error) {
	return Select(ctx, s, level, query, func(v *T) []any { return []any{v} })
}

// Value returns the one column of a query's first row, or zero without a row.
func Value[T any](ctx context.Context, s *Store, level Level, query Statement) (T, error) {
	value, _, err := First(ctx, s, level, query, func(v *T) []any { return []any{v} })
	return value, err
}

func scan(target, value any) error {
	if value == nil {
		return nil
	}
	text, isText := value.(string)
	number, isNumber := value.(float64)
	if integer, ok := value.(int64); ok {
		number, isNumber = float64(integer), true
	}
	if t, ok := target.(JSONValue); ok && isText {
		return json.Unmarshal([]byte(text), t.value)
	}
	if t, ok := target.(*time.Time); ok && isNumber {
		*t = time.UnixMilli(int64(number)).UTC()
		return nil
	}
	switch v := reflect.Indirect(reflect.ValueOf(target)); {
	case v.Kind() == reflect.Pointer:
		v.Set(reflect.New(v.Type().Elem()))
		return scan(v.Interface(), value)
	case v.Kind() == reflect.String && isText:
		v.SetString(text)
	case v.Kind() == reflect.Bool && isNumber:
		v.SetBool(number != 0)
	case v.CanInt() && isNumber:
		v.SetInt(int64(number))
	case v.CanFloat() && isNumber:
		v.SetFloat(number)
	default:
		return fmt.Errorf("cannot scan %T into %T", value, target)
	}
	return nil
}
