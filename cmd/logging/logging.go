// Package logging sets up serve's log.
package logging

import (
	"io"
	"log/slog"
	"os"
	"path/filepath"
	"runtime"

	"golang.org/x/term"
	"gopkg.in/natefinch/lumberjack.v2"

	"fcb/runner/config"
	"fcb/runner/secret"
)

// New returns a logger that masks known secrets and writes to stderr and to a
// rotating file, which the caller closes.
func New(cfg *config.Config, stderr io.Writer) (*slog.Logger, io.Closer) {
	_ = os.MkdirAll(cfg.Log.Dir, 0o700) // the rotator would make it 0755; without it, stderr is still there
	file := &lumberjack.Logger{
		Filename:   filepath.Join(cfg.Log.Dir, "fcb.log"),
		MaxSize:    int(max(1, cfg.Log.MaxBytes>>20)),
		MaxBackups: max(1, cfg.Log.MaxFiles),
	}
	masker := secret.NewMasker(cfg.Secrets())
	options := &slog.HandlerOptions{ReplaceAttr: func(_ []string, attr slog.Attr) slog.Attr {
		if text := attr.Value.String(); masker.In(text) {
			attr.Value = slog.StringValue(masker.Mask(text))
		}
		return attr
	}}
	if cfg.Debug {
		options.Level = slog.LevelDebug
	}
	handlers := []slog.Handler{slog.NewJSONHandler(file, options)}
	// launchd sends stderr to a file that nothing rotates, whereas systemd has its journal.
	if runtime.GOOS != "darwin" || term.IsTerminal(int(os.Stderr.Fd())) {
		handlers = append(handlers, slog.NewTextHandler(stderr, options))
	}
	return slog.New(slog.NewMultiHandler(handlers...)), file
}
