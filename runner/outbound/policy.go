// Package outbound decides which files Codex may send to a chat.
package outbound

import (
	"cmp"
	"crypto/rand"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"mime"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"fcb/runner/config"
	"fcb/runner/sandbox"
	"fcb/runner/secret"
)

// Reasons for a refusal.
var (
	errOutside = errors.New("it is outside the project and the allowed media folders")
	errSecret  = errors.New("it may hold a secret")
	errURL     = errors.New("fcb does not fetch URLs")
)

// Policy checks files, and keeps the copies that wait for delivery.
type Policy struct {
	host   sandbox.Host
	config *config.Config
	masker *secret.Masker
}

// NewPolicy returns the policy of a host.
func NewPolicy(host sandbox.Host, masker *secret.Masker) *Policy {
	return &Policy{host: host, config: host.Config, masker: masker}
}

// File is a file that may be sent.
type File struct {
	Name    string
	Path    string // free of links; empty for a data URL
	Content []byte
}

// Read checks and reads the file that ref names for a project. Nothing is sent
// that its commands cannot read. If it refuses a file that exists, Path is still set.
func (p *Policy) Read(project sandbox.Access, ref string) (File, error) {
	allowed := slices.Concat(p.config.Media.OutboundDirs, []string{project.Dir})
	return p.readChecked(ref, project.Dir, allowed, p.host.View(project).Hides)
}

// ReadAnywhere is Read for a path that the model has not chosen: that of an image which Codex says it has made.
func (p *Policy) ReadAnywhere(ref string) (File, error) {
	return p.readChecked(ref, "/", []string{"/"}, func(string) bool { return false })
}

// ReadForScript reads up to limit+1 bytes of a file that a script names, and leaves the check of those to the caller. The file
// may be anywhere, but not hidden from the project's commands, which could leave a link where a script expects its report.
func (p *Policy) ReadForScript(project sandbox.Access, path string, limit int64) (File, error) {
	file, err := read(path, "/", []string{project.Dir, "/"}, p.host.View(project).Hides, limit)
	file.Name = filepath.Base(path)
	return file, err
}

func (p *Policy) readChecked(ref, base string, allowed []string, hidden func(path string) bool) (file File, err error) {
	if data, ok := strings.CutPrefix(ref, "data:"); ok {
		file.Name, file.Content, err = decodeData(data)
	} else {
		file, err = read(ref, base, allowed, hidden, p.config.Media.MaxOutboundBytes)
	}
	return file, cmp.Or(err, p.CheckContent(file.Content))
}

func read(ref, base string, allowed []string, hidden func(path string) bool, limit int64) (file File, err error) {
	file.Path, err = locate(base, ref)
	if err != nil {
		return file, err
	}
	file.Name = filepath.Base(file.Path)
	for _, dir := range allowed {
		rel, err := filepath.Rel(sandbox.Resolve(dir), file.Path)
		if err != nil || !filepath.IsLocal(rel) {
			continue
		}
		if hidden(file.Path) || sandbox.IsCredential(file.Path) || isEnvFile(file.Name) {
			return file, errSecret
		}
		file.Content, err = readBeneath(dir, rel, limit)
		return file, err
	}
	return file, errOutside
}

// locate returns the path that ref names, free of links.
func locate(base, ref string) (string, error) {
	if strings.Contains(ref, "://") {
		location, err := url.Parse(ref)
		if err != nil || location.Scheme != "file" {
			return "", errURL
		}
		ref = location.Path
	}
	unescaped, _ := url.PathUnescape(ref) // as Markdown has it; empty if it is not escaped so
	for _, path := range []string{ref, cmp.Or(unescaped, ref)} {
		path = config.ExpandHome(path)
		if !filepath.IsAbs(path) {
			path = filepath.Join(base, path)
		}
		if resolved, err := filepath.EvalSymlinks(path); err == nil {
			return resolved, nil
		}
	}
	return "", errors.New("there is no such file")
}

// CheckContent says why a chat may not get a file with this content, if it may not.
func (p *Policy) CheckContent(content []byte) error {
	switch limit := p.config.Media.MaxOutboundBytes; {
	case len(content) == 0:
		return errors.New("it is empty")
	case int64(len(content)) > limit:
		return fmt.Errorf("it is larger than %.4g MB", float64(limit)/(1<<20))
	case p.masker.In(string(content)):
		return errSecret
	}
	return nil
}

// Outbox holds a folder for each copy.
func (p *Policy) Outbox() string { return filepath.Join(p.config.MediaDir(), "outbox") }

// Keep copies a file to the outbox, and returns the copy's path.
func (p *Policy) Keep(file File) (string, error) {
	// Codex opens images outside its sandbox, so the path must not be guessable.
	dir := filepath.Join(p.Outbox(), rand.Text())
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return "", err
	}
	path := filepath.Join(dir, file.Name)
	return path, os.WriteFile(path, file.Content, 0o600)
}

// readBeneath cannot be led out of dir by a link that appeared after the checks.
func readBeneath(dir, rel string, limit int64) ([]byte, error) {
	root, err := os.OpenRoot(dir)
	if err != nil {
		return nil, err
	}
	defer root.Close()
	f, err := root.OpenFile(rel, os.O_RDONLY|syscall.O_NONBLOCK, 0) // opening a pipe would wait
	if err != nil {
		return nil, err
	}
	defer f.Close()
	if info, err := f.Stat(); err != nil || !info.Mode().IsRegular() {
		return nil, errors.New("it is not a regular file")
	}
	return io.ReadAll(io.LimitReader(f, limit+1))
}

func isEnvFile(name string) bool {
	return (strings.HasSuffix(name, ".env") || strings.HasPrefix(name, ".env.")) && !strings.HasSuffix(name, ".example")
}

func decodeData(data string) (name string, content []byte, err error) {
	mediaType, encoded, ok := strings.Cut(data, ";base64,")
	content, err = base64.StdEncoding.DecodeString(encoded)
	if err != nil || !ok {
		return "", nil, errors.New("it is not a base64 data URL")
	}
	name = "file"
	if extensions, _ := mime.ExtensionsByType(mediaType); len(extensions) > 0 {
		name += extensions[len(extensions)-1]
	}
	return name, content, nil
}
