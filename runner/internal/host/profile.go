package host

import (
	"bytes"
	"cmp"
	"encoding/json"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"fcb/runner/codex"
	"fcb/runner/sandbox"
)

// What a profile can say of a path.
var (
	mayRead  = codex.JSON("read")
	mayWrite = codex.JSON("write")
	denied   = codex.JSON("deny")
)

// profileOf returns the permission profile that a plan needs under a method, if it needs one.
func (p *Pool) profileOf(pl plan, method Method, view sandbox.View) (profile codex.Profile, needed bool) {
	planning, inTask := pl.spec.Choice.Plan, pl.spec.Task != Task{}
	if method != ByProfile && (method != ByShim || pl.rights.Sandbox != workspaceWrite && !planning && !inTask) {
		return profile, false
	}
	switch {
	case planning:
		profile = pl.rights.reading(pl.own)
	case pl.rights.Sandbox == workspaceWrite:
		profile = pl.rights.workspace(pl.own)
	default:
		profile = codex.Profile{Extends: cmp.Or(pl.rights.Permissions, readOnlyProfile), Files: make(map[string]json.RawMessage)}
	}
	p.keepOthersTrees(pl, profile)
	if method == ByProfile {
		p.deny(pl, profile, view)
	} else if planning {
		// A command that an allow rule matches leaves the sandbox, unless its profile denies something.
		profile.Files[filepath.Join(sandbox.Resolve(pl.spec.Config.RunDir()), canaryName)] = denied
	}
	if planning || inTask { // the shim cannot tell from what they write whose patches these are
		for _, path := range p.shim.Marks(view, pl.installation.host.View(p.commonAccess(pl))) {
			profile.Files[path] = mayRead
		}
	}
	return profile, true
}

// deny makes a profile hide what a view does.
func (p *Pool) deny(pl plan, profile codex.Profile, view sandbox.View) {
	paths := sandbox.Denied(view, pl.rights.network)
	if runtime.GOOS == "darwin" { // on Linux, Codex turns patterns into mounts, which fail inside a denied folder
		paths = append(paths, sandbox.Siblings(pl.spec.Config.AttachmentDir(pl.spec.Session))...)
	}
	if pl.rights.Sandbox == workspaceWrite {
		trees := slices.Concat(view.ReadOnly, pl.existingWorktrees())
		for _, dir := range slices.Concat(sandbox.Pinned(paths, pl.rights.writable), sandbox.Pinned(trees, p.writableFolders(pl))) {
			if !p.isOthers(pl.spec, dir) {
				profile.Files[dir] = mayWrite
			}
		}
	}
	for _, path := range paths {
		profile.Files[path] = denied
	}
}

// workspace is workspace-write as a profile. Where it may read ":root", Codex
// reads a patch's source outside the sandbox, and so would copy a hidden file
// into the project. "/" is the same to commands, but has Codex read inside.
func (r *rights) workspace(own codex.Config) codex.Profile {
	profile := codex.Profile{Files: map[string]json.RawMessage{"/": mayRead, ":workspace_roots": mayWrite}}
	profile.Network.Enabled = &r.network
	for _, root := range r.writable[1:] {
		profile.Files[root] = mayWrite
	}
	if !own.Workspace.NoTmp {
		profile.Files[":slash_tmp"] = mayWrite
	}
	if !own.Workspace.NoTmpdirVar {
		profile.Files[":tmpdir"] = mayWrite
	}
	return profile
}

// reading is a profile that reads no more than the user's own, and has no writing and no network.
func (r *rights) reading(own codex.Config) codex.Profile {
	profile := codex.Profile{Files: make(map[string]json.RawMessage)}
	for _, name := range slices.Backward(lineage(cmp.Or(r.reads, readOnlyProfile), own.Profiles)) {
		if strings.HasPrefix(name, ":") { // each of Codex's own reads everything
			profile.Extends = readOnlyProfile
		}
		for path, access := range own.Profiles[name].Files {
			profile.Files[path] = withoutWriting(access)
		}
	}
	return profile
}

// withoutWriting takes an access, or a table of them by path.
func withoutWriting(access json.RawMessage) json.RawMessage {
	var table map[string]json.RawMessage
	if json.Unmarshal(access, &table) == nil {
		for path := range table {
			table[path] = withoutWriting(table[path])
		}
		return codex.JSON(table)
	}
	if bytes.Equal(access, mayWrite) {
		return mayRead
	}
	return access
}
