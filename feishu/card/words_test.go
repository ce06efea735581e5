package card

import (
	"reflect"
	"regexp"
	"slices"
	"testing"
)

func TestLanguagesAgree(t *testing.T) {
	verbs := regexp.MustCompile(`%[^a-zA-Z%]*[a-zA-Z%]`)
	inEnglish, inChinese := reflect.ValueOf(english), reflect.ValueOf(chinese)
	for _, field := range reflect.VisibleFields(inEnglish.Type()) {
		if field.Type.Kind() != reflect.String {
			t.Errorf("%s is not a string", field.Name)
		}
		a, b := inEnglish.FieldByIndex(field.Index).String(), inChinese.FieldByIndex(field.Index).String()
		if a == "" || b == "" {
			t.Errorf("%s is missing from a language", field.Name)
		}
		if !slices.Equal(verbs.FindAllString(a, -1), verbs.FindAllString(b, -1)) {
			t.Errorf("%s has different verbs in %q and %q", field.Name, a, b)
		}
	}
}

func TestLocale(t *testing.T) {
	if got := New("en").Stop + New("zh").Stop; got != "Stop停止" {
		t.Errorf("got %q", got)
	}
}
