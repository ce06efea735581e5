// Package scheduletest tests schedules through the built fcb.
package scheduletest
