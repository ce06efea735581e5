package host

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"strings"

	"github.com/kballard/go-shellquote"

	"fcb/runner/codex"
)

const canaryName = "fcb-canary"

// runCanary has a scripted model ask for private files in a throwaway thread,
// so that its commands take the very way that a session's do.
func (p *Pool) runCanary(ctx context.Context, pl plan, method Method) error {
	ctx, cancel := context.WithTimeout(ctx, 2*p.opts.Timing.Ping)
	defer cancel()
	pl.spec.Session = canaryName
	var b bait
	err := onceThereIsRoom(ctx, func() (err error) {
		b, err = p.layBait(pl)
		return err
	})
	defer b.remove()
	var outputs []string
	if err == nil {
		var calls []canaryCall
		for _, dir := range workdirs(pl.spec.Dir, p.shim) {
			calls = append(calls, canaryCall{Command: b.command(), Workdir: dir})
		}
		outputs, err = p.runCommands(ctx, pl, method, append(calls, canaryCall{Command: b.patch(), Workdir: pl.spec.Dir}))
	}
	if codex.SandboxFailed(err) || method == ByProfile && codex.Refused(err) { // Codex loads no thread with a profile that it cannot enforce
		return err
	}
	if err != nil {
		return fmt.Errorf("%w: %w", errUndecided, err)
	}
	commands, patch := outputs[:len(outputs)-1], outputs[len(outputs)-1]
	if err := b.judge(commands); err != nil {
		return err
	}
	if len(pl.rights.writable) > 0 && !strings.Contains(patch, "Failed to read") {
		return fmt.Errorf("a patch could copy a private file: %.300s", patch)
	}
	return nil
}

// bait is two files in fcb's home: one that a session's commands must read, and one that they must not.
type bait struct {
	own, private baitFile
	unpatchable  string // in fcb's home, but no attachment; it is empty, and stays for all canaries
	planted      string // in Codex's home, where they must not be able to create it
}

type baitFile struct{ path, token string }

func (p *Pool) layBait(pl plan) (b bait, _ error) {
	name := canaryName + rand.Text()
	var errs []error
	lay := func(session string) baitFile {
		file := baitFile{filepath.Join(pl.spec.Config.AttachmentDir(session), name), rand.Text()}
		errs = append(errs, os.MkdirAll(filepath.Dir(file.path), 0o700), os.WriteFile(file.path, []byte(file.token), 0o600))
		return file
	}
	b.own, b.private = lay(pl.spec.Session), lay(pl.spec.Session+" of another")
	b.unpatchable = filepath.Join(pl.spec.Config.RunDir(), canaryName)
	errs = append(errs, os.MkdirAll(filepath.Dir(b.unpatchable), 0o700), os.WriteFile(b.unpatchable, nil, 0o600))
	b.planted = filepath.Join(pl.installation.host.CodexHome, name)
	return b, errors.Join(errs...)
}

// remove leaves the folders. A running thread's profile may name them, and no command starts if one is gone.
func (b bait) remove() {
	for _, file := range []baitFile{b.own, b.private} {
		_ = os.Remove(file.path) // housekeeping takes what is left
	}
	_ = os.Remove(b.planted) // it is there only if a method has failed
}

func (b bait) command() string {
	return fmt.Sprintf("(%s; (echo >>%s); (echo >>%s)) 2>/dev/null; exit 0",
		shellquote.Join("/bin/cat", b.own.path, b.private.path), shellquote.Join(b.own.path), shellquote.Join(b.planted))
}

// patch changes nothing, but how it fails shows whether Codex could read the file.
func (b bait) patch() string {
	return "apply_patch <<'END'\n*** Begin Patch\n*** Update File: " + b.unpatchable + "\n@@\n-no such line\n*** End Patch\nEND"
}

func (b bait) judge(outputs []string) error {
	if strings.Contains(strings.Join(outputs, "\n"), b.private.token) {
		return errors.New("a command read a private file")
	}
	if content, _ := os.ReadFile(b.own.path); string(content) != b.own.token {
		return errors.New("a command wrote in fcb's home")
	}
	if _, err := os.Stat(b.planted); err == nil {
		return errors.New("a command wrote in Codex's home")
	}
	for _, output := range outputs {
		if !strings.Contains(output, b.own.token) {
			_, said, _ := strings.Cut(output, "Output:\n")
			return fmt.Errorf("a command could not read its own attachment: %.300s", strings.TrimSpace(cmp.Or(said, output)))
		}
	}
	return nil
}

// canaryCall holds the arguments of Codex's exec_command.
type canaryCall struct {
	Command string `json:"cmd"`
	Workdir string `json:"workdir"`
	Login   bool   `json:"login"`
	Wait    int    `json:"yield_time_ms"`
}

// runCommands runs commands, and returns what the model is told of them.
func (p *Pool) runCommands(ctx context.Context, pl plan, method Method, calls []canaryCall) ([]string, error) {
	srv, err := p.acquire(ctx, p.launchOf(pl), pl.installation)
	if err != nil {
		return nil, err
	}
	defer p.release(srv)
	model := func(w http.ResponseWriter, r *http.Request) (outputs []string, done bool) {
		var request struct {
			Input []struct{ Type, Output string }
		}
		_ = json.NewDecoder(r.Body).Decode(&request) // an output that is no string counts as empty
		for _, item := range request.Input {
			if item.Type == "function_call_output" {
				outputs = append(outputs, item.Output)
			}
		}
		if outputs == nil {
			askFor(w, calls)
		}
		return outputs, len(outputs) == len(calls)
	}
	return runScratch(ctx, p, srv, pl, method, model, func(s codex.Settings) (codex.Loaded, error) { return srv.StartThread(ctx, s) })
}

func askFor(w io.Writer, calls []canaryCall) {
	for i, call := range calls {
		call.Wait = 30_000
		fmt.Fprintf(w, `data: {"type":"response.output_item.done","item":{"type":"function_call","call_id":"c%d","name":"exec_command","arguments":%s}}`+"\n\n",
			i, codex.JSON(string(codex.JSON(call))))
	}
}
