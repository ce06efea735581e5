package apicompat

import (
	"bytes"
	"strings"

	"github.com/go-faster/jx"
)

// objectSchema returns a function's parameters in the form that every provider
// takes: an object at the root, and no $ref beside a type.
func objectSchema(schema jx.Raw) jx.Raw {
	if bytes.Contains(schema, []byte(`$ref"`)) || bytes.Contains(schema, []byte(`encrypted"`)) {
		schema = cleanSchema(inlineRef(schema, schema))
	}
	root := fieldsOf(schema)
	if string(root.get("type")) == `"object"` && root.get("properties") != nil && !root.hasNull() {
		return schema
	}
	root.set("type", jx.Raw(`"object"`))
	if root.get("properties") == nil {
		root.set("properties", jx.Raw(`{}`))
	}
	return root.json()
}

// inlineRef replaces a schema's $ref into document, for where a type has to stand.
func inlineRef(schema, document jx.Raw) jx.Raw {
	root := fieldsOf(schema)
	path, local := strings.CutPrefix(inspect(root.get("$ref")).string(), "#/")
	if !local {
		return schema
	}
	target := document
	for key := range strings.SplitSeq(path, "/") {
		target = fieldsOf(target).get(key)
	}
	root.set("$ref", nil)
	taken := root.keys()
	for _, member := range fieldsOf(target) {
		if !taken[member.key] {
			root = append(root, member)
		}
	}
	return root.json()
}

// cleanSchema drops, at every level, a type beside a $ref and Codex's own "encrypted" keyword.
func cleanSchema(schema jx.Raw) jx.Raw {
	var w writer
	w.schema(inspect(schema))
	return w.Buf
}

// schema copies a schema or a list of them, in one pass.
func (w *writer) schema(d *decoder) {
	switch d.Next() {
	case jx.Object:
		w.keywords(d)
	case jx.Array:
		w.ArrStart()
		for range d.array {
			w.next()
			w.schema(d)
		}
		w.ArrEnd()
	default:
		w.value(d)
	}
}

func (w *writer) keywords(d *decoder) {
	var kind jx.Raw
	refers := false
	w.ObjStart()
	for key := range d.object {
		switch string(key) {
		case "type":
			kind = d.raw()
			continue
		case "encrypted":
			d.skip()
			continue
		case "$ref":
			refers = true
		}
		w.next()
		w.FieldStart(string(key))
		w.keywordValue(d, string(key))
	}
	if !refers {
		w.members(fields{{"type", kind}})
	}
	w.ObjEnd()
}

func (w *writer) keywordValue(d *decoder, keyword string) {
	switch keyword {
	case "properties", "patternProperties", "dependentSchemas", "$defs", "definitions":
		w.ObjStart()
		for name := range d.object {
			w.next()
			w.FieldStart(string(name))
			w.schema(d)
		}
		w.ObjEnd()
	case "items", "prefixItems", "additionalProperties", "contains", "propertyNames", "anyOf", "oneOf", "allOf", "not", "if", "then", "else":
		w.schema(d)
	default:
		w.value(d)
	}
}

// value copies the next value as it is.
func (w *writer) value(d *decoder) {
	if value := d.raw(); value != nil {
		w.Raw(value)
	} else {
		w.Null()
	}
}
