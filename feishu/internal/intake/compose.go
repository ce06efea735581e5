package intake

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/dustin/go-humanize"

	"fcb/feishu/api"
	"fcb/feishu/inbound"
	"fcb/feishu/internal/bot"
	"fcb/feishu/state"
	"fcb/runner"
)

// composer fetches all that belongs to a request, and notes what it cannot.
type composer struct {
	bot        *bot.Bot
	fetcher    *fetcher
	downloader *downloader
}

// draft is a request while it is being put together.
type draft struct {
	inbound.Request
	prompt  string // laid out once all is there
	images  []string
	remarks []string // for the chat: what was heard, and what was left out
	unheard bool     // it was only a voice message, which gave no words
}

func (d *draft) remark(format string, args ...any) {
	if text := fmt.Sprintf(format, args...); !slices.Contains(d.remarks, text) {
		d.remarks = append(d.remarks, text)
	}
}

// fill completes an input with what was fetched.
func (d *draft) fill(input *runner.Input) {
	input.Text, input.Images = cmp.Or(d.Text, input.Text), d.images
	if d.prompt != input.Text {
		input.Prompt = d.prompt
	}
}

func (c *composer) compose(ctx context.Context, m *message, background []state.Record) *draft {
	d := &draft{Request: inbound.Request{Text: m.Text, Background: background}}
	if m.Route.Group {
		d.From = strings.TrimSpace(c.bot.Names.Cached(m.Route.Asker) + " " + m.Route.Asker)
	}
	if m.Spoken {
		d.remark(c.bot.Draw().Heard, m.Text)
	}
	c.remarkLeftOut(d, m.LeftOut)
	ids := slices.Clone(m.Forwards)
	if m.Quotes != "" {
		ids = append(ids, m.Quotes)
	}
	got := c.fetcher.all(ctx, ids)
	if m.Quotes != "" {
		d.Quoted = c.quote(d, m, got[len(got)-1], nil)
	}
	cards := slices.Clone(m.Cards)
	for n, id := range m.Forwards {
		var digest []state.Record
		if i := slices.IndexFunc(cards, func(r state.Record) bool { return r.Message == id }); i >= 0 {
			digest = []state.Record{cards[i]}
			cards = slices.Delete(cards, i, i+1)
		}
		d.Forwarded = append(d.Forwarded, c.quote(d, m, got[n], digest)...)
	}
	d.Forwarded = append(d.Forwarded, cards...)
	c.attach(ctx, d, m)
	var unread int
	d.prompt, unread = d.Prompt()
	if unread > 0 {
		d.remark(c.bot.Draw().ForwardTooLong, unread)
	}
	return d
}

// quote returns a message that m refers to or, if it could not be fetched, what the event showed of it.
func (c *composer) quote(d *draft, m *message, got fetched, digest []state.Record) []state.Record {
	c.remarkLeftOut(d, got.leftOut)
	switch err := got.err; {
	case err == nil:
		return got.records
	case api.ClassOf(err) == api.Scope && m.Route.Group && api.CodeOf(err) != api.CodeNoScope:
		d.remark(c.bot.Draw().QuoteNeedsScope, api.ScopeGroupMessages)
	case api.ClassOf(err) == api.Scope:
		d.remark(c.bot.Draw().QuoteNeedsScope, "im:message:readonly")
	default:
		d.remark("%s", c.bot.Draw().QuoteFailed)
	}
	return append(digest, state.Record{Time: m.Sent, Text: "[could not be read]"})
}

func (c *composer) remarkLeftOut(d *draft, kinds []string) {
	for _, kind := range kinds {
		d.remark(c.bot.Draw().LeftOut, kindName(c.bot, kind))
	}
}

// attach downloads a request's attachments: its own, those that it quotes or
// forwards, and in what room is left the latest of the background's.
func (c *composer) attach(ctx context.Context, d *draft, m *message) {
	limit := min(c.bot.Config().Media.MaxAttachments, runner.MaxImages)
	files := slices.Concat(m.Files, filesOf(d.Quoted), filesOf(d.Forwarded))
	if i := slices.IndexFunc(m.Files, func(f state.File) bool { return f.Voice }); i >= limit { // the words come first
		files[0], files[i] = files[i], files[0]
	}
	if len(files) > limit {
		files = files[:limit]
		d.remark(c.bot.Draw().TooManyFiles, limit)
	}
	earlier := slices.DeleteFunc(filesOf(d.Background), func(f state.File) bool {
		return slices.Contains(files, f) || f.Voice && c.bot.Config().Transcription.Provider == nil
	})
	files = slices.Concat(earlier[max(0, len(earlier)+len(files)-limit):], files)

	// All at once, so that those which stall do so together.
	results := make([]download, len(files))
	var downloads sync.WaitGroup
	for i, f := range files {
		downloads.Go(func() { results[i] = c.downloader.get(ctx, m.Session, f) })
	}
	downloads.Wait()
	for i, f := range files {
		c.addFile(d, m, f, results[i])
	}
}

func filesOf(records []state.Record) (files []state.File) {
	for _, r := range records {
		files = append(files, r.Files...)
	}
	return files
}

func (c *composer) addFile(d *draft, m *message, f state.File, got download) {
	attachment := inbound.Attachment{Name: f.Name, Message: f.Message, Path: got.path, Speech: got.speech}
	switch {
	case got.err != nil:
		attachment.Problem = c.explain(d, f, got.err)
	case f.Voice:
		d.remark(c.bot.Draw().Heard, got.speech)
	case f.Image:
		d.images = append(d.images, got.path)
	}
	if f.Voice && slices.Contains(m.Files, f) { // the request itself
		d.Text = got.speech
		d.unheard = got.err != nil && len(m.Files)+len(m.Forwards)+len(m.Cards) == 1
		return
	}
	d.Files = append(d.Files, attachment)
}

// explain tells the chat why an attachment is left out, and returns what the model is told.
func (c *composer) explain(d *draft, f state.File, err error) string {
	draw := c.bot.Draw()
	name := cmp.Or(f.Name, draw.AnImage)
	if f.Voice {
		name = draw.AVoice
	}
	c.bot.Log.Warn("an attachment is left out", "message", f.Message, "error", c.bot.Mask(err.Error()))
	transcription, transcribing := errors.AsType[transcriptionError](err)
	switch {
	case errors.Is(err, errNoTranscription):
		d.remark("%s", draw.VoiceNotSetUp)
	case errors.Is(err, errNoSpeech):
		d.remark("%s", draw.HeardNothing)
	case transcribing:
		d.remark(draw.VoiceFailed, transcription)
	case errors.Is(err, api.ErrTooLarge):
		d.remark(draw.FileTooLarge, name, humanize.IBytes(uint64(c.downloader.sizeLimit(f))))
		return "too large to download"
	case errors.Is(err, api.ErrStalled):
		d.remark(draw.FileStalled, name)
	default:
		d.remark(draw.FileFailed, name)
	}
	return "could not be read"
}
