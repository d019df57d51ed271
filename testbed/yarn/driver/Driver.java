import java.io.BufferedReader;
import java.io.InputStreamReader;
import java.io.PrintStream;
import java.nio.charset.StandardCharsets;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.apache.hadoop.ha.HAServiceProtocol;
import org.apache.hadoop.ha.HAServiceProtocol.RequestSource;
import org.apache.hadoop.ha.HAServiceProtocol.StateChangeRequestInfo;
import org.apache.hadoop.yarn.api.records.NodeLabel;
import org.apache.hadoop.yarn.api.records.Resource;
import org.apache.hadoop.yarn.client.ClientRMProxy;
import org.apache.hadoop.yarn.client.RMHAServiceTarget;
import org.apache.hadoop.yarn.conf.YarnConfiguration;
import org.apache.hadoop.yarn.server.api.ResourceManagerAdministrationProtocol;
import org.apache.hadoop.yarn.server.api.protocolrecords.AddToClusterNodeLabelsRequest;
import org.apache.hadoop.yarn.server.api.protocolrecords.RefreshQueuesRequest;
import org.apache.hadoop.yarn.server.api.protocolrecords.ReplaceLabelsOnNodeRequest;

/**
 * Plays a cluster's administrator, nodes and users for the Go tests, in one JVM.
 * It reads one command a line and answers "ok RESULT" or "error CAUSE".
 */
public final class Driver {
  private final YarnConfiguration conf = new YarnConfiguration();
  private final Nodes nodes = new Nodes(conf);
  private final Apps apps = new Apps(conf, nodes);
  private final ResourceManagerAdministrationProtocol admin =
      ClientRMProxy.createRMProxy(conf, ResourceManagerAdministrationProtocol.class);

  private Driver() throws Exception {}

  public static void main(String[] args) throws Exception {
    PrintStream replies = System.out;
    System.setOut(System.err);
    Driver driver = new Driver();
    BufferedReader in = new BufferedReader(new InputStreamReader(System.in, StandardCharsets.UTF_8));
    for (String line; (line = in.readLine()) != null; ) {
      try {
        replies.println("ok " + driver.execute(line.split(" ")));
      } catch (Exception e) {
        e.printStackTrace();
        replies.println("error " + e.toString().replace('\n', ' '));
      }
    }
    Runtime.getRuntime().halt(0);
  }

  private String execute(String[] w) throws Exception {
    switch (w[0]) {
      case "activate" -> manager(w[1]).transitionToActive(byUser());
      case "stand-by" -> manager(w[1]).transitionToStandby(byUser());
      case "refresh-queues" -> admin.refreshQueues(RefreshQueuesRequest.newInstance());
      case "add-label" -> admin.addToClusterNodeLabels(AddToClusterNodeLabelsRequest.newInstance(
          List.of(NodeLabel.newInstance(w[1], Boolean.parseBoolean(w[2])))));
      case "label-node" -> admin.replaceLabelsOnNode(ReplaceLabelsOnNodeRequest.newInstance(
          Map.of(nodes.id(w[1]), w[2].equals("-") ? Set.<String>of() : Set.of(w[2]))));
      case "start-node" -> nodes.start(w[1], resource(w[2]));
      case "simulate-node" -> nodes.simulate(w[1], resource(w[2]));
      case "heartbeat" -> nodes.heartbeat(w[1]);
      case "remove-node" -> nodes.remove(w[1]);
      case "submit" -> apps.submit(w[1], w[2]);
      case "ask" -> apps.ask(w[1], partition(w[2]), resource(w[3]), Integer.parseInt(w[4]));
      case "run" -> {
        return apps.run(w[1], partition(w[2]), resource(w[3]));
      }
      case "place" -> {
        return apps.place(w[1], w[2]);
      }
      case "withdraw" -> apps.withdraw(w[1]);
      case "release" -> apps.release(w[1], w[2]);
      default -> throw new IllegalArgumentException("unknown command " + w[0]);
    }
    return "";
  }

  private HAServiceProtocol manager(String id) throws Exception {
    YarnConfiguration c = new YarnConfiguration(conf);
    c.set(YarnConfiguration.RM_HA_ID, id);
    return new RMHAServiceTarget(c).getProxy(c, 300_000);
  }

  private static StateChangeRequestInfo byUser() {
    return new StateChangeRequestInfo(RequestSource.REQUEST_BY_USER);
  }

  /** A dash stands for the default partition. */
  private static String partition(String word) {
    return word.equals("-") ? "" : word;
  }

  /** Parses "memory-mb=1024,vcores=1,yarn.io/gpu=2". */
  private static Resource resource(String word) {
    Resource r = Resource.newInstance(0, 0);
    for (String pair : word.split(",")) {
      String[] kv = pair.split("=");
      r.setResourceValue(kv[0], Long.parseLong(kv[1]));
    }
    return r;
  }
}
