package engine

import (
	"regexp"
	"sync"
)

// LazyRegexp compiles an expression when it is first used. Most runs use few of them, and all together would take a tenth of the start.
func LazyRegexp(expression string) func() *regexp.Regexp {
	return sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(expression) })
}
