# Runs `schedtax watch --all` on every node. Build the image from the Dockerfile beside this file, and name it below.
apiVersion: v1
kind: Namespace
metadata:
  name: schedtax
  labels:
    # The stricter levels forbid hostPID, hostPath and these capabilities.
    pod-security.kubernetes.io/enforce: privileged
---
apiVersion: apps/v1
kind: DaemonSet
metadata:
  name: schedtax
  namespace: schedtax
spec:
  selector:
    matchLabels: {app.kubernetes.io/name: schedtax}
  template:
    metadata:
      labels: {app.kubernetes.io/name: schedtax}
      annotations:
        prometheus.io/scrape: "true"
        prometheus.io/port: "9470"
    spec:
      # The watcher must see the node's processes. It never calls the Kubernetes API.
      hostPID: true
      automountServiceAccountToken: false
      enableServiceLinks: false
      nodeSelector: {kubernetes.io/os: linux}
      tolerations:
        - operator: Exists
      containers:
        - name: schedtax
          image: schedtax:latest
          imagePullPolicy: IfNotPresent
          # With no password, this address serves only /metrics. To serve the reports too, mount a
          # Secret and add --password-file.
          args: [watch, --all, --store, /store, --listen, "0.0.0.0:9470"]
          env:
            # A pod on the node's network has the node's host name, which must not be taken for its own.
            - name: NODE_NAME
              valueFrom:
                fieldRef: {fieldPath: spec.nodeName}
          ports:
            - {name: http, containerPort: 9470}
          readinessProbe:
            tcpSocket: {port: http}
          resources:
            requests: {cpu: 20m, memory: 100Mi}
            limits: {memory: 400Mi}
          securityContext:
            # Kubernetes gives added capabilities only to user 0.
            runAsUser: 0
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            seccompProfile: {type: RuntimeDefault}
            # The default AppArmor profile hides the processes that run under any other, such as the kubelet.
            appArmorProfile: {type: Unconfined}
            capabilities:
              drop: [ALL]
              # PERFMON takes the samples, and SYS_PTRACE finds each process's executable.
              add: [PERFMON, SYS_PTRACE]
          volumeMounts:
            - {name: store, mountPath: /store}
      volumes:
        - name: store
          hostPath: {path: /var/lib/schedtax, type: DirectoryOrCreate}
