package engine

import "strings"

// A Set is a list of names that an engine has classified.
type Set map[string]bool

// NewSet returns the words of list.
func NewSet(list string) Set {
	set := Set{}
	for name := range strings.FieldsSeq(list) {
		set[name] = true
	}
	return set
}
