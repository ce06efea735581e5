package runner

import (
	"cmp"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"syscall"

	"github.com/dustin/go-humanize"

	"fcb/runner/config"
)

// attached are the copies of a script's files, where its session's commands can read them.
// They expire as a chat's downloads do, so not before their request has run.
type attached struct {
	dir                  string
	names, paths, images []string
}

func attach(cfg *config.Config, session string, files []string) (attached, error) {
	// Codex opens images outside its sandbox, so the path must not be guessable.
	a := attached{dir: filepath.Join(cfg.AttachmentDir(session), rand.Text())}
	for _, file := range files {
		content, image, err := readAttachment(cfg.Media, file)
		if err != nil {
			return a, errors.Join(Refusal(fmt.Sprintf("cannot attach %s: %v", file, err)), os.RemoveAll(a.dir))
		}
		name := filepath.Base(file)
		path := filepath.Join(a.dir, strconv.Itoa(len(a.paths)+1), name) // two may have the same name
		if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, content, 0o600)); err != nil {
			return a, errors.Join(err, os.RemoveAll(a.dir))
		}
		a.names, a.paths = append(a.names, name), append(a.paths, path)
		if image {
			a.images = append(a.images, path)
		}
	}
	return a, nil
}

func readAttachment(limits config.Media, path string) (content []byte, image bool, _ error) {
	f, err := os.OpenFile(path, os.O_RDONLY|syscall.O_NONBLOCK, 0) // opening a pipe would wait
	if err != nil {
		return nil, false, errors.Unwrap(err) // without the path
	}
	defer f.Close()
	if info, err := f.Stat(); err != nil || !info.Mode().IsRegular() {
		return nil, false, errors.New("it is not a regular file")
	}
	content, err = io.ReadAll(io.LimitReader(f, max(limits.MaxFileBytes, limits.MaxImageBytes)+1))
	image = slices.Contains([]string{"image/png", "image/jpeg", "image/gif", "image/webp"}, http.DetectContentType(content))
	limit := limits.MaxFileBytes
	if image {
		limit = limits.MaxImageBytes
	}
	if int64(len(content)) > limit {
		err = fmt.Errorf("it is over the limit of %s", humanize.IBytes(uint64(limit)))
	}
	return content, image, err
}

// prompt lays a request out for the model, under the headings that a chat's has.
func (a attached) prompt(text string) string {
	paths, _ := json.Marshal(a.paths) // strings always encode
	return fmt.Sprintf("## Attachments\n%s\n\n## Request\n%s", paths, cmp.Or(text, "(No text. Respond to what is above.)"))
}
