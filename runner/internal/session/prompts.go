package session

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"golang.org/x/text/width"

	"fcb/runner/internal/api"
	"fcb/runner/internal/translate"
	"fcb/runner/secret"
	"fcb/runner/store"
	"fcb/runner/turn"
)

// prompt is a request that waits for a person: Codex's, or else a command's.
type prompt struct {
	turn.Prompt
	request  *translate.Request
	command  *Ask
	asked    time.Time
	run      string
	route    string
	decision *turn.Decision // once there is one
}

func anyPrompt(*prompt) bool { return true }

func (p *prompt) isCodexs() bool { return p.request != nil }

func (p *prompt) holdsTurn() bool { return p.isCodexs() && !p.request.SubAgent }

// awaitsRequest reports a stored prompt whose request Codex has yet to repeat.
func (p *prompt) awaitsRequest() bool { return p.isCodexs() && p.request.Reply == nil }

func (p *prompt) hasSecret() bool {
	return slices.ContainsFunc(p.Fields, func(f turn.Field) bool { return f.Secret })
}

// ask puts a request before the session's people, unless they or the project have answered it in advance.
func (m *Machine) ask(r *translate.Request) {
	reply := func(choice turn.Choice) { m.out.add(Reply{Do: func() { r.Reply(turn.Decision{Choice: choice}) }}) }
	switch {
	case m.askedBefore(r):
	case m.autoApprove && r.Prompt.IsApproval():
		reply(turn.Allow)
	case m.autoApprove:
		reply(turn.Decline)
	case granted(m.row.Memory, m.thread.Rights, r.Grants):
		reply(turn.AllowSession)
	default:
		m.openPrompt(&prompt{Prompt: r.Prompt, request: r, run: m.lastRun, route: m.addressed(turn.Event{}).Route})
	}
}

// askOwners puts a command before the owners, unless the project asks nobody.
func (m *Machine) askOwners(ask Ask) {
	if m.autoApprove {
		m.answerCommand(&ask, turn.Allow)
		return
	}
	m.save(ask.Approval)
	m.openPrompt(&prompt{Prompt: ask.Prompt, command: &ask, route: ask.Route})
}

// answerCommand has a command run, or tells its sender that it will not.
func (m *Machine) answerCommand(ask *Ask, choice turn.Choice) {
	if choice != turn.Allow && choice != turn.AllowSession {
		m.save(store.DeleteApproval{ID: ask.Approval.ID})
		m.publish(turn.Event{Kind: turn.Noticed, Route: ask.Route, Notice: &turn.Notice{Text: fmt.Sprintf(m.say.Repo.NotApproved, m.preview(ask.Prompt.Subject))}})
		return
	}
	approval := ask.Approval
	approval.Allowed = true
	m.save(approval)
	m.out.add(Approved{approval})
}

func (m *Machine) openPrompt(p *prompt) {
	p.ID, p.asked, p.Deadline = m.world.NewID(), m.now, m.now.Add(m.timing.Prompt)
	m.prompts, m.promptsChanged = append(m.prompts, p), true
	m.publish(turn.Event{Kind: turn.Asked, Turn: p.run, Route: p.route, Prompt: &p.Prompt})
}

func (m *Machine) prompt(id string) *prompt {
	if i := slices.IndexFunc(m.prompts, func(p *prompt) bool { return p.ID == id }); i >= 0 {
		return m.prompts[i]
	}
	return nil
}

// blocked reports whether Codex can take no message until a person has decided.
func (m *Machine) blocked() bool { return slices.ContainsFunc(m.prompts, (*prompt).holdsTurn) }

// decide takes a person's decision.
func (m *Machine) decide(d turn.Decision) error {
	p := m.prompt(d.Prompt)
	if p == nil {
		return api.ErrStale
	}
	if !p.isCodexs() {
		m.closePrompt(p, d)
		return nil
	}
	if field := p.request.Invalid(d); field != nil {
		return api.Refusal(strings.TrimSpace(fmt.Sprintf(m.say.InvalidAnswer, field.Label) + " " + m.say.Hint(*field)))
	}
	m.closePrompt(p, d)
	return nil
}

// closePrompt tells every screen, and answers whoever asked.
func (m *Machine) closePrompt(p *prompt, d turn.Decision) {
	m.prompts = slices.DeleteFunc(m.prompts, func(other *prompt) bool { return other == p })
	m.promptsChanged = true
	shown := d
	shown.Values = maps.Clone(d.Values)
	maps.DeleteFunc(shown.Values, func(id string, _ []string) bool {
		return !slices.ContainsFunc(p.Fields, func(f turn.Field) bool { return f.ID == id && !f.Secret })
	})
	m.publish(turn.Event{Kind: turn.Decided, Turn: p.run, Route: p.route, Decision: &shown})
	if p.isCodexs() {
		p.decision = &d
		m.answered = latest(append(m.answered, p), maxAnswered)
		m.answerCodex(p)
	} else {
		m.answerCommand(p.command, d.Choice)
	}
}

// answerCodex gives Codex a prompt's decision, once the disk has that and the session has the request.
func (m *Machine) answerCodex(p *prompt) {
	if p.awaitsRequest() {
		return
	}
	request, d := p.request, *p.decision
	if d.Choice == turn.AllowSession {
		m.row.Memory = withGrants(m.row.Memory, m.thread.Rights, request.Grants)
		m.save(m.row)
	}
	m.out.add(Reply{Do: func() { request.Reply(d) }, Stored: true})
}

func (m *Machine) closePrompts(choice turn.Choice, match func(*prompt) bool) {
	for _, p := range slices.Clone(m.prompts) {
		if match(p) {
			m.closePrompt(p, turn.Decision{Prompt: p.ID, Choice: choice})
		}
	}
}

// questionUnder returns the id of the question that a message was typed under,
// or "". Only a question counts: words approve nothing, and an MCP server's form may be an approval.
func (m *Machine) questionUnder(in *Input) string {
	const clockSkew = 10 * time.Second // between this host and the chat's
	for _, p := range m.prompts {
		if p.Kind == turn.Question && !in.Alone && in.Sent.After(p.asked.Add(-clockSkew)) {
			return p.ID
		}
	}
	return ""
}

// answerInWords answers a question with a message.
func (m *Machine) answerInWords(p *prompt, in *Input) {
	d := turn.Decision{Prompt: p.ID, Choice: turn.Allow, By: in.Sender, Values: typedAnswers(p.Fields, in)}
	m.closePrompt(p, d)
	if p.hasSecret() {
		in.Text = secret.Mask
	}
	in.acknowledged = true // the question's card says so
	m.hear(in)
}

// typedAnswers gives each question its own line of a message that has one for
// each, and otherwise all of it. A number stands for the option in that place.
func typedAnswers(fields []turn.Field, in *Input) map[string][]string {
	lines := slices.DeleteFunc(strings.Split(in.Text, "\n"), func(line string) bool { return strings.TrimSpace(line) == "" })
	answers := make(map[string][]string)
	for i, field := range fields {
		answer := strings.TrimSpace(in.Text)
		if len(fields) > 1 && len(lines) == len(fields) {
			answer = strings.TrimSpace(lines[i])
		}
		n, _ := strconv.Atoi(width.Narrow.String(answer))
		isValue := slices.ContainsFunc(field.Options, func(o turn.Option) bool { return strings.HasPrefix(o.Value, answer) })
		if n >= 1 && n <= len(field.Options) && !isValue {
			answer = field.Options[n-1].Value
		}
		answers[field.ID] = []string{cmp.Or(answer, in.Prompt)}
	}
	if len(fields) > 0 { // what came with the words is said once
		answers[fields[0].ID] = append(answers[fields[0].ID], in.Images...)
		if in.Prompt != "" && in.Text != "" {
			answers[fields[0].ID] = append(answers[fields[0].ID], in.Prompt)
		}
	}
	return answers
}
