package codex_test

import (
	"encoding/json"
	"testing"

	"fcb/runner/codex"
	"fcb/runner/codex/codextest"
)

func TestEveryNotificationIsKnown(t *testing.T) {
	codextest.EachVersion(t, func(t *testing.T, binary string) {
		var schema struct {
			OneOf []struct {
				Properties struct{ Method struct{ Enum []string } }
			}
		}
		if err := json.Unmarshal(codextest.Schema(t, binary, "ServerNotification.json"), &schema); err != nil || len(schema.OneOf) == 0 {
			t.Fatalf("no notifications in the schema: %v", err)
		}
		for _, notification := range schema.OneOf {
			if method := notification.Properties.Method.Enum[0]; !codex.IsKnown(method) {
				t.Errorf("%s is neither passed on nor ignored", method)
			}
		}
	})
}
