package snapshot

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/gob"
	"encoding/hex"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"fcb/runner/repo"
	"fcb/runner/repo/internal/folder"
	"fcb/runner/repo/internal/git"
)

// What a store's folder holds, besides what makes it a bare repository.
const (
	treeName     = "tree"      // the path of the working directory
	cacheName    = "cache"     // see cache
	objectsDir   = "objects"   // content that the repository lacks, as git's loose objects
	manifestsDir = "snapshots" // see manifest
	pagesDir     = "pages"     // see manifest
	scratchDir   = "scratch"
)

// store is a History that is open and locked.
//
// It borrows the content of unchanged files from the repository. It is a git
// directory with no settings but its own, so no driver exists for an attribute to name.
type store struct {
	tree     repo.Tree
	hidden   pathSet
	settings map[string]string // the repository's
	dir      string
	git      git.Command
	lock     *git.Lock
	blobs    *git.Batch // git cat-file, once it is needed
}

func (h History) open(ctx context.Context) (*store, error) {
	settings, err := h.tree.Git().Quiet().Settings(ctx)
	if err != nil {
		return nil, err
	}
	s := &store{tree: h.tree, hidden: h.hidden(), settings: settings}
	s.dir = filepath.Join(h.stores.dir, digest(fmt.Appendln(nil, h.tree.Dir, h.tree.CommonDir, s.sha256())))
	s.git = h.tree.Git().Private(s.dir)
	if err := os.MkdirAll(s.path(scratchDir), 0o700); err != nil {
		return nil, err
	}
	s.lock, err = git.LockDir(ctx, s.dir)
	if err != nil {
		return nil, err
	}
	if err := s.create(); err != nil {
		s.close()
		return nil, err
	}
	return s, nil
}

// withStore runs use on the open store.
func withStore[T any](ctx context.Context, h History, use func(*store) (T, error)) (T, error) {
	s, err := h.open(ctx)
	if err != nil {
		var none T
		return none, err
	}
	defer s.close()
	return use(s)
}

func (s *store) close() {
	if s.blobs != nil {
		s.blobs.Close()
	}
	s.lock.Release()
}

// create lays out the folder, unless that is done.
func (s *store) create() error {
	if written(s.path(treeName)) {
		return nil
	}
	config := fmt.Sprintf("[core]\nbare\nquotePath=false\nprotectNTFS=false\nbigFileThreshold=%d\n", maxFileSize)
	if s.sha256() {
		config += "repositoryFormatVersion=1\n[extensions]\nobjectFormat=sha256\n"
	}
	err := errors.Join(
		os.MkdirAll(s.path("refs"), 0o700),
		s.write(s.path("HEAD"), []byte("ref: refs/heads/none\n")),
		s.write(s.path("config"), []byte(config)),
		s.write(s.path(objectsDir, "info", "alternates"), []byte(filepath.Join(s.tree.CommonDir, "objects"))),
	)
	if err != nil {
		return err
	}
	return s.write(s.path(treeName), []byte(s.tree.Dir))
}

func (s *store) path(names ...string) string { return filepath.Join(s.dir, filepath.Join(names...)) }

func (s *store) openDir() (folder.Folder, error) { return folder.Open(s.tree.Root, s.tree.Subfolder()) }

func (s *store) sha256() bool { return s.settings["extensions.objectformat"] == "sha256" }

// scratch makes a folder for the caller to remove. After a crash, Expire does.
func (s *store) scratch() (string, error) { return os.MkdirTemp(s.path(scratchDir), "") }

// write replaces a file of the store in one step.
func (s *store) write(file string, content []byte) error {
	f, err := os.CreateTemp(s.path(scratchDir), "")
	if err != nil {
		return err
	}
	_, err = f.Write(content)
	if err := errors.Join(err, f.Close(), os.MkdirAll(filepath.Dir(file), 0o700)); err != nil {
		return errors.Join(err, os.Remove(f.Name()))
	}
	return os.Rename(f.Name(), file)
}

// written reports whether a file exists, and was not left empty by a power cut.
func written(file string) bool {
	info, err := os.Stat(file)
	return err == nil && info.Size() > 0
}

func (s *store) writeGob(file string, value any) error {
	var encoded bytes.Buffer
	if err := gob.NewEncoder(&encoded).Encode(value); err != nil {
		return err
	}
	return s.write(file, encoded.Bytes())
}

func readGob(file string, value any) error {
	encoded, err := os.ReadFile(file)
	if err != nil {
		return err
	}
	return gob.NewDecoder(bytes.NewReader(encoded)).Decode(value)
}

// digest names a file of the store after its content.
func digest(content []byte) string {
	sum := sha256.Sum256(content)
	return hex.EncodeToString(sum[:16])
}
