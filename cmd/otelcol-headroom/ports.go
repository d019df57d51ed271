package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"slices"
	"strconv"
	"strings"
	"syscall"

	"go.opentelemetry.io/collector/component"
	"go.opentelemetry.io/collector/confmap"
	"go.uber.org/zap"
)

const portOff = "off"

// ports settles which of the built-in listeners open. It is a converter, because a user's file may move one, or leave it unused.
type ports struct {
	log *zap.Logger
	// opens is set if the collector is going to run. No other command tries a port.
	opens bool
	// wasFree holds each listener whose port has been tried. A reload does not try again: we may hold the port
	// ourselves, and one that was taken may be the collector's that we export to, while it restarts.
	wasFree map[listener]bool
}

func newPorts(willRun func() bool) confmap.CreateConverterFunc {
	return func(set confmap.ConverterSettings) confmap.Converter {
		return ports{set.Logger, willRun(), map[listener]bool{}}
	}
}

func (p ports) Convert(ctx context.Context, conf *confmap.Conf) error {
	var errs []error
	var toTry []listener
	for _, l := range listeners() {
		address, isBuiltin := l.address(conf)
		port := address[strings.LastIndex(address, ":")+1:]
		if isBuiltin || l.isBare(conf) {
			port = cmp.Or(variable(l.variable), port) // whole, should it have a colon of its own
		}
		_, portErr := strconv.ParseUint(port, 10, 16)
		_, _, hostErr := net.SplitHostPort(address)
		switch {
		case strings.EqualFold(port, portOff):
			errs = append(errs, l.remove(conf))
		case l.isBare(conf):
			p.warnOfIgnoredVariables(conf, l)
			if l.mayGiveWay() {
				toTry = append(toTry, l)
			}
		case !isBuiltin:
		case portErr != nil:
			errs = append(errs, fmt.Errorf("%s must be a port number up to 65535, or %s, not %q", l.variable, portOff, port))
		case hostErr != nil:
			return fmt.Errorf("%s must be a host's name or address, with no port, not %q", bindHostVariable, variable(bindHostVariable))
		default:
			errs = append(errs, conf.Merge(confmap.NewFromStringMap(map[string]any{l.addressKey(): address})))
			toTry = append(toTry, l)
		}
	}
	toTry = slices.DeleteFunc(toTry, func(l listener) bool { return len(l.lists(conf)) == 0 })
	if err := errors.Join(errs...); err != nil {
		return err
	}
	var unsettled []listener
	if !p.opens {
		unsettled = slices.DeleteFunc(toTry, func(l listener) bool { return !l.mayGiveWay() })
	} else if err := p.try(ctx, conf, toTry); err != nil {
		return err
	}
	if err := dropExportsToSelf(conf, unsettled, p.log); err != nil {
		return err
	}
	for section, remedy := range map[string]string{
		"receivers": "set HEADROOM_OTLP_GRPC_PORT or HEADROOM_OTLP_HTTP_PORT to a free port",
		"exporters": "set HEADROOM_PROMETHEUS_PORT or HEADROOM_STATUS_PORT to a free port, or have OTEL_EXPORTER_OTLP_ENDPOINT name another server",
	} {
		if len(listed(conf, metricsPipeline+"::"+section, func(id component.ID) bool { return !isOneOf(id, nopType) })) == 0 && conf.IsSet(section+"::"+nopType) {
			p.log.Warn("The metrics pipeline has no "+section+", so this collector does nothing", zap.String("remedy", remedy))
		}
	}
	return nil
}

// warnOfIgnoredVariables names those that are set for a bare listener, which has its component's default address.
func (p ports) warnOfIgnoredVariables(conf *confmap.Conf, l listener) {
	set := slices.DeleteFunc([]string{bindHostVariable, l.variable}, func(name string) bool { return variable(name) == "" })
	if len(set) > 0 && len(l.lists(conf)) > 0 {
		p.log.Warn("Ignoring "+strings.Join(set, " and ")+" for "+l.serves+": the configuration leaves it with no endpoint, so it has its usual port on localhost",
			zap.String("remedy", "give "+l.settingsKey()+" an endpoint, or remove that empty key from a file that adds to the built-in configuration"))
	}
}

// try opens the listeners' ports, all at once so that two of ours clash too, and closes them again.
func (p ports) try(ctx context.Context, conf *confmap.Conf, all []listener) error {
	var errs []error
	holders := map[string]listener{}
	rank := map[bool]int{true: 1}
	slices.SortStableFunc(all, func(a, b listener) int { return rank[a.mayGiveWay()] - rank[b.mayGiveWay()] })
	for _, l := range all {
		address, _ := l.address(conf)
		var err error
		if free, ok := p.wasFree[l]; !ok {
			var socket net.Listener
			if socket, err = new(net.ListenConfig).Listen(ctx, "tcp", address); err == nil {
				defer socket.Close()
			}
		} else if !free {
			err = syscall.EADDRINUSE
		}
		p.wasFree[l] = err == nil
		remedy := fmt.Sprintf("set %s to a free port, or to %s", l.variable, portOff)
		if holder, isOurs := holders[address]; isOurs {
			remedy = fmt.Sprintf("this collector serves %s there, so give %s and %s different ports", holder.serves, holder.variable, l.variable)
		}
		switch {
		case err == nil:
			holders[address] = l
		case !errors.Is(err, syscall.EADDRINUSE):
			errs = append(errs, fmt.Errorf("cannot serve %s: %w: check %s and %s", l.serves, err, bindHostVariable, l.variable))
		case l.mayGiveWay():
			p.log.Warn("Not taking "+l.serves+": its port is in use", zap.String("address", address), zap.String("remedy", remedy))
			errs = append(errs, l.remove(conf))
		default:
			errs = append(errs, fmt.Errorf("cannot serve %s: %w: %s", l.serves, err, remedy))
		}
	}
	return errors.Join(errs...)
}

// variable returns an environment variable, without the spaces or the carriage return that a file of them may leave.
func variable(name string) string { return strings.TrimSpace(os.Getenv(name)) }
