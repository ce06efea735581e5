package runner

import (
	"cmp"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strconv"

	"github.com/dustin/go-humanize"

	"fcb/runner/config"
	"fcb/runner/outbound"
	"fcb/runner/sandbox"
	"fcb/runner/turn"
)

// scriptFiles takes in the files that a script names for a session.
type scriptFiles struct {
	config *config.Config
	policy *outbound.Policy
	access sandbox.Access
}

// keep copies a file for the chat. A copy that is not owed expires.
func (s scriptFiles) keep(path string) (*turn.File, error) {
	file, err := s.policy.ReadForScript(s.access, path, s.config.Media.MaxOutboundBytes)
	if err := cmp.Or(err, s.policy.CheckContent(file.Content)); err != nil {
		return nil, Refusal(fmt.Sprintf("cannot send %s: %v", path, err))
	}
	kept, err := s.policy.Keep(file)
	return &turn.File{Name: file.Name, Path: kept, Size: int64(len(file.Content))}, err
}

// attached are the copies of a script's files, where its session's commands can read them.
// They expire as a chat's downloads do, so not before their request has run.
type attached struct {
	dir                  string
	names, paths, images []string
}

// attach copies files for Codex. After an error it leaves none.
func (s scriptFiles) attach(session string, paths []string) (attached, error) {
	// Codex opens images outside its sandbox, so the path must not be guessable.
	a := attached{dir: filepath.Join(s.config.AttachmentDir(session), rand.Text())}
	for i, path := range paths {
		file, image, err := s.readAttachment(path)
		if err != nil {
			return a, errors.Join(Refusal(fmt.Sprintf("cannot attach %s: %v", path, err)), os.RemoveAll(a.dir))
		}
		copied := filepath.Join(a.dir, strconv.Itoa(i+1), file.Name) // two may have the same name
		if err := errors.Join(os.MkdirAll(filepath.Dir(copied), 0o700), os.WriteFile(copied, file.Content, 0o600)); err != nil {
			return a, errors.Join(err, os.RemoveAll(a.dir))
		}
		a.names, a.paths = append(a.names, file.Name), append(a.paths, copied)
		if image {
			a.images = append(a.images, copied)
		}
	}
	return a, nil
}

func (s scriptFiles) readAttachment(path string) (file outbound.File, image bool, err error) {
	limits := s.config.Media
	file, err = s.policy.ReadForScript(s.access, path, max(limits.MaxFileBytes, limits.MaxImageBytes))
	image = slices.Contains([]string{"image/png", "image/jpeg", "image/gif", "image/webp"}, http.DetectContentType(file.Content))
	limit := limits.MaxFileBytes
	if image {
		limit = limits.MaxImageBytes
	}
	if int64(len(file.Content)) > limit {
		err = fmt.Errorf("it is over the limit of %s", humanize.IBytes(uint64(limit)))
	}
	return file, image, err
}

// prompt lays a request out for the model, under the headings that a chat's has.
func (a attached) prompt(text string) string {
	paths, _ := json.Marshal(a.paths) // strings always encode
	return fmt.Sprintf("## Attachments\n%s\n\n## Request\n%s", paths, cmp.Or(text, "(No text. Respond to what is above.)"))
}
