package daemon

import (
	"context"
	"os"
	"runtime/debug"
	"runtime/metrics"
	"time"
)

const (
	// While it is busy, a small heap may grow by this much before it is collected. By Go's own rule it
	// would be collected dozens of times a second.
	heapSlack = 32 << 20
	// The daemon is busy while it allocates more than this each second.
	busyBytes = 1 << 20
	// It is looked at each second then, and otherwise every restingLook.
	restingLook = 10 * time.Second
)

// tendHeap trades memory for speed while the daemon is busy, and returns it afterwards. It leaves the heap to GOGC if that is set.
func tendHeap(ctx context.Context) {
	samples := []metrics.Sample{{Name: "/gc/heap/allocs:bytes"}, {Name: "/gc/heap/live:bytes"}}
	var before uint64
	for pause := time.Second; os.Getenv("GOGC") == ""; {
		select {
		case <-ctx.Done():
			return
		case <-time.After(pause):
		}
		metrics.Read(samples)
		allocated, live := samples[0].Value.Uint64(), samples[1].Value.Uint64()
		if allocated-before > busyBytes*uint64(pause/time.Second) {
			debug.SetGCPercent(int(max(100, 100*heapSlack/max(live, heapSlack/8))))
			pause = time.Second
		} else if pause != restingLook {
			debug.SetGCPercent(100)
			debug.FreeOSMemory()
			pause = restingLook
		}
		before = allocated
	}
}
