package cmd_test

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/kballard/go-shellquote"
	"github.com/spf13/pflag"

	"fcb/cmd"
)

// checkInvocations finds each "fcb ..." in a shell script, and checks its command and flags.
func checkInvocations(t *testing.T, source, script string) (found int) {
	t.Helper()
	invocation := regexp.MustCompile(`(?m)(?:^\s*|\| |\$ )(?:[A-Z_]+=\S+ )*fcb ((?:"[^"]*"|'[^']*'|[^\n#|<>&\\])*)`)
	for _, match := range invocation.FindAllStringSubmatch(script, -1) {
		found++
		args, err := shellquote.Split(match[1])
		if err != nil {
			t.Errorf("%s: %s: %v", source, match[0], err)
			continue
		}
		command, rest, err := cmd.NewRoot().Find(args)
		if err == nil {
			command.InitDefaultHelpFlag()
			command.InitDefaultVersionFlag()
			err = command.ParseFlags(rest)
		}
		if err != nil {
			t.Errorf("%s: %s: %v", source, match[0], err)
		}
	}
	return found
}

func TestEveryHelpHasAnExampleThatParses(t *testing.T) {
	root := cmd.NewRoot()
	for _, command := range append(root.Commands(), root) {
		if checkInvocations(t, command.CommandPath(), command.Example) == 0 || command.Short == "" {
			t.Errorf("%s --help lacks a summary or an example", command.CommandPath())
		}
	}
}

func TestManualMatchesTheCommandLine(t *testing.T) {
	pages, _ := filepath.Glob("../docs/*.md")
	top, _ := filepath.Glob("../*.md")
	scripts := regexp.MustCompile("(?ms)^ *```sh\n(.*?)^ *```")
	texts := map[string]string{}
	for _, page := range append(pages, top...) {
		text, err := os.ReadFile(page)
		if err != nil {
			t.Fatal(err)
		}
		texts[filepath.Base(page)] = string(text)
		for _, script := range scripts.FindAllStringSubmatch(string(text), -1) {
			checkInvocations(t, page, script[1])
		}
	}
	for _, command := range cmd.NewRoot().Commands() {
		_, section, ok := strings.Cut(texts["cli.md"], "\n## "+command.CommandPath()+"\n")
		section, _, _ = strings.Cut(section, "\n## ")
		if !ok {
			t.Errorf("cli.md has no section on %s", command.CommandPath())
		}
		command.Flags().VisitAll(func(flag *pflag.Flag) {
			if !flag.Hidden && !strings.Contains(section, "--"+flag.Name) {
				t.Errorf("cli.md does not describe %s --%s", command.CommandPath(), flag.Name)
			}
		})
	}
}
