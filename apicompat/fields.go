package apicompat

import (
	"slices"

	"github.com/go-faster/jx"
)

// field is a member of an object whose keys are not known in advance.
type field struct {
	key   string
	value jx.Raw // nil for null
}

// fields is an object that keeps its order, so that output is reproducible.
type fields []field

func fieldsOf(object []byte) fields {
	if len(object) == 0 {
		return nil
	}
	all := make(fields, 0, 4)
	d := inspect(object)
	for key := range d.object {
		all = append(all, field{string(key), d.raw()})
	}
	return all
}

func (f fields) get(key string) jx.Raw {
	for _, member := range f {
		if member.key == key {
			return member.value
		}
	}
	return nil
}

func (f *fields) set(key string, value jx.Raw) {
	for i, member := range *f {
		if member.key == key {
			(*f)[i].value = value
			return
		}
	}
	*f = append(*f, field{key, value})
}

// json encodes the members that are not null.
func (f fields) json() jx.Raw {
	var w writer
	w.ObjStart()
	w.members(f)
	w.ObjEnd()
	return w.Buf
}

func quote(s string) jx.Raw {
	var w jx.Writer
	w.Str(s)
	return w.Buf
}

func (f fields) hasNull() bool {
	return slices.ContainsFunc(f, func(member field) bool { return member.value == nil })
}

func (f fields) keys() map[string]bool {
	set := make(map[string]bool, len(f))
	for _, member := range f {
		set[member.key] = member.value != nil
	}
	return set
}

// rename does nothing if the new key is taken.
func (f fields) rename(from, to string) {
	if i := slices.IndexFunc(f, func(member field) bool { return member.key == from }); i >= 0 && f.get(to) == nil {
		f[i].key = to
	}
}

// elements returns the values of a list, and nothing for any other value.
func elements(list jx.Raw) (values []jx.Raw) {
	if list.Type() != jx.Array {
		return nil
	}
	d := inspect(list)
	for range d.array {
		values = append(values, orElse(d.raw(), jx.Raw("null")))
	}
	return values
}

func array(values []jx.Raw) jx.Raw {
	var w writer
	w.ArrStart()
	for _, value := range values {
		w.next()
		w.Raw(value)
	}
	w.ArrEnd()
	return w.Buf
}

// orElse is cmp.Or for JSON values.
func orElse(value, fallback jx.Raw) jx.Raw {
	if value == nil {
		return fallback
	}
	return value
}
