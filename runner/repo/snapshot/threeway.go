package snapshot

import (
	"bytes"
	"context"
	"errors"
	"os"
	"path/filepath"
	"strconv"

	"fcb/runner/repo/internal/folder"
	"fcb/runner/repo/internal/git"
)

// errClash says that two sides have changed the same thing.
var errClash = errors.New("both sides changed it")

// pick returns the side that differs from base, unless both do in different ways.
func pick[T comparable](base, ours, theirs T) (T, bool) {
	if ours == base {
		return theirs, true
	}
	return ours, theirs == base || theirs == ours
}

// threeWay returns ours with what led from base to theirs, or errClash.
func (s *store) threeWay(ctx context.Context, base, ours, theirs entry) (entry, error) {
	switch {
	case ours.same(base):
		return theirs, nil
	case theirs.same(base), theirs.same(ours), ours.folder() && theirs.folder():
		return ours, nil
	}
	sides := []entry{ours, base, theirs}
	for _, e := range sides {
		if e.Mode.Kind() != folder.TypeFile || e.Unkept {
			return entry{}, errClash
		}
	}
	// Each permission is a yes or no, so they never clash.
	merged := ours
	changed := base.Mode ^ theirs.Mode
	merged.Mode = ours.Mode&^changed | theirs.Mode&changed
	if id, ok := pick(base.ID, ours.ID, theirs.ID); ok {
		if id != ours.ID {
			merged.ID, merged.Size = id, theirs.Size
		}
		return merged, nil
	}
	content, err := s.mergeLines(ctx, sides)
	if err != nil {
		return entry{}, err
	}
	merged.Size = int64(len(content))
	merged.ID, err = s.keep(content, "")
	return merged, err
}

// mergeLines merges the content of ours, base and theirs.
func (s *store) mergeLines(ctx context.Context, sides []entry) ([]byte, error) {
	scratch, err := s.scratch()
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(scratch)
	args := []string{"merge-file", "--stdout", "--quiet"}
	for i, e := range sides {
		content, err := s.content(ctx, e)
		if err != nil {
			return nil, err
		}
		if bytes.IndexByte(content, 0) >= 0 {
			return nil, errClash
		}
		file := filepath.Join(scratch, strconv.Itoa(i))
		if err := os.WriteFile(file, content, 0o600); err != nil {
			return nil, err
		}
		args = append(args, file)
	}
	var merged bytes.Buffer
	err = s.git.Stream(ctx, &merged, args...)
	// The status is the number of conflicts.
	if failed, ok := errors.AsType[*git.Error](err); ok && failed.Code > 0 && failed.Code < 128 || merged.Len() > maxFileSize {
		return nil, errClash
	}
	return merged.Bytes(), err
}
