package translate

import (
	"cmp"
	"encoding/json"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/kballard/go-shellquote"

	"fcb/runner/codex"
	"fcb/runner/turn"
)

// edit is a patch that may come up for approval.
type edit struct {
	tool  *turn.Tool
	paths []string
}

// tool reports the start or the end of an item that is a tool.
func (t *Translator) tool(e *codex.Event) []Report {
	tool := t.describe(e.Item)
	tool.Output, tool.Diff, tool.SubAgent = Clip(tool.Output, t.masker), Clip(tool.Diff, t.masker), e.SubAgent
	update := ToolUpdated{Turn: e.TurnID, Item: e.Item.ID, Tool: tool, Process: Process{e.ThreadID, e.Item.Process}}
	if e.SubAgent {
		update.Item = e.ThreadID + "/" + e.Item.ID
	}
	delete(t.edits, e.ThreadID+e.Item.ID)
	if e.Method == codex.ItemStarted {
		tool.Status = turn.Running
		if tool.Kind == turn.Edit {
			t.edits[e.ThreadID+e.Item.ID] = edit{tool, touched(e.Item.Changes)}
		}
	}
	if tool.Status != turn.Completed {
		return one(update)
	}
	for _, change := range e.Item.Changes {
		update.Changed = append(update.Changed, change.Path)
	}
	if ref := picture(e.Item); ref != "" {
		return []Report{update, Pictured{update.Item, ref}}
	}
	return one(update)
}

func touched(changes []codex.FileChange) (paths []string) {
	for _, change := range changes {
		paths = append(paths, change.Path)
		if change.Kind.MovePath != "" {
			paths = append(paths, change.Kind.MovePath)
		}
	}
	return paths
}

// picture returns where a generated image is, or "" if the item has none.
func picture(item codex.Item) string {
	var encoded string
	switch {
	case item.Type != "imageGeneration":
		return ""
	case item.SavedPath != "":
		return item.SavedPath
	case json.Unmarshal(item.Result, &encoded) == nil && encoded != "":
		return "data:image/png;base64," + encoded
	}
	return ""
}

// describe says what an item is, as a finished tool.
func (t *Translator) describe(item codex.Item) *turn.Tool {
	tool := &turn.Tool{Status: turn.Completed}
	switch item.Status {
	case "failed":
		tool.Status = turn.Failed
	case "declined":
		tool.Status = turn.Declined
	case "interrupted":
		tool.Status = turn.Interrupted
	}
	switch item.Type {
	case "commandExecution":
		tool.Kind, tool.Title, tool.Output, tool.ExitCode = turn.Command, script(item.Command), item.Output, item.ExitCode
		tool.ReadsOnly = len(item.Actions) > 0 && !slices.ContainsFunc(item.Actions, mayWrite)
	case "fileChange":
		tool.Kind = turn.Edit
		tool.Title, tool.Diff = t.describeChanges(item.Changes)
	case "mcpToolCall":
		var result struct{ Content []codex.Content }
		_ = json.Unmarshal(item.Result, &result) // there is none yet, or after an error
		tool.Kind, tool.Title, tool.Output = turn.Call, item.Server+"."+item.Tool, joinText(result.Content)
		if item.Error != nil {
			tool.Output = item.Error.Message
		}
	case "dynamicToolCall":
		tool.Kind, tool.Title, tool.Output = turn.Call, item.Tool, joinText(item.ContentItems)
	case "collabAgentToolCall":
		tool.Kind, tool.Title = turn.Agent, cmp.Or(item.Prompt, item.Tool)
	case "subAgentActivity":
		tool.Kind, tool.Title = turn.Agent, item.AgentPath
	case "functionCallOutput":
		tool.Kind, tool.Title = turn.Call, item.Name
	case "sleep":
		tool.Kind, tool.Title = turn.Call, fmt.Sprint("sleep ", time.Duration(item.DurationMS)*time.Millisecond)
	case "webSearch":
		tool.Kind, tool.Title = turn.Search, item.Query
	case "imageView", "imageGeneration":
		tool.Kind, tool.Title = turn.Image, relative(cmp.Or(item.Path, item.SavedPath), t.dir)
		if item.Failure != nil {
			tool.Status, tool.Output = turn.Failed, item.Failure.Type
		}
	case "contextCompaction":
		tool.Kind = turn.Compaction
	default:
		tool.Kind, tool.Title = turn.Call, item.Type
	}
	return tool
}

func mayWrite(action codex.Action) bool {
	return !slices.Contains([]string{"read", "listFiles", "search"}, action.Type)
}

// script takes the system shell's wrapping off a command line, as in
// /bin/bash -lc 'ls'. Any other program, even one named like a shell, stays in view.
func script(command string) string {
	args, err := shellquote.Split(command)
	if err != nil || len(args) != 3 || args[1] != "-lc" && args[1] != "-c" {
		return command
	}
	dir, shell := filepath.Split(args[0])
	if slices.Contains([]string{"/bin/", "/usr/bin/"}, dir) && slices.Contains([]string{"sh", "bash", "zsh"}, shell) {
		return args[2]
	}
	return command
}

func joinText(parts []codex.Content) string {
	var texts []string
	for _, part := range parts {
		if part.Text != "" {
			texts = append(texts, part.Text)
		}
	}
	return strings.Join(texts, "\n")
}

func relative(path, dir string) string {
	if rel, err := filepath.Rel(dir, path); err == nil && filepath.IsLocal(rel) {
		return rel
	}
	return path
}

// describeChanges returns the paths of a patch, and the patch as a unified diff.
func (t *Translator) describeChanges(changes []codex.FileChange) (paths, diff string) {
	var names []string
	var out strings.Builder
	for _, change := range changes {
		name := relative(change.Path, t.dir)
		names = append(names, name)
		// Codex reads the file outside its sandbox, and so before anyone has approved.
		if change.Kind.Type != "add" && t.hidden(change.Path) {
			change.Diff = withheld(change)
		}
		switch change.Kind.Type {
		case "add":
			fmt.Fprintf(&out, "--- /dev/null\n+++ %s\n", name)
			writeHunk(&out, "@@ -0,0 +1,%d @@\n", "+", change.Diff)
		case "delete":
			fmt.Fprintf(&out, "--- %s\n+++ /dev/null\n", name)
			writeHunk(&out, "@@ -1,%d +0,0 @@\n", "-", change.Diff)
		default:
			fmt.Fprintf(&out, "--- %s\n+++ %s\n%s\n", name, relative(cmp.Or(change.Kind.MovePath, change.Path), t.dir), strings.TrimSuffix(change.Diff, "\n"))
		}
	}
	return strings.Join(names, ", "), out.String()
}

// withheld is a change with none of the lines that the file has now.
func withheld(change codex.FileChange) string {
	var kept strings.Builder
	kept.WriteString("[…]\n")
	for line := range strings.Lines(change.Diff) {
		if change.Kind.Type == "update" && strings.HasPrefix(line, "+") {
			kept.WriteString(line)
		}
	}
	return kept.String()
}

func writeHunk(out *strings.Builder, header, sign, content string) {
	lines := slices.Collect(strings.Lines(content))
	fmt.Fprintf(out, header, len(lines))
	for _, line := range lines {
		out.WriteString(sign + strings.TrimSuffix(line, "\n") + "\n")
	}
}
