package nodeimport

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"math"
	"os"
	"path/filepath"
	"time"
)

const (
	sessionsFile   = "bridge-sessions.json"
	backgroundFile = "bridge-group-messages.json"
	noticesFile    = "bridge-notices.json"
	jobsFile       = "bridge-scheduled.json"

	maxFileBytes = 256 << 20
)

// bridge is what the Node bridge left in its home. The maps go by its session
// keys: fcb's own, or a project's bare name for its first private chat.
type bridge struct {
	home       string
	saved      time.Time // when the last of its files was written; zero if there is none
	sessions   map[string]session
	background map[string][]record
	notices    []string
	jobs       map[string][]job
}

type session struct {
	Thread   string  `json:"sessionId"`
	Cost     float64 `json:"costUsd"`
	Turns    int     `json:"turnCount"`
	ChatType string  `json:"chatType"`
	Chat     string  `json:"chatId"`
}

// tokens reads costUsd, which counts tokens unless it is a sum of dollars from before Codex.
func (s session) tokens() int64 {
	if s.Cost != math.Trunc(s.Cost) || s.Cost < 0 || s.Cost >= math.MaxInt64 {
		return 0
	}
	return int64(s.Cost)
}

type record struct {
	Message string `json:"messageId"`
	Sender  string `json:"senderId"`
	Name    string `json:"senderName"`
	Millis  int64  `json:"createTime"`
	Text    string `json:"content"`
}

// name returns the sender's name, without the bridge's stand-ins for one.
func (r record) name() string {
	if r.Name == r.Sender || r.Name == "unknown" {
		return ""
	}
	return r.Name
}

type job struct {
	ID       string    `json:"jobId"`
	Chat     string    `json:"chatId"`
	ChatType string    `json:"chatType"` // missing from old jobs
	Text     string    `json:"text"`
	Due      time.Time `json:"runAt"`
}

func readBridge(home string) (*bridge, error) {
	b := &bridge{home: home}
	return b, errors.Join(
		b.read(sessionsFile, &b.sessions),
		b.read(backgroundFile, &b.background),
		b.read(noticesFile, &b.notices),
		b.read(jobsFile, &b.jobs),
	)
}

func (b *bridge) read(name string, into any) error {
	path := filepath.Join(b.home, name)
	info, err := os.Stat(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	if err != nil {
		return err
	}
	if !info.Mode().IsRegular() || info.Size() > maxFileBytes {
		return b.damaged(name, fmt.Errorf("it is no plain file of up to %d MiB", maxFileBytes>>20))
	}
	if info.ModTime().After(b.saved) {
		b.saved = info.ModTime()
	}
	data, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	data = bytes.TrimPrefix(data, []byte("\ufeff"))
	err = json.Unmarshal(data, into)
	if syntax, ok := errors.AsType[*json.SyntaxError](err); ok {
		err = fmt.Errorf("line %d: %w", 1+bytes.Count(data[:syntax.Offset], []byte("\n")), err)
	}
	return b.damaged(name, err)
}

func (b *bridge) damaged(name string, err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("%s is damaged (%w); mend it, or move it away to go on without it", filepath.Join(b.home, name), err)
}
