package apicompat

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"strings"

	"github.com/go-faster/jx"
)

// The types of tool that can stand as a function.
const (
	kindFunction = "function"
	kindCustom   = "custom"
	kindSearch   = "tool_search"
)

const (
	searchName    = "tool_search"
	maxNameLength = 64

	// Codex's top-level tools may come in this namespace, and are called without it.
	defaultNamespace = "functions"
)

// declaration is an entry of a list of tools, with the fields of every type.
type declaration struct {
	kind, name  string
	description text
	parameters  jx.Raw
	strict      bool
	format      jx.Raw
	members     []declaration
}

func decodeTools(d *decoder, top bool) (list []declaration) {
	for range d.array {
		if d.Next() == jx.String {
			list = append(list, declaration{kind: kindCustom, name: d.string()})
			continue
		}
		var t declaration
		t.decode(d, top)
		list = append(list, t)
	}
	return list
}

func (t *declaration) decode(d *decoder, top bool) {
	for key := range d.object {
		switch name := string(key); {
		case name == "type":
			t.kind = d.string()
		case name == "name":
			t.name = d.string()
		case name == "description":
			t.description = d.text()
		case name == "parameters":
			t.parameters = d.raw()
		case name == "strict":
			t.strict = d.bool()
		case name == "format":
			t.format = d.raw()
		case (name == "tools" || name == "children") && top:
			t.members = decodeTools(d, false)
		case name == "function" && top: // the Chat spelling, which hand-written requests slip into
			t.decode(d, false)
		default:
			d.skip()
		}
	}
}

// tool is a declaration under the name that the provider knows it by.
type tool struct {
	declaration
	namespace string
	about     text // the namespace's description, on its first member only
	flat      string
	list      int // which list declared it: 0 is the request's own
}

func (t *tool) String() string {
	switch {
	case t.kind == kindSearch:
		return "the built-in tool_search"
	case t.namespace != "":
		return fmt.Sprintf("the tool %q of namespace %q", t.name, t.namespace)
	default:
		return fmt.Sprintf("the top-level %s tool %q", t.kind, t.name)
	}
}

func flatten(list []declaration, n *notes) []*tool {
	tools := make([]*tool, 0, len(list))
	add := func(t *tool) {
		switch t.kind {
		case kindSearch:
			t.namespace, t.name = "", searchName
		case kindFunction, kindCustom:
		default:
			n.addf("dropped the tool of type %q, which a chat provider cannot run", t.kind)
			return
		}
		if t.namespace == defaultNamespace {
			t.namespace = ""
		}
		t.flat = flatName(t.namespace, t.name)
		tools = append(tools, t)
	}
	for _, decl := range list {
		if decl.kind != "namespace" {
			add(&tool{declaration: decl})
			continue
		}
		about := decl.description
		for _, member := range decl.members {
			add(&tool{declaration: member, namespace: decl.name, about: about})
			about = nil
		}
	}
	return tools
}

// flatName is the function name for a tool. One that has to be cut or cleaned
// ends in a hash of the original, so that it stays distinct.
func flatName(namespace, name string) string {
	if namespace != "" && namespace != defaultNamespace {
		name = namespace + "__" + name
	}
	clean := strings.Map(func(r rune) rune {
		if r == '-' || '0' <= r && r <= '9' || 'a' <= r && r <= 'z' || 'A' <= r && r <= 'Z' {
			return r
		}
		return '_'
	}, name)
	if clean == name && len(name) <= maxNameLength {
		return name
	}
	sum := sha256.Sum256([]byte(name))
	suffix := "_" + hex.EncodeToString(sum[:4])
	return clean[:min(len(clean), maxNameLength-len(suffix))] + suffix
}

const (
	customParameters = `{"type":"object","properties":{"input":{"type":"string","description":"The tool's raw input."}},"required":["input"]}`
	searchParameters = `{"type":"object","properties":{"query":{"type":"string"},"limit":{"type":"integer"}},"required":["query"]}`
)

func (t *tool) schema() jx.Raw {
	switch {
	case t.kind == kindCustom:
		return jx.Raw(customParameters)
	case t.kind == kindSearch && t.parameters == nil:
		return jx.Raw(searchParameters)
	default:
		return objectSchema(t.parameters)
	}
}

// paragraphs returns the function's description.
func (t *tool) paragraphs() (paragraphs []text) {
	if len(t.description) > 0 {
		paragraphs = append(paragraphs, t.description)
	}
	if t.kind == kindCustom {
		paragraphs = append(paragraphs, text("Here this tool is a function: pass its raw input as the string `input`."))
		format := fieldsOf(t.format)
		if grammar := inspect(format.get("definition")).text(); len(grammar) > 0 {
			syntax := inspect(format.get("syntax")).string()
			paragraphs = append(paragraphs, escape("That string must follow this "+syntax+" grammar:"), grammar)
		}
	}
	if len(t.about) > 0 {
		paragraphs = append(paragraphs, escape("About the "+t.namespace+" tools:"), t.about)
	}
	return paragraphs
}

func (t *tool) write(w *writer, d Dialect) {
	w.next()
	w.str(`{"type":"function","function":{"name":`, t.flat)
	if paragraphs := t.paragraphs(); len(paragraphs) > 0 {
		w.texts(`,"description":`, paragraphs...)
	}
	schema := t.schema()
	if d.refuses(looseSchemas) || d.refuses(richSchemas) {
		schema = plainSchema{basic: d.refuses(richSchemas)}.root(schema)
	}
	w.raw(`,"parameters":`, schema)
	if t.strict && !d.refuses("strict") && !d.refuses(richSchemas) {
		w.lit(`,"strict":true`)
	}
	w.lit(`}}`)
}
