package inbound

import (
	"bytes"
	"cmp"
	"encoding/json"
	"maps"
	"slices"
	"strconv"
	"strings"
)

// upgradeHint is all that Feishu shows of a card that it cannot put in the old format.
const upgradeHint = "请升级至最新版本客户端"

const (
	maxCardDepth = 32 // well past the five containers that Feishu lets a card nest
	maxColumns   = 50 // as many as Feishu shows of a table
)

// part is a piece of a card in any of Feishu's formats: JSON 1.0, JSON 2.0, or
// the digest that events carry. Where a field can be a string, a list or
// another part, it stays raw until it is read.
type part struct {
	Tag string `json:"tag"`

	Header      json.RawMessage `json:"header"`
	Title       json.RawMessage `json:"title"`
	Subtitle    json.RawMessage `json:"subtitle"`
	Tags        json.RawMessage `json:"text_tag_list"`
	Label       json.RawMessage `json:"label"`
	Text        json.RawMessage `json:"text"`
	Content     json.RawMessage `json:"content"`
	Alt         json.RawMessage `json:"alt"`
	Placeholder json.RawMessage `json:"placeholder"`
	Default     json.RawMessage `json:"default_value"`
	Options     json.RawMessage `json:"options"`
	Body        json.RawMessage `json:"body"`
	Fields      json.RawMessage `json:"fields"`
	Columns     json.RawMessage `json:"columns"`
	Elements    json.RawMessage `json:"elements"`
	Actions     json.RawMessage `json:"actions"`
	Extra       json.RawMessage `json:"extra"`
	ButtonArea  json.RawMessage `json:"button_area"`
	Buttons     json.RawMessage `json:"buttons"`
	Tips        json.RawMessage `json:"hover_tips"`
	Confirm     json.RawMessage `json:"confirm"`
	Persons     []struct{}      `json:"persons"` // which have only ids
	Name        string          `json:"name"`    // of a column or a person
	UserName    string          `json:"user_name"`
	Checked     bool            `json:"checked"`
	Chosen      string          `json:"initial_option"`
	ChosenIndex int             `json:"initial_index"` // from 1
	Selected    []string        `json:"selected_values"`
	Date        string          `json:"initial_date"`
	Time        string          `json:"initial_time"`
	DateTime    string          `json:"initial_datetime"`

	LocalHeader   localized `json:"i18n_header"`
	LocalTags     localized `json:"i18n_text_tag_list"`
	LocalElements localized `json:"i18n_elements"`
	LocalContent  localized `json:"i18n_content"`
	LocalText     localized `json:"i18n_text"`
	Local         localized `json:"i18n"`

	link
	Href      json.RawMessage `json:"href"` // an address, or the addresses that Markdown refers to by name
	MultiURL  link            `json:"multi_url"`
	CardLink  link            `json:"card_link"`
	Behaviors []link          `json:"behaviors"`
	Action    struct {
		MultiURL link `json:"multi_url"`
	} `json:"action"` // of columns

	Rows  []map[string]json.RawMessage `json:"rows"`
	Chart json.RawMessage              `json:"chart_spec"`
	Data  struct {
		Variables json.RawMessage `json:"template_variable"`
	} `json:"data"`
}

// link is where a tap leads.
type link struct {
	URL     string `json:"url"`
	Default string `json:"default_url"`
	PC      string `json:"pc_url"`
	Android string `json:"android_url"`
	IOS     string `json:"ios_url"`
}

func (l link) address() string { return cmp.Or(l.URL, l.Default, l.PC, l.Android, l.IOS) }

// localized is one part in several languages.
type localized map[string]json.RawMessage

// pick returns the part in one of them, unless there is a version for all.
func (l localized) pick(general json.RawMessage) json.RawMessage {
	if len(general) > len(`""`) {
		return general
	}
	for _, locale := range append([]string{"zh_cn", "en_us"}, slices.Sorted(maps.Keys(l))...) {
		if l[locale] != nil {
			return l[locale]
		}
	}
	return nil
}

// cardReader puts into words all that a person can read or follow on a card.
type cardReader struct {
	depth    int
	pictures bool // the card has some, and Feishu gives out none
	stub     bool // it has upgradeHint in place of some content
}

// read returns the lines of a string, a number, a list or a part.
func (r *cardReader) read(values ...json.RawMessage) []string {
	if r.depth == maxCardDepth {
		return []string{"[nested too deeply]"}
	}
	r.depth++
	defer func() { r.depth-- }()
	var lines []string
	for _, raw := range values {
		raw = bytes.TrimSpace(raw)
		switch {
		case len(raw) == 0 || string(raw) == "null":
		case raw[0] == '{':
			lines = append(lines, r.readPart(decode[part](raw))...)
		case raw[0] == '[':
			lines = append(lines, r.read(decode[[]json.RawMessage](raw)...)...)
		case raw[0] == '"':
			lines = append(lines, decode[string](raw))
		default:
			lines = append(lines, string(raw))
		}
	}
	return slices.DeleteFunc(lines, func(line string) bool {
		hint := strings.HasPrefix(line, upgradeHint)
		r.stub = r.stub || hint
		return hint || strings.TrimSpace(line) == ""
	})
}

func (r *cardReader) readPart(p part) []string {
	if p.Tag == "table" {
		return r.readTable(p)
	}
	lines := r.read(
		p.LocalHeader.pick(p.Header), p.Title, p.Subtitle, p.LocalTags.pick(p.Tags), p.Label,
		p.LocalText.pick(p.Text), p.Local.pick(p.LocalContent.pick(p.Content)), p.Alt, p.Placeholder, p.Default, p.Options,
		p.Body, p.Fields, p.Columns, p.LocalElements.pick(p.Elements), p.Actions, p.Extra, p.ButtonArea, p.Buttons, p.Tips, p.Confirm)
	for _, compact := range []json.RawMessage{p.Chart, p.Data.Variables} { // data, which reads best as it is
		var text bytes.Buffer
		if json.Compact(&text, compact) == nil {
			lines = append(lines, text.String())
		}
	}
	if choice := cmp.Or(chosen(p), p.Date, p.Time, p.DateTime); choice != "" {
		lines = append(lines, "chosen: "+choice)
	}
	label := strings.Join(lines, " / ")
	switch p.Tag {
	case "img", "img_combination":
		r.pictures = true
		lines = []string{strings.TrimSuffix("[image: "+label, ": ") + "]"}
	case "at", "person":
		lines = []string{"@" + cmp.Or(p.UserName, p.Name, "someone")}
	case "person_list":
		lines = []string{"[people: " + strconv.Itoa(len(p.Persons)) + "]"}
	case "checker":
		lines = []string{"[ ] " + label}
		if p.Checked {
			lines = []string{"[x] " + label}
		}
	case "button", "overflow", "input", "select_static", "multi_select_static":
		lines = []string{"[" + p.Tag + ": " + label + "]"}
	}
	return p.addLinks(lines)
}

// chosen returns the labels of the options that are picked, which a card names by value or by number.
func chosen(p part) string {
	type option struct {
		Text  struct{ Content string } `json:"text"`
		Value string                   `json:"value"`
	}
	picked := map[string]bool{p.Chosen: true}
	for _, value := range p.Selected {
		picked[value] = true
	}
	var labels []string
	for i, o := range decode[[]option](p.Options) {
		if i+1 == p.ChosenIndex || o.Value != "" && picked[o.Value] {
			labels = append(labels, cmp.Or(o.Text.Content, o.Value))
		}
	}
	return cmp.Or(strings.Join(labels, ", "), p.Chosen)
}

// addLinks adds the addresses that a part leads to.
func (p part) addLinks(lines []string) []string {
	named := decode[map[string]link](p.Href)
	for _, name := range slices.Sorted(maps.Keys(named)) {
		lines = append(lines, "$"+name+": "+named[name].address())
	}
	for _, l := range append([]link{p.link, p.MultiURL, p.Action.MultiURL, p.CardLink, {URL: decode[string](p.Href)}}, p.Behaviors...) {
		switch address := l.address(); {
		case address == "":
		case len(lines) == 1:
			lines[0] += " (" + address + ")"
		default:
			lines = append(lines, "link: "+address)
		}
	}
	return lines
}

func (r *cardReader) readTable(p part) []string {
	columns := decode[[]struct {
		Name    string `json:"name"`
		Heading string `json:"display_name"`
	}](p.Columns)
	columns = columns[:min(len(columns), maxColumns)]
	var headings []string
	for _, c := range columns {
		headings = append(headings, cmp.Or(c.Heading, c.Name))
	}
	lines := []string{strings.Join(headings, " | ")}
	for _, row := range p.Rows {
		var cells []string
		for _, c := range columns {
			cells = append(cells, strings.Join(r.read(row[c.Name]), ", "))
		}
		lines = append(lines, strings.Join(cells, " | "))
	}
	return lines
}

// decode returns as much of a value as fits the type: the layout of a message is anyone's choice.
func decode[T any](raw []byte) (v T) {
	_ = json.Unmarshal(raw, &v)
	return v
}
