package service

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/kballard/go-shellquote"

	"fcb/runner/config"
)

const (
	unitName      = "codes-feishu-bridge.service"
	codexUnitName = "codes-feishu-bridge-codex.service"
	unitMark      = "# Written by `fcb setup-service`."
)

const unitFormat = unitMark + ` Keys belong in bridge.env, in fcb's home.
[Unit]
Description=fcb: Codex in Feishu
After=network.target ` + codexUnitName + `
Wants=` + codexUnitName + `
StartLimitIntervalSec=0

[Service]
Type=exec
ExecStart=%s
ExecReload=%s
%sRestart=always
RestartSec=5
# fcb alone gets SIGTERM: it tells running chats, then stops Codex.
# After a crash Codex is left running, for the next fcb to adopt.
KillMode=process
TimeoutStopSec=%.0f
# A command that runs out of memory does not take the bots with it.
OOMPolicy=continue

[Install]
WantedBy=default.target
`

// codexUnitFormat stands in for an ExecStopPost, which runs after a crash too, and
// does not run for a stop that comes while the service waits to be restarted.
const codexUnitFormat = unitMark + ` It stops when ` + unitName + ` has stopped for good.
[Unit]
Description=fcb: end what the service leaves
StopWhenUnneeded=yes

[Service]
Type=oneshot
RemainAfterExit=yes
%sExecStop=-%s
ExecStop=-systemctl --user kill --signal=SIGKILL ` + unitName + `
`

type systemd struct{}

func (systemd) path(userHome string) string {
	return filepath.Join(userHome, ".config", "systemd", "user", unitName)
}

func (systemd) Render(spec Spec) (string, error) {
	reload := []string{spec.Command[0], "reload"}
	return fmt.Sprintf(unitFormat, commandLine(spec.Command), commandLine(reload), environmentLines(spec), stopTimeout.Seconds()), nil
}

func renderCodexUnit(spec Spec) string {
	return fmt.Sprintf(codexUnitFormat, environmentLines(spec), commandLine([]string{spec.Command[0], "serve", "--end-codex"}))
}

func codexUnitPath(unitPath string) string {
	return filepath.Join(filepath.Dir(unitPath), codexUnitName)
}

func commandLine(command []string) string {
	// systemd has no way to spell these in a program's path, only in its arguments.
	if program := command[0]; strings.ContainsAny(program, "$'") || strconv.Quote(program) != `"`+program+`"` {
		command = append([]string{"/bin/sh", "-c", `exec "$0" "$@"`}, command...)
	}
	words := make([]string, len(command))
	for i, word := range command {
		words[i] = quoteUnit(strings.ReplaceAll(word, "$", "$$"))
	}
	return strings.Join(words, " ")
}

func environmentLines(spec Spec) string {
	var lines strings.Builder
	for _, name := range slices.Sorted(maps.Keys(spec.Env)) {
		fmt.Fprintf(&lines, "Environment=%s\n", quoteUnit(name+"="+spec.Env[name]))
	}
	return lines.String()
}

// quoteUnit makes text one word of a unit file, whose escapes are C's, as Go's are.
func quoteUnit(text string) string { return strconv.Quote(strings.ReplaceAll(text, "%", "%%")) }

func (systemd) parse(unit, userHome string) (previous, error) {
	old := previous{ours: strings.HasPrefix(unit, unitMark), env: map[string]string{}}
	specifiers := strings.NewReplacer("%%", "%", "%h", userHome)
	for line := range strings.Lines(strings.ReplaceAll(unit, "\\\n", " ")) {
		key, value, _ := strings.Cut(line, "=")
		value = strings.TrimSpace(value)
		switch strings.TrimSpace(key) {
		case "WorkingDirectory":
			old.dir = specifiers.Replace(strings.TrimPrefix(value, "-"))
			if old.dir == "~" {
				old.dir = userHome
			}
		case "Environment":
			entries, err := shellquote.Split(value)
			if err != nil {
				return old, err
			}
			for _, entry := range entries {
				name, value, _ := strings.Cut(entry, "=")
				old.env[name] = specifiers.Replace(value)
			}
		}
	}
	return old, nil
}

func systemctl(ctx context.Context, args ...string) error {
	command := exec.CommandContext(ctx, "systemctl", append([]string{"--user"}, args...)...)
	// After su or sudo this is unset, although the user's manager may well run.
	command.Env = append(os.Environ(), "XDG_RUNTIME_DIR="+cmp.Or(os.Getenv("XDG_RUNTIME_DIR"), fmt.Sprint("/run/user/", os.Getuid())))
	_, err := run(command)
	return err
}

func (systemd) prepare(ctx context.Context) error {
	if _, err := exec.LookPath("systemctl"); err != nil {
		return noManager(err)
	}
	if err := systemctl(ctx, "show-environment"); err != nil {
		return fmt.Errorf("%w. If this machine does run systemd, run `%s` and try again", noManager(err), lingerCommand())
	}
	return nil
}

func lingerCommand() string {
	return "sudo loginctl enable-linger " + cmp.Or(os.Getenv("USER"), strconv.Itoa(os.Getuid()))
}

func (systemd) register(ctx context.Context, path string, spec Spec, out io.Writer) error {
	if _, err := os.Stat(path + ".d"); err == nil {
		fmt.Fprintf(out, "Warning: the files in %s.d still override this unit; remove those meant for another program\n", path)
	}
	if err := linger(ctx); err != nil {
		fmt.Fprintf(out, "Warning: the service will stop when you log out (%v); run `%s`\n", err, lingerCommand())
	}
	if err := config.WritePrivate(codexUnitPath(path), renderCodexUnit(spec)); err != nil {
		return err
	}
	for _, args := range [][]string{{"daemon-reload"}, {"enable", unitName}} {
		if err := systemctl(ctx, args...); err != nil {
			return err
		}
	}
	return nil
}

func (systemd) start(ctx context.Context, _ string) error { return systemctl(ctx, "restart", unitName) }

// keep starts what the running unit wants.
func (systemd) keep(ctx context.Context) error { return systemctl(ctx, "start", unitName) }

func (systemd) stopHint() string { return "systemctl --user restart " + unitName }

// linger makes the user's services start at boot and outlive a login.
func linger(ctx context.Context) error {
	user := strconv.Itoa(os.Getuid())
	if state, _ := run(exec.CommandContext(ctx, "loginctl", "show-user", user, "--property=Linger")); state == "Linger=yes" {
		return nil
	}
	_, err := run(exec.CommandContext(ctx, "loginctl", "--no-ask-password", "enable-linger", user))
	return err
}

func (systemd) running(ctx context.Context) bool { return systemctl(ctx, "is-active", unitName) == nil }

func (systemd) remove(ctx context.Context, path string) error {
	if err := systemctl(ctx, "disable", "--now", unitName); err != nil {
		return err
	}
	_ = systemctl(ctx, "stop", codexUnitName) // before its file goes; an earlier fcb has written none
	// disable has removed the unit already if it was a link.
	if err := errors.Join(os.RemoveAll(path), os.RemoveAll(codexUnitPath(path))); err != nil {
		return err
	}
	return systemctl(ctx, "daemon-reload")
}

func (systemd) logHint(Spec) string { return "journalctl --user -u " + unitName }
