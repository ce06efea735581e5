package runner

import "sync"

// locales has each terminal's session speak the language of the terminal that wrote to it last.
type locales struct{ bySession sync.Map }

func (l *locales) note(in Input) {
	if key, _ := ParseKey(in.Session); key.Place == Local && in.Route == "" {
		l.bySession.Store(key.WholeChat(), in.Locale)
	}
}

// of reports false for a chat's session, and for one that no terminal has written to since fcb started.
func (l *locales) of(key Key) (_ string, known bool) {
	stored, _ := l.bySession.Load(key.WholeChat())
	locale, known := stored.(string)
	return locale, known
}
