apiVersion: v1
kind: Service
metadata:
  name: presence-relay-0
spec:
  selector: {statefulset.kubernetes.io/pod-name: presence-relay-0}
  ports:
    - {name: http, port: 3340}
---
apiVersion: v1
kind: Service
metadata:
  name: presence-relay-1
spec:
  selector: {statefulset.kubernetes.io/pod-name: presence-relay-1}
  ports:
    - {name: http, port: 3340}
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  name: presence-relay
spec:
  tls:
    - hosts: [relay-0.example.com, relay-1.example.com]
      secretName: presence-relay-tls
  rules:
    - host: relay-0.example.com
      http:
        paths:
          - path: /
            pathType: Prefix
            backend:
              service: {name: presence-relay-0, port: {name: http}}
    - host: relay-1.example.com
      http:
        paths:
          - path: /
            pathType: Prefix
            backend:
              service: {name: presence-relay-1, port: {name: http}}
