package runner

import "sync"

// locales has each terminal's session speak the language of the terminal that wrote to it last.
type locales struct{ bySession sync.Map }

// terminalOf names the terminal's session that a key is, or is a task or a job of.
func terminalOf(key Key) Key { return Key{Project: key.Project, Place: key.Place, Chat: key.Chat} }

func (l *locales) note(in Input) {
	switch key, _ := ParseKey(in.Session); {
	case key.Place != Local || in.Route != "":
	case in.Locale == "":
		l.bySession.Delete(terminalOf(key))
	default:
		l.bySession.Store(terminalOf(key), in.Locale)
	}
}

// of returns "" for a session that has asked for no language.
func (l *locales) of(key Key) string {
	if locale, ok := l.bySession.Load(terminalOf(key)); ok {
		return locale.(string)
	}
	return ""
}
