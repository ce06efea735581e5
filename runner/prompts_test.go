package runner_test

import (
	"bufio"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"testing"
	"time"

	"fcb/apicompat/scripted"
	"fcb/runner"
	"fcb/runner/codex/codextest"
	"fcb/runner/config"
	"fcb/runner/runnertest"
	"fcb/runner/turn"
)

func (s *screen) decide(p *turn.Prompt, choice turn.Choice, values map[string][]string) error {
	return s.engine.Decide(s.t.Context(), s.key, turn.Decision{Prompt: p.ID, Choice: choice, By: "tester", Values: values})
}

func TestCommandApproval(t *testing.T) {
	eachCodex(t, runnertest.Obey, func(t *testing.T, rig *runnertest.Rig) {
		outside := codextest.Dir(t)
		user := watch(t, rig.Start(), local)
		for _, choice := range []turn.Choice{turn.Decline, turn.Allow, turn.AllowSession} {
			file := filepath.Join(outside, string(choice))
			user.send("escalate touch " + file)
			prompt := user.await(turn.Asked).Prompt
			if prompt.Kind != turn.ApproveCommand || prompt.Subject != "touch "+file {
				t.Fatalf("prompt = %+v", prompt)
			}
			must(t, user.decide(prompt, choice, nil))
			if err := user.decide(prompt, turn.Allow, nil); !errors.Is(err, runner.ErrStale) {
				t.Errorf("a second decision gave %v", err)
			}
			user.ends(turn.Completed)
			if _, err := os.Stat(file); (err == nil) != (choice != turn.Decline) {
				t.Errorf("after %s: %v", choice, err)
			}
		}
		user.ask("escalate touch " + filepath.Join(outside, string(turn.AllowSession)))

		user.send("escalate true")
		user.await(turn.Asked)
		user.command("/interrupt")
		if d := user.await(turn.Decided).Decision; d.Choice != turn.Withdrawn {
			t.Errorf("decision = %+v", d)
		}
	})
}

func TestPatchApprovalShowsTheDiffAndExpires(t *testing.T) {
	patch := scripted.Custom("apply_patch", "*** Begin Patch\n*** Add File: new.txt\n+hello\n*** End Patch")
	eachCodex(t, scripted.Steps(scripted.Reply{Calls: []scripted.Call{patch}}, scripted.Reply{Text: "done"}), func(t *testing.T, rig *runnertest.Rig) {
		rig.Project().Codex.Sandbox = "read-only"
		rig.Timing.Prompt = time.Second
		user := watch(t, rig.Start(), local)
		user.send("patch")
		prompt := user.await(turn.Asked).Prompt
		if prompt.Kind != turn.ApproveEdit || prompt.Subject != "new.txt" || prompt.Diff != "--- /dev/null\n+++ new.txt\n@@ -0,0 +1,1 @@\n+hello\n" {
			t.Errorf("prompt = %+v", prompt)
		}
		if d := user.await(turn.Decided).Decision; d.Choice != turn.Expired {
			t.Errorf("decision = %+v", d)
		}
		if end := user.ends(turn.Completed); end.FilesChanged != 0 {
			t.Errorf("end = %+v", end)
		}
	})
}

func TestAutoApprovalPatchesAndDiffShowsIt(t *testing.T) {
	t.Parallel()
	patch := scripted.Custom("apply_patch", "*** Begin Patch\n*** Add File: new.txt\n+hello\n*** End Patch")
	rig := runnertest.New(t, scripted.Steps(scripted.Reply{Calls: []scripted.Call{patch}}, scripted.Reply{Text: "done"}))
	rig.Project().Codex.Sandbox, rig.Project().Approvals = "read-only", config.ApprovalsAuto
	user := watch(t, rig.Start(), local)
	if end := user.ask("patch"); end.FilesChanged != 1 || len(user.all(turn.Asked)) > 0 {
		t.Errorf("end = %+v", end)
	}
	contains(t, user.command("/diff").Diff, "new.txt", "+hello")
}

func obeyInAnyNamespace(req scripted.Request) scripted.Reply {
	reply := runnertest.Obey(req)
	for i, call := range reply.Calls {
		reply.Calls[i].Name = req.Qualified(call.Name)
	}
	return reply
}

const colourQuestion = `call request_user_input {"questions":[{"id":"q","header":"Colour","question":"Which?","options":[` +
	`{"label":"red","description":"warm"},{"label":"blue","description":"cool"}]}]}`

func TestQuestionsAndPermissions(t *testing.T) {
	eachCodex(t, obeyInAnyNamespace, func(t *testing.T, rig *runnertest.Rig) {
		rig.ConfigureCodex("features.default_mode_request_user_input = true\nfeatures.request_permissions_tool = true")
		user := watch(t, rig.Start(), local)
		user.send(colourQuestion)
		prompt := user.await(turn.Asked).Prompt
		if prompt.IsApproval() || prompt.Fields[0].Label != "Which?" || len(prompt.Fields[0].Options) != 2 {
			t.Fatalf("prompt = %+v", prompt)
		}
		must(t, user.decide(prompt, turn.Allow, map[string][]string{"q": {"blue"}}))
		user.ends(turn.Completed, "blue")

		user.send(`call request_permissions {"reason":"to fetch","permissions":{"network":{"enabled":true}}}`)
		prompt = user.await(turn.Asked).Prompt
		contains(t, string(prompt.Kind)+prompt.Subject+prompt.Reason, "permissions", "network", "to fetch")
		must(t, user.decide(prompt, turn.Allow, nil))
		user.ends(turn.Completed, `"enabled":true`)
	})
}

func withMCP(t *testing.T, rig *runnertest.Rig) {
	t.Helper()
	self, err := os.Executable()
	must(t, err)
	rig.ConfigureCodex(fmt.Sprintf(`mcp_servers.demo = { command = %q, args = ["serve-mcp"], required = true }`, self))
}

func TestMCPToolApprovalAndForm(t *testing.T) {
	eachCodex(t, runnertest.Obey, func(t *testing.T, rig *runnertest.Rig) {
		withMCP(t, rig)
		user := watch(t, rig.Start(), local)
		user.send("call mcp__demo__order {}")
		prompt := user.await(turn.Asked).Prompt
		if prompt.Kind != turn.ApproveTool {
			t.Fatalf("prompt = %+v", prompt)
		}
		must(t, user.decide(prompt, turn.AllowSession, nil))
		form := user.await(turn.Asked).Prompt
		if err := user.decide(form, turn.Allow, map[string][]string{"count": {"many"}}); err == nil {
			t.Fatal("a word passed as a number")
		}
		contains(t, fmt.Sprint(user.decide(form, turn.Allow, map[string][]string{"count": {"10"}}), form.Fields[2].Description), "at most 9", "Paper")
		must(t, user.decide(form, turn.Allow, map[string][]string{"count": {" 3"}, "gift": {"true"}}))
		user.ends(turn.Completed, `"count":3`, `"gift":true`, `"wrap":"plain"`)

		user.send("call mcp__demo__order {}")
		form = user.await(turn.Asked).Prompt
		if form.Kind != turn.Form {
			t.Fatalf("the approval did not hold for the session: %+v", form)
		}
	})
}

func TestAutoAcceptsMCPToolsAndDeclinesForms(t *testing.T) {
	rig := newRig(t)
	withMCP(t, rig)
	rig.Project().Approvals = config.ApprovalsAuto
	watch(t, rig.Start(), local).ask("call mcp__demo__order {}", "decline")
}

// serveMCPIfAsked turns the test binary into an MCP server whose one tool asks
// for a form and returns the reply.
func serveMCPIfAsked() {
	if len(os.Args) != 2 || os.Args[1] != "serve-mcp" {
		return
	}
	reply := func(id json.RawMessage, result string) {
		fmt.Printf(`{"jsonrpc":"2.0","id":%s,"result":%s}`+"\n", id, result)
	}
	var call json.RawMessage
	for lines := bufio.NewScanner(os.Stdin); lines.Scan(); {
		var m struct {
			ID, Result json.RawMessage
			Method     string
		}
		_ = json.Unmarshal(lines.Bytes(), &m)
		switch {
		case m.Method == "initialize":
			reply(m.ID, `{"protocolVersion":"2025-06-18","capabilities":{"tools":{}},"serverInfo":{"name":"demo","version":"1"}}`)
		case m.Method == "tools/list":
			reply(m.ID, `{"tools":[{"name":"order","description":"Orders.","inputSchema":{"type":"object"}}]}`)
		case m.Method == "tools/call":
			call = m.ID
			fmt.Println(`{"jsonrpc":"2.0","id":"form","method":"elicitation/create","params":{"message":"How many?","requestedSchema":` +
				`{"type":"object","properties":{"count":{"type":"integer","maximum":9},"gift":{"type":"boolean"},` +
				`"wrap":{"type":"string","description":"Paper","default":"plain"}},"required":["count"]}}}`)
		case m.Result != nil:
			reply(call, fmt.Sprintf(`{"content":[],"structuredContent":%s}`, m.Result))
		case m.ID != nil:
			fmt.Printf(`{"jsonrpc":"2.0","id":%s,"error":{"code":-32601,"message":"no"}}`+"\n", m.ID)
		}
	}
	os.Exit(0)
}
