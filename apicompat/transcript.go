package apicompat

import (
	"crypto/sha256"
	"encoding/base32"
	"slices"
	"strings"

	"github.com/go-faster/jx"
)

// transcript writes a history as the messages that a dialect accepts.
type transcript struct {
	*writer
	dialect Dialect

	lastRole string
	waiting  []part // what users have said since the model last spoke, where roles must alternate
	thinks   bool   // the model wants reasoning beside every call
	images   int    // written or left out so far
}

// write adds the messages. The demand, if any, follows the last user's
// message, where it stays put while the model calls tools.
func (h *history) write(w *writer, d Dialect, demand []part) {
	t := transcript{writer: w, dialect: d, thinks: d.refuses(bareCalls)}
	t.system(h.system)
	turn := len(h.messages)
	for turn > 0 && h.messages[turn-1].assistant {
		turn--
	}
	t.messages(h.messages[:turn])
	t.user(demand)
	t.messages(h.messages[turn:])
	if t.alternates() && t.lastRole == "assistant" && len(t.waiting) == 0 {
		t.user(plainText("Continue."))
	}
	t.flushUser()
}

func plainText(plain string) []part { return []part{{text: escape(plain)}} }

func (t *transcript) alternates() bool {
	return t.dialect.refuses(repeatedRoles) || t.dialect.refuses(toolRole)
}

func (t *transcript) open(role string) {
	t.next()
	t.str(`{"role":`, role)
	t.lastRole = role
}

func (t *transcript) plain(role string, texts ...text) {
	t.open(role)
	t.texts(`,"content":`, texts...)
	t.ObjEnd()
}

func (t *transcript) system(texts []text) {
	switch {
	case len(texts) == 0:
	case t.dialect.refuses(systemRole):
		var content []part
		for _, piece := range texts {
			content = append(content, part{text: piece})
		}
		t.user(asSystem(content))
	default:
		t.plain("system", texts...)
	}
}

func (t *transcript) messages(list []*message) {
	for _, m := range list {
		switch {
		case !m.assistant:
			t.user(m.content)
		case t.dialect.refuses(toolRole):
			t.narrate(m)
		case t.dialect.refuses(parallelCalls) && len(m.calls) > 1:
			step := message{content: m.content, thought: m.thought}
			for i := range m.calls {
				step.calls = m.calls[i : i+1]
				t.assistant(&step)
				step = message{}
			}
			t.resultImages(m.calls)
		default:
			t.assistant(m)
			t.resultImages(m.calls)
		}
	}
}

func (t *transcript) user(content []part) {
	t.waiting = extend(t.waiting, slices.Clip(content))
	if !t.alternates() {
		t.flushUser()
	}
}

func (t *transcript) flushUser() {
	content := t.waiting
	t.waiting = nil
	if len(content) == 0 {
		return
	}
	if t.lastRole == "tool" && t.alternates() {
		t.plain("assistant", text("I have the results."))
	}
	content = t.withoutRefusedImages(content)
	if !hasImage(content) {
		t.plain("user", textsOf(content)...)
		return
	}
	t.open("user")
	t.lit(`,"content":[`)
	for _, p := range content {
		t.part(p)
	}
	t.lit(`]}`)
}

func (t *transcript) withoutRefusedImages(content []part) []part {
	if !hasImage(content) {
		return content
	}
	content = slices.Clone(content)
	for i, p := range content {
		if len(p.image) == 0 {
			continue
		}
		t.images++
		if t.images <= t.dialect.refusedImages || t.dialect.refuses(allImages) {
			content[i] = part{text: text("[image left out: the provider refused it]")}
		}
	}
	return content
}

func (t *transcript) part(p part) {
	t.next()
	if len(p.image) == 0 {
		t.texts(`{"type":"text","text":`, p.text)
	} else {
		t.texts(`{"type":"image_url","image_url":{"url":`, p.image)
		if detail := string(p.detail); (detail == "low" || detail == "high") && !t.dialect.refuses("detail") {
			t.str(`,"detail":`, detail)
		}
		t.ObjEnd()
	}
	t.ObjEnd()
}

// assistant writes the model's message, and a result for each of its calls.
func (t *transcript) assistant(m *message) {
	if t.alternates() && len(t.waiting) == 0 && (t.lastRole == "" || t.lastRole == "system") {
		t.user(plainText("Begin."))
	}
	t.flushUser()
	t.open("assistant")
	switch texts := textsOf(m.content); {
	case len(texts) > 0:
		t.texts(`,"content":`, texts...)
	case len(m.calls) == 0:
		t.lit(`,"content":"[image]"`)
	case t.dialect.refuses(emptyContent):
		t.lit(`,"content":"(calling tools)"`)
	case t.dialect.refuses(nullContent):
		t.lit(`,"content":""`)
	default:
		t.lit(`,"content":null`)
	}
	t.reasoning(m)
	if len(m.calls) > 0 {
		t.lit(`,"tool_calls":[`)
		for i, c := range m.calls {
			t.call(c, i == 0)
		}
		t.ArrEnd()
	}
	t.ObjEnd()
	for _, c := range m.calls {
		t.result(c)
	}
}

// reasoning gives a model that thinks some beside every call, if only a placeholder.
func (t *transcript) reasoning(m *message) {
	d, texts := &t.dialect, m.thought.texts
	t.thinks = t.thinks || len(texts) > 0
	if len(texts) == 0 && t.thinks && len(m.calls) > 0 {
		texts = []text{text("(none)")}
	}
	switch {
	case len(texts) == 0 || d.refuses("reasoning_content"):
	case d.reasoningField == "reasoning" && !d.refuses(bareCalls):
		t.texts(`,"reasoning":`, texts...)
	default:
		t.texts(`,"reasoning_content":`, texts...)
	}
	if m.thought.details != nil && !d.refuses("reasoning_details") && !d.refuses(signatures) {
		t.raw(`,"reasoning_details":`, m.thought.details)
	}
}

// standInSignature is what Gemini takes for a call that it has not made itself.
const standInSignature = `{"google":{"thought_signature":"skip_thought_signature_validator"}}`

func (t *transcript) call(c *call, first bool) {
	t.next()
	t.str(`{"id":`, t.callID(c))
	t.str(`,"type":"function","function":{"name":`, c.name)
	t.texts(`,"arguments":`, c.arguments)
	t.ObjEnd()
	extra := c.extra
	if t.dialect.refuses(signatures) {
		extra = nil
	}
	if extra == nil && first && t.dialect.refuses(unsignedCalls) {
		extra = jx.Raw(standInSignature)
	}
	if extra != nil && !t.dialect.refuses("extra_content") {
		t.raw(`,"extra_content":`, extra)
	}
	t.ObjEnd()
}

// callID replaces an id that the provider would refuse by nine letters or digits,
// which all accept. The others stay, for the sake of prompt caches.
func (t *transcript) callID(c *call) string {
	const alphanumeric, longest = "0123456789abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ", 40
	refused := t.dialect.refuses(anyIDs) && (len(c.id) != 9 || strings.Trim(c.id, alphanumeric) != "") ||
		t.dialect.refuses(oddIDs) && (len(c.id) > longest || strings.Trim(c.id, alphanumeric+"_-") != "")
	if !refused {
		return c.id
	}
	sum := sha256.Sum256([]byte(c.id))
	return base32.StdEncoding.EncodeToString(sum[:])[:9]
}

func (t *transcript) result(c *call) {
	texts := c.resultTexts()
	if len(texts) == 0 && t.dialect.refuses(emptyResults) {
		texts = append(texts, text("(no output)"))
	}
	t.open("tool")
	t.str(`,"tool_call_id":`, t.callID(c))
	if t.dialect.refuses(unnamedResults) {
		t.str(`,"name":`, c.name)
	}
	t.texts(`,"content":`, texts...)
	t.ObjEnd()
}

func (c *call) resultTexts() []text {
	texts := textsOf(c.result)
	if !c.answered {
		texts = append(texts, text("No result: the call was interrupted."))
	}
	if hasImage(c.result) {
		texts = append(texts, text("[its images follow in the next user message]"))
	}
	return texts
}

// resultImages follows the results with their images, which only a user may show.
func (t *transcript) resultImages(calls []*call) {
	var images []part
	for _, c := range calls {
		if !hasImage(c.result) {
			continue
		}
		images = append(images, plainText("Images from the tool call "+t.callID(c)+":")...)
		for _, p := range c.result {
			if len(p.image) > 0 {
				images = append(images, p)
			}
		}
	}
	t.user(images)
}

// narrate tells a message's calls and results in words, for a template that knows only two roles.
func (t *transcript) narrate(m *message) {
	told := message{content: slices.Clone(m.content), thought: m.thought}
	var results []part
	for _, c := range m.calls {
		told.content = append(told.content, part{text: escape("I call " + c.name + " with:")}, part{text: c.arguments})
		results = append(results, plainText("Output of "+c.name+":")...)
		for _, piece := range c.resultTexts() {
			results = append(results, part{text: piece})
		}
	}
	t.assistant(&told)
	t.user(results)
	t.resultImages(m.calls)
}
