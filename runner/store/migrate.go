package store

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
)

// Migrate brings one component's tables up to date. Its version is the number
// of steps applied, so released steps are never edited, only added to.
func (s *Store) Migrate(ctx context.Context, component string, steps []string) error {
	const current = `SELECT coalesce(max(version), 0) FROM schema_versions WHERE component = ?`
	var version int
	err := s.reader.QueryRowContext(ctx, current, component).Scan(&version)
	if s.writer == nil || err == nil && version >= len(steps) {
		return cmp.Or(s.explain(err), s.checkVersion(component, version, len(steps)))
	}
	return s.Write(ctx, func(tx *Tx) error {
		if err := tx.Run(`CREATE TABLE IF NOT EXISTS schema_versions (component TEXT PRIMARY KEY, version INTEGER NOT NULL)`); err != nil {
			return err
		}
		if err := tx.QueryRow(current, component).Scan(&version); err != nil {
			return err
		}
		if err := s.checkVersion(component, version, len(steps)); err != nil {
			return err
		}
		for _, step := range steps[version:] {
			if err := tx.Run(step); err != nil {
				return fmt.Errorf("migrate %s: %w", s.path, err)
			}
		}
		return tx.Run(`INSERT OR REPLACE INTO schema_versions VALUES (?, ?)`, component, len(steps))
	})
}

func (s *Store) checkVersion(component string, version, known int) error {
	if version > known {
		return fmt.Errorf("%s was written by a newer fcb (%s schema %d, this one knows %d); upgrade fcb", s.path, component, version, known)
	}
	return nil
}

// Inspect reports whether Open, and then other components' calls of Migrate, would refuse a database. It only reads.
func Inspect(ctx context.Context, path string, migrations ...func(context.Context, *Store) error) error {
	if info, err := os.Stat(path); errors.Is(err, os.ErrNotExist) || err == nil && info.Size() == 0 {
		return nil
	}
	reader, err := connect(path, 1, "_pragma=query_only(on)")
	if err != nil {
		return err
	}
	s := &Store{path: path, reader: reader}
	err = s.Migrate(ctx, "runner", schema)
	for _, migrate := range migrations {
		err = cmp.Or(err, migrate(ctx, s))
	}
	return errors.Join(err, reader.Close())
}
