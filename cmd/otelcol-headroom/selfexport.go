package main

import (
	"errors"
	"net"
	"os"
	"slices"
	"strconv"
	"strings"

	"go.opentelemetry.io/collector/confmap"
	"go.uber.org/zap"
)

// dropExportsToSelf removes an exporter that the environment aims at our own OTLP receiver, which would send every batch round for ever.
// The unsettled listeners are those that would give way to another program, and whose ports have not been tried.
func dropExportsToSelf(conf *confmap.Conf, unsettled []listener, log *zap.Logger) error {
	var errs []error
	for _, to := range askedFor() {
		if !to.isIn(conf) {
			continue
		}
		for _, l := range listeners() {
			if address, _ := l.address(conf); l.name != otlpType || len(l.lists(conf)) == 0 || !to.reaches(address) {
				continue
			}
			message := "The OTLP endpoint may be this collector's own receiver. The collector exports there only if another program has the port when it starts"
			if !slices.Contains(unsettled, l) {
				message = "Not exporting over OTLP: the endpoint is this collector's own receiver"
				errs = append(errs, to.exporter().remove(conf))
			}
			log.Warn(message, zap.String("endpoint", to.url.Host),
				zap.String("remedy", "if it is meant for another collector, set "+l.variable+" to "+portOff+"; or else change the endpoint"))
		}
	}
	return errors.Join(errs...)
}

// reaches reports whether the destination is a listener on this host.
func (d *destination) reaches(address string) bool {
	bound, port, _ := net.SplitHostPort(address)
	if number, err := strconv.Atoi(port); err != nil || strconv.Itoa(number) != d.port() {
		return false
	}
	own := []string{bound}
	everywhere := bound == "" || net.ParseIP(bound).IsUnspecified()
	if loopback := []string{"localhost", "127.0.0.1", "::1", "0.0.0.0", "::"}; everywhere || slices.Contains(loopback, strings.ToLower(bound)) {
		own = append(own, loopback...)
	}
	if everywhere {
		own = append(own, hostAliases()...)
	}
	return slices.ContainsFunc(own, func(name string) bool { return strings.EqualFold(name, d.url.Hostname()) })
}

// hostAliases returns this host's name and addresses, as far as they are known without asking DNS.
func hostAliases() []string {
	name, _ := os.Hostname()
	short, _, _ := strings.Cut(name, ".")
	aliases := []string{name, short}
	addrs, _ := net.InterfaceAddrs()
	for _, addr := range addrs {
		if network, ok := addr.(*net.IPNet); ok {
			aliases = append(aliases, network.IP.String())
		}
	}
	return aliases
}
