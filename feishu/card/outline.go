package card

import (
	"strings"
	"sync"

	"github.com/yuin/goldmark/ast"
	"github.com/yuin/goldmark/extension"
	table "github.com/yuin/goldmark/extension/ast"
	"github.com/yuin/goldmark/parser"
	"github.com/yuin/goldmark/text"
	"github.com/yuin/goldmark/util"
)

// markdown reads text as Feishu will once it is sanitized: without HTML or
// link definitions. Of the inline syntax only code matters here.
var markdown = sync.OnceValue(func() parser.Parser {
	return parser.NewParser(
		parser.WithBlockParsers(
			util.Prioritized(parser.NewSetextHeadingParser(), 1),
			util.Prioritized(parser.NewThematicBreakParser(), 2),
			util.Prioritized(parser.NewListParser(), 3),
			util.Prioritized(parser.NewListItemParser(), 4),
			util.Prioritized(parser.NewCodeBlockParser(), 5),
			util.Prioritized(parser.NewATXHeadingParser(), 6),
			util.Prioritized(parser.NewFencedCodeBlockParser(), 7),
			util.Prioritized(parser.NewBlockquoteParser(), 8),
			util.Prioritized(parser.NewParagraphParser(), 9),
		),
		parser.WithInlineParsers(util.Prioritized(parser.NewCodeSpanParser(), 1)),
		parser.WithParagraphTransformers(util.Prioritized(extension.NewTableParagraphTransformer(), 1)),
	)
})

// zone is the kind of place that a byte of Markdown stands in.
type zone byte

const (
	inProse zone = iota
	inCell
	inCode
)

// block is a fence or a table: a head that has to be repeated if the body is cut.
type block struct{ head, body, end int }

// outline is the structure of a Markdown text, in byte offsets.
type outline struct {
	source string
	zones  []zone
	breaks []int // where top-level blocks and their list items start
	fences []block
	tables []block
}

func outlineOf(source string) *outline {
	o := &outline{source: source, zones: make([]zone, len(source))}
	o.visit(markdown().Parse(text.NewReader([]byte(source))), true)
	return o
}

func (o *outline) visit(parent ast.Node, top bool) {
	for node := parent.FirstChild(); node != nil; node = node.NextSibling() {
		start := node.Pos()
		switch node.Kind() {
		case ast.KindFencedCodeBlock:
			head := o.lineStart(start)
			o.fences = append(o.fences, block{head, o.lineEnd(head), o.markLines(node, inCode)})
		case ast.KindCodeBlock:
			o.markLines(node, inCode)
		case table.KindTable:
			start = o.lineStart(node.FirstChild().Pos())
			o.tables = append(o.tables, block{start, o.lineEnd(o.lineEnd(start)), o.lineEnd(node.LastChild().Pos())})
		case table.KindTableCell:
			o.markLines(node, inCell)
		case ast.KindText:
			if parent.Kind() == ast.KindCodeSpan {
				o.mark(node.(*ast.Text).Segment, inCode)
			}
		}
		if top && start > 0 {
			o.breaks = append(o.breaks, o.lineStart(start))
		}
		o.visit(node, top && node.Kind() == ast.KindList)
	}
}

// markLines returns where the node's last line ends.
func (o *outline) markLines(node ast.Node, z zone) (end int) {
	for i := range node.Lines().Len() {
		segment := node.Lines().At(i)
		o.mark(segment, z)
		end = segment.Stop
	}
	return end
}

func (o *outline) mark(segment text.Segment, z zone) {
	for i := segment.Start; i < segment.Stop; i++ {
		o.zones[i] = z
	}
}

func (o *outline) lineStart(at int) int {
	return strings.LastIndexByte(o.source[:min(max(at, 0), len(o.source))], '\n') + 1
}

// lineEnd returns where the next line starts.
func (o *outline) lineEnd(at int) int {
	at = min(max(at, 0), len(o.source))
	if i := strings.IndexByte(o.source[at:], '\n'); i >= 0 {
		return at + i + 1
	}
	return len(o.source)
}
