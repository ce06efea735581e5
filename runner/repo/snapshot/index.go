package snapshot

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"fcb/runner/repo"
	"fcb/runner/repo/internal/folder"
)

// indexEntry is what the repository's index says of a file.
type indexEntry struct {
	path, id string
	mode     folder.Mode
	stamp    folder.Stamp // of the working file, when git last found it to be id
	unmerged bool
	sparse   bool // left out of the working tree on purpose
}

// index is the part of the repository's index that lies below Dir.
type index struct {
	files   []indexEntry // sorted by path
	written int64
}

// readIndex returns repo.ErrNotRepository if Dir is ignored as a whole.
func (s *store) readIndex(ctx context.Context) (index, error) {
	t := s.tree
	content, written, err := readIndexFile(t)
	if err != nil {
		return index{}, err
	}
	ix := index{written: written.UnixNano()}
	if content != nil {
		ix.files, err = s.indexEntries(ctx, content)
		if err != nil {
			return index{}, err
		}
	}
	if t.Dir == t.Root {
		return ix, nil
	}
	prefix := t.Subfolder()
	ix = ix.below(prefix)
	for i := range ix.files {
		ix.files[i].path = strings.TrimPrefix(ix.files[i].path, prefix+"/")
	}
	if len(ix.files) == 0 {
		if _, err := forIgnoreRules(t.Git().Quiet()).Run(ctx, "check-ignore", "--no-index", "./"+prefix); err == nil {
			return index{}, repo.ErrNotRepository
		}
	}
	return ix, nil
}

// indexEntries decodes the index. If it is split or sparse, git first makes a plain copy.
func (s *store) indexEntries(ctx context.Context, content []byte) ([]indexEntry, error) {
	hashSize := s.blobHash(0).Size()
	if files, ok := decodeIndex(content, hashSize); ok {
		return files, nil
	}
	scratch, err := s.scratch()
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(scratch)
	g, err := s.tree.Git().Inert(ctx, scratch)
	if err != nil {
		return nil, err
	}
	plain := filepath.Join(scratch, "index")
	if err := os.WriteFile(plain, content, 0o600); err != nil {
		return nil, err
	}
	g = g.WithEnv("GIT_INDEX_FILE=" + plain).WithConfig("index.sparse=false")
	if _, err := g.Run(ctx, "update-index", "--no-split-index", "--force-write-index"); err != nil {
		return nil, err
	}
	content, err = os.ReadFile(plain)
	if files, ok := decodeIndex(content, hashSize); ok {
		return files, nil
	}
	return nil, cmp.Or(err, fmt.Errorf("the index in %s has a format that fcb does not know", s.tree.GitDir))
}

// readIndexFile returns the content of the index and when it was written, or nothing if there is none yet.
func readIndexFile(t repo.Tree) ([]byte, time.Time, error) {
	file := filepath.Join(t.GitDir, "index")
	info, err := os.Stat(file)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, time.Time{}, nil
	}
	if err != nil || !info.Mode().IsRegular() {
		return nil, time.Time{}, cmp.Or(err, fmt.Errorf("%s is no file", file))
	}
	content, err := os.ReadFile(file)
	return content, info.ModTime(), err
}

// from returns the index from the first file at or after a path.
func (ix index) from(path string) index {
	i, _ := slices.BinarySearchFunc(ix.files, path, func(f indexEntry, path string) int { return strings.Compare(f.path, path) })
	ix.files = ix.files[i:]
	return ix
}

// file returns the entry of a path, or nil.
func (ix index) file(path string) *indexEntry {
	f, _ := ix.cut(path)
	return f
}

// cut returns the entry of a path, or nil, and the index after that path, which holds only later ones.
// A caller that asks for paths in ascending order, each of what is left, seldom costs a search.
func (ix index) cut(path string) (f *indexEntry, after index) {
	if len(ix.files) > 0 && ix.files[0].path != path {
		ix = ix.from(path)
	}
	if len(ix.files) > 0 && ix.files[0].path == path {
		f, ix.files = &ix.files[0], ix.files[1:]
	}
	return f, ix
}

// below returns the part of the index that lies in a folder.
func (ix index) below(dir string) index {
	ix = ix.from(dir + "/")
	ix.files = ix.files[:len(ix.files)-len(ix.from(dir+"0").files)] // '0' follows '/'
	return ix
}
