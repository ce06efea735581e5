package intake

import (
	"context"
	"slices"
	"strings"

	"fcb/feishu/internal/bot"
	"fcb/feishu/state"
	"fcb/runner"
)

// answers reads those of recurring jobs, which run apart from a chat's conversation. They come
// from the journal, since Feishu gives out one message of a long one, and in a group needs a scope for that.
type answers struct {
	bot    *bot.Bot
	engine Engine
}

// records returns the request and the answer that a message holds a part of, or nil. In doubt, Feishu is asked.
func (a answers) records(ctx context.Context, message string) []state.Record {
	const longest = 48 << 10 // with its request, it fits a prompt's section
	held, _ := state.FindAnswer(ctx, a.bot.DB, message)
	if held.Turn == "" {
		return nil
	}
	request, answer, _ := a.engine.AnswerOf(ctx, held.Turn)
	if answer == "" {
		return nil
	}
	if len(answer) > longest {
		answer = strings.ToValidUTF8(answer[:longest/2]+"\n[…]\n"+answer[len(answer)-longest/2:], "")
	}
	return []state.Record{
		{Sender: "schedule", Time: held.Time, Text: request},
		{Message: message, Sender: a.bot.AppID, Name: "your answer", Time: held.Time, Text: answer},
	}
}

// followed returns the answer that a message follows in its topic, where Feishu has no way to quote one, or "".
func (a answers) followed(ctx context.Context, m *message) string {
	if m.Route.Thread == "" {
		return ""
	}
	latest, _ := state.UnheardAnswer(ctx, a.bot.DB, m.Route) // the request can do without
	return latest.Message
}

// sessionOf returns the job's session if a message is a command about the changes of the answer that it quotes, or "".
func (a answers) sessionOf(ctx context.Context, m *message) (string, error) {
	if m.Quotes == "" || !slices.Contains([]string{"undo", "commit"}, m.command().Name) {
		return "", nil
	}
	quoted, err := state.FindAnswer(ctx, a.bot.DB, m.Quotes)
	if key, _ := runner.ParseKey(quoted.Session); key.Chat != m.Route.Chat || !a.bot.Serves(quoted.Session) {
		return "", err
	}
	return quoted.Session, nil
}
