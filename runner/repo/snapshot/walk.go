package snapshot

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"slices"
	"strings"
	"sync"

	"golang.org/x/sync/errgroup"

	"fcb/runner/repo"
	"fcb/runner/repo/internal/folder"
	"fcb/runner/repo/internal/git"
)

// workFile is a file or folder of the working tree.
type workFile struct {
	entry
	stamp   folder.Stamp
	tracked *indexEntry // or nil
	ignored bool        // or hidden, or something that git cannot hold, such as a socket
	summary string      // of a folder that is not looked into: it changes with the files in it
	inside  []workFile
}

func workingPaths(files []*workFile) []string {
	paths := make([]string, len(files))
	for i, f := range files {
		paths[i] = f.Path
	}
	return paths
}

// matchesIndex reports whether the file looks as it did when git last read it.
func (f *workFile) matchesIndex() bool {
	if f.tracked == nil {
		return false
	}
	now := f.stamp
	now.Size = int64(uint32(now.Size)) // as the index has it
	return now == f.tracked.stamp
}

// walker lists a working tree without reading any file.
type walker struct {
	tree   repo.Tree
	hidden pathSet
	group  errgroup.Group

	mu    sync.Mutex // guards rules
	rules *git.Batch // git check-ignore, once it is needed
}

// foldersAtOnce is more than most hosts have cores, so that a core finds the next folder waiting.
// Otherwise it sleeps between folders, and waking it takes about as long as listing a small one.
const foldersAtOnce = 32

var errCrowded = errors.New("too many untracked files")

// walk returns all that is below top, each folder before its content, in the order of names.
func (w *walker) walk(ctx context.Context, top folder.Folder, ix index) ([]*workFile, error) {
	defer func() {
		if w.rules != nil {
			w.rules.Close()
		}
	}()
	var root workFile
	w.group.SetLimit(foldersAtOnce)
	w.group.Go(func() error { return w.list(ctx, top, &root, ix, nil) })
	if err := w.group.Wait(); err != nil {
		return nil, err
	}
	return root.flatten(make([]*workFile, 0, len(ix.files)*5/4)), nil
}

func (f *workFile) flatten(all []*workFile) []*workFile {
	for i := range f.inside {
		all = f.inside[i].flatten(append(all, &f.inside[i]))
	}
	return all
}

// list fills parent.inside, and ix is what is tracked there.
// In an untracked folder, room is how many more names it may hold.
func (w *walker) list(ctx context.Context, dir folder.Folder, parent *workFile, ix index, room *int) error {
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	names, err := dir.Names()
	if err != nil && !folder.Missing(err) { // a build may be removing it
		return err
	}
	if room != nil {
		*room -= len(names)
		if *room < 0 {
			return errCrowded
		}
	}
	prefix := strings.TrimPrefix(parent.Path+"/", "/")
	parent.inside = make([]workFile, 0, len(names))
	var untracked []*workFile
	ahead := ix
	for _, name := range names {
		var f workFile
		f.tracked, ahead = ahead.cut(prefix + name)
		if f.tracked != nil {
			f.Path = f.tracked.path // rather than keep a copy of each
		} else {
			f.Path = prefix + name
		}
		f.Mode, f.stamp, err = dir.Lstat(name)
		if folder.Missing(err) {
			continue
		}
		kind := f.Mode.Kind()
		f.ignored = w.hidden[f.Path] || strings.EqualFold(name, ".git") || kind != folder.TypeFile && kind != folder.TypeSymlink && kind != folder.TypeFolder
		parent.inside = append(parent.inside, f)
		if !f.ignored && f.tracked == nil && (kind != folder.TypeFolder || len(ix.below(f.Path).files) == 0) {
			untracked = append(untracked, &parent.inside[len(parent.inside)-1])
		}
	}
	if err := w.markIgnored(ctx, untracked); err != nil {
		return err
	}
	for i := range parent.inside {
		if f := &parent.inside[i]; f.Mode.Kind() == folder.TypeFolder && !f.ignored {
			if err := w.enter(ctx, dir, f, ix.below(f.Path), room); err != nil {
				return err
			}
		}
	}
	return nil
}

// enter lists a folder in dir, or sums it up if it is a repository of its own or too crowded.
func (w *walker) enter(ctx context.Context, dir folder.Folder, f *workFile, ix index, room *int) error {
	name := f.Path[strings.LastIndexByte(f.Path, '/')+1:]
	sub, err := dir.Child(name)
	if folder.Missing(err) || errors.Is(err, fs.ErrPermission) {
		f.summary = "unreadable"
		return nil
	}
	if err != nil {
		return err
	}
	if len(ix.files) > 0 {
		list := func() error {
			defer sub.Close()
			return w.list(ctx, sub, f, ix, nil)
		}
		if w.group.TryGo(list) {
			return nil
		}
		return list()
	}
	defer sub.Close()
	if _, _, err := sub.Lstat(".git"); err != nil {
		if room != nil {
			return w.list(ctx, sub, f, ix, room)
		}
		if err := w.list(ctx, sub, f, ix, new(maxUntrackedFolder)); !errors.Is(err, errCrowded) {
			return err
		}
	}
	sum := sha256.New()
	w.sumUp(sum, dir, name, f.Path, new(maxUntrackedFolder))
	f.inside, f.summary = nil, fmt.Sprintf("%x", sum.Sum(nil))
	return nil
}

// sumUp writes the names, sizes and times of the first files below a folder. What cannot be read is left out.
func (w *walker) sumUp(sum io.Writer, parent folder.Folder, name, path string, room *int) {
	dir, err := parent.Child(name)
	if err != nil {
		return
	}
	defer dir.Close()
	names, _ := dir.Names()
	names = slices.DeleteFunc(names, func(name string) bool { return name == ".git" || w.hidden[path+"/"+name] })
	fmt.Fprintln(sum, names)
	for _, name := range names {
		if *room == 0 {
			return
		}
		*room--
		if mode, stamp, _ := dir.Lstat(name); mode.Kind() == folder.TypeFolder {
			w.sumUp(sum, dir, name, path+"/"+name, room)
		} else {
			fmt.Fprintln(sum, mode, stamp.Size, stamp.Modified)
		}
	}
}

// forIgnoreRules suits check-ignore, which refuses literal pathspecs.
// It expands no pattern either, and "./" keeps a colon from being magic.
func forIgnoreRules(g git.Command) git.Command { return g.WithEnv("GIT_LITERAL_PATHSPECS=0") }

// markIgnored asks git which of the untracked files it ignores.
func (w *walker) markIgnored(ctx context.Context, files []*workFile) (err error) {
	if len(files) == 0 {
		return nil
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.rules == nil {
		w.rules, err = forIgnoreRules(gitInDir(w.tree)).StartBatch(ctx, "check-ignore", "--no-index", "--stdin", "-z", "--verbose", "--non-matching")
		if err != nil {
			return err
		}
	}
	var paths strings.Builder
	for _, f := range files {
		paths.WriteString("./" + f.Path + "\x00")
	}
	w.rules.Ask(paths.String())
	for _, f := range files {
		var answer [4]string // source, line, pattern, path
		for i := range answer {
			answer[i], err = w.rules.Answers.ReadString(0)
			if err != nil {
				return err
			}
		}
		f.ignored = answer[2] != "\x00" && answer[2][0] != '!'
	}
	return nil
}
