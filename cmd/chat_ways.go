package cmd

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"github.com/kballard/go-shellquote"

	"fcb/runner/config"
	"fcb/runner/words"
	"fcb/tui"
)

// fcbCommand spells a command that runs this fcb on the same configuration, as the user's shell needs it.
func (g *globals) fcbCommand(args ...string) string {
	if g.configFile != "" {
		args = append(args, "--config", g.configFile)
	}
	return shellquote.Join(append([]string{os.Args[0]}, args...)...)
}

// waysToAModel lists what someone can do whose Codex has no model in this directory.
func (g *globals) waysToAModel(say *words.Terminal, cfg *config.Config) (ways []tui.Way) {
	for _, project := range cfg.SortedProjects() {
		if project.Codex.Provider != "" && ways == nil {
			ways = append(ways, tui.Way{Purpose: say.WayProject, Command: g.fcbCommand("chat", project.Name)})
		}
	}
	return append(ways,
		tui.Way{Purpose: fmt.Sprintf(say.WayLogin, "OpenAI"), Command: shellquote.Join(codexProgram(cfg.CodexPath), "login")},
		tui.Way{Purpose: fmt.Sprintf(say.WayProvider, "GLM", "DeepSeek"), Command: g.fcbCommand("init")})
}

// codexProgram names Codex for the user's shell. One in node_modules is on PATH
// only for the command that make or npm runs, so it needs its path.
func codexProgram(name string) string {
	path, err := exec.LookPath(name)
	if err != nil || filepath.Base(filepath.Dir(path)) != ".bin" {
		return name
	}
	if here, err := os.Getwd(); err == nil {
		return strings.TrimPrefix(path, here+"/")
	}
	return path
}
