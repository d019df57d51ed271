import java.lang.reflect.Method;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.apache.hadoop.metrics2.lib.DefaultMetricsSystem;
import org.apache.hadoop.yarn.api.records.NodeId;
import org.apache.hadoop.yarn.api.records.Resource;
import org.apache.hadoop.yarn.api.records.ResourceInformation;
import org.apache.hadoop.yarn.api.records.ResourceUtilization;
import org.apache.hadoop.yarn.conf.YarnConfiguration;
import org.apache.hadoop.yarn.server.api.ResourceTracker;
import org.apache.hadoop.yarn.server.api.ServerRMProxy;
import org.apache.hadoop.yarn.server.api.protocolrecords.NodeHeartbeatRequest;
import org.apache.hadoop.yarn.server.api.protocolrecords.RegisterNodeManagerRequest;
import org.apache.hadoop.yarn.server.api.protocolrecords.RegisterNodeManagerResponse;
import org.apache.hadoop.yarn.server.api.protocolrecords.UnRegisterNodeManagerRequest;
import org.apache.hadoop.yarn.server.api.records.NodeAction;
import org.apache.hadoop.yarn.server.api.records.NodeHealthStatus;
import org.apache.hadoop.yarn.server.api.records.NodeStatus;
import org.apache.hadoop.yarn.server.nodemanager.NodeManager;
import org.apache.hadoop.yarn.util.YarnVersionInfo;
import org.apache.hadoop.yarn.util.resource.ResourceUtils;

/**
 * Real NodeManagers, and simulated ones that heartbeat only when told to. The scheduler
 * allocates on a heartbeat, so a test with simulated nodes decides where a container lands.
 */
final class Nodes {
  private final YarnConfiguration conf;
  private final ResourceTracker tracker;
  private final Map<String, NodeId> ids = new HashMap<>();
  private final Map<String, Simulated> simulated = new HashMap<>();

  private static final class Simulated {
    RegisterNodeManagerResponse registration;
    int responseId;
  }

  Nodes(YarnConfiguration conf) throws Exception {
    this.conf = conf;
    tracker = ServerRMProxy.createRMProxy(conf, ResourceTracker.class);
    DefaultMetricsSystem.setMiniClusterMode(true);
  }

  NodeId id(String name) {
    return ids.get(name);
  }

  void start(String name, Resource size) throws Exception {
    YarnConfiguration c = new YarnConfiguration(conf);
    String dir = conf.get("hadoop.tmp.dir") + "/" + name;
    c.set(YarnConfiguration.NM_LOCAL_DIRS, dir + "/local");
    c.set(YarnConfiguration.NM_LOG_DIRS, dir + "/logs");
    c.setLong(YarnConfiguration.NM_PMEM_MB, size.getMemorySize());
    c.setInt(YarnConfiguration.NM_VCORES, size.getVirtualCores());
    for (ResourceInformation r : size.getResources()) {
      if (!r.getName().equals(ResourceInformation.MEMORY_URI) && !r.getName().equals(ResourceInformation.VCORES_URI)) {
        c.set(YarnConfiguration.NM_RESOURCES_PREFIX + r.getName(), r.getValue() + r.getUnits());
      }
    }
    // Hadoop keeps the first NodeManager's custom resources in a static field.
    Method reset = ResourceUtils.class.getDeclaredMethod("resetNodeResources");
    reset.setAccessible(true);
    reset.invoke(null);

    NodeManager manager = new NodeManager();
    manager.init(c);
    manager.start();
    ids.put(name, manager.getNMContext().getNodeId());
  }

  void simulate(String name, Resource size) throws Exception {
    // The port only tells nodes apart: nothing connects to a simulated node.
    NodeId id = NodeId.newInstance("localhost", conf.getInt("driver.first-node-port", 1) + ids.size());
    Simulated node = new Simulated();
    RegisterNodeManagerRequest request = RegisterNodeManagerRequest.newInstance(
        id, 0, size, YarnVersionInfo.getVersion(), List.of(), List.of());
    if (!YarnVersionInfo.getVersion().startsWith("2.")) {
      RegisterNodeManagerRequest.class.getMethod("setNodeStatus", NodeStatus.class).invoke(request, healthy(id, 0));
    }
    node.registration = tracker.registerNodeManager(request);
    if (node.registration.getNodeAction() != NodeAction.NORMAL) {
      throw new IllegalStateException(node.registration.getDiagnosticsMessage());
    }
    ids.put(name, id);
    simulated.put(name, node);
  }

  void heartbeat(String name) throws Exception {
    Simulated node = simulated.get(name);
    node.responseId = tracker.nodeHeartbeat(NodeHeartbeatRequest.newInstance(
        healthy(id(name), node.responseId), node.registration.getContainerTokenMasterKey(),
        node.registration.getNMTokenMasterKey(), null)).getResponseId();
  }

  void remove(String name) throws Exception {
    tracker.unRegisterNodeManager(UnRegisterNodeManagerRequest.newInstance(id(name)));
  }

  private static NodeStatus healthy(NodeId id, int responseId) {
    NodeHealthStatus health = NodeHealthStatus.newInstance(true, "", System.currentTimeMillis());
    ResourceUtilization containers = ResourceUtilization.newInstance(1536, 4096, 0.75f);
    ResourceUtilization host = ResourceUtilization.newInstance(3000, 5000, 2);
    return NodeStatus.newInstance(id, responseId, List.of(), List.of(), health, containers, host, null);
  }
}
