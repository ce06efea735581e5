package onboard_test

import (
	"os"
	"slices"
	"strings"
	"testing"

	"fcb/feishu"
)

func TestManualListsWhatAnAppNeeds(t *testing.T) {
	manual, err := os.ReadFile("../../docs/feishu-setup.md")
	if err != nil {
		t.Fatal(err)
	}
	names := slices.Concat(feishu.Events(), feishu.Callbacks())
	for _, scope := range feishu.Scopes() {
		names = append(names, scope.Name)
	}
	for _, name := range names {
		if !strings.Contains(string(manual), "`"+name+"`") {
			t.Errorf("docs/feishu-setup.md does not list %s", name)
		}
	}
}
