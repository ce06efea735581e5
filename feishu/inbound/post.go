package inbound

import (
	"cmp"
	"slices"
	"strings"

	"fcb/feishu/state"
)

type post struct {
	Title     string    `json:"title"`
	Content   [][]span  `json:"content"`
	ContentV2 [][]span  `json:"content_v2"`
	Files     []content `json:"files"` // sent together with the text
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
	p := decode[struct {
		post
		ZH *post `json:"zh_cn"`
		EN *post `json:"en_us"`
		JA *post `json:"ja_jp"`
	}](raw)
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
				b.Files = append(b.Files, state.File{Message: message, Key: s.FileKey, Name: cmp.Or(s.FileName, s.FileKey+".mp4"), Video: true})
			case "file":
				b.attach(message, s.content)
			}
		}
	}
	b.Text = text.String()
	for _, f := range slices.Concat(p.Files, chosen.Files) {
		b.attach(message, f)
	}
}

// attach adds a file of a post, which may be listed more than once.
func (b *Body) attach(message string, f content) {
	switch {
	case f.IsFolder:
		b.LeftOut = []string{Folder}
	case !slices.ContainsFunc(b.Files, func(other state.File) bool { return other.Key == f.FileKey }):
		b.Files = append(b.Files, state.File{Message: message, Key: f.FileKey, Name: f.FileName})
	}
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
