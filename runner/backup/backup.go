// Package backup archives fcb's home without its secrets.
package backup

import (
	"archive/tar"
	"compress/gzip"
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"fcb/runner/config"
	"fcb/runner/secret"
	"fcb/runner/store"
)

// Source is what is backed up, and what must be kept out.
type Source struct {
	Config    *config.Config
	Store     *store.Store
	Masker    *secret.Masker
	CodexHome string
}

// Create writes a private archive to the configured destination and returns its
// path. The database in it is a consistent snapshot. Backups to one destination take turns.
func Create(ctx context.Context, src Source) (string, error) {
	dest := src.Config.BackupDest
	if err := os.MkdirAll(dest, 0o700); err != nil {
		return "", err
	}
	lock := destLock(dest)
	defer lock.Close()
	if _, err := lock.TryLockContext(ctx, 50*time.Millisecond); err != nil {
		return "", err
	}
	_ = removeScratch(dest) // no reason to go without a backup; the next Sweep reports it
	scratch, err := os.MkdirTemp(dest, scratchPrefix)
	if err != nil {
		return "", err
	}
	defer os.RemoveAll(scratch)
	snapshot, partial := filepath.Join(scratch, snapshotName), filepath.Join(scratch, partialName)
	if err := src.Store.Snapshot(ctx, snapshot); err != nil {
		return "", err
	}
	file, err := os.OpenFile(partial, os.O_CREATE|os.O_WRONLY, 0o600)
	if err != nil {
		return "", err
	}
	zipped, _ := gzip.NewWriterLevel(file, gzip.BestSpeed) // the level is valid
	archive := tar.NewWriter(zipped)
	err = errors.Join(add(archive, snapshot, filepath.Base(src.Config.DatabasePath())), src.addHome(ctx, archive, scratch))
	if err := errors.Join(err, archive.Close(), zipped.Close(), file.Sync(), file.Close()); err != nil {
		return "", err
	}
	path := freeName(dest, time.Now())
	return path, os.Rename(partial, path)
}

// freeName names an archive after its time, or after the next second that no other has taken.
func freeName(dest string, at time.Time) string {
	for ; ; at = at.Add(time.Second) {
		path := filepath.Join(dest, at.UTC().Format("backup_20060102_150405.tar.gz"))
		if _, err := os.Lstat(path); err != nil {
			return path
		}
	}
}

func (src Source) addHome(ctx context.Context, archive *tar.Writer, scratch string) error {
	cfg := src.Config
	home, err := filepath.EvalSymlinks(cfg.Home)
	if err != nil {
		return err
	}
	database := cfg.DatabasePath()
	var excluded []fs.FileInfo // compared by identity, so that links do not matter
	for _, path := range append(cfg.SecretFiles(),
		database, database+"-wal", database+"-shm", cfg.RunDir(), cfg.KeeperDir(), cfg.MediaDir(), cfg.SnapshotDir(), cfg.Log.Dir, cfg.BackupDest, scratch,
		src.CodexHome, filepath.Join(home, "codex-home"), filepath.Join(home, "secrets"),
	) {
		if info, err := os.Stat(path); err == nil {
			excluded = append(excluded, info)
		}
	}
	return filepath.Walk(home, func(path string, info fs.FileInfo, err error) error {
		err = errors.Join(err, ctx.Err())
		if err != nil || path == home {
			return err
		}
		skip := slices.ContainsFunc(excluded, func(other fs.FileInfo) bool { return os.SameFile(info, other) })
		if skip && info.IsDir() {
			return fs.SkipDir
		}
		if name := info.Name(); skip || !info.Mode().IsRegular() || strings.Contains(name, ".env") || strings.HasPrefix(name, "backup_") {
			return nil
		}
		if secret, err := src.holdsSecret(path, info); secret || err != nil {
			return err
		}
		return add(archive, path, strings.TrimPrefix(path, home+"/"))
	})
}

// holdsSecret catches stray copies of a secret, which are small files. The
// configuration is kept even if its user has put one there.
func (src Source) holdsSecret(path string, info fs.FileInfo) (bool, error) {
	if info.Size() > 1<<20 || info.Name() == filepath.Base(src.Config.File) {
		return false, nil
	}
	content, err := os.ReadFile(path)
	return src.Masker.In(string(content)), err
}

func add(archive *tar.Writer, path, name string) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil {
		return err
	}
	if err := archive.WriteHeader(&tar.Header{Name: name, Size: info.Size(), Mode: 0o600, ModTime: info.ModTime()}); err != nil {
		return err
	}
	_, err = io.CopyN(archive, file, info.Size())
	return err
}
