package config

import (
	"slices"
	"testing"
)

func TestAModelStaysWithItsProvider(t *testing.T) {
	c := &Config{File: "bridge.json", Projects: map[string]*Project{}, Providers: map[string]*Provider{}}
	err := c.Parse(`{
		"codexDefaults": {"provider": "deepseek", "model": "deepseek-chat"},
		"providers": {
			"deepseek": {"baseUrl": "https://a.example", "models": ["deepseek-reasoner", " deepseek-reasoner ", ""]},
			"glm": {"baseUrl": "https://b.example", "models": ["glm-5"]},
			"relay": {"baseUrl": "https://c.example"}
		},
		"projects": {
			"same": {"path": "/a", "fallback": ["glm", "glm", "relay"]},
			"listed": {"path": "/b", "codex": {"provider": "glm"}},
			"named": {"path": "/c", "codex": {"provider": "glm", "model": "glm-air"}},
			"unlisted": {"path": "/d", "codex": {"provider": "relay"}}
		}
	}`)
	if err != nil {
		t.Fatal(err)
	}
	for project, want := range map[string]string{"same": "deepseek-chat", "listed": "", "named": "glm-air", "unlisted": "deepseek-chat"} {
		if got := c.Projects[project].Codex.Model; got != want {
			t.Errorf("project %s has the model %q, want %q", project, got, want)
		}
	}
	for provider, want := range map[string][]string{"deepseek": {"deepseek-reasoner", "deepseek-chat"}, "glm": {"glm-5", "glm-air"}, "none": nil} {
		if got := c.ModelsOf(provider); !slices.Equal(got, want) {
			t.Errorf("ModelsOf(%s) = %q, want %q", provider, got, want)
		}
	}
	if got := c.Projects["same"].Fallback; !slices.Equal(got, []string{"glm", "relay"}) {
		t.Errorf("the fallback is %q", got)
	}
}
