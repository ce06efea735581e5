package runner

import (
	"errors"
	"os"
	"path/filepath"
	"runtime"
	"runtime/debug"
	"time"

	"golang.org/x/time/rate"

	"fcb/runner/backup"
	"fcb/runner/internal/host"
	"fcb/runner/internal/session"
	"fcb/runner/store"
)

const (
	houseInterval = 5 * time.Minute
	// repositoryInterval is longer, since that round reads every snapshot and runs git in every idle worktree.
	repositoryInterval = 6 * time.Hour
	// inputMemory is how long a repeat of a message is recognised, an offer stands, and a background command's output is kept.
	inputMemory = 7 * 24 * time.Hour
	// taskMemory is how long a task's worktree lies idle before it is removed.
	taskMemory = 7 * 24 * time.Hour
	// proofMemory is how long a canary's word is taken, if nothing that it depends on changes.
	proofMemory = 7 * 24 * time.Hour
)

// keepHouse holds what fcb stores within its bounds.
func (e *Engine) keepHouse() {
	repositories := rate.Sometimes{Interval: repositoryInterval}
	for wait := time.Second; ; wait = houseInterval { // not at once: the first message comes first
		select {
		case <-time.After(wait):
		case <-e.ctx.Done():
			return
		}
		err := e.tidyHome(time.Now())
		if wait == houseInterval && e.serving() != nil { // a start has calls enough to make
			err = errors.Join(err, e.LearnNames(e.ctx))
		}
		repositories.Do(func() { err = errors.Join(err, e.tidyRepositories(time.Now())) })
		if err != nil && e.ctx.Err() == nil {
			e.log.Warn("cannot tidy up", "error", err)
		}
	}
}

// tidyHome deletes what has expired by now: old turns, settled messages, downloads, delivered files and what a killed backup left.
func (e *Engine) tidyHome(now time.Time) error {
	cfg := e.config.Current()
	e.identity.sweep(e.ctx, cfg)
	err := e.store.Write(e.ctx, func(tx *store.Tx) error {
		return errors.Join(tx.Prune(now.Add(-cfg.Journal.MaxAge), cfg.Journal.MaxBytes),
			tx.ForgetInputs(now.Add(-inputMemory)), tx.ForgetCommands(now.Add(-inputMemory)), tx.ForgetCancelledJobs())
	})
	err = errors.Join(err, backup.Sweep(cfg.BackupDest))
	owed, owedErr := e.store.Owed(e.ctx)
	if owedErr != nil {
		return errors.Join(err, owedErr)
	}
	undelivered := make(map[string]bool)
	for _, event := range owed {
		if event.File != nil {
			undelivered[filepath.Dir(event.File.Path)] = true
		}
	}
	return errors.Join(err,
		expire(e.files(cfg).Outbox(), now.Add(-houseInterval), undelivered),
		expire(host.ProofDir(cfg.RunDir()), now.Add(-proofMemory), nil),
		e.expireAttachments(cfg, now))
}

// tidyRepositories removes the worktrees that have lain idle, if all their work is merged or pushed, and old snapshots.
func (e *Engine) tidyRepositories(now time.Time) error {
	tasks, err := e.store.OpenTasks(e.ctx)
	for _, task := range tasks {
		p, unknown := e.place(task.Session)
		if unknown == nil && (p.key.Place == Local || e.serving() != nil) { // a terminal's engine leaves chats alone
			err = errors.Join(err, e.tidyTask(task, now.Add(-taskMemory)))
		}
	}
	return errors.Join(err, e.workspaces(e.config.Current()).Expire(e.ctx, now))
}

func (e *Engine) tidyTask(task store.Task, idleSince time.Time) error {
	row, _, err := e.store.Session(e.ctx, task.Session)
	if err != nil || row.Active.After(idleSince) || task.Created.After(idleSince) {
		return err
	}
	w, release, err := e.hold(e.ctx, task.Session)
	if err != nil {
		return nil // it is in use
	}
	defer release()
	progress, err := w.Task.Progress(e.ctx)
	if err != nil || !progress.Safe() {
		return err
	}
	if _, err := e.order(e.ctx, task.Session, "", session.Vacate{}); err != nil {
		return err
	}
	return w.Task.Remove(e.ctx, store.Tidied)
}

// expire removes a folder's entries that are older than a time and not to be kept.
func expire(dir string, before time.Time, keep map[string]bool) error {
	entries, _ := os.ReadDir(dir) // it does not exist until it is needed
	var errs []error
	for _, entry := range entries {
		path := filepath.Join(dir, entry.Name())
		if info, err := entry.Info(); err == nil && info.ModTime().Before(before) && !keep[path] {
			errs = append(errs, os.RemoveAll(path))
		}
	}
	return errors.Join(errs...)
}

// releaseMemory hands back what a burst of work left behind, which an idle
// process would otherwise keep for minutes.
func (e *Engine) releaseMemory() {
	e.store.Shrink()
	runtime.GC() // pooled buffers outlive one collection
	debug.FreeOSMemory()
}
