package lookup

import (
	"context"
	"errors"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"
)

func TestAPollSlowsDownWhileNothingChanges(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r, start := New(nil, time.Second), time.Now()
		var seconds []int
		NewPoll(r, Pace{Interval: 10 * time.Second, Retry: 5 * time.Second, First: 2 * time.Second}, func(context.Context) (bool, error) {
			if seconds = append(seconds, int(time.Since(start).Seconds())); len(seconds) > 5 {
				return false, errors.New("down")
			}
			return true, nil
		})
		time.Sleep(51 * time.Second)
		r.Close(t.Context())
		require.Equal(t, []int{0, 2, 6, 14, 24, 34, 36, 40, 45, 50}, seconds)
	})
}
