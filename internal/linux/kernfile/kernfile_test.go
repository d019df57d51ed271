package kernfile

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"strconv"
	"strings"
	"testing"
)

func FuzzUint(f *testing.F) {
	for _, seed := range []string{"0\n", " 42 ", "", "-1", "+1", "1 2", "18446744073709551615", "18446744073709551616", "max"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, s string) {
		want, wantErr := strconv.ParseUint(strings.TrimSpace(s), 10, 64)
		if got, err := Uint([]byte(s)); (err == nil) != (wantErr == nil) || err == nil && got != want {
			t.Errorf("Uint(%q) = %d, %v; strconv gives %d, %v", s, got, err, want, wantErr)
		}
	})
}

func TestKeyedMatchesWholeKeys(t *testing.T) {
	file := []byte("total_rss_huge 1\nrss 2\ntotal_rss 3")
	if n, err := Keyed(file, "total_rss"); n != 3 || err != nil {
		t.Errorf("got %d, %v", n, err)
	}
	if _, err := Keyed(file, "total"); !errors.Is(err, ErrNoKey) {
		t.Errorf("got %v", err)
	}
}

func TestCountCPUsOfRandomSets(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 2))
	for range 500 {
		var spans []string
		want, next := 0, rng.IntN(3)
		for range rng.IntN(6) {
			size := 1 + rng.IntN(4)
			spans = append(spans, strings.TrimSuffix(fmt.Sprintf("%d-%d", next, next+size-1), fmt.Sprint("-", next)))
			want, next = want+size, next+size+rng.IntN(3)
		}
		list := strings.Join(spans, ",") + "\n"
		if got, err := CountCPUs([]byte(list)); got != want || err != nil {
			t.Fatalf("CountCPUs(%q) = %d, %v, want %d", list, got, err, want)
		}
	}
}

func TestCountCPUsRefuses(t *testing.T) {
	for _, list := range []string{"3-1", "0,0", "0-", ",", "0,", "a", "0-99999999999"} {
		if n, err := CountCPUs([]byte(list)); err == nil {
			t.Errorf("CountCPUs(%q) = %d", list, n)
		}
	}
}

func FuzzCountCPUs(f *testing.F) {
	f.Add("0,2-3\n")
	f.Fuzz(func(t *testing.T, s string) {
		n, err := CountCPUs([]byte(s))
		if err == nil && (n > maxCPU || n <= strings.Count(s, ",") && strings.TrimSpace(s) != "") {
			t.Errorf("CountCPUs(%q) = %d", s, n)
		}
	})
}
