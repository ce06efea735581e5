package store

// schema holds the engine's migrations. Times are Unix milliseconds.
var schema = []string{`
CREATE TABLE sessions (
	key      TEXT PRIMARY KEY,
	owner    TEXT NOT NULL DEFAULT '', -- the engine that runs it
	thread   TEXT NOT NULL DEFAULT '',
	model    TEXT NOT NULL DEFAULT '', -- chosen by /model, as effort is by /effort
	effort   TEXT NOT NULL DEFAULT '',
	stopped  INTEGER NOT NULL DEFAULT 0,
	turns    INTEGER NOT NULL DEFAULT 0,
	usage    TEXT NOT NULL DEFAULT '{}',
	route    TEXT NOT NULL DEFAULT '', -- of the last turn, for those that Codex starts
	preview  TEXT NOT NULL DEFAULT '',
	active   INTEGER NOT NULL DEFAULT 0
) WITHOUT ROWID;

CREATE TABLE threads ( -- those that hold a conversation, by the sessions that used them
	session TEXT NOT NULL,
	id      TEXT NOT NULL,
	parent  TEXT NOT NULL, -- what it was forked from
	preview TEXT NOT NULL,
	updated INTEGER NOT NULL,
	PRIMARY KEY (session, id)
) WITHOUT ROWID;
CREATE INDEX threads_by_id ON threads (id);

CREATE TABLE inputs (
	seq     INTEGER PRIMARY KEY,
	id      TEXT NOT NULL UNIQUE,
	session TEXT NOT NULL,
	state   TEXT NOT NULL,
	body    BLOB,          -- NULL once it is heard or dropped
	stored  INTEGER NOT NULL
);
CREATE INDEX inputs_pending ON inputs (session) WHERE body IS NOT NULL;
CREATE INDEX inputs_by_age ON inputs (stored);

CREATE TABLE turns (
	seq        INTEGER PRIMARY KEY AUTOINCREMENT,
	id         TEXT NOT NULL UNIQUE,
	session    TEXT NOT NULL,
	thread     TEXT NOT NULL,
	codex_turn TEXT NOT NULL,
	route      TEXT NOT NULL,
	status     TEXT NOT NULL,
	preview    TEXT NOT NULL,
	started    INTEGER NOT NULL,
	duration   INTEGER NOT NULL,
	bytes      INTEGER NOT NULL DEFAULT 0 -- of its events
);
CREATE INDEX turns_by_thread ON turns (thread);
CREATE INDEX turns_running ON turns (session) WHERE status = 'running';

CREATE TABLE events (
	seq   INTEGER PRIMARY KEY AUTOINCREMENT,
	turn  TEXT NOT NULL REFERENCES turns (id) ON DELETE CASCADE,
	lines BLOB NOT NULL -- a run of events, as JSON lines
);
CREATE INDEX events_by_turn ON events (turn);

CREATE TABLE owed (
	seq   INTEGER PRIMARY KEY AUTOINCREMENT,
	route TEXT NOT NULL,
	event BLOB NOT NULL
);

CREATE TABLE jobs (
	id      TEXT PRIMARY KEY,
	session TEXT NOT NULL,
	due     INTEGER NOT NULL,
	text    TEXT NOT NULL,
	sender  TEXT NOT NULL,
	route   TEXT NOT NULL
);
CREATE INDEX jobs_by_due ON jobs (due);
CREATE INDEX jobs_by_session ON jobs (session);
`, `
ALTER TABLE sessions ADD COLUMN memory TEXT NOT NULL DEFAULT '{}';
ALTER TABLE jobs ADD COLUMN owner INTEGER NOT NULL DEFAULT 0; -- an owner scheduled it

CREATE TABLE done ( -- commands that have taken effect
	key     TEXT PRIMARY KEY,
	outcome BLOB NOT NULL,
	stored  INTEGER NOT NULL
) WITHOUT ROWID;
`, `
ALTER TABLE jobs ADD COLUMN prompt TEXT NOT NULL DEFAULT ''; -- text, with what it quotes
ALTER TABLE jobs ADD COLUMN images TEXT NOT NULL DEFAULT 'null';
`, `
ALTER TABLE sessions ADD COLUMN provider TEXT NOT NULL DEFAULT '';        -- chosen by /provider
ALTER TABLE sessions ADD COLUMN model_for TEXT NOT NULL DEFAULT '';       -- the provider that model was chosen for
ALTER TABLE sessions ADD COLUMN thread_provider TEXT NOT NULL DEFAULT ''; -- the one that thread has run on
ALTER TABLE threads ADD COLUMN moved INTEGER NOT NULL DEFAULT 0;          -- it has taken its parent's place
`, `
ALTER TABLE sessions ADD COLUMN planning INTEGER NOT NULL DEFAULT 0;

CREATE TABLE chosen_projects (chat TEXT PRIMARY KEY, project TEXT NOT NULL) WITHOUT ROWID;
CREATE TABLE entered_tasks (session TEXT PRIMARY KEY, task TEXT NOT NULL) WITHOUT ROWID;

CREATE TABLE tasks (
	session TEXT PRIMARY KEY,
	project TEXT NOT NULL,
	chat    TEXT NOT NULL,
	name    TEXT NOT NULL,
	title   TEXT NOT NULL,
	route   TEXT NOT NULL,
	asker   TEXT NOT NULL,
	state   TEXT NOT NULL,
	created INTEGER NOT NULL,
	root    TEXT NOT NULL,
	branch  TEXT NOT NULL,
	base    TEXT NOT NULL,
	start   TEXT NOT NULL
) WITHOUT ROWID;

CREATE TABLE edits ( -- its times are microseconds, or NULL
	seq         INTEGER PRIMARY KEY AUTOINCREMENT,
	id          TEXT NOT NULL UNIQUE,
	session     TEXT NOT NULL,
	tree        TEXT NOT NULL,
	kind        TEXT NOT NULL,
	title       TEXT NOT NULL,
	undoes      TEXT NOT NULL,
	before      TEXT NOT NULL,
	after       TEXT NOT NULL,
	started     INTEGER NOT NULL,
	ended       INTEGER,
	files       TEXT NOT NULL,
	wrote_from  INTEGER,
	wrote_until INTEGER,
	undone      INTEGER NOT NULL,
	committed   INTEGER NOT NULL
);
CREATE INDEX edits_by_session ON edits (session);
CREATE INDEX edits_by_tree ON edits (tree, ended);

CREATE TABLE approvals (id TEXT PRIMARY KEY, session TEXT NOT NULL, body BLOB NOT NULL, allowed INTEGER NOT NULL);
`, `
ALTER TABLE jobs ADD COLUMN state TEXT NOT NULL DEFAULT '{}';
ALTER TABLE jobs ADD COLUMN wake INTEGER NOT NULL DEFAULT 0; -- when it next needs looking at
UPDATE jobs SET wake = due;
DROP INDEX jobs_by_due;
CREATE INDEX jobs_by_wake ON jobs (wake);
CREATE INDEX jobs_with_attachments ON jobs (id) WHERE prompt != '' OR images != 'null';
CREATE INDEX turns_by_session ON turns (session);
`, usageSchema}
