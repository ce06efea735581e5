package codex

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"time"

	"fcb/runner/codex/child"
)

// The range of versions that fcb is tested with.
const (
	OldestVersion = "0.159.2"
	NewestVersion = "0.177.4"
)

// Binary is an installed Codex.
type Binary struct {
	Path     string
	Launcher string   // what the user names it by, which may be a link or npm's script
	Env      []string // what that launcher would have set
}

// Stamp changes when the program is replaced. npm gives every file the same old
// date, so the size stands in for the version.
func (b Binary) Stamp() (string, error) {
	info, err := os.Stat(b.Path)
	if err != nil {
		return "", b.NotWorking(err)
	}
	return fmt.Sprint(b.Path, " ", info.Size(), " ", info.ModTime().UnixNano()), nil
}

// Dirs lists the folders that may hold the program's helpers, such as its own bubblewrap.
func (b Binary) Dirs() []string {
	path, err := filepath.EvalSymlinks(b.Path)
	if err != nil {
		return nil
	}
	var dirs []string
	for _, dir := range []string{"codex-resources", "../codex-resources", "../codex-path"} {
		dirs = append(dirs, filepath.Join(filepath.Dir(path), dir))
	}
	return dirs
}

// NotWorking puts a failure to run the program into words, with the remedy.
func (b Binary) NotWorking(err error) error { return notWorking(b.Path, err) }

// Find locates Codex by name or path. Behind npm's launcher it finds the native
// program, which saves a Node process of 40 MiB and takes signals itself.
func Find(name string) (Binary, error) {
	path, err := exec.LookPath(name)
	if err != nil {
		return Binary{}, notWorking(name, err)
	}
	launcher, err := filepath.EvalSymlinks(path)
	if err != nil || filepath.Base(launcher) != "codex.js" {
		return Binary{Path: path, Launcher: path}, nil
	}
	root := filepath.Dir(filepath.Dir(launcher))
	platform := "codex-" + runtime.GOOS + "-" + cmp.Or(map[string]string{"amd64": "x64"}[runtime.GOARCH], runtime.GOARCH)
	for _, pkg := range []string{filepath.Join(root, "node_modules", "@openai", platform), filepath.Join(root, "..", platform)} {
		if native, _ := filepath.Glob(filepath.Join(pkg, "vendor", "*", "bin", "codex")); len(native) == 1 {
			return Binary{Path: native[0], Launcher: path, Env: []string{"CODEX_MANAGED_BY_NPM=1", "CODEX_MANAGED_PACKAGE_ROOT=" + root}}, nil
		}
	}
	return Binary{Path: path, Launcher: path}, nil
}

// Version asks the program for its version.
func (b Binary) Version(ctx context.Context) (string, error) {
	out, err := b.output(ctx, nil, "--version")
	if err != nil {
		return "", err
	}
	version, ok := strings.CutPrefix(strings.TrimSpace(string(out)), "codex-cli ")
	if !ok {
		return "", notWorking(b.Path, fmt.Errorf("--version printed %.80q", out))
	}
	return version, nil
}

func (b Binary) output(ctx context.Context, env []string, args ...string) ([]byte, error) {
	const patience = 30 * time.Second
	running, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	var stderr child.Tail
	cmd := exec.CommandContext(running, b.Path, args...)
	cmd.Env, cmd.Stderr, cmd.WaitDelay = env, &stderr, time.Second
	out, err := cmd.Output()
	switch {
	case err == nil:
		return out, nil
	case ctx.Err() != nil: // nothing is wrong with Codex
		return nil, ctx.Err()
	case running.Err() != nil:
		err = fmt.Errorf("no answer in %v", patience)
	}
	return nil, notWorking(b.Path, fmt.Errorf("%s: %w: %s", strings.Join(args, " "), err, &stderr))
}

// CompareVersions orders two versions by their three numbers.
func CompareVersions(a, b string) int {
	parse := func(s string) []int {
		v := make([]int, 3)
		_, _ = fmt.Sscanf(s, "%d.%d.%d", &v[0], &v[1], &v[2]) // what does not parse counts as 0
		return v
	}
	return slices.Compare(parse(a), parse(b))
}

func notWorking(path string, err error) error {
	return fmt.Errorf("cannot run Codex (%s): %w; install it with `npm install -g @openai/codex@%s`, or set codexPath in bridge.json",
		path, err, NewestVersion)
}
