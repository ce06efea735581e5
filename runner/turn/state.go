package turn

import (
	"slices"
	"strings"
	"time"
)

// BlockKind says what a Block shows, and so which of its fields are set.
type BlockKind int

// Block kinds.
const (
	UserBlock      BlockKind = iota // Message
	TextBlock                       // Text: narration or an answer
	ReasoningBlock                  // Text
	ToolBlock                       // Tool; Text is its output
	PromptBlock                     // Prompt, and Decision once settled
	FileBlock                       // File
	NoticeBlock                     // Notice
)

// Block is one entry in a turn's transcript.
type Block struct {
	Kind     BlockKind
	Revision int // rises with each change, so that a view can cache what it drew
	Done     bool
	Answer   bool // a TextBlock that was delivered as an answer in mid-turn
	Start    time.Time
	Finish   time.Time

	Message  *Message
	Tool     *Tool
	Prompt   *Prompt
	Decision *Decision
	File     *File
	Notice   *Notice

	text strings.Builder
}

// Text returns the block's text so far, without copying it.
func (b *Block) Text() string { return b.text.String() }

func (b *Block) finish(at time.Time, text string) {
	b.Done, b.Finish = true, at
	b.text.Reset()
	b.text.WriteString(text)
}

// State is a turn as its events describe it. The zero value is ready to use.
type State struct {
	ID      string
	Session string
	Start   time.Time
	Model   Model
	Blocks  []*Block // only ever appended to
	Plan    []Step
	Diff    string
	Usage   Usage
	Retry   string // why the model is being asked again, until it goes on
	End     *End   // nil while the turn runs

	items    map[itemKey]*Block
	streamed []*Block // the texts that a retry may have to blank
}

type itemKey struct {
	kind BlockKind
	id   string
}

// Apply folds one event into the state. Events that it does not know, or that
// lack their payload, change nothing: they may come from a file.
func (s *State) Apply(e Event) {
	if s.ID == "" {
		s.ID, s.Session, s.Start = e.Turn, e.Session, e.Time
	}
	switch {
	case (e.Kind == Started || e.Kind == Configured) && e.Model != nil:
		s.Model = *e.Model
	case e.Kind == Heard && e.Message != nil:
		s.add(&Block{Kind: UserBlock, Message: e.Message, Done: true, Start: e.Time})
	case e.Kind == TextDelta:
		s.stream(TextBlock, e)
	case e.Kind == TextDone:
		s.item(TextBlock, e.Item, e.Time).finish(e.Time, e.Text)
	case e.Kind == Answered:
		b := s.item(TextBlock, e.Item, e.Time)
		b.finish(e.Time, e.Text)
		b.Answer = true
	case e.Kind == ReasoningDelta:
		s.stream(ReasoningBlock, e)
	case e.Kind == ReasoningDone:
		s.item(ReasoningBlock, e.Item, e.Time).finish(e.Time, e.Text)
	case e.Kind == ToolUpdated && e.Tool != nil:
		b := s.item(ToolBlock, e.Item, e.Time)
		b.Tool = e.Tool
		if e.Tool.Status != Running {
			b.finish(e.Time, e.Tool.Output)
		}
	case e.Kind == OutputDelta:
		if b := s.items[itemKey{ToolBlock, e.Item}]; b != nil && !b.Done {
			b.text.WriteString(e.Text)
			b.Revision++
		}
	case e.Kind == Planned:
		s.Plan = e.Plan
	case e.Kind == Diffed:
		s.Diff = e.Text
	case e.Kind == Metered && e.Usage != nil:
		s.Usage = *e.Usage
	case e.Kind == Retrying, e.Kind == Resumed:
		s.retry(e)
	case e.Kind == Asked && e.Prompt != nil:
		s.item(PromptBlock, e.Prompt.ID, e.Time).Prompt = e.Prompt
	case e.Kind == Decided && e.Decision != nil:
		if b := s.items[itemKey{PromptBlock, e.Decision.Prompt}]; b != nil {
			b.Decision, b.Done, b.Finish = e.Decision, true, e.Time
			b.Revision++
		}
	case e.Kind == FileSent && e.File != nil:
		s.add(&Block{Kind: FileBlock, File: e.File, Done: true, Start: e.Time})
	case e.Kind == Noticed && e.Notice != nil:
		s.add(&Block{Kind: NoticeBlock, Notice: e.Notice, Done: true, Start: e.Time})
	case e.Kind == Ended && e.End != nil && s.End == nil:
		s.end(e)
	}
}

func (s *State) add(b *Block) { s.Blocks = append(s.Blocks, b) }

// item returns the block that an event is about to change. A tool whose id
// comes again after it finished, as some providers' do, is a new one.
func (s *State) item(kind BlockKind, id string, at time.Time) *Block {
	key := itemKey{kind, id}
	b := s.items[key]
	if b == nil || b.Done && kind == ToolBlock {
		if s.items == nil {
			s.items = make(map[itemKey]*Block)
		}
		b = &Block{Kind: kind, Start: at}
		s.items[key] = b
		s.add(b)
	}
	s.Retry = ""
	b.Revision++
	return b
}

func (s *State) stream(kind BlockKind, e Event) {
	b := s.item(kind, e.Item, e.Time)
	if b.text.Len() == 0 && e.Text != "" {
		s.streamed = append(s.streamed, b)
	}
	b.text.WriteString(e.Text)
}

// retry blanks unfinished text, which the model is about to stream again.
func (s *State) retry(e Event) {
	s.Retry = e.Text
	for _, b := range s.streamed {
		if !b.Done {
			b.text.Reset()
			b.Revision++
		}
	}
	s.streamed = nil
}

// end closes what Codex left open, and makes sure that the answer has a block.
func (s *State) end(e Event) {
	s.End, s.Retry = e.End, ""
	if e.End.Answer != "" {
		b := s.last(TextBlock, func(b *Block) bool { return b.Done && !b.Answer })
		if b == nil {
			b = &Block{Kind: TextBlock, Start: e.Time}
			s.add(b)
		}
		b.finish(e.Time, e.End.Answer)
		b.Revision++
	}
	for _, b := range s.Blocks {
		if b.Done || b.Kind == PromptBlock { // a sub-agent's prompt can outlive the turn
			continue
		}
		b.Done, b.Finish = true, e.Time
		b.Revision++
		if b.Kind == ToolBlock && e.End.Status != Completed {
			stopped := *b.Tool
			stopped.Status = Interrupted
			b.Tool = &stopped
		}
	}
}

func (s *State) last(kind BlockKind, match func(*Block) bool) *Block {
	for _, b := range slices.Backward(s.Blocks) {
		if b.Kind == kind && match(b) {
			return b
		}
	}
	return nil
}

// Live returns the message that is the answer if nothing follows it: the last
// one, unless a tool or a user's message came later. It is nil otherwise. All
// other text blocks that are not marked Answer are narration.
func (s *State) Live() *Block {
	for _, b := range slices.Backward(s.Blocks) {
		switch {
		case b.Kind == UserBlock, b.Kind == ToolBlock && !b.Tool.SubAgent, b.Answer:
			return nil
		case b.Kind == TextBlock && b.Text() != "":
			return b
		}
	}
	return nil
}

// CurrentTool returns the latest tool that still runs, or nil.
func (s *State) CurrentTool() *Block {
	return s.last(ToolBlock, func(b *Block) bool { return !b.Done })
}

// Waiting returns the latest prompt that is not yet settled, or nil.
func (s *State) Waiting() *Block {
	return s.last(PromptBlock, func(b *Block) bool { return !b.Done })
}

// HasAnswered reports whether the turn has delivered an answer or a file before its end.
func (s *State) HasAnswered() bool {
	return slices.ContainsFunc(s.Blocks, func(b *Block) bool { return b.Answer || b.Kind == FileBlock })
}
