me@jump:~$ kubectl get nodes -o yaml
Warning: something is deprecated
apiVersion: v1
items:
- apiVersion: v1
  kind: Node
  metadata: &own
    name: node-1
    creationTimestamp: "2026-02-10T08:00:00Z"
  spec: {providerID: "aws:///us-west-2a/i-1"}
kind: List
