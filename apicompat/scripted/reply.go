package scripted

import (
	"cmp"
	"crypto/rand"
	"encoding/json"
	"net/http"
	"slices"
	"strings"
	"time"
)

// Reply is what the model answers: reasoning, then text, then calls.
type Reply struct {
	Reasoning string
	Text      string // streamed word by word; the body of an HTTP error
	Calls     []Call
	Usage     Usage  // estimated from the sizes when zero
	Finish    string // the finish reason; "stop" or "tool_calls" when empty

	Pace time.Duration   // the pause before each chunk
	Hold <-chan struct{} // after the text, wait until it yields or the caller hangs up
	Cut  bool            // drop the connection in place of the finish

	Status int         // answer with this HTTP error, whose message is Text
	Header http.Header // added to the response
}

// Usage counts the tokens of a reply.
type Usage struct{ Input, Cached, Output, Reasoning int }

// Call is a function call.
type Call struct {
	ID        string // made up when empty
	Name      string
	Arguments string // JSON
}

// Tool calls the named function with arguments that encode as a JSON object.
func Tool(name string, arguments any) Call {
	data, err := json.Marshal(arguments)
	if err != nil {
		panic("scripted: " + err.Error())
	}
	return Call{Name: name, Arguments: string(data)}
}

// Shell runs a command through exec_command.
func Shell(command string) Call { return Tool("exec_command", map[string]string{"cmd": command}) }

// Custom calls a free-form tool such as apply_patch or exec.
func Custom(name, input string) Call { return Tool(name, map[string]string{"input": input}) }

// Plan calls update_plan with the first done steps completed and the next in progress.
func Plan(done int, steps ...string) Call {
	type step struct {
		Step   string `json:"step"`
		Status string `json:"status"`
	}
	plan := make([]step, len(steps))
	for i, text := range steps {
		plan[i] = step{text, [...]string{"completed", "in_progress", "pending"}[cmp.Compare(i, done)+1]}
	}
	return Tool("update_plan", map[string][]step{"plan": plan})
}

type wireReply struct {
	Choices []wireChoice `json:"choices"`
	Usage   *wireUsage   `json:"usage,omitempty"`
}

type wireChoice struct {
	Delta   *wireMessage `json:"delta,omitempty"`
	Message *wireMessage `json:"message,omitempty"`
	Finish  string       `json:"finish_reason,omitempty"`
}

type wireMessage struct {
	Role      string     `json:"role,omitempty"`
	Content   string     `json:"content,omitempty"`
	Reasoning string     `json:"reasoning_content,omitempty"`
	Calls     []wireCall `json:"tool_calls,omitempty"`
}

type wireCall struct {
	Index    int    `json:"index"`
	ID       string `json:"id"`
	Type     string `json:"type"`
	Function struct {
		Name      string `json:"name"`
		Arguments string `json:"arguments"`
	} `json:"function"`
}

type wireUsage struct {
	Input         int            `json:"prompt_tokens"`
	Output        int            `json:"completion_tokens"`
	Total         int            `json:"total_tokens"`
	InputDetails  map[string]int `json:"prompt_tokens_details"`
	OutputDetails map[string]int `json:"completion_tokens_details"`
}

// prose returns the reasoning and the text as deltas of a word each.
func (r Reply) prose() []wireMessage {
	var deltas []wireMessage
	for word := range strings.SplitAfterSeq(r.Reasoning, " ") {
		deltas = append(deltas, wireMessage{Reasoning: word})
	}
	for word := range strings.SplitAfterSeq(r.Text, " ") {
		deltas = append(deltas, wireMessage{Content: word})
	}
	return slices.DeleteFunc(deltas, func(d wireMessage) bool { return d.Reasoning+d.Content == "" })
}

func (r Reply) calls() []wireCall {
	calls := make([]wireCall, len(r.Calls))
	for i, c := range r.Calls {
		calls[i] = wireCall{Index: i, ID: cmp.Or(c.ID, "call_"+rand.Text()), Type: "function"}
		calls[i].Function.Name, calls[i].Function.Arguments = c.Name, c.Arguments
	}
	return calls
}

func (r Reply) finish() string {
	if len(r.Calls) > 0 {
		return cmp.Or(r.Finish, "tool_calls")
	}
	return cmp.Or(r.Finish, "stop")
}

func (r Reply) usage(req Request) *wireUsage {
	const bytesPerToken = 4
	u := cmp.Or(r.Usage, Usage{
		Input:     len(req.Body) / bytesPerToken,
		Output:    1 + (len(r.Reasoning)+len(r.Text))/bytesPerToken,
		Reasoning: len(r.Reasoning) / bytesPerToken,
	})
	return &wireUsage{
		Input: u.Input, Output: u.Output, Total: u.Input + u.Output,
		InputDetails:  map[string]int{"cached_tokens": u.Cached},
		OutputDetails: map[string]int{"reasoning_tokens": u.Reasoning},
	}
}
