// Command gendoc writes fcb's shell completions to completions/ and its man
// pages to bin/man/. Run it from the repository's root.
package main

import (
	"errors"
	"fmt"
	"log"
	"os"
	"path/filepath"

	"github.com/spf13/cobra/doc"

	"fcb/cmd"
)

func main() {
	if err := generate("."); err != nil {
		log.Fatal(err)
	}
}

func generate(root string) error {
	completions, man := filepath.Join(root, "completions"), filepath.Join(root, "bin", "man")
	if err := errors.Join(os.MkdirAll(completions, 0o755), os.MkdirAll(man, 0o755)); err != nil {
		return err
	}
	for _, shell := range []string{"bash", "zsh", "fish"} {
		if err := writeCompletion(shell, filepath.Join(completions, "fcb."+shell)); err != nil {
			return fmt.Errorf("%s completion: %w", shell, err)
		}
	}
	fcb := cmd.NewRoot()
	fcb.DisableAutoGenTag = true
	return doc.GenManTree(fcb, &doc.GenManHeader{Section: "1", Source: "fcb", Manual: "fcb manual"}, man)
}

// writeCompletion saves what `fcb completion SHELL` prints.
func writeCompletion(shell, path string) error {
	file, err := os.Create(path)
	if err != nil {
		return err
	}
	fcb := cmd.NewRoot()
	fcb.SetArgs([]string{"completion", shell})
	fcb.SetOut(file)
	return errors.Join(fcb.Execute(), file.Close())
}
