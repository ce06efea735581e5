package feishu

import "fcb/runner"

var _ runner.Askers = (*Service)(nil)

// Asker implements runner.Askers.
func (s *Service) Asker(text string) (id, person, name string) {
	b, route := s.botOf(text)
	if b != nil {
		name = b.bot.Names.Cached(route.Asker)
	}
	return route.Asker, route.Person, name
}
