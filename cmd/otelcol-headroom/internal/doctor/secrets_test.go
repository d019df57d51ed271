package doctor

import (
	"net/url"
	"strings"
	"testing"
)

func TestBackendAddress(t *testing.T) {
	for address, want := range map[string]string{
		"gateway:4317":                           "gateway:4317",
		"dns:///gateway:4317":                    "dns:///gateway:4317",
		"http://[::1]:9090/api/v1/otlp/v1/logs":  "http://[::1]:9090/api/v1/otlp/v1/logs",
		"https://me:pw@backend/v1/metrics?key=1": "https://xxxxx@backend/v1/metrics?xxxxx",
		"https://backend/receiver/v1/otlp/Zm9v":  "https://backend/xxxxx/v1/otlp/xxxxx",
		"https://backend/v1?key=a@b":             "https://xxxxx",
	} {
		if got := backendAddress(address); got != want {
			t.Errorf("%s: got %s, want %s", address, got, want)
		}
	}
}

func FuzzURLsLoseTheirCredentials(f *testing.F) {
	f.Add("", "")
	f.Add("@/?#:", "a@b&c= \"d\"")
	f.Fuzz(func(t *testing.T, password, query string) {
		const mark = "hunter2"
		u := url.URL{Scheme: "https", User: url.UserPassword("me", password+mark), Host: "backend", Path: "/v1", RawQuery: url.Values{query: {mark}}.Encode()}
		unescaped := "https://me:" + mark + password + "@backend/v1?" + query + mark
		for _, shown := range []string{secrets{}.hide(`Post "` + u.String() + `": refused`), backendAddress(u.String()), backendAddress(unescaped)} {
			if strings.Contains(shown, mark) {
				t.Errorf("got %s", shown)
			}
		}
	})
}
