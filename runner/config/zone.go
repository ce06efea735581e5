package config

import (
	"cmp"
	"time"
	_ "time/tzdata" // a container often has no zone files
)

// Zone is that of schedules and of shown times: the "timezone" key's, or else the host's.
func (c *Config) Zone() *time.Location { return cmp.Or(c.zone, time.Local) }

func decodeZone(n node) *time.Location {
	var name string
	if !n.str(&name) {
		return nil
	}
	zone, err := time.LoadLocation(name)
	if err != nil {
		n.fail(`is %q; name a zone such as "Asia/Shanghai" or "UTC"`, name)
	}
	return zone
}
