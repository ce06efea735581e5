//go:build !race

// The SDK's own reassembly has a data race. TestSplitFrames checks the frames under the detector.

package feishutest_test

import (
	"strings"
	"testing"
	"time"

	ft "fcb/feishu/feishutest"
)

func TestSplitEvents(t *testing.T) {
	// The SDK sometimes loses a part, and then redelivery has to step in.
	b, alice, dm := setup(t, ft.WithSplitEvents(1000), ft.WithAckTimeout(100*time.Millisecond))
	in := b.listen()
	long := strings.Repeat("长", 700)
	dm.Say(alice, long).WaitAck()
	equal(t, *receive(t, in).Message.Content, text(long))
}
