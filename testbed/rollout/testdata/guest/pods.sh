# shellcheck shell=bash
# A kubelet with no control plane runs the gateway and each kind of node's pod, as static pods.
logs() { journalctl -n 25 -o cat -u kubelet | cut -c1-400; tail -n 15 /var/log/containers/*.log | cut -c1-400; }
pods=/etc/kubernetes/pods

step "the Dockerfile makes an image, from stand-ins for its two bases"
install -D /usr/bin/busybox -t /tmp/base/bin
for applet in sh sleep; do ln -s busybox /tmp/base/bin/$applet; done
for library in $(ldd /payload/otelcol-headroom | grep -o '/[^ ]*'); do install -D "$library" "/tmp/base$library"; done
tar -cC /tmp/base . | podman import -q --change 'CMD ["/bin/sleep", "9999"]' - localhost/base
echo '#!/bin/sh' | tee /tmp/base/bin/go >/tmp/base/bin/make
chmod +x /tmp/base/bin/{go,make}
tar -cC /tmp/base . | podman import -q - localhost/builder
mkdir -p /opt/context/{bin,cmd/otelcol-headroom,receiver/kubernetesreceiver}
touch /opt/context/{.,cmd/otelcol-headroom,receiver/kubernetesreceiver}/go.{mod,sum}
cp /payload/LICENSE /opt/context/
cp /payload/otelcol-headroom /opt/context/bin/
podman build -q --pull=never --network none --layers=false -f /payload/Dockerfile --build-arg BUILDER=localhost/builder --build-arg BASE=localhost/base \
	-t docker.io/library/otelcol-headroom:dev /opt/context

step "the kubelet starts"
ip link add d0 type dummy
ip addr add 192.0.2.1/24 dev d0
ip link set d0 up
mkdir -p /etc/cni/net.d /opt/account $pods
cp /payload/tls.crt /opt/account/ca.crt
echo unchecked >/opt/account/token
cp -r /payload/driver /opt/
echo '{"cniVersion": "1.0.0", "name": "pods", "plugins": [{"type": "ptp",
	"ipam": {"type": "host-local", "subnet": "198.51.100.0/24", "routes": [{"dst": "0.0.0.0/0"}]}}]}' >/etc/cni/net.d/pods.conflist
cat >/etc/containerd/config.toml <<'TOML'
version = 2
[plugins."io.containerd.grpc.v1.cri"]
sandbox_image = "localhost/base:latest"
disable_apparmor = true
cni = {bin_dir = "/usr/lib/cni"}
[plugins."io.containerd.grpc.v1.cri".containerd.runtimes.runc]
runtime_type = "io.containerd.runc.v2"
options = {SystemdCgroup = true}
TOML
cat >/etc/kubernetes/kubelet.yaml <<YAML
apiVersion: kubelet.config.k8s.io/v1beta1
kind: KubeletConfiguration
cgroupDriver: systemd
staticPodPath: $pods
tlsCertFile: /payload/tls.crt
tlsPrivateKeyFile: /payload/tls.key
authentication: {anonymous: {enabled: true}, webhook: {enabled: false}}
authorization: {mode: AlwaysAllow}
readOnlyPort: 10255
makeIPTablesUtilChains: false
runtimeRequestTimeout: 5m
YAML
systemctl start containerd
podman save -q -m localhost/base otelcol-headroom:dev | ctr -n k8s.io images import - >/dev/null
cp /payload/headroom-{gateway,node}.yaml $pods/
systemd-run -q -u kubelet kubelet --config /etc/kubernetes/kubelet.yaml --node-ip 192.0.2.1

step "the node's pod reports through the gateway"
serves "headroom_node_capacity.*\"cpu\",host_name=\"node1\". $(nproc)$"
serves 'headroom_source_status.*name="kubelet".*state="ok"'
# Only the kubelet knows these: 200m and 512Mi are the gateway's requests.
serves 'headroom_container_allocated.*"cpu".*k8s_container_name="collector".*k8s_pod_name="headroom-gateway-node1".* 0.2$'
serves 'headroom_container_allocated.*"memory".*k8s_container_name="collector".*k8s_pod_name="headroom-gateway-node1".* 5.36870912e.08$'
serves 'container_cpu_usage.*k8s_container_name="collector".*k8s_pod_name="headroom-node-node1"'
serves 'headroom_node_capacity.*"gpu".* 0$'

step "so does the AMD node's, which sees a card through its mounts"
cp -a /payload/amd /opt/
# Of the two collectors, only the gateway is in the host's network.
mv /opt/amd/sys/class/kfd/kfd/proc/{1,"$(pgrep --ns 1 --nslist net -x otelcol-headroo)"}
rm $pods/headroom-node.yaml
cp /payload/headroom-node-amd.yaml $pods/
serves 'headroom_gpu_info.*"DPX".*hw_driver_version="6.12.12".*hw_parent=.*hw_vendor="AMD"'
serves 'headroom_container_gpu_memory_usage_bytes.*k8s_pod_name="headroom-gateway-node1".* 4096$'

step "so does the NVIDIA node's"
rm $pods/headroom-node-amd.yaml
cp /payload/headroom-node-gpu-client.yaml $pods/
serves 'hw_gpu_utilization_ratio.*task="general".* 0.4$'
serves 'headroom_source_status.*name="pod_resources".*state="ok"'
serves 'headroom_container_allocated.*"gpu".*k8s_container_name="collector".*k8s_pod_name="headroom-gateway-node1".* 0$'

step "the probes pass"
started() { [ "$(busybox wget -q -O - http://127.0.0.1:10255/pods | grep -o '"ready":true,"restartCount":0' | wc -l)" = 2 ]; }
eventually started
