package feishutest

import (
	"encoding/json"
	"maps"
	"slices"
)

// action is one change to a card, as batch_update spells it. Each of the other partial writes is one such.
type action struct {
	Name   string `json:"action"`
	Params params `json:"params"`
}

type params struct {
	Settings node     `json:"settings"`
	Where    string   `json:"type"`
	Target   string   `json:"target_element_id"`
	Elements []any    `json:"elements"`
	IDs      []string `json:"element_ids"`
	ID       string   `json:"element_id"`
	Partial  node     `json:"partial_element"`
	Element  node     `json:"element"`
}

// spot is an element and, if it stands in a list, its place there.
type spot struct {
	element node
	parent  node
	key     string
	index   int
}

// splice replaces n elements, starting at offset from the spot.
func (p spot) splice(offset, n int, with ...any) {
	p.parent[p.key] = slices.Replace(p.parent.list(p.key), p.index+offset, p.index+offset+n, with...)
}

func locate(n node, id string) spot {
	if n.text("element_id") == id && id != "" {
		return spot{element: n}
	}
	for key, v := range n {
		if key == "value" {
			continue
		}
		if found := locate(asNode(v), id); found.element != nil {
			return found
		}
		for i, child := range n.list(key) {
			if asNode(child).text("element_id") == id && id != "" {
				return spot{asNode(child), n, key, i}
			}
			if found := locate(asNode(child), id); found.element != nil {
				return found
			}
		}
	}
	return spot{}
}

func errNoElement(code int, id string) *Error { return refuse(code, "not find elementID : %s", id) }

func (a action) apply(card node) *Error {
	p := a.Params
	switch a.Name {
	case "partial_update_setting":
		return p.updateSettings(card)
	case "add_elements":
		return p.addElements(card)
	case "delete_elements":
		for _, id := range p.IDs {
			at := locate(card, id)
			if at.parent == nil {
				return errNoElement(300314, id)
			}
			at.splice(0, 1)
		}
	case "partial_update_element":
		element := locate(card, p.ID).element
		if element == nil {
			return errNoElement(300313, p.ID)
		}
		if tag, ok := p.Partial["tag"]; ok && tag != element.text("tag") {
			return refuse(300312, "Unable to update element tag")
		}
		maps.Copy(element, p.Partial)
	case "update_element":
		element := locate(card, p.ID).element
		if element == nil {
			return errNoElement(300121, p.ID)
		}
		clear(element)
		maps.Copy(element, p.Element)
	default:
		return malformed("unknown action %q", a.Name)
	}
	return nil
}

func (p params) updateSettings(card node) *Error {
	for key := range p.Settings {
		if key != "config" && key != "card_link" {
			return refuse(300122, "Failed to update card configuration: unknown property %q", key)
		}
		maps.Copy(card.ensure(key), p.Settings.child(key))
	}
	return nil
}

// ensure returns the object under key, which it creates if need be.
func (n node) ensure(key string) node {
	if n.child(key) == nil {
		n[key] = map[string]any{}
	}
	return n.child(key)
}

func (p params) addElements(card node) *Error {
	at := locate(card, p.Target)
	switch p.Where {
	case "append":
		if p.Target == "" {
			at.element = card.ensure("body")
		}
		if at.element != nil {
			at.element["elements"] = append(at.element.list("elements"), p.Elements...)
			return nil
		}
	case "insert_before", "insert_after":
		offset := 0
		if p.Where == "insert_after" {
			offset = 1
		}
		if at.parent != nil {
			at.splice(offset, 0, p.Elements...)
			return nil
		}
	default:
		return malformed("type is %q, want append, insert_before or insert_after", p.Where)
	}
	return errNoElement(300315, p.Target)
}

// embedded is JSON inside a JSON string.
type embedded[T any] struct{ value T }

func (e *embedded[T]) UnmarshalText(text []byte) error { return json.Unmarshal(text, &e.value) }

// one returns a list of a single action, provided that the request held what it needs.
func one(name string, p params, complete bool) ([]action, *Error) {
	if !complete {
		return nil, malformed("nothing given for %s", name)
	}
	return []action{{name, p}}, nil
}

func (s *Server) batchUpdateCard(r *request) (any, *Error) {
	var in struct {
		cardWrite
		Actions embedded[[]action] `json:"actions"`
	}
	return nil, s.editCard(r, &in, &in.cardWrite, func() ([]action, *Error) {
		if len(in.Actions.value) == 0 {
			return nil, malformed("actions is empty")
		}
		return in.Actions.value, nil
	})
}

func (s *Server) cardSettings(r *request) (any, *Error) {
	var in struct {
		cardWrite
		Settings embedded[node] `json:"settings"`
	}
	return nil, s.editCard(r, &in, &in.cardWrite, func() ([]action, *Error) {
		return one("partial_update_setting", params{Settings: in.Settings.value}, in.Settings.value != nil)
	})
}

func (s *Server) createElement(r *request) (any, *Error) {
	var in struct {
		cardWrite
		Where    string          `json:"type"`
		Target   string          `json:"target_element_id"`
		Elements embedded[[]any] `json:"elements"`
	}
	return nil, s.editCard(r, &in, &in.cardWrite, func() ([]action, *Error) {
		return one("add_elements", params{Where: in.Where, Target: in.Target, Elements: in.Elements.value}, in.Elements.value != nil)
	})
}

func (s *Server) updateElement(r *request) (any, *Error) {
	var in struct {
		cardWrite
		Element embedded[node] `json:"element"`
	}
	return nil, s.editCard(r, &in, &in.cardWrite, func() ([]action, *Error) {
		return one("update_element", params{ID: r.http.PathValue("element"), Element: in.Element.value}, in.Element.value != nil)
	})
}

func (s *Server) patchElement(r *request) (any, *Error) {
	var in struct {
		cardWrite
		Partial embedded[node] `json:"partial_element"`
	}
	return nil, s.editCard(r, &in, &in.cardWrite, func() ([]action, *Error) {
		return one("partial_update_element", params{ID: r.http.PathValue("element"), Partial: in.Partial.value}, in.Partial.value != nil)
	})
}

func (s *Server) deleteElement(r *request) (any, *Error) {
	var in cardWrite
	return nil, s.editCard(r, &in, &in, func() ([]action, *Error) {
		return one("delete_elements", params{IDs: []string{r.http.PathValue("element")}}, true)
	})
}
