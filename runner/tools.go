package runner

import (
	"cmp"
	"encoding/json"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/kballard/go-shellquote"

	"fcb/runner/codex"
	"fcb/runner/turn"
)

// toolOf describes an item as a finished tool, with paths relative to dir. It
// returns nil for an item that is none.
func toolOf(item codex.Item, dir string) *turn.Tool {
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
	case "fileChange":
		tool.Kind = turn.Edit
		tool.Title, tool.Diff = describeChanges(item.Changes, dir)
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
	case "webSearch":
		tool.Kind, tool.Title = turn.Search, item.Query
	case "imageView", "imageGeneration":
		tool.Kind, tool.Title = turn.Image, relative(cmp.Or(item.Path, item.SavedPath), dir)
	case "contextCompaction":
		tool.Kind = turn.Compaction
	default:
		return nil
	}
	return tool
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
func describeChanges(changes []codex.FileChange, dir string) (paths, diff string) {
	var names []string
	var out strings.Builder
	for _, change := range changes {
		name := relative(change.Path, dir)
		names = append(names, name)
		switch change.Kind.Type {
		case "add":
			fmt.Fprintf(&out, "--- /dev/null\n+++ %s\n", name)
			writeHunk(&out, "@@ -0,0 +1,%d @@\n", "+", change.Diff)
		case "delete":
			fmt.Fprintf(&out, "--- %s\n+++ /dev/null\n", name)
			writeHunk(&out, "@@ -1,%d +0,0 @@\n", "-", change.Diff)
		default:
			fmt.Fprintf(&out, "--- %s\n+++ %s\n%s\n", name, relative(cmp.Or(change.Kind.MovePath, change.Path), dir), strings.TrimSuffix(change.Diff, "\n"))
		}
	}
	return strings.Join(names, ", "), out.String()
}

func writeHunk(out *strings.Builder, header, sign, content string) {
	lines := slices.Collect(strings.Lines(content))
	fmt.Fprintf(out, header, len(lines))
	for _, line := range lines {
		out.WriteString(sign + strings.TrimSuffix(line, "\n") + "\n")
	}
}
