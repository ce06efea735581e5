package keeper

import (
	"bytes"
	"encoding/json"
	"slices"
	"time"
)

// maxEnded is how many of a thread's finished turns are remembered.
const maxEnded = 32

// memory is what the next client has to know, and cannot ask Codex for. It
// holds what has begun and is not over, so it does not grow while nobody is attached.
type memory struct {
	open    []opening // in Codex's order
	ended   map[string][]Ended
	notes   map[string]json.RawMessage
	calls   map[string]string // the threads of calls that load or start something and have no answer yet, by id
	awaited map[string]string // the calls whose turn has yet to start, by thread
}

func newMemory() *memory {
	return &memory{
		ended: make(map[string][]Ended), notes: make(map[string]json.RawMessage),
		calls: make(map[string]string), awaited: make(map[string]string),
	}
}

// opening is a message that begins something.
type opening struct {
	kind       kind
	thread, id string
	turn       string
	process    string // of a command
	line       []byte
}

type kind int

const (
	turn kind = iota
	item
	plan
	request
	usage // the last count of a thread's tokens, which outlasts its turn
)

// message is the little that a keeper reads of one.
type message struct {
	ID     json.RawMessage
	Method string
	Error  *struct{}
	Params struct {
		ThreadID, TurnID string
		RequestID        json.RawMessage
		Turn             Turn
		Item             struct{ ID, ProcessID string }
	}
}

func parse(line []byte) (m message) {
	_ = json.Unmarshal(line, &m) // what cannot be read is only passed on
	return m
}

// isDelta spares most lines the parser.
func isDelta(line []byte) bool {
	rest, first := bytes.CutPrefix(line, []byte(`{"method":"`))
	method, _, _ := bytes.Cut(rest, []byte(`"`))
	return first && bytes.HasSuffix(method, []byte("elta"))
}

func (m *memory) fromCodex(line []byte, now time.Time) {
	if isDelta(line) {
		return
	}
	msg := parse(line)
	p := &msg.Params
	begin := func(k kind, id string) {
		m.close(k, p.ThreadID, id)
		m.open = append(m.open, opening{k, p.ThreadID, id, p.TurnID, p.Item.ProcessID, bytes.Clone(line)})
	}
	switch {
	case msg.Method == "":
		m.answered(string(msg.ID), msg.Error != nil)
	case msg.ID != nil:
		begin(request, string(msg.ID))
	case msg.Method == "serverRequest/resolved":
		m.close(request, "", string(p.RequestID))
	case msg.Method == "turn/started":
		delete(m.awaited, p.ThreadID)
		begin(turn, p.Turn.ID)
	case msg.Method == "turn/completed":
		m.endTurn(p.ThreadID, p.Turn, now)
	case msg.Method == "turn/plan/updated":
		begin(plan, "")
	case msg.Method == "thread/tokenUsage/updated":
		begin(usage, "")
	case msg.Method == "item/started" && m.running(p.ThreadID) != "":
		begin(item, p.Item.ID)
	case msg.Method == "item/completed":
		m.close(item, p.ThreadID, p.Item.ID)
	case msg.Method == "thread/closed":
		m.forget(p.ThreadID)
	}
}

func (m *memory) fromClient(line []byte) {
	msg := parse(line)
	id, thread := string(msg.ID), msg.Params.ThreadID
	switch msg.Method {
	case "":
		m.close(request, "", id)
	case "turn/start", "review/start", "thread/compact/start":
		if m.running(thread) == "" { // otherwise it steers
			m.awaited[thread] = id
		}
		m.calls[id] = thread
	case "thread/start", "thread/resume", "thread/fork":
		m.calls[id] = thread
	case "thread/unsubscribe":
		m.forget(thread)
	}
}

func (m *memory) note(n Note) {
	m.notes[n.Key] = n.Value
	if n.Value == nil {
		delete(m.notes, n.Key)
	}
}

// settled reports whether all that earlier clients have set off can be seen. Until
// then, the next could take a message for lost that is about to run.
func (m *memory) settled() bool { return len(m.calls)+len(m.awaited) == 0 }

func (m *memory) answered(id string, refused bool) {
	if thread := m.calls[id]; refused && m.awaited[thread] == id {
		delete(m.awaited, thread)
	}
	delete(m.calls, id)
}

// close forgets an opening. A request is known by its id alone.
func (m *memory) close(k kind, thread, id string) {
	m.open = slices.DeleteFunc(m.open, func(o opening) bool { return o.kind == k && o.id == id && (k == request || o.thread == thread) })
}

func (m *memory) running(thread string) string {
	if i := slices.IndexFunc(m.open, func(o opening) bool { return o.kind == turn && o.thread == thread }); i >= 0 {
		return m.open[i].id
	}
	return ""
}

func (m *memory) endTurn(thread string, end Turn, now time.Time) {
	if started := m.running(thread); started != "" {
		ended, earlier := Ended{Started: started, Turn: end, At: now}, m.ended[thread]
		for _, o := range m.open {
			if o.thread == thread && o.process != "" {
				ended.Left = append(ended.Left, Command{o.id, o.process})
			}
		}
		m.ended[thread] = append(earlier[max(0, len(earlier)+1-maxEnded):], ended)
	}
	delete(m.awaited, thread)
	// Items may never complete. An MCP server's request need not belong to a turn.
	m.open = slices.DeleteFunc(m.open, func(o opening) bool {
		return o.thread == thread && o.kind != usage && (o.kind != request || o.turn != "")
	})
}

func (m *memory) forget(thread string) {
	delete(m.ended, thread)
	delete(m.awaited, thread)
	m.open = slices.DeleteFunc(m.open, func(o opening) bool { return o.thread == thread })
}
