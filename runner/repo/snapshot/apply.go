package snapshot

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"slices"

	"fcb/runner/repo/internal/folder"
)

// Apply carries out a plan from PlanUndo. It can be repeated, and then finishes what a crash has left.
// If any file is by now neither as the plan found it nor as it leaves it, the error is a *repo.ConflictError, and nothing is written.
func (h History) Apply(ctx context.Context, plan Change) error {
	s, err := h.open(ctx)
	if err != nil {
		return err
	}
	defer s.close()
	deltas, err := s.deltas(plan)
	if err != nil {
		return err
	}
	top, err := s.openDir()
	if err != nil {
		return err
	}
	defer top.Close()
	a := applier{store: s, top: top, deltas: slices.DeleteFunc(deltas, delta.unkept)}
	a.planned = setOf(pathsOf(a.deltas))
	if err := a.check(ctx); err != nil {
		return err
	}
	return a.apply(ctx)
}

// applier writes deltas to the working tree.
type applier struct {
	store   *store
	top     folder.Folder
	deltas  []delta
	planned pathSet // their paths
}

// check makes sure that every delta can be applied.
func (a applier) check(ctx context.Context) error {
	var clashes []string
	for _, d := range a.deltas {
		now, err := a.current(d.path)
		if err != nil {
			return err
		}
		if now.same(d.after) {
			continue
		}
		if !d.expects(now) || !a.hasRoom(d, now) {
			clashes = append(clashes, d.path)
		}
		if !d.after.file().absent() {
			if _, err := a.store.content(ctx, d.after); err != nil {
				return err
			}
		}
	}
	return conflictIn(clashes)
}

// expects reports whether now is what d starts from, or a step on its way.
func (d delta) expects(now entry) bool {
	if now.file().absent() {
		return d.before.file().absent() || d.after.file().absent()
	}
	return now.same(d.before)
}

// hasRoom reports whether all that stands in the way of d is the plan's to remove.
func (a applier) hasRoom(d delta, now entry) bool {
	if d.after.absent() {
		return true
	}
	parent, err := a.top.Descend(path.Dir(d.path))
	if err != nil {
		return a.planned[path.Dir(d.path)]
	}
	defer parent.Close()
	return !now.folder() || d.after.folder() || d.before.folder() && a.holdsOnlyPlanned(d.path)
}

func (a applier) holdsOnlyPlanned(dirPath string) bool {
	dir, err := a.top.Descend(dirPath)
	if err != nil {
		return folder.Missing(err) // a file
	}
	defer dir.Close()
	names, err := dir.Names()
	return err == nil && !slices.ContainsFunc(names, func(name string) bool {
		return !a.planned[dirPath+"/"+name] || !a.holdsOnlyPlanned(dirPath+"/"+name)
	})
}

// current returns what is at a path.
func (a applier) current(file string) (entry, error) {
	e := entry{Path: file}
	err := a.at(file, func(dir folder.Folder, name string) (err error) {
		e.Mode, _, err = dir.Lstat(name)
		if err != nil || e.Mode != folder.TypeSymlink && e.Mode.Kind() != folder.TypeFile {
			return err
		}
		content, err := dir.Read(name, e.Mode, maxFileSize)
		if err == nil {
			e.ID = a.store.blobID(content)
		}
		return err
	})
	switch {
	case folder.Missing(err):
		return entry{}, nil
	case errors.Is(err, folder.ErrUnreadable):
		return e, nil
	}
	return e, err
}

// at runs use in the folder that holds a file.
func (a applier) at(file string, use func(dir folder.Folder, name string) error) error {
	dir, err := a.top.Descend(path.Dir(file))
	if err == nil {
		defer dir.Close()
		err = use(dir, path.Base(file))
	}
	if err != nil {
		return fmt.Errorf("%s: %w", file, err)
	}
	return nil
}

// apply removes from the bottom up, and then creates from the top down.
// Folders get their permissions last, since those may forbid writing.
func (a applier) apply(ctx context.Context) error {
	for _, d := range slices.Backward(a.deltas) {
		if !d.before.absent() && (d.after.absent() || d.before.folder() != d.after.folder()) {
			if err := a.remove(d); err != nil {
				return err
			}
		}
	}
	for _, d := range a.deltas {
		if err := a.create(ctx, d); err != nil {
			return err
		}
	}
	for _, d := range slices.Backward(a.deltas) {
		if d.after.folder() {
			if err := a.setPermissions(d.after); err != nil {
				return err
			}
		}
	}
	return nil
}

// pending reports whether d's file is still to be written or removed. It looks once more, just before that happens.
func (a applier) pending(d delta) (bool, error) {
	now, err := a.current(d.path)
	if err != nil || now.file().same(d.after.file()) {
		return false, err
	}
	if !d.expects(now) {
		return false, conflictIn([]string{d.path})
	}
	return true, nil
}

func (a applier) remove(d delta) error {
	if d.before.folder() {
		// It stays if something new is in it.
		_ = a.at(d.path, folder.Folder.Rmdir)
		return nil
	}
	if pending, err := a.pending(d); !pending {
		return err
	}
	return a.at(d.path, folder.Folder.Remove)
}

func (a applier) create(ctx context.Context, d delta) error {
	if d.after.absent() {
		return nil
	}
	if d.after.folder() {
		err := a.at(d.path, folder.Folder.Mkdir)
		if errors.Is(err, fs.ErrExist) {
			return nil
		}
		return err
	}
	content, err := a.store.content(ctx, d.after)
	if err != nil {
		return err
	}
	return a.at(d.path, func(dir folder.Folder, name string) error {
		draft, err := dir.NewDraft(name, d.after.Mode, bytes.NewReader(content))
		if err != nil {
			return err
		}
		defer draft.Close()
		if err := draft.Sync(); err != nil {
			return err
		}
		if pending, err := a.pending(d); !pending {
			return err
		}
		return draft.Place()
	})
}

func (a applier) setPermissions(e entry) error {
	dir, err := a.top.Descend(e.Path)
	if err != nil {
		return err
	}
	defer dir.Close()
	info, err := dir.Stat()
	if err != nil {
		return err
	}
	return dir.Chmod(info.Mode()&^fs.ModePerm | e.Mode.Perm()) // a shared folder stays setgid
}
