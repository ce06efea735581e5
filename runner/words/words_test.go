package words_test

import (
	"reflect"
	"regexp"
	"slices"
	"testing"

	"fcb/runner/words"
)

func TestLanguagesMatch(t *testing.T) {
	verb := regexp.MustCompile(`%.`)
	var compare func(en, zh reflect.Value)
	compare = func(en, zh reflect.Value) {
		for i := range en.NumField() {
			a, b := en.Field(i), zh.Field(i)
			if a.Kind() == reflect.Struct {
				compare(a, b)
			} else if a.IsZero() || b.IsZero() || !slices.Equal(verb.FindAllString(a.String(), -1), verb.FindAllString(b.String(), -1)) {
				t.Errorf("%s: %q and %q", en.Type().Field(i).Name, a, b)
			}
		}
	}
	compare(reflect.ValueOf(*words.For("en")), reflect.ValueOf(*words.For("zh")))
}
