import java.net.InetSocketAddress;
import java.security.PrivilegedExceptionAction;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.apache.hadoop.io.Text;
import org.apache.hadoop.security.UserGroupInformation;
import org.apache.hadoop.security.token.Token;
import org.apache.hadoop.yarn.api.ApplicationClientProtocol;
import org.apache.hadoop.yarn.api.ApplicationMasterProtocol;
import org.apache.hadoop.yarn.api.ContainerManagementProtocol;
import org.apache.hadoop.yarn.api.protocolrecords.*;
import org.apache.hadoop.yarn.api.records.*;
import org.apache.hadoop.yarn.client.ClientRMProxy;
import org.apache.hadoop.yarn.client.NMProxy;
import org.apache.hadoop.yarn.conf.YarnConfiguration;
import org.apache.hadoop.yarn.ipc.YarnRPC;
import org.apache.hadoop.yarn.util.ConverterUtils;
import org.apache.hadoop.yarn.util.Records;

/** Applications with unmanaged masters, so that they hold only what a test asks for. */
final class Apps {
  private static final int POLL_MS = 10;
  /** Keeps a container running for as long as this JVM does, and no longer. */
  private static final String COMMAND = "tail --pid=" + ProcessHandle.current().pid() + " -f /dev/null";

  private final YarnConfiguration conf;
  private final Nodes nodes;
  private final ApplicationClientProtocol client;
  private final Map<String, App> apps = new HashMap<>();

  private static final class App {
    ApplicationMasterProtocol master;
    int responseId;
    int priority;
    ResourceRequest request;
    final Map<NodeId, NMToken> tokens = new HashMap<>();

    List<Container> allocate(List<ResourceRequest> ask, List<ContainerId> release) throws Exception {
      AllocateResponse response = master.allocate(AllocateRequest.newInstance(responseId, 0, ask, release, null));
      responseId = response.getResponseId();
      response.getNMTokens().forEach(t -> tokens.put(t.getNodeId(), t));
      return response.getAllocatedContainers();
    }
  }

  Apps(YarnConfiguration conf, Nodes nodes) throws Exception {
    this.conf = conf;
    this.nodes = nodes;
    client = ClientRMProxy.createRMProxy(conf, ApplicationClientProtocol.class);
  }

  void submit(String name, String queue) throws Exception {
    ApplicationId id = client.getNewApplication(GetNewApplicationRequest.newInstance()).getApplicationId();
    ApplicationSubmissionContext context = Records.newRecord(ApplicationSubmissionContext.class);
    context.setApplicationId(id);
    context.setApplicationName(name);
    context.setQueue(queue);
    context.setUnmanagedAM(true);
    context.setKeepContainersAcrossApplicationAttempts(true);
    context.setAMContainerSpec(Records.newRecord(ContainerLaunchContext.class));
    client.submitApplication(SubmitApplicationRequest.newInstance(context));

    Token<?> token = ConverterUtils.convertFromYarn(awaitLaunch(id).getAMRMToken(), (Text) null);
    UserGroupInformation user = UserGroupInformation.createRemoteUser(name);
    user.addToken(token);
    App app = new App();
    app.master = user.doAs((PrivilegedExceptionAction<ApplicationMasterProtocol>)
        () -> ClientRMProxy.createRMProxy(conf, ApplicationMasterProtocol.class));
    app.master.registerApplicationMaster(RegisterApplicationMasterRequest.newInstance("localhost", 0, ""));
    apps.put(name, app);
  }

  private ApplicationReport awaitLaunch(ApplicationId id) throws Exception {
    for (; ; Thread.sleep(POLL_MS)) {
      ApplicationReport report = client.getApplicationReport(GetApplicationReportRequest.newInstance(id)).getApplicationReport();
      if (report.getFinalApplicationStatus() != FinalApplicationStatus.UNDEFINED) {
        throw new IllegalStateException(report.getDiagnostics());
      }
      if (report.getAMRMToken() != null) {
        return report;
      }
    }
  }

  /** Makes a request that stays pending until a node has room for it. */
  void ask(String name, String partition, Resource size, int count) throws Exception {
    App app = apps.get(name);
    app.request = ResourceRequest.newInstance(
        Priority.newInstance(++app.priority), ResourceRequest.ANY, size, count, true, partition);
    app.allocate(List.of(app.request), List.of());
  }

  /** Starts a container on a real NodeManager and returns its id. */
  String run(String name, String partition, Resource size) throws Exception {
    ask(name, partition, size, 1);
    App app = apps.get(name);
    List<Container> granted;
    while ((granted = app.allocate(List.of(), List.of())).isEmpty()) {
      Thread.sleep(POLL_MS);
    }
    Container container = granted.get(0);

    NodeId node = container.getNodeId();
    InetSocketAddress address = new InetSocketAddress(node.getHost(), node.getPort());
    UserGroupInformation user = UserGroupInformation.createRemoteUser(container.getId().getApplicationAttemptId().toString());
    user.addToken(ConverterUtils.convertFromYarn(app.tokens.get(node).getToken(), address));
    ContainerLaunchContext launch = ContainerLaunchContext.newInstance(Map.of(), Map.of(), List.of(COMMAND), null, null, null);
    StartContainersResponse response = NMProxy
        .createNMProxy(conf, ContainerManagementProtocol.class, user, YarnRPC.create(conf), address)
        .startContainers(StartContainersRequest.newInstance(
            List.of(StartContainerRequest.newInstance(launch, container.getContainerToken()))));
    if (!response.getFailedRequests().isEmpty()) {
      throw new IllegalStateException(response.getFailedRequests().toString());
    }
    return container.getId().toString();
  }

  /** Heartbeats a simulated node until it grants the last request, and returns the container's id. */
  String place(String name, String node) throws Exception {
    for (; ; Thread.sleep(POLL_MS)) {
      nodes.heartbeat(node);
      for (Container container : apps.get(name).allocate(List.of(), List.of())) {
        return container.getId().toString();
      }
    }
  }

  void withdraw(String name) throws Exception {
    App app = apps.get(name);
    app.request.setNumContainers(0);
    app.allocate(List.of(app.request), List.of());
  }

  void release(String name, String container) throws Exception {
    apps.get(name).allocate(List.of(), List.of(ContainerId.fromString(container)));
  }
}
