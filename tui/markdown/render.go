package markdown

import (
	"bytes"
	"fmt"
	"strings"
	"sync"

	"github.com/yuin/goldmark/ast"
	"github.com/yuin/goldmark/extension"
	gfm "github.com/yuin/goldmark/extension/ast"
	"github.com/yuin/goldmark/parser"
	"github.com/yuin/goldmark/text"
	"github.com/yuin/goldmark/util"

	"fcb/runner/secret/mark"
	"fcb/tui/ink"
)

const (
	ruleWidth  = 40
	maxMarkers = 128 // of quotes, lists or links in one line
	minWidth   = 10  // below it, quotes and lists nest no further
)

// gfmParser leaves link definitions as text: their uses are in other pieces.
var gfmParser = sync.OnceValue(func() parser.Parser {
	return parser.NewParser(
		parser.WithBlockParsers(parser.DefaultBlockParsers()...),
		parser.WithInlineParsers(append(parser.DefaultInlineParsers(),
			util.Prioritized(extension.NewStrikethroughParser(), 500),
			util.Prioritized(extension.NewTaskCheckBoxParser(), 0))...),
		parser.WithParagraphTransformers(util.Prioritized(extension.NewTableParagraphTransformer(), 200)),
		parser.WithASTTransformers(util.Prioritized(extension.NewTableASTTransformer(), 0)),
	)
})

// source is the text that a syntax tree points into.
type source []byte

func render(piece string, width int) []ink.Line {
	if tangled(piece) {
		return ink.Plain.Line(piece).Wrap(width)
	}
	src := source(piece)
	return src.blocks(gfmParser().Parse(text.NewReader(src)), width, true)
}

// tangled reports nesting that nobody means, and that takes the parser quadratic time.
func tangled(piece string) bool {
	for line := range strings.Lines(piece) {
		markers := len(line) - len(strings.TrimLeft(line, "> \t-*+0123456789.)"))
		if markers > maxMarkers || strings.Count(line, "[") > maxMarkers {
			return true
		}
	}
	return false
}

func (src source) blocks(parent ast.Node, width int, spaced bool) (rows []ink.Line) {
	for n := parent.FirstChild(); n != nil; n = n.NextSibling() {
		if spaced && len(rows) > 0 {
			rows = append(rows, nil)
		}
		rows = append(rows, src.block(n, width)...)
	}
	return rows
}

func (src source) block(n ast.Node, width int) []ink.Line {
	switch n := n.(type) {
	case *ast.Heading:
		style := ink.Bold
		if n.Level <= 2 {
			style |= ink.Magenta
		}
		return src.inlines(nil, n, style).Wrap(width)
	case *ast.Paragraph, *ast.TextBlock:
		return src.inlines(nil, n, ink.Plain).Wrap(width)
	case *ast.ThematicBreak:
		return []ink.Line{ink.Faint.Line(strings.Repeat("─", min(width, ruleWidth)))}
	case *ast.Blockquote:
		return src.nested(n, ink.Green.Of("▎ "), ink.Green.Of("▎ "), width, true)
	case *ast.List:
		return src.list(n, width)
	case *ast.FencedCodeBlock:
		return code(string(n.Lines().Value(src)), string(n.Language(src)), width)
	case *ast.HTMLBlock:
		html := string(n.Lines().Value(src))
		if n.HasClosure() {
			html += string(n.ClosureLine.Value(src))
		}
		return ink.Plain.Line(html).Wrap(width)
	case *gfm.Table:
		return src.table(n, width)
	default:
		return code(string(n.Lines().Value(src)), "", width)
	}
}

func (src source) nested(n ast.Node, first, rest ink.Span, width int, spaced bool) []ink.Line {
	if width < minWidth {
		return src.blocks(n, width, spaced)
	}
	rows := src.blocks(n, width-ink.Line{first}.Width(), spaced)
	if len(rows) == 0 {
		rows = []ink.Line{nil}
	}
	return ink.Hang(first, rest, rows)
}

func (src source) list(list *ast.List, width int) (rows []ink.Line) {
	number := list.Start
	for item := list.FirstChild(); item != nil; item, number = item.NextSibling(), number+1 {
		marker := ink.Line{ink.Faint.Of("• ")}
		if list.IsOrdered() {
			marker[0] = ink.Blue.Of(fmt.Sprintf("%d. ", number))
		}
		if !list.IsTight && len(rows) > 0 {
			rows = append(rows, nil)
		}
		rows = append(rows, src.nested(item, marker[0], ink.Spaces(marker.Width()), width, !list.IsTight)...)
	}
	return rows
}

func code(text, language string, width int) (rows []ink.Line) {
	syntax := newHighlighter(language)
	for line := range strings.Lines(text) {
		rows = append(rows, syntax.rows(line, width)...)
	}
	return rows
}

func (src source) inlines(line ink.Line, parent ast.Node, style ink.Style) ink.Line {
	for n := parent.FirstChild(); n != nil; n = n.NextSibling() {
		line = src.inline(line, n, style)
	}
	return line
}

func (src source) inline(line ink.Line, n ast.Node, style ink.Style) ink.Line {
	switch n := n.(type) {
	case *ast.Text:
		value := string(n.Value(src))
		if !n.IsRaw() {
			value = mark.Unescape(value)
		}
		line = append(line, style.Of(value))
		if n.SoftLineBreak() || n.HardLineBreak() { // models mean their line ends
			line = append(line, style.Of("\n"))
		}
		return line
	case *ast.CodeSpan:
		return src.inlines(line, n, style.With(ink.Cyan))
	case *ast.Emphasis:
		if n.Level > 1 {
			return src.inlines(line, n, style|ink.Bold)
		}
		return src.inlines(line, n, style|ink.Italic)
	case *gfm.Strikethrough:
		return src.inlines(line, n, style|ink.Strike)
	case *gfm.TaskCheckBox:
		if n.IsChecked {
			return append(line, ink.Green.Of("✓ "))
		}
		return append(line, style.Of("□ "))
	case *ast.Link:
		return src.link(line, n, n.Destination, style)
	case *ast.Image:
		return src.link(line, n, n.Destination, style)
	case *ast.AutoLink:
		return append(line, style.With(ink.Underline).Of(string(n.Label(src))))
	case *ast.RawHTML:
		html := n.Segments.Value(src)
		if bytes.Equal(bytes.TrimRight(html, " />"), []byte("<br")) {
			return append(line, style.Of("\n"))
		}
		return append(line, style.Of(string(html)))
	default:
		return src.inlines(line, n, style)
	}
}

// link shows where a link leads, unless its label says so already.
func (src source) link(line ink.Line, n ast.Node, destination []byte, style ink.Style) ink.Line {
	label := src.inlines(nil, n, style|ink.Underline)
	line = append(line, label...)
	if label.String() != string(destination) {
		line = append(line, ink.Faint.Of(" ("+string(destination)+")"))
	}
	return line
}
