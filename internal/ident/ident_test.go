package ident_test

import (
	"sync"
	"testing"

	"github.com/rig/rig/internal/ident"
)

func TestIdsKeepTheirOrderWhileOthersAreMade(t *testing.T) {
	var makers sync.WaitGroup
	for range 16 {
		makers.Go(func() {
			last := ""
			for range 20_000 {
				id := ident.New()
				if id <= last {
					t.Errorf("%s was made after %s", id, last)
					return
				}
				last = id
			}
		})
	}
	makers.Wait()
}
