package apicompat

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/go-faster/jx"
)

// registry holds a request's tools, and drives the translation in both directions.
type registry struct {
	list   []*tool // in order of first declaration
	byFlat map[string]*tool
	called map[string]*tool // the members of namespaces that the history calls
}

func newRegistry() *registry {
	return &registry{byFlat: map[string]*tool{}, called: map[string]*tool{}}
}

// remember notes an earlier call. A model may imitate it, and Codex runs a
// deferred tool that nothing has declared.
func (r *registry) remember(flat string, call item) {
	if call.namespace == "" || call.namespace == defaultNamespace || r.called[flat] != nil {
		return
	}
	t := &tool{declaration: declaration{kind: kindFunction, name: call.name}, namespace: call.namespace}
	if string(call.kind) == "custom_tool_call" {
		t.kind = kindCustom
	}
	r.called[flat] = t
}

// fill declares the request's own tools, then those that its input items bring.
func (r *registry) fill(own []declaration, brought [][]declaration, n *notes) error {
	for i, list := range append([][]declaration{own}, brought...) {
		for _, t := range flatten(list, n) {
			t.list = i
			if err := r.declare(t); err != nil {
				return err
			}
		}
	}
	return nil
}

func (r *registry) declare(t *tool) error {
	known := r.byFlat[t.flat]
	switch {
	case t.name == "":
		return errors.New(`a tool of type "` + t.kind + `" has no "name"`)
	case known == nil:
		r.byFlat[t.flat] = t
		r.list = append(r.list, t)
	case known.clashes(t):
		return fmt.Errorf("%s and %s would both be the function %q: rename one of them", known, t, t.flat)
	case known.list > 0 || t.list == 0:
		// The latest definition wins, and the request's own are newer than any in its history.
		t.about = known.about
		*known = *t
	}
	return nil
}

// clashes tells two tools of one flat name from two versions of one tool.
func (t *tool) clashes(other *tool) bool {
	if t.namespace != other.namespace || t.name != other.name {
		return true
	}
	return t.kind != other.kind && (t.list == other.list || t.kind == kindSearch || other.kind == kindSearch)
}

// begins reports whether the name of some tool begins with prefix.
func (r *registry) begins(prefix string) bool {
	return slices.ContainsFunc(r.list, func(t *tool) bool { return strings.HasPrefix(t.flat, prefix) })
}

// resolve finds the tool that a model means. An unknown name is passed on, so
// that Codex tells the model of its mistake.
func (r *registry) resolve(name string) *tool {
	if t := cmp.Or(r.byFlat[name], r.called[name]); t != nil {
		return t
	}
	// Prompts spell tools as Codex does, and models follow them.
	if t := r.byFlat[strings.ReplaceAll(strings.TrimPrefix(name, defaultNamespace+"."), ".", "__")]; t != nil {
		return t
	}
	var meant []*tool
	for _, t := range r.list {
		if name == t.name || name == t.namespace+"__"+t.name {
			meant = append(meant, t)
		}
	}
	if len(meant) == 1 {
		return meant[0]
	}
	unknown := &tool{declaration: declaration{kind: kindFunction, name: name}}
	// Codex runs a deferred MCP tool even if no search has declared it.
	if rest, ok := strings.CutPrefix(name, "mcp__"); ok && r.byFlat[searchName] != nil {
		if server, member, _ := strings.Cut(rest, "__"); member != "" {
			unknown.namespace, unknown.name = "mcp__"+server, member
		}
	}
	return unknown
}

// overflowName is the function that stands for the tools beyond a provider's limit.
const overflowName = "call_other_tool"

// direct returns the tools that get a function of their own, under a limit if there is one.
func (r *registry) direct(limit int) []*tool {
	if limit > 0 && len(r.list) > limit {
		return r.list[:limit-1]
	}
	return r.list
}

// write lists the tools as no more functions than the dialect allows.
func (r *registry) write(w *writer, d Dialect) {
	direct := r.direct(d.maxTools())
	w.lit(`,"tools":[`)
	for _, t := range direct {
		t.write(w, d)
	}
	if rest := r.list[len(direct):]; len(rest) > 0 {
		var listing writer
		for _, t := range rest {
			t.write(&listing, Dialect{})
		}
		overflow := tool{flat: overflowName, declaration: declaration{
			description: escape("Calls one of these further tools: " + string(listing.Buf)),
			parameters:  jx.Raw(`{"type":"object","properties":{"name":{"type":"string"},"arguments":{"type":"object"}},"required":["name","arguments"]}`),
		}}
		overflow.write(w, d)
	}
	w.lit(`]`)
}
