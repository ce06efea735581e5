package runner

import "sync"

// locales has each terminal's session speak the language of the terminal that wrote to it last.
type locales struct{ bySession sync.Map }

// terminalOf names the terminal's session that a key is, or is a task or a job of.
func terminalOf(key Key) Key { return Key{Project: key.Project, Place: key.Place, Chat: key.Chat} }

func (l *locales) note(in Input) {
	if key, _ := ParseKey(in.Session); key.Place == Local && in.Route == "" {
		l.bySession.Store(terminalOf(key), in.Locale)
	}
}

// of reports false for a chat's session, and for one that no terminal has written to since fcb started.
func (l *locales) of(key Key) (_ string, known bool) {
	stored, _ := l.bySession.Load(terminalOf(key))
	locale, known := stored.(string)
	return locale, known
}
