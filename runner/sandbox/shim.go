package sandbox

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync"
	"syscall"

	"github.com/kballard/go-shellquote"
	"golang.org/x/sys/unix"

	"fcb/runner/config"
	"fcb/runner/sandbox/bwrap"
)

// script hands Codex's sandboxes to fcb, and an approved command's own to the real bubblewrap.
// It spares Codex two trials: whether /proc can be mounted, before every sandbox, once that has
// worked, and whether any sandbox starts, which it would only warn of and a canary finds out.
const script = `#!/bin/sh
case " $* " in
*" --sandbox-policy-cwd "*) exec %[1]s "$@";;
" --as-pid-1 --new-session "*" --proc /proc "*"/bin/true ") [ -e %[3]s ] || { %[2]s "$@" && { umask 77; true >%[3]s; true; } 2>/dev/null; }; exit;;
" --unshare-user --unshare-net --ro-bind / / /bin/true ") exit;;
esac
exec %[2]s "$@"
`

// Shim is the bwrap that an engine's Codexes find first.
//
// Codex passes over a bwrap that lies under a command's working directory, which
// the model chooses. So there are two copies, in folders whose only common parent
// is the root, which Codex exempts.
type Shim struct {
	dirs []string // those with a copy; the first also holds the setup

	mu     sync.Mutex        // guards the fields below
	files  map[string]string // what is installed, by path
	closed bool
	codex  string              // the program that it is installed for
	host   Host                // and the host
	hides  map[string][]string // by project directory; a removed project may still have a turn
}

// NewShim plans the shim of the engine with the given id. Where there is no
// bubblewrap, or no two places for it, it has no folders.
func NewShim(h Host, engine string) *Shim {
	s := &Shim{hides: make(map[string][]string)}
	if runtime.GOOS != "linux" {
		return s
	}
	_ = os.MkdirAll(h.Config.RunDir(), 0o700) // failing that, it is no place for a copy
	for _, dir := range shimPlaces(h.Config, engine) {
		taken := len(s.dirs) == 1 && TopFolder(s.dirs[0]) == TopFolder(dir)
		if !taken && !strings.Contains(dir, ":") && runsPrograms(filepath.Dir(dir)) {
			s.dirs = append(s.dirs, dir)
		}
		if len(s.dirs) == 2 {
			return s
		}
	}
	s.dirs = nil
	return s
}

// temporaryDirs lists the folders that any writable sandbox can write.
func temporaryDirs(cfg *config.Config) []string { return ResolveAll([]string{"/tmp", cfg.TempDir()}) }

// shimPlaces leaves the temporary directory out: Codex passes over a bwrap that commands can write.
func shimPlaces(cfg *config.Config, engine string) (dirs []string) {
	for _, parent := range []string{cfg.RunDir(), "/var/tmp", cfg.Getenv("XDG_RUNTIME_DIR"), "/dev/shm"} {
		if filepath.IsAbs(parent) && bwrap.Nearest(temporaryDirs(cfg), Resolve(parent)) == "" {
			dirs = append(dirs, filepath.Join(Resolve(parent), "fcb-bwrap-"+engine))
		}
	}
	return dirs
}

// RemoveShim removes what the shim of an engine has installed.
func RemoveShim(cfg *config.Config, engine string) error {
	var errs []error
	for _, dir := range shimPlaces(cfg, engine) {
		if _, err := os.Lstat(dir); err == nil {
			errs = append(errs, os.RemoveAll(dir))
		}
	}
	return errors.Join(errs...)
}

// TopFolder is the folder in the root that holds a path.
func TopFolder(path string) string {
	top, _, _ := strings.Cut(strings.TrimPrefix(path, "/"), "/")
	return "/" + top
}

func runsPrograms(dir string) bool {
	const noExec = 8 // ST_NOEXEC
	var fs unix.Statfs_t
	return unix.Access(dir, unix.W_OK|unix.X_OK) == nil && unix.Statfs(dir, &fs) == nil && fs.Flags&noExec == 0
}

// Dirs lists the folders that go first on Codex's PATH.
func (s *Shim) Dirs() []string { return s.dirs }

// Install makes sure that the shim is in place for a Codex program, whose
// package is in codexDirs. It is cheap when nothing has changed, and mends what a
// cleaner of temporary files has removed.
func (s *Shim) Install(ctx context.Context, h Host, codex string, codexDirs []string) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.closed {
		return os.ErrClosed
	}
	if s.codex == codex && s.host == h && s.intactLocked() {
		return nil
	}
	s.codex, s.host = "", h
	files, err := s.planLocked(ctx, codex, codexDirs)
	if err != nil {
		return err
	}
	for _, dir := range s.dirs {
		if err := makeOwnFolder(dir); err != nil {
			return err
		}
	}
	for path, content := range files {
		// Commands may be starting, so each file is replaced whole.
		if err := os.WriteFile(path+".new", []byte(content), 0o700); err != nil {
			return err
		}
		if err := os.Rename(path+".new", path); err != nil {
			return err
		}
	}
	s.codex, s.files = codex, files
	return nil
}

func (s *Shim) intactLocked() bool {
	for path, content := range s.files {
		if found, err := os.ReadFile(path); err != nil || string(found) != content {
			return false
		}
	}
	return !slices.ContainsFunc(s.dirs, func(dir string) bool { return !isOwnFolder(dir) })
}

func makeOwnFolder(dir string) error {
	err := os.Mkdir(dir, 0o700)
	switch {
	case !errors.Is(err, os.ErrExist):
		return err
	case !isOwnFolder(dir):
		return fmt.Errorf("%w, and is not this user's own", err)
	}
	return nil
}

func isOwnFolder(dir string) bool {
	info, err := os.Lstat(dir)
	return err == nil && info.IsDir() && info.Mode().Perm() == 0o700 && int(info.Sys().(*syscall.Stat_t).Uid) == os.Getuid()
}

// planLocked returns the shim's files, by path.
func (s *Shim) planLocked(ctx context.Context, codex string, codexDirs []string) (map[string]string, error) {
	if len(s.dirs) == 0 {
		return nil, nil
	}
	self, err := os.Executable()
	if err != nil {
		return nil, err
	}
	program := s.findBubblewrap(ctx, codexDirs)
	if program == "" {
		return nil, nil // Codex then has no sandbox, or one that a canary shows to need a profile
	}
	setup := bwrap.Setup{
		Program: program, Frozen: ResolveAll(slices.Concat(s.dirs, codexDirs, []string{self, program, codex})),
		Common: s.host.View(Access{Programs: codexDirs}), Projects: make(map[string][]string),
	}
	// Codex opens images with this view too. What keeps sessions apart there is that the paths cannot be guessed.
	inbound := Resolve(s.host.Config.InboundDir())
	setup.Common.Hidden = slices.DeleteFunc(setup.Common.Hidden, func(path string) bool { return path == inbound })
	setup.Common.Shown = append(setup.Common.Shown, inbound, filepath.Join(Resolve(s.host.CodexHome), "generated_images"))
	for _, project := range s.host.Config.SortedProjects() {
		dir := Resolve(project.Path)
		setup.Projects[dir] = append(setup.Projects[dir], ResolveAll(project.Hide)...)
	}
	maps.Copy(s.hides, setup.Projects)
	setup.Projects = s.hides
	encoded, err := json.Marshal(setup)
	files := map[string]string{filepath.Join(s.dirs[0], bwrap.SetupFile): string(encoded), filepath.Join(s.dirs[0], bwrap.EmptyFile): ""}
	for _, dir := range s.dirs {
		files[filepath.Join(dir, "bwrap")] = fmt.Sprintf(script,
			shellquote.Join(self, bwrap.Flag, s.dirs[0]), shellquote.Join(program), shellquote.Join(filepath.Join(dir, "proc-mounts")))
	}
	return files, err
}

// findBubblewrap prefers the system's, which is the one that AppArmor's rules
// name, unless it is too old for Codex or a command could have put it there.
func (s *Shim) findBubblewrap(ctx context.Context, codexDirs []string) string {
	writable := temporaryDirs(s.host.Config)
	for _, project := range s.host.Config.Projects {
		if dir := Resolve(project.Path); dir != "/" {
			writable = append(writable, dir)
		}
	}
	for _, dir := range filepath.SplitList(s.host.Config.Getenv("PATH")) {
		path, err := exec.LookPath(filepath.Join(dir, "bwrap"))
		if err != nil || !filepath.IsAbs(dir) || bwrap.Nearest(writable, Resolve(dir)) != "" || bwrap.Nearest(writable, Resolve(path)) != "" {
			continue
		}
		if help, _ := exec.CommandContext(ctx, path, "--help").Output(); strings.Contains(string(help), "--perms") {
			return path
		}
	}
	for _, dir := range codexDirs {
		if path, err := exec.LookPath(filepath.Join(dir, "bwrap")); err == nil {
			return path
		}
	}
	return ""
}

// Variable returns the variable that gives the shim a command's view.
func Variable(v View) (name, value string) {
	encoded, _ := json.Marshal(v) // lists of strings always encode
	return bwrap.ViewVariable, string(encoded)
}

// Marks returns paths for a permission profile to let commands read. They do not exist, but tell
// the shim how a view differs from the common one, even for a patch, which has no variables.
func (s *Shim) Marks(v, common View) []string {
	if len(s.dirs) == 0 {
		return nil
	}
	beyond := func(paths, common []string) []string {
		return slices.DeleteFunc(slices.Clone(paths), func(path string) bool { return slices.Contains(common, path) })
	}
	return bwrap.Marks(beyond(v.Hidden, common.Hidden), beyond(v.Shown, common.Shown))
}

// Close removes the shim.
func (s *Shim) Close() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.closed = true
	var errs []error
	for _, dir := range s.dirs {
		errs = append(errs, os.RemoveAll(dir))
	}
	return errors.Join(errs...)
}
