package tui

import (
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"unicode/utf8"

	tea "github.com/charmbracelet/bubbletea"

	"fcb/runner"
	"fcb/runner/config"
	"fcb/runner/words"
	"fcb/tui/editor"
	"fcb/tui/ink"
)

const (
	maxIndexedFiles = 50_000
	maxMatches      = 50
)

// completion offers endings for the word at the cursor.
type completion struct {
	menu
	word string

	filesAsked bool     // once for each message
	files      []string // relative to the session's directory; a directory's ends in a slash

	skillsAsked bool // likewise once for each message
	skills      []runner.Skill
}

// key reports whether a key was for the list on offer.
func (c *completion) key(key tea.KeyMsg, e *editor.Editor) bool {
	if len(c.items) == 0 || key.Type == tea.KeyRunes || key.Alt {
		return false
	}
	switch value := c.items[c.chosen].value; {
	case key.Type == tea.KeyEsc:
		c.items = nil
	case key.Type == tea.KeyEnter && strings.TrimSpace(value) == c.word:
		return false
	case key.Type == tea.KeyTab, key.Type == tea.KeyEnter:
		e.Complete(value)
	default:
		return c.menu.key(key.String())
	}
	return true
}

// complete updates what is on offer once the word at the cursor has changed.
func (c *chat) complete() tea.Cmd {
	word, first := c.editor.Word()
	if word == c.completion.word {
		return nil
	}
	c.completion.word, c.completion.menu = word, menu{}
	switch {
	case c.history.Browsing(&c.editor): // up and down stay with the history
	case c.editor.Command():
	case first && strings.HasPrefix(word, "/"):
		c.completion.items = commandItems(c.locale, word)
	case strings.HasPrefix(word, "@"):
		c.completion.items = fileItems(word[1:], c.dir(), c.completion.files)
		return c.indexFiles()
	case skillStart(word) >= 0:
		c.completion.items = skillItems(word, c.completion.skills)
		return c.listSkills()
	}
	return nil
}

func (c *chat) indexFiles() tea.Cmd {
	dir := c.dir()
	if c.completion.filesAsked || dir == "" {
		return nil
	}
	c.completion.filesAsked = true
	return async(func() ([]string, error) { return listFiles(dir), nil }, func(files []string, _ error) tea.Cmd {
		if dir != c.dir() {
			return nil
		}
		c.completion.files, c.completion.word = files, ""
		return c.complete()
	})
}

func (c *chat) listSkills() tea.Cmd {
	if c.completion.skillsAsked {
		return nil
	}
	c.completion.skillsAsked = true
	session := c.Session
	return async(func() ([]runner.Skill, error) { return c.Client.Skills(c.ctx, session) }, func(skills []runner.Skill, _ error) tea.Cmd {
		if session != c.Session {
			return nil
		}
		c.completion.skills, c.completion.word = skills, "" // after an error there are none, and /skills says why
		return c.complete()
	})
}

// skillStart finds the "$" that begins a word, or that follows Chinese, which has no spaces. It is -1 if there is none.
func skillStart(word string) int {
	at := strings.LastIndexByte(word, '$')
	if at > 0 && word[at-1] < utf8.RuneSelf {
		return -1
	}
	return at
}

// skillItems offers the skills whose names begin with what follows "$", and then those that contain it.
// Letter case counts, so that a variable such as $HOME is left alone.
func skillItems(word string, skills []runner.Skill) []item {
	at := skillStart(word) + 1
	var begin, contain []item
	for _, skill := range skills {
		it := item{label: "$" + skill.Name, about: skill.About, value: word[:at] + ink.OneLine(skill.Name) + " "}
		switch found := strings.Index(skill.Name, word[at:]); {
		case skill.Name == word[at:]:
			begin = slices.Insert(begin, 0, it)
		case found == 0:
			begin = append(begin, it)
		case found > 0:
			contain = append(contain, it)
		}
	}
	return append(begin, contain...)
}

func commandItems(locale, prefix string) (items []item) {
	for _, command := range append(runner.Commands(locale), runner.Command{Name: "quit", Summary: words.For(locale).Terminal.Quit}) {
		if name := "/" + command.Name; !command.ChatOnly && strings.HasPrefix(name, prefix) {
			it := item{label: strings.TrimSpace(name + " " + command.Args), about: command.Summary, value: name + " "}
			if name == prefix {
				items = slices.Insert(items, 0, it)
			} else {
				items = append(items, it)
			}
		}
	}
	return items
}

// fileItems offers a directory's entries for a path that leaves the project or
// starts with a dot, and otherwise the project's files that match best.
func fileItems(query, dir string, files []string) (items []item) {
	if strings.IndexAny(query, "/~.") == 0 {
		parent, _ := path.Split(query)
		full := config.ExpandHome(parent)
		if !filepath.IsAbs(full) {
			full = filepath.Join(dir, full)
		}
		files = entries(full, parent)
	}
	for _, file := range bestMatches(files, query) {
		value := "@" + strings.ReplaceAll(file, " ", `\ `)
		if !strings.HasSuffix(file, "/") {
			value += " "
		}
		items = append(items, item{label: file, value: value})
	}
	return items
}

// bestMatches ranks paths that begin with the query, then names that do, then
// paths that contain it, then those that have its letters in order.
func bestMatches(files []string, query string) []string {
	var ranks [4][]string
	query = strings.ToLower(query)
	for _, file := range files {
		rank := slices.IndexFunc([]func(string, string) bool{
			strings.HasPrefix,
			func(file, query string) bool { return strings.HasPrefix(path.Base(file), query) },
			strings.Contains,
			hasInOrder,
		}, func(matches func(string, string) bool) bool { return matches(strings.ToLower(file), query) })
		if rank >= 0 && len(ranks[rank]) < maxMatches {
			ranks[rank] = append(ranks[rank], file)
		}
	}
	matches := slices.Concat(ranks[:]...)
	return matches[:min(len(matches), maxMatches)]
}

func hasInOrder(text, letters string) (found bool) {
	for _, letter := range letters {
		_, text, found = strings.Cut(text, string(letter))
		if !found {
			return false
		}
	}
	return true
}

// listFiles lists a tree level by level, so that a huge one loses only its depths.
func listFiles(root string) []string {
	files := entries(root, "")
	for i := 0; i < len(files) && len(files) < maxIndexedFiles; i++ {
		name := path.Base(files[i])
		if strings.HasSuffix(files[i], "/") && name[0] != '.' && name != "node_modules" && name != "__pycache__" {
			files = append(files, entries(filepath.Join(root, files[i]), files[i])...)
		}
	}
	return slices.DeleteFunc(files, func(file string) bool { return file[0] == '.' })
}

func entries(dir, prefix string) (names []string) {
	list, _ := os.ReadDir(dir) // what cannot be read is not offered
	for _, entry := range list {
		name := prefix + entry.Name()
		if entry.IsDir() {
			name += "/"
		}
		names = append(names, name)
	}
	return names
}
