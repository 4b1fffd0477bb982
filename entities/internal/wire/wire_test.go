package wire

import (
	"bytes"
	"encoding/binary"
	"io"
	"reflect"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
)

// filled gives every field a value of its own, so that one which the codec forgets shows.
func filled[T any]() (message T) {
	v := reflect.ValueOf(&message).Elem()
	for i := range v.NumField() {
		switch field, text := v.Field(i), "a=b\n"+v.Type().Field(i).Name; {
		case field.CanInt():
			field.SetInt(int64(i+1) << 40)
		case field.Kind() == reflect.Bool:
			field.SetBool(true)
		case field.Kind() == reflect.String:
			field.SetString(text)
		default:
			field.Set(reflect.ValueOf([]string{text, ""}))
		}
	}
	return message
}

func TestEveryFieldCrossesTheWire(t *testing.T) {
	order, status := filled[Order](), filled[Status]()
	stream := bytes.NewReader(status.Append(order.Append(nil)))
	gotOrder, _, orderErr := (&OrderReader{Reader: stream}).Next()
	gotStatus, statusErr := ReadStatus(stream)
	if diff := cmp.Diff(&order, gotOrder) + cmp.Diff(status, gotStatus); diff != "" || orderErr != nil || statusErr != nil {
		t.Error(diff, orderErr, statusErr)
	}
}

func TestAKeeperReadsARenewalWithoutAllocating(t *testing.T) {
	message, stream := AppendRenewal(nil, time.Hour), bytes.NewReader(nil)
	reader := OrderReader{Reader: stream}
	if allocations := testing.AllocsPerRun(10, func() {
		stream.Reset(message)
		if order, until, err := reader.Next(); order != nil || until != time.Hour || err != nil {
			t.Error("the renewal did not cross the wire")
		}
	}); allocations > 0 {
		t.Errorf("it made %v allocations", allocations)
	}
}

func frame(body string) io.Reader {
	return bytes.NewReader(append(binary.BigEndian.AppendUint32(nil, uint32(len(body))), body...))
}

func TestAKeeperOfAnotherReleaseIsUnderstood(t *testing.T) {
	got, err := ReadStatus(frame("version=1\x00from_the_future=x\x00agent_pid=42\x00ended=1\x00wait_status=768\x00"))
	if want := (Status{Version: 1, AgentPID: 42, Ended: true, WaitStatus: 768}); got != want || err != nil {
		t.Errorf("got %+v, %v", got, err)
	}
}

func TestWhatIsNoMessageIsRefused(t *testing.T) {
	whole := new(filled[Status]()).Append(nil)
	for name, r := range map[string]io.Reader{
		"an unwritten record": bytes.NewReader(make([]byte, 4096)), "a torn one": bytes.NewReader(whole[:len(whole)-1]),
		"a huge length": bytes.NewReader([]byte{255, 255, 255, 255}), "no name": frame("x\x00"), "no number": frame("agent_pid=x\x00"),
	} {
		if _, err := ReadStatus(r); err == nil {
			t.Errorf("%s was accepted", name)
		}
	}
}
