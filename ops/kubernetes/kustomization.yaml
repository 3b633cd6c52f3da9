# Two relays with a host name each. Set the image here, and the names in ingress.yaml.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - relays.yaml
  - ingress.yaml
images:
  - name: presence-relay
    newName: registry.example.com/presence-relay
    newTag: 0.3.0
