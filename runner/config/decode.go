package config

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/agnivade/levenshtein"
	"github.com/tailscale/hujson"
)

// decoder walks the syntax tree of a file. Unlike json.Unmarshal it knows the
// line of each key, sees duplicates, and goes on to find every fault at once.
type decoder struct {
	file       string
	lineStarts []int
	objects    []*object
	errs       []error
	warnings   []string
}

// node is a value with its dotted key. A missing or null value is an absent
// node, whose accessors leave their destination alone.
type node struct {
	*decoder
	key    string
	name   string // the last part of key
	offset int
	value  hujson.ValueTrimmed
}

// object remembers which members were asked for; the rest are unknown keys.
type object struct {
	node
	members []node
	known   []string
	open    bool // the user chooses the members' names
}

func newDecoder(file, text string) *decoder {
	d := &decoder{file: file}
	offset := 0
	for line := range strings.Lines(text) {
		d.lineStarts = append(d.lineStarts, offset)
		offset += len(line)
	}
	return d
}

func (n node) describe(format string, args ...any) string {
	line, _ := slices.BinarySearch(n.lineStarts, n.offset+1)
	return fmt.Sprintf("%s:%d: %s %s", n.file, line, cmp.Or(n.key, "the configuration"), fmt.Sprintf(format, args...))
}

func (n node) fail(format string, args ...any) {
	n.errs = append(n.errs, errors.New(n.describe(format, args...)))
}

func (n node) warn(format string, args ...any) {
	n.warnings = append(n.warnings, n.describe(format, args...))
}

func (n node) kind() hujson.Kind {
	if n.value == nil {
		return 'n'
	}
	return n.value.Kind()
}

func (n node) present() bool { return n.kind() != 'n' }

func (n node) child(name string, offset int, value hujson.ValueTrimmed) node {
	shown := name
	if quoted := fmt.Sprintf("%q", name); name == "" || quoted[1:len(quoted)-1] != name {
		shown = quoted
	}
	if n.key != "" {
		shown = n.key + "." + shown
	}
	return node{decoder: n.decoder, key: shown, name: name, offset: offset, value: value}
}

func (n node) object() *object {
	o := &object{node: n}
	n.objects = append(n.objects, o)
	tree, ok := n.value.(*hujson.Object)
	if !ok {
		if n.present() {
			n.fail("must be an object: { ... }")
		}
		return o
	}
	seen := make(map[string]bool, len(tree.Members))
	for _, member := range tree.Members {
		child := n.child(member.Name.Value.(hujson.Literal).String(), member.Name.StartOffset, member.Value.Value)
		switch {
		case isRemark(child):
		case seen[child.name]:
			child.fail("is given twice; remove one")
		default:
			seen[child.name] = true
			o.members = append(o.members, child)
		}
	}
	return o
}

// isRemark recognises the keys that stand in for comments in strict JSON.
func isRemark(n node) bool {
	return n.kind() != '{' && (strings.HasPrefix(n.name, "//") || strings.HasPrefix(n.name, "_comment") || n.name == "$comment")
}

// entries lists the members of an object whose keys the user chooses.
func (n node) entries() []node {
	o := n.object()
	o.open = true
	return o.members
}

func (o *object) get(name string) node {
	o.known = append(o.known, name)
	if i := slices.IndexFunc(o.members, func(m node) bool { return m.name == name }); i >= 0 {
		return o.members[i]
	}
	return o.child(name, o.offset, nil)
}

// require is get for a key that must be there. The remedy says what to put in it.
func (o *object) require(name, remedy string) node {
	n := o.get(name)
	if o.kind() == '{' && (!n.present() || n.kind() == '"' && n.text() == "") {
		n.fail("is missing; set it to %s", remedy)
	}
	return n
}

// unknown lists the members that nobody has asked for.
func (o *object) unknown() []node {
	return slices.DeleteFunc(slices.Clone(o.members), func(m node) bool { return slices.Contains(o.known, m.name) })
}

func (d *decoder) warnOfUnknownKeys() {
	for _, o := range d.objects {
		if o.open {
			continue
		}
		for _, member := range o.unknown() {
			if guess := nearest(member.name, o.known); guess != "" {
				member.warn("is unknown and ignored; did you mean %q?", guess)
			} else {
				member.warn("is unknown and ignored; the keys here are %s", strings.Join(o.known, ", "))
			}
		}
	}
}

// nearest returns the known word that word is likely a misspelling of, or "".
func nearest(word string, known []string) string {
	fold := func(s string) string {
		return strings.ToLower(strings.ReplaceAll(strings.ReplaceAll(s, "_", ""), "-", ""))
	}
	best, least := "", 0
	for _, candidate := range known {
		distance := levenshtein.ComputeDistance(fold(word), fold(candidate))
		if distance <= max(2, len(candidate)/3) && (best == "" || distance < least) {
			best, least = candidate, distance
		}
	}
	return best
}

// text is a scalar without its quotes and surrounding blanks.
func (n node) text() string {
	literal, _ := n.value.(hujson.Literal)
	return strings.TrimSpace(literal.String())
}

// str stores a string that is not empty, and reports whether there was one.
func (n node) str(dst *string) bool {
	switch {
	case !n.present():
	case n.kind() != '"':
		n.fail("must be a string, in double quotes")
	case n.text() != "":
		*dst = n.text()
		return true
	}
	return false
}

func (n node) path(dst *string) {
	if n.str(dst) {
		*dst = resolve(filepath.Dir(n.file), *dst)
	}
}

// keyword is str for a word whose letter case does not matter.
func (n node) keyword(dst *string) bool {
	found := n.str(dst)
	*dst = strings.ToLower(*dst)
	return found
}

func (n node) oneOf(dst *string, choices ...string) {
	if n.keyword(dst) && !slices.Contains(choices, *dst) {
		n.fail(`is %q; use one of "%s"`, n.text(), strings.Join(choices, `", "`))
	}
}

func (n node) boolean(dst *bool) {
	switch n.kind() {
	case 'n':
	case 't', 'f':
		*dst = n.kind() == 't'
	default:
		n.fail("must be true or false, without quotes")
	}
}

// amount stores a number of units above 0. A numeric string counts as a number.
func amount[T ~int | ~int64](n node, dst *T, unit T) {
	if !n.present() {
		return
	}
	*dst, _ = parseAmount(n.text(), unit)
	if *dst == 0 {
		n.fail("must be a plain number above 0, with no unit or separator")
	}
}

func (n node) elements() []node {
	array, ok := n.value.(*hujson.Array)
	if !ok {
		if n.present() {
			n.fail(`must be a list: ["...", "..."]`)
		}
		return nil
	}
	elements := make([]node, len(array.Elements))
	for i, element := range array.Elements {
		elements[i] = node{decoder: n.decoder, key: fmt.Sprintf("%s[%d]", n.key, i), offset: element.StartOffset, value: element.Value}
	}
	return elements
}

// strs yields the strings of a list that are not empty, each with its node.
func (n node) strs(yield func(node, string) bool) {
	for _, element := range n.elements() {
		var text string
		if element.str(&text) && !yield(element, text) {
			return
		}
	}
}

// raw is the value as standard JSON.
func (n node) raw() json.RawMessage {
	value := hujson.Value{Value: n.value}.Clone()
	value.Minimize()
	return value.Pack()
}

// parseAmount reads a number of units that is not negative. A count, whose unit
// is 1, must be whole: "128.000" may mean thousands, so it is not read as 128.
func parseAmount[T ~int | ~int64](text string, unit T) (amount T, ok bool) {
	number, err := strconv.ParseFloat(text, 64)
	scaled := number * float64(unit)
	if err != nil || !(scaled >= 0 && scaled < math.MaxInt64) {
		return 0, false
	}
	if unit == 1 && (scaled != math.Trunc(scaled) || strings.HasSuffix(text, ".000")) {
		return 0, false
	}
	return T(scaled), true
}
