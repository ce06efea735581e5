package runner_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"fcb/runner"
	"fcb/runner/runnertest"
)

func TestSkillsAreListedButForHiddenOnes(t *testing.T) {
	eachCodex(t, runnertest.Obey, func(t *testing.T, rig *runnertest.Rig) {
		skills, private := filepath.Join(rig.Project().Path, ".agents", "skills"), filepath.Join(rig.Config.Home, "private")
		put := func(dir, text string) string {
			must(t, os.MkdirAll(dir, 0o700))
			must(t, os.WriteFile(filepath.Join(dir, "SKILL.md"), []byte(text), 0o600))
			return filepath.Join(dir, "SKILL.md")
		}
		const form = "---\nname: %s\ndescription: %s\n---\nThe steps of %[1]s.\n"
		put(filepath.Join(skills, "deploy"), fmt.Sprintf(form, "deploy", "Ships it"))
		put(filepath.Join(skills, "torn"), "no header")
		rig.ConfigureCodex(fmt.Sprintf("skills.config = [{ path = %q, enabled = false }]", put(filepath.Join(skills, "old"), fmt.Sprintf(form, "old", "Retired"))))
		hidden := put(private, fmt.Sprintf(form, "classified", "classified"))
		must(t, os.Symlink(private, filepath.Join(skills, "folder")))
		must(t, os.Mkdir(filepath.Join(skills, "file"), 0o700))
		must(t, os.Symlink(hidden, filepath.Join(skills, "file", "SKILL.md")))

		user := watch(t, rig.Start(), local)
		text := user.command("/skills").Text
		contains(t, text, "• $deploy · Ships it\n", "• $old · disabled · Retired\n", "• $torn · fails to load\n", "$skill-creator")
		usable, err := user.engine.Skills(t.Context(), local)
		must(t, err)
		if all := fmt.Sprint(usable); !slices.Contains(usable, runner.Skill{Name: "deploy", About: "Ships it"}) ||
			strings.Contains(all, "Retired") || strings.Contains(text+all, "classified") {
			t.Errorf("listed %s, and offered %s", text, all)
		}
		user.ask("use $deploy")
		contains(t, fmt.Sprint(lastRequest(rig).Texts("user")), "The steps of deploy.")
	})
}

func TestMCPServersAreListedWithoutTheirSecrets(t *testing.T) {
	eachCodex(t, runnertest.Obey, func(t *testing.T, rig *runnertest.Rig) {
		user := watch(t, rig.Start(), local)
		contains(t, user.command("/mcp").Text, "There are no MCP servers")

		web := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			http.Error(w, fmt.Sprint(r.URL, r.Header), http.StatusTeapot)
		}))
		defer web.Close()
		withMCP(t, rig)
		rig.ConfigureCodex(fmt.Sprintf(`mcp_servers.web = { url = "%s/?key=classified", http_headers = { X-Key = "classified" } }
mcp_servers.off = { command = "true", enabled = false }
mcp_servers.hung = { command = "sleep", args = ["600"], env = { KEY = "classified" }, startup_timeout_sec = 600, required = true }`, web.URL))
		for range 2 { // what the first left waiting must not hold up the second
			text := user.command("/mcp").Text
			contains(t, text, "demo · connected · 1 tool · order\n", "hung · no answer yet\n", "off · disabled\n", "web · fails to load\n")
			if strings.Contains(text, "classified") {
				t.Error(text)
			}
		}
	})
}
