package words_test

import (
	"fmt"
	"reflect"
	"regexp"
	"slices"
	"strings"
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

func TestChineseHasOneWordForEachThing(t *testing.T) {
	// What is typed, what is a name, and formats' verbs are no stray English.
	typed := regexp.MustCompile("`[^`]*`|\"\\w+\"|/[\\w-]+( all| off| redo)?|\\ball\\b|%.|o[uc]_|fcb( [a-z-]+)?|--[a-z-]+|(Ctrl|Alt|Shift)\\+\\w+|Tab|Enter|Esc|PgUp|PgDn|MCP|ChatGPT|Lark|API|URL|App (ID|Secret)|bridge.json|backup.dest|feishu.projects|XDG_DATA_HOME|Codex|git|ID|\\b[HM]\\b")
	unwanted := regexp.MustCompile("[A-Za-z]+|管理员|线程|轮|审批|补丁")
	var check func(v reflect.Value)
	check = func(v reflect.Value) {
		for field, value := range v.Fields() {
			if value.Kind() == reflect.Struct {
				check(value)
			} else if word := unwanted.FindString(typed.ReplaceAllString(value.String(), "")); word != "" {
				t.Errorf("%s has %q in %q", field.Name, word, value)
			}
		}
	}
	zh := words.For("zh")
	check(reflect.ValueOf(*zh))
	if strings.Contains(zh.Chat.Cut+zh.CutByShutdown, "意外") {
		t.Error("a deliberate restart is called unexpected")
	}
}

func TestOnlyATaskIsCalledOne(t *testing.T) {
	rest := *words.For("zh")
	rest.Repo, rest.Help, rest.Chat.TopicFailed, rest.Chat.TaskGone = words.Repo{}, words.Help{}, "", ""
	rest.Terminal, rest.Setup = words.Terminal{}, words.Setup{}
	if all := fmt.Sprint(rest); strings.Contains(all, "任务") {
		t.Errorf("a turn is 工作, since 任务 is what /task begins: %s", all)
	}
}
