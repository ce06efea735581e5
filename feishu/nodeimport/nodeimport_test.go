package nodeimport

import (
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"fcb/feishu/state"
	"fcb/runner"
	"fcb/runner/config"
	"fcb/runner/store"
)

const (
	team        = "oc_efadf21932c01086a8e0277d6d9ff49e"
	closed      = "oc_918e78ad89e9f62a19a516a952763f87"
	shopChat    = "oc_949b7a0004cf0c1af7b004b051571454"
	shopPrivate = "shop:p2p:" + shopChat
	shopGroup   = "shop:group:" + team
	thread      = "019b7000-0000-7000-8000-00000000000" // and one more digit
)

// home is a copy of the sample home, with fcb's database in it.
type home struct {
	testing.TB
	cfg *config.Config
	st  *store.Store
	log strings.Builder
}

func newHome(tb testing.TB) *home {
	tb.Helper()
	h := &home{TB: tb, cfg: config.Default(tb.TempDir())}
	h.check(os.CopyFS(h.cfg.Home, os.DirFS("testdata/home")))
	h.check(h.cfg.Parse(h.read("bridge.json")))
	var err error
	h.st, err = store.Open(tb.Context(), h.cfg.DatabasePath())
	h.check(err)
	tb.Cleanup(func() { h.check(h.st.Close()) })
	h.check(state.Migrate(tb.Context(), h.st))
	return h
}

func (h *home) check(err error) {
	h.Helper()
	if err != nil {
		h.Fatal(err)
	}
}

func (h *home) equal(want, got any) {
	h.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		h.Errorf("(-want +got)\n%s", diff)
	}
}

func (h *home) read(name string) string {
	data, err := os.ReadFile(filepath.Join(h.cfg.Home, name))
	h.check(err)
	return string(data)
}

func (h *home) write(name, text string) {
	h.check(os.WriteFile(filepath.Join(h.cfg.Home, name), []byte(text), 0o600))
}

func (h *home) run() error {
	return Run(h.Context(), h.cfg, h.st, slog.New(slog.NewTextHandler(&h.log, nil)))
}

// sessions gives each session's thread, turns and tokens.
func (h *home) sessions() map[string]string {
	all, err := h.st.Sessions(h.Context())
	h.check(err)
	got := map[string]string{}
	for _, s := range all {
		got[s.Key] = fmt.Sprint(strings.TrimPrefix(s.Thread, thread), " ", s.Turns, s.Usage.Total)
	}
	return got
}

func (h *home) threads(session string) (ids []string) {
	all, err := h.st.Threads(h.Context(), session)
	h.check(err)
	for _, t := range all {
		ids = append(ids, strings.TrimPrefix(t.ID, thread))
	}
	slices.Sort(ids)
	return ids
}

func (h *home) jobs() []store.Job {
	jobs, err := h.st.DueJobs(h.Context(), time.Date(3000, 1, 1, 0, 0, 0, 0, time.UTC))
	h.check(err)
	return jobs
}

func (h *home) background(session string) []state.Record {
	records, err := state.Taken(h.Context(), h.st, session, "")
	h.check(err)
	return records
}

func TestSampleHome(t *testing.T) {
	h := newHome(t)
	h.check(h.run())

	h.equal(map[string]string{
		shopPrivate: "1 42 1834201",
		"ops:p2p:oc_195debd96b246a01ba72e5647c9c0548":  "3 2 15230",
		"shop:p2p:oc_01107066f761dd14b51167de4c0c11b5": "4 3 48110",
		shopGroup:                 "5 18 602774",
		"docs-site:group:" + team: " 0 0",
		"shop:group:" + closed:    "6 1 7300", // groups that are off keep their state
		"ops:group:" + team:       "7 1 2100",
	}, h.sessions())
	h.equal([]string{"1"}, h.threads(shopPrivate))

	for session, count := range map[string]int{shopGroup: 3, "docs-site:group:" + team: 3, "shop:group:" + closed: 1, "ops:group:" + team: 1} {
		h.equal(count, len(h.background(session)))
	}
	records := h.background(shopGroup)
	h.equal(state.Record{
		Session: shopGroup, Message: "om_f50c930eaf44661199f9352b316361cc", Chat: team,
		Sender: "ou_8aff4ca85d5a5213956106e1b70464bb", Name: "张三", Time: time.UnixMilli(1798881304120),
		Text: "结算页在 Safari 上打不开，\n控制台报 TypeError。",
	}, records[0])
	h.equal("", records[2].Name)
	sent, err := state.IsSent(t.Context(), h.st, "om_6082b44fa6c3beaafbe093f1eee8dfb0")
	h.check(err)
	h.equal(true, sent)

	job := func(n int, session string, day, hour, minute int, text string, route state.Route) store.Job {
		return store.Job{
			ID: fmt.Sprintf("a1b2c30%d-0000-4000-8000-00000000000%[1]d", n), Session: session,
			Due: time.Date(2027, 1, day, hour, minute, 0, 0, time.UTC), Text: text, Route: route.String(),
		}
	}
	const shop, docs = "cli_a000000000000001", "cli_a000000000000002"
	h.equal([]store.Job{
		job(2, shopPrivate, 2, 1, 0, "Check the nightly build", state.Route{App: shop, Chat: shopChat}),
		job(1, shopPrivate, 2, 14, 15, `"跑一遍回归测试"`, state.Route{App: shop, Chat: shopChat}),
		job(3, shopGroup, 3, 1, 30, "Summarise open pull requests", state.Route{App: shop, Chat: team, Group: true}),
		job(4, "docs-site:group:"+team, 4, 2, 0, "更新发布说明\n并检查失效链接", state.Route{App: docs, Chat: team, Group: true}),
	}, h.jobs())

	for _, name := range []string{sessionsFile, backgroundFile, noticesFile, jobsFile} {
		original, err := os.ReadFile(filepath.Join("testdata/home", name))
		h.check(err)
		h.equal(string(original), h.read(name))
	}
	h.equal(true, strings.Contains(h.log.String(), "project=old-api"))
}

func TestEachBotIsImportedOnce(t *testing.T) {
	h := newHome(t)
	h.check(h.run())
	h.check(h.st.Write(t.Context(), func(tx *store.Tx) error {
		return tx.Run(`DELETE FROM jobs; DELETE FROM sessions; DELETE FROM feishu_background`)
	}))
	saved := h.read(sessionsFile)
	h.write(sessionsFile, "no longer read")
	h.check(h.run())

	h.write(sessionsFile, saved)
	h.cfg.Projects["old-api"] = &config.Project{Feishu: &config.Feishu{AppID: "cli_4"}}
	h.check(h.run())
	h.equal(map[string]string{"old-api:p2p:oc_e76ea9d01e6b42531fc5b3b4e4ea9d90": "8 4 33000"}, h.sessions())
	h.equal(0, len(h.jobs())+len(h.background(shopGroup)))
}

func TestFilesThatArriveLaterAreImported(t *testing.T) {
	h := newHome(t)
	sample := h.cfg.Home
	h.cfg.Home = t.TempDir()
	h.check(h.run())
	h.equal("", h.log.String())
	h.cfg.Home = sample
	h.check(h.run())
	h.equal(7, len(h.sessions()))
}

func TestSessionInUseIsKept(t *testing.T) {
	h := newHome(t)
	h.check(h.st.Write(t.Context(), func(tx *store.Tx) error {
		return tx.PutSession(store.Session{Key: shopPrivate, Thread: "ours", Turns: 1})
	}))
	h.check(h.run())
	h.equal("ours 1 0", h.sessions()[shopPrivate])
	h.equal([]string{"1"}, h.threads(shopPrivate))
}

func TestClaim(t *testing.T) {
	h := newHome(t)
	claim := func(project string, place runner.Place, chat string) {
		if err := Claim(t.Context(), h.st, runner.Key{Project: project, Place: place, Chat: chat}); err != nil {
			t.Error(err)
		}
	}
	claim("docs-site", runner.Private, "oc_early")
	h.check(h.run())
	before := h.sessions()
	claim("docs-site", runner.Group, "oc_group")
	claim("shop", runner.Private, "oc_other")
	h.equal(before, h.sessions())

	var chats sync.WaitGroup
	for i := range 8 {
		chats.Go(func() { claim("docs-site", runner.Private, fmt.Sprint("oc_", i)) })
	}
	chats.Wait()
	holders, err := h.st.Holders(t.Context(), thread+"2")
	h.check(err)
	if len(holders) != 1 {
		t.Fatalf("the thread went to %q", holders)
	}
	h.equal("2 7 90512", h.sessions()[holders[0]])
	h.equal([]string{"2"}, h.threads(holders[0]))
}

func TestOldShapes(t *testing.T) {
	h := newHome(t)
	h.write(sessionsFile, "\ufeff"+`{
		"shop": {"sessionId": "a", "costUsd": 1.75, "turnCount": 3, "chatType": "p2p", "chatId": "oc_me"},
		"shop:p2p:oc_me": {"sessionId": "twin", "costUsd": 0, "turnCount": 1},
		"shop:group:oc_g": {"sessionId": "b", "costUsd": 2e3, "turnCount": 1},
		"ops": {"sessionId": null, "costUsd": 0, "turnCount": 0}}`)
	job := func(id, chat string) string {
		return fmt.Sprintf(`{"jobId": %q, "chatId": %q, "text": "x", "runAt": "2027-01-01T00:00:00.000Z"}`, id, chat)
	}
	h.write(jobsFile, fmt.Sprintf(`{"shop": [%s, %s, %s], "ops": [%s]}`,
		job("private", "oc_me"), job("unknown", "oc_new"), job("disabled", closed), job("no-groups", "oc_g")))
	h.check(h.run())

	h.equal(map[string]string{"shop:p2p:oc_me": "a 3 0", "shop:group:oc_g": "b 1 2000"}, h.sessions())
	h.equal([]string{"a", "twin"}, h.threads("shop:p2p:oc_me"))
	sessions := map[string]string{}
	for _, j := range h.jobs() {
		sessions[j.ID] = j.Session
	}
	h.equal(map[string]string{"private": "shop:p2p:oc_me", "unknown": "shop:group:oc_new"}, sessions)
	h.equal(true, strings.Contains(h.log.String(), "job=disabled") && strings.Contains(h.log.String(), "job=no-groups"))
}

func TestDamagedFileImportsNothing(t *testing.T) {
	for _, c := range []struct{ file, text, want string }{
		{sessionsFile, "", "unexpected end"},
		{sessionsFile, "{\n\"shop\": {\n\"sessionId\": oops", "line 3"},
		{sessionsFile, `{"shop:room:1": {}}`, "not a session key"},
		{backgroundFile, `{"shop:group:oc_1": [{"createTime": "noon"}]}`, "createTime"},
		{backgroundFile, `{"shop": [{}]}`, "only a group"},
		{noticesFile, `{}`, "cannot unmarshal"},
		{jobsFile, `{"shop": [{"jobId": "a", "chatId": "oc_1", "text": "x"}]}`, "runAt"},
		{jobsFile, `{"shop": [{"jobId": "a", "text": "x", "runAt": "2027-01-01T00:00:00Z"}]}`, "not a session key"},
	} {
		t.Run(c.want, func(t *testing.T) {
			h := newHome(t)
			sound := h.read(c.file)
			h.write(c.file, c.text)
			if err := h.run(); err == nil || !strings.Contains(err.Error(), c.file+" is damaged") || !strings.Contains(err.Error(), c.want) {
				t.Fatalf("got %v", err)
			}
			h.equal(0, len(h.sessions())+len(h.jobs())+len(h.background(shopGroup)))
			h.write(c.file, sound)
			h.check(h.run())
			h.equal(7, len(h.sessions()))
		})
	}
}

func TestFailedWriteImportsNothing(t *testing.T) {
	h := newHome(t)
	h.check(h.st.Write(t.Context(), func(tx *store.Tx) error { return tx.Run(`ALTER TABLE jobs RENAME TO gone`) }))
	if h.run() == nil {
		t.Fatal("jobs were imported without a table")
	}
	h.equal(0, len(h.sessions()))
	h.check(h.st.Write(t.Context(), func(tx *store.Tx) error { return tx.Run(`ALTER TABLE gone RENAME TO jobs`) }))
	h.check(h.run())
	h.equal(4, len(h.jobs()))
}

func BenchmarkRun(b *testing.B) {
	object := func(n int, format string) string {
		entries := make([]string, n)
		for i := range entries {
			entries[i] = fmt.Sprintf(format, i)
		}
		return strings.Join(entries, ",")
	}
	for _, n := range []int{100, 10_000} {
		for _, c := range []struct{ name, file, text string }{
			{"sessions", sessionsFile, "{" + object(n, `"shop:group:oc_%d": {"sessionId": "t%[1]d", "costUsd": 9, "turnCount": 1}`) + "}"},
			{"records", backgroundFile, `{"shop:group:oc_1": [` + object(n, `{"messageId": "om_%d", "createTime": 1%[1]d, "content": "x"}`) + "]}"},
		} {
			b.Run(fmt.Sprint(n, " ", c.name), func(b *testing.B) {
				for b.Loop() {
					b.StopTimer()
					h := newHome(b)
					h.write(c.file, c.text)
					b.StartTimer()
					h.check(h.run())
				}
			})
		}
	}
}
