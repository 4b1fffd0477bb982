package unit

import (
	"testing"
	"time"
)

func TestParseDuration(t *testing.T) {
	for text, want := range map[string]time.Duration{
		"0": 0, "0s": 0, "250ms": 250 * time.Millisecond, "1.5h": 90 * time.Minute, "1h30m": 90 * time.Minute,
		"1h 30m": 90 * time.Minute, "90d": 90 * day, "2w": 14 * day, " 2 Minutes ": 2 * time.Minute, "0.1s": 100 * time.Millisecond,
	} {
		if got, err := ParseDuration(text); got != want || err != nil {
			t.Errorf("%q: %v, %v", text, got, err)
		}
	}
	for _, text := range []string{"", "30", "1.5", "-1s", "1h30", "1M", "1y", "s", "1,5s", "1e9s", "NaN", "Inf", "99999999999d"} {
		if got, err := ParseDuration(text); err == nil {
			t.Errorf("%q read as %v", text, got)
		}
	}
}

func TestParseBytes(t *testing.T) {
	for text, want := range map[string]int64{"4096": 4096, "512MB": 512e6, "512 mb": 512e6, "1.5GiB": 3 << 29, "32Ki": 32 << 10, "1G": 1e9} {
		if got, err := ParseBytes(text); got != want || err != nil {
			t.Errorf("%q: %v, %v", text, got, err)
		}
	}
	for _, text := range []string{"", "1,5GB", "1,024", "-1", "GB", "1 parsec", "2PiB", "99999999999EB"} {
		if got, err := ParseBytes(text); err == nil {
			t.Errorf("%q read as %v", text, got)
		}
	}
}

func TestWhatIsWrittenReadsBack(t *testing.T) {
	for _, text := range []string{"0s", "250ms", "1.5s", "30s", "5m", "10m", "2m5s", "1h", "1h10m", "10h", "1d", "3d4h", "90d"} {
		if d, err := ParseDuration(text); Duration(d) != text || err != nil {
			t.Errorf("%s became %s, %v", text, Duration(d), err)
		}
	}
	for _, text := range []string{"0B", "900B", "32KiB", "1.5GiB", "2GiB", "200MiB"} {
		if n, err := ParseBytes(text); Bytes(n) != text || err != nil {
			t.Errorf("%s became %s, %v", text, Bytes(n), err)
		}
	}
}

func TestATimeNeedsItsOffsetInAnyUsualForm(t *testing.T) {
	for _, text := range []string{"2027-03-01T09:00:00Z", "2027-03-01 10:00:00+01:00", "2027-03-01T10:00:00.000+0100", "2027-03-01 10:00:00+01"} {
		if got, err := ParseTime(text); got.Unix() != 1803891600 || err != nil {
			t.Errorf("%s is %s, %v", text, got, err)
		}
	}
	if got, err := ParseTime("2027-03-01 09:00:00"); err == nil {
		t.Errorf("a time without an offset is %s", got)
	}
}
