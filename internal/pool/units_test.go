package pool_test

import (
	"strconv"
	"testing"
	"time"

	"github.com/poolweb/poolweb/internal/pool"
)

func TestParseDuration(t *testing.T) {
	const h, m, s = time.Hour, time.Minute, time.Second
	for text, want := range map[string]time.Duration{
		"90m": 90 * m, "24H": 24 * h, " 7 d ": 168 * h, "1d12h": 36 * h, "1.5d": 36 * h, "250ms": s / 4, "0": 0, //nolint:gocritic // stray spaces are the point
		"45": 45 * m, "45:30": 45*m + 30*s, "2:00:01": 2*h + s, "3-4": 76 * h, "1-2:30": 26*h + 30*m, "1-00:00:00": 24 * h,
	} {
		if got, err := pool.ParseDuration("f", text); got != want || err != nil {
			t.Errorf("%q reads as %v, %v; want %v", text, got, err, want)
		}
	}
	for _, text := range []string{
		"", "soon", "-5m", "-5", "1d-2h", "1:2:3:4", "1-", "1--2", "1.5", "nand", "infd", "1e9d", "99999999999999999999", "1d2d",
		"1 30", "1 2h", "0x1p1d", "1e1d", "1_0d",
	} {
		if got, err := pool.ParseDuration("f", text); !pool.HasCode(err, pool.BadDuration) {
			t.Errorf("%q reads as %v, %v", text, got, err)
		}
	}
}

func TestParseMB(t *testing.T) {
	for text, want := range map[string]int{"512": 512, "900G": 900 << 10, "1.5t": 3 << 19, "512 MiB": 512, "2GB": 2048, "1K": 1, "0": 0} {
		if got, err := pool.ParseMB("f", text); got != want || err != nil {
			t.Errorf("%q reads as %v, %v; want %v", text, got, err, want)
		}
	}
	for _, text := range []string{"", "G", "-1G", "1B", "1GG", "1,5G", "NaN", "1e30", "9999999P", "1 5G", "0x1p4", "1E3"} {
		if got, err := pool.ParseMB("f", text); !pool.HasCode(err, pool.BadSize) {
			t.Errorf("%q reads as %v, %v", text, got, err)
		}
	}
}

func TestParseKey(t *testing.T) {
	for text, want := range map[string]pool.Key{"exp-1": {ID: "exp-1"}, "a.b[0]": pool.ElementKey("a.b", 0), "x[39]": pool.ElementKey("x", 39)} {
		if got, err := pool.ParseKey(text); got != want || err != nil || got.String() != text {
			t.Errorf("%q reads as %v, %v", text, got, err)
		}
	}
	for _, text := range []string{"", "[1]", "a[", "a[]", "a[-1]", "a[+1]", "a[1]b", "a[1][2]", "a[99999999999]", "../a", ".a", "a b", "é"} {
		if got, err := pool.ParseKey(text); err == nil {
			t.Errorf("%q reads as %v", text, got)
		}
	}
}

func FuzzParseDuration(f *testing.F) {
	f.Add("1d12h")
	f.Add("1-00:00:00")
	f.Fuzz(func(t *testing.T, text string) {
		if d, err := pool.ParseDuration("f", text); err == nil {
			if again, err := pool.ParseDuration("f", d.String()); d < 0 || again != d {
				t.Errorf("%q reads as %v, and that as %v, %v", text, d, again, err)
			}
		}
	})
}

func FuzzParseMB(f *testing.F) {
	f.Add("1.5GiB")
	f.Fuzz(func(t *testing.T, text string) {
		if mb, err := pool.ParseMB("f", text); err == nil {
			if again, err := pool.ParseMB("f", strconv.Itoa(mb)); mb < 0 || again != mb {
				t.Errorf("%q reads as %v, and that as %v, %v", text, mb, again, err)
			}
		}
	})
}

func FuzzParseKey(f *testing.F) {
	f.Add("sweep[7]")
	f.Fuzz(func(t *testing.T, text string) {
		if key, err := pool.ParseKey(text); err == nil {
			if again, err := pool.ParseKey(key.String()); key.Index < 0 || again != key {
				t.Errorf("%q reads as %v, and that as %v, %v", text, key, again, err)
			}
		}
	})
}
