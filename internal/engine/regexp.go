package engine

import (
	"regexp"
	"sync"
)

// LazyRegexp keeps a large expression, which most runs never use, from slowing every start.
func LazyRegexp(expression string) func() *regexp.Regexp {
	return sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(expression) })
}
