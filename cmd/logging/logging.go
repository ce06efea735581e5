// Package logging sets up serve's log.
package logging

import (
	"io"
	"log/slog"
	"os"
	"path/filepath"
	"runtime"
	"sync"

	"golang.org/x/term"
	"gopkg.in/natefinch/lumberjack.v2"

	"fcb/runner/config"
	"fcb/runner/secret"
)

// Output is where a log goes, and what is kept out of it.
type Output struct {
	masker *secret.Masker
	level  slog.LevelVar

	mu       sync.Mutex // guards the fields below
	settings config.Log
	file     *lumberjack.Logger
}

// Configure follows a configuration. Secrets that were masked stay so.
func (o *Output) Configure(cfg *config.Config) {
	o.masker.Add(cfg.Secrets())
	level := slog.LevelInfo
	if cfg.Debug {
		level = slog.LevelDebug
	}
	o.level.Set(level)

	o.mu.Lock()
	defer o.mu.Unlock()
	if cfg.Log == o.settings {
		return
	}
	_ = o.file.Close()                  // each line has been written
	_ = os.MkdirAll(cfg.Log.Dir, 0o700) // the rotator would make it 0755; without it, stderr is still there
	o.settings, o.file = cfg.Log, &lumberjack.Logger{
		Filename:   filepath.Join(cfg.Log.Dir, "fcb.log"),
		MaxSize:    int(max(1, cfg.Log.MaxBytes>>20)),
		MaxBackups: max(1, cfg.Log.MaxFiles),
	}
}

func (o *Output) Write(line []byte) (int, error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.file.Write(line)
}

// Close closes the file.
func (o *Output) Close() error {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.file.Close()
}

// New returns a logger that masks known secrets and writes to stderr and to a
// rotating file, which the caller closes.
func New(cfg *config.Config, stderr io.Writer) (*slog.Logger, *Output) {
	masker := secret.NewMasker(nil)
	out := &Output{masker: masker, file: new(lumberjack.Logger)}
	out.Configure(cfg)
	options := &slog.HandlerOptions{Level: &out.level, ReplaceAttr: func(_ []string, attr slog.Attr) slog.Attr {
		if text := attr.Value.String(); masker.In(text) {
			attr.Value = slog.StringValue(masker.Mask(text))
		}
		return attr
	}}
	handlers := []slog.Handler{slog.NewJSONHandler(out, options)}
	// launchd sends stderr to a file that nothing rotates, whereas systemd has its journal.
	if runtime.GOOS != "darwin" || term.IsTerminal(int(os.Stderr.Fd())) {
		handlers = append(handlers, slog.NewTextHandler(stderr, options))
	}
	return slog.New(slog.NewMultiHandler(handlers...)), out
}
