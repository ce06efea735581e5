package store_test

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"fcb/runner/store"
	"fcb/runner/turn"
)

func open(tb testing.TB, path string) *store.Store {
	tb.Helper()
	s, err := store.Open(tb.Context(), path)
	if err != nil {
		tb.Fatal(err)
	}
	return s
}

func fresh(tb testing.TB) *store.Store {
	tb.Helper()
	s := open(tb, filepath.Join(tb.TempDir(), "a home?#%20", "fcb.db"))
	tb.Cleanup(func() { _ = s.Close() })
	return s
}

func write(tb testing.TB, s *store.Store, apply func(*store.Tx) error) {
	tb.Helper()
	if err := s.Write(tb.Context(), apply); err != nil {
		tb.Fatal(err)
	}
}

func TestADamagedOrNewerDatabaseIsReportedAndLeftAlone(t *testing.T) {
	for cause, spoil := range map[string]func(path string){
		"is damaged": func(path string) {
			data, _ := os.ReadFile(path)
			copy(data[100:], bytes.Repeat([]byte{0xff}, 4000))
			_ = os.WriteFile(path, data, 0o600)
		},
		"newer fcb": func(path string) {
			s := open(t, path)
			write(t, s, func(tx *store.Tx) error { return tx.Run(`UPDATE schema_versions SET version = 99`) })
			_ = s.Close()
		},
	} {
		path := filepath.Join(t.TempDir(), "fcb.db")
		_ = open(t, path).Close()
		spoil(path)
		before, _ := os.ReadFile(path)
		if _, err := store.Open(t.Context(), path); err == nil || !strings.Contains(err.Error(), cause) || !strings.Contains(err.Error(), path) {
			t.Errorf("want %q, got %v", cause, err)
		}
		if after, _ := os.ReadFile(path); !bytes.Equal(before, after) {
			t.Errorf("%s: the file was changed", cause)
		}
	}
}

func TestMigrationsApplyOnceAndAtomically(t *testing.T) {
	s := fresh(t)
	steps := []string{`CREATE TABLE notes (text)`, `INSERT INTO notes VALUES ('once')`}
	if err := s.Migrate(t.Context(), "notes", append(steps, `nonsense`)); err == nil {
		t.Fatal("a broken step passed")
	}
	for _, n := range []int{1, 2, 2} {
		if err := s.Migrate(t.Context(), "notes", steps[:n]); err != nil {
			t.Fatal(err)
		}
	}
	var rows int
	if err := s.Reader().QueryRow(`SELECT count(*) FROM notes`).Scan(&rows); rows != 1 {
		t.Errorf("%d rows, %v", rows, err)
	}
}

func TestProcessesThatStartTogetherShareOneDatabase(t *testing.T) {
	path := filepath.Join(t.TempDir(), "fcb.db")
	var wg sync.WaitGroup
	for range 8 {
		wg.Go(func() {
			if s, err := store.Open(t.Context(), path); err != nil {
				t.Error(err)
			} else {
				_ = s.Close()
			}
		})
	}
	wg.Wait()
}

func TestAFailedWriteDoesNotHarmItsBatch(t *testing.T) {
	s, refused := fresh(t), errors.New("refused")
	var wg sync.WaitGroup
	for i := range 100 {
		wg.Go(func() {
			want := []error{nil, refused}[i%2]
			err := s.Write(t.Context(), func(tx *store.Tx) error {
				return errors.Join(tx.PutSession(store.Session{Key: fmt.Sprint(i)}), want)
			})
			if _, found, _ := s.Session(t.Context(), fmt.Sprint(i)); !errors.Is(err, want) || found != (want == nil) {
				t.Errorf("write %d: error %v, stored %v", i, err, found)
			}
		})
	}
	wg.Wait()
}

func TestJournalIsBoundedByAgeAndSize(t *testing.T) {
	s, now := fresh(t), time.Now()
	statuses := []turn.Status{turn.Running, turn.Completed, turn.Completed, turn.Failed, turn.Completed}
	for i, status := range statuses {
		entry := store.Turn{ID: fmt.Sprint(i), Status: status, Started: now.Add(time.Duration(i-len(statuses)) * time.Hour)}
		write(t, s, func(tx *store.Tx) error {
			return errors.Join(tx.PutTurn(entry), tx.Append(entry.ID, []turn.Event{{Kind: turn.TextDone, Text: strings.Repeat("x", 1000)}}))
		})
	}
	left := func(before time.Time, maxBytes int64, want string) {
		t.Helper()
		write(t, s, func(tx *store.Tx) error { return tx.Prune(before, maxBytes) })
		var got string
		if err := s.Reader().QueryRow(`SELECT group_concat(turn, '') FROM events`).Scan(&got); got != want {
			t.Errorf("turns left: %s, want %s (%v)", got, want, err)
		}
	}
	left(now.Add(-210*time.Minute), 1<<20, "0234")
	left(time.Time{}, 2500, "034")
	write(t, s, func(tx *store.Tx) error { return tx.Append("1", []turn.Event{{Kind: turn.Decided}}) }) // too late, but no fault
}

func TestEventsComeBackAsTheyWent(t *testing.T) {
	s, entry := fresh(t), store.Turn{ID: "t", Session: "s"}
	events := []turn.Event{
		{Kind: turn.TextDelta, Session: "s", Turn: "t", Time: time.Unix(1, 2), Text: "<a>\n\x00 你好"},
		{Kind: turn.Ended, Session: "s", Turn: "t", End: &turn.End{Status: turn.Completed, Duration: time.Second}},
	}
	write(t, s, func(tx *store.Tx) error {
		return errors.Join(tx.PutTurn(entry), tx.Append("t", events[:1]), tx.Append("t", events[1:]))
	})
	got, err := s.Events(t.Context(), entry)
	if diff := cmp.Diff(events, got); diff != "" || err != nil {
		t.Error(diff, err)
	}
}
