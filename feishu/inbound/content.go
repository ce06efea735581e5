// Package inbound turns Feishu's messages into text, and text into the prompt
// that Codex gets. It does no I/O.
package inbound

import (
	"bytes"
	"cmp"
	"encoding/json"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode"

	"fcb/feishu/api"
	"fcb/feishu/state"
)

// Body is what a message says.
type Body struct {
	Text       string       `json:"text,omitempty"`    // mentions read "@Name"; the bot's own is left out
	Spoken     bool         `json:"spoken,omitempty"`  // Text is what Feishu heard in a voice message
	Command    string       `json:"command,omitempty"` // Text after its leading mentions, if that starts with a slash
	Card       string       `json:"card,omitempty"`    // what a card, a task or the like shows: not its sender's own words
	Files      []state.File `json:"files,omitempty"`
	Forward    bool         `json:"forward,omitempty"`    // the content has to be fetched
	Unreadable string       `json:"unreadable,omitempty"` // the type of a message that has no text to give
	LeftOut    []string     `json:"leftOut,omitempty"`    // the types of the parts that Feishu does not give out
}

// Types in Unreadable and LeftOut that people can be told by name.
const (
	Sticker   = "sticker"
	Folder    = "folder"
	Card      = "interactive"
	CardImage = "card image"
)

// content holds the fields of every type of message.
type content struct {
	Text      string `json:"text"`
	ImageKey  string `json:"image_key"`
	FileKey   string `json:"file_key"`
	FileName  string `json:"file_name"`
	IsFolder  bool   `json:"is_folder"`
	Speech    string `json:"speech_to_text"`
	Name      string `json:"name"`
	Latitude  string `json:"latitude"`
	Longitude string `json:"longitude"`
}

// Read extracts a message's body. self is the bot's own user id.
func Read(m api.Message, self string) Body {
	var b Body
	var c content
	raw := []byte(m.Body.Content)
	valid := json.Unmarshal(raw, &c) == nil
	switch {
	case m.Type == "merge_forward" || m.Type == "nonsupport":
		b.Forward = true
	case m.Type == "post":
		b.readPost(m.ID, raw)
	case m.Type == Card:
		b.readCard(raw)
	case slices.Contains([]string{"todo", "vote", "calendar", "general_calendar", "share_calendar_event", "video_chat"}, m.Type):
		b.readItem(m.Type, raw)
	case valid && m.Type == "text" && m.Edited:
		b.Text = unwrapParagraphs(c.Text)
	case valid && m.Type == "text":
		b.Text = c.Text
	case valid && m.Type == "audio" && strings.TrimSpace(c.Speech) != "":
		b.Text, b.Spoken = c.Speech, true
	case valid && m.Type == "audio":
		b.Files = []state.File{{Message: m.ID, Key: c.FileKey, Name: "voice.ogg", Voice: true}}
	case valid && m.Type == "image":
		b.Files = []state.File{{Message: m.ID, Key: c.ImageKey, Image: true}}
	case valid && (m.Type == "file" || m.Type == "media"):
		b.Files = []state.File{{Message: m.ID, Key: c.FileKey, Name: c.FileName, Video: m.Type == "media"}}
	case valid && m.Type == "location":
		b.Text = "[location: " + strings.TrimSpace(c.Name+" "+c.Latitude+" "+c.Longitude) + "]"
	}
	if strings.TrimSpace(b.Text) == "" && b.Card == "" && b.Files == nil && !b.Forward {
		b.Unreadable = m.Type
	}
	names := mentionNames(m.Mentions, self)
	if rest := afterMentions(b.Text); !b.Spoken && startsWithSlash(rest) {
		b.Command = strings.TrimSpace(names.Replace(rest))
	}
	b.Text, b.Card = strings.TrimSpace(names.Replace(b.Text)), names.Replace(b.Card)
	return b
}

// ReadFetched is Read for a message that was fetched by its id, and so is as whole as it gets.
func ReadFetched(m api.Message) Body {
	b := Read(m, "")
	if b.Forward && b.Card == "" {
		b.Unreadable = m.Type
	}
	b.Forward = false
	return b
}

// unwrapParagraphs undoes what Feishu does to a text that was edited.
func unwrapParagraphs(text string) string {
	inner, opened := strings.CutPrefix(text, "<p>")
	inner, closed := strings.CutSuffix(inner, "</p>")
	if !opened || !closed {
		return text
	}
	return strings.ReplaceAll(inner, "</p><p>", "\n")
}

// readCard takes the card's source if it came along. Without that, an event has only a digest or a stub.
func (b *Body) readCard(raw []byte) {
	source := decode[struct {
		Card json.RawMessage `json:"user_dsl"`
	}](raw).Card
	if quoted := decode[string](source); quoted != "" {
		source = []byte(quoted)
	}
	var r cardReader
	var lines []string
	if bytes.HasPrefix(source, []byte("{")) {
		lines = r.read(source)
	}
	if len(lines) == 0 && json.Valid(raw) {
		lines = r.read(raw)
		b.Forward = true
		if r.stub && len(lines) == 1 && r.pictures { // the picture only illustrates the hint
			return
		}
	}
	b.Card = strings.Join(lines, "\n")
	if r.pictures {
		b.LeftOut = []string{CardImage}
	}
}

// readItem reads a task, a poll, a meeting or an entry of a calendar.
func (b *Body) readItem(kind string, raw []byte) {
	item := decode[struct {
		Summary json.RawMessage `json:"summary"`
		Topic   json.RawMessage `json:"topic"`
		Options json.RawMessage `json:"options"`
		Start   string          `json:"start_time"`
		End     string          `json:"end_time"`
		Due     string          `json:"due_time"`
	}](raw)
	lines := new(cardReader).read(item.Summary, item.Topic, item.Options)
	if len(lines) == 0 {
		return
	}
	for _, when := range [][2]string{{"start", item.Start}, {"end", item.End}, {"due", item.Due}} {
		if millis, _ := strconv.ParseInt(when[1], 10, 64); millis > 0 {
			lines = append(lines, when[0]+": "+time.UnixMilli(millis).UTC().Format(time.RFC3339))
		}
	}
	b.Card = "[" + kind + "] " + strings.Join(lines, "\n")
}

// Typed returns the body of a message that holds just this text.
func Typed(text string) Body {
	if startsWithSlash(text) {
		return Body{Text: text, Command: text}
	}
	return Body{Text: text}
}

// Summary is the body as a line in a transcript, with a mark for what is not text.
func (b Body) Summary() string {
	parts := []string{b.Text + b.Card}
	for _, f := range b.Files {
		switch {
		case f.Image:
			parts = append(parts, "[image]")
		case f.Voice:
			parts = append(parts, "[voice]")
		default:
			parts = append(parts, "[file: "+f.Name+"]")
		}
	}
	if b.Forward && b.Card == "" {
		parts = append(parts, "[forwarded messages]")
	}
	if b.Unreadable != "" {
		parts = append(parts, "[unreadable: "+b.Unreadable+"]")
	}
	return strings.TrimSpace(strings.Join(parts, " "))
}

// IsSlashWord reports whether text starts with something like "/word", as opposed to a path.
func IsSlashWord(text string) bool {
	if !startsWithSlash(text) {
		return false
	}
	word := []rune(strings.Fields(text)[0])[1:]
	return len(word) > 0 && !slices.ContainsFunc(word, func(r rune) bool {
		return !unicode.IsLetter(r) && !unicode.IsDigit(r) && r != '-' && r != '_'
	})
}

func startsWithSlash(text string) bool {
	return strings.HasPrefix(text, "/") || strings.HasPrefix(text, "／")
}

// afterMentions skips the placeholders, such as "@_user_1", that text starts with.
func afterMentions(text string) string {
	for {
		text = strings.TrimLeftFunc(text, unicode.IsSpace)
		rest, ok := strings.CutPrefix(text, "@_user_")
		if !ok {
			return text
		}
		text = strings.TrimLeft(rest, "0123456789")
	}
}

func mentionNames(mentions []api.Mention, self string) *strings.Replacer {
	pairs := []string{"@_all", "@all"}
	longestFirst := func(a, b api.Mention) int { return len(b.Key) - len(a.Key) } // "@_user_10" before "@_user_1"
	for _, m := range slices.SortedFunc(slices.Values(mentions), longestFirst) {
		switch {
		case m.Key == "":
		case m.ID == self:
			pairs = append(pairs, m.Key+" ", "", m.Key, "")
		default:
			pairs = append(pairs, m.Key, "@"+cmp.Or(m.Name, m.ID))
		}
	}
	return strings.NewReplacer(pairs...)
}
