package words

import "fmt"

// Plural is a format for a number of things, in the form for one and in that for any other number.
type Plural struct{ One, Other string }

// Of writes a number in the form that it takes.
func (p Plural) Of(n int) string {
	if n == 1 {
		return fmt.Sprintf(p.One, n)
	}
	return fmt.Sprintf(p.Other, n)
}

// invariant is for a language that has one form.
func invariant(format string) Plural { return Plural{format, format} }
