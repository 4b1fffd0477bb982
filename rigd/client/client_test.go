package client

import (
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
)

func clientOf(t *testing.T, handler http.HandlerFunc) *Client {
	t.Helper()
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	c, err := New(server.URL+"/", "rig_token\r\n")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(c.Close)
	return c
}

func TestAWriteIsRetriedUnderOneKey(t *testing.T) {
	keys := make(chan string, 8)
	c := clientOf(t, func(w http.ResponseWriter, r *http.Request) {
		switch keys <- r.Header.Get("Idempotency-Key"); len(keys) {
		case 1:
			panic(http.ErrAbortHandler)
		case 2:
			w.WriteHeader(http.StatusServiceUnavailable)
		default:
			_, _ = w.Write([]byte(`{"id": "m1"}`))
		}
	})
	for range 2 {
		if id, err := c.Remember(t.Context(), NewMemory{Text: "x"}); id != "m1" || err != nil {
			t.Fatal(id, err)
		}
	}
	if first := <-keys; first == "" || <-keys != first || <-keys != first || <-keys == first {
		t.Error("the attempts of one write differ in their keys, or two writes share one")
	}
}

func TestANameStaysOneSegmentOfThePath(t *testing.T) {
	c := clientOf(t, func(w http.ResponseWriter, r *http.Request) {
		_, _ = w.Write([]byte(`{"id": "` + r.URL.EscapedPath() + `"}`))
	})
	if path, _ := c.Post(t.Context(), "../shutdown?", "x"); path != "/v1/board/%2E%2E%2Fshutdown%3F" {
		t.Errorf("it posted to %s", path)
	}
}

func TestAnotherServerIsNotTakenForADaemon(t *testing.T) {
	for _, status := range []int{http.StatusOK, http.StatusNotFound} {
		c := clientOf(t, func(w http.ResponseWriter, _ *http.Request) { http.Error(w, "<html>", status) })
		if _, err := c.Status(t.Context(), "", Page{}); err == nil || !strings.Contains(err.Error(), "check the URL") {
			t.Errorf("status %d gave %v", status, err)
		}
	}
}

func TestATokenNeverCrossesANetworkInTheClear(t *testing.T) {
	for address, accepted := range map[string]bool{
		"http://127.0.0.1:1": true, "http://[::1]:1": true, "http://localhost:1": true, "https://rig.example": true, "unix:///run/rigd.sock": true,
		"http://rig.example": false, "http://192.0.2.1": false, "127.0.0.1:7420": false, "ftp://localhost": false,
	} {
		if _, err := New(address, "token"); (err == nil) != accepted { // New connects to nothing
			t.Errorf("%s: %v", address, err)
		}
	}
}
