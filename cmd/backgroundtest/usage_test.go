package backgroundtest

import (
	"encoding/base64"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"fcb/apicompat/scripted"
	"fcb/cmd/fcbtest"
	"fcb/runner/runnertest"
	"fcb/runner/store"
	"fcb/runner/usage"
)

func (s *scene) usage(args ...string) (report usage.Report) {
	s.t.Helper()
	s.decode(s.fcb(append([]string{"usage", "--json"}, args...)...), &report)
	return report
}

func counts(turns, requests int) usage.Counts {
	n := int64(requests)
	return usage.Counts{Turns: turns, Input: n * int64(perRequest.Input-perRequest.Cached), Cached: n * int64(perRequest.Cached), Output: n * int64(perRequest.Output)}
}

// expectLedger waits until it has as many tokens as some requests have used, and checks that it has no more.
func (s *scene) expectLedger(turns, requests int) {
	s.t.Helper()
	want, got := counts(turns, requests), s.usage().Total
	for deadline := time.Now().Add(20 * time.Second); got.Output < want.Output && time.Now().Before(deadline); got = s.usage().Total {
		time.Sleep(50 * time.Millisecond)
	}
	if got != want {
		s.t.Fatalf("the ledger has %+v, want %+v", got, want)
	}
}

func TestEveryRequestIsCountedOnce(t *testing.T) {
	eachCodex(t, func(s *scene) {
		s.start()
		s.turn("delegate await true", "finished delegate")
		s.expectLedger(1, 4)
		s.ask("/fork", "copy")
		s.turn("/compact", "compacted") // which begins by repeating the original's counts
		s.expectLedger(2, 5)
		s.turn("/review say fine", "fine")
		s.expectLedger(3, 6)

		s.dm.Say(s.Owner, "await "+until("a"))
		s.dm.WaitText(until("a"))
		s.kill()
		s.open("a")
		s.start()
		s.expectLedger(4, 8)
	})
}

func TestATurnThatACrashCutsIsStillCounted(t *testing.T) {
	t.Parallel()
	s := newScene(t, func(req scripted.Request) scripted.Reply {
		if len(req.Results()) > 0 {
			return scripted.Reply{Text: "Thinking it over", Hold: make(chan struct{})}
		}
		return script(req)
	})
	s.start()
	s.ask("await true", "Thinking it over")
	s.kill()
	s.KillCodex()
	s.start()
	s.dm.WaitButton("Continue")
	s.expectLedger(1, 1)
	s.turn("say again", "again")
	s.expectLedger(2, 2)
}

func TestWhoUsedWhat(t *testing.T) {
	t.Parallel()
	s := newScene(t, func(req scripted.Request) scripted.Reply {
		if req.Model == "test-model" && len(req.Results()) > 0 {
			return scripted.Reply{Status: http.StatusPaymentRequired, Text: "Insufficient Balance"}
		}
		return script(req)
	})
	s.File.Timezone = "Pacific/Kiritimati"
	s.File.Providers["spare"] = &fcbtest.Provider{BaseURL: s.File.Providers["scripted"].BaseURL, WireAPI: "chat", Models: []string{"spare-model"}}
	s.project().Fallback = []string{"spare"}
	s.shows(s.fcb("usage"), "no turns")
	s.fcb("chat", "shop", "-m", "say one")
	s.start()
	s.turn("say two", "two")
	s.fcb("send", "--session", runnertest.Project+":p2p:"+s.dm.ID, "--wait", "-m", "say three")
	bobs := s.Feishu.Private(s.bob, s.Bot)
	bobs.Say(s.bob, "await true")
	bobs.WaitAnswer("finished await")
	s.expectLedger(4, 5)
	s.shows(s.fcb("usage"), "Bob", "Owner")
	s.after(bobs, func() { bobs.Say(s.bob, "/cost all") }, "owner")
	s.shows(s.ask("/cost all", "By person").Text, "• Bob\nTurns 1 · in 28,000 · cached 12,000 · out 20", "• Owner\n", "• shop\nTurns 4")
	if err := s.serve.Stop(); err != nil {
		t.Fatal(err)
	}

	table := s.fcb("usage")
	t.Log(table)
	s.shows(strings.Join(strings.Fields(table), " "), "ID Bob 1 28,000 12,000 20 "+s.bob.OpenID(s.Bot), "(terminal) 1 14,000", "script 1 14,000", "Total 4 70,000 30,000 50")
	if rows := s.usage("--by", "model").Rows; len(rows) != 2 || rows[0].Counts != counts(4, 4) || *rows[1] != (usage.Row{Name: "spare-model", Counts: counts(1, 1)}) {
		t.Errorf("by model:\n%s", s.fcb("usage", "--by", "model"))
	}
	for _, args := range [][]string{{"--by", "week"}, {"--since", "yesterday"}} {
		command := s.Command(append([]string{"usage"}, args...)...)
		if out, _ := command.CombinedOutput(); command.ProcessState.ExitCode() != 2 || !strings.Contains(string(out), args[1]) {
			t.Errorf("%v: %s", args, out)
		}
	}
	// The zones are 25 hours apart, so they never have the same date.
	east := s.usage("--by", "day").Rows[0].Name
	s.File.Timezone = "Pacific/Pago_Pago"
	if west := s.usage("--by", "day").Rows[0].Name; west >= east || s.usage("--since", west).Total.Turns != 4 {
		t.Errorf("the first day is %s in the east, and %s in the west", east, west)
	}
	if n := s.usage("--since", "2999-01-01").Total.Turns; n != 0 {
		t.Errorf("%d turns are in the future", n)
	}
}

func TestAScriptIsOnePayerInAnyLanguage(t *testing.T) {
	t.Parallel()
	s := newScene(t, script)
	s.project().Feishu.Locale = "zh"
	s.start()
	s.turn("say one", "one")
	s.fcb("send", "--session", runnertest.Project+":p2p:"+s.dm.ID, "--wait", "-m", "say two")
	s.shows(s.fcb("usage"), "\nscript ")
	s.ask("/cost all", "• 脚本\n")
}

func TestCostShowsAPlansAllowance(t *testing.T) {
	t.Parallel()
	var broken atomic.Bool
	chatGPT := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if broken.Load() || !strings.HasSuffix(r.URL.Path, "/usage") {
			http.NotFound(w, r)
			return
		}
		const window = `{"used_percent":%d,"limit_window_seconds":%d,"reset_after_seconds":60,"reset_at":2000000000}`
		fmt.Fprintf(w, `{"plan_type":"plus","rate_limit":{"allowed":true,"limit_reached":false,"primary_window":`+window+`,"secondary_window":`+window+`}}`, 42, 5*3600, 7, 7*86400)
	}))
	t.Cleanup(chatGPT.Close)
	s := newScene(t, script)
	s.File.Timezone, s.project().Feishu.Locale = "Asia/Shanghai", "zh"
	s.ConfigureCodex(fmt.Sprintf("openai_base_url = %q\nchatgpt_base_url = %[1]q", chatGPT.URL))
	token := "e30." + base64.RawURLEncoding.EncodeToString([]byte(`{"email":"a@example.com","https://api.openai.com/auth":{"chatgpt_plan_type":"plus","chatgpt_account_id":"acct"}}`)) + ".c2ln"
	login := fmt.Sprintf(`{"tokens":{"id_token":%q,"access_token":%[1]q,"refresh_token":"refresh","account_id":"acct"},"last_refresh":%q}`, token, time.Now().Format(time.RFC3339))
	if err := os.WriteFile(filepath.Join(s.CodexHome, "auth.json"), []byte(login), 0o600); err != nil {
		t.Fatal(err)
	}
	s.start()
	without := func() {
		t.Helper()
		if text := s.ask("/cost", "词元").Text; strings.Contains(text, "ChatGPT") {
			t.Errorf("/cost shows %s", text)
		}
	}
	without()
	s.ask("/provider openai", "openai")
	var text string
	s.await("the allowance", func() bool { // a Codex that is slow to start is not waited for
		text = s.ask("/cost", "词元").Text
		return strings.Contains(text, "ChatGPT")
	})
	s.shows(text, "ChatGPT 额度 · 5 小时 · 剩余 58% · 2033-05-18 11:33 重置", "7 天 · 剩余 93%")
	broken.Store(true)
	without()
	s.ask("/cost all", "最近 30 天没有用量")
}

func TestAFallbacksAnswerOutlivesFcbAndCodex(t *testing.T) {
	t.Parallel()
	down := make(chan struct{})
	s := newScene(t, func(req scripted.Request) scripted.Reply {
		if req.Model == "test-model" {
			return scripted.Reply{Status: http.StatusPaymentRequired, Text: "Insufficient Balance"}
		}
		return scripted.Reply{Text: "from the spare", Hold: down, Usage: perRequest}
	})
	s.File.Providers["spare"] = &fcbtest.Provider{BaseURL: s.ResponsesURL, WireAPI: "responses", Models: []string{"spare-model"}}
	s.project().Fallback = []string{"spare"}
	s.start()
	s.ask("hello", "from the spare")
	s.kill()
	close(down)
	s.awaitStored(`"last_agent_message":"from the spare"`)
	s.KillCodex()

	// No kill can be aimed between Codex's start of a turn and the commit of that, so the commit is taken back.
	db, err := store.Open(t.Context(), s.Config.DatabasePath())
	if err != nil {
		t.Fatal(err)
	}
	err = db.Write(t.Context(), func(tx *store.Tx) error {
		return tx.Run(`DELETE FROM charges WHERE model = 'spare-model'; UPDATE turns SET codex_turn = '';
			UPDATE sessions SET memory = json_set(memory, '$.run.between', json('true'))`)
	})
	if err := errors.Join(err, db.Close()); err != nil {
		t.Fatal(err)
	}
	s.start()
	s.expectLedger(1, 1)
	s.awaitIdle()
	s.shows(s.fcb("replay"), "completed")
	s.dm.WaitAnswer("from the spare")
}
