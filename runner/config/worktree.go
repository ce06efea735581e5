package config

import (
	"path"
	"path/filepath"
	"strings"
)

func decodeWorktree(o *object) (w Worktree) {
	for n, pattern := range o.get("copy").strs {
		clean := filepath.Clean(pattern)
		if !filepath.IsLocal(clean) || clean == "." || strings.HasPrefix(clean, "~/") {
			n.fail(`is %q; name a file or folder inside the project by its relative path, such as ".env"`, pattern)
		} else if _, err := path.Match(clean, ""); err != nil {
			n.fail(`is %q, which is no valid pattern; close each [ with a ], or write \\[ for the character itself`, pattern)
		}
		w.Copy = append(w.Copy, clean)
	}
	o.get("setup").str(&w.Setup)
	return w
}
