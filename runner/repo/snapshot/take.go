package snapshot

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"runtime"
	"time"

	"golang.org/x/sync/errgroup"

	"fcb/runner/repo/internal/folder"
)

// scanLimit ends a scan that git holds up, as it does if .gitignore is a pipe.
const scanLimit = 2 * time.Minute

// Take records the files and folders below Dir, tracked or not, with their
// bytes and permissions. It leaves out what is ignored or hidden, and writes
// nothing to the repository. An equal state gives an equal ID.
func (h History) Take(ctx context.Context) (ID, error) {
	return withStore(ctx, h, func(s *store) (ID, error) {
		sc, err := s.scan(ctx)
		if err != nil {
			return "", err
		}
		return s.save(sc.entries, sc.ignored)
	})
}

// scan is the working tree as it is, with the content of its files in the store.
type scan struct {
	index   index
	files   []*workFile // and folders, in walk order
	ignored []string
}

func (sc scan) entries(yield func(entry) bool) {
	for _, f := range sc.files {
		if !yield(f.entry) {
			return
		}
	}
}

func (sc scan) state() state {
	entries := make(map[string]entry, len(sc.files))
	for _, f := range sc.files {
		entries[f.Path] = f.entry
	}
	return newState(entries, sc.ignored)
}

func (s *store) scan(ctx context.Context) (scan, error) {
	ctx, cancel := context.WithTimeoutCause(ctx, scanLimit, fmt.Errorf("reading %s took over %v", s.tree.Dir, scanLimit))
	defer cancel()
	began := time.Now()
	top, err := s.openDir()
	if err != nil {
		return scan{}, err
	}
	defer top.Close()
	ix, err := s.readIndex(ctx)
	if err != nil {
		return scan{}, err
	}
	all, err := (&walker{tree: s.tree, hidden: s.hidden}).walk(ctx, top, ix)
	if err != nil {
		return scan{}, err
	}
	sc := scan{index: ix, files: all[:0]}
	for _, f := range all {
		if f.ignored {
			sc.ignored = append(sc.ignored, f.Path)
		} else {
			sc.files = append(sc.files, f)
		}
	}
	return sc, s.identify(ctx, top, sc, began)
}

// identify gives each file its ID, and reads as few as it can.
func (s *store) identify(ctx context.Context, top folder.Folder, sc scan, began time.Time) error {
	cache := s.loadCache()
	converts := s.mayConvert(sc)
	markUnkept(sc.files)
	var remembered, unread []*workFile
	var mayDiffer []*workFile // unchanged, but git may have converted them on their way into the repository
	for _, f := range sc.files {
		cached := cache.Files[f.Path]
		switch {
		case f.folder():
		case f.Unkept:
			unread = append(unread, f)
		case cached.Stamp == f.stamp && (cached.ID == f.borrowed() || written(s.blobPath(cached.ID))):
			f.ID, f.Size = cached.ID, f.stamp.Size
			remembered = append(remembered, f)
		// A file as young as the index may have changed again within the same tick.
		case !f.matchesIndex() || f.stamp.Modified >= sc.index.written || cache.stamps[f.stamp]:
			unread = append(unread, f)
		default:
			f.ID, f.Size = f.tracked.id, f.stamp.Size
			if converts && !settled(f.stamp, cache.Checked) {
				mayDiffer = append(mayDiffer, f)
			}
		}
	}
	converted, err := s.converted(ctx, mayDiffer)
	if err != nil {
		return err
	}
	unread = append(unread, converted...)
	if err := s.readAll(ctx, top, unread); err != nil {
		return err
	}
	if len(unread) == 0 && len(mayDiffer) == 0 {
		return nil
	}
	return s.saveCache(append(remembered, unread...), began)
}

// markUnkept applies the limits.
func markUnkept(files []*workFile) {
	var untracked, untrackedBytes int64
	for _, f := range files {
		if f.Mode.Kind() == folder.TypeFolder {
			f.Unkept = f.summary != ""
			continue
		}
		f.Unkept = f.stamp.Size > maxFileSize
		if f.tracked == nil && !f.Unkept {
			untracked++
			untrackedBytes += f.stamp.Size
			f.Unkept = untracked > maxUntrackedFiles || untrackedBytes > maxUntrackedBytes
		}
	}
}

// borrowed returns the id of a blob that the repository has, and that may well be the file's.
func (f *workFile) borrowed() string {
	if f.tracked == nil {
		return ""
	}
	return f.tracked.id
}

func (s *store) readAll(ctx context.Context, top folder.Folder, files []*workFile) error {
	var group errgroup.Group
	group.SetLimit(min(runtime.GOMAXPROCS(0), 8))
	for _, f := range files {
		if ctx.Err() != nil {
			break
		}
		group.Go(func() error { return s.read(top, f) })
	}
	return errors.Join(group.Wait(), context.Cause(ctx))
}

// read keeps the content of a file, or else a placeholder.
func (s *store) read(top folder.Folder, f *workFile) (err error) {
	var content []byte
	if !f.Unkept {
		content, err = top.Read(f.Path, f.Mode, maxFileSize)
		f.Unkept = folder.Missing(err) || errors.Is(err, fs.ErrPermission) || errors.Is(err, folder.ErrUnreadable)
		if err != nil && !f.Unkept {
			return err
		}
	}
	// With a NUL, a diff shows the placeholder as a binary file. With the path, never as a rename.
	if f.summary != "" {
		content = fmt.Appendf(nil, "\x00%s %s", f.Path, f.summary)
	} else if f.Unkept {
		content = fmt.Appendf(nil, "\x00%s %d %d", f.Path, f.stamp.Size, f.stamp.Modified)
	}
	f.Size = int64(len(content))
	f.ID, err = s.keep(content, f.borrowed())
	return err
}
