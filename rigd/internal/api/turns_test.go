package api

import (
	"sync"
	"testing"
	"testing/synctest"
	"time"
)

// mostAtWork has 200 requests of one token take all its turns each, and returns how many were at work at once.
func mostAtWork(t *testing.T, work func()) (most int) {
	var mu sync.Mutex
	var all sync.WaitGroup
	token, working := newTurns(), 0
	count := func(n int) {
		mu.Lock()
		defer mu.Unlock()
		working += n
		most = max(most, working)
	}
	for range 200 {
		all.Go(func() {
			done, err := token.take(t.Context(), turnsPerToken)
			if err != nil {
				t.Error(err)
				return
			}
			count(1)
			work()
			count(-1)
			done()
		})
	}
	all.Wait()
	return most
}

func TestRequestsDoNotPileUpOnAnOverloadedMachine(t *testing.T) {
	for cost, want := range map[time.Duration]int{turnTime / 2: 1, 4 * turnTime: 6} {
		synctest.Test(t, func(t *testing.T) {
			processor := make(chan struct{}, 1)
			if most := mostAtWork(t, func() { processor <- struct{}{}; time.Sleep(cost); <-processor }); most > want {
				t.Errorf("%d requests that cost %s were at work at once", most, cost)
			}
		})
	}
}

func TestRequestsThatWaitLetOthersWork(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		if most := mostAtWork(t, func() { time.Sleep(time.Minute) }); most < 20 {
			t.Errorf("only %d could wait at once", most)
		}
	})
}
