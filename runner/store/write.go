package store

import (
	"context"
	"database/sql"
	"errors"
)

// ErrClosed reports a write after Close.
var ErrClosed = errors.New("the database is closed")

// Tx is a write transaction.
type Tx struct{ *sql.Tx }

// Run executes a statement whose result does not matter.
func (tx *Tx) Run(query string, args ...any) error {
	_, err := tx.Exec(query, args...)
	return err
}

// Changed executes a statement and reports whether it touched a row.
func (tx *Tx) Changed(query string, args ...any) (bool, error) {
	result, err := tx.Exec(query, args...)
	if err != nil {
		return false, err
	}
	n, err := result.RowsAffected()
	return n > 0, err
}

type write struct {
	apply func(*Tx) error
	done  chan error
}

// Write runs apply atomically and returns once it is synced to disk. Writes
// that wait together share a commit, and so the cost of the sync; one that
// fails does not harm the others. apply must be quick and must not call Write.
func (s *Store) Write(ctx context.Context, apply func(*Tx) error) error {
	w := &write{apply: apply, done: make(chan error, 1)}
	select {
	case s.writes <- w:
		return s.explain(<-w.done)
	case <-s.closing:
		return ErrClosed
	case <-ctx.Done():
		return ctx.Err()
	}
}

func (s *Store) writeLoop() {
	defer close(s.closed)
	for {
		select {
		case w := <-s.writes:
			batch := s.gather(w)
			errs := make([]error, len(batch))
			err := s.commit(batch, errs)
			for i, w := range batch {
				if errs[i] == nil {
					errs[i] = err
				}
				w.done <- errs[i]
			}
		case <-s.closing:
			return
		}
	}
}

// gather adds the writes that are already waiting.
func (s *Store) gather(w *write) []*write {
	batch := []*write{w}
	for {
		select {
		case w := <-s.writes:
			batch = append(batch, w)
		default:
			return batch
		}
	}
}

// commit records each write's own failure in errs, and returns one that concerns them all.
func (s *Store) commit(batch []*write, errs []error) error {
	begun, err := s.writer.Begin()
	if err != nil {
		return err
	}
	defer begun.Rollback() //nolint:errcheck // it only fails after a commit
	tx := &Tx{begun}
	for i, w := range batch {
		if err := tx.Run(`SAVEPOINT write`); err != nil {
			return err
		}
		errs[i] = w.apply(tx)
		if errs[i] != nil && tx.Run(`ROLLBACK TO write`) != nil {
			return errs[i] // SQLite has given up the whole transaction, as on a full disk
		}
	}
	return tx.Commit()
}
