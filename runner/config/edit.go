package config

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/tailscale/hujson"
	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
)

// Edit is a change to the configuration file: a Setting or a Listing.
type Edit interface {
	apply(root *hujson.Object) error
}

// Setting gives a key a value, and makes the objects that lead to it. It replaces a
// plain value, such as a string, but never an object or a list.
type Setting struct {
	Path  []string
	Value any // marshalled as JSON
}

// Listing adds a project to those that the bot of another serves.
type Listing struct{ Bot, Project string }

// Extended returns the text of c.File with edits, and writes nothing. What
// the file held stays as it was typed, and the result is known to be valid.
func (c *Config) Extended(edits ...Edit) (string, error) {
	text, err := readOptional(c.File)
	if err != nil {
		return "", err
	}
	if text == "" {
		text = "{}"
	}
	tree, err := parseTree(c.File, text)
	if err != nil {
		return "", err
	}
	root, ok := tree.Value.(*hujson.Object)
	if !ok {
		return "", fmt.Errorf("%s must hold an object: { ... }", c.File)
	}
	for _, edit := range edits {
		if err := edit.apply(root); err != nil {
			return "", err
		}
	}
	text = string(tree.Pack())
	check := Default(c.Home)
	check.File = c.File
	return text, check.Parse(text)
}

func indexOf(object *hujson.Object, name string) int {
	return slices.IndexFunc(object.Members, func(m hujson.ObjectMember) bool { return m.Name.Value.(hujson.Literal).String() == name })
}

// member returns the value of an object's member, which it adds as null if there is none.
func member(object *hujson.Object, margin, name string) *hujson.ValueTrimmed {
	i := indexOf(object, name)
	if i < 0 {
		i = len(object.Members)
		appendMember(object, margin, name, hujson.Literal("null"))
	}
	return &object.Members[i].Value.Value
}

func (s Setting) apply(root *hujson.Object) error {
	margin := ""
	place := member(root, margin, s.Path[0])
	for _, name := range s.Path[1:] {
		object, ok := (*place).(*hujson.Object)
		if !ok {
			object = new(hujson.Object)
			*place = object
		}
		margin += indent
		place = member(object, margin, name)
	}
	if _, plain := (*place).(hujson.Literal); !plain {
		return fmt.Errorf("%s is there already", strings.Join(s.Path, "."))
	}
	text, err := json.MarshalIndent(s.Value, margin+indent, indent)
	if err != nil {
		return err
	}
	value, err := hujson.Parse(text)
	*place = value.Value
	return err
}

func (l Listing) apply(root *hujson.Object) error {
	bot := root
	for _, name := range []string{"projects", l.Bot, "feishu"} {
		i, found := indexOf(bot, name), false
		if i >= 0 {
			bot, found = bot.Members[i].Value.Value.(*hujson.Object)
		}
		if !found {
			return fmt.Errorf("project %s has no bot", l.Bot)
		}
	}
	place := member(bot, strings.Repeat(indent, 3), "projects")
	list, ok := (*place).(*hujson.Array)
	if !ok {
		list = new(hujson.Array)
		*place = list
	}
	appendElement(list, hujson.String(l.Project))
	return nil
}

// appendElement lays an element out as the one before it, after any comment that ended the list.
func appendElement(list *hujson.Array, value hujson.ValueTrimmed) {
	element := hujson.Value{Value: value}
	if n := len(list.Elements); n > 0 {
		element.BeforeExtra = hujson.Extra(" ")
		before, end := list.Elements[n-1].BeforeExtra, list.AfterExtra
		if start := bytes.LastIndexByte(before, '\n'); start >= 0 && len(bytes.TrimSpace(before[start:])) == 0 {
			comment := bytes.TrimRight(end, " \t\n")
			element.BeforeExtra, list.AfterExtra = slices.Concat(comment, before[start:]), end[len(comment):]
		}
	}
	list.Elements = append(list.Elements, element)
}

const indent = "  "

// appendMember puts a member on a line of its own, after any comment that ended the object.
func appendMember(object *hujson.Object, margin, name string, value hujson.ValueTrimmed) {
	before := slices.Concat(bytes.TrimRight(object.AfterExtra, " \t\n"), []byte("\n"+margin+indent))
	object.AfterExtra = hujson.Extra("\n" + margin)
	object.Members = append(object.Members, hujson.ObjectMember{
		Name:  hujson.Value{BeforeExtra: before, Value: hujson.String(name)},
		Value: hujson.Value{BeforeExtra: hujson.Extra(" "), Value: value},
	})
}

// SavedVariables returns what the home's env files set.
func (c *Config) SavedVariables() (map[string]string, error) {
	saved := map[string]string{}
	for _, path := range slices.Backward(c.EnvFiles()) {
		variables, err := ReadEnvFile(path)
		if err != nil {
			return nil, err
		}
		maps.DeleteFunc(variables, func(_, value string) bool { return value == "" })
		maps.Copy(saved, variables)
	}
	return saved, nil
}

// SaveVariables adds to bridge.env those variables that no env file sets yet, and returns their names.
func (c *Config) SaveVariables(variables map[string]string) ([]string, error) {
	saved, err := c.SavedVariables()
	if err != nil {
		return nil, err
	}
	text, err := readOptional(c.EnvFile())
	if err != nil {
		return nil, err
	}
	if text != "" && !strings.HasSuffix(text, "\n") {
		text += "\n"
	}
	var added []string
	for _, name := range slices.Sorted(maps.Keys(variables)) {
		if saved[name] != "" || variables[name] == "" {
			continue
		}
		line, ok := envLine(name, variables[name])
		if !ok {
			return nil, fmt.Errorf("the value of %s cannot be written to %s; add it by hand", name, c.EnvFile())
		}
		text, added = text+line, append(added, name)
	}
	if added == nil {
		return nil, nil
	}
	return added, Rewrite(c.EnvFile(), text)
}

// envLine finds the plainest spelling that reads back as the value.
func envLine(name, value string) (string, bool) {
	for _, spelling := range []string{value, "'" + value + "'", strconv.Quote(value)} {
		line := name + "=" + spelling + "\n"
		if parsed, _ := parseEnv(line); len(parsed) == 1 && parsed[name] == value {
			return line, true
		}
	}
	return "", false
}

func readOptional(path string) (string, error) {
	text, err := ReadText(path)
	if errors.Is(err, fs.ErrNotExist) {
		return "", nil
	}
	return text, err
}

// marked has the encodings that ReadText knows by their byte order marks.
var marked = map[string]encoding.Encoding{
	"\xef\xbb\xbf": unicode.UTF8BOM,
	"\xff\xfe":     unicode.UTF16(unicode.LittleEndian, unicode.UseBOM),
	"\xfe\xff":     unicode.UTF16(unicode.BigEndian, unicode.UseBOM),
}

// Rewrite is WritePrivate for a text that came from ReadText. The file keeps its encoding and its line ends.
func Rewrite(path, text string) error {
	old, err := os.ReadFile(path)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	saved := unicode.UTF8
	for mark, candidate := range marked {
		if bytes.HasPrefix(old, []byte(mark)) {
			saved = candidate
		}
	}
	if decoded, _ := saved.NewDecoder().Bytes(old); bytes.Contains(decoded, []byte("\r\n")) {
		text = strings.ReplaceAll(text, "\n", "\r\n")
	}
	text, err = saved.NewEncoder().String(text)
	if err != nil {
		return err
	}
	return WritePrivate(path, text)
}

// WritePrivate replaces a file, or the one it links to, in one step. Only its owner can read it.
func WritePrivate(path, text string) error { return StreamPrivate(path, writing(text)) }

// StreamPrivate is WritePrivate for what a function writes. If that fails, the file stays as it was.
func StreamPrivate(path string, write func(io.Writer) error) error {
	if target, err := filepath.EvalSymlinks(path); err == nil {
		path = target
	}
	draft, err := createPrivate(path+".new", write)
	if err != nil {
		return err
	}
	if err := os.Rename(draft, path); err != nil {
		return errors.Join(err, os.Remove(draft))
	}
	return nil
}

// CreatePrivate writes a new file that only its owner can read, and returns its
// path. It overwrites nothing: a name that is taken gets a number.
func CreatePrivate(path, text string) (string, error) { return createPrivate(path, writing(text)) }

func createPrivate(path string, write func(io.Writer) error) (string, error) {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return "", err
	}
	for number, name := 2, path; ; number++ {
		file, err := os.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
		if errors.Is(err, fs.ErrExist) {
			name = fmt.Sprintf("%s.%d", path, number)
			continue
		}
		if err != nil {
			return "", err
		}
		err = write(file)
		if err == nil {
			err = file.Sync()
		}
		err = errors.Join(err, file.Close())
		if err != nil {
			return "", errors.Join(err, os.Remove(name))
		}
		return name, nil
	}
}

func writing(text string) func(io.Writer) error {
	return func(w io.Writer) error {
		_, err := io.WriteString(w, text)
		return err
	}
}
