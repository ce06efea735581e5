package store

import (
	"context"
	"database/sql"
	"database/sql/driver"
	"fmt"
	"time"
)

// Collect runs a query and returns what scan makes of each row.
func Collect[T any](ctx context.Context, s *Store, scan func(*sql.Rows, *T) error, query string, args ...any) ([]T, error) {
	rows, err := s.reader.QueryContext(ctx, query, args...)
	if err != nil {
		return nil, s.explain(err)
	}
	defer rows.Close()
	var all []T
	for rows.Next() {
		var item T
		if err := scan(rows, &item); err != nil {
			return nil, err
		}
		all = append(all, item)
	}
	return all, s.explain(rows.Err())
}

// first turns a query's rows into a lookup's result.
func first[T any](all []T, err error) (item T, found bool, _ error) {
	if len(all) == 0 {
		return item, false, err
	}
	return all[0], true, err
}

func scanString(rows *sql.Rows, s *string) error { return rows.Scan(s) }

// millis reads a time that was stored as Unix milliseconds.
type millis struct{ *time.Time }

func (m millis) Scan(value any) error {
	ms, ok := value.(int64)
	if !ok {
		return fmt.Errorf("a stored time is %T, not an integer", value)
	}
	*m.Time = time.UnixMilli(ms)
	return nil
}

// instant is a time that is stored as Unix microseconds, or as NULL if it is zero.
type instant time.Time

func (i instant) Value() (driver.Value, error) {
	if time.Time(i).IsZero() {
		return nil, nil
	}
	return time.Time(i).UnixMicro(), nil
}

func (i *instant) Scan(value any) error {
	var stored sql.NullInt64
	err := stored.Scan(value)
	if stored.Valid {
		*i = instant(time.UnixMicro(stored.Int64))
	}
	return err
}
