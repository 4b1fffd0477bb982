package store

import (
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
	"strings"
	"time"
	"unicode/utf8"
)

// Statement is one SQL statement with its arguments. A batch skips the zero
// Statement, so a function may return one to add nothing.
type Statement struct {
	text string
	args []any
	err  error // an argument that cannot be bound, reported when the statement is used

	interleavable bool // it is only that mark
}

// SQL binds arguments to the "?" placeholders of text. An argument is a string,
// integer, float, bool, nil, pointer to one of those, [JSON] value or
// [time.Time]. Times and durations are stored in milliseconds, and the zero time
// as NULL.
func SQL(text string, args ...any) Statement {
	s := Statement{text: text, args: make([]any, len(args))}
	for i, arg := range args {
		var err error
		if s.args[i], err = bind(arg); err != nil {
			s.err = fmt.Errorf("%w argument %d of %.60q: %w", errUnbindable, i+1, text, err)
		}
	}
	return s
}

// IsZero reports whether s is the zero Statement.
func (s Statement) IsZero() bool { return s.text == "" }

// Append returns s followed by more SQL and its arguments.
func (s Statement) Append(text string, args ...any) Statement {
	return s.Join(SQL(text, args...))
}

// Join returns s followed by tail.
func (s Statement) Join(tail Statement) Statement {
	return Statement{
		text: s.text + " " + tail.text,
		args: append(s.args[:len(s.args):len(s.args)], tail.args...),
		err:  errors.Join(s.err, tail.err),
	}
}

// Among returns the SQL that tests a column for being one of some values.
func Among[T any](column string, values []T) Statement {
	return SQL(column+` IN (SELECT value FROM json_each(?))`, JSON(append([]T{}, values...)))
}

// Guard aborts its batch with a [GuardError] unless the SQL condition is true.
func Guard(name, condition string, args ...any) Statement {
	return GuardThat(name, SQL(condition, args...))
}

// GuardThat is [Guard] for a condition that was put together from parts.
func GuardThat(name string, condition Statement) Statement {
	return SQL(`INSERT INTO assert (name, ok) VALUES (?,`, name).Join(condition).Append(`)`)
}

// Changed is a guard that the statement before it changed a row.
func Changed(name string) Statement { return Guard(name, `changes() > 0`) }

// GuardError reports the guard that aborted a batch.
type GuardError struct{ Name string }

func (e GuardError) Error() string { return "guard " + e.Name + " failed" }

// Tripped reports whether err is the failure of the named guard.
func Tripped(err error, name string) bool { return errors.Is(err, GuardError{name}) }

// JSONValue is an argument or scan target that is stored as JSON text.
type JSONValue struct{ value any }

// JSON wraps a value to bind, or a pointer to scan into.
func JSON(value any) JSONValue { return JSONValue{value} }

// maxInteger is the largest that survives rqlite's JSON, which holds a float64.
const maxInteger = 1 << 53

func bind(arg any) (any, error) {
	switch a := arg.(type) {
	case nil:
		return nil, nil
	case time.Time:
		if a.IsZero() {
			return nil, nil
		}
		return a.UnixMilli(), nil
	case time.Duration:
		return a.Milliseconds(), nil
	case JSONValue:
		text, err := json.Marshal(a.value)
		return string(text), err
	}
	switch v := reflect.ValueOf(arg); {
	case v.Kind() == reflect.Pointer && v.IsNil():
		return nil, nil
	case v.Kind() == reflect.Pointer:
		return bind(v.Elem().Interface())
	case v.Kind() == reflect.String:
		if text := v.String(); utf8.ValidString(text) && !strings.Contains(text, "\x00") {
			return text, nil
		}
		return nil, errors.New("text must be UTF-8 without NUL")
	case v.Kind() == reflect.Bool && v.Bool():
		return int64(1), nil
	case v.Kind() == reflect.Bool:
		return int64(0), nil
	case v.CanInt() && v.Int() >= -maxInteger && v.Int() <= maxInteger:
		return v.Int(), nil
	case v.CanFloat():
		return v.Float(), nil
	}
	return nil, fmt.Errorf("no column type holds this %T", arg)
}
