package diff

import (
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"fcb/runner/repo/repotest"
)

func wantFiles(t *testing.T, text string, want ...File) {
	t.Helper()
	byPath := cmpopts.SortSlices(func(a, b File) bool { return a.Path < b.Path })
	if d := cmp.Diff(want, Split(text), cmpopts.IgnoreFields(File{}, "Patch"), byPath); d != "" {
		t.Errorf("%s\n(-want +got):\n%s", text, d)
	}
}

func TestSplitReadsGit(t *testing.T) {
	r := repotest.New(t, nil)
	tree := func(files map[string]string) string {
		r.Git("rm", "-rfq", "--ignore-unmatch", ".")
		for name, content := range files {
			r.Write(name, content)
		}
		r.Git("add", ".")
		return r.Git("write-tree")
	}
	before := tree(map[string]string{"报表 1.csv": "a\nb\n", "q.sql": "x\n-- old\n", "gone": "bye\n", "a/from here": "1\n2\n3\n", "x b/y.png": "\x00a"})
	after := tree(map[string]string{
		"报表 1.csv": "a\nc\nd", "q.sql": "x\n++ new\n", "b/to\t\"there\"": "1\n2\n3\n", "x b/y.png": "\x00b",
		"two\nlines 表": "", "b/patch": "diff --git a/z b/z\n--- a/z\n+++ b/z\n@@ -1 +1 @@\n",
	})
	for _, quote := range []string{"true", "false"} {
		for _, form := range []string{"--patch", "--binary"} {
			wantFiles(t, r.Git("-c", "core.quotePath="+quote, "diff", "-M", form, before, after),
				File{Path: "报表 1.csv", Added: 2, Removed: 1},
				File{Path: "q.sql", Added: 1, Removed: 1},
				File{Path: "gone", Status: Deleted, Removed: 1},
				File{Path: "b/to\t\"there\"", From: "a/from here", Status: Renamed},
				File{Path: "x b/y.png", Binary: true},
				File{Path: "two\nlines 表", Status: Added},
				File{Path: "b/patch", Status: Added, Added: 4})
		}
	}
}

const (
	plain = "--- /dev/null\n+++ b/new\n@@ -0,0 +1,1 @@\n+x\n--- old\n+++ /dev/null\n@@ -1,1 +0,0 @@\n-y\n--- here\n+++ there\n@@ -1 +1 @@\n-a\n+b\n"
	next  = "--- next\n+++ next\n@@ -1 +1 @@\n-a\n+b\n"
)

func TestSplitReadsCodex(t *testing.T) {
	second := File{Path: "next", Added: 1, Removed: 1}
	wantFiles(t, plain, File{Path: "b/new", Status: Added, Added: 1}, File{Path: "old", Status: Deleted, Removed: 1},
		File{Path: "there", From: "here", Status: Renamed, Added: 1, Removed: 1})
	wantFiles(t, "--- a/f\n+++ b/f\n@@ -1 +1 @@\n--- x\n+++ y\n@@ -9 +9 @@\n-a\n+b\n", File{Path: "f", Added: 2, Removed: 2})
	wantFiles(t, "--- cut\n+++ cut\n@@ -1,90 +1,90 @@\n-a\n[…]\nalf a line\n+b\n"+next, File{Path: "cut", Added: 1, Removed: 1}, second)
	wantFiles(t, "--- key\n+++ key\n@@ -1,9 +1,9 @@\n-***\n+***\n"+next, File{Path: "key", Added: 1, Removed: 1}, second)
	wantFiles(t, "--- withheld\n+++ withheld\n[…]\n+a\n"+next, File{Path: "withheld", Added: 1}, second)
	wantFiles(t, "no diff", File{})
	wantFiles(t, "")
}

func TestLinesAreNumbered(t *testing.T) {
	got := slices.Collect(Lines("--- f\n+++ f\n@@ -3,2 +7,2 @@\n x\n-a\n\\ No newline at end of file\n+b\n"))
	want := []Line{{"--- f\n", Start, 0}, {"+++ f\n", Header, 0}, {"@@ -3,2 +7,2 @@\n", Hunk, 0},
		{" x\n", Context, 7}, {"-a\n", Minus, 4}, {"\\ No newline at end of file\n", Remark, 0}, {"+b\n", Plus, 8}}
	if d := cmp.Diff(want, got); d != "" {
		t.Error(d)
	}
}

func FuzzSplit(f *testing.F) {
	f.Add(plain)
	f.Add("before\ndiff --git \"a/\\t\" b/c\nrename from \"\\t\"\nrename to c\ndiff --git a/d b/d\nBinary files differ")
	f.Fuzz(func(t *testing.T, text string) {
		var joined strings.Builder
		for _, file := range Split(text) {
			joined.WriteString(file.Patch)
			if file.Patch == "" || (file.From != "") != (file.Status == Renamed) {
				t.Errorf("got %+v", file)
			}
			if again := Split(file.Patch); len(again) != 1 || again[0] != file {
				t.Errorf("%+v, read alone, is %+v", file, again)
			}
		}
		if joined.String() != text {
			t.Errorf("the patches make %q", joined.String())
		}
	})
}

func BenchmarkSplit(b *testing.B) {
	text := strings.Repeat(plain, 15<<20/len(plain))
	b.SetBytes(int64(len(text)))
	for b.Loop() {
		Split(text)
	}
}
