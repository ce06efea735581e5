package config

import (
	"encoding/json"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
)

const docsDir = "../../docs/"

func readDoc(t *testing.T, path string) string {
	t.Helper()
	text, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

// An example is a jsonc block, or a json block that names one of the top-level objects.
func TestExamplesInTheDocsLoad(t *testing.T) {
	pages, _ := filepath.Glob(docsDir + "*.md")
	top, _ := filepath.Glob(docsDir + "../*.md")
	blocks := regexp.MustCompile("(?ms)^ *```(jsonc?)\n(.*?)^ *```")
	sections := regexp.MustCompile(`"(projects|providers|codexDefaults|hard|backup|journal)"\s*:`)
	examples := 0
	for _, page := range append(pages, top...) {
		for _, block := range blocks.FindAllStringSubmatch(readDoc(t, page), -1) {
			if block[1] == "json" && !sections.MatchString(block[2]) {
				continue
			}
			examples++
			c := Default("/h")
			if err := c.Parse(block[2]); err != nil || len(c.Warnings) > 0 {
				t.Errorf("%s:\n%s\nerror: %v\nwarnings: %q", page, block[2], err, c.Warnings)
			}
		}
	}
	if examples == 0 {
		t.Error("found no example")
	}
}

type schema struct {
	Ref         string            `json:"$ref"`
	Properties  map[string]schema `json:"properties"`
	Additional  json.RawMessage   `json:"additionalProperties"`
	Definitions map[string]schema `json:"definitions"`
	Enum        []string          `json:"enum"`
}

// walk visits every key. A member that the user names is called "x".
func (s schema) walk(root schema, path []string, visit func(path []string, s schema)) {
	if s.Ref != "" {
		s = root.Definitions[filepath.Base(s.Ref)]
	}
	visit(path, s)
	for name, property := range s.Properties {
		property.walk(root, append(slices.Clip(path), name), visit)
	}
	var member schema
	if json.Unmarshal(s.Additional, &member) == nil && member.Properties != nil {
		member.walk(root, append(slices.Clip(path), "x"), visit)
	}
}

// probe decodes a file that has nothing but a value at path.
func probe(t *testing.T, path []string, value string) *decoder {
	t.Helper()
	for _, name := range slices.Backward(path) {
		value = `{"` + name + `": ` + value + `}`
	}
	d, err := Default("/h").decode(value)
	if err != nil {
		t.Fatal(err)
	}
	return d
}

func TestSchemaAndManualMatchTheDecoder(t *testing.T) {
	var root schema
	if err := json.Unmarshal([]byte(readDoc(t, docsDir+"bridge.schema.json")), &root); err != nil {
		t.Fatal(err)
	}
	delete(root.Properties, "$schema")
	manual := readDoc(t, docsDir+"configuration.md")
	root.walk(root, nil, func(path []string, s schema) {
		key := strings.Join(path, ".")
		if s.Properties != nil {
			objects := probe(t, path, "{}").objects
			read := objects[slices.IndexFunc(objects, func(o *object) bool { return o.key == key })].known
			same(t, slices.Sorted(maps.Keys(s.Properties)), slices.Sorted(slices.Values(read)))
		}
		if s.Enum != nil {
			want := key + ` is "?"; use one of "` + strings.Join(s.Enum, `", "`) + `"`
			if errs := probe(t, path, `"?"`).errs; !slices.ContainsFunc(errs, func(err error) bool { return strings.HasSuffix(err.Error(), want) }) {
				t.Errorf("got %v, want %s", errs, want)
			}
		}
		for name := range s.Properties {
			if !regexp.MustCompile("[`.]" + name + "[`.]").MatchString(manual) {
				t.Errorf("configuration.md does not describe %s.%s", key, name)
			}
		}
	})
}
