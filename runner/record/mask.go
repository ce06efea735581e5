package record

import (
	"reflect"
	"slices"
	"strings"

	"fcb/runner/turn"
)

// Mask hides secrets in events, in place, and returns those that remain. A
// secret can span deltas, so the deltas of a text that holds one become a single delta.
func Mask(events []turn.Event, mask func(string) string) []turn.Event {
	type stream struct {
		kind turn.Kind
		item string
	}
	streams := map[stream][]*turn.Event{}
	for i := range events {
		if e := &events[i]; isDelta(*e) {
			key := stream{e.Kind, e.Item}
			streams[key] = append(streams[key], e)
		} else {
			maskStrings(reflect.ValueOf(e), mask)
		}
	}
	for _, deltas := range streams {
		var whole strings.Builder
		for _, e := range deltas {
			whole.WriteString(e.Text)
		}
		if masked := mask(whole.String()); masked != whole.String() {
			for _, e := range deltas {
				e.Text, masked = masked, ""
			}
		}
	}
	return slices.DeleteFunc(events, func(e turn.Event) bool { return isDelta(e) && e.Text == "" })
}

func isDelta(e turn.Event) bool {
	return e.Kind == turn.TextDelta || e.Kind == turn.ReasoningDelta || e.Kind == turn.OutputDelta
}

// maskStrings reaches every string in a value, so that a field added to an event cannot be forgotten.
func maskStrings(v reflect.Value, mask func(string) string) {
	switch v.Kind() {
	case reflect.String:
		if v.CanSet() && v.Type() == reflect.TypeFor[string]() { // and not a name such as a Kind
			v.SetString(mask(v.String()))
		}
	case reflect.Pointer:
		maskStrings(v.Elem(), mask)
	case reflect.Struct:
		for i := range v.NumField() {
			if field := v.Field(i); field.CanSet() {
				maskStrings(field, mask)
			}
		}
	case reflect.Slice, reflect.Map:
		for _, element := range v.Seq2() {
			maskStrings(element, mask)
		}
	}
}
