package main

import (
	"cmp"
	"net/url"
	"strings"
	"testing"
	"unicode/utf8"

	"go.uber.org/zap"
)

func FuzzResourceAttributes(f *testing.F) {
	f.Add("team", "a,b=c d+%", "oops,=1,a=%zz,b=%ff")
	f.Fuzz(func(t *testing.T, key, value, before string) {
		attributes, _ := parseResourceAttributes(before + ", " + strings.ReplaceAll(url.PathEscape(key), "=", "%3D") + " = " + url.PathEscape(value))
		if key != "" && value != "" && utf8.ValidString(key) && utf8.ValidString(value) && attributes[key] != value {
			t.Errorf("%q is %q, want %q", key, attributes[key], value)
		}
		for k, v := range attributes {
			if k == "" || v == "" || !utf8.ValidString(k) || !utf8.ValidString(v) {
				t.Errorf("took %q=%q", k, v)
			}
		}
	})
}

func TestWhichSchedulersTheEnvironmentNames(t *testing.T) {
	t.Setenv(clusterVariable, "east")
	for _, own := range []string{"", "west"} {
		t.Setenv("CLUSTER_NAME", own)
		conf, err := resolveWith(t, zap.NewNop(), "builtin:kubernetes", "../../deploy/kubernetes/base/cluster/config.yaml", "yaml:receivers: {slurm: , yarn/a: {}, yarn/b: {}}")
		if err != nil {
			t.Fatal(err)
		}
		for receiver, want := range map[string]string{"kubernetes": cmp.Or(own, "east"), "slurm": "east", "yarn/a": "", "yarn/b": ""} {
			if got, _ := conf.Get("receivers::" + receiver + "::cluster").(string); got != want {
				t.Errorf("with CLUSTER_NAME=%s, %s has the cluster %q, want %q", own, receiver, got, want)
			}
		}
	}
}
