package store

import (
	"context"
	"database/sql"
	"time"
)

// usageSchema starts the ledger with what the journal still has. That knows no names, no sub-agents, and only a turn's last asker.
const usageSchema = `
CREATE TABLE charges ( -- one for each of Codex's turns, for good
	codex_turn TEXT PRIMARY KEY,
	turn       TEXT NOT NULL,
	session    TEXT NOT NULL,
	started    INTEGER NOT NULL,
	model      TEXT NOT NULL,
	asker      TEXT NOT NULL, -- an id in people, or '' for a terminal or a script
	sender     TEXT NOT NULL, -- the name of the latter
	input      INTEGER NOT NULL DEFAULT 0, -- with the cached
	cached     INTEGER NOT NULL DEFAULT 0,
	output     INTEGER NOT NULL DEFAULT 0
) WITHOUT ROWID;
CREATE INDEX charges_by_age ON charges (started);

CREATE TABLE people (
	id     TEXT PRIMARY KEY,
	person TEXT NOT NULL, -- the same for all of one's ids, if known
	name   TEXT NOT NULL,
	route  TEXT NOT NULL  -- to ask for the name by
) WITHOUT ROWID;

CREATE TABLE meters ( -- each thread's last reading
	thread TEXT PRIMARY KEY,
	input  INTEGER NOT NULL,
	cached INTEGER NOT NULL,
	output INTEGER NOT NULL
) WITHOUT ROWID;

INSERT INTO people
SELECT route ->> 'asker', coalesce(max(route ->> 'person'), ''), '', route FROM turns
WHERE iif(json_valid(route), route ->> 'asker', '') != '' GROUP BY 1;

WITH runs AS (
	SELECT seq, turn, '[' || replace(rtrim(CAST(lines AS TEXT), char(10)), char(10), ',') || ']' AS list FROM events
	WHERE instr(lines, CAST('{"kind":"usage"' AS BLOB)) OR instr(lines, CAST('{"kind":"ended"' AS BLOB))
), facts AS MATERIALIZED (
	SELECT seq, turn, value -> 'usage' AS usage, value ->> '$.end.model' AS model
	FROM runs, json_each(iif(json_valid(list), list, '[]')) WHERE value ->> 'kind' IN ('usage', 'ended')
), requests AS ( -- the first fcb also kept the counts that Codex repeats
	SELECT min(facts.seq), turn, usage FROM facts JOIN turns ON turns.id = turn
	WHERE usage ->> 'input' > 0 GROUP BY thread, usage ->> 'total'
), sums AS (
	SELECT turn, sum(usage ->> 'input') AS input, sum(usage ->> 'cached') AS cached, sum(usage ->> 'output') AS output FROM requests GROUP BY turn
), models AS (
	SELECT turn, max(model) AS model FROM facts GROUP BY turn
)
INSERT OR IGNORE INTO charges -- only a running turn goes by Codex's id, so that no Reading adds to one that has ended
SELECT iif(status = 'running', codex_turn, id), id, session, started, coalesce(model, ''),
	coalesce(iif(json_valid(route), route ->> 'asker', ''), ''), '', coalesce(input, 0), coalesce(cached, 0), coalesce(output, 0)
FROM turns LEFT JOIN sums ON sums.turn = id LEFT JOIN models ON models.turn = id WHERE codex_turn != '';

WITH latest AS ( -- who pays for what goes on: a running turn, or a goal
	SELECT key, coalesce((SELECT route FROM turns WHERE session = key AND status = 'running'), route) AS route FROM sessions
)
UPDATE sessions SET memory = json_set(memory, '$.run.payer',
	json_object('id', latest.route ->> 'asker', 'person', latest.route ->> 'person', 'route', latest.route))
FROM latest WHERE latest.key = sessions.key AND json_valid(memory) AND iif(json_valid(latest.route), latest.route ->> 'asker', '') != '';
` + commandsSchema

// Payer is who a turn is charged to: a person in a chat, or else with no ID a script by its name, or a terminal.
type Payer struct {
	ID     string `json:"id,omitempty"`
	Person string `json:"person,omitempty"` // the same for all IDs of one person, if known
	Name   string `json:"name,omitempty"`
	Route  string `json:"route,omitempty"` // of a message of that person's
}

// Apply implements Change. What was known of a person is kept where p lacks it.
func (p Payer) Apply(tx *Tx) error {
	if p.ID == "" {
		return nil
	}
	return tx.Run(`INSERT INTO people VALUES (?1, ?2, ?3, ?4)
		ON CONFLICT DO UPDATE SET person = iif(?2 = '', person, ?2), name = iif(?3 = '', name, ?3), route = ?4`, p.ID, p.Person, p.Name, p.Route)
}

// Nameless lists up to limit people whose names are not known, in no fixed order.
func (s *Store) Nameless(ctx context.Context, limit int) ([]Payer, error) {
	return Collect(ctx, s, func(rows *sql.Rows, p *Payer) error { return rows.Scan(&p.ID, &p.Route) },
		`SELECT id, route FROM people WHERE name = '' ORDER BY random() LIMIT ?`, limit)
}

// Tokens counts what a model has read and written. Cached is a part of Input.
type Tokens struct{ Input, Cached, Output int64 }

// Charge is one of Codex's turns in the ledger. A turn that goes on with another provider has two.
type Charge struct {
	CodexTurn string
	Turn      string
	Session   string
	Started   time.Time
	Model     string
	Payer     Payer
	Tokens    // only a Reading adds to them
}

// Apply implements Change.
func (c Charge) Apply(tx *Tx) error {
	if err := c.Payer.Apply(tx); err != nil {
		return err
	}
	return tx.Run(`INSERT INTO charges (codex_turn, turn, session, started, model, asker, sender) VALUES (?1, ?2, ?3, ?4, ?5, ?6, iif(?6 = '', ?7, ''))
		ON CONFLICT DO UPDATE SET model = ?5`, c.CodexTurn, c.Turn, c.Session, c.Started.UnixMilli(), c.Model, c.Payer.ID, c.Payer.Name)
}

// Reading is all that a thread has used so far. What that exceeds the reading before by is added to a
// Charge. So a repeat adds nothing, and the next reading makes up for one that was lost.
type Reading struct {
	Thread    string
	CodexTurn string // of the Charge; with an unknown one, as from `codex resume`, nobody is charged
	Total     Tokens
	Last      Tokens // what is new, if the thread has had no reading
}

// Apply implements Change. Codex zeroes its counts when a context overflows, so they can fall.
func (r Reading) Apply(tx *Tx) error {
	err := tx.Run(`UPDATE charges SET
		input = input + coalesce((SELECT max(0, ?3 - meters.input) FROM meters WHERE thread = ?2), ?6),
		cached = cached + coalesce((SELECT max(0, ?4 - meters.cached) FROM meters WHERE thread = ?2), ?7),
		output = output + coalesce((SELECT max(0, ?5 - meters.output) FROM meters WHERE thread = ?2), ?8)
		WHERE codex_turn = ?1`, r.CodexTurn, r.Thread, r.Total.Input, r.Total.Cached, r.Total.Output, r.Last.Input, r.Last.Cached, r.Last.Output)
	if err != nil {
		return err
	}
	return tx.Run(`INSERT OR REPLACE INTO meters VALUES (?, ?, ?, ?)`, r.Thread, r.Total.Input, r.Total.Cached, r.Total.Output)
}

// Charges shows visit those of the turns that have started since a time, oldest first, with those of one turn together.
func (s *Store) Charges(ctx context.Context, since time.Time, visit func(Charge)) error {
	_, err := Collect(ctx, s, func(rows *sql.Rows, _ *struct{}) error {
		var c Charge
		err := rows.Scan(&c.CodexTurn, &c.Turn, &c.Session, millis{&c.Started}, &c.Model,
			&c.Payer.ID, &c.Payer.Person, &c.Payer.Name, &c.Input, &c.Cached, &c.Output)
		visit(c)
		return err
	}, `SELECT codex_turn, turn, session, started, model, asker, coalesce(person, ''), coalesce(name, sender), input, cached, output
		FROM charges LEFT JOIN people ON people.id = asker WHERE started >= ? ORDER BY started, turn`, since.UnixMilli())
	return err
}
