package config

import (
	"errors"
	"fmt"
	"log/slog"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/alecthomas/kong"
	"github.com/pelletier/go-toml/v2/unstable"

	"sqlward/internal/policy"
	"sqlward/internal/result"
)

// A Setting is one value, from a flag or from the file. The zero Setting is one that was not set.
type Setting[T any] struct {
	value T
	set   bool
}

// Decode reads the value of a flag or of its variable, for kong.
func (s *Setting[T]) Decode(ctx *kong.DecodeContext) error {
	text, err := flagValue(ctx)
	if err != nil {
		return err
	}
	return s.parse(text)
}

// UnmarshalText reads a string, a number or a boolean of the file. Any value may be a string, so that a variable can stand for it.
func (s *Setting[T]) UnmarshalText(text []byte) error {
	filled, err := fillVariables(string(text))
	if err == nil {
		err = s.parse(filled)
	}
	if err != nil {
		// The library adds the key and the line only to an error of its own type.
		return unstable.NewParserError(text, "%s", err)
	}
	return nil
}

var truths = map[string]bool{"true": true, "yes": true, "1": true, "false": false, "no": false, "0": false}

// parse never quotes the text in its error, since that may be a secret in the wrong place.
func (s *Setting[T]) parse(text string) error {
	s.set = true
	var err error
	switch value := any(&s.value).(type) {
	case *string:
		*value = text
		return nil
	case *Path:
		*value = Path(text)
		return nil
	case *bool:
		truth, known := truths[strings.ToLower(text)]
		*value = truth
		return unless(known, "must be true or false")
	case *int:
		*value, err = parseWhole(text)
		return unless(err == nil, "must be a whole number")
	case *time.Duration:
		*value, err = time.ParseDuration(text)
		return unless(err == nil, `must be a duration with its unit, such as "30s"`)
	case *Span:
		*value, err = ParseSpan(text)
		return err
	case *Size:
		*value, err = parseSize(text)
		return err
	case *result.Format:
		*value = result.Format(text)
		return oneOf(result.Formats, text)
	case *policy.Approval:
		*value = policy.Approval(text)
		return oneOf(policy.Approvals, text)
	case *slog.Level:
		err = value.UnmarshalText([]byte(text))
		return unless(err == nil, "must be error, warn, info or debug")
	default:
		panic(fmt.Sprintf("no parser for a setting of type %T", s.value))
	}
}

func oneOf(choices []string, text string) error {
	return unless(slices.Contains(choices, text), "must be one of "+strings.Join(choices, ", "))
}

// parseWhole also takes the file's ways to write a whole number as a float, such as 1e4.
func parseWhole(text string) (int, error) {
	if number, err := strconv.ParseFloat(text, 64); err == nil && strings.ContainsAny(text, ".eE") {
		text = strconv.FormatFloat(number, 'f', -1, 64)
	}
	number, err := strconv.ParseInt(text, 0, strconv.IntSize)
	return int(number), err
}

// String returns the value as a flag takes it.
func (s Setting[T]) String() string { return fmt.Sprint(s.value) }

func flagValue(ctx *kong.DecodeContext) (string, error) {
	token, err := ctx.Scan.PopValue("flag")
	if err != nil {
		return "", errors.New("needs a value, joined to it by = if that starts with -")
	}
	return token.String(), nil
}

// A Switch is a Setting whose flag needs no value.
type Switch struct{ Setting[bool] }

// IsBool tells kong that the next argument is not the value.
func (*Switch) IsBool() bool { return true }

// Decode takes the bare flag for true.
func (s *Switch) Decode(ctx *kong.DecodeContext) error {
	if ctx.Scan.Peek().Type != kong.FlagValueToken {
		return s.parse("true")
	}
	return s.Setting.Decode(ctx)
}

func (s Switch) switchedOff() bool { return s.set && !s.value }

// A List is a setting with several values. It is nil if it was not set: an empty one is a choice, as in allow = [].
type List []Setting[string]

// Decode adds the items of one flag or variable, for kong.
func (l *List) Decode(ctx *kong.DecodeContext) error {
	text, err := flagValue(ctx)
	if err != nil {
		return err
	}
	if *l == nil {
		*l = List{}
	}
	for _, item := range kong.SplitEscaped(text, ctx.Value.Tag.Sep) {
		*l = append(*l, Setting[string]{value: item, set: true})
	}
	return nil
}

// UnmarshalText takes a single value of the file for a list of one.
func (l *List) UnmarshalText(text []byte) error {
	*l = make(List, 1)
	return (*l)[0].UnmarshalText(text)
}

// values returns the items as they were written, and nil only if the list was not set.
func (l List) values() []string {
	if l == nil {
		return nil
	}
	values := make([]string, len(l))
	for i, item := range l {
		values[i] = item.value
	}
	return values
}

// names returns the items, parted further at their commas.
func (l List) names() []string {
	var names []string
	for _, item := range l {
		names = append(names, kong.SplitEscaped(item.value, ',')...)
	}
	return names
}

// A Path names a file.
type Path string

// from makes a relative path start at a folder.
func (p Path) from(folder string) Path {
	if p == "" || p == AuditOff || p == AuditToStderr || filepath.IsAbs(string(p)) {
		return p
	}
	return Path(filepath.Join(folder, string(p)))
}
