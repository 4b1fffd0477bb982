package tools

import (
	"net/netip"
	"testing"
)

// Nothing is dialled here: these are the two checks by themselves.
func TestANameMustBeListedAndMustLeadToAPublicOrListedAddress(t *testing.T) {
	hosts := allowList{"api.example.com", "*.cdn.example", "wiki.corp:8080", "10.0.0.5:8080", "localhost:9"}
	for url, want := range map[string]bool{
		"https://API.example.com/x": true, "http://a.b.cdn.example": true, "http://wiki.corp:8080": true,
		"https://api.example.com:8443": false, "http://cdn.example": false, "http://evilcdn.example": false, "http://wiki.corp": false,
		"https://api.example.com.evil.example": false, "https://api.example.com@evil.example": false, "ftp://api.example.com": false, "http://": false,
	} {
		if err := hosts.checkURL(url); (err == nil) != want {
			t.Errorf("%s: %v", url, err)
		}
	}
	for address, want := range map[string]bool{
		"192.0.2.1:443": true, "[2001:db8::1]:443": true, "10.0.0.5:8080": true,
		"10.0.0.5:80": false, "10.0.0.6:8080": false, "127.0.0.1:443": false, "[::1]:443": false, "[::ffff:127.0.0.1]:443": false, "0.0.0.0:443": false,
		"169.254.0.1:80": false, "100.64.0.1:80": false, "[fd00::1]:80": false, "[64:ff9b::a00:1]:80": false,
	} {
		if err := hosts.checkAddress("api.example.com", netip.MustParseAddrPort(address)); (err == nil) != want {
			t.Errorf("%s: %v", address, err)
		}
	}
	if err := hosts.checkAddress("localhost", netip.MustParseAddrPort("127.0.0.1:9")); err != nil {
		t.Error(err)
	}
}
