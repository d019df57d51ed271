//go:build cost

package cost_test

import (
	"github.com/google/cadvisor/lib/container"
	"github.com/google/cadvisor/lib/container/common"
	"github.com/google/cadvisor/lib/container/libcontainer"
	"github.com/google/cadvisor/lib/model"
	"github.com/google/cadvisor/lib/watcher"
)

// plugin tells cAdvisor each container's process, as a runtime's plugin does. Without one it reads no container's network.
type plugin struct {
	pids    map[string]int // by cgroup path
	machine model.MachineInfoFactory
}

func newPlugin(s subject, machine model.MachineInfoFactory) plugin {
	p := plugin{map[string]int{}, machine}
	for i, id := range s.IDs {
		p.pids[s.Parent+"/"+id] = s.PIDs[i]
	}
	return p
}

func (plugin) String() string                 { return "benchmark" }
func (plugin) DebugInfo() map[string][]string { return nil }

func (p plugin) CanHandleAndAccept(name string) (handle, accept bool, err error) {
	_, ours := p.pids[name]
	return ours, ours, nil
}

func (p plugin) NewContainerHandler(name string, envs []string, inHostNamespace bool) (container.ContainerHandler, error) {
	factories := container.GetReorderedFactoryList(watcher.Raw)
	raw, err := factories[len(factories)-1].NewContainerHandler(name, envs, inHostNamespace)
	if err != nil {
		return nil, err
	}
	mounts, err := libcontainer.GetCgroupSubsystems(nearest())
	if err != nil {
		return nil, err
	}
	m, err := newManager(mounts, name)
	return pluginHandler{raw, libcontainer.NewHandler(m, "/", p.pids[name], nearest()), p.machine}, err
}

// pluginHandler samples as cAdvisor's handler for containerd does, which reads no file system usage. The rest is the raw handler's.
type pluginHandler struct {
	container.ContainerHandler
	reader  *libcontainer.Handler
	machine model.MachineInfoFactory
}

func (h pluginHandler) GetSpec() (model.ContainerSpec, error) {
	spec, err := h.ContainerHandler.GetSpec()
	spec.HasNetwork = true
	return spec, err
}

func (h pluginHandler) GetStats() (*model.ContainerStats, error) {
	stats, err := h.reader.GetStats()
	if err != nil {
		return nil, err
	}
	machine, err := h.machine.GetMachineInfo()
	if err != nil {
		return nil, err
	}
	common.AssignDeviceNamesToDiskStats((*common.MachineInfoNamer)(machine), stats.DiskIo)
	return stats, nil
}
