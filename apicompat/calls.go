package apicompat

import (
	"bytes"
	"cmp"
	"fmt"

	"github.com/go-faster/jx"
)

// draft is a tool call that is still arriving. Calls are held until the reply
// has ended well: Codex runs one as soon as it sees it, even if the stream
// then breaks, and cannot follow items that interleave.
type draft struct {
	fragment

	nesting nesting // of arguments[:scanned]
	scanned int
	broken  bool // the arguments have closed and are not JSON, which nothing more can mend
}

// drafts sorts fragments into calls. No field of a fragment can be relied on:
// indexes may be missing or all zero, ids missing, shared or new each time, and
// names late or repeated.
type drafts struct {
	list    []*draft
	byIndex map[int]*draft // the latest of each
	byID    map[string]*draft
}

func (ds *drafts) add(f fragment, tools *registry) {
	if f.id == "" && f.name == "" && len(f.arguments) == 0 && f.extra == nil {
		return
	}
	if ds.byIndex == nil {
		ds.byIndex, ds.byID = map[int]*draft{}, map[string]*draft{}
	}
	d := ds.current(f)
	switch {
	case d == nil:
		d = ds.start(f)
	case d.repeatedBy(f):
		*d = draft{fragment: d.fragment}
		d.arguments = d.arguments[:0]
	case f.name != "" && len(d.arguments) == 0 && d.mayOwn(f) && tools.begins(d.name+f.name):
		d.name += f.name // a name in pieces
	case d.endsBefore(f):
		if d.mayOwn(f) {
			f.name = cmp.Or(f.name, d.name)
		}
		d = ds.start(f)
	}
	d.id, d.name, d.extra = cmp.Or(d.id, f.id), cmp.Or(d.name, f.name), orElse(d.extra, f.extra)
	d.arguments = append(d.arguments, f.arguments...)
	ds.byIndex[f.index] = d
	if f.id != "" {
		ds.byID[f.id] = d
	}
}

// current returns the call that f would continue.
func (ds *drafts) current(f fragment) *draft {
	if d := ds.byID[f.id]; d != nil && (f.index < 0 || f.index == d.index) {
		return d
	}
	if f.index < 0 && len(ds.list) > 0 {
		return ds.list[len(ds.list)-1]
	}
	return ds.byIndex[f.index]
}

func (ds *drafts) start(f fragment) *draft {
	d := &draft{fragment: fragment{index: f.index}}
	ds.list = append(ds.list, d)
	return d
}

// mayOwn reports whether f's id, if it has one, is this call's.
func (d *draft) mayOwn(f fragment) bool { return f.id == "" || d.id == "" || f.id == d.id }

// repeatedBy reports whether f replaces the arguments so far: it sends them
// once more in full, or they were only a placeholder.
func (d *draft) repeatedBy(f fragment) bool {
	if !f.opens() || !d.mayOwn(f) || f.name != "" && f.name != d.name {
		return false
	}
	return string(d.arguments) == "{}" && (f.name == "" || f.id != "") || f.id != "" && bytes.Equal(f.arguments, d.arguments) && d.complete()
}

// endsBefore reports whether f begins another call.
func (d *draft) endsBefore(f fragment) bool {
	switch named := f.name != "" && d.name != ""; {
	case named && f.name != d.name:
		return true
	case named && !d.mayOwn(f): // unless both are new on each fragment
		return len(d.arguments) == 0 || len(f.arguments) == 0 || d.complete()
	default:
		return f.opens() && d.complete()
	}
}

// opens reports whether the arguments begin as an object does.
func (f fragment) opens() bool { return bytes.HasPrefix(bytes.TrimLeft(f.arguments, " "), []byte("{")) }

// complete reports whether the arguments are a whole object. It may be asked
// at every fragment, so it does not start over each time.
func (d *draft) complete() bool {
	const space = ` \nrt` // the bytes that spell white space in text, which is still escaped
	if d.broken || !bytes.HasSuffix(bytes.TrimRight(d.arguments, space), []byte("}")) {
		return false
	}
	for _, c := range d.arguments[d.scanned:].appendPlain(nil) {
		d.nesting.step(c)
	}
	d.scanned = len(d.arguments)
	if d.nesting.depth > 0 {
		return false
	}
	d.broken = !jx.Valid(d.arguments.appendPlain(nil))
	return !d.broken
}

// finished returns the tool that is called, and its arguments or input.
func (d *draft) finished(tools *registry) (*tool, []byte) {
	name, arguments := d.name, repairArguments(d.arguments.appendPlain(nil))
	if name == overflowName && tools.byFlat[name] == nil {
		inner := fieldsOf(arguments)
		name, arguments = cmp.Or(inspect(inner.get("name")).string(), name), repairArguments(inner.get("arguments"))
	}
	t := tools.resolve(name)
	switch {
	case t.kind == kindCustom:
		return t, customInput(arguments)
	case len(bytes.TrimSpace(arguments)) == 0:
		return t, []byte("{}")
	case t.kind == kindSearch && !isObject(arguments):
		return t, fields{{"query", quote(string(customInput(arguments)))}}.json()
	case t.kind == kindSearch:
		return t, bytes.Map(blankLineBreaks, arguments) // it is sent as an object, on one line
	default:
		return t, arguments
	}
}

func blankLineBreaks(r rune) rune {
	if r == '\n' || r == '\r' {
		return ' '
	}
	return r
}

// repairArguments undoes two slips that leave no doubt: an object encoded
// twice, and line breaks left raw inside its strings. Anything else is passed
// on, for Codex to tell the model.
func repairArguments(arguments []byte) []byte {
	if isObject(arguments) {
		return arguments
	}
	if inner := inspect(arguments).word(); isObject(inner) {
		return inner
	}
	var n nesting
	escaped := make([]byte, 0, len(arguments))
	for _, c := range arguments {
		if c < ' ' && n.quoted && !n.escaped {
			escaped = fmt.Appendf(escaped, `\u%04x`, c)
		} else {
			escaped = append(escaped, c)
		}
		n.step(c)
	}
	if isObject(escaped) {
		return escaped
	}
	return arguments
}

// customInput unwraps {"input": …}. A model may also choose another key, or
// write the bare input as it was trained to.
func customInput(arguments []byte) []byte {
	if !jx.Valid(arguments) {
		return arguments
	}
	value := jx.Raw(arguments)
	switch object := fieldsOf(arguments); {
	case object.get("input") != nil:
		value = object.get("input")
	case len(object) == 1 && object[0].value.Type() == jx.String:
		value = object[0].value
	}
	if value.Type() == jx.String {
		return inspect(value).text().appendPlain(nil)
	}
	return value
}
