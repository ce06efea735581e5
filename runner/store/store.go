// Package store keeps fcb's state in one SQLite database, which several
// processes may share.
package store

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"time"

	"github.com/gofrs/flock"
	"modernc.org/sqlite"
	sqlite3 "modernc.org/sqlite/lib"
)

// Store is an open database.
type Store struct {
	path   string
	reader *sql.DB
	writer *sql.DB // nil during Inspect

	writes  chan *write
	closing chan struct{}
	closed  chan struct{}
}

// Open opens the database at path, creating or migrating it as needed. A file
// that is damaged, or newer than this program, is reported and left as it is.
func Open(ctx context.Context, path string) (*Store, error) {
	if err := createPrivate(path); err != nil {
		return nil, fmt.Errorf("create the database: %w", err)
	}
	// Of two processes that switch a new file to WAL at once, SQLite fails one instead of waiting.
	opening := flock.New(filepath.Dir(path), flock.SetFlag(os.O_RDONLY))
	if err := opening.Lock(); err != nil {
		return nil, err
	}
	defer opening.Close()
	writer, err := connect(path, 1, "_txlock=immediate&_pragma=journal_mode(wal)"+
		"&_pragma=synchronous(full)&_pragma=foreign_keys(on)&_pragma=journal_size_limit(8388608)")
	if err != nil {
		return nil, err
	}
	reader, err := connect(path, 4, "_pragma=query_only(on)")
	if err != nil {
		return nil, errors.Join(err, writer.Close())
	}
	reader.SetConnMaxIdleTime(time.Minute)
	s := &Store{
		path: path, reader: reader, writer: writer,
		writes: make(chan *write), closing: make(chan struct{}), closed: make(chan struct{}),
	}
	go s.writeLoop()
	if err := s.Migrate(ctx, "runner", schema); err != nil {
		return nil, errors.Join(err, s.Close())
	}
	return s, nil
}

// createPrivate makes the file before SQLite can, which gives the WAL its mode too.
// An existing file is not opened: closing it would drop this process's locks on it.
func createPrivate(path string) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	f, err := os.OpenFile(path, os.O_CREATE|os.O_EXCL|os.O_WRONLY, 0o600)
	if errors.Is(err, os.ErrExist) {
		return nil
	}
	if err != nil {
		return err
	}
	return f.Close()
}

func connect(path string, conns int, options string) (*sql.DB, error) {
	dsn := url.URL{Scheme: "file", OmitHost: true, Path: path, RawQuery: "_pragma=busy_timeout(10000)&_pragma=cache_size(-512)&" + options}
	db, err := sql.Open("sqlite", dsn.String())
	if err != nil {
		return nil, err
	}
	db.SetMaxOpenConns(conns)
	return db, nil
}

// Shrink frees what SQLite keeps for speed: the readers that are idle, and the writer's cache.
func (s *Store) Shrink() {
	s.reader.SetMaxIdleConns(0)
	s.reader.SetMaxIdleConns(idleReaders)
	_, _ = s.writer.Exec(`PRAGMA shrink_memory`) // it only fails once the store is closed
}

// idleReaders is database/sql's default.
const idleReaders = 2

// Close finishes the write in progress and closes the database.
func (s *Store) Close() error {
	close(s.closing)
	<-s.closed
	return errors.Join(s.reader.Close(), s.writer.Close())
}

// Reader is the read-only connection pool, for a component's own queries.
func (s *Store) Reader() *sql.DB { return s.reader }

// Check reads the whole database and reports any damage.
func (s *Store) Check(ctx context.Context) error {
	var result string
	if err := s.reader.QueryRowContext(ctx, `PRAGMA quick_check(1)`).Scan(&result); err != nil {
		return s.explain(err)
	}
	if result != "ok" {
		return s.damaged(errors.New(result))
	}
	return nil
}

// Snapshot writes a consistent copy of the database to a new file.
func (s *Store) Snapshot(ctx context.Context, path string) error {
	if err := createPrivate(path); err != nil {
		return err
	}
	db, err := connect(s.path, 1, "") // its own connection, so that writes go on meanwhile
	if err != nil {
		return err
	}
	_, err = db.ExecContext(ctx, `VACUUM INTO ?`, path)
	return errors.Join(s.explain(err), db.Close())
}

// explain adds the remedy to the errors that an operator has to mend.
func (s *Store) explain(err error) error {
	if failure, ok := errors.AsType[*sqlite.Error](err); ok {
		switch failure.Code() & 0xff {
		case sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB:
			return s.damaged(err)
		case sqlite3.SQLITE_FULL, sqlite3.SQLITE_IOERR, sqlite3.SQLITE_READONLY, sqlite3.SQLITE_CANTOPEN:
			return fmt.Errorf("cannot write %s; check its disk's free space and the file's owner: %w", s.path, err)
		}
	}
	return err
}

func (s *Store) damaged(err error) error {
	return fmt.Errorf("%s is damaged and was left as it is; restore it from a backup, or move it away to start afresh: %w", s.path, err)
}
