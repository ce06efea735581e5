package apicompat

import (
	"bytes"
	"slices"

	"github.com/go-faster/jx"
)

// plainSchema rewrites a function's parameters for a provider whose validator
// knows only a part of JSON Schema.
type plainSchema struct {
	basic bool // keep only the keywords that all of them know
}

// maxPlainDepth is deeper than such validators go. It bounds the work, as each level reads those below.
const maxPlainDepth = 24

// root merges the alternatives of a schema's root, which has to be a plain object.
func (p plainSchema) root(schema jx.Raw) jx.Raw {
	root := fieldsOf(schema)
	properties := fieldsOf(root.get("properties"))
	known := properties.keys()
	for _, keyword := range [...]string{"anyOf", "oneOf", "allOf"} {
		for _, branch := range elements(root.get(keyword)) {
			for _, property := range fieldsOf(fieldsOf(inlineRef(branch, schema)).get("properties")) {
				if !known[property.key] {
					known[property.key] = true
					properties = append(properties, property)
				}
			}
		}
		root.set(keyword, nil)
	}
	root.set("properties", properties.json())
	root.set("$ref", nil) // one that could be followed is inline by now
	return p.rewrite(root.json(), nil, 0)
}

// rewrite gives a schema and those inside it a type each: its own, its parent's, or the likeliest.
func (p plainSchema) rewrite(schema, inherited jx.Raw, depth int) jx.Raw {
	if depth > maxPlainDepth {
		return schema
	}
	f := fieldsOf(schema)
	if ref := f.get("$ref"); ref != nil {
		return fields{{"$ref", bytes.Replace(ref, []byte("#/definitions/"), []byte("#/$defs/"), 1)}}.json()
	}
	f.rename("definitions", "$defs")
	f.rename("oneOf", "anyOf")
	if value := f.get("const"); value != nil && f.get("enum") == nil {
		f.set("const", nil)
		f.set("enum", array([]jx.Raw{value}))
	}
	kind := orElse(f.get("type"), inherited)
	if branches := elements(f.get("anyOf")); len(branches) > 0 {
		for i, branch := range branches {
			branches[i] = p.rewrite(branch, kind, depth+1)
		}
		f.set("anyOf", array(branches))
		f.set("type", nil)
	} else {
		f.set("type", orElse(kind, likelyType(f)))
	}
	if items := f.get("items"); items != nil || string(f.get("type")) == `"array"` {
		if items.Type() == jx.Array { // a tuple
			items = fields{{"anyOf", items}}.json()
		}
		f.set("items", p.rewrite(items, nil, depth+1))
	}
	if rest := f.get("additionalProperties"); len(fieldsOf(rest)) > 0 {
		f.set("additionalProperties", p.rewrite(rest, nil, depth+1))
	}
	for _, keyword := range [...]string{"properties", "$defs"} {
		if members := fieldsOf(f.get(keyword)); members != nil {
			for i, member := range members {
				members[i].value = p.rewrite(member.value, nil, depth+1)
			}
			f.set(keyword, members.json())
		}
	}
	if required := elements(f.get("required")); len(required) > 0 && f.get("properties") != nil {
		declared := fieldsOf(f.get("properties")).keys()
		f.set("required", array(slices.DeleteFunc(required, func(name jx.Raw) bool { return !declared[inspect(name).string()] })))
	}
	if p.basic {
		f = basicKeywords(f)
	}
	return f.json()
}

func basicKeywords(f fields) fields {
	if kinds := elements(f.get("type")); len(kinds) > 0 {
		f.set("type", kinds[max(0, slices.IndexFunc(kinds, func(kind jx.Raw) bool { return string(kind) != `"null"` }))])
	}
	basic := []string{"type", "description", "properties", "required", "items", "enum", "anyOf", "$defs"}
	return slices.DeleteFunc(f, func(member field) bool { return !slices.Contains(basic, member.key) })
}

// likelyType infers a type from a schema's other keywords.
func likelyType(f fields) jx.Raw {
	example := f.get("default")
	if values := elements(f.get("enum")); len(values) > 0 {
		example = values[0]
	}
	switch kind := example.Type(); {
	case kind == jx.Object || f.get("properties") != nil || f.get("required") != nil || f.get("additionalProperties") != nil:
		return quote("object")
	case kind == jx.Array || f.get("items") != nil:
		return quote("array")
	case kind == jx.Number || f.get("minimum") != nil || f.get("maximum") != nil:
		return quote("number")
	case kind == jx.Bool:
		return quote("boolean")
	default:
		return quote("string")
	}
}
