package host

import (
	"context"
	"encoding/json"
	"fmt"
	"math"
	"net/http"
	"slices"
	"strings"

	"fcb/runner/codex"
	"fcb/runner/internal/translate"
)

// move starts a thread that goes on from another's history, without what only
// that one's provider can read. A fork would not do: OpenAI refuses reasoning that
// others have written, and Codex may compact a fork with the model that it had before.
func (p *Pool) move(ctx context.Context, srv *server, pl plan, source Source, settings codex.Settings) (codex.Loaded, error) {
	history, err := p.historyOf(ctx, srv, pl, source.Thread)
	if err != nil {
		return codex.Loaded{}, err
	}
	if i := slices.IndexFunc(history, historyItem.isSealed); i >= 0 {
		const enough = 100
		turns, err := srv.LastTurns(ctx, source.Thread, enough)
		if err != nil {
			return codex.Loaded{}, err
		}
		history[i] = messageItem("user", retell(turns))
	}
	loaded, err := srv.StartThread(ctx, settings, translate.OwnTools()...)
	if err != nil {
		return loaded, err
	}
	if items := portable(history, source.Repair == translate.NoImages); len(items) > 0 {
		err = srv.Inject(ctx, loaded.Thread.ID, items)
	}
	if err != nil {
		unload(ctx, srv, loaded.Thread.ID)
	}
	return loaded, err
}

// moveGoal gives a moved thread its parent's unfinished goal, paused so that it
// starts no turn of its own. It returns the status that the goal had.
func moveGoal(ctx context.Context, srv *server, info Info) (status string) {
	goal, err := srv.Goal(ctx, info.Parent)
	if err != nil || !slices.Contains([]string{codex.GoalActive, codex.GoalPaused, codex.GoalBlocked, codex.GoalLimited}, goal.Status) {
		return ""
	}
	moved := codex.Goal{Objective: goal.Objective, Status: codex.GoalPaused}
	if goal.Budget > 0 {
		moved.Budget = max(1, goal.Budget-goal.Used)
	}
	if srv.SetGoal(ctx, info.Thread, moved) != nil {
		return ""
	}
	return goal.Status
}

// historyOf returns a thread's history as a model would get it. Codex has no call
// for that, so a throwaway fork sends it to a model of fcb's own.
func (p *Pool) historyOf(ctx context.Context, srv *server, pl plan, thread string) ([]historyItem, error) {
	model := func(_ http.ResponseWriter, r *http.Request) (history []historyItem, done bool) {
		var request struct{ Input []historyItem }
		err := json.NewDecoder(r.Body).Decode(&request)
		if n := len(request.Input); n > 0 && strings.Contains(r.Header.Get("X-Codex-Turn-Metadata"), `"compaction"`) {
			request.Input = request.Input[:n-1] // that asks for a summary
		}
		return request.Input, err == nil
	}
	return runScratch(ctx, p, srv, pl, unproven, model, func(settings codex.Settings) (codex.Loaded, error) {
		settings.Config["model_auto_compact_token_limit"] = codex.JSON(math.MaxInt32)
		settings.Config["features.goals"] = codex.JSON(false)
		return srv.ForkThread(ctx, thread, settings)
	})
}

// historyItem is an item of the Responses API. Most of its fields are only passed on.
type historyItem map[string]json.RawMessage

func (item historyItem) text(key string) (text string) {
	_ = json.Unmarshal(item[key], &text) // anything else is no text
	return text
}

func (item historyItem) parts(key string) (parts []historyItem) {
	_ = json.Unmarshal(item[key], &parts) // an output may be a string
	return parts
}

// isPreamble reports whether Codex writes an item itself, as it will again for the new thread.
func (item historyItem) isPreamble() bool {
	said := func(part historyItem) bool {
		text := part.text("text")
		return !strings.HasPrefix(text, "<environment_context>") && !strings.HasPrefix(text, "# AGENTS.md instructions")
	}
	switch item.text("role") {
	case "developer", "system":
		return !slices.ContainsFunc(item.parts("content"), isNote)
	case "user":
		return !slices.ContainsFunc(item.parts("content"), said)
	}
	return false
}

// isSealed reports a summary that OpenAI has made of earlier turns. No other provider can read it.
func (item historyItem) isSealed() bool {
	return strings.Contains(item.text("type"), "compaction") && item.text("encrypted_content") != ""
}

func textPart(text string) historyItem {
	return historyItem{"type": codex.JSON("input_text"), "text": codex.JSON(text)}
}

func messageItem(role, text string) historyItem {
	return historyItem{"type": codex.JSON("message"), "role": codex.JSON(role), "content": codex.JSON([]historyItem{textPart(text)})}
}

// noteTag tells fcb's notes, which go along with a history, from Codex's own instructions.
const noteTag = "fcb_note"

func noteItem(notes []string) historyItem {
	return messageItem("developer", fmt.Sprintf("<%s>\n%s\n</%[1]s>", noteTag, strings.Join(notes, "\n\n")))
}

func isNote(part historyItem) bool { return strings.HasPrefix(part.text("text"), "<"+noteTag+">") }

const retellingNote = "[The earlier part of this conversation was compacted. This is a shortened record of it, oldest first. All of it has already happened.]"

// retell stands in for a sealed summary, with the end of what came before the last compaction. turns are newest first.
func retell(turns []codex.Turn) string {
	room := 48 << 10 // bytes, which a small context window can spare
	var lines []string
	compacted := false
	for _, t := range turns {
		for _, item := range slices.Backward(t.Items) {
			if line := retellItem(item); compacted && line != "" && room > 0 {
				lines = append(lines, line)
				room -= len(line)
			}
			compacted = compacted || item.Type == "contextCompaction"
		}
	}
	lines = append(lines, retellingNote)
	slices.Reverse(lines)
	return strings.Join(lines, "\n\n")
}

func retellItem(item codex.Item) string {
	switch item.Type {
	case "userMessage": // Codex keeps these beside a summary, so their start is enough
		var parts []codex.Content
		_ = json.Unmarshal(item.Content, &parts) // anything else is no text
		var text strings.Builder
		for _, part := range parts {
			text.WriteString(part.Text)
		}
		return fmt.Sprintf("The user said: %.300s", text.String())
	case "agentMessage", "plan":
		return fmt.Sprintf("You said: %.4000s", item.Text)
	case "commandExecution":
		return fmt.Sprintf("You ran (%s): %.300s", item.Status, item.Command)
	case "fileChange":
		var paths []string
		for _, change := range item.Changes {
			paths = append(paths, change.Path)
		}
		return fmt.Sprintf("You edited (%s): %.1000s", item.Status, strings.Join(paths, ", "))
	}
	return ""
}

const imageNote = "[An image was here. This model refused it: say so if it matters, and do not try to view it.]"

// portable returns the items of a history that any provider takes.
func portable(history []historyItem, withoutImages bool) (items []json.RawMessage) {
	for _, item := range history {
		if item.text("type") == "reasoning" || item.isSealed() || item.isPreamble() {
			continue
		}
		delete(item, "id") // OpenAI would look for the reasoning that went with it
		for _, key := range []string{"content", "output"} {
			parts := item.parts(key)
			for i, part := range parts {
				if withoutImages && part.text("type") == "input_image" {
					parts[i] = textPart(imageNote)
					item[key] = codex.JSON(parts)
				}
			}
		}
		items = append(items, codex.JSON(item))
	}
	return items
}
