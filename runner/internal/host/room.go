package host

import (
	"context"
	"errors"
	"fmt"
	"syscall"
	"time"

	"fcb/runner/retry"
)

var untilThereIsRoom = retry.Policy{First: 100 * time.Millisecond, Longest: time.Second, Budget: 30 * time.Second, If: isDiskFull}

// onceThereIsRoom lets a turn wait out a disk that is full for a while. The work must not wait for room itself.
func onceThereIsRoom(ctx context.Context, work func() error) error {
	err := untilThereIsRoom.Do(ctx, work)
	if isDiskFull(err) {
		return fmt.Errorf("%w: %w", ErrDiskFull, err)
	}
	return err
}

func isDiskFull(err error) bool {
	return errors.Is(err, syscall.ENOSPC) || errors.Is(err, syscall.EDQUOT) || errors.Is(err, syscall.EFBIG)
}
