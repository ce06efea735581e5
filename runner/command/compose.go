package command

import (
	"fmt"
	"strings"

	"fcb/runner/internal/api"
	"fcb/runner/turn"
	"fcb/runner/words"
)

// ListFiles names files under a heading, as many as fit a phone. With no files it is empty.
func ListFiles(say *words.Table, heading string, paths []string) string {
	const most = 20
	if len(paths) == 0 {
		return ""
	}
	lines := []string{heading}
	for _, path := range paths[:min(len(paths), most)] {
		lines = append(lines, "• "+strings.ReplaceAll(path, "\n", `\n`))
	}
	if len(paths) > most {
		lines = append(lines, fmt.Sprintf(say.Repo.MoreFiles, len(paths)-most))
	}
	return strings.Join(lines, "\n")
}

func (c *call) list(heading string, paths []string) string { return ListFiles(c.say, heading, paths) }

// paragraphs joins those that are not empty.
func paragraphs(texts ...string) string { return joinWith("\n\n", texts) }

// button is one that can be pressed again, since its command looks at how things stand.
func button(label, command string) turn.Action {
	return turn.Action{Label: label, Text: command, Again: true}
}

func offer(text string, actions ...turn.Action) api.Reply {
	return api.Reply{Notice: turn.Notice{Text: text, Actions: actions}}
}

func refuse(text string, actions ...turn.Action) (api.Reply, error) {
	return api.Reply{}, api.Remedy{Refusal: api.Refusal(text), Actions: actions}
}
