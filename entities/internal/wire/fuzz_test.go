package wire

import (
	"bytes"
	"reflect"
	"testing"
	"time"
)

// Whatever is accepted is written again as something that reads the same.
func FuzzMessages(f *testing.F) {
	f.Add((&Order{Version: 1, Path: "/bin/sh", Args: []string{"", "a=b"}, SetUser: true, Until: time.Hour}).Append(nil))
	f.Add((&Status{Version: 1, AgentPID: 7, Ended: true, Tail: "é\n"}).Append(nil))
	f.Add(AppendRenewal(nil, time.Minute))
	f.Add([]byte("\x00\x00\x00\x0cversion=1e9\x00"))
	f.Fuzz(func(t *testing.T, message []byte) {
		if order, _, err := (&OrderReader{Reader: bytes.NewReader(message)}).Next(); order != nil && err == nil {
			order.Version = Version // as every writer has it; a message is never empty
			if again, _, err := (&OrderReader{Reader: bytes.NewReader(order.Append(nil))}).Next(); err != nil || !reflect.DeepEqual(again, order) {
				t.Errorf("%+v became %+v, %v", order, again, err)
			}
		}
		if status, err := ReadStatus(bytes.NewReader(message)); err == nil {
			status.Version = Version
			whole := status.Append(nil)
			if again, err := ReadStatus(bytes.NewReader(whole)); err != nil || again != status {
				t.Errorf("%+v became %+v, %v", status, again, err)
			}
			if _, err := ReadStatus(bytes.NewReader(whole[:len(message)%len(whole)])); err == nil {
				t.Errorf("a part of %q was accepted", whole)
			}
		}
	})
}
