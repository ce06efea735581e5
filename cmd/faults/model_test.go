//go:build linux

package faults

import (
	"fmt"
	"net/http"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"fcb/apicompat/scripted"
	"fcb/cmd/fcbtest"
)

// orders are what people ask of the model, each as often as it is listed.
var orders = strings.Fields("say say say say say slow slow slow run run run run escalate escalate long leak hold fail")

var (
	tagPattern = regexp.MustCompile(`c\d{3}q\d{4}`)
	// An order has a line to itself, which quoted background never has.
	orderPattern  = regexp.MustCompile(`(?m)^(c\d{3}q\d{4}) (\w+)$`)
	answerPattern = regexp.MustCompile(`A\d{5}`)
)

// holding starts an answer that never ends, until somebody presses Stop.
const holding = "Holding"

// model is the scripted provider. Each answer has an id of its own, so that two are never taken for one.
type model struct {
	*simulation
	seen    sync.Map // the tags of the orders and jobs that it was given
	answers atomic.Int32
	outage  atomic.Pointer[scripted.Reply]
	tripwire[scripted.Request]
}

func (m *model) reply(req scripted.Request) scripted.Reply {
	var tag, order string
	for _, text := range req.Texts("user") {
		tag, order = "", ""
		for _, match := range orderPattern.FindAllStringSubmatch(text, -1) {
			tag, order = match[1], match[2]
			m.seen.Store(tag, true)
		}
	}
	m.note("model: %s %s, %d results", tag, order, len(req.Results()))
	m.trip(req)
	if outage := m.outage.Load(); outage != nil {
		return *outage
	}
	if job, recurs := strings.CutSuffix(req.LastUser(), " once more"); recurs {
		m.seen.Store(tagPattern.FindString(job), true)
		return m.answer(job, 5, "")
	}
	if tag == "" && !strings.HasSuffix(req.LastUser(), engineWords.ContinueText) {
		return scripted.Reply{Text: "A summary, for /compact."}
	}
	if len(req.Results()) > 0 {
		return m.answer(tag, 5, m.secretsIf(order == "leak"))
	}
	switch order {
	case "run":
		return call(tag, scripted.Shell(fmt.Sprintf("echo %s >> %s; sleep 0.3", tag, ledger)))
	case "escalate": // only outside the sandbox can it write there
		return call(tag, scripted.Tool("exec_command", map[string]string{
			"cmd":                 fmt.Sprintf("echo %s >> %s", tag, filepath.Join(m.CodexHome, ledger)),
			"sandbox_permissions": "require_escalated", "justification": "It is outside the project.",
		}))
	case "leak":
		return call(tag, scripted.Shell("echo "+m.secretsIf(true)))
	case "hold":
		return scripted.Reply{Text: holding + " " + tag + " for ever", Hold: make(chan struct{})}
	case "fail":
		return scripted.Reply{Status: http.StatusBadRequest, Text: "the key " + fcbtest.ProviderKey + " is not valid"}
	case "slow":
		reply := m.answer(tag, 30, "")
		reply.Pace = 50 * time.Millisecond
		return reply
	case "long": // several messages
		return m.answer(tag, 50, strings.Repeat("x", 900)+"\n\n")
	}
	return m.answer(tag, 5, "")
}

// ledger is the file to which each command adds its tag.
const ledger = "ledger"

func call(tag string, c scripted.Call) scripted.Reply {
	return scripted.Reply{Text: "Working on " + tag, Calls: []scripted.Call{c}}
}

// answer is a text of numbered words, each followed by filler.
func (m *model) answer(tag string, words int, filler string) scripted.Reply {
	id := fmt.Sprintf("A%05d", m.answers.Add(1))
	text := []string{tag}
	for i := range words {
		text = append(text, fmt.Sprintf("%sw%d %s", id, i, filler))
	}
	return scripted.Reply{Text: strings.Join(text, " ")}
}

var wordPattern = regexp.MustCompile(`A\d{5}w\d+`)

func (s *simulation) secrets() []string {
	return []string{fcbtest.ProviderKey, s.bots[0].Secret, s.bots[1].Secret}
}

func (m *model) secretsIf(wanted bool) string {
	if !wanted {
		return ""
	}
	return strings.Join(m.secrets(), " ")
}

func (m *model) hasMostOf(said []*utterance) bool {
	lead := 0
	for _, u := range said {
		if _, seen := m.seen.Load(u.tag); seen {
			lead++
		} else if u.purpose == request {
			lead--
		}
	}
	return lead >= 0
}

// tripwire runs a function at the next occurrence of something.
type tripwire[T any] struct{ armed atomic.Pointer[func(T)] }

func (w *tripwire[T]) trip(occurrence T) {
	if f := w.armed.Swap(nil); f != nil {
		(*f)(occurrence)
	}
}

// await runs f at the next occurrence, and waits for that unless none comes soon.
func (w *tripwire[T]) await(f func(T)) {
	done := make(chan struct{})
	once := func(occurrence T) {
		defer close(done)
		f(occurrence)
	}
	w.armed.Store(&once)
	select {
	case <-done:
	case <-time.After(3 * time.Second):
		if w.armed.Swap(nil) == nil {
			<-done
		}
	}
}
