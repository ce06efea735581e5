package keeper

import (
	"encoding/json"
	"os"
	"path/filepath"
	"time"

	"fcb/runner/codex/child"
	"fcb/runner/peer"
)

// A keeper and its client exchange lines. The client begins with a Greeting, and
// the keeper answers with a Welcome, to which its shared file is attached. From
// then on a line is a message of Codex's protocol, unless it starts with Aside:
// then it is a Note from the client, or the keeper's Farewell.
//
// The next client may be a newer fcb. Fields can be added; any other change takes a new Version.
const (
	Version = 1
	Aside   = '#'
)

// Flag is followed by the path of the keeper's socket.
const Flag = "--as-keeper"

// The files that a keeper is started with.
const (
	listenerFile = 3 + iota // its socket
	clientFile              // its first client
	sharedFile              // what it holds open for its clients
)

// Greeting is a client's first line. Only the client that started the keeper says more than its version.
type Greeting struct {
	Version int           `json:"version"`
	Command child.Command `json:"command,omitzero"`
	Wait    time.Duration `json:"wait,omitempty"` // for the next client, until Codex is ended
}

// Welcome is a keeper's first line. The messages that are still open follow it.
type Welcome struct {
	Version int    `json:"version"`
	Busy    bool   `json:"busy,omitempty"`    // another client is attached
	Refusal string `json:"refusal,omitempty"` // any other reason why this one is not

	Keeper  int                        `json:"keeper"` // process ids
	Codex   int                        `json:"codex"`
	Clients int                        `json:"clients"` // that came before this one
	Open    int                        `json:"open"`    // how many messages are repeated
	Notes   map[string]json.RawMessage `json:"notes,omitempty"`
	Ended   map[string][]Ended         `json:"ended,omitempty"` // by thread, since it was loaded, oldest first
}

// Ended is a turn that is over.
type Ended struct {
	Started string    `json:"started"` // the id that it started under, which for a review is another
	Turn    Turn      `json:"turn"`
	At      time.Time `json:"at"`
	Left    []Command `json:"left,omitempty"` // those that still ran then
}

// Command is one of a turn's.
type Command struct {
	Item    string `json:"item"`
	Process string `json:"process"`
}

// Turn is a turn as Codex reports it, without its items.
type Turn struct {
	ID     string          `json:"id"`
	Status string          `json:"status,omitempty"`
	Error  json.RawMessage `json:"error,omitempty"`
}

// Note is kept for the next client. One without a value deletes its key.
type Note struct {
	Key   string          `json:"key"`
	Value json.RawMessage `json:"value,omitempty"`
}

// Farewell is a keeper's last line.
type Farewell struct {
	Cause string `json:"cause"` // of Codex's end
}

// Line encodes one of the types above.
func Line(v any) []byte {
	line, _ := json.Marshal(v) // they always encode
	return append(line, '\n')
}

// CheckPeer is peer.Check for the home whose keepers have their sockets in dir.
func CheckPeer(socket uintptr, dir string) error {
	return peer.Check(socket, func(args []string) bool {
		if len(args) < 3 || args[1] != Flag {
			return false
		}
		ours, _ := os.Stat(dir)
		theirs, _ := os.Stat(filepath.Dir(args[2]))
		return filepath.Dir(args[2]) == dir || os.SameFile(ours, theirs)
	})
}
