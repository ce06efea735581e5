// Package card draws turns, notices and prompts as Feishu JSON 2.0 cards. It
// does no I/O. Whatever text goes in, each message that comes out is within
// Feishu's limits and mentions only whom the caller names.
package card

import (
	"encoding/json"
	"slices"
	"strings"

	"fcb/runner/turn"
	"fcb/runner/words"
)

// Renderer draws cards in one language.
type Renderer struct {
	*words.Chat
	Away    *words.Away
	hint    func(turn.Field) string
	caption string
}

// New returns the renderer for a locale of package config.
func New(locale string) Renderer {
	return Renderer{Chat: &words.For(locale).Chat, Away: &words.For(locale).Away, hint: words.For(locale).Hint}
}

// About returns a renderer whose every message begins with a small line of
// names, such as a project's and a task's. Empty names are left out.
func (r Renderer) About(names ...string) Renderer {
	names = each(names, func(name string) string { return brief(name, labelBudget) })
	r.caption = strings.Join(slices.DeleteFunc(names, isBlank), " · ")
	return r
}

// captioned puts the caption before a message's sections.
func (r Renderer) captioned(sections ...section) []section {
	if r.caption == "" {
		return sections
	}
	return append([]section{aside(r.caption)}, sections...)
}

func (r Renderer) reply(messages []Message, file *File) Reply {
	for i, m := range messages {
		messages[i].sections = r.captioned(m.sections...)
	}
	return Reply{messages, file}
}

// Message is one chat message, as a card and as the plain text that stands in
// for it when Feishu refuses the card.
type Message struct {
	sections  []section
	summary   string
	color     string
	title     string
	streaming bool
}

// Reply is what is sent for an answer or a notice: its messages, at least one,
// and then the file if there is one. The same input gives the same messages.
type Reply struct {
	Messages []Message
	File     *File
}

// File holds the whole of a text that is too long for messages.
type File struct {
	Name    string
	Content string
}

// section is a piece of a message that is never divided.
type section struct {
	element element
	text    string // its share of the plain text, already inert
	part    bool   // a part of a split text, of which a card takes only one
}

// Card returns the card's JSON.
func (m Message) Card() string {
	doc := document{Schema: "2.0", Config: cardConfig{UpdateMulti: true, WidthMode: "fill"}}
	if m.summary != "" {
		doc.Config.Summary = &summary{disarm(m.summary)}
	}
	if m.streaming {
		doc.Config.StreamingMode, doc.Config.Streaming = true, &brisk
	}
	if m.title != "" {
		doc.Header = &header{Title: plain(m.title), Template: m.color}
	}
	doc.Body.Elements = m.elements()
	return encode(doc)
}

func (m Message) elements() []element {
	return each(m.sections, func(s section) element { return s.element })
}

// Elements returns the JSON of the card's body alone.
func (m Message) Elements() string { return encode(m.elements()) }

// Settings returns the JSON that ends a card's stream and gives it this message's preview.
func (m Message) Settings() string {
	var settings struct {
		Config struct {
			StreamingMode bool    `json:"streaming_mode"`
			Summary       summary `json:"summary"`
		} `json:"config"`
	}
	settings.Config.Summary.Content = disarm(m.summary)
	return encode(settings)
}

// Text returns the plain text, which always fits one text message.
func (m Message) Text() string {
	lines := []string{m.title}
	for _, s := range m.sections {
		lines = append(lines, s.text)
	}
	return strings.Join(slices.DeleteFunc(lines, func(line string) bool { return line == "" }), "\n\n")
}

// TextContent returns the plain text as the content of a message of type "text".
func (m Message) TextContent() string {
	return encode(struct {
		Text string `json:"text"`
	}{m.Text()})
}

// Masked returns the message with all that it shows put through Mask. It still fits.
func (m Message) Masked() Message {
	m.summary = Mask(m.summary)
	m.sections = slices.Clone(m.sections)
	for i, s := range m.sections {
		m.sections[i].element, m.sections[i].text = s.element.masked(), Mask(s.text)
	}
	return m
}

// Feishu takes 30 KB and 200 elements. The rest is room for the header, the
// caption, the summary and the request around the card.
const (
	maxBodyBytes    = 28_400
	maxBodyElements = 190
)

// load is how much of a card something takes up.
type load struct{ bytes, elements int }

func (l load) plus(e element) load {
	encoded := encode(e)
	// Inside a string the quotes would be escaped, so this matches only keys.
	return load{l.bytes + wireSize(encoded) + 1, l.elements + strings.Count(encoded, `"tag":"`)}
}

func (l load) fits() bool { return l.bytes <= maxBodyBytes && l.elements <= maxBodyElements }

func (l load) with(sections []section) load {
	for _, s := range sections {
		l = l.plus(s.element)
	}
	return l
}

// lead is the room that pack leaves in a message for a mention and the folded steps.
var lead = load{bytes: stepsBudget + 900, elements: 5}

// pack deals sections out to as few messages as will hold them.
func pack(summary string, sections []section) []Message {
	var (
		messages []Message
		used     load
		hasPart  bool
	)
	for _, s := range sections {
		used = used.plus(s.element)
		if messages == nil || !used.fits() || s.part && hasPart {
			messages = append(messages, Message{summary: summary})
			used, hasPart = lead.plus(s.element), false
		}
		last := &messages[len(messages)-1]
		last.sections, hasPart = append(last.sections, s), hasPart || s.part
	}
	return messages
}

func encode(v any) string {
	var out strings.Builder
	encoder := json.NewEncoder(&out)
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(v); err != nil {
		panic(err) // this package's structs hold only strings, numbers and booleans
	}
	return strings.TrimSuffix(out.String(), "\n")
}
