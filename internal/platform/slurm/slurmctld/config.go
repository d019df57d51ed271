package slurmctld

import (
	"context"
	"errors"
	"io"
	"os/user"
	"slices"
	"strconv"
	"strings"
	"time"
)

// config is what the controller's configuration means for its other replies.
type config struct {
	cluster string
	booted  time.Time
	// schedulesMemory is false where memory is no consumable resource. A waiting job then shows a whole node's.
	schedulesMemory bool
	// hidesJobs and hidesNodes say that PrivateData keeps these from us.
	hidesJobs, hidesNodes bool
	slurmUser             string // as name(uid)
}

// askConfig also finds out whether PrivateData applies to the user.
func askConfig(ctx context.Context, run runner, uid int) (*config, error) {
	c, err := ask(ctx, run, parseConfig, "scontrol", "show", "config")
	if err != nil || !c.hidesJobs && !c.hidesNodes {
		return c, err
	}
	id := strconv.Itoa(uid)
	seesAll := uid == 0 || strings.HasSuffix(c.slurmUser, "("+id+")")
	// A user with no name has no record in Slurm's database either.
	if u, unnamed := user.LookupId(id); !seesAll && unnamed == nil {
		parse := func(reply io.Reader) (bool, error) { return parseOperator(reply, id) }
		seesAll, err = ask(ctx, run, parse, "scontrol", "show", "assoc_mgr", "flags=users", "users="+u.Username)
	}
	if seesAll {
		c.hidesJobs, c.hidesNodes = false, false
	}
	return c, err
}

// parseConfig reads "scontrol show config".
func parseConfig(reply io.Reader) (*config, error) {
	values := map[string]string{"ClusterName": "", "BOOT_TIME": "", "SelectType": "", "SelectTypeParameters": "", "PrivateData": "", "SlurmUser": ""}
	if err := eachRecord(reply, "\n", func(line string) error {
		key, value, _ := strings.Cut(line, "=")
		if before, wanted := values[strings.TrimSpace(key)]; wanted && before == "" {
			values[strings.TrimSpace(key)] = strings.TrimSpace(value)
		}
		return nil
	}); err != nil {
		return nil, err
	}
	if values["PrivateData"] == "" {
		return nil, errors.New("the reply has no PrivateData")
	}
	private, selection := strings.Split(strings.ToLower(values["PrivateData"]), ","), strings.ToLower(values["SelectTypeParameters"])
	return &config{
		cluster: cleanName(values["ClusterName"]), booted: parseTime(values["BOOT_TIME"]), slurmUser: values["SlurmUser"],
		schedulesMemory: selection == "" && values["SelectType"] != "select/linear" || strings.Contains(selection, "memory"),
		hidesJobs:       slices.Contains(private, "jobs"),
		hidesNodes:      slices.Contains(private, "nodes") || slices.Contains(private, "partitions"),
	}, nil
}

// parseOperator reads "scontrol show assoc_mgr flags=users". A coordinator is no operator, and sees only some accounts' jobs.
func parseOperator(reply io.Reader, uid string) (operator bool, err error) {
	f := fields{}
	err = eachRecord(reply, "\n", func(line string) error {
		if f.read(line); strings.HasSuffix(f["UserName"], "("+uid+")") {
			operator = f["AdminLevel"] == "Operator" || f["AdminLevel"] == "Administrator"
		}
		return nil
	})
	return operator, err
}
