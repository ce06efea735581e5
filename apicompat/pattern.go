package apicompat

import (
	"regexp"
	"slices"
	"strings"
	"sync"
)

// compiled holds sets of patterns in a pool, so that they take no memory before
// the first failure, and the collector takes it back once failures have stopped.
var compiled = sync.Pool{New: func() any { return map[string]*regexp.Regexp{} }}

// compile is for this package's own patterns, whose number is fixed.
func compile(pattern string) *regexp.Regexp {
	set := compiled.Get().(map[string]*regexp.Regexp)
	defer compiled.Put(set)
	if set[pattern] == nil {
		set[pattern] = regexp.MustCompile(pattern)
	}
	return set[pattern]
}

func matches(pattern, said string) bool { return compile(pattern).MatchString(said) }

func containsAny(s string, parts ...string) bool {
	return slices.ContainsFunc(parts, func(part string) bool { return strings.Contains(s, part) })
}
