package runner

import (
	"errors"
	"time"
)

// Tidy does one round of housekeeping, as if it were now.
func (e *Engine) Tidy(now time.Time) error {
	return errors.Join(e.tidyHome(now), e.tidyRepositories(now))
}
