# A StatefulSet, because one URL must be one process: each pod has a Service of its own.
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: presence-relay
spec:
  replicas: 2
  serviceName: presence-relay
  # Nodes return within 15 s. Only then may an upgrade take the other relay.
  minReadySeconds: 30
  selector:
    matchLabels: {app.kubernetes.io/name: presence-relay}
  template:
    metadata:
      labels: {app.kubernetes.io/name: presence-relay}
    spec:
      automountServiceAccountToken: false
      # Their variables would begin with PRESENCE_RELAY_, like the settings.
      enableServiceLinks: false
      terminationGracePeriodSeconds: 10
      securityContext:
        runAsNonRoot: true
        seccompProfile: {type: RuntimeDefault}
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels: {app.kubernetes.io/name: presence-relay}
      containers:
        - name: relay
          image: presence-relay
          args: [--behind-proxy, --token-file=/secrets/tokens, "--metrics=0.0.0.0:9340"]
          ports:
            - {name: http, containerPort: 3340}
            - {name: metrics, containerPort: 9340}
          readinessProbe:
            httpGet: {path: /healthz, port: http}
            periodSeconds: 2
          livenessProbe:
            httpGet: {path: /healthz, port: http}
            timeoutSeconds: 5
          resources:
            requests: {cpu: 100m, memory: 256Mi}
            limits: {memory: 4Gi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: tokens, mountPath: /secrets, readOnly: true}
      volumes:
        - name: tokens
          secret: {secretName: presence-relay-tokens}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: presence-relay
spec:
  maxUnavailable: 1
  selector:
    matchLabels: {app.kubernetes.io/name: presence-relay}
---
apiVersion: v1
kind: Service
metadata:
  name: presence-relay
spec:
  clusterIP: None
  selector: {app.kubernetes.io/name: presence-relay}
  ports:
    - {name: metrics, port: 9340}
