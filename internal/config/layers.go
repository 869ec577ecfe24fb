package config

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"

	"github.com/alecthomas/kong"
)

// Given holds, by flag name, the values that the command line or a variable has set.
type Given map[string]reflect.Value

// GivenIn collects them from a parsed command line.
func GivenIn(command *kong.Context) Given {
	given := Given{}
	for _, flag := range command.Flags() {
		typed := slices.ContainsFunc(command.Path, func(step *kong.Path) bool { return step.Flag == flag })
		if typed || slices.ContainsFunc(flag.Envs, func(name string) bool { return os.Getenv(name) != "" }) {
			given[flag.Name] = flag.Target
		}
	}
	return given
}

// Arguments writes the values as flags that mean the same from any folder.
func (g Given) Arguments(folder string) (args []string) {
	for _, name := range slices.Sorted(maps.Keys(g)) {
		switch value := g[name].Interface().(type) {
		case []string:
			for _, item := range value {
				args = append(args, arguments(name, item, folder)...)
			}
		case bool:
			args = append(args, strings.TrimSuffix(arguments(name, value, folder)[0], "=true"))
		default:
			args = append(args, arguments(name, value, folder)...)
		}
	}
	return args
}

// A table is part of the file, before its shape is known.
type table = map[string]any

var (
	// cumulative flags add up across the layers, so that none can lay open what another has closed.
	cumulative = []string{"deny", "deny-column", "restrict"}
	pathFlags  = []string{"config", "audit-log", "log-file", "tls-cert", "tls-key"}
)

// over lays what was given over tables of the file, each of which beats those before it.
func (g Given) over(folder string, tables ...table) (Flags, error) {
	var flags Flags
	parser := kong.Must(&flags)
	var args []string
	for _, flag := range parser.Model.Flags {
		var values []string
		for _, t := range tables {
			if value, set := t[key(flag)]; set {
				if !slices.Contains(cumulative, flag.Name) {
					values = nil
				}
				values = append(values, arguments(flag.Name, value, folder)...)
			}
		}
		args = append(args, values...)
	}
	if _, err := parser.Parse(args); err != nil {
		return flags, err
	}
	for _, flag := range parser.Model.Flags {
		if value, set := g[flag.Name]; set && slices.Contains(cumulative, flag.Name) {
			flag.Target.Set(reflect.AppendSlice(flag.Target, value))
		} else if set {
			flag.Target.Set(value)
		}
	}
	// --allow and --allow-all are one choice, and write = false means no writes of any kind.
	if g.lastToSet("allow", tables) > g.lastToSet("allow-all", tables) {
		flags.AllowAll = false
	}
	if layer := g.lastToSet("write", tables); !flags.Write && layer >= 0 && layer >= g.lastToSet("write-schema", tables) {
		flags.WriteSchema = false
	}
	return flags, nil
}

// lastToSet returns the number of the strongest layer that sets a flag, or -1.
func (g Given) lastToSet(name string, tables []table) int {
	if _, set := g[name]; set {
		return len(tables)
	}
	for i, t := range slices.Backward(tables) {
		if _, set := t[strings.ReplaceAll(name, "-", "_")]; set {
			return i
		}
	}
	return -1
}

func key(flag *kong.Flag) string { return strings.ReplaceAll(flag.Name, "-", "_") }

// arguments writes a key's value as flags. An empty list is still a choice: allow = [] exposes nothing.
func arguments(flag string, value any, folder string) []string {
	items, isList := value.([]any)
	if !isList {
		items = []any{value}
	} else if len(items) == 0 {
		items = []any{""}
	}
	args := make([]string, len(items))
	for i, item := range items {
		text := fmt.Sprint(item)
		if slices.Contains(pathFlags, flag) && text != "" && text != AuditOff && text != AuditToStderr && !filepath.IsAbs(text) {
			text = filepath.Join(folder, text)
		}
		args[i] = "--" + flag + "=" + text
	}
	return args
}

// checkKeys fails on the first key that is neither a flag of the struct nor one of the others, or that has the wrong shape for its flag.
func checkKeys(t table, flags any, others ...string) error {
	known := kong.Must(flags, kong.NoDefaultHelp()).Model.Flags
	for _, name := range slices.Sorted(maps.Keys(t)) {
		at := slices.IndexFunc(known, func(flag *kong.Flag) bool { return key(flag) == name })
		_, isTable := t[name].(table)
		_, isList := t[name].([]any)
		switch {
		case slices.Contains(others, name):
		case at < 0:
			return fmt.Errorf("unknown key %q", name)
		case isTable || isList && !known[at].IsSlice():
			return fmt.Errorf("%s takes a plain value", name)
		}
	}
	return nil
}
