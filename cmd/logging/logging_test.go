package logging_test

import (
	"errors"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"fcb/cmd/logging"
	"fcb/runner/config"
)

func TestLogIsPrivateMaskedAndRotated(t *testing.T) {
	const key = `sk-"quoted"-0123456789`
	t.Setenv("TEST_PROVIDER_KEY", key)
	cfg := config.Default(t.TempDir())
	cfg.Providers = map[string]*config.Provider{"p": {EnvKey: "TEST_PROVIDER_KEY"}}
	cfg.Log.MaxBytes = 1 << 20
	log, file := logging.New(cfg, io.Discard)
	defer file.Close()
	for range 3 {
		log.Info(strings.Repeat("x", 400<<10))
	}
	log.Debug("chatter")
	log.Warn("bad "+key, "error", errors.New("refused "+key))

	path := filepath.Join(cfg.Log.Dir, "fcb.log")
	data, err := os.ReadFile(path)
	if text := string(data); err != nil || strings.Count(text, "[secret]") != 2 || strings.Contains(text, "0123456789") || strings.Contains(text, "chatter") {
		t.Errorf("the log ends in %q, %v", text[max(0, len(text)-200):], err)
	}
	if files, _ := os.ReadDir(cfg.Log.Dir); len(files) != 2 {
		t.Errorf("files = %v", files)
	}
	for name, want := range map[string]os.FileMode{cfg.Log.Dir: 0o700, path: 0o600} {
		if info, _ := os.Stat(name); info.Mode().Perm() != want {
			t.Errorf("%s has mode %v", name, info.Mode())
		}
	}
}
