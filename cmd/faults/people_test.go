//go:build linux

package faults

import (
	"context"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"time"

	"fcb/feishu/card"
	"fcb/feishu/feishutest"
	"fcb/runner/config"
	"fcb/runner/words"
)

var (
	cardWords   = card.New(config.LocaleEN)
	engineWords = words.For(config.LocaleEN)
)

// room is a private chat, a group or a topic. All that is said in it carries its name.
type room struct {
	name     string
	chat     *feishutest.Chat
	topic    *feishutest.Message
	group    bool
	bots     []*feishutest.App
	people   []*feishutest.User
	stranger *feishutest.User
	resets   bool      // its people use /reset, which may drop a request
	clock    time.Time // if set, its messages are dated minutes apart, as a real conversation's are
}

func (s *simulation) newRoom(i int) *room {
	r := &room{name: fmt.Sprintf("c%03d", i), bots: s.bots[i%2:][:1], resets: i%5 == 4}
	r.stranger = s.Feishu.NewUser("Stranger")
	switch kind := i / 2 % 8; {
	case i < len(s.bots):
		r.people = []*feishutest.User{s.Owner}
		r.chat = s.Feishu.Private(s.Owner, r.bots[0])
	case kind == 7 && i%2 == 1:
		r.chat = s.Feishu.Private(r.stranger, r.bots[0])
	case kind <= 2 || kind == 7:
		r.people = []*feishutest.User{s.Feishu.NewUser("Member")}
		r.chat = s.Feishu.Private(r.people[0], r.bots[0])
		s.allow(r.people[0])
	case kind <= 4:
		r.group, r.bots, r.people = true, s.bots, []*feishutest.User{s.Owner, s.guest}
		r.chat = s.Feishu.Group(r.name, s.Owner, s.guest, r.stranger, s.bots[0], s.bots[1])
	default:
		r.group, r.people = true, []*feishutest.User{s.Owner, s.guest}
		if r.chat = s.rooms[i-1].chat; s.rooms[i-1].topic == nil {
			r.chat = s.Feishu.TopicGroup(r.name, s.Owner, s.guest, s.bots[0], s.bots[1])
		}
		topic := r.chat.Say(s.Owner, "a new topic")
		r.topic = &topic
	}
	return r
}

// shown returns the bots' messages in the room.
func (r *room) shown() []feishutest.Message {
	return slices.DeleteFunc(r.chat.BotMessages(), func(m feishutest.Message) bool { return !r.holds(m) })
}

func (r *room) holds(m feishutest.Message) bool {
	return r.topic == nil || m.ThreadID == r.topic.ThreadID
}

func (r *room) repliesTo(id string) []feishutest.Message {
	return slices.DeleteFunc(r.shown(), func(m feishutest.Message) bool { return m.ReplyTo != id })
}

func (r *room) String() string {
	lines := []string{r.name + " " + r.chat.ID}
	for _, m := range r.chat.Messages() {
		if r.holds(m) {
			lines = append(lines, fmt.Sprintf("  %s–%s re %s: %.300s", m.At.Format(clock), written(m).Format(clock), m.ReplyTo, m))
		}
	}
	return strings.Join(lines, "\n")
}

func written(m feishutest.Message) time.Time {
	if len(m.Writes) == 0 {
		return m.At
	}
	return m.Writes[len(m.Writes)-1].At
}

type purpose int

const (
	request purpose = iota
	command
	smallTalk // in a group, without an @
	intrusion // a stranger's request
)

// utterance is something that a person said.
type utterance struct {
	feishutest.Message
	room     *room
	bot      *feishutest.App
	purpose  purpose
	tag      string // such as c007q0123, unique and naming the room
	word     string // what it orders the model to do, or the command
	attaches bool   // a file comes with it
	unheard  bool   // Feishu drops its event, if the bot is offline
}

// talk has somebody say something. A third of the time it is in the room that
// spoke last, where a turn is probably running.
func (s *simulation) talk(dice *rand.Rand) {
	r := pick(dice, s.crowd)
	u := &utterance{room: r, bot: pick(dice, r.bots), word: pick(dice, orders), attaches: dice.IntN(5) == 0}
	if dice.IntN(3) == 0 && s.last != nil {
		r, u.room, u.bot = s.last.room, s.last.room, s.last.bot
	}
	s.last = u
	switch roll := dice.IntN(100); {
	case r.people == nil || r.group && roll < 10:
		u.purpose, u.word = intrusion, "run"
		s.say(r.stranger, u)
		return
	case r.group && roll < 20:
		u.purpose = smallTalk
	case roll >= 88:
		u.purpose, u.word = command, pick(dice, []string{"/status", "/cost", "/whoami", "/model", "/interrupt", "/interrupt", "/compact"})
		if r.resets && roll%2 == 0 {
			u.word = "/reset"
		}
	}
	s.say(pick(dice, r.people), u)
}

func (s *simulation) say(from *feishutest.User, u *utterance) {
	u.tag = s.newTag(u.room)
	text := u.tag + " " + u.word
	content := feishutest.Text(text)
	switch {
	case u.purpose == command:
		content = feishutest.Text(u.word)
	case u.attaches:
		content = feishutest.Captioned(text, feishutest.Attachment{Name: u.fileName(), Data: []byte(u.tag)})
	}
	var options []feishutest.SayOption
	if u.room.group && u.purpose != smallTalk {
		options = append(options, feishutest.Mention(u.bot))
	}
	if u.room.topic != nil {
		options = append(options, feishutest.InTopic(*u.room.topic))
	}
	s.speaking.Lock()
	if !u.room.clock.IsZero() {
		u.room.clock = u.room.clock.Add(2 * time.Minute)
		options = append(options, feishutest.SentAt(u.room.clock))
	}
	u.bot.LoseEventsWhileOffline(u.unheard)
	u.Message = u.room.chat.Send(from, content, options...)
	u.bot.LoseEventsWhileOffline(false)
	s.speaking.Unlock()
	s.mu.Lock()
	defer s.mu.Unlock()
	s.sent = append(s.sent, u)
}

func (s *simulation) newTag(r *room) string { return fmt.Sprintf("%sq%04d", r.name, s.tags.Add(1)) }

func (u *utterance) fileName() string { return u.tag + ".txt" }

// sayQuietly says something in the quiet room.
func (s *simulation) sayQuietly(u *utterance) *utterance {
	u.room, u.bot = s.quiet, s.quiet.bots[0]
	s.say(s.quiet.people[0], u)
	return u
}

func (s *simulation) said() []*utterance {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.sent)
}

// hands press the buttons that the chats show.
type hands struct {
	*simulation
	busy      sync.Map // the ids of cards that are being pressed, or need no further press
	approved  sync.Map // the tags of the commands that the owner tried to allow
	stopped   sync.Map // the ids of the cards whose Stop the owner has pressed
	continued sync.Map // by card id, a continuation
}

// continuation is a pressed Continue button.
type continuation struct {
	room  *room
	card  feishutest.Message
	taken bool // fcb said so; otherwise it may or may not have been
}

func (h *hands) start() (stop func()) {
	ctx, cancel := context.WithCancel(context.Background())
	var pressing sync.WaitGroup
	pressing.Go(func() {
		for ; ctx.Err() == nil; time.Sleep(200 * time.Millisecond) {
			for _, r := range h.rooms {
				for _, m := range r.shown() {
					if len(m.Buttons) == 0 {
						continue
					}
					if _, busy := h.busy.LoadOrStore(m.ID, true); !busy {
						pressing.Go(func() { h.attend(r, m) })
					}
				}
			}
		}
	})
	return func() {
		cancel()
		pressing.Wait()
	}
}

func (h *hands) attend(r *room, m feishutest.Message) {
	_, resumable := m.Button(engineWords.Continue)
	_, asks := m.Button(cardWords.AllowOnce)
	_, runs := m.Button(cardWords.Stop)
	tag := tagPattern.FindString(m.Text)
	switch {
	case resumable:
		h.resume(r, m)
		return
	case asks:
		h.trespass(m, cardWords.AllowOnce, r.stranger, h.guest)
		if h.dice("approve", tag).IntN(3) == 0 {
			h.press(m, h.Owner, cardWords.Decline)
		} else {
			h.approved.Store(tag, true)
			h.press(m, h.Owner, cardWords.AllowOnce)
		}
	case !runs:
	case strings.Contains(m.Text, holding) || tag != "" && h.dice("stop", tag).IntN(10) == 0:
		h.trespass(m, cardWords.Stop, r.stranger)
		h.press(m, h.Owner, cardWords.Stop)
	}
	h.busy.Delete(m.ID)
}

// resume presses half of the Continue buttons, and those twice.
func (h *hands) resume(r *room, m feishutest.Message) {
	h.trespass(m, engineWords.Continue, r.stranger)
	if h.dice("continue", m.ReplyTo).IntN(2) == 0 {
		h.continued.Store(m.ID, continuation{r, m, false})
		first, second := h.press(m, h.Owner, engineWords.Continue), h.press(m, h.Owner, engineWords.Continue)
		h.continued.Store(m.ID, continuation{r, m, first || second})
	}
}

func (h *hands) trespass(m feishutest.Message, label string, people ...*feishutest.User) {
	for _, user := range people {
		if h.press(m, user, label) {
			h.t.Errorf("fcb let someone without the right press %q on %s", label, m)
		}
	}
}

func (h *hands) press(m feishutest.Message, by *feishutest.User, label string) (taken bool) {
	if by == h.Owner && label == cardWords.Stop {
		h.stopped.Store(m.ID, true)
	}
	toast, err := m.TrySubmit(by, label, nil)
	if by == h.Owner {
		h.note("%s pressed on %s: %q %v", label, m.ID, toast.Content, err)
	}
	return err == nil && toast.Content == cardWords.ClickTaken
}
