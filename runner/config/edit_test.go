package config

import (
	"context"
	"errors"
	"flag"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

func TestExtendedKeepsWhatWasTyped(t *testing.T) {
	const added = "\n    \"b\": {\n      \"path\": \"/b\"\n    }\n  }"
	for before, after := range map[string]string{
		"":                   "{\n  \"projects\": {" + added + "\n}\n",
		`{"projects": null}`: `{"projects": {` + added + "}\n",
		"// mine\n{\"x\":1.0, \"projects\": {\"a\": {\"path\": \"/a\"} // note\n}}\n": "// mine\n{\"x\":1.0, \"projects\": {\"a\": {\"path\": \"/a\"}, // note" + added + "}\n",
		`{"projects": {"a": {"path": "/a"}, /* end */ },}`:                            `{"projects": {"a": {"path": "/a"}, /* end */` + added + ",}\n",
	} {
		c := Default(newHome(t, map[string]string{"bridge.json": before}))
		got, err := c.Extended(Setting{[]string{"projects", "b"}, map[string]string{"path": "/b"}})
		if err != nil {
			t.Errorf("%s: %v", before, err)
		}
		same(t, got, after)
	}
}

func TestSettingKeepsWhatWasTyped(t *testing.T) {
	file := func(keys string) string { return `{"projects": {"a": {"path": "/a"` + keys + "}}}\n" }
	for before, after := range map[string]string{
		`, "codex": {/* why */ "model": "old" /* note */, "x": 1.0}`: `, "codex": {/* why */ "model": "new" /* note */, "x": 1.0}`,
		`, "codex": null`: ", \"codex\": {\n        \"model\": \"new\"\n      }",
		" // mine\n":      ", // mine\n      \"codex\": {\n        \"model\": \"new\"\n      }\n    ",
	} {
		c := Default(newHome(t, map[string]string{"bridge.json": file(before)}))
		got, err := c.Extended(Setting{[]string{"projects", "a", "codex", "model"}, "new"})
		if err != nil {
			t.Errorf("%s: %v", before, err)
		}
		same(t, got, file(after))
	}
}

func TestListingKeepsWhatWasTyped(t *testing.T) {
	file := func(keys string) string {
		return `{"projects": {"b": {"path": "/b"}, "c": {"path": "/c"}, "a": {"path": "/a", "feishu": {"appId": "1", "appSecretPath": "s"` + keys + "}}}}\n"
	}
	for before, after := range map[string]string{
		" // mine\n":                           ", // mine\n        \"projects\": [\"c\"]\n      ",
		`, "projects": null`:                   `, "projects": ["c"]`,
		`, "projects": [/* none */]`:           `, "projects": ["c"/* none */]`,
		`, "projects": ["b",]`:                 `, "projects": ["b", "c"]`,
		", \"projects\": [\n  \"b\" // why\n]": ", \"projects\": [\n  \"b\", // why\n  \"c\"\n]",
	} {
		c := Default(newHome(t, map[string]string{"bridge.json": file(before)}))
		got, err := c.Extended(Listing{Bot: "a", Project: "c"})
		if err != nil {
			t.Errorf("%s: %v", before, err)
		}
		same(t, got, file(after))
	}
}

func TestExtendedRefusesAnInvalidResult(t *testing.T) {
	c := Default(newHome(t, map[string]string{"bridge.json": `{"projects": {"a": {"path": "/a"}}}`}))
	if _, err := c.Extended(Setting{[]string{"projects", "a"}, map[string]string{"path": "/b"}}); err == nil || !strings.Contains(err.Error(), "projects.a is there already") {
		t.Errorf("got %v", err)
	}
}

func TestAFailedStreamLeavesTheFileAsItWas(t *testing.T) {
	home := newHome(t, map[string]string{"file": "old"})
	err := StreamPrivate(home+"/file", func(w io.Writer) error {
		_, _ = io.WriteString(w, "half")
		return context.Canceled
	})
	files, _ := filepath.Glob(home + "/file*")
	if text, _ := ReadText(home + "/file"); !errors.Is(err, context.Canceled) || text != "old" || len(files) != 1 {
		t.Errorf("%v, leaving %q in %v", err, text, files)
	}
}

func TestSaveVariablesOverwritesNothing(t *testing.T) {
	c := Default(newHome(t, map[string]string{"linked": "# mine\nA=1\nEMPTY=", ".env": "B=2"}))
	if err := os.Symlink("linked", c.EnvFile()); err != nil {
		t.Fatal(err)
	}
	added, err := c.SaveVariables(map[string]string{"A": "x", "B": "x", "C": "a #$B", "EMPTY": "e"})
	if err != nil {
		t.Fatal(err)
	}
	same(t, added, []string{"C", "EMPTY"})
	text, _ := ReadText(c.Home + "/linked")
	same(t, text, "# mine\nA=1\nEMPTY=\nC='a #$B'\nEMPTY=e\n")
}

func TestEnvLinesReadBackInAFile(t *testing.T) {
	if err := flag.Set("rapid.seed", "1"); err != nil {
		t.Fatal(err)
	}
	rapid.Check(t, func(t *rapid.T) {
		value := rapid.StringOfN(rapid.RuneFrom([]rune("aB1 #$'\"\\\n=é")), 1, 8, -1).Draw(t, "value")
		line, ok := envLine("K", value)
		if !ok {
			return
		}
		got, _ := parseEnv("A=1\n" + line + "Z='2'\n")
		if got["K"] != value || got["Z"] != "2" || len(got) != 3 {
			t.Fatalf("%q reads back as %q", line, got)
		}
	})
}
