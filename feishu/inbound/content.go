// Package inbound turns Feishu's messages into text, and text into the prompt
// that Codex gets. It does no I/O.
package inbound

import (
	"cmp"
	"encoding/json"
	"slices"
	"strings"
	"unicode"

	"fcb/feishu/api"
	"fcb/feishu/state"
)

// Body is what a message says.
type Body struct {
	Text       string       `json:"text,omitempty"`    // mentions read "@Name"; the bot's own is left out
	Command    string       `json:"command,omitempty"` // Text after its leading mentions, if that starts with a slash
	Files      []state.File `json:"files,omitempty"`
	Forward    bool         `json:"forward,omitempty"`    // the content has to be fetched
	Unreadable string       `json:"unreadable,omitempty"` // the type of a message that has no text to give
}

// content holds the fields of every type of message.
type content struct {
	Text     string `json:"text"`
	ImageKey string `json:"image_key"`
	FileKey  string `json:"file_key"`
	FileName string `json:"file_name"`
	Name     string `json:"name"`
}

// Read extracts a message's body. self is the bot's own user id.
func Read(m api.Message, self string) Body {
	var b Body
	var c content
	raw := []byte(m.Body.Content)
	valid := json.Unmarshal(raw, &c) == nil
	switch {
	case m.Type == "merge_forward":
		b.Forward = true
	case m.Type == "post":
		b.readPost(m.ID, raw)
	case m.Type == "interactive":
		b.Text = cardText(raw)
	case valid && m.Type == "text":
		b.Text = c.Text
	case valid && m.Type == "image":
		b.Files = []state.File{{Message: m.ID, Key: c.ImageKey, Image: true}}
	case valid && (m.Type == "file" || m.Type == "media"):
		b.Files = []state.File{{Message: m.ID, Key: c.FileKey, Name: c.FileName}}
	case valid && m.Type == "location":
		b.Text = "[location: " + c.Name + "]"
	}
	if strings.TrimSpace(b.Text) == "" && b.Files == nil && !b.Forward {
		b.Unreadable = m.Type
	}
	names := mentionNames(m.Mentions, self)
	if rest := afterMentions(b.Text); b.Files == nil && m.Type != "interactive" && startsWithSlash(rest) {
		b.Command = strings.TrimSpace(names.Replace(rest))
	}
	b.Text = strings.TrimSpace(names.Replace(b.Text))
	return b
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
	parts := []string{b.Text}
	for _, f := range b.Files {
		if f.Image {
			parts = append(parts, "[image]")
		} else {
			parts = append(parts, "[file: "+f.Name+"]")
		}
	}
	if b.Forward {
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

type post struct {
	Title     string   `json:"title"`
	Content   [][]span `json:"content"`
	ContentV2 [][]span `json:"content_v2"`
}

type span struct {
	content
	Tag      string `json:"tag"`
	Href     string `json:"href"`
	UserID   string `json:"user_id"`
	UserName string `json:"user_name"`
	Language string `json:"language"`
	Emoji    string `json:"emoji_type"`
}

func (b *Body) readPost(message string, raw []byte) {
	var p struct {
		post
		ZH *post `json:"zh_cn"`
		EN *post `json:"en_us"`
		JA *post `json:"ja_jp"`
	}
	_ = json.Unmarshal(raw, &p) // what was decoded before a fault is still worth having
	chosen := cmp.Or(p.ZH, p.EN, p.JA, &p.post)
	if chosen.Content == nil {
		chosen.Content = chosen.ContentV2
	}
	var text strings.Builder
	text.WriteString(chosen.Title)
	for _, paragraph := range chosen.Content {
		text.WriteByte('\n')
		for _, s := range paragraph {
			text.WriteString(s.String())
			switch s.Tag {
			case "img":
				b.Files = append(b.Files, state.File{Message: message, Key: s.ImageKey, Image: true})
			case "media":
				b.Files = append(b.Files, state.File{Message: message, Key: s.FileKey, Name: s.FileKey + ".mp4"})
			}
		}
	}
	b.Text = text.String()
}

func (s span) String() string {
	switch {
	case s.Tag == "a" && s.Href != s.Text:
		return "[" + s.Text + "](" + s.Href + ")"
	case s.Tag == "at" && strings.HasPrefix(s.UserID, "@_"):
		return s.UserID + " "
	case s.Tag == "at":
		return "@" + cmp.Or(s.UserName, s.UserID) + " "
	case s.Tag == "code_block":
		return "```" + strings.ToLower(s.Language) + "\n" + strings.TrimSuffix(s.Text, "\n") + "\n```"
	case s.Tag == "emotion":
		return "[" + s.Emoji + "]"
	case s.Tag == "hr":
		return "---"
	}
	return s.Text
}

// upgradeHint is all that Feishu shows of a card that it cannot put in the old format.
const upgradeHint = "请升级至最新版本客户端"

// cardText collects the words on a card, whose layout is anyone's choice.
func cardText(raw []byte) string {
	var lines []string
	var walk func(node any)
	walk = func(node any) {
		switch node := node.(type) {
		case string:
			if strings.TrimSpace(node) != "" && !strings.HasPrefix(node, upgradeHint) {
				lines = append(lines, node)
			}
		case []any:
			for _, child := range node {
				walk(child)
			}
		case map[string]any:
			if node["tag"] == "button" {
				return
			}
			for _, key := range []string{"header", "title", "body", "text", "content", "fields", "columns", "elements"} {
				walk(node[key])
			}
		}
	}
	var card any
	if json.Unmarshal(raw, &card) == nil {
		walk(card)
	}
	return strings.Join(lines, "\n")
}
