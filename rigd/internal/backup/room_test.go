package backup

import (
	"fmt"
	"strings"
	"testing"
)

func TestABackupLeavesTheReplicaItsRoom(t *testing.T) {
	const size = 500 << 20
	data := func(freeMiB int64) disk { return disk{"data", 1, freeMiB << 20} }
	other := func(freeMiB int64) disk { return disk{"other", 2, freeMiB << 20} }
	for _, c := range []struct {
		to, data disk
		copies   int64
		want     string
	}{
		{data(1064), data(1064), 1, "<nil>"},
		{data(1064), data(1064), 2, "<nil>"},
		{data(1063), data(1063), 1, "data has no room"},
		{data(1063), data(1063), 2, "data has no room"},
		{data(100), data(100), 1, "rqlite copies the store within data"},
		{other(500), data(564), 1, "<nil>"},
		{other(999), data(564), 2, "other has no room"},
		{other(9000), data(563), 1, "rqlite copies the store within data"},
	} {
		if got := fmt.Sprint(c.to.holdsBeside(c.data, c.copies, size)); !strings.Contains(got, c.want) {
			t.Errorf("%d copies on %v beside %v: got %s, want %s", c.copies, c.to, c.data, got, c.want)
		}
	}
}
