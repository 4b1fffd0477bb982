package metrics

import (
	"net/http"
	"testing"
	"time"
)

func TestAStoreGetsHalfOfAShortScrape(t *testing.T) {
	for allowed, want := range map[string]time.Duration{
		"1": 500 * time.Millisecond, "0.5": 250 * time.Millisecond,
		"10": time.Second, "": time.Second, "0": time.Second, "-1": time.Second, "soon": time.Second, "NaN": time.Second, "1e300": time.Second,
	} {
		if wait := storeWait(&http.Request{Header: http.Header{"X-Prometheus-Scrape-Timeout-Seconds": {allowed}}}); wait != want {
			t.Errorf("a scrape of %q seconds waits %s for the store, and not %s", allowed, wait, want)
		}
	}
}
