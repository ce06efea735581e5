package store

import (
	"context"
	"database/sql"
	"encoding/json"
	"time"
)

const commandsSchema = `
CREATE TABLE ended_commands (
	session TEXT NOT NULL,
	number  INTEGER NOT NULL,
	ended   INTEGER NOT NULL,
	body    BLOB NOT NULL,
	PRIMARY KEY (session, number)
);
CREATE INDEX sessions_with_commands ON sessions (key) WHERE ` + hasCommands + `;
`

const hasCommands = `instr(memory, '"commands":[')`

// Command is one that a turn has left running.
type Command struct {
	Number    int       `json:"number"` // its session never uses that again
	Line      string    `json:"line"`   // masked
	Route     string    `json:"route,omitempty"`
	Started   time.Time `json:"started"`
	Thread    string    `json:"thread"` // the session's, or a sub-agent's
	CodexTurn string    `json:"turn,omitempty"`
	Process   string    `json:"process"` // Codex's id, which it can use again
}

// EndedCommand is how a Command has ended.
type EndedCommand struct {
	Command
	Session string    `json:"-"`
	Ended   time.Time `json:"ended"`          // or when that was found out
	Exit    *int      `json:"exit,omitempty"` // nil if it is not known, and negative if the command was killed
	Output  string    `json:"output"`         // its end, masked
}

// Apply implements Change.
func (c EndedCommand) Apply(tx *Tx) error {
	body, err := json.Marshal(c)
	if err != nil {
		return err
	}
	return tx.Run(`INSERT OR REPLACE INTO ended_commands VALUES (?, ?, ?, ?)`, c.Session, c.Number, c.Ended.UnixMilli(), body)
}

// EndedCommands lists those of a session, the last to end first.
func (s *Store) EndedCommands(ctx context.Context, session string) ([]EndedCommand, error) {
	return Collect(ctx, s, func(rows *sql.Rows, c *EndedCommand) error {
		var body []byte
		if err := rows.Scan(&c.Session, &body); err != nil {
			return err
		}
		return json.Unmarshal(body, c)
	}, `SELECT session, body FROM ended_commands WHERE session = ? ORDER BY ended DESC, number DESC`, session)
}

// ForgetCommands deletes those that ended before a time.
func (tx *Tx) ForgetCommands(before time.Time) error {
	return tx.Run(`DELETE FROM ended_commands WHERE ended < ?`, before.UnixMilli())
}
