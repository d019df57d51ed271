package slurmtest

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
)

// edit replaces the values of some of a line's Key=value words, and drops a word whose new value is "-".
func edit(words, changes []string) []string {
	for _, change := range changes {
		key, value, _ := strings.Cut(change, "=")
		i := slices.IndexFunc(words, func(word string) bool { return strings.HasPrefix(word, key+"=") })
		switch {
		case i < 0:
			words = append(words, change)
		case value == "-":
			words = slices.Delete(words, i, i+1)
		default:
			words[i] = change
		}
	}
	return words
}

// Node returns the line of an idle node in the partition batch, with 16 CPUs and 64 GiB. A change is Key=value.
func Node(name string, changes ...string) string {
	const usual = "Arch=x86_64 CoresPerSocket=8 CPUAlloc=0 CPUEfctv=16 CPUTot=16 CPULoad=1.32 AvailableFeatures=(null) ActiveFeatures=(null) " +
		"Gres=(null) GresDrain=N/A GresUsed=gpu:0 NodeAddr=127.0.0.1 NodeHostName=localhost Version=22.05.8 OS=Linux 6.1.0 #1 SMP " +
		"RealMemory=65536 AllocMem=0 FreeMem=N/A Sockets=2 Boards=1 MemSpecLimit=0 State=IDLE ThreadsPerCore=1 TmpDisk=0 Weight=1 Owner=N/A MCS_label=N/A " +
		"Partitions=batch BootTime=1700000000 SlurmdStartTime=1700000000 LastBusyTime=1700000000 CfgTRES=cpu=16,mem=64G,billing=16 AllocTRES= " +
		"CapWatts=n/a CurrentWatts=0 AveWatts=0 ExtSensorsJoules=n/s ExtSensorsWatts=0 ExtSensorsTemp=n/s"
	return "NodeName=" + name + " " + strings.Join(edit(strings.Fields(usual), changes), " ") + "\n"
}

// Partition returns the line of a partition that has the nodes in a host list.
func Partition(name, hosts string, size int) string {
	return fmt.Sprintf("PartitionName=%s AllowGroups=ALL AllocNodes=ALL Default=NO MaxNodes=UNLIMITED Nodes=%s State=UP TotalNodes=%d\n", name, hosts, size)
}

// Job returns the record of a job of the account ml that waits for 2 CPUs and 1 GiB in the partition batch. A change is Field=value.
func Job(changes ...string) string {
	values := map[string]string{
		"ArrayJobID": "1", "State": "PENDING", "Partition": "batch", "tres-alloc": "cpu=2,mem=1G,node=1,billing=2", "Sockets": "*", "NumNodes": "1", "NumTasks": "1",
		"EligibleTime": "1700000000", "PriorityLong": "100", "Dependency": "(null)", "Reason": "Resources", "Account": "ml",
	}
	fields := strings.Fields(JobFields)
	for _, change := range changes {
		field, value, _ := strings.Cut(change, "=")
		if values[field] = value; !slices.Contains(fields, field) {
			panic("no field " + field)
		}
	}
	for i, field := range fields {
		if fields[i] = values[field]; field != "NodeList" {
			fields[i] = cmp.Or(fields[i], "N/A")
		}
	}
	return strings.Join(fields, Between) + After + "\n"
}

// Running is Job for one that runs on some nodes.
func Running(hosts string, changes ...string) string {
	return Job(append([]string{"State=RUNNING", "Reason=None", "NodeList=" + hosts}, changes...)...)
}
