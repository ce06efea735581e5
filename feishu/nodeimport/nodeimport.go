// Package nodeimport takes over the state that the Node bridge left in fcb's
// home. It only ever reads the bridge's files.
package nodeimport

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"time"

	"fcb/feishu/state"
	"fcb/runner"
	"fcb/runner/config"
	"fcb/runner/store"
)

const schema = `
CREATE TABLE node_imported (project TEXT PRIMARY KEY) WITHOUT ROWID;

CREATE TABLE node_unclaimed ( -- a private conversation whose chat the bridge did not record
	project TEXT PRIMARY KEY,
	thread  TEXT NOT NULL,
	turns   INTEGER NOT NULL,
	tokens  INTEGER NOT NULL,
	saved   INTEGER NOT NULL
) WITHOUT ROWID;
`

// Migrate creates the tables, or brings them up to date.
func Migrate(ctx context.Context, st *store.Store) error {
	return st.Migrate(ctx, "nodeimport", []string{schema})
}

// Run imports the sessions, background, notices and scheduled jobs of each bot
// that it has not imported before: all of them, or after an error none. It
// needs the Feishu tables, and must finish before the bots connect.
func Run(ctx context.Context, cfg *config.Config, st *store.Store, log *slog.Logger) error {
	if err := run(ctx, cfg, st, log); err != nil {
		return fmt.Errorf("nothing was imported from the Node bridge: %w", err)
	}
	return nil
}

func run(ctx context.Context, cfg *config.Config, st *store.Store, log *slog.Logger) error {
	bots, err := pendingBots(ctx, cfg, st)
	if err != nil || len(bots) == 0 {
		return err
	}
	old, err := readBridge(cfg.Home)
	if err != nil || old.saved.IsZero() {
		return err
	}
	p, err := planImport(cfg, bots, old)
	if err != nil {
		return err
	}
	if err := st.Write(ctx, p.write); err != nil {
		return err
	}
	p.report(log)
	return nil
}

// pendingBots returns, by project, the bots whose state is yet to be imported.
func pendingBots(ctx context.Context, cfg *config.Config, st *store.Store) (map[string]*config.Feishu, error) {
	if err := Migrate(ctx, st); err != nil {
		return nil, err
	}
	imported, err := store.Collect(ctx, st, scanName, `SELECT project FROM node_imported`)
	bots := make(map[string]*config.Feishu)
	for name, project := range cfg.Projects {
		if project.Feishu != nil && !slices.Contains(imported, name) {
			bots[name] = project.Feishu
		}
	}
	return bots, err
}

func (p *plan) write(tx *store.Tx) error {
	for project := range p.bots {
		if err := tx.Run(`INSERT INTO node_imported VALUES (?)`, project); err != nil {
			return err
		}
	}
	for project, s := range p.unclaimed {
		err := tx.Run(`INSERT INTO node_unclaimed VALUES (?, ?, ?, ?, ?)`, project, s.Thread, s.Turns, s.tokens(), p.old.saved.UnixMilli())
		if err != nil {
			return err
		}
	}
	now := time.Now()
	for _, id := range p.old.notices {
		if err := state.AddNotice(tx, id, now); err != nil {
			return err
		}
	}
	for _, record := range p.background {
		if err := state.AddBackground(tx, record); err != nil {
			return err
		}
	}
	return runner.Inherit(tx, p.sessions, p.jobs)
}

// Unclaimed lists the projects that have a conversation for Claim. Call it after Run.
func Unclaimed(ctx context.Context, st *store.Store) ([]string, error) {
	return store.Collect(ctx, st, scanName, `SELECT project FROM node_unclaimed`)
}

func scanName(rows *sql.Rows, name *string) error { return rows.Scan(name) }

// Claim gives a private chat the conversation that the bridge kept under the
// project's bare name, if no chat has had it yet. It may be anyone's, so call
// this only for an owner, before the engine hears of the message.
func Claim(ctx context.Context, st *store.Store, key runner.Key) error {
	if key.Place != runner.Private {
		return nil
	}
	if err := Migrate(ctx, st); err != nil {
		return err
	}
	return st.Write(ctx, func(tx *store.Tx) error {
		s := store.Session{Key: key.String()}
		var saved int64
		err := tx.QueryRow(`DELETE FROM node_unclaimed WHERE project = ? RETURNING thread, turns, tokens, saved`, key.Project).
			Scan(&s.Thread, &s.Turns, &s.Usage.Total, &saved)
		if errors.Is(err, sql.ErrNoRows) {
			return nil // another chat was quicker
		}
		if err != nil {
			return err
		}
		s.Active = time.UnixMilli(saved)
		return runner.Inherit(tx, []store.Session{s}, nil)
	})
}
