package feishutest

import (
	"fmt"
	"slices"
	"strings"
	"time"
)

// Call is one HTTP request to the fake.
type Call struct {
	App      *App // nil if the credentials name none
	Endpoint Endpoint
	URL      string // path and query
	Body     string // empty for an upload
	At       time.Time
	Err      *Error // nil if the call took effect
	Injected bool   // Err comes from a [Fault]

	overtaken bool // see entity.hasOvertaken
}

func (c Call) String() string {
	method, _, _ := strings.Cut(string(c.Endpoint), " ")
	if c.Err != nil {
		return fmt.Sprintf("%s %s: %v", method, c.URL, c.Err)
	}
	return method + " " + c.URL
}

// among reports whether e is one of endpoints. An empty list stands for all.
func (e Endpoint) among(endpoints []Endpoint) bool {
	return len(endpoints) == 0 || slices.Contains(endpoints, e)
}

// Calls returns the calls to the given endpoints, or to all, in the order they were served.
func (s *Server) Calls(endpoints ...Endpoint) []Call {
	return s.callsWhere(func(c Call) bool { return c.Endpoint.among(endpoints) })
}

// Refusals returns the calls that broke one of Feishu's rules. Those that a [Fault] failed are not
// among them, nor is a write to a card that was given up and then overtaken.
func (s *Server) Refusals() []Call {
	return s.callsWhere(func(c Call) bool { return c.Err != nil && !c.Injected && !c.overtaken })
}

// AssertNoRefusals fails the test if a call was refused with any but the given codes.
func (s *Server) AssertNoRefusals(except ...int) {
	s.t.Helper()
	refusals := slices.DeleteFunc(s.Refusals(), func(c Call) bool { return slices.Contains(except, c.Err.Code) })
	if len(refusals) > 0 {
		s.t.Errorf("feishutest: want no refusals%s", listRefusals(refusals))
	}
}

// Count returns how many calls the app made to the given endpoints, or to all, failed ones included.
func (a *App) Count(endpoints ...Endpoint) int {
	a.s.mu.Lock()
	defer a.s.mu.Unlock()
	total := 0
	for endpoint, n := range a.counts {
		if endpoint.among(endpoints) {
			total += n
		}
	}
	return total
}

func (s *Server) callsWhere(keep func(Call) bool) []Call {
	var calls []Call
	for _, c := range read(s, func() []Call { return s.calls }) { // append-only, so safe to scan unlocked
		if keep(c) {
			calls = append(calls, c)
		}
	}
	return calls
}

func listRefusals(calls []Call) string {
	const shown = 20
	var b strings.Builder
	for _, c := range calls[:min(len(calls), shown)] {
		fmt.Fprintf(&b, "\nrefused: %s", c)
	}
	if len(calls) > shown {
		fmt.Fprintf(&b, "\nand %d more", len(calls)-shown)
	}
	return b.String()
}
