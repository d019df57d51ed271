package doctor

import (
	"cmp"
	"encoding/base64"
	"fmt"
	"net/url"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"go.opentelemetry.io/collector/confmap"

	"github.com/otel-headroom/headroom/internal/linux/hostfs"
)

const hidden = "xxxxx"

var (
	secretKey  = regexp.MustCompile(`(?i)headers|password|passwd|token|secret|_pem`)
	secretFile = regexp.MustCompile(`(?i)(token_file|password_file|^extensions::bearertokenauth[^:]*::filename)$`)
	anyURL     = regexp.MustCompile(`(?i)\b[a-z][a-z0-9+.-]*://[^\s"]+`)
	// A password that was not escaped may hold any of the characters that end a host.
	urlParts = regexp.MustCompile(`(?s)^([^:]*://)?(?:(.*)@)?([^/?#]*)([^?#]*)(.*)$`)
	// plainSegment is a part of a path that backends are known by. Any other may be a token, as Sumo Logic's is.
	plainSegment = regexp.MustCompile(`^(|v\d\w{0,6}|api|otlp|otel|opentelemetry|metrics|logs|traces|write|push|receive|prom|prometheus|insert|remote_write)$`)
)

// secrets are the texts to hide, longest first. An error may repeat a setting, and a server what it was sent.
type secrets []string

// findSecrets looks in the configuration, and in the variables and flags that it came from, for when it could not be read.
func findSecrets(conf *confmap.Conf, locations []string) (s secrets) {
	s.addSettings("", conf.ToStringMap())
	for _, variable := range os.Environ() {
		if name, value, _ := strings.Cut(variable, "="); strings.HasPrefix(name, "OTEL_EXPORTER_") && secretKey.MatchString(name) {
			for header := range strings.SplitSeq(value, ",") {
				s.add(header[strings.IndexByte(header, '=')+1:])
			}
		}
	}
	for _, location := range locations {
		if text, inline := strings.CutPrefix(location, "yaml:"); inline && len(conf.AllKeys()) == 0 {
			if at := secretKey.FindStringIndex(text); at != nil {
				_, value, _ := strings.Cut(text[at[1]:], ": ")
				s.add(value)
			}
		}
	}
	slices.SortFunc(s, func(a, b string) int { return cmp.Or(len(b)-len(a), strings.Compare(a, b)) })
	return slices.Compact(s)
}

func (s *secrets) addSettings(key string, value any) {
	switch value := value.(type) {
	case nil, bool:
	case map[string]any:
		if user, has := value["username"]; has {
			s.add(base64.StdEncoding.EncodeToString(fmt.Appendf(nil, "%v:%v", user, value["password"])))
		}
		for name, inner := range value {
			s.addSettings(strings.TrimPrefix(key+confmap.KeyDelimiter+name, confmap.KeyDelimiter), inner)
		}
	case []any:
		for _, inner := range value {
			s.addSettings(key, inner)
		}
	default:
		// A component's name, such as bearertokenauth, says nothing of its settings.
		text, setting := fmt.Sprint(value), strings.SplitN(key+"::::", confmap.KeyDelimiter, 3)[2]
		switch {
		case secretFile.MatchString(key):
			content, _ := hostfs.ReadFile(text, 64<<10) // what cannot be read cannot be sent
			s.add(string(content))
		case secretKey.MatchString(setting):
			s.add(text)
		case strings.Contains(text, "://"):
			s.addURL(text)
		}
	}
}

func (s *secrets) addURL(text string) {
	parts := urlParts.FindStringSubmatch(text)
	if user, password, has := strings.Cut(parts[2], ":"); user != "" || has {
		s.add(cmp.Or(password, user))
		s.add(base64.StdEncoding.EncodeToString([]byte(user + ":" + password)))
	}
	for segment := range strings.SplitSeq(parts[4], "/") {
		if len(segment) >= 12 && !plainSegment.MatchString(segment) {
			s.add(segment)
		}
	}
	for parameter := range strings.SplitSeq(parts[5], "&") {
		s.add(parameter[strings.IndexByte(parameter, '=')+1:])
	}
}

// add notes a text and each of its words, also as a URL or an error would spell them. A few letters would hide too much.
func (s *secrets) add(text string) {
	unescaped, _ := url.PathUnescape(text)
	for _, word := range slices.Concat([]string{strings.TrimSpace(text)}, strings.Fields(text), strings.Fields(unescaped)) {
		if len(word) >= 4 && !strings.EqualFold(word, "Bearer") && !strings.EqualFold(word, "Basic") {
			*s = append(*s, word, url.QueryEscape(word), strings.Trim(strconv.Quote(word), `"`))
		}
	}
}

// hide returns a text without the secrets, and without the credentials and the query of any URL.
func (s secrets) hide(text string) string {
	text = anyURL.ReplaceAllStringFunc(text, func(address string) string { return withoutCredentials(address, func(string) bool { return true }) })
	for _, secret := range s {
		text = strings.ReplaceAll(text, secret, hidden)
	}
	return text
}

// backendAddress is what may be shown of a backend's URL.
func backendAddress(address string) string {
	return withoutCredentials(address, plainSegment.MatchString)
}

func withoutCredentials(address string, shows func(segment string) bool) string {
	parts := urlParts.FindStringSubmatch(address)
	if strings.ContainsAny(parts[2], "?#") { // the @ is in the password or in the query, so no part is sure to be the host
		return parts[1] + hidden
	}
	scheme, host, segments := parts[1], parts[3], strings.Split(parts[4], "/")
	if parts[2] != "" {
		scheme += hidden + "@"
	}
	for i, segment := range segments {
		// gRPC's targets have their host in the path: dns:///gateway:4317.
		if !shows(segment) && (host != "" || i != 1) {
			segments[i] = hidden
		}
	}
	if address = scheme + host + strings.Join(segments, "/"); parts[5] != "" {
		address += "?" + hidden
	}
	return address
}
