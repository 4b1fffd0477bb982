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
	// Once burstBytes have been allocated, the first second with less than quietBytes gives back what is free.
	burstBytes = 4 << 20
	quietBytes = 1 << 20
	// heapLook is the time between looks while there is nothing to give back.
	heapLook = 5 * time.Second
)

// tendHeap trades memory for speed while the daemon is busy, and returns it afterwards. It leaves the heap to GOGC if that is set.
func tendHeap(ctx context.Context) {
	samples := []metrics.Sample{{Name: "/gc/heap/allocs:bytes"}, {Name: "/gc/heap/live:bytes"}}
	var before, released uint64
	for pause := time.Second; os.Getenv("GOGC") == ""; {
		select {
		case <-ctx.Done():
			return
		case <-time.After(pause):
		}
		metrics.Read(samples)
		allocated, live := samples[0].Value.Uint64(), samples[1].Value.Uint64()
		switch pause = heapLook; {
		case allocated-released < burstBytes:
		case allocated-before < quietBytes:
			debug.SetGCPercent(100)
			debug.FreeOSMemory()
			released = allocated
		default:
			debug.SetGCPercent(int(max(100, 100*heapSlack/max(live, burstBytes))))
			pause = time.Second
		}
		before = allocated
	}
}
