// Package outbound decides which files Codex may send to a chat.
package outbound

import (
	"cmp"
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
	"fcb/runner/secret"
	"fcb/runner/turn"
)

// Reasons for a refusal.
var (
	ErrOutside = errors.New("it is outside the project and the allowed media folders")
	ErrSecret  = errors.New("it may hold a secret")
	ErrURL     = errors.New("fcb does not fetch URLs")
)

// Policy checks files, and keeps the copies that wait for delivery.
type Policy struct {
	config    *config.Config
	codexHome string
	masker    *secret.Masker
}

// NewPolicy returns the policy of a configuration.
func NewPolicy(cfg *config.Config, codexHome string, masker *secret.Masker) *Policy {
	return &Policy{config: cfg, codexHome: codexHome, masker: masker}
}

// Outbox holds a folder for each copy.
func (p *Policy) Outbox() string { return filepath.Join(p.config.MediaDir(), "outbox") }

// Take checks the file that ref names for a project. With keep it returns a
// copy, so that what was checked is what is sent, however much later.
func (p *Policy) Take(project, ref string, keep bool) (turn.File, error) {
	path, content, err := p.read(project, ref)
	file := turn.File{Name: filepath.Base(path), Path: path, Size: int64(len(content))}
	switch limit := p.config.Media.MaxOutboundBytes; {
	case err != nil:
		return file, err
	case file.Size == 0:
		return file, errors.New("it is empty")
	case file.Size > limit:
		return file, fmt.Errorf("it is larger than %.4g MB", float64(limit)/(1<<20))
	case p.masker.In(string(content)):
		return file, ErrSecret
	case !keep:
		return file, nil
	}
	if err := os.MkdirAll(p.Outbox(), 0o700); err != nil {
		return file, err
	}
	dir, err := os.MkdirTemp(p.Outbox(), "")
	if err != nil {
		return file, err
	}
	file.Path = filepath.Join(dir, file.Name)
	return file, os.WriteFile(file.Path, content, 0o600)
}

func (p *Policy) read(project, ref string) (path string, content []byte, err error) {
	if data, ok := strings.CutPrefix(ref, "data:"); ok {
		return decodeData(data)
	}
	if strings.Contains(ref, "://") {
		location, err := url.Parse(ref)
		if err != nil || location.Scheme != "file" {
			return "", nil, ErrURL
		}
		ref = location.Path
	}
	if path = config.ExpandHome(ref); !filepath.IsAbs(path) {
		path = filepath.Join(project, path)
	}
	if path, err = filepath.EvalSymlinks(path); err != nil {
		return "", nil, errors.New("there is no such file")
	}
	for _, dir := range slices.Concat(p.config.Media.OutboundDirs, []string{project}) {
		if rel, ok := within(dir, path); ok {
			if p.isSecret(dir, path) {
				return "", nil, ErrSecret
			}
			content, err := p.readBeneath(dir, rel)
			return path, content, err
		}
	}
	return "", nil, ErrOutside
}

// readBeneath cannot be led out of dir by a link that appeared after the checks.
func (p *Policy) readBeneath(dir, rel string) ([]byte, error) {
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
	return io.ReadAll(io.LimitReader(f, p.config.Media.MaxOutboundBytes+1))
}

// isSecret reports whether a file in an allowed folder is one that holds secrets.
// A folder such as the user's home contains fcb's and Codex's own.
func (p *Policy) isSecret(allowed, path string) bool {
	for _, private := range append(p.config.SecretFiles(), p.config.File, p.config.Home, p.codexHome) {
		_, inside := within(private, path)
		nested, chosen := within(private, resolve(allowed))
		if inside && (!chosen || nested == ".") {
			return true
		}
	}
	name := filepath.Base(path)
	isEnv := (strings.HasSuffix(name, ".env") || strings.HasPrefix(name, ".env.")) && !strings.HasSuffix(name, ".example")
	return isEnv || slices.ContainsFunc(strings.Split(path, "/"), func(part string) bool {
		return slices.Contains([]string{".ssh", ".gnupg", ".aws", ".netrc", ".git-credentials", ".npmrc", ".pypirc"}, part)
	})
}

func resolve(path string) string {
	resolved, _ := filepath.EvalSymlinks(path)
	return cmp.Or(resolved, path)
}

// within returns a resolved path relative to dir, if it is dir or lies below it.
func within(dir, path string) (string, bool) {
	rel, err := filepath.Rel(resolve(dir), path)
	return rel, err == nil && filepath.IsLocal(rel)
}

func decodeData(data string) (name string, content []byte, err error) {
	mediaType, encoded, ok := strings.Cut(data, ";base64,")
	if content, err = base64.StdEncoding.DecodeString(encoded); err != nil || !ok {
		return "", nil, errors.New("it is not a base64 data URL")
	}
	name = "file"
	if extensions, _ := mime.ExtensionsByType(mediaType); len(extensions) > 0 {
		name += extensions[len(extensions)-1]
	}
	return name, content, nil
}
