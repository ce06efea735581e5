package backup

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"golang.org/x/sync/errgroup"

	"fcb/runner/config"
	"fcb/runner/secret"
	"fcb/runner/store"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func newSource(t *testing.T, dest string) Source {
	t.Helper()
	cfg := config.Default(t.TempDir())
	cfg.BackupDest = dest
	db, err := store.Open(t.Context(), cfg.DatabasePath())
	must(t, err)
	t.Cleanup(func() { must(t, db.Close()) })
	return Source{Config: cfg, Store: db, Masker: secret.NewMasker(nil)}
}

func plant(t *testing.T, dest string, files ...string) {
	t.Helper()
	for _, file := range files {
		path := filepath.Join(dest, file)
		must(t, errors.Join(os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, []byte("x"), 0o600)))
	}
}

func assertHidden(t *testing.T, dest string, want ...string) {
	t.Helper()
	entries, err := os.ReadDir(dest)
	must(t, err)
	var got []string
	for _, entry := range entries {
		if entry.Name()[0] == '.' {
			got = append(got, entry.Name())
		}
	}
	if !slices.Equal(got, want) {
		t.Errorf("the destination holds %q, want %q", got, want)
	}
}

func TestOnlyLeftoversAreRemoved(t *testing.T) {
	for name, tidy := range map[string]func(*testing.T, string) error{
		"by a sweep": func(_ *testing.T, dest string) error { return Sweep(dest) },
		"by a backup": func(t *testing.T, dest string) error {
			_, err := Create(t.Context(), newSource(t, dest))
			return err
		},
	} {
		t.Run(name, func(t *testing.T) {
			dest := t.TempDir()
			plant(t, dest, ".backup-1/snapshot", ".backup-1/snapshot-journal", ".backup-2/snapshot", ".backup-2/archive",
				".backup-2026/photo.jpg", ".backup-notes", ".other/archive")
			must(t, tidy(t, dest))
			assertHidden(t, dest, ".backup-2026", ".backup-notes", ".other")
		})
	}
}

func TestSweepNeedsNoDestination(t *testing.T) {
	dest := filepath.Join(t.TempDir(), "none")
	must(t, errors.Join(Sweep(""), Sweep(dest)))
	if _, err := os.Stat(dest); err == nil {
		t.Error("the destination was created")
	}
}

func TestARunningBackupIsLeftAlone(t *testing.T) {
	dest := t.TempDir()
	running := destLock(dest)
	must(t, running.Lock())
	plant(t, dest, ".backup-1/snapshot")
	must(t, Sweep(dest))
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := Create(ctx, newSource(t, dest)); !errors.Is(err, context.Canceled) {
		t.Errorf("a second backup gave %v", err)
	}
	assertHidden(t, dest, ".backup-1")

	must(t, running.Close())
	must(t, Sweep(dest))
	assertHidden(t, dest)
}

func TestHomesCanShareADestination(t *testing.T) {
	dest := t.TempDir()
	var group errgroup.Group
	for range 4 {
		src := newSource(t, dest)
		group.Go(func() error {
			_, err := Create(t.Context(), src)
			return errors.Join(err, Sweep(dest))
		})
	}
	must(t, group.Wait())
	assertHidden(t, dest)
	if archives, _ := os.ReadDir(dest); len(archives) != 4 {
		t.Errorf("four backups left %v", archives)
	}
}
